import math

from hypothesis import given
from hypothesis import strategies as st

from aebound.search.crossing import find_crossing

SIZES = range(1, 201)
ORDERED = {size: 1 / size for size in SIZES}


@given(answer=st.integers(1, 201), known=st.booleans())
def test_the_crossing_is_found_even_where_the_ordered_curve_misleads(answer, known):
    passes = 200 if known and answer <= 200 else None
    tuned = find_crossing(SIZES, ORDERED, passes, 0.01, lambda size: 0.0099 if size >= answer else 0.0101)
    assert answer == 1 or answer - 1 in tuned
    assert answer in (*tuned, passes, 201)
    assert len(tuned) <= 5 + 2 * math.ceil(math.log2(201))


def test_a_steady_gain_takes_few_runs():
    tuned = find_crossing(SIZES, ORDERED, 100, 0.01, lambda size: 0.405 / size)
    assert {40, 41} <= tuned.keys()
    assert len(tuned) <= 4


def test_gains_that_add_up_do_not_send_the_search_far_below_the_answer():
    tried = []

    def tune(size):
        tried.append(size)
        return 0.65 / size * 0.95 ** min(len(tried) - 1, 4)

    find_crossing(SIZES, ORDERED, 31, 0.033, tune)
    assert tried == [20, 19, 18, 17, 16, 16]


def test_a_size_that_passes_at_its_second_try_has_its_smaller_neighbour_tried():
    tried = []

    def tune(size):
        tried.append(size)
        return 0.65 / size * (1.02 if len(tried) == 1 else 1)

    tuned = find_crossing(SIZES, ORDERED, 31, 0.0651, tune)
    assert tried == [10, 11, 10, 9]
    assert tuned[10] <= 0.0651 < tuned[9]


def test_a_flat_curve_does_not_send_the_first_run_far_below_the_answer():
    flat = {size: size**-0.2 for size in SIZES}
    tuned = find_crossing(SIZES, flat, 100, flat[100], lambda size: (2 * size) ** -0.2)
    assert min(tuned) == 40
    assert {49, 50} <= tuned.keys()


def test_the_last_size_to_miss_by_a_hair_gets_one_more_run():
    tried = []

    def tune(size):
        tried.append(size)
        return 0.0653 if size == 9 else 0.65 / size

    find_crossing(SIZES, ORDERED, 31, 0.0651, tune)
    assert tried == [10, 9, 9]
