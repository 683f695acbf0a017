import numpy as np
import pytest

import aebound

MIX = np.random.default_rng(9).normal(size=(3, 12))


def rows(seed, count, idle):
    """Independent rows, of which a share are one state that the model decodes badly."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, 3)) @ MIX + rng.normal(0, 0.2, (count, 12))
    x[rng.random(count) < idle] = 3 * np.eye(12)[0]
    return x


def test_a_state_that_recurs_raises_no_more_false_alarms_than_were_asked_for():
    model = aebound.Autoencoder(3, network="pca").fit(rows(0, 4000, 0.03))
    assert np.mean(model.row_errors(rows(1, 4000, 0.03)) > model.threshold(0.01)) <= 0.01
    assert np.mean(model.row_errors(rows(1, 4000, 0.03)) > model.threshold(0.1)) == pytest.approx(
        0.1, abs=0.05
    )
    assert model.calibrate(rows(2, 500, 0.2)).threshold(0.01) > 0


@pytest.mark.parametrize("change", ["cut", "backwards", "grown"])
def test_the_training_rows_are_known_again_after_a_small_change(change):
    x, new = rows(0, 300, 0), rows(1, 300, 0)
    model = aebound.Autoencoder(3, network="pca").fit(x)
    with pytest.raises(aebound.InputError, match="trained on these rows"):
        model.calibrate({"cut": x[7:], "backwards": x[::-1], "grown": np.r_[x, new]}[change])
    assert model.calibrate(new).threshold(0.05) > 0
