import datetime
import zipfile

import numpy as np
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from aebound.data import ReadOptions, Schema, limits, read_data
from aebound.errors import InputError

X = np.random.default_rng(0).normal(size=(12, 3)).round(12)
TABLE = [["a", "b", "c"], *X.tolist()]


@pytest.fixture
def book(tmp_path):
    """Write sheets of rows. `edit` is called with the workbook and its last sheet."""

    def write(edit=lambda book, sheet: None, **sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as made:
            for name, rows in sheets.items():
                sheet = made.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            edit(made, sheet)
        return path

    return write


def replaced(path, old, new):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    assert any(old in content for content in members.values())
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(old, new))
    return path


def test_the_table_is_found_among_titles_units_and_totals(book):
    rows = [[None, f"{n:03}", datetime.datetime(2024, 1, 2 + n, n), *row] for n, row in enumerate(X.tolist())]
    top = [
        [None, "Rig 4"],
        [],
        [None, "id", "when", "Flow\n(l/s)", "b", "c"],
        [None, "-", "-", "l", "m", "s"],
    ]
    data = read_data(book(Data=[*top, *rows, [None, "Total", None, "=SUM(D5:D16)", 2, 3]]))
    assert data.columns == ("Flow\n(l/s)", "b", "c")
    assert_array_equal(data.values, X)
    assert data.extras.iloc[1].tolist() == ["001", "2024-01-03 01:00:00"]
    assert data.lines[0] == 5


def test_every_digit_is_kept(book):
    path = replaced(book(Data=[*TABLE, [0.125, 1.234, 1e22]]), b">0.125<", b">0.30000000000000004<")
    assert read_data(path).values[-1].tolist() == [0.1 + 0.2, 1.234, 1e22]


def test_numbers_kept_as_text_do_not_change_true_numbers(book):
    rows = [["a", "b"], [1.234, "1,5"], [2.345, "2,250"], [3.456, "0,125"]]
    assert read_data(book(Data=rows)).values.tolist() == [[1.234, 1.5], [2.345, 2.25], [3.456, 0.125]]
    path = book(Data=[["a", "b"], [1.234, "1,500"], [2.345, "2,250"]])
    with pytest.raises(InputError, match="'1,500' could hold a decimal mark"):
        read_data(path)
    assert read_data(path, ReadOptions(decimal="point")).values[0].tolist() == [1.234, 1500]


def test_an_error_is_missing_and_a_date_is_no_number(book):
    path = book(lambda _, sheet: sheet.write_formula("B4", "=1/0", None, "#DIV/0!"), Data=TABLE)
    with pytest.raises(InputError, match=r"1 missing value.*line 4.*'b'"):
        read_data(path)
    with pytest.raises(InputError, match=r"'2024-03-01' at row 13.*not a number"):
        read_data(book(Data=[*TABLE, [1.5, datetime.date(2024, 3, 1), 2.5]]))


@pytest.mark.parametrize("value", [b"<v>0</v>", b"<v/>", b""])
def test_a_formula_that_was_never_calculated_is_not_zero_or_empty(book, value):
    rows = [[*TABLE[0], "d"], *([*row, "=A2*2"] for row in TABLE[1:])]
    path = replaced(book(Data=rows), b"</f><v>0</v>", b"</f>" + value)
    with pytest.raises(InputError, match="formula in cell D2 has never been calculated"):
        read_data(path)
    assert_array_equal(read_data(path, ReadOptions(drop="d")).values, X)


def test_a_formula_gives_its_saved_value(book):
    def edit(_, sheet):
        sheet.write_formula("A2", "=1+1.5", None, 2.5)
        sheet.write_formula("B2", "=1-1", None, 0)

    assert read_data(book(edit, Data=TABLE)).values[0, :2].tolist() == [2.5, 0]


def test_a_merged_label_belongs_to_each_of_its_rows(book):
    def edit(_, sheet):
        sheet.write("D1", "subject")
        sheet.merge_range("D2:D7", "P")
        sheet.merge_range("D8:D13", "Q")

    assert (
        read_data(book(edit, Data=TABLE), ReadOptions(group="subject")).groups.tolist() == [0] * 6 + [1] * 6
    )


def test_sheets(book):
    data = read_data(book(About=[["Made by the lab"]], Empty=[], Data=TABLE))
    assert "not 'About', 'Empty'" in data.notes[-1]
    path = book(Train=TABLE, Test=TABLE[:5])
    with pytest.raises(InputError, match=r"'Train', 'Test'.*sheet="):
        read_data(path)
    with pytest.raises(InputError, match=r"names no sheet. There are 'Train', 'Test'"):
        read_data(path, ReadOptions(sheet="Other"))
    schema = Schema.of(read_data(path, ReadOptions(sheet="test")))
    assert_array_equal(schema.read(path).values, X[:4])
    assert_array_equal(schema.read(book(Only=TABLE)).values, X)
    assert "sheet" not in Schema.of(data).to_dict()["reading"]


def test_a_transposed_sheet(book):
    data = read_data(book(Data=list(zip(*TABLE, strict=True))), ReadOptions(transpose=True))
    assert data.columns == ("a", "b", "c")
    assert_array_equal(data.values, X)


def test_opendocument(tmp_path):
    cell = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in X.tolist())
    with zipfile.ZipFile(path := tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<d><table:table table:name="A">{rows}</table:table></d>')
    assert_array_equal(read_data(path).values, X)


def test_text_that_is_named_xls_is_text(saved):
    assert read_data(saved("a\tb\n1.5\t2.5\n0.5\t4.5\n", "table.xls")).columns == ("a", "b")


def test_a_far_cell_is_refused_before_it_is_read_but_a_far_style_is_not(book, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="reaches to cell CV2000"):
        read_data(book(lambda _, sheet: sheet.write("CV2000", 1), Data=TABLE))
    path = book(
        lambda made, sheet: sheet.write_blank("CV2000", None, made.add_format({"bold": 1})), Data=TABLE
    )
    assert_array_equal(read_data(path).values, X)


def test_damaged_workbooks(book, saved):
    whole = book(Data=TABLE).read_bytes()
    cut_sheet = replaced(book(Data=TABLE), b"</sheetData>", b"<").read_bytes()
    for content in (whole[:-40], cut_sheet, b"\xd0\xcf\x11\xe0" + bytes(600)):
        with pytest.raises(InputError, match="damaged"):
            read_data(saved(content, "cut.xlsx"))
