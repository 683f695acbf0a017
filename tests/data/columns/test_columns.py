import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from aebound._util.spelling import spelled_as_flags
from aebound.data import ReadOptions, match_columns, read_data, read_matching
from aebound.errors import InputError

ROWS = 60
FLOATS = np.random.default_rng(0).normal(size=(ROWS, 3))
MIXED = "n,when,who,x,y,Label,sample_id\n" + "".join(
    f"{i + 5},2024-01-{i + 1:02},00{i}a,{i * 7 % 5}.50,{i * 3 % 4},{i % 2},00{i * 7 % 10}\n"
    for i in range(10)
)
GAPS = "id,a,b\np,1.5,2\nq,,4\nr,2.5,inf\ns,3.5,9\n"


def test_what_is_not_a_measurement_is_listed_and_kept_as_text(read):
    dataset = read(MIXED)
    assert dataset.columns == ("x", "y")
    assert dataset.ignored == ("n", "when", "who", "Label", "sample_id")
    assert dataset.extras.iloc[1].tolist() == ["6", "2024-01-02", "001a", "1", "007"]


@pytest.mark.parametrize(
    "options, columns",
    [
        ({"drop": "x"}, ("y",)),
        ({"drop": 4}, ("x",)),
        ({"columns": "3-5"}, ("x", "y", "Label")),
        ({"columns": ["y,n"]}, ("y", "n")),
        ({"columns": ["3-5"], "drop": ["y"]}, ("x", "Label")),
        ({"group": "y"}, ("x",)),
    ],
)
def test_options_choose_columns(read, options, columns):
    assert read(MIXED, **options).columns == columns


@pytest.mark.parametrize(
    "options, message",
    [
        ({"drop": "z"}, "--drop z names no column.*positions 0-6"),
        ({"columns": "5-7"}, "--columns 5-7 names no column"),
        ({"drop": "x,y"}, "No column of numbers is left"),
        ({"columns": "who"}, "column 'who' holds '000a'"),
        ({"group": "0-1"}, "--group takes one column"),
        ({"missing": "zero"}, "missing must be"),
        ({"separator": ";;"}, "separator must be"),
    ],
)
def test_bad_options(read, options, message):
    with spelled_as_flags(), pytest.raises(InputError, match=message):
        read(MIXED, **options)


def test_number_that_is_a_name_and_another_position_is_asked_about():
    frame = pd.DataFrame(FLOATS, columns=["1", "2", "900"])
    with pytest.raises(InputError, match=r"drop='0-0'\)\) for the first, or 1-1"):
        read_data(frame, ReadOptions(drop="1"))
    assert read_data(frame, ReadOptions(drop=["0-0", "900"])).columns == ("2",)


def test_constant_and_repeated_columns_and_rows_are_data(read):
    dataset = read("x,x,x.1,k\n1.5,1.5,2,7\n1.5,1.5,2,7\n")
    assert dataset.columns == ("x", "x.2", "x.1", "k")
    assert dataset.values.shape == (2, 4)


def test_arrays_keep_every_column():
    x = np.column_stack([np.arange(ROWS), FLOATS])
    assert_array_equal(read_data(x).values, x)


def test_missing_values_are_counted_and_placed(read):
    with pytest.raises(
        InputError, match=r"2 missing values.*row 2 \(line 3 of the file\), column 'a'.*missing='drop'"
    ):
        read(GAPS)
    with pytest.raises(InputError, match=r"row 1 \(counted from 0\), column 0"):
        read_data([[1, 2], [np.nan, 3]])


def test_dropped_rows_keep_everything_aligned(read):
    dataset = read(GAPS, missing="drop", group="id")
    assert_array_equal(dataset.values, [[1.5, 2], [3.5, 9]])
    assert dataset.extras["id"].tolist() == ["p", "s"]
    assert dataset.groups.tolist() == [0, 1]
    assert dataset.dropped_rows == (1, 2)
    assert dataset.describe_row(1) == "row 4 (line 5 of the file)"
    assert "2 of 4 rows" in dataset.notes[0]


def test_mean_fills_gaps(read):
    assert_array_equal(read(GAPS, missing="mean").values, [[1.5, 2], [2.5, 4], [2.5, 5], [3.5, 9]])


