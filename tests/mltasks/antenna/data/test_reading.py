import gzip
import random

import pandas as pd
import pytest

from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from mltasks.antenna.data.summary import summarise
from rayrig_common.errors import InputError
from tests.sheets import saved_by_libreoffice, write, write_small_trace, write_workbook

HANGZHOU = {"cell": ("CELLLAT", "CELLLNG"), "time": ("DAYS", "TIMES")}
MOVR = {"cell": ("loc",), "user": "id", "time": ("time",)}


def cells_of(path, **options):
    dataset = read_dataset(path, DatasetOptions(**options)).dataset
    return [dataset.cell_names[cell] for cell in dataset.cells]


@pytest.mark.parametrize(
    ("name", "columns", "changes_only", "sizes", "accuracies"),
    [
        ("hangzhou", HANGZHOU, False, (13341, 1, 3003, 3336), (0.6463, 0.6391, 0.6283)),
        ("hangzhou", HANGZHOU, True, (4743, 1, 3003, 1186), (0, 0.0919, 0.1223)),
        ("movr", MOVR, False, (26081, 100, 3558, 6557), (0.3547, 0.3134, 0.3378)),
        ("movr", {}, True, (17750, 100, 3558, 4474), (0, 0.2101, 0.2307)),
    ],
)
def test_public_datasets_give_the_independent_figures(
    public_traces, name, columns, changes_only, sizes, accuracies
):
    options = DatasetOptions(**columns, changes_only=changes_only)
    summary = summarise(read_dataset(public_traces / f"{name}.csv", options))
    assert (summary.rows, summary.users, summary.cells, summary.windows) == sizes
    assert tuple(summary.baselines.values()) == pytest.approx(accuracies, abs=5e-5)


