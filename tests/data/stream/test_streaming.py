import numpy as np
import pandas as pd
import pytest

from aebound.data import ReadOptions, check_glitches, read_data, table_writer
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.data.read.tables import parquet
from aebound.data.stream.scan import read_matching_parts
from aebound.errors import InputError
from aebound.floors.sample_floors import SampleFloors
from tests.data.large import ROWS, SAMPLE, arc, shrink_limits

X = arc()


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    shrink_limits(monkeypatch.setattr)


@pytest.fixture
def saved(tmp_path):
    def save(x, **settings):
        if isinstance(x, pd.DataFrame):
            x.to_parquet(path := tmp_path / "x.parquet", **{"row_group_size": 700} | settings)
        else:
            np.save(path := tmp_path / "x.npy", x)
        return path

    return save


def frame(x=X, **more):
    return pd.DataFrame(x, columns=list("abcd")).assign(**more)


def streamed(path, **options):
    return read_data(path, ReadOptions(**options), stream=True)


def prepare(source, split="auto", **more):
    return prepare_rows(read_data(source, stream=True), RowOptions(split=split), **more)


def stored_values(data):
    records, numbers = data.stream.stored.read([0], ROWS)
    return records["values"], numbers


def epoch(prepared, seed=0):
    windows = prepared.windows
    return [rows[:count] for rows, count in (windows.read(seed, n) for n in range(windows.count))]


def numbers_of(scaled, prepared, x=X):
    """Where these scaled rows first stand in the file."""
    places = {row.tobytes(): n for n, row in reversed(list(enumerate(prepared.scaling.apply(x))))}
    return np.array([places[row.tobytes()] for row in scaled])


def held_out(prepared, x=X):
    return numbers_of(np.concatenate([prepared.validation, prepared.test]), prepared, x)


def unsampled_row(saved):
    return int(np.setdiff1d(np.arange(2500, ROWS), streamed(saved(X)).row_numbers)[0])


FILES = {
    "rows": lambda: X,
    "columns first": lambda: np.asfortranarray(np.column_stack([X, -X[:, :2]]).reshape(ROWS, 2, 3)),
    "big-endian": lambda: X.astype(">f8"),
    "bits": lambda: X > 0,
    "table": lambda: frame(name=[f"row {n}" for n in range(ROWS)]),
    "vectors": lambda: pd.DataFrame({"id": range(ROWS), "v": list(X)}),
    "index": lambda: frame().set_axis([*range(ROWS - 1), 9999]),
}


@pytest.mark.parametrize("kind", FILES)
def test_the_sample_and_the_stream_hold_what_a_whole_read_gives(saved, kind):
    path = saved(FILES[kind]())
    whole, data = read_data(path), streamed(path)
    assert (whole.stream, len(whole.values), len(data.values), data.row_count) == (None, ROWS, SAMPLE, ROWS)
    assert (data.columns, data.ignored, data.feature_shape) == (
        whole.columns,
        whole.ignored,
        whole.feature_shape,
    )
    assert np.array_equal(data.values, whole.values[data.row_numbers])
    assert np.array_equal(stored_values(data)[0], whole.values)
    assert np.array_equal(data.stream.extremes, [whole.values.min(axis=0), whole.values.max(axis=0)])
    assert np.array_equal(
        data.stream.extreme_rows, [whole.values.argmin(axis=0), whole.values.argmax(axis=0)]
    )
    if whole.ignored:
        assert data.extras.values.tolist() == whole.extras.values[data.row_numbers].tolist()
    assert "4,000 rows were checked" in data.notes[0] and "sample of 400" in data.notes[0]


def test_a_small_file_is_read_whole(saved):
    assert streamed(saved(X[:600])).stream is None


def test_a_wide_and_long_row_group_is_read_in_bands(saved, monkeypatch):
    monkeypatch.setattr(parquet, "_COLUMNS_AT_ONCE", 2)
    monkeypatch.setattr(parquet, "_GROUP_BYTES_AT_ONCE", 0)
    data = streamed(saved(frame(v=list(X), name="pump"), row_group_size=ROWS))
    assert np.array_equal(stored_values(data)[0], np.hstack([X, X])) and data.ignored == ("name",)


@pytest.mark.parametrize("as_file", [np.asarray, frame])
def test_a_missing_value_is_found_in_any_row(saved, as_file):
    x, row = X.copy(), unsampled_row(saved)
    x[row, 2] = np.nan
    with pytest.raises(
        InputError, match=rf"at least 1 missing value .* row {row} \(counted from 0\), column"
    ):
        streamed(saved(as_file(x)))


