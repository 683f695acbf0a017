import numpy as np
import pandas as pd
import pytest

from aebound.data import ReadOptions, read_data, read_matching
from aebound.data.columns.names import is_identifier
from aebound.errors import InputError

ROWS = 60
RNG = np.random.default_rng(0)
FLOATS = pd.DataFrame(RNG.normal(size=(ROWS, 5)), columns=list("abcde"))
WHOLE, FRACTIONS, FLAGS = RNG.integers(100, 999, ROWS), RNG.normal(size=ROWS), RNG.integers(0, 2, ROWS)
RISING = RNG.uniform(0.5, 2, ROWS).cumsum()
DAYS = pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(0, 900, ROWS), "D")


def cases(*groups):
    return [pytest.param(name, column, id=name) for names, column in groups for name in names.split(",")]


def spectra(width=40):
    peaks = np.exp(-(((np.linspace(0, 1, width) - [[0.2], [0.5], [0.8]]) / 0.15) ** 2))
    return np.random.default_rng(1).uniform(size=(ROWS, 3)) @ peaks


def as_text(values):
    return pd.DataFrame(values).to_csv(index=False, header=False)


@pytest.mark.parametrize(
    "name, column",
    cases(
        ("PATIENTID,SUBJID,MRN,id_patient,subject,Sample No.,userId,source_row", WHOLE),
        ("Time (s),time_ms,TimeStamp,visit_date,Target,outcome,y", FRACTIONS),
        ("t,t [s],elapsed,start_time,seconds", RISING),
        ("anomaly,is_fraud,Class Label,diagnosis,Cluster", FLAGS),
        ("datum", DAYS.strftime("%Y%m%d").astype(int)),
        ("logged", 1_700_000_000 + (60 * RISING).astype(int)),
        ("restarts", np.arange(ROWS) % 15 + 1),
        ("shuffled", RNG.permutation(ROWS) + 1000),
        ("engine", np.arange(ROWS) // 4 + 1),
        ("index", np.arange(ROWS) / 3),
        ("date_added", 45_000 + WHOLE),
    ),
)
def test_what_is_no_measurement_is_left_out(name, column):
    dataset = read_data(pd.DataFrame({name: column}).join(FLOATS))
    assert (dataset.columns, dataset.ignored) == (tuple("abcde"), (name,))


@pytest.mark.parametrize(
    "name, column",
    cases(
        ("UV index,LIPID,acid,ID1,hours,Attack,reaction_time,steps", WHOLE),
        ("Id,anomaly,t,response_time,target_speed,time_1,response", FRACTIONS),
        ("sales_year_to_date,paid_to_date,date_palm_yield", FRACTIONS),
        ("voltage,dose", np.arange(ROWS) / 3),
        ("T,T (K),odometer", RISING),
        ("smoker,valve_open,is_raining", FLAGS),
        ("tenure", np.sort(RNG.integers(20, 35, ROWS))),
        ("population", RNG.integers(10**4, 10**8, ROWS)),
    ),
)
def test_measurements_stay(name, column):
    dataset = read_data(pd.DataFrame({name: column}).join(FLOATS))
    assert (dataset.ignored, dataset.notes) == ((), ())


def test_coordinates_counts_and_grids_stay():
    assert read_data(FLOATS.set_axis(list("uvwxy"), axis=1)).ignored == ()
    assert read_data(pd.DataFrame({"x": np.arange(ROWS) / 7, "y": FRACTIONS})).ignored == ()
    assert read_data(pd.DataFrame(RNG.poisson(2, (ROWS, 8))).add_prefix("g")).ignored == ()
    assert read_data(pd.DataFrame(np.indices((10, 10, 10)).reshape(3, -1).T)).ignored == ()


def test_even_steps_without_a_name_are_left_out(read):
    assert read(as_text(np.column_stack([np.arange(ROWS) / 3, FLOATS]))).ignored == ("column 0",)


def test_counted_words_stay_but_not_the_labels_and_subjects_beside_them():
    rng = np.random.default_rng(0)
    words = ["the", "time", "of", "class", "patient", "and", "year", "group", "it"]
    counts = pd.DataFrame(rng.poisson(1, (300, 9)), columns=words)
    rare, even = rng.binomial(1, 0.1, 300), rng.integers(0, 12, 300)
    assert read_data(counts.assign(subject=even, label=rare)).ignored == ("subject", "label")
    assert read_data(counts[["the", "of", "class", "and", "it"]]).ignored == ("class",)


def test_named_columns_beside_a_numbered_curve_stay():
    frame = pd.DataFrame(spectra(24)).add_prefix("load_")
    assert read_data(frame.assign(temp=FRACTIONS, price=WHOLE)).ignored == ()


def test_only_a_subject_is_an_identifier():
    assert all(map(is_identifier, ["patient_id", "USUBJID", "MRN", "subject", "Patient #"]))
    assert not any(map(is_identifier, ["UV index", "time", "label", "index", "ID2", ""]))


@pytest.mark.parametrize("pattern", ["{}", "{} nm", "X{}.5"])
def test_named_columns_beside_a_spectrum_are_left_out(pattern):
    frame = pd.DataFrame(spectra(), columns=[pattern.format(900 + 5 * j) for j in range(40)])
    assert read_data(frame.assign(Sugar=FRACTIONS, fat=WHOLE)).ignored == ("Sugar", "fat")


@pytest.mark.parametrize("pattern", ["{}", "sensor_{}"])
def test_named_columns_beside_numbered_sensors_stay(pattern):
    values = RNG.normal(size=(ROWS, 2)) @ RNG.normal(size=(2, 40))
    assert read_data(pd.DataFrame(values).rename(columns=pattern.format).assign(heat=FRACTIONS)).ignored == ()


def test_a_class_without_a_name_is_left_out_beside_a_curve_and_asked_about_elsewhere(read):
    assert read(as_text(np.column_stack([FLAGS, spectra()]))).ignored == ("column 0",)
    text = as_text(FLOATS.assign(f=FLAGS))
    with pytest.raises(InputError, match=r"column 5 .* like a class.*drop='5'.*columns='0-5'"):
        read(text)
    assert [read(text, **way).values.shape[1] for way in ({"drop": "5"}, {"columns": "0-5"})] == [5, 6]


def test_long_numbers_under_an_unknown_name_are_asked_about():
    frame = pd.DataFrame({"Kennung": RNG.integers(10**7, 10**8, ROWS)}).join(FLOATS)
    with pytest.raises(InputError, match=r"'Kennung' .* like an identifier"):
        read_data(frame)
    assert read_data(frame, ReadOptions(group="Kennung")).ignored == ("Kennung",)


def series(*top, dated=True):
    body = (100 + FLOATS).set_axis(DAYS).to_csv(header=False, index=dated)
    return "\n".join(["month," * dated + "a,b,c,d,e", *top, body])


@pytest.mark.parametrize("top", [["Transform:,5,5,2,1,5"], ["factors,1,0,0,1,1", "transform,5,5,2,1,5"]])
def test_rows_of_codes_are_no_data(saved, top):
    path = saved(series(*top))
    dataset = read_data(path)
    assert len(dataset.values) == ROWS and "Skipped line 2, which holds codes" in dataset.notes[0]
    assert len(read_matching(path, dataset.columns, 5).values) == ROWS
    assert len(read_data(path, ReadOptions(header=1)).values) == ROWS + len(top)


def test_codes_without_a_word_beside_them_are_asked_about(read):
    text = series("5,5,2,1,5", dated=False)
    with pytest.raises(InputError, match=r"Line 2 .*header=2\)\) to skip it, or .*header=1"):
        read(text)
    assert [len(read(text, header=rows).values) for rows in "21"] == [ROWS, ROWS + 1]


def test_a_round_first_row_that_the_others_follow_is_data(read):
    assert len(read(series("2019-12-31,100,100,100,100,100")).values) == ROWS + 1
    walks = (FLOATS.cumsum() - FLOATS.iloc[0] + [1, 0, 0, 2, 5]).round(3)
    assert len(read(walks.to_csv(index=False)).values) == ROWS
