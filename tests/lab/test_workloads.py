"""Scaling studies and whole-cluster programs on real nodes, by the manual's commands."""

import pandas as pd
import pytest

from tests.docs.pages import commands
from tests.docs.reader import Reader
from tests.examples.inference import check_predictions
from tests.sweeping import read_results

pytestmark = pytest.mark.long


@pytest.mark.parametrize(
    ("options", "trials"),
    [("", [48, 48]), ("--weak --sample 12", [12, 24])],
    ids=["strong", "weak"],
)
def test_image_analysis_is_a_scaling_study(up_lab, tmp_path, options, trials):
    (study,) = commands("docs/reference/studies.md#image-analysis")
    reader, out = Reader(tmp_path, up_lab), tmp_path / "runs/images"
    reader.clone("examples/images")

    printed = reader.type(f"{study} {options}")

    assert "node1 and node2 share cores" in printed
    assert "node1 and node2 share cores" in (out / "report.html").read_text()
    table = pd.read_csv(out / "scaling.csv")
    assert table["trials"].tolist() == trials
    for run in table.itertuples():
        results = read_results(out / run.run)
        assert {result["node"] for result in results} == set(["node1", "node2"][: run.workers])
        assert {result["count_error"] for result in results} == {"0"}
        assert min(run.startup_seconds, run.transfer_seconds, run.compute_seconds) > 0
        assert (out / run.run / "traces" / "node1").is_dir()


def test_batch_inference_is_a_system_grid(up_lab, tmp_path):
    reader, out = Reader(tmp_path, up_lab), tmp_path / "runs/inference"
    reader.clone("examples/inference")

    reader.follow("docs/reference/studies.md#batch-inference")

    check_predictions(tmp_path / "examples/inference", out)
    summary = pd.read_csv(out / "summary.csv")
    assert summary["runs"].tolist() == [2] * 3
    assert (summary["throughput_std"] > 0).all()
    assert "Whole-cluster runs" in (out / "report.html").read_text()
