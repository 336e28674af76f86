import csv
import math
from dataclasses import replace

import pandas as pd
import pytest
from openpyxl import load_workbook

from mltasks.record import Launch, Machine
from mltasks.results import writing
from mltasks.results.table import results_table
from mltasks.results.writing import write_results
from tests.sheets import ids_of, params_of, plan_of, write, write_small_trace


def rows_of(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_the_csv_has_its_fixed_columns_then_parameters_and_metrics(tmp_path, out, finish, trainer):
    outcomes = {1: {"score": 0.5}, 2: "ValueError: no", 3: None}
    grid = write(tmp_path / "grid.csv", "x\n1..3\n")
    finish(grid, lambda trial: outcomes[trial.params["x"]], trainer=trainer)
    times = "2023-11-14T22:13:20.000Z,2023-11-14T22:13:22.500Z"
    header, *rows = (
        line.partition(",")[2] for line in (out / "results.csv").read_text().splitlines()
    )
    assert header.startswith("row,status,node,started,finished,seconds,attempts,error,x,ranking,")
    assert ",ranking,score,ranked_by,version,packages,cpu_seconds," in header
    assert header.endswith(",cpu_seconds,peak_memory_mb,read_bytes,written_bytes")
    assert rows == [
        f"2,done,n0,{times},2.5,1,,1,1,0.5,score:max,,,2.25,100.5,10,20",
        f"2,failed,n0,{times},2.5,1,ValueError: no,2,,,,,,2.25,100.5,10,20",
        "2,pending,,,,,0,,3,,,,,,,,,",
    ]


@pytest.mark.parametrize(
    ("goal", "ranking"), [("score", [0, 3, 1, 1, 0]), ("score:min", [0, 1, 2, 2, 0])]
)
def test_nan_and_infinity_never_rank(tmp_path, finish, trainer, goal, ranking):
    scores = [math.nan, 1, 2, 2, math.inf]
    grid = write(tmp_path / "grid.csv", "x\n0..4\n")
    record, _ = finish(grid, lambda t: {"score": scores[t.params["x"]]}, goal, trainer=trainer)
    assert results_table(record).ranking.fillna(0).tolist() == ranking


def test_repeats_show_mean_and_spread_and_rank_by_the_mean(tmp_path, finish, trainer):
    scores = {"lucky": [0, 0, 9], "steady": [3, 4, 5]}
    grid = write(tmp_path / "grid.csv", "x,repeats\nlucky | steady,3\n")
    record, _ = finish(grid, lambda t: {"score": scores[t.params["x"]][t.seed]}, trainer=trainer)
    table = results_table(record)
    assert table.seed.tolist() == [0, 1, 2] * 2
    summary = table.groupby("x")[["score_mean", "score_std", "ranking"]].first()
    assert summary.loc["steady"].tolist() == pytest.approx([4, 1, 1])
    assert summary.loc["lucky"].tolist() == pytest.approx([3, math.sqrt(27), 2])
    assert table.started[0] == pd.Timestamp(1_700_000_000, unit="s", tz="UTC")


def test_text_that_looks_like_a_formula_stays_text(tmp_path, out, finish, trainer):
    grid = write(tmp_path / "grid.csv", "x,@y,notes\n=1+1,-2,+a\n")
    finish(grid, lambda _: {"score": -1, "says": "-cmd"}, trainer=trainer)
    (row,) = rows_of(out / "results.csv")
    assert [row[name] for name in ("x", "'@y", "notes", "says")] == ["'=1+1", "-2", "'+a", "'-cmd"]


@pytest.mark.parametrize("name", ["results.csv", "results.xlsx"])
def test_results_of_own_code_give_the_same_trials_again(tmp_path, out, finish, trainer, name):
    write(tmp_path / "data.txt", "1")
    grid = write(
        tmp_path / "code/grid.csv",
        "name;seconds;status;@odd;hidden;file;repeats;node;notes\n"
        'a;0,5 | 1,125;"""x | y""";=1+1;64,128;../data.txt;2;n1;a | b\n'
        '007;1e-9;"""1.10""";TRUE;8;;;;\n',
    )
    record, _ = finish(grid, lambda t: {"score": 1, "hidden": 2, "node": "x"}, trainer=trainer)

    def essence(plan):
        return [(t.id, t.seed, t.needs, t.notes, {**t.params, "seed": 0}) for t in plan.trials]

    assert essence(plan_of(out / name, trainer=trainer)) == essence(record.plan)


@pytest.mark.parametrize("name", ["results.csv", "results.xlsx"])
def test_built_in_results_find_their_trace_from_the_run_folder(tmp_path, out, finish, name):
    write_small_trace(tmp_path / "Datasets/trace.csv")
    grid = write(
        tmp_path / "grid.csv", "DS,Model,hidden,lr\ntrace.csv,1 | 4 | pointer,8,1e-4..1 log 4\n"
    )
    finish(grid, lambda _: {"score": 1, "loss": 2.5, "epochs_run": 3, "verdict": "loses"})
    assert ids_of(out / name) == ids_of(grid)


@pytest.mark.parametrize("name", ["results.csv", "results.xlsx"])
def test_users_own_version_and_packages_keep_their_names(tmp_path, out, finish, trainer, name):
    grid = write(tmp_path / "code/grid.csv", "version,x\n1,2\n")
    record, _ = finish(grid, lambda _: {"score": 1, "packages": 7}, trainer=trainer)
    attempts = [replace(attempt, version="v", packages="p") for attempt in record.attempts]
    write_results(out, replace(record, attempts=attempts))
    (row,) = rows_of(out / "results.csv")
    names = ("version", "packages", "version (rayrig)", "packages (rayrig)")
    assert [row[name] for name in names] == ["1", "7", "v", "p"]
    assert params_of(out / name, trainer=trainer) == [{"version": 1, "x": 2}]


def test_environment_sheet_lists_each_set_of_packages_once(tmp_path, out, finish, trainer):
    record, _ = finish(write(tmp_path / "grid.csv", "x\n1..2\n"), trainer=trainer)
    old, new = ({"numpy": number} for number in ("1.26", "2.0"))
    launches = [
        Launch(at, at, [Machine(node, 1, 0, 0, 1, packages=packages) for node in ("n0", "n1")])
        for at, packages in ((0, old), (10, new), (20, new))
    ]
    attempts = [
        replace(attempt, started=at, packages=name)
        for attempt, at, name in zip(record.attempts, (5, 25), ("old", "new"), strict=True)
    ]
    write_results(out, replace(record, attempts=attempts, launches=launches))
    rows = load_workbook(out / "results.xlsx")["rayrig environment"].values
    assert [row for row in rows if row[0].startswith("packages")] == [
        ("packages old", "installed on", "n0, n1"),
        ("packages old", "numpy", "1.26"),
        ("packages new", "installed on", "n0, n1"),
        ("packages new", "numpy", "2.0"),
    ]
    assert [row["packages"] for row in rows_of(out / "results.csv")] == ["old", "new"]


def test_a_column_added_to_the_results_is_a_parameter(tmp_path, out, finish, trainer):
    finish(write(tmp_path / "grid.csv", "x\n1\n"), trainer=trainer)
    header, row = (out / "results.csv").read_text().splitlines()
    edited = write(tmp_path / "next.csv", f"{header},y\n{row},5\n,,,,,,,,,2\n")
    assert params_of(edited, trainer=trainer) == [{"x": 1, "y": 5}, {"x": 2}]


@pytest.mark.parametrize("lock", ["~$results.xlsx", ".~lock.results.xlsx#"])
def test_a_file_that_a_spreadsheet_holds_open_is_left_alone(tmp_path, out, finish, trainer, lock):
    write(out / "results.xlsx", "open, and being edited")
    write(out / lock, "")
    _, notices = finish(write(tmp_path / "grid.csv", "x\n1\n"), trainer=trainer)
    assert (out / "results.xlsx").read_text() == "open, and being edited"
    assert pd.read_excel(out / "results-2.xlsx", engine="openpyxl").score.tolist() == [2]
    assert notices[0].endswith("the newest results are in results-2.xlsx.")


def test_a_failed_write_leaves_the_last_results_whole(tmp_path, out, finish, trainer, monkeypatch):
    grid = write(tmp_path / "grid.csv", "x\n1\n")
    finish(grid, trainer=trainer)
    before = {path: path.read_bytes() for path in out.iterdir() if path.is_file()}

    def fill_the_disk(file, *_):
        file.write(b"half")
        raise OSError("No space left on device")

    monkeypatch.setattr(writing, "write_csv", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        finish(grid, trainer=trainer)
    assert {path: path.read_bytes() for path in out.iterdir() if path.is_file()} == before
