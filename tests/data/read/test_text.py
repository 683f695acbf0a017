import gzip
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from aebound.data import read_data
from aebound.errors import InputError

CLEAN = "a,b,c\n1.5,-2.25,30\n4.5,5.75,10\n0.5,8.25,20\n"
VALUES = [[1.5, -2.25, 30], [4.5, 5.75, 10], [0.5, 8.25, 20]]
ROWS = CLEAN.split("\n", 1)[1]
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
FLOATS = np.random.default_rng(0).normal(size=(20, 6)).round(4)


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


SAME_TABLE = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": "".join(" " + line.replace(",", " \t  ") + "  \n" for line in CLEAN.splitlines()).replace(
        "\t", ""
    ),
    "space after comma": CLEAN.replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "decimal commas in quotes": 'a,b,c\n"1,5","-2,25",30\n"4,5","5,75",10\n"0,5","8,25",20\n',
    "quotes after spaces": 'a, b, c\n"1.5", "-2.25", "30"\n"4.5", "5.75", "10"\n"0.5", "8.25", "20"\n',
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": "a,b,c\n" + ROWS.replace("\n", ",\n"),
    "title": "Results of 2024\n\n" + CLEAN,
    "title with a comma": "Results, March\n" + CLEAN,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "export details": "Exported:,2024-01-01,\nRun,7,\n\n" + CLEAN,
    "title above semicolons": "Results, by site, 2024\n" + EUROPEAN,
    "separator hint": "sep=;\n" + EUROPEAN,
    "comments": "# run 3\n" + CLEAN.replace("30\n", "30\n# paused\n") + "# end\n",
    "numpy header": "# " + CLEAN.replace(",", " "),
    "comments between spaces": CLEAN.replace("30\n", "30\n# paused\n").replace(",", " "),
    "aligned quotes": 'n  a  "b" c\n "x  1"  1.5 -2.25 30\n""  4.5  5.75  10\n"y "" 2" 0.5 8.25 20 \n',
    "headings above names": "Size,Size,Other\n" + CLEAN,
    "units": "a,b,c\nm,kg,-\n" + ROWS,
    "footnote": CLEAN + "\nSource: our lab\n",
    "pandas index": ",a,b,c\n7,1.5,-2.25,30\n2,4.5,5.75,10\n9,0.5,8.25,20\n",
    "pandas index, saved twice": ",Unnamed: 0,a,b,c\n0,7,1.5,-2.25,30\n1,2,4.5,5.75,10\n2,9,0.5,8.25,20\n",
    "R row names": '"a" "b" "c"\n"1" 1.5 -2.25 30\n"2" 4.5 5.75 10\n"3" 0.5 8.25 20\n',
    "totals": "n,a,b,c\nx,1.5,-2.25,30\ny,4.5,5.75,10\nz,0.5,8.25,20\nTotal,6.5,11.75,60\n",
    "awkward text": 'n,a,b,c\nx 12345 y,1.5,-2.25,30\n"y;\n""z"", 1",4.5,5.75,10\nz 9 w,0.5,8.25,20\n',
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_ways_of_saving_give_the_clean_table(read, content):
    dataset = read(content)
    assert dataset.columns == ("a", "b", "c")
    assert_array_equal(dataset.values, VALUES)


@pytest.mark.parametrize("above", ["", "A title\n", "% a, b\n" + "@attribute x {1,2,3}\n" * 300 + "@data\n"])
def test_first_row_of_numbers_is_data(read, above):
    dataset = read(above + ROWS)
    assert dataset.columns is None
    assert_array_equal(dataset.values, VALUES)


@pytest.mark.parametrize(
    "names",
    [range(6), range(2015, 2021), np.arange(6) * 1.5 + 1100.5, [f'"{n}"' for n in (5, 3, 3.5, 1, 0, 2)]],
    ids=["positions", "years", "wavelengths", "quoted"],
)
def test_numbers_as_column_names(read, names):
    dataset = read(lines([names, *FLOATS]))
    assert dataset.columns == tuple(str(name).strip('"') for name in names)
    assert_array_equal(dataset.values, FLOATS)


@pytest.mark.parametrize("width", [2, 3, 8])
@pytest.mark.parametrize("index", [False, True])
def test_pandas_default_names(read, width, index):
    values = np.random.default_rng(width).random((30, width))
    assert_array_equal(read(pd.DataFrame(values).to_csv(index=index)).values, values)


def test_years_above_amounts_of_the_same_size(read):
    amounts = np.random.default_rng(0).integers(0, 9000, (20, 3))
    dataset = read(lines([["country", 2019, 2020, 2021], *(["Chad", *row] for row in amounts)]))
    assert dataset.columns == ("2019", "2020", "2021")
    assert_array_equal(dataset.values, amounts)


