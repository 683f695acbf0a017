import numpy as np
import pytest
from scipy.spatial.distance import cdist

from aebound.data.scale.lengths import unit_length
from aebound.evaluate.recall import Queries, plainly_rounded

RNG = np.random.default_rng(0)
ROWS = (RNG.normal(size=(900, 12)) * RNG.uniform(0.5, 2, (900, 1)) + 1).astype(np.float32)


def neighbours(vectors, asking, units, metric):
    name = {"l2": "euclidean"}.get(metric, metric)
    far = -vectors[asking] @ vectors.T if metric == "dot" else cdist(vectors[asking], vectors, name)
    return np.argsort(np.where(units[asking, None] == units, np.inf, far))[:, :10]


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
@pytest.mark.parametrize("count", [60, 900])
def test_recall_is_that_of_a_plain_search_outside_the_querys_own_group(metric, count):
    rows = unit_length(ROWS[:count]) if metric == "cosine" else ROWS[:count]
    codes, asking, units = 3 * rows[:, :6], np.arange(0, count, 7), np.arange(count) % (count // 3)
    pairs = zip(*(neighbours(each, asking, units, metric) for each in (rows, codes)), strict=True)
    expected = [len(set(true) & set(found)) / 10 for true, found in pairs]
    assert Queries(rows, asking, count, units, metric).recalls(codes) == pytest.approx(expected)
    assert 0.1 < np.mean(expected) < 0.9


def test_a_copy_of_a_true_neighbour_counts_and_codes_that_all_tie_do_not():
    rows = np.repeat(ROWS[:100], 7, axis=0)
    queries = Queries(rows, np.arange(0, 700, 7), 700, np.arange(700) // 7, "l2")
    assert queries.recalls(rows + RNG.normal(0, 1e-4, rows.shape)).mean() == 1
    assert queries.recalls(np.zeros((700, 2))).mean() < 0.1


def test_a_far_offset_does_not_blur_distances():
    queries = Queries(ROWS + 1000, np.arange(50), 900, np.arange(900), "l2")
    assert queries.recalls(ROWS).mean() > 0.99


@pytest.mark.parametrize("bits", [1, 4, 8])
def test_rounding_leaves_as_many_levels_as_the_bits_hold(bits):
    rounded = plainly_rounded(ROWS, bits)
    assert 2**bits / 3 < max(len(np.unique(column)) for column in rounded.T) <= 2**bits
    assert np.abs(rounded - ROWS).mean() < np.ptp(ROWS) / 2 ** (bits + 1)
