import gzip
import zipfile
from dataclasses import replace

import pyarrow as pa
import pytest
from openpyxl import Workbook
from pyarrow.parquet import write_table

from mltasks.sheets.tables import limits
from mltasks.sheets.tables.book import open_book
from mltasks.sheets.tables.sheet import Unsaved, text_of
from rayrig_common.errors import InputError
from tests.sheets import saved_by_libreoffice, write, write_workbook

ROWS = [["näme", "lr"], ["a €", "0,5"], ["b", "0,25"]]


def rows_of(path, bounds=limits.GRID):
    book = open_book(path, bounds)
    return [[text_of(cell) for cell in row] for row in book.open(book.names[0]).rows()]


def text(separator=";", ending="\n"):
    return "".join(separator.join(row) + ending for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        *(text().encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")),
        *(text(separator).encode() for separator in ("\t", "|", "; ")),
        *(text(ending=ending).encode() for ending in ("\r\n", "\r")),
        'näme,lr\na €,"0,5"\nb,"0,25"'.encode(),
        ("sep=:\n" + text(":")).encode(),
        gzip.compress(text().encode("utf-16"), mtime=0),
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "grid.csv").write_bytes(content)
    assert rows_of(tmp_path / "grid.csv") == ROWS


@pytest.mark.parametrize("cell", ["0,01", "0.1 | 0.2", "adam | sgd", "two words", "a; b"])
def test_a_single_column_is_not_split(tmp_path, cell):
    assert rows_of(write(tmp_path / "grid.csv", f"x\n{cell}\n{cell}\n")) == [["x"], [cell], [cell]]


@pytest.mark.parametrize(
    "text", ["Title\n\nx;y\na;b\n", "Title\nx;y\na;1 | 2\n", "My tests\nx;y\na;b\n"]
)
def test_a_title_does_not_make_a_table_a_single_column(tmp_path, text):
    assert rows_of(write(tmp_path / "grid.csv", text))[-2] == ["x", "y"]


def test_the_content_decides_the_format_and_not_the_suffix(tmp_path):
    assert rows_of(write_workbook(tmp_path / "grid.csv", Sheet=ROWS)) == ROWS
    assert rows_of(write(tmp_path / "grid.xls", text("\t"))) == ROWS


@pytest.mark.parametrize("suffix", ["xlsx", "xls", "ods"])
@pytest.mark.office
def test_real_workbooks_give_saved_values_errors_and_merges(tmp_path, suffix):
    rows = [["=2*32", "=1/0", '=""'], ["tall", 0.5, "x"], [None, 1, "y"]]
    source = write_workbook(tmp_path / "grid.xlsx", merged=["A2:A3"], Tests=rows)
    (saved,) = saved_by_libreoffice([source], suffix, tmp_path / "saved")
    sheet = open_book(saved, limits.GRID).open("Tests")
    value, error, empty = next(sheet.rows())
    assert (value, error[0], empty) == (64, "#", "")
    assert list(sheet.merged) == [((1, 0), (2, 0))]


@pytest.mark.parametrize("placeholder", [b"<v />", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_has_no_value(tmp_path, placeholder):
    source = write_workbook(tmp_path / "source.xlsx", Tests=[["x"], ["=2*32"]])
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(tmp_path / "grid.xlsx", "w") as new:
        for part in old.namelist():
            new.writestr(part, old.read(part).replace(b"<v />", placeholder))
    sheet = open_book(tmp_path / "grid.xlsx", limits.GRID).open("Tests")
    assert list(sheet.rows()) == [["x"], [Unsaved.FORMULA]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b'a,b\n1,2\n"3,4\n5,6\n', "row 3: a quotation mark is never closed"),
        (b"PK\x03\x04 and no more", "damaged or incomplete"),
        (b"\xd0\xcf\x11\xe0 and no more", "damaged or incomplete"),
        (b"PAR1 and no more", "damaged or incomplete"),
        (gzip.compress(b"a,b\n1,2\n" * 999)[:40], "cut short"),
        (b"<html><table>", "HTML or XML"),
        (bytes(range(1, 256)) * 4, "neither text nor a workbook"),
        (text().encode("utf-16")[:-1], "cut short, or mixes encodings"),
        (text().encode("utf-8-sig") + text().encode("cp1252"), "cut short, or mixes encodings"),
        (f"```csv\n{text()}```\n".encode(), "in a Markdown fence"),
        (b"x" * 2**21, "over 1 MiB long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "grid").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        rows_of(tmp_path / "grid")


def test_colour_codes_are_kept_with_a_notice(tmp_path):
    sheet = open_book(write(tmp_path / "grid.csv", "x\n\x1b[32ma\n"), limits.GRID).open("")
    assert list(sheet.rows()) == [["x"], ["\x1b[32ma"]]
    assert "colour codes" in sheet.notices[0]


def test_a_missing_file_is_refused_with_the_nearest_name(tmp_path):
    write(tmp_path / "grid.csv", "x\n1\n")
    with pytest.raises(InputError, match=r'no such file. Did you mean "grid.csv"'):
        rows_of(tmp_path / "gird.csv")


def test_limits_count_unpacked_bytes(tmp_path):
    (tmp_path / "grid.gz").write_bytes(gzip.compress(b"1,2\n" * 2**19))
    with zipfile.ZipFile(tmp_path / "grid.xlsx", "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr("xl/workbook.xml", b" " * 2**21)
    for name in ("grid.gz", "grid.xlsx"):
        assert (tmp_path / name).stat().st_size < 2**20
        with pytest.raises(InputError, match="A grid may have 1 MiB"):
            rows_of(tmp_path / name, replace(limits.GRID, size=2**20))


def test_limits_count_rows(tmp_path):
    write(tmp_path / "trace.csv", "x\n" + "1\n" * 20)
    write_table(pa.table({"x": [1] * 20}), tmp_path / "trace.parquet")
    for name in ("trace.csv", "trace.parquet"):
        with pytest.raises(InputError, match="may have 10 rows"):
            rows_of(tmp_path / name, replace(limits.DATASET, rows=10))


def test_a_stray_far_cell_is_refused_but_far_formatting_is_not(tmp_path):
    workbook = Workbook()
    workbook.active["A1"] = "x"
    workbook.active["XFD1048576"].number_format = "0%"
    workbook.save(tmp_path / "grid.xlsx")
    assert rows_of(tmp_path / "grid.xlsx") == [["x"]]

    workbook.active["XFD1048576"] = 1
    workbook.save(tmp_path / "grid.xlsx")
    with pytest.raises(InputError, match="reach to XFD1048576"):
        rows_of(tmp_path / "grid.xlsx")
