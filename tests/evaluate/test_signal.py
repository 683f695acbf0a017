import numpy as np
import pytest

from aebound.evaluate.hidden_cells import HiddenCells
from aebound.evaluate.signal import signal_size
from aebound.models import initial_model
from aebound.models.pca import Pca
from aebound.training import plan_architecture

RNG = np.random.default_rng(0)
ROWS = (RNG.normal(size=(400, 3)) @ RNG.normal(size=(3, 20)) + 0.3 * RNG.normal(size=(400, 20))).astype("f")
RUNGS = (1, 2, 3, 4, 6, 8, 11, 16, 23, 32, 45, 64)


def test_pcas_hidden_cells_come_from_the_most_probable_code():
    pca, rows = Pca.fit(ROWS[:300]), ROWS[300:304].copy()
    rows[1, [2, 7]] = np.nan
    cells = HiddenCells(rows, pca, 40)
    assert (cells._scored.reshape(4, 10, 20).sum(axis=1) == ~np.isnan(rows)).all()
    for size, errors in enumerate(cells.pca_errors(5)):
        basis, expected = pca.basis[:, :size], []
        for row, hidden, scored in zip(cells._rows - pca.mean, cells._hidden, cells._scored, strict=True):
            seen, ridge = basis[~hidden], np.diag(cells._noise() / pca.variances[:size])
            code = np.linalg.solve(seen.T @ seen + ridge, seen.T @ row[~hidden])
            expected.append(np.square(row - basis @ code)[scored].sum())
        assert errors == pytest.approx(np.reshape(expected, (4, 10)).sum(axis=1), rel=1e-6)


def test_refilling_brings_a_linear_network_to_pcas_error():
    pca = Pca.fit(ROWS[:300])
    model = initial_model(plan_architecture("pca", 300, (20,), 3), ROWS[:300], seed=0, pca=pca)
    cells = HiddenCells(ROWS[300:], pca, 1000)
    assert cells.network_errors(model).mean() == pytest.approx(cells.pca_errors(3)[3].mean(), rel=0.05)


def curve(gains, cost=0.002):
    """An error of 1 falls by each of the gains, and then rises."""
    return 1 - np.cumsum([0, *gains, *[-cost] * (64 - len(gains))])


def read(pca, network=None, rows=100):
    luck = 1 + 0.3 * np.resize([1, -1], rows)
    networks = {} if network is None else {size: network[size] * luck for size in RUNGS}
    return signal_size(pca[:, None] * luck, networks, np.arange(rows), 200)


@pytest.mark.parametrize("size", [1, 5, 9, 13, 18, 20])
def test_a_curved_set_gets_its_size_even_between_rungs(size):
    found = read(curve([0.7 / 40] * 40), curve([0.8 / size * 0.999**unit for unit in range(size)], 0.001))
    assert abs(found.dim - size) <= 1 and found.span[0] <= size <= found.span[1]
    assert found.pca_dim == 40 and found.unshared == pytest.approx(0.2, abs=0.02)


def test_weak_factors_count_though_a_network_gains_as_much_without_them():
    errors = curve([0.2] * 4 + [0.005] * 3)
    assert read(errors, errors - 1e-4).dim == 7


def test_a_faint_tail_after_an_elbow_does_not_count():
    assert read(curve([0.05] * 10 + list(np.linspace(0.002, 0.0001, 12)))).dim == 10


def test_noise_has_size_0_and_a_curve_with_no_bottom_has_none():
    assert read(curve([]), curve([])).dim == 0
    endless = read(curve([0.01] * 64), curve([0.012] * 64))
    assert endless.dim is None and "at size 64" in endless.reason and len(endless.curve) > 10
    assert "20 validation rows" in read(curve([0.5]), rows=10).reason
