import pytest

from aebound.training.rungs import path_to, rungs


@pytest.mark.parametrize("widest", [1, 2, 5, 45, 63, 64, 65, 700, 5000])
def test_the_ladders_hold_every_power_of_two_and_end_at_the_widest(widest):
    every = [rung for size in (1, 65, 513, 4097) if size <= widest for rung in reversed(rungs(size, widest))]
    assert every == sorted(set(every)) and every[-1] == widest
    assert {2**power for power in range(widest.bit_length())} <= set(every)


def test_a_size_between_two_rungs_branches_from_the_upper():
    assert path_to(17, 700) == [64, 45, 32, 23, 17]
    assert path_to(23, 50) == [50, 45, 32, 23]
    assert path_to(300, 700) == [512, 362, 300]
    assert path_to(60, 50) == [60]
