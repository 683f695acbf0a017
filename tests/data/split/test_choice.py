"""Held-out rows are as new as the next file's."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.signal import lfilter
from sklearn.datasets import load_digits, load_iris, load_wine

from aebound import Autoencoder, InputError, ReadOptions, error_floor, find_latent_size, train_autoencoder
from aebound.data import read_data, split_rows


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape)


def shuffled(rows):
    return np.random.default_rng(0).permutation(rows)


def split(x, **options):
    return split_rows(read_data(x), seed=0, **options)


def table(x, **more):
    return pd.DataFrame(x).add_prefix("m").assign(**more)


def patients(count=40, seed=0):
    """Visits too noisy to be near-copies, so that only the identifier tells."""
    who = np.tile(np.arange(count), 10)
    return table(
        normal(count, 30, seed=seed)[who] + 0.7 * normal(len(who), 30, seed=seed), patient_id=who + 7
    )


def turning(rows=600):
    angles, factors = np.linspace(0, 1.5, rows)[:, None], normal(rows, 2)
    return factors @ normal(2, 12) * np.cos(angles) + factors @ normal(2, 12, seed=1) * np.sin(angles)


def sorted_digits():
    x, classes = load_digits(return_X_y=True)
    return x[np.argsort(classes, stable=True)], np.sort(classes)


def sorted_blobs(sizes, apart):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    return apart * normal(len(sizes), 10)[classes] + normal(len(classes), 10), classes


@pytest.mark.parametrize(
    "originals, copies, jitter, columns",
    [
        *[(100, 5, 1e-7, 16), (60, 4, 0.2, 30), (12, 50, 1e-6, 8), (300, 2, 1e-6, 2), (1500, 3, 0.05, 100)],
        *[(20, 30, 0.02, 20), (40, 50, 0.01, 20), (12, 30, 0.02, 20), (30, 30, 0.05, 20)],
    ],
)
def test_near_copies_are_one_unit_in_any_order_and_any_units(originals, copies, jitter, columns):
    source = shuffled(np.repeat(np.arange(originals), copies))
    x = normal(originals, columns)[source] + jitter * normal(len(source), columns, seed=1)
    found = split(x * np.logspace(0, 3, columns) + 50)
    assert len(set(zip(source, found.units, strict=True))) == originals
    assert len(set(found.units)) >= 0.98 * originals
    assert not found.independent and "nearly repeat" in found.notes[0]


def test_a_few_rounded_copies_are_found():
    x = normal(500, 10)
    assert_array_equal(split(np.vstack([x, x[:40].round(2)])).units, [*range(500), *range(40)])


@pytest.mark.parametrize(
    "make",
    [
        lambda: load_digits().data,
        lambda: shuffled(sorted_blobs([100] * 9 + [20], 50)[0]),
        lambda: shuffled(sorted_blobs([100] * 10, 30)[0]),
        lambda: shuffled(sorted_blobs([60] * 20, 5)[0]),
        lambda: normal(3000, 1),
        lambda: np.exp(2 * normal(1000, 3)),
        lambda: np.column_stack([shuffled(np.tile(np.eye(30), (10, 1))), normal(300, 1)]),
        lambda: shuffled(np.indices((40, 5, 3)).reshape(3, -1).T),
    ],
    ids=["digits", "clusters", "ten tight clusters", "many clusters", "line", "tails", "categories", "grid"],
)
def test_ordinary_rows_are_neither_copies_nor_ordered(make):
    x = make()
    found = split(x)
    assert (found.kind, found.notes, len(set(found.units))) == ("random", (), len(x))
    # Only the grid holds every combination of its values, as draws would not.
    assert found.independent == (x.shape != (40 * 5 * 3, 3))


def test_a_repeating_identifier_is_the_group():
    rows = patients().assign(visit_id=np.arange(400) // 40, sample_id=[0, *range(399)])
    found = split(rows)
    assert (found.kind, found.identifier, found.independent) == ("group", "patient_id", False)
    assert not set(rows.patient_id[found.test]) & set(rows.patient_id[found.folds[0][0]])
    assert split(rows.assign(site_id=rows.patient_id % 8)).identifier == "site_id"
    assert split(rows.assign(site_id=rows.patient_id % 2)).identifier == "patient_id"


def test_an_identifier_with_too_few_values_stops_unless_a_split_is_named():
    with pytest.raises(InputError, match=r"'patient_id'.* only 3 values.*set split to random"):
        split(patients(3))
    found = split(patients(3), how="random")
    assert (found.kind, found.independent) == ("random", False)


@pytest.mark.parametrize("cells", [np.arange(200) * 3, "rig 4", ["a", "b", *[""] * 198]])
def test_an_identifier_that_groups_nothing_changes_nothing(cells):
    assert_array_equal(split(table(normal(200, 5), device_id=cells)).test, split(normal(200, 5)).test)


def test_vaguer_names_need_more_values_or_a_column_in_order():
    x = normal(300, 2) @ normal(2, 8)
    assert [split(table(x, unit=np.arange(300) % count)).kind for count in (3, 30)] == ["random", "group"]
    rows = table(x, survival_time=x[:, 0])
    assert split(read_data(rows, ReadOptions(drop="survival_time"))).kind == "random"


def test_batches_of_a_series_are_held_out_from_the_end():
    found = split(table(normal(600, 10).cumsum(axis=0), batch_id=np.arange(600) // 15))
    assert (found.kind, found.test.tolist()) == ("group", list(range(510, 600)))


@pytest.mark.parametrize(
    "x, drifts",
    [
        (normal(600, 10).cumsum(axis=0), True),
        (np.linspace(-2, 2, 600)[:, None] * normal(10) + normal(600, 10), True),
        (turning(), True),
        (lfilter([1], [1, -0.5], normal(600, 10), axis=0), False),
        (np.sin(np.arange(600)[:, None] / 10 + np.arange(10)) + 0.5 * normal(600, 10), False),
    ],
    ids=["walk", "trend", "turning", "short memory", "seasons"],
)
def test_a_series_is_tested_and_validated_on_later_rows(x, drifts):
    found = split(x, folds=5)
    assert (found.kind, found.drifts, found.independent) == ("last", drifts, False)
    assert_array_equal(found.test, np.arange(510, 600))
    for training, validation in found.folds:
        assert_array_equal(np.concatenate([training, validation]), np.arange(validation[-1] + 1))
        assert len(training) >= 250
    assert found.folds[-1][1][-1] == 509


def test_rows_whose_directions_turn_certify_no_floor_until_they_are_shuffled():
    assert error_floor(turning(), 1, 0.5).value == 0
    assert error_floor(np.random.default_rng(0).permutation(turning()), 1, 0.5).value > 10


@pytest.mark.parametrize("layout", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%Y%m%d"])
@pytest.mark.parametrize("order", [np.arange(300), np.arange(300)[::-1], shuffled(300)])
def test_a_column_of_dates_says_which_rows_are_later(layout, order):
    dates = pd.date_range("2020-11-01", periods=300).strftime(layout)
    rows = table(normal(300, 8).cumsum(axis=0), date=dates).iloc[order].reset_index(drop=True)
    assert sorted(order[split(rows).test]) == list(range(255, 300))


def test_dates_count_only_where_they_order_the_rows():
    dates = pd.date_range("2020-01-01", periods=300)
    in_order, unrelated = (split(table(normal(300, 8), date=d)) for d in (dates, dates[shuffled(300)]))
    assert (in_order.kind, in_order.drifts, in_order.independent) == ("last", False, False)
    assert unrelated.kind == "random"


@pytest.mark.parametrize(
    "make",
    [
        sorted_digits,
        lambda: load_iris(return_X_y=True),
        lambda: load_wine(return_X_y=True),
        lambda: sorted_blobs([300, 200, 100], 1),
        lambda: sorted_blobs([100] * 10, 30),
        lambda: sorted_blobs([45, 5] * 10, 10),
    ],
    ids=["digits", "iris", "wine", "overlapping", "far apart", "small classes"],
)
def test_a_file_sorted_by_class_loses_no_class(make):
    x, classes = make()
    found = split(x)
    assert (found.kind, found.drifts) == ("blocks", False)
    assert set(classes[found.folds[0][0]]) == set(classes)


def test_a_file_sorted_by_a_measurement_is_no_series():
    x = normal(500, 2) @ normal(2, 8) + 0.3 * normal(500, 8)
    found = split(x[np.argsort(x[:, 0])])
    assert (found.kind, found.independent) == ("random", True)


def test_classes_that_are_each_a_series_each_give_their_last_rows():
    rows = table(normal(3, 200, 10).cumsum(axis=1).reshape(600, 10), label=np.repeat(list("abc"), 200))
    assert_array_equal(split(rows).test, np.flatnonzero(np.arange(600) % 200 >= 170))
    assert_array_equal(split(rows, how="last").test, np.arange(510, 600))


WALK = normal(720, 20).cumsum(axis=0)
HOURS = pd.date_range("2020-05-20", periods=720, freq="h")
CLOCKS = {
    "date and time": {"Date": HOURS.strftime("%Y-%m-%d"), "Time": HOURS.strftime("%H:%M:%S")},
    "parts": {"hour": HOURS.hour, "day": HOURS.day, "month": HOURS.month, "year": HOURS.year},
    "t": {"t": np.arange(720)},
    "uneven t": {"t": np.abs(normal(720)).cumsum()},
    "words": {"logged": HOURS.strftime("%a %b %d %H:%M:%S %Y")},
}


@pytest.mark.parametrize("name", CLOCKS)
@pytest.mark.parametrize("order", [np.arange(720), np.arange(720)[::-1], shuffled(720)])
def test_clocks_are_read_together_and_in_any_order(name, order):
    rows = table(WALK, **CLOCKS[name]).iloc[order].reset_index(drop=True)
    found = split(read_data(rows, ReadOptions(drop=list(CLOCKS[name]))))
    assert sorted(order[found.test]) == list(range(612, 720))


@pytest.mark.parametrize(
    "beside",
    [
        {"hour": HOURS.hour},
        {"day": HOURS.day},
        {"Time": HOURS.strftime("%H:%M")},
        {"timestamp": HOURS, "operator_id": shuffled(720) % 12},
        {"user_id": shuffled(720) % 200},
        {"timestamp": HOURS, "device_id": np.arange(720) % 2},
        {"batch": np.arange(720) // 72},
        {"batch_id": np.arange(720) // 108},
        {"file": [f"log{row // 36}.txt" for row in range(720)]},
        {"status": np.repeat(["ok", "warn", "fail"], 240)},
    ],
    ids=" ".join,
)
def test_other_columns_leave_a_log_its_forward_split(beside):
    found = split(table(WALK, **beside))
    assert found.forward and found.test.min() > found.folds[0][1].max() > found.folds[0][0].max()


def test_an_hour_does_not_order_a_daily_cycle():
    x = np.sin(np.arange(720)[:, None] * np.pi / 12 + np.arange(10)) + 0.02 * normal(720, 10)
    assert split(table(x, hour=HOURS.hour)).test.min() == 612


@pytest.mark.parametrize("by", ["date", "store_id"])
@pytest.mark.parametrize("apart, kind", [(0, "last"), (20, "group")])
def test_a_panel_is_split_by_what_binds_its_rows_more(by, apart, kind):
    day, store = np.divmod(np.arange(720), 12)
    x = WALK[day] + apart * normal(12, 20)[store] + 0.3 * normal(720, 20)
    rows = table(x, date=HOURS[day], store_id=store).sort_values(by, kind="stable", ignore_index=True)
    found = split(rows)
    held, others = rows.iloc[found.test], rows.drop(found.test)
    assert found.kind == kind
    assert (
        held.date.min() >= others.date.max() if kind == "last" else not {*held.store_id} & {*others.store_id}
    )


@pytest.mark.parametrize("order", [np.arange(400), np.argsort(np.arange(400) % 40), shuffled(400)])
def test_subjects_are_found_under_any_name(order):
    rows = patients().iloc[order].reset_index(drop=True)
    rows["athlete"] = rows.pop("patient_id").map("A{}".format)
    assert split(rows).identifier == "athlete"
    assert not split(rows, how="random").independent


def test_classes_measurements_and_unrelated_words_are_no_subjects():
    x, classes = load_digits(return_X_y=True)
    assert split(table(x, written=[f"d{each}" for each in classes])).kind == "random"
    x = normal(600, 2) @ normal(2, 8)
    rows = table(x, age=(40 + 10 * x[:, 0] / x[:, 0].std()).round(), town=[f"T{n % 30}" for n in range(600)])
    assert split(read_data(rows, ReadOptions(drop="age"))).independent


@pytest.mark.parametrize(
    "name, count", [("gender_id", 2), ("class_id", 5), ("LabelID", 10), ("product_category_id", 20)]
)
def test_codes_of_categories_are_no_subjects(name, count):
    x, classes = sorted_blobs([600 // count] * count, 2)
    rows = table(x, **{name: classes})
    assert set(classes[split(rows).folds[0][0]]) == set(classes)
    assert split(rows.iloc[shuffled(600)].reset_index(drop=True)).kind == "random"


def test_a_split_by_time_certifies_nothing_even_for_sorted_draws():
    x = normal(500, 4)
    assert not split(x[np.argsort(x[:, 0])], how="last").independent
    assert not split(table(x, survival_time=np.sort(np.exp(normal(500))))).independent


@pytest.mark.parametrize("per_tick", [2, 5])
def test_a_coarse_clock_among_the_features_is_a_clock(per_tick):
    clock = np.arange(1500) // per_tick * per_tick / 1500
    found = split(np.column_stack([clock, clock[:, None] * [1, 2, 3] + 0.2 * normal(1500, 3)]))
    assert (found.kind, found.independent) == ("last", False)


def test_a_sort_by_class_is_no_reason_to_cut_subjects():
    x, _ = sorted_blobs([200] * 3, 5)
    who = np.arange(600) % 20
    assert split(table(x + normal(20, 10)[who], subject=who)).identifier == "subject"


@pytest.mark.parametrize(
    "kinds, recur",
    [
        (np.eye(20), True),
        (np.indices((2, 2)).reshape(2, 4).T, True),
        (normal(20, 2), False),
        (normal(20, 40) > 0, False),
    ],
    ids=["one-hot", "yes or no", "measured", "fingerprints"],
)
def test_only_categories_may_repeat_across_the_split(kinds, recur):
    x = kinds[np.random.default_rng(0).integers(len(kinds), size=300)].astype(float)
    found = split(x, folds=5)
    assert (len(set(found.units)), found.independent) == (300 if recur else 20, False)


def copied(seed):
    return np.repeat(normal(60, 40, seed=seed), 5, axis=0) + 1e-3 * normal(300, 40, seed=seed)


@pytest.mark.parametrize("draw", [lambda seed: patients(seed=seed), copied], ids=["patients", "copies"])
def test_the_next_file_keeps_what_was_reported(draw):
    def gap(**options):
        report = train_autoencoder(draw(0), 15, network="pca", scale="standard", **options)
        return report.kept - report.model.score(draw(1))

    assert abs(gap()) < 0.06
    if draw is not copied:
        assert gap(split="random") > 0.12


def test_every_answer_says_that_the_data_drifts():
    walk = normal(400, 20).cumsum(axis=0)
    size = find_latent_size(walk[:340], network="pca", answer_only=True)
    assert size.model.score(walk[340:]) == pytest.approx(size.kept, abs=0.04)
    trained = train_autoencoder(walk, 2, network="pca")
    assert size.drifts and trained.drifts and all("data drifts" in r.sentence for r in (size, trained))
    assert "data drifts" in Autoencoder(network="pca").fit(walk).notes_[-1]
    assert "drift" not in train_autoencoder(shuffled(walk), 2, network="pca").sentence
