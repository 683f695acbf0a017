import numpy as np
import pyarrow as pa
import pyarrow.dataset
import pytest

import aebound
from aebound import Autoencoder, InputError, read_data
from aebound.data import limits
from aebound.data.read.objects.passes import SHUFFLED

ROWS = np.random.default_rng(0).random((300, 3))
IDS = 1234567890123456789 + np.arange(300)
TABLE = pa.table({"id": IDS, "a": ROWS[:, 0], "b": ROWS[:, 1], "c": ROWS[:, 2]})


@pytest.fixture(scope="module")
def pl():
    return pytest.importorskip("polars")


@pytest.fixture(scope="module")
def model():
    return Autoencoder(2, network="pca").fit(read_data(TABLE))


def check(make, model):
    data = read_data(make(TABLE))
    assert np.array_equal(data.values, ROWS) and data.columns == ("a", "b", "c")
    assert data.extras["id"].tolist() == list(map(str, IDS))
    assert np.array_equal(model.transform(make(TABLE.select(["c", "a", "b"]))), model.transform(ROWS))
    assert aebound.evaluate.reconstruction_error(make(TABLE.drop_columns("id")), ROWS) == 0


ARROW = {
    "table": lambda table: table,
    "batch": lambda table: table.to_batches()[0],
    "reader": lambda table: table.to_reader(70),
    "dataset": pyarrow.dataset.dataset,
    "scanner": lambda table: pyarrow.dataset.dataset(table).scanner(),
    "records": lambda table: table.to_struct_array(),
}


@pytest.mark.parametrize("make", ARROW.values(), ids=ARROW)
def test_arrow_tables_are_read_by_name(make, model):
    check(make, model)


def test_polars_frames_are_read_by_name(pl, model):
    check(pl.DataFrame, model)
    check(lambda table: pl.DataFrame(table).lazy(), model)


def test_a_column_of_vectors_is_an_array():
    assert np.array_equal(read_data(pa.array(ROWS.tolist())).values, ROWS)
    assert read_data(pa.FixedShapeTensorArray.from_numpy_ndarray(np.ones((5, 4, 2)))).feature_shape == (4, 2)
    for ragged in ([[1.0, 2.0], [1.0]], [[1.0, 2.0], None]):
        with pytest.raises(InputError, match="differ in length"):
            read_data(pa.array(ragged))


def test_polars_own_types(pl):
    frame = pl.DataFrame({"vector": ROWS, "kind": ["a", "b"] * 150}).cast({"kind": pl.Categorical})
    for source in (frame, frame["vector"]):
        assert np.array_equal(read_data(source).values, ROWS)


def test_a_query_without_an_order_is_given_one_and_gets_no_codes(pl, model):
    query = pl.DataFrame(TABLE).lazy().sort(pl.int_range(pl.len()).shuffle())
    first, second = read_data(query), read_data(query)
    assert SHUFFLED in first.notes and np.array_equal(first.values, second.values)
    with pytest.raises(InputError, match="sort the rows"):
        model.transform(query)
    with pytest.raises(InputError, match="Polars cannot run"):
        read_data(query.select("absent"))


@pytest.mark.parametrize("kind", ["reader", "dataset", "lazy"])
def test_too_many_rows_are_refused(kind, monkeypatch):
    source = pytest.importorskip("polars").DataFrame(TABLE).lazy() if kind == "lazy" else ARROW[kind](TABLE)
    monkeypatch.setattr(limits, "memory_budget", lambda: 5000)
    with pytest.raises(InputError, match="GiB"):
        read_data(source)