@pytest.mark.parametrize("dtype, code", [(np.float32, "-999.9"), (np.int16, "-999")])
def test_missing_value_matches_in_the_datas_own_dtype(dtype, code):
    x = np.array([[1, 2], [float(code), 5], [4, 8]]).astype(dtype)
    assert_array_equal(read_data(x, ReadOptions(missing_value=code)).values, [[1, 2], [4, 8]])
    assert read_data(x, ReadOptions(missing_value=code, missing="mean")).values[1, 0] == 2.5


def test_missing_value_does_not_excuse_empty_cells(read):
    with pytest.raises(InputError, match="2 missing values"):
        read(GAPS, missing_value="9")


@pytest.fixture(params=["read_matching", "match_columns"])
def second(request, saved):
    def read_second(content, columns, count):
        path = saved(content, "second.csv")
        if request.param == "read_matching":
            return read_matching(path, columns, count)
        return match_columns(read_data(path), columns, count)

    return read_second


def test_second_file_is_matched_by_name(second):
    dataset = second("b,extra,a\n1.5,0.25,2.5\n", ("a", "b"), 2)
    assert_array_equal(dataset.values, [[2.5, 1.5]])
    assert dataset.extras["extra"].tolist() == ["0.25"]


@pytest.mark.parametrize(
    "header, columns", [("a,b\n", ("a", "b")), ("", None), ("a,b\n", None), ("", ("a", "b"))]
)
def test_feature_that_counts_rows_only_in_the_second_file_stays(second, header, columns):
    dataset = second(header + "1,0.5\n2,0.25\n3,0.75\n", columns, 2)
    assert_array_equal(dataset.values, [[1, 0.5], [2, 0.25], [3, 0.75]])


def test_columns_dropped_by_position_are_dropped_again(read, second):
    first = read("7,0.5,1.5\n7,0.25,2.5\n9,0.75,0.5\n", drop="0")
    assert_array_equal(second("8,0.1,0.2\n", first.columns, 2).values, [[0.1, 0.2]])
    assert_array_equal(second("0.1,0.2\n", first.columns, 2).values, [[0.1, 0.2]])


def test_second_file_that_does_not_match(second):
    with pytest.raises(InputError, match="lacks 1 column that the model uses: 'b'"):
        second("a,c\n1.5,2.5\n", ("a", "b"), 2)
    with pytest.raises(InputError, match="has 3 columns of numbers, but the model uses 2"):
        second("1.5,2.5,0.5\n", None, 2)
    with pytest.raises(InputError, match="has 1 column of numbers, but the model uses 2"):
        second("a,label\n1.5,1\n", None, 2)


def test_known_names_and_means_settle_a_one_row_file(saved):
    path = saved("7,3,unused\n5,,\n")
    dataset = read_matching(
        path, ("3", "7"), 2, ReadOptions(missing="mean", drop="gone"), means=np.array([2.0, 0])
    )
    assert_array_equal(dataset.values, [[2, 5]])


@pytest.mark.parametrize(
    "content, rows, empty",
    [
        ("a,b\n1,2\n,\n\n3,5\n,\n", [0, 2], (1, 3)),
        ("a,b\n,\n1,2\n3,5\n", [1, 2], (0,)),
        (",\n1.5,2\n3.5,5\n", [1, 2], (0,)),
        ("a,b\n1,2\n3,5\n,\n", [0, 1], (2,)),
        ('a\tb\n1\t2\n\t\n""\t""\n3\t5\n', [0, 3], (1, 2)),
        ("a\n1.5\n\n2.5\n\n", [0, 2], (1,)),
    ],
)
def test_rows_of_empty_cells_are_counted_and_reported(saved, content, rows, empty):
    names = ["a"] if content.startswith("a\n") else ["a", "b"]
    dataset = read_matching(saved(content), names, len(names))
    assert (dataset.row_numbers.tolist(), dataset.dropped_rows) == (rows, empty)
    assert f"Skipped {len(empty)} row" in dataset.notes[0]


def test_blank_lines_and_the_space_above_a_footnote_are_no_rows(saved):
    assert read_matching(saved("a,b\n1,2\n\n3,5\n,\nSource: us,\n"), ["a", "b"], 2).row_numbers is None


def test_many_filled_rows_come_with_a_warning():
    x = FLOATS.copy()
    x[::4, 0] = np.nan
    assert "raise the error of 15 rows" in read_data(x, ReadOptions(missing="mean")).notes[0]


def test_a_message_about_data_in_memory_says_how_to_give_its_options():
    with pytest.raises(InputError, match=r"read_data\(x, ReadOptions\(missing='drop'"):
        read_data([[1, np.nan], [2, 3]])
