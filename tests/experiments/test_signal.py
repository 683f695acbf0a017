import numpy as np
import pytest
from sklearn.decomposition import PCA

from experiments.signal import compare
from experiments.signal.peers import linear_counts
from experiments.signal.sets import Case


@pytest.mark.parametrize("rows", [40, 400])
def test_the_linear_peers_count_plain_factors(rows):
    assert set(linear_counts(Case(0, "linear", "Gaussian", 3, rows, 60, 0.1).values()).values()) == {3}


def test_minkas_estimate_is_scikit_learns():
    x = Case(0, "linear", "uneven", 3, 200, 20, 0.3).values()
    assert linear_counts(x)["Minka"] == PCA("mle").fit(x).n_components_ > 3


def test_a_set_has_the_stated_rank_and_share_of_noise():
    table = Case(0, "linear, fading", "heavy-tailed", 4, 500, 30, 0.3)
    clean = table._replace(noise_share=0).values()
    assert np.linalg.matrix_rank(clean) == 4
    assert np.var(table.values() - 0.7**0.5 * clean) == pytest.approx(0.3)


def test_the_summary_counts_close_answers_and_takes_no_answer_as_a_miss():
    results = [{"curved": True, "size": 10, "aebound": found} for found in (12, 13, None)]
    assert compare.summary(results).endswith("| curved | aebound | 1 of 3 | 5.00 |")
