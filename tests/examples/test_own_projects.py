"""The PyTorch and Hydra projects, each in an environment of its own."""

import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.command_line import rayrig
from tests.docs.pages import commands

pytestmark = [pytest.mark.long, pytest.mark.ray, pytest.mark.downloads]

EXAMPLES = Path(__file__).parents[2] / "examples"
TRY, PYTORCH, HYDRA = commands("docs/manual.md#run-your-own-project")
(SWEEP_FILE,) = commands("docs/reference/scripts.md#wb-sweep-files")


@pytest.fixture
def sweep(tmp_path):
    """Gives the results of a copy of an example, and the folder of each trial."""

    def run(example, command):
        _, _, grid, *options = shlex.split(command)
        folder = shutil.copytree(EXAMPLES / example, tmp_path / example, dirs_exist_ok=True)
        rayrig("sweep", grid, *options, cwd=folder)
        out = folder / "runs" / Path(grid).stem
        results = pd.read_csv(out / "results.csv")
        return results, [out / "trials" / trial for trial in results["trial"]]

    return run


def test_the_pytorch_script_runs_unchanged(sweep):
    results, folders = sweep("pytorch", PYTORCH)
    assert list(results["status"]) == ["done"] * 10
    best = results[results["ranking"] == 1]
    assert set(best["lr"]) == {0.01}
    assert best["test accuracy"].min() > 0.9
    for folder, has_norm in zip(folders, results["batch-norm"], strict=True):
        assert (b"running_mean" in (folder / "model.pt").read_bytes()) == (has_norm is True)
        assert (folder / "log.txt").read_text().count("training:") == 9

    results, folders = sweep("pytorch", f"{SWEEP_FILE} --slots 1")
    assert set(results["status"]) == {"done", "stopped"}
    for folder, loss in zip(folders, results["valid_loss"], strict=True):
        assert f'rayrig: "valid_loss" is {loss}, from' in (folder / "log.txt").read_text()
    assert max(len(pd.read_csv(folder / "curve.csv")) for folder in folders) == 9


def test_the_pytorch_script_is_tried_in_the_foreground(tmp_path):
    folder = shutil.copytree(EXAMPLES / "pytorch", tmp_path / "pytorch")
    assert "Test accuracy: 0." in rayrig(*shlex.split(TRY)[1:], cwd=folder).stdout


def test_the_hydra_package_runs_by_its_own_command(sweep):
    results, folders = sweep("hydra", HYDRA)
    assert list(results["status"]) == ["done"] * 9
    # Each override, and each seed, has arrived. At the higher rate, all end at the same optimum.
    assert results["val_loss"][results["optimizer.lr"] == 0.01].nunique() == 4
    assert results["val_loss"].min() < results["val_loss"][0] / 3
    for folder, title in zip(folders, results["title"], strict=True):
        assert f"Starting {title}\n" in (folder / "log.txt").read_text()
        assert len(pd.read_csv(folder / "curve.csv")) == 27
