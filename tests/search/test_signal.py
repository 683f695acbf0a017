import json

import numpy as np
import pytest

from aebound import InputError, ReadOptions, find_latent_size, read_data
from aebound.cli import run
from aebound.data.synthetic import smooth_manifold

RNG = np.random.default_rng(0)
NOISE = RNG.normal(size=(400, 30))
LINEAR = RNG.normal(size=(400, 5)) @ RNG.normal(size=(5, 30)) + 1.5 * NOISE


def by_pca(x, keep="signal", **more):
    return find_latent_size(x, keep, network="pca", **more)


def test_a_curved_set_needs_fewer_units_than_pca_counts():
    found = find_latent_size(smooth_manifold(2400, 0, 2, 12, 0.1).values, "signal", effort=0.2)
    assert found.latent_dim == found.signal_dim == found.model.latent_dim
    assert 2 <= found.signal_dim <= 3 < found.pca_latent_dim
    assert 0.1 < found.unshared_variance < 0.2


def test_every_target_gets_the_same_signal_size_and_says_if_it_is_above():
    signal, low, high = (by_pca(LINEAR, keep) for keep in ("signal", 0.5, 0.95))
    assert signal.latent_dim == signal.signal_dim == low.signal_dim == high.signal_dim == 5
    assert signal.signal_curve == high.signal_curve
    assert signal.model.transform(LINEAR).shape == (400, 5) and signal.max_error is None
    assert "above the signal size, 5" in high.sentence and "signal" not in low.sentence
    labels = [line.get_label() for line in high.plot().axes[0].lines]
    assert "signal size: 5" in labels and any("hidden cells" in label for label in labels)


def test_a_loud_column_or_a_pair_of_copies_hides_no_signal():
    loud, pair = LINEAR.copy(), NOISE[:, :20].copy()
    loud[:, 7], pair[:, 10] = 10 * NOISE[::-1, 0], pair[:, 8]
    assert by_pca(loud, scale="shared").signal_dim == 6 and by_pca(pair).signal_dim == 1


def test_missing_cells_are_not_scored():
    gaps = np.where(RNG.random(LINEAR.shape) < 0.2, np.nan, LINEAR)
    assert by_pca(read_data(gaps, ReadOptions(missing="mask"))).signal_dim == 5


def test_pure_noise_gives_0_and_no_model(tmp_path, capsys):
    np.save(tmp_path / "x.npy", NOISE)
    out = tmp_path / "out"
    assert run(f"size {tmp_path / 'x.npy'} --keep signal --network pca --out {out}".split()) == 0
    assert "The signal size is 0, so there is no model" in capsys.readouterr().out
    report = json.loads((out / "report.json").read_text())
    assert (report["latent_dim"], report["signal_dim"], report["intrinsic_dim_at_least"]) == (0, 0, None)
    assert {path.name for path in out.iterdir()} == {"report.json", "sizes.png"}


def test_a_target_that_noise_puts_out_of_reach_points_to_the_signal_size():
    wide = RNG.normal(size=(100, 2)) @ RNG.normal(size=(2, 300)) + 2 * RNG.normal(size=(100, 300))
    found = by_pca(wide, 0.95)
    assert found.latent_dim is None and found.reason.startswith("6")
    assert found.sentence.endswith("The signal size is 2: keep='signal' asks for that instead.")


def test_more_factors_than_sizes_cannot_be_told():
    found = by_pca(RNG.normal(size=(2400, 90)) @ RNG.normal(size=(90, 200)))
    assert (found.latent_dim, found.signal_dim, found.model) == (None, None, None)
    assert found.sentence.startswith("The signal size cannot be told") and found.plot()


@pytest.mark.parametrize("more", [{"answer_only": True}, {"latent_dims": [4, 8]}])
def test_part_of_a_curve_gives_no_signal_size(more):
    assert by_pca(LINEAR, 0.9, **more).signal_dim is None


@pytest.mark.parametrize("more", [{"lipschitz": 1}, {"latent_dims": [2]}, {"max_error": 1}])
def test_what_cannot_go_with_it_is_refused(more):
    with pytest.raises(InputError, match=next(iter(more))):
        by_pca(LINEAR, **more)
