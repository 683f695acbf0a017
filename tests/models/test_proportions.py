import numpy as np
import pytest
from sklearn.decomposition import PCA

from aebound import Autoencoder
from aebound.evaluate import knn_recall
from aebound.models import in_proportion, initial_model
from aebound.training import plan_architecture

RNG = np.random.default_rng(0)
ROWS = (
    RNG.normal(size=(600, 12)) * 0.7 ** np.arange(12) @ np.linalg.qr(RNG.normal(size=(12, 12)))[0]
).astype("f")


def test_units_that_were_stretched_get_back_their_share_and_no_row_changes():
    start = initial_model(plan_architecture("dense", 600, (12,), 6), ROWS, seed=0).closed(5)
    bent = start.stretched(np.float32([0.2, 3, 10, 1, 30, 1]))
    mended = in_proportion(bent, ROWS).tightened(ROWS)
    assert mended.row_errors(ROWS) == pytest.approx(start.row_errors(ROWS), abs=1e-4)
    spreads = mended.encode(ROWS).std(axis=0) * mended.sides
    assert spreads == pytest.approx([*np.sqrt(PCA(5).fit(ROWS).explained_variance_), 0], rel=0.02)
    assert np.ptp(mended.sides[:5]) == 0


@pytest.mark.parametrize(
    "options, allowed", [({"network": "pca"}, 0.001), ({}, 0.03), ({"lipschitz": 10}, 0.03)]
)
def test_neighbours_among_the_codes_are_about_as_good_as_pcas(options, allowed):
    model = Autoencoder(8, scale="none", effort=0.2, **options).fit(ROWS[:400], validation=ROWS[400:])
    by_pca = knn_recall(ROWS[400:], PCA(8).fit(ROWS[:400]).transform(ROWS[400:]))
    assert knn_recall(ROWS[400:], model.transform(ROWS[400:])) >= by_pca - allowed
    if limit := options.get("lipschitz"):
        assert model.lipschitz_ <= limit