@pytest.mark.parametrize(
    "options", [{"missing": "drop"}, {"missing": "mean"}, {"missing": "drop", "drop": 0}]
)
def test_gaps_are_dropped_or_filled_as_in_a_whole_read(saved, options):
    x = X.copy()
    x[500:1300, 1] = x[:300, 2] = x[3999, 3] = np.nan  # Whole parts are lost, the first among them.
    whole, data = read_data(saved(x), ReadOptions(**options)), streamed(saved(x), **options)
    values, numbers = stored_values(data)
    if whole.filled is not None:
        assert np.array_equal(np.isnan(values), whole.filled)
        assert np.array_equal(data.filled, whole.filled[data.row_numbers])
        assert data.values == pytest.approx(whole.values[data.row_numbers])
        assert np.array_equal(data.stream.extreme_rows, [np.nanargmin(x, axis=0), np.nanargmax(x, axis=0)])
        values = np.where(whole.filled, whole.values, values)
    assert values == pytest.approx(whole.values) and np.array_equal(numbers, whole.source_rows)
    assert (data.row_count, data.notes[0]) == (len(whole.values), whole.notes[0])


def test_vectors_that_grow_in_a_later_part_are_refused(saved):
    with pytest.raises(InputError, match=r"From row 600 .* differ in length"):
        streamed(saved(pd.DataFrame({"v": [*X[:600, :3], *X[600:]]}), row_group_size=100))


def test_a_column_that_starts_empty_is_not_lost_in_silence(saved):
    late = frame(e=np.where(np.arange(ROWS) < 2000, np.nan, X[:, 0]))
    with pytest.raises(InputError, match="no measurements in column 'e'"):
        streamed(saved(late))
    assert streamed(saved(late), drop="e").ignored == ("e",)


@pytest.mark.parametrize(
    ("cells", "value", "found"), [(2, -9999, "value"), (2, 5e3, "value"), (..., 20, "row")]
)
def test_a_glitch_outside_the_sample_is_found(saved, cells, value, found):
    x, row = X.copy(), unsampled_row(saved)
    x[row, cells] = value
    with pytest.raises(InputError, match=rf"One {found} would decide.* row {row} \(counted from 0\)"):
        check_glitches(streamed(saved(x)), "minmax")


def test_heavy_tails_beyond_the_sample_are_no_glitch(saved):
    for seed in range(10):
        check_glitches(streamed(saved(np.random.default_rng(seed).standard_t(2, (ROWS, 4)))), "minmax")


@pytest.mark.parametrize("as_file", [np.asarray, frame])
def test_an_epoch_is_every_row_that_is_not_held_out(saved, as_file):
    prepared = prepare(saved(as_file(X)), cross_validate=True)
    served = numbers_of(np.concatenate(epoch(prepared)), prepared)
    assert (prepared.split, prepared.independent, len(prepared.folds)) == ("random", True, 1)
    assert sorted([*served, *held_out(prepared)]) == list(range(ROWS))


def test_copies_of_held_out_rows_are_never_served(saved):
    x = np.tile(X[:1000], (4, 1))
    prepared = prepare(saved(x))
    served = set(numbers_of(np.concatenate(epoch(prepared)), prepared, x))
    assert served == set(range(1000)) - set(held_out(prepared, x)) and not prepared.independent


@pytest.mark.parametrize("side", ["test", "validation"])
def test_copies_of_given_rows_are_never_served(saved, side):
    prepared = prepare(saved(X), **{side: X[:50].astype(np.float64)})
    assert numbers_of(np.concatenate(epoch(prepared)), prepared).min() >= 50


