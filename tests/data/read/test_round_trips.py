import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from aebound.data import ReadOptions, read_data, read_matching, write_table
from aebound.errors import InputError

NAMES = ["height", "flow rate", "T (°C)", "a,b", "x;y", 'the "best"', "温度", "p|q", "v2"]


@st.composite
def measurements(draw):
    """Random numbers of mixed sizes. Chosen ones, such as 0, 1, 2, could rightly be read as names."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.integers(8, 25)), draw(st.integers(2, 7))
    return (rng.normal(size=shape) * 10.0 ** rng.integers(0, 5, shape[1])).round(
        draw(st.sampled_from([2, 4, 9]))
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round-trips")


@settings(max_examples=300)
@given(
    values=measurements(),
    names=st.permutations(NAMES),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    mark=st.sampled_from(["", "\ufeff"]),
    title=st.sampled_from(["", "Measurements\n", "Measurements\n\n"]),
    header=st.booleans(),
    index=st.sampled_from([None, "counter", "text", "date"]),
    empty_row=st.integers(0, 30),
)
def test_ways_of_saving_combine(
    folder, values, names, separator, decimal, quoting, line_end, mark, title, header, index, empty_row
):
    names = names[: values.shape[1]]
    rows = [[str(value).replace(".", decimal) for value in row] for row in values]
    if index:
        pattern = {"counter": "{}", "text": "sample {}", "date": "2024-01-{:02} 12:00"}[index]
        rows = [[pattern.format(i + 1), *row] for i, row in enumerate(rows)]
    rows.insert(empty_row, [])
    file = io.StringIO()
    writer = csv.writer(file, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerows([["row"] * bool(index) + names] * header + rows)
    path = folder / "table.txt"
    path.write_bytes((mark + title + file.getvalue()).replace("\n", line_end).encode())

    dataset = read_data(path)
    assert_array_equal(dataset.values, values)
    assert len(dataset.ignored) == bool(index)
    if header:
        assert dataset.columns == tuple(names)


texts = st.text(st.sampled_from("ab1=+-@'\" ,;\t\n#é$"), max_size=6)


@settings(max_examples=100)
@given(
    values=arrays(np.float64, (4, 2), elements=st.floats(-1e100, 1e100)),
    names=st.lists(texts.map(str.strip).filter(bool), min_size=2, max_size=2, unique=True),
    identifiers=st.lists(texts, min_size=4, max_size=4),
    suffix=st.sampled_from(["csv", "tsv", "parquet"]),
)
def test_what_we_write_reads_back(folder, values, names, identifiers, suffix):
    path = folder / f"written.{suffix}"
    write_table(path, values, names, pd.DataFrame({"id": identifiers}))
    dataset = read_matching(path, names, 2, ReadOptions())
    assert_array_equal(dataset.values, values)
    assert dataset.extras["id"].tolist() == identifiers


@settings(max_examples=300)
@given(st.text(st.sampled_from('012.,;\t "\nae-#%'), max_size=60))
def test_any_text_is_read_or_refused_in_one_line(folder, content):
    path = folder / "noise.csv"
    path.write_text(content)
    try:
        assert np.isfinite(read_data(path).values).all()
    except InputError as error:
        assert "\n" not in str(error)
        assert "damaged" not in str(error)
