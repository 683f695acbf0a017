import threading
from contextlib import ExitStack

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from aebound._util.blocks import total_variance
from aebound._util.threads import in_threads, one_blas_thread


def blas_threads():
    return [library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"]


def test_results_keep_their_order_through_nested_calls():
    sums = in_threads(lambda n: in_threads(lambda k: k * k, range(n), sum), range(6))
    assert sums == [0, 0, 1, 5, 14, 30]


def test_blas_is_held_to_one_thread_and_restored_even_after_an_error():
    with threadpool_limits(2):
        before = blas_threads()
        assert in_threads(lambda _: set(blas_threads()) - {1}, range(2)) == [set(), set()]
        with pytest.raises(ZeroDivisionError):
            in_threads(lambda n: 1 / n, range(4))
        assert blas_threads() == before


def test_holds_that_overlap_last_until_the_last_one_ends():
    with threadpool_limits(2), ExitStack() as first, ExitStack() as second:
        before = blas_threads()
        first.enter_context(one_blas_thread())
        assert second.enter_context(one_blas_thread()) == 1
        first.close()
        assert set(blas_threads()) <= {1}
        second.close()
        assert blas_threads() == before


def test_a_limit_of_one_thread_is_obeyed():
    if not blas_threads():
        pytest.skip("this BLAS has no limit to set")
    with threadpool_limits(1):
        assert set(in_threads(lambda _: threading.get_ident(), range(4))) == {threading.get_ident()}


def test_total_variance_survives_a_large_offset():
    rows = np.random.default_rng(0).normal(1e6, 2, (9000, 40))
    assert total_variance(rows) == pytest.approx(rows.var(axis=0).sum(), rel=1e-12)
