import numpy as np
import pandas as pd
import pytest

from aebound import InputError
from aebound.floors import estimated
from aebound.floors.sample_floors import ASSUMPTIONS, SampleFloors, error_floor

ROWS = np.random.default_rng(0).random((400, 12))
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def floors():
    return SampleFloors(ROWS, assume="neighbour")


def test_each_size_has_its_own_constant(floors):
    first, second = floors.floors([1, 3], [2.0, 0.1])
    assert (first.best.latent_dim, first.best.lipschitz) == (1, 2.0)
    assert (second.sound.latent_dim, second.sound.lipschitz) == (3, 0.1)
    assert first.proved is None
    assert (first.sound.kind, first.sound.confidence, first.sound.is_sound) == ("certified", 0.95, True)
    assert (first.best.kind, first.best.confidence, first.best.is_sound) == ("estimated", None, False)
    assert first.best.value > first.sound.value > 0


def test_floors_never_rise_with_the_size_or_the_constant(floors):
    sizes, constants = np.meshgrid(np.arange(1, 15), [0, *np.geomspace(0.01, 1e6, 30), np.inf])
    sets = floors.floors(sizes, constants)
    for kind in ("certified", "estimated"):
        values = np.reshape([getattr(floor_set, kind).value for floor_set in sets], sizes.shape)
        assert np.all(np.diff(values, axis=0) <= 0)
        assert np.all(np.diff(values, axis=1) <= 0)
        assert 0.8 < values[0, 0] < 1
        assert values[-1, 0] == 0


def test_an_answer_does_not_depend_on_what_was_asked_before(floors):
    other = SampleFloors(ROWS, assume="neighbour")
    other.sound_floors(9, 100.0)
    assert other.floors(1, 2.0) == floors.floors(1, 2.0)
    assert error_floor(pd.DataFrame(ROWS), 1, 2.0) == floors.floors(1, 2.0)[0].certified
    assert error_floor(ROWS.reshape(400, 3, 4), 1, 2.0) == floors.floors(1, 2.0)[0].certified


def test_sound_floors_do_no_estimated_work(monkeypatch, floors):
    expected = floors.floors(1, 2.0)[0].sound
    monkeypatch.delitem(estimated.MODELS, "neighbour")
    assert SampleFloors(ROWS, assume="neighbour").sound_floors(1, 2.0) == [expected]


def test_nothing_is_estimated_unless_a_model_is_named():
    gaussian = np.random.default_rng(0).standard_normal((600, 4))
    for rows in (ROWS, gaussian, gaussian.cumsum(axis=0)):
        floors = SampleFloors(rows)
        assert floors.floors(1, 1.0)[0].estimated is None
        assert floors.least_lipschitz(1, 0.1)[0].kind != "estimated"


def test_neighbours_are_not_sought_for_a_decoder_that_can_carry_all_they_show(monkeypatch):
    monkeypatch.delattr(estimated, "nearest_neighbours")
    floor = error_floor(ROWS, 8, 100.0, assume="neighbour")
    assert (floor.value, floor.kind) == (0, "estimated")
    assert "may reach all of the data" in floor.note


@pytest.mark.parametrize("sound", [False, True])
def test_the_least_constant_is_where_the_floor_crosses_the_target(floors, sound):
    for least in floors.least_lipschitz([1, 2, 30], 0.3, sound=sound):
        at, above = floors.floors(least.latent_dim, [least.value, least.value * 1.0001])
        at, above = (at.sound, above.sound) if sound else (at.best, above.best)
        assert at.value > 0.3 >= above.value
        assert least.kind == at.kind


def test_a_target_above_the_variance_rules_out_no_constant(floors):
    assert floors.least_lipschitz(1, 2.0)[0].value == 0


def test_dependent_rows_certify_nothing():
    walk = np.cumsum(ROWS - 0.5, axis=0)
    detected = SampleFloors(walk)
    (floor_set,) = detected.floors(1, 0.1)
    assert floor_set.sound is None
    assert detected.sound_floors(1, 0.1) == [None]
    assert floor_set.best.value == detected.least_lipschitz(1, 0.1)[0].value == 0
    assert "depend on each other" in floor_set.best.note
    assert SampleFloors(walk, independent=True).sound_floors(1, 0.1)[0].value > 0
    assert error_floor(walk, 1, 0.1, assume="neighbour").kind == "estimated"
    assert SampleFloors(ROWS, independent=False).sound_floors(1, 0.1) == [None]
    with pytest.raises(InputError, match="depend on each other"):
        detected.least_lipschitz(1, 0.1, sound=True)


AWKWARD = {
    "constant": np.full((600, 3), 0.1),
    "constant and wide": np.full((50, 90), 7),
    "two rows": ROWS[:2],
    "one column": ROWS[:, :1],
    "one odd row": np.eye(600, 2),
    "wide": ROWS.T[:, :300].repeat(4, axis=0),
    "booleans": ROWS > 0.5,
    "bytes": (255 * ROWS).astype(np.uint8),
    "half precision": (6e4 * ROWS).astype(np.float16),
    "a glitch": np.vstack([ROWS, np.full(12, 1e30)]),
}


@pytest.mark.parametrize("assume", [None, *ASSUMPTIONS])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_rows_get_a_floor_no_higher_than_their_variance(name, assume):
    rows = AWKWARD[name]
    variance = rows.astype(float).var(axis=0, ddof=1).sum()
    assert 0 <= error_floor(rows, 1, 0.0, assume=assume).value <= variance * (1 + 1e-9)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((ROWS, 0, 1.0), {}, "whole number"),
        ((ROWS, 1.5, 1.0), {}, "whole number"),
        ((ROWS, [1, 2], 1.0), {}, "one size"),
        ((ROWS, 1, -1.0), {}, "at least 0"),
        ((ROWS, 1, np.nan), {}, "at least 0"),
        ((ROWS, 1, None), {}, "real number"),
        ((ROWS[:1], 1, 1.0), {}, "2 rows"),
        ((1e200 * ROWS, 1, 1.0), {}, "rescale"),
        ((np.where(ROWS > 0.999, np.nan, ROWS), 1, 1.0), {}, "NaN|missing"),
        ((ROWS, 1, 1.0), {"assume": "normal"}, "gaussian, local-gaussian"),
        ((ROWS, 1, 1.0), {"confidence": 95}, "between 0 and 1"),
        ((ROWS, 1, 1.0), {"entropy": np.nan}, "nats"),
        ((ROWS, 1, 1.0), {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(arguments, options, message):
    with pytest.raises(InputError, match=message):
        error_floor(*arguments, **options)


def test_bad_questions_are_named(floors):
    with pytest.raises(InputError, match="one for each"):
        floors.floors([1, 2, 3], [1.0, 2.0])
    with pytest.raises(InputError, match="above 0"):
        floors.least_lipschitz(1, 0.0)