def test_every_window_is_a_cross_section_of_a_sorted_file(saved):
    prepared = prepare(saved(x := arc(ordered=True)), split="random")
    for window in epoch(prepared):
        assert np.bincount(numbers_of(window, prepared, x) // 500, minlength=8).min() > 45  # Of about 62.
    assert np.array_equal(epoch(prepared)[3], epoch(prepared)[3])
    assert not np.array_equal(epoch(prepared)[3], epoch(prepared, seed=1)[3])


def test_neighbours_that_the_sample_cannot_see_are_held_out_together(saved):
    # Only rows side by side are alike, and a tenth of the rows are sampled.
    steps = np.random.default_rng(0).normal(size=(ROWS + 1, 4))
    path = saved(x := steps[1:] + steps[:-1])
    assert prepare(path).split == "last"
    prepared = prepare(path, split="blocks")
    served = numbers_of(np.concatenate(epoch(prepared)), prepared, x)
    assert (prepared.split, prepared.independent) == ("blocks", False)
    assert np.array_equal(
        np.sort(served), np.flatnonzero(~np.isin(np.arange(ROWS) // 40, held_out(prepared, x) // 40))
    )


def test_a_sample_of_dependent_rows_certifies_no_floor(saved):
    steps = np.random.default_rng(0).normal(size=(ROWS + 1, 4))
    data = read_data(saved(steps[1:] + steps[:-1]), stream=True)
    assert SampleFloors(data.values).independent and not SampleFloors(data).independent


def test_nothing_after_the_first_held_out_row_is_served_under_the_last_split(saved):
    prepared = prepare(saved(X), split="last")
    served = numbers_of(np.concatenate(epoch(prepared)), prepared)
    assert sorted(served) == list(range(held_out(prepared).min()))


def test_held_out_groups_are_never_served(saved):
    groups = np.arange(ROWS) % 50
    # A gap makes one part's whole numbers floats, unless care is taken.
    table = frame(unit=pd.array([None, *groups[1:]], "Int64").astype(object))
    prepared = prepare(streamed(saved(table), group="unit"))
    served = numbers_of(np.concatenate(epoch(prepared)), prepared)
    assert set(served) - {0} == set(np.flatnonzero(~np.isin(groups, groups[held_out(prepared)]))) - {0}


def test_subjects_under_any_name_are_never_served(saved):
    who = np.arange(ROWS) % 50
    x = X + 2 * X[who]
    table = pd.DataFrame(x, columns=list("abcd")).assign(athlete=[f"A{each}" for each in who])
    prepared = prepare(streamed(saved(table)))
    served = numbers_of(np.concatenate(epoch(prepared)), prepared, x)
    assert prepared.split == "group" and not set(who[served]) & set(who[held_out(prepared, x)])


def test_a_damaged_or_changed_file_is_refused(saved):
    prepared = prepare(path := saved(X))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="changed while"):
        epoch(prepared)
    with pytest.raises(InputError, match="truncated"):
        streamed(path)


@pytest.mark.parametrize("suffix", [".npy", ".csv", ".parquet"])
def test_a_file_is_copied_part_by_part(saved, tmp_path, suffix):
    with table_writer(out := tmp_path / f"out{suffix}", list("abcd")) as add_rows:
        for part in read_matching_parts(saved(frame()[list("dcba")]), list("abcd"), 4):
            assert len(part.values) <= 300
            add_rows(part.values, part.extras)
    assert np.array_equal(read_data(out).values.astype(np.float32), X)


def test_gaps_are_filled_from_the_training_rows_alone(saved):
    x = X.copy()
    x[3500:, 1] += 1
    x[::7, 1] = np.nan
    prepared = prepare(streamed(saved(x), missing="mean"), split="last")
    mean = np.nanmean(x[prepared.data.row_numbers[: len(prepared.training)], 1])
    served = prepared.scaling.invert(np.concatenate(epoch(prepared)))
    assert np.isclose(served[:, 1], mean, atol=1e-5).mean() == pytest.approx(1 / 7, abs=0.002)
    assert prepared.data.values[prepared.data.row_numbers % 7 == 0, 1] == pytest.approx(mean, abs=1e-5)


def test_rows_of_a_held_out_identifier_are_never_served(saved):
    groups = np.arange(ROWS) % 50
    prepared = prepare(saved(frame(row_id=range(ROWS), patient_id=groups)))
    served = numbers_of(np.concatenate(epoch(prepared)), prepared)
    assert set(served) == set(np.flatnonzero(~np.isin(groups, groups[held_out(prepared)])))


def test_near_copies_of_held_out_rows_are_never_served(saved):
    rng = np.random.default_rng(0)
    source = rng.permutation(ROWS) // 8
    prepared = prepare(saved(x := rng.normal(size=(500, 8))[source] + rng.normal(0, 1e-3, (ROWS, 8))))
    served = numbers_of(np.concatenate(epoch(prepared)), prepared, x)
    assert set(source[served]) == set(source) - set(source[held_out(prepared, x)])


def test_a_file_with_its_latest_rows_first_serves_its_end(saved):
    prepared = prepare(saved(frame(date=pd.date_range("2010-01-01", periods=ROWS)[::-1])))
    served = numbers_of(np.concatenate(epoch(prepared)), prepared)
    assert sorted(served) == list(range(held_out(prepared).max() + 1, ROWS))
