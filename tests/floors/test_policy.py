import numpy as np
import pytest

from aebound._util.spelling import spelled_as_flags
from aebound.errors import InputError
from aebound.floors.policy import Reached, ruling_out, standing
from aebound.floors.results import Floor, FloorSet


def floor_set(size=4, **values):
    return FloorSet(**{kind: Floor(value, kind, size, 2.0, "test") for kind, value in values.items()})


@pytest.mark.parametrize(("target", "kind"), [(0.5, "proved"), (1.0, "certified"), (2.0, None)])
def test_a_size_is_ruled_out_by_a_proof_first_and_never_by_an_estimate_or_a_tie(target, kind):
    floor = ruling_out(floor_set(proved=1.0, certified=2.0, estimated=3.0), target)
    assert (floor and floor.kind) == kind


@pytest.mark.parametrize(
    ("size", "lipschitz", "error", "refuted"),
    [
        (4, 2.0, 0.9, True),
        (3, 1.0, 0.9, True),
        (5, 2.0, 0.9, False),
        (4, 2.1, 0.9, False),
        (4, 2.0, 1.0, False),
    ],
)
def test_only_a_decoder_that_the_floor_covers_can_refute_it(size, lipschitz, error, refuted):
    assert Reached(size, lipschitz, error).refutes(floor_set(estimated=1.0).best) == refuted


def test_one_refuted_estimate_withdraws_them_all():
    sets = [floor_set(1, certified=0.5, estimated=3.0), floor_set(4, estimated=1.0)]
    (first, second), notes = standing(sets, iter([Reached(4, 2.0, 0.99, 0.1)]))
    assert first == floor_set(1, certified=0.5)
    assert notes == ["The estimated floors are withdrawn: held-out rows reached a lower error at size 4."]
    assert second.best == Floor(0.0, "proved", 4, 2.0, "trivial", note=notes[0])


def test_an_error_a_little_below_a_proved_or_certified_floor_is_luck():
    sets = [floor_set(proved=1.0, certified=1.0)]
    assert standing(sets, [Reached(4, 2.0, 0.95, 0.01)]) == (sets, [])


def test_an_error_far_below_a_certified_floor_withdraws_it():
    sets, notes = standing([floor_set(proved=0.5, certified=1.0)], [Reached(4, 2.0, 0.93, 0.01)])
    assert sets == [floor_set(proved=0.5)]
    assert "certified floors are withdrawn" in notes[0]


def test_a_contradicted_entropy_is_an_error_only_where_luck_is_excluded():
    sets, errors = [floor_set(proved=1.0)], np.linspace(0.1, 0.2, 30)
    with spelled_as_flags(), pytest.raises(InputError, match=r"--entropy is too high.* reached 0\.15 "):
        standing(sets, [Reached(4, 2.0, 0.15), Reached.on_rows(4, 2.0, errors)])
    assert standing(sets, [Reached.on_rows(4, 2.0, errors[1:])]) == (sets, [])

    (rest,), (note,) = standing(sets, [Reached(4, 2.0, 0.15)])
    assert ruling_out(rest, 0.01) is None
    assert note.endswith("Check entropy.")


@pytest.mark.parametrize("more", [{"typical": False}, {"units": np.arange(60) // 6}])
def test_the_latest_rows_or_a_few_groups_withdraw_a_proved_floor_and_raise_no_error(more):
    reached = Reached.on_rows(4, 2.0, np.linspace(0.1, 0.2, 60), **more)
    (rest,), (note,) = standing([floor_set(proved=1.0)], [reached])
    assert rest.proved is None and "withdrawn" in note