def test_unclear_first_row_is_asked_about(read):
    content = lines([[7105, 64102, 8813, 57147, 2268, 3075], *FLOATS])
    with pytest.raises(InputError, match=r"Line 1 could be column names or data.*header='yes'.*header='no'"):
        read(content)
    assert len(read(content, header="yes").values) == 20
    assert len(read(content, header="no").values) == 21


def test_rising_rows_are_not_taken_for_wavelengths(read):
    values = np.random.default_rng(0).random((15, 20)).cumsum(axis=1)
    assert_array_equal(read(lines(values)).values, values)


@pytest.mark.parametrize("cell, cause", [("oops", "stray word 'oops'"), ("", "1 missing value")])
def test_fault_in_first_row_does_not_make_it_a_header(read, cell, cause):
    with pytest.raises(InputError, match=cause):
        read(lines([[cell, 0.7, 0.1, -0.9], *FLOATS[:, :4]]))


def test_first_row_without_readings_is_not_skipped(read):
    with pytest.raises(InputError, match=r"2 missing values.*row 1 \(line 2"):
        read("name,town,a,b\nAda,Leeds,,\nBo,York,1.5,2.5\nCy,Bath,3.5,0.5\n")


@pytest.mark.parametrize(
    "cell, value",
    [
        ('"1,234.5"', 1234.5),
        ("1'234.5", 1234.5),
        ("1\u00a0234.5", 1234.5),
        ("−3.5", -3.5),
        ("(3.5)", -3.5),
        ("3.5-", -3.5),
        ("+.5E1", 5),
        ("1.5D+02", 150),
        ('"$1,200"', 1200),
        ("12.5%", 0.125),
        ("TRUE", 1),
    ],
)
def test_spellings_of_a_number(read, cell, value):
    assert read(f"a,b\n0.25,7\n{cell},3\n0.5,5\n").values[1, 0] == value


def test_thousands_points_follow_the_other_columns(read):
    assert_array_equal(read("a;b\n1.234;0,5\n987;1,25\n").values, [[1234, 0.5], [987, 1.25]])
    assert_array_equal(read("a;b\n1.234;0.5\n987;1.25\n").values, [[1.234, 0.5], [987, 1.25]])


@pytest.mark.parametrize("mark, as_point, as_comma", [(".", 1.234, 1234), (",", 1234, 1.234)])
def test_unclear_decimal_mark_is_asked_about(read, mark, as_point, as_comma):
    content = f"a;b\n987;5\n1{mark}234;3\n"
    with pytest.raises(InputError, match=r"row 2 \(line 3 of the file\), column 'a'.*decimal='point'"):
        read(content)
    assert read(content, decimal="point").values[1, 0] == as_point
    assert read(content, decimal="comma").values[1, 0] == as_comma


def test_one_column_with_decimal_commas_is_asked_about(read):
    with pytest.raises(InputError, match="separator='semicolon'"):
        read("x\n1,5\n2,25\n7,5\n")
    assert_array_equal(read("x\n1,5\n2,25\n7,5\n", separator="semicolon").values, [[1.5], [2.25], [7.5]])
    assert read("x,y\n1,5\n2,25\n7,5\n").values.shape == (3, 2)


@pytest.mark.parametrize(
    "content",
    ["id,x\nrun 11,5\nrun 12,3\n", "id,x\na|1|b,5\nc,3\nd,\n", "id\tx\nrun 1234\t5\nrun 5678\t3\n"],
    ids=["spaces", "pipes", "tabs"],
)
def test_numbers_inside_text_do_not_choose_the_separator(read, content):
    assert_array_equal(read(content, missing="drop").values, [[5], [3]])


def test_single_column(read):
    dataset = read("x\n1.5\n-2\n7\n")
    assert dataset.columns == ("x",)
    assert_array_equal(dataset.values, [[1.5], [-2], [7]])


def test_stray_word_is_named_by_its_true_line(read):
    content = 'Title\n\nnote,a,b\n"two\nlines",1.5,2\n\n# pause\nx,oops,3\ny,2.5,9\nz,0.5,4\n'
    with pytest.raises(
        InputError, match=r"'oops' at row 2 \(line 8 of the file\), column 'a' is not a number"
    ):
        read(content)
    assert read(content, drop="a").columns == ("b",)
    assert_array_equal(read(content, missing_value="oops").values[:, 0], [1.5, 2.5, 0.5])