@pytest.mark.office
def test_every_format_gives_the_same_dataset(tmp_path):
    clean = write_small_trace(tmp_path / "trace.csv")
    frame = pd.read_csv(clean)
    dated = frame.assign(time=pd.to_datetime(frame.time, unit="s"), cell_id=frame.cell_id * 1.0)
    dated.to_parquet(tmp_path / "naive.parquet")
    zoned = dated.assign(time=dated.time.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    zoned.to_parquet(tmp_path / "zoned.parquet")
    rows = [list(frame), *dated.itertuples(index=False)]
    workbook = write_workbook(tmp_path / "trace.xlsx", About=[["cell_id"], [5479]], Data=rows)
    (tmp_path / "wide.tsv").write_text("sep=\t\n" + clean.read_text().replace(",", "\t"), "utf-16")
    others = [workbook, tmp_path / "wide.tsv", *tmp_path.glob("*.parquet")]
    for path in [clean, *others]:
        others.append(path.with_name(f"{path.name}.gz"))
        others[-1].write_bytes(gzip.compress(path.read_bytes()))
    others += saved_by_libreoffice([workbook], "ods", tmp_path / "saved")

    expected = read_dataset(clean).dataset.digest()
    digests = {
        path.name: read_dataset(path, DatasetOptions(keep_offsets=False)).dataset.digest()
        for path in others
    }
    assert [name for name in digests if digests[name] != expected] == []


@pytest.mark.parametrize(
    "change",
    [
        ("u0,", '"u0",'),
        ("u0,", ' "u0",'),
        ("\n", "\n\n"),
        ("\nu1", ",\nu1"),
        ("\n", "\r"),
        ("user_id", '"Two\nlines"\nuser_id'),
    ],
)
def test_an_irregular_file_reads_like_a_regular_one(tmp_path, change):
    clean = write_small_trace(tmp_path / "trace.csv")
    changed = write(tmp_path / "changed.csv", clean.read_text().replace(*change))
    assert read_dataset(changed).dataset.digest() == read_dataset(clean).dataset.digest()
    assert read_dataset(changed).notices == []


def test_the_order_of_rows_makes_no_difference(tmp_path):
    clean = write_small_trace(tmp_path / "trace.csv")
    header, *lines = clean.read_text().splitlines(keepends=True)
    random.Random(0).shuffle(lines)
    shuffled = write(tmp_path / "shuffled.csv", header + "".join(lines))
    assert read_dataset(shuffled).dataset.digest() == read_dataset(clean).dataset.digest()


def test_rows_of_the_same_instant_keep_their_order(tmp_path):
    assert cells_of(write(tmp_path / "t.csv", "time,cell\n9,z\n9,a\n1,m\n")) == ["m", "z", "a"]


def test_spellings_of_a_number_are_one_cell(tmp_path):
    trace = write(tmp_path / "t.csv", "cell;x\n5479;\n5479.0;\n 5479 ;\n5,479;\n5.479E+3;\n")
    assert cells_of(trace) == ["5479"] * 5


def test_codes_that_look_like_numbers_stay_apart(tmp_path):
    names = ["12E3", "12000", "007", "7", "460001234567890123", "460001234567890124"]
    assert cells_of(write(tmp_path / "t.csv", "cell\n" + "\n".join(names))) == names


def test_dropped_rows_are_counted_and_explained(tmp_path):
    good = "u,1700000000,a\n"
    bad = "u,1700000001,NA\nu,1700000002,#N/A\n\n,1700000003,b\nu,soon,b\nuser,time,cell\nu,1,2,3\n"
    trace = read_dataset(write(tmp_path / "t.csv", "user,time,cell\n" + bad + good * 6))
    assert len(trace.dataset) == 6
    assert [notice.split(": ")[1] for notice in trace.notices] == [
        "dropped 1 row with more values than the header has names (row 8).",
        "dropped 1 row with the header again (row 7).",
        "dropped 2 rows with nothing in column cell (rows 2, 3).",
        "dropped 1 row with nothing in column user (row 5).",
        "dropped 1 row with no readable time in column time (row 6).",
    ]


@pytest.mark.parametrize(("ids", "users"), [("1234", 1), ("1122", 2)])
def test_an_id_column_is_the_user_only_if_it_repeats(tmp_path, ids, users):
    trace = write(tmp_path / "t.csv", "id,Cell ID\n" + "".join(f"{i},7\n" for i in ids))
    assert len(read_dataset(trace).dataset.user_names) == users


def test_changes_only_collapses_repeats_within_a_user(tmp_path):
    trace = write(tmp_path / "t.csv", "user,cell\n1,a\n1,a\n1,b\n2,b\n2,b\n")
    assert cells_of(trace, changes_only=True) == ["a", "b", "b"]


@pytest.mark.parametrize(
    ("days", "cells"),
    [("all", ["fri", "sat", "july"]), ("workdays", ["fri", "july"]), ("term", ["fri"])],
)
def test_days_come_from_the_dates(tmp_path, days, cells):
    trace = write(
        tmp_path / "t.csv", "date,cell\n2024-06-28,fri\n2024-06-29,sat\n2024-07-01,july\n"
    )
    assert cells_of(trace, days=days) == cells


def test_a_workday_column_knows_better_than_the_dates(tmp_path):
    trace = write(tmp_path / "t.csv", "date,cell,workday\n2024-12-24,eve,1\n2024-12-25,holiday,0\n")
    assert cells_of(trace, days="workdays") == ["eve"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("time,celula\n1,2\n", {}, 'usual name for the antenna.*"time", "celula"'),
        ("time,loc\n1,2\n", {"cell": ("lco",)}, 'no cell column "lco". Did you mean "loc"'),
        ("1,2\n3,4\n", {}, "no row names the columns"),
        ("time,cell\n", {}, "no rows below the header"),
        ("time,cell\nnoon,2\n", {}, 'cell A2: "noon" is not a time'),
        ("cell\n1\n", {"days": "term"}, "needs dates"),
    ],
)
def test_an_unusable_dataset_is_refused_with_its_cause(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        cells_of(write(tmp_path / "t.csv", content), **options)


@pytest.mark.parametrize(
    ("row", "places"),
    [
        ("2.14E+14;1.70E+12;5", ["cell A3", "cell B3"]),
        ("1;1.7e+09;2,14071E+11", ["cell C3", "cell B3"]),
        ("2.14071234567891E+14;1.700000001e+09;5.479E+3", []),
    ],
)
def test_numbers_that_lost_digits_are_named(tmp_path, row, places):
    trace = read_dataset(write(tmp_path / "t.csv", f"imsi;time;cell\n1;1700000000000;4\n{row}\n"))
    lost = [notice for notice in trace.notices if "lost digits" in notice]
    assert [notice.split(": ")[0].split(", ")[-1] for notice in lost] == places


@pytest.mark.parametrize(
    ("last", "cell", "hints"),
    [("2,7", (), 1), ("2,8", (), 0), ("NA,7", (), 0), ("2,7", ("CI",), 0)],
)
def test_a_cell_id_in_two_areas_gets_a_hint_unless_it_was_chosen(tmp_path, last, cell, hints):
    path = write(tmp_path / "t.csv", f"LAC,CI\n1,7\n{last}\n")
    notices = read_dataset(path, DatasetOptions(cell=cell)).notices
    assert sum("give LAC+CI" in notice for notice in notices) == hints


def test_a_participant_is_a_user_and_a_column_not_found_can_be_named(tmp_path):
    assert read_dataset(write(tmp_path / "t.csv", "participant,cell\n1,a\n")).columns["user"]
    time, user = read_dataset(write(tmp_path / "t.csv", "who,cell\n1,a\n")).notices
    assert time.endswith('--time. The columns are: "who", "cell".')
    assert user.endswith('--user. The columns are: "who", "cell".')
