import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from aebound.data import ReadOptions, read_data
from aebound.errors import InputError

RNG = np.random.default_rng(0)
TURNED, UPRIGHT = ReadOptions(transpose=True), ReadOptions(transpose=False)
WAVELENGTHS = np.arange(400, 700, 2.5)
SAMPLES = [f"s{j}" for j in range(12)]

SENSORS = (RNG.lognormal(3, 2, 10) * RNG.normal(1, 0.02, (50, 10))).round(4)
SPECTRA = RNG.uniform(0.8, 1.2, (12, 2)) @ np.exp(-(((WAVELENGTHS - [[480], [600]]) / 40) ** 2)) + 0.1
GENES = pd.DataFrame(
    RNG.normal(8, 2, 300) + RNG.normal(0, 0.5, (12, 300)), SAMPLES, [f"AB{j}" for j in range(300)]
)
THERMOMETERS = pd.DataFrame(RNG.normal(20, 5, (100, 1)) + RNG.normal(0, 0.3, (100, 10))).add_prefix("probe ")
TISSUES = pd.DataFrame(RNG.normal(8, 2, 1200) + RNG.normal(0, 0.5, (7, 1200)), list("abcdefg"))
TISSUES = TISSUES.add_prefix("AB")
GAUGES = np.geomspace(5, 200, 10) * RNG.normal(1, 0.02, (50, 10))
ROOMS = pd.DataFrame(RNG.normal(np.arange(10, 90, 10), 1, (50, 8)), columns=list("abcdefgh"))


def one_factor(rows, columns):
    return 3 * RNG.normal(size=(rows, 1)) + RNG.normal(size=(rows, columns))


def named(values, heading, columns):
    return pd.DataFrame(values, pd.Index([f"n{i}" for i in range(len(values))], name=heading), columns)


WRONG_WAY = {
    "sensors": (SENSORS, pd.DataFrame(SENSORS.T).to_csv(header=False, index=False, sep=" ")),
    "genes": (GENES, GENES.T.to_csv()),
    "genes from R": (GENES, GENES.T.to_csv(index_label=False, sep="\t")),
    "genes with notes": (GENES, GENES.T.assign(about="kinase").to_csv(sep=";", decimal=",")),
    "genes named last": (GENES, GENES.T.assign(gene=list(GENES)).to_csv(index=False)),
    "centred genes": (GENES - GENES.mean(), (GENES - GENES.mean()).T.to_csv(index_label="gene_id")),
    "genes in tissues": (TISSUES, TISSUES.T.to_csv(index_label="Name")),
    "sensors of like size": (GAUGES, pd.DataFrame(GAUGES.T).to_csv(header=False, index=False)),
    "named sensors": (ROOMS, ROOMS.T.to_csv()),
    "spectra": (SPECTRA, pd.DataFrame(SPECTRA.T, WAVELENGTHS, SAMPLES).to_csv(index_label="Wavelength (nm)")),
    "spectra without names": (SPECTRA, pd.DataFrame(SPECTRA.T, WAVELENGTHS).to_csv(header=False)),
    "spectra alone": (SPECTRA, pd.DataFrame(SPECTRA.T).to_csv(header=False, index=False)),
}
RIGHT_WAY = {
    "sensors": SENSORS,
    "genes": GENES,
    "spectra": SPECTRA,
    "spectra of many strengths": SPECTRA * RNG.uniform(0.3, 2, (12, 1)),
    "wide noise": RNG.normal(size=(20, 500)),
    "counts of many depths": RNG.poisson(RNG.lognormal(0, 0.7, (40, 1)) * RNG.lognormal(1, 1.5, 200)),
    "one factor, wide": one_factor(30, 60),
    "one factor, wide and named": named(one_factor(30, 60), None, None),
    "survey": named((3 + one_factor(1200, 12) / 2).round().clip(1, 5), "id", SAMPLES).reset_index(),
    "grades": named(60 + 5 * one_factor(30, 12), "name", SAMPLES).reset_index(),
    "a school's grades": named(60 + 5 * one_factor(1200, 12), "student", SAMPLES).reset_index(),
    "sizes": named(np.exp(one_factor(50, 8)), "island", list("abcdefgh")).reset_index(),
    "baselines": named(SPECTRA[RNG.integers(0, 12, 200)] + RNG.normal(9, 2, (200, 1)), None, WAVELENGTHS),
    "thermometers": THERMOMETERS,
    "dated thermometers": THERMOMETERS.set_axis(pd.date_range("2024-01-01", periods=100)),
    "subjects": THERMOMETERS.set_axis([f"P{i}" for i in range(100)]).reset_index(names="patient"),
}


@pytest.mark.parametrize("expected, text", WRONG_WAY.values(), ids=WRONG_WAY)
def test_a_table_the_wrong_way_round_stops_and_can_be_read_either_way(saved, expected, text):
    path = saved(text)
    with pytest.raises(InputError, match=r"wrong way round.*transpose=True.*transpose=False"):
        read_data(path)
    assert_allclose(read_data(path, TURNED).values, expected)
    assert len(read_data(path, UPRIGHT).values) == expected.shape[1]


@pytest.mark.parametrize("x", RIGHT_WAY.values(), ids=RIGHT_WAY)
def test_wide_tables_and_columns_that_agree_are_no_reason_to_stop(x):
    assert len(read_data(x).values) == len(x)


@pytest.mark.parametrize("form", ["csv", "parquet", "index", "column"])
def test_names_and_identifiers_change_places(tmp_path, form):
    source = GENES.T.reset_index(names="gene") if form == "column" else GENES.T
    if form in ("csv", "parquet"):
        getattr(source, f"to_{form}")(source := tmp_path / f"genes.{form}")
    dataset = read_data(source, TURNED)
    assert dataset.columns == tuple(GENES) and dataset.extras.iloc[:, 0].tolist() == SAMPLES
    assert_allclose(dataset.values, GENES)


def test_arrays_are_transposed_and_images_are_not():
    with pytest.raises(InputError, match="wrong way round"):
        read_data(SENSORS.T)
    assert_allclose(read_data(SENSORS.T, TURNED).values, SENSORS)
    with pytest.raises(InputError, match="needs a table"):
        read_data(np.zeros((9, 4, 4)), TURNED)
