"""Scaling studies and whole-cluster programs on real nodes, by the manual's commands."""

from pathlib import Path

import pandas as pd
import pytest

from tests.command_line import rayrig
from tests.examples.inference import check_predictions, run_example
from tests.sweeping import read_results

IMAGES = Path(__file__).parents[2] / "examples" / "images"

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("options", "trials"),
    [([], [48, 48]), (["--weak", "--sample", 12], [12, 24])],
    ids=["strong", "weak"],
)
def test_image_analysis_is_a_scaling_study(up_lab, tmp_path, options, trials):
    study = [IMAGES / "grid.csv", "--trainer", f"{IMAGES}/analyse.py:analyse", "--workers", "1,2"]
    study += ["-i", up_lab.inventory, "--slots", 1, "--repeats", 1, "--out", tmp_path]

    errors = rayrig("scale", *study, *options).stderr

    assert "node1 and node2 share cores" in errors
    assert "node1 and node2 share cores" in (tmp_path / "report.html").read_text()
    table = pd.read_csv(tmp_path / "scaling.csv")
    assert table["trials"].tolist() == trials
    for run in table.itertuples():
        results = read_results(tmp_path / run.run)
        assert {result["node"] for result in results} == set(["node1", "node2"][: run.workers])
        assert {result["count_error"] for result in results} == {"0"}
        assert min(run.startup_seconds, run.transfer_seconds, run.compute_seconds) > 0
        assert (tmp_path / run.run / "traces" / "node1").is_dir()


def test_batch_inference_is_a_system_grid(up_lab, tmp_path):
    code, out = run_example(tmp_path, "-i", up_lab.inventory)

    check_predictions(code, out)
    summary = pd.read_csv(out / "summary.csv")
    assert summary["runs"].tolist() == [2] * 3
    assert (summary["throughput_std"] > 0).all()
    assert "Whole-cluster runs" in (out / "report.html").read_text()
