"""A sweep file and a script that prints text, through the command and a real Ray."""

import shutil

import pandas as pd
import pytest
from openpyxl import load_workbook

from tests.command_line import rayrig, rayrig_json
from tests.sheets import write

SCRIPT = """\
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("--x", type=int)
x = parser.parse_args().x
for epoch in (1, 2):
    print(f"| epoch {epoch} | valid loss {x / epoch} | {x * epoch} right")
print(f"Test accuracy: 0.{x}")
"""
SWEEP = "program: t.py\nmethod: grid\nparameters:\n  x:\n    values: [2, 4]\n"


@pytest.mark.ray
def test_a_metric_that_is_named_later_is_read_from_the_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "t.py", SCRIPT)
    write(tmp_path / "sweep.yaml", SWEEP)
    run = tmp_path / "runs/sweep"

    def column(name):
        return list(pd.read_csv(run / "results.csv")[name])

    advice = rayrig("sweep", "sweep.yaml").stderr
    assert "--metric" in advice
    assert "--capture" in advice

    write(tmp_path / "sweep.yaml", SWEEP + "metric: {name: test_accuracy, goal: maximize}\n")
    assert "logs of 2 finished trials" in rayrig("sweep", "sweep.yaml").stderr
    assert (column("test_accuracy"), column("ranking")) == ([0.2, 0.4], [2, 1])
    header, row = load_workbook(run / "results.xlsx")["Grid"].values
    assert {"x": "2 | 4", "test_accuracy": 0.4}.items() <= dict(
        zip(header, row, strict=True)
    ).items()
    assert "test_accuracy" in (run / "report.html").read_text()

    rayrig("report", run, "--metric", "valid loss")
    assert (column("valid loss"), column("ranking")) == ([1, 2], [1, 2])
    rayrig("sweep", run, "--capture", r"n=(\d+) right")
    assert column("n") == [4, 8]
    rayrig("sweep", run, "--capture", r"n=epoch (\d+)")
    assert (column("n"), column("attempts")) == ([2, 2], [1, 1])
    first = run / "trials" / column("trial")[0]
    assert (first / "curve.csv").read_text() == "epoch,valid loss,n\n1,2.0,1\n2,1.0,2\n"

    shutil.rmtree(first)
    assert "no log" in rayrig("report", run, "--metric", "epoch", status=2).stderr
    assert rayrig_json("sweep", run, "--capture", r"n=(\d+) right")["done"] == 2
    assert (column("n"), column("attempts")) == ([4, 8], [2, 1])