@pytest.mark.parametrize(
    "content, message",
    [
        (CLEAN + "1.5,2.5,3,4\n" + ROWS, "Line 5 has 4 cells, but other rows have 3"),
        (CLEAN + "1.5,2.", "Line 5 has 2 cells"),
        ("3 3\n" + ROWS.replace(",", " "), "Line 1 has 2 cells.*skip_rows=1"),
        (
            "a,b,n\n" + "1.5,2.5,x\n" * 200 + '1.5,2.5,"x\n' + "1.5,2.5,x\n" * 9,
            "quote.* line 202|Line 202.*quote",
        ),
        ('a,b\n1.5,2\n"2,5",3\n3.5,9\n', "'2,5' at row 2 .* is not a number with a decimal point"),
        ("a,b\n1.5,<0.1\n2.5,<0.1\n3,0.5\n", "'<0.1' at row 1 .* is not a number"),
        ('n,a,b\nx,1.5,2\n",2.5,3\n",3.5,4\ny,4.5,7\n', "quote on line 3"),
        ("", "no rows"),
        ("a,b,c\n", "no rows of numbers"),
        ("a,b\nx,y\nz,w\n", "No column of numbers"),
        ('[{"a": 1}', "JSON is truncated"),
    ],
    ids=["long", "cut", "counts", "quote", "two marks", "limit", "ditto", "empty", "header", "text", "json"],
)
def test_broken_tables_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_need_the_option(read, encoding):
    content = CLEAN.replace("c\n", "°C\n").encode(encoding)
    with pytest.raises(InputError, match="encoding='cp1252'"):
        read(content)
    assert read(content, encoding=encoding).columns == ("a", "b", "°C")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le"])
def test_a_byte_order_mark_is_no_part_of_a_name(read, encoding):
    assert read(("\ufeff" + CLEAN).encode(encoding), encoding=encoding).columns == ("a", "b", "c")


def test_a_blank_line_between_header_and_footer_is_no_table(read):
    with pytest.raises(InputError, match="no rows of numbers"):
        read("a;b\n  \nc;d\n", separator=";", header="yes")


def test_a_note_of_two_lines_is_not_taken_for_two_rows(read):
    data = read('a,b,note\n1.5,2,x\n2.5,3,"Seen\nlate, wet, cold"\n3.5,9,y\n')
    assert list(data.extras["note"]) == ["x", "Seen\nlate, wet, cold", "y"]


def test_blanks_inside_quotes_are_kept(read):
    names = read('name  a  b\n"New  York"  1.5  2\n"a\tb"\t2.5  7\n').extras["name"]
    assert names.tolist() == ["New  York", "a\tb"]


def test_skipped_lines_are_reported(read):
    notes = read("Title\nn,a,b\n,m,kg\nx,1.5,2\ny,2.5,7\nTotal,4,9\n").notes
    assert ["1 line above" in notes[0], ",m,kg" in notes[1], "Total" in notes[2]] == [True] * 3


def test_numpy_text_keeps_every_bit(read):
    values, file = np.random.default_rng(1).normal(size=(30, 4)), io.BytesIO()
    np.savetxt(file, values)
    assert_array_equal(read(file.getvalue()).values, values)


SAMPLES = pd.DataFrame(FLOATS, [f"s{row}" for row in range(20)], list("abcdef"))


@pytest.mark.parametrize("statistics", [["mean", "std"], ["mean", "min", "max"], slice(None)])
def test_statistics_below_the_table_are_no_rows(read, statistics):
    dataset = read(pd.concat([SAMPLES, SAMPLES.describe().loc[statistics]]).to_csv())
    assert_array_equal(dataset.values, FLOATS)
    assert "below the table" in dataset.notes[0]


@pytest.mark.parametrize("below", ["", "\nSource: our own\n", "Total,1,2,3,4,5,6\n"])
def test_a_last_row_that_is_only_named_like_a_statistic_stays(read, below):
    assert_array_equal(read(SAMPLES.rename({"s19": "Max"}).to_csv() + below).values, FLOATS)


def test_rs_row_numbers_need_not_be_in_order(read):
    shuffled = SAMPLES.set_axis(np.random.default_rng(0).permutation(50)[:20])
    dataset = read(shuffled.to_csv(sep=" ", index_label=False))
    assert (dataset.columns, dataset.ignored) == (tuple("abcdef"), ("index",))
    assert_array_equal(dataset.values, FLOATS)


def test_a_table_split_in_parts_keeps_its_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr("aebound.data.read.text.cells._CHARACTERS_PER_PART", 1)
    lines = ["a,b,c", *(f"{row}.5,1.5,2.5" for row in range(3000))]
    lines[1500] = lines[2500] = "# a remark"
    path = tmp_path / "long.csv"
    path.write_text("\n".join(lines))
    data = read_data(path)
    assert data.lines.tolist() == [line for line in range(2, 3002) if line not in (1501, 2501)]
    assert (data.values[:, 0] == data.lines - 1.5).all()

    lines[2700] = "1.5,2.5"
    path.write_text("\n".join(lines))
    with pytest.raises(InputError, match="Line 2701 has 2 cells"):
        read_data(path)
