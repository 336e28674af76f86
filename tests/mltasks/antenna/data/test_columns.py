"""Finding a dataset's columns: by their usual names, by number, and with any separator."""

from pathlib import Path

import pytest

from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from mltasks.antenna.data.summary import summarise
from rayrig_common.errors import InputError
from tests.sheets import write, write_workbook

SAMPLES = Path(__file__).parent / "samples"
BY_NUMBER = {"user": "1", "time": ("2",), "cell": ("3",)}
# The cells' names are also the columns' numbers.
ROWS = [[f"u{i % 2}", f"2024-06-13T{i:02}:00:00Z", str(i * i % 5)] for i in range(20)]


def read(tmp_path, text, **options):
    return read_dataset(write(tmp_path / "trace.txt", text), DatasetOptions(**options))


def text_of(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.fixture
def clean(tmp_path):
    return read(tmp_path, "user,time,cell\n" + text_of(ROWS)).dataset.digest()


@pytest.mark.parametrize(
    ("name", "options", "sizes"),
    [
        ("no-header.tsv", {"user": "1", "time": ("2",), "cell": ("5",)}, (40, 2, 4)),
        ("call-records.csv", {}, (40, 2, 4)),
        ("sector-as-cell.csv", {"cell": ("RAWCELLID",)}, (40, 1, 4)),
        ("sector-as-cell.csv", {"cell": ("NODEHEX+CellID",)}, (40, 1, 4)),
    ],
)
def test_sample_datasets_have_their_rows_users_and_cells(name, options, sizes):
    summary = summarise(read_dataset(SAMPLES / name, DatasetOptions(**options)))
    assert (summary.rows, summary.users, summary.cells) == sizes


def test_a_sector_number_as_the_cell_gets_a_notice_with_the_full_id():
    notice = read_dataset(SAMPLES / "sector-as-cell.csv").notices[-1]
    assert 'CellID repeats: "1" occurs with more than one NODEHEX' in notice
    assert "give RAWCELLID or NODEHEX+CellID in" in notice


@pytest.mark.parametrize(
    ("text", "fix"),
    [
        ("eNodeB_ID,cellId\n1,7\n2,7\n", "give eNodeB_ID+cellId in"),
        ("mcc,net,area,cell\n1,1,5,7\n1,1,6,7\n", "give area+cell in"),
        ("site_id,cell_id\n1,7\n2,7\n", "give site_id+cell_id in"),
        ("ECI,CellID\n263,7\n519,7\n", "give ECI in"),
        ("cell\n7\n2147483647\n", "cell is 2147483647 in 1 row"),
        ("location,venueId\nRome,7\n", "read from column location, not from venueId"),
        ("device,caller,cell\niPhone,1,7\n", "read from column device, not from caller"),
        ("site_id,caller_antenna\n1,7\n", "read from column site_id, not from caller_antenna"),
        ("device,caller_id,cell\niPhone,1,7\n", "read from column device, not from caller_id"),
    ],
)
def test_a_doubtful_column_gets_a_notice(tmp_path, text, fix):
    assert sum(fix in notice for notice in read(tmp_path, text).notices) == 1


@pytest.mark.parametrize(
    "header",
    [
        "userId,utcTimestamp,venueId",
        "user,check-in time,location id",
        "USERID,checkInUtcTimestamp,placeid",
        "user_id,UTC_time,POI_id",
        "caller_id,timestamp,caller_antenna",
        "msisdn,call_datetime,location_id",
        "CALLING_NUM,START TIME,first_cell_id",
        "SERVED_IMSI,RECORD_OPENING_TIME,CellIdentity",
        "A Number,CallDate,Cell Site",
    ],
)
def test_usual_names_of_call_records_and_check_ins_are_known(tmp_path, clean, header):
    loaded = read(tmp_path, f"{header}\n{text_of(ROWS)}")
    assert (loaded.dataset.digest(), loaded.notices) == (clean, [])


@pytest.mark.parametrize(
    "above", ["", "\n", "who,when,where\n", "c1,c2,c3\n", "My trace\n\nuser,time,cell\n", "1,2,3\n"]
)
def test_columns_by_number_lose_no_row_with_or_without_a_header(tmp_path, clean, above):
    assert read(tmp_path, above + text_of(ROWS), **BY_NUMBER).dataset.digest() == clean


@pytest.mark.parametrize("separator", "\t,;")
def test_details_above_rows_without_a_header_are_named(tmp_path, clean, separator):
    text = "Exported: 2024-06-14\nRows: 20\n\n" + text_of(ROWS, separator)
    loaded = read(tmp_path, text, **BY_NUMBER)
    assert loaded.dataset.digest() == clean
    assert loaded.notices[0].endswith("taken as a title, not as data: rows 1, 2.")


def test_a_workbook_needs_no_header_either(tmp_path, clean):
    path = write_workbook(tmp_path / "trace.xlsx", Data=[["Export of 2024-06-13"], *ROWS])
    loaded = read_dataset(path, DatasetOptions(**BY_NUMBER))
    assert loaded.dataset.digest() == clean
    assert loaded.notices[0].endswith("taken as a title, not as data: row 1.")


def test_numbers_and_names_mix_and_join(tmp_path):
    loaded = read(tmp_path, "who,t,x,y\na,1,4,3\na,2,3,4\n", user="who", cell=("3+4",))
    assert loaded.columns == {"cell": "x+y", "user": "who", "time": "t"}


def test_the_names_that_pandas_gives_come_before_numbers(tmp_path, clean):
    loaded = read(tmp_path, "0,1,2\n" + text_of(ROWS), user="0", time=("1",), cell=("2",))
    assert loaded.dataset.digest() == clean
    assert "these numbers are taken as the columns' names, which start at 0" in loaded.notices[0]


@pytest.mark.parametrize("separator", "\t;| ~^#@!$*&=\x01¦")
@pytest.mark.parametrize("header", [[], [["a", "b", "c"]]], ids=["bare", "header"])
def test_a_separator_is_found(tmp_path, clean, separator, header):
    assert read(tmp_path, text_of(header + ROWS, separator), **BY_NUMBER).dataset.digest() == clean


@pytest.mark.parametrize(("separator", "given"), [("/", "/"), ("x", "x"), ("\t", "tab")])
def test_any_separator_can_be_given(tmp_path, clean, separator, given):
    loaded = read(tmp_path, text_of(ROWS, separator), separator=given, **BY_NUMBER)
    assert loaded.dataset.digest() == clean


def test_rows_of_several_lengths_need_no_header(tmp_path):
    loaded = read(tmp_path, "1\t5\t7\t0\n1\t6\t8\n1\t7\t9\t0\n1\t8\t9\t0\t0\n", **BY_NUMBER)
    assert loaded.dataset.cell_names == ("7", "8", "9")
    assert "dropped 1 row with more values than most rows (row 4)" in loaded.notices[0]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (text_of(ROWS), {}, 'no row names the columns.*--cell 3.*start with: 1 "u0", 2 "2024'),
        ("1,40.7,Station\n1,40.8,Bar\n", {}, "no row names the columns"),
        (text_of(ROWS), {"cell": ("tower",)}, "no row names the columns"),
        (text_of(ROWS), {"cell": ("4",)}, "no cell column 4. It has 3 columns, counted from 1"),
        (text_of(ROWS), {"cell": ("0",)}, "no cell column 0. It has 3 columns, counted from 1"),
        (text_of(ROWS, "/"), {"cell": ("3",)}, "It has 1 column.*give --separator"),
        (text_of(ROWS), {"separator": "::"}, '"::" cannot be the separator'),
        ("\n\n", {"cell": ("1",)}, "It has 0 columns"),
    ],
)
def test_a_refusal_says_how_to_give_the_columns(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, **options)


@pytest.mark.parametrize(
    ("header", "options"),
    [
        ("cell,PM2.5,PM1.0", {}),
        ("cell,id,2019,2020", {}),
        ("where,PM2.5,x", {"cell": ("1",)}),
        ("where,who,2019", {"cell": ("1",)}),
    ],
)
def test_a_header_may_have_numbers_in_it(tmp_path, header, options):
    loaded = read(tmp_path, f"{header}\n7,1,2\n8,1,3\n", **options)
    assert loaded.dataset.cell_names == ("7", "8")


@pytest.mark.parametrize("rest", ["bob,work\nbob,gym\n", "bob,7\nbob,8\n"])
def test_a_first_row_that_may_be_data_is_not_dropped_without_a_notice(tmp_path, rest):
    told = "row 1 is taken as the header"
    loaded = read(tmp_path, f"ann,home\n{rest}", user="1", cell=("2",))
    assert any(told in notice for notice in loaded.notices)
    loaded = read(tmp_path, f"user,cell\nann,home\n{rest}", user="1", cell=("2",))
    assert len(loaded.dataset.cells) == 3
    assert not any(told in notice for notice in loaded.notices)
