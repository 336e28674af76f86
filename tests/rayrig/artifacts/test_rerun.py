"""Artifacts and copied run folders, trained afresh by the real engine with the original gone."""

import csv
import re
import shutil
import zipfile

import openpyxl
import pytest

import rayrig
from tests import command_line
from tests.command_line import rayrig_json
from tests.docs.reader import Reader
from tests.released.stored import Stored
from tests.sweeping import Project, read_results

pytestmark = pytest.mark.ray

TRAINER = """
    import math, random

    def train(params, trial):
        lr, optimizer = params["lr"], params["optimizer"]
        if (lr, optimizer) == (1, "sgd"):
            raise ValueError("too fast")
        if (lr, trial.seed) == (1, 1):
            return {"loss": math.nan}
        floor = float(open(f"data/{optimizer}.txt").read())
        return {"loss": floor + abs(math.log10(lr) + 2) + random.Random(trial.seed).random()}
"""


@pytest.fixture
def folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "author/cache"))
    for name in ("author", "reader"):
        (tmp_path / name).mkdir()
    return tmp_path / "author", tmp_path / "reader"


def repeated(run, folders, *options, status=0):
    """Export, delete all that the author has, and give what a rerun says of the results."""
    author, reader = folders
    rayrig.export(run, "artifact", out=reader / "paper.tar.gz")
    shutil.rmtree(author)
    return rayrig_json("sweep", "paper.tar.gz", *options, cwd=reader, status=status)["reproduction"]


def test_an_artifact_reproduces_its_results_in_an_empty_folder(folders):
    row = {"lr": "0.0001..1 log 3", "optimizer": "adam | sgd", "repeats": 3}
    project = Project(folders[0], TRAINER, [row])
    project.write("data/adam.txt", "0.2")
    project.write("data/sgd.txt", "0.3")
    project.sweep(status=1)
    original = project.results()

    found = repeated(project.out, folders, "--out", "new", status=1)

    verdicts = {verdict: count for verdict, count in found["verdicts"].items() if count}
    assert verdicts == {"identical": 14, "failed again": 3, "NaN again": 1}
    assert (found["reproduced"], found["best_now"]) == (18, "lr 0.01, adam")
    rerun = read_results(folders[1] / "new")
    for column in ("trial", "ranking", "loss", "loss_std"):
        assert [each[column] for each in rerun] == [each[column] for each in original]
    assert min(each["started"] for each in rerun) > max(each["finished"] for each in original)
    with (folders[1] / "new/reproduction.csv").open() as file:
        assert len(list(csv.DictReader(file))) == 18


@pytest.mark.long
def test_a_command_with_a_workbook_a_variable_and_printed_metrics(folders, monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["side"])
    book.active.append(["2..4"])
    book.save(folders[0] / "grid.xlsx")
    (script := folders[0] / "area.sh").write_text('#!/bin/sh\necho "it is $(($1 * $1 * UNIT))"\n')
    script.chmod(0o755)
    options = ["--command", "./area.sh {side}", "--capture", r"area=is (\d+)", "--env", "UNIT=2"]
    command_line.rayrig("sweep", "grid.xlsx", *options, "--metric", "area:max", cwd=folders[0])

    found = repeated(folders[0] / "runs/grid", folders, "--env", "UNIT=3")

    assert [each["difference"] for each in found["differing"]] == [16, 9, 4]
    said = command_line.rayrig("report", "runs/paper", cwd=folders[1]).stdout
    assert (
        "Reproduced: 0 of 3 trials by area (3 different).\n  side 4: was 32, now 48 (+16)" in said
    )


@pytest.mark.long
@pytest.mark.tensorflow
def test_the_built_in_trainer_needs_no_dataset_but_the_artifacts(folders):
    rayrig.write_synthetic_trace(folders[0] / "trace.csv", users=2, days=7)
    (folders[0] / "grid.csv").write_text(
        "dataset,model,epochs,units,embed_dim\ntrace.csv,gru,1,4,4\n"
    )
    command_line.rayrig("sweep", "grid.csv", "--out", "run", cwd=folders[0])

    assert repeated(folders[0] / "run", folders)["verdicts"]["identical"] == 1


@pytest.mark.long
@pytest.mark.downloads
def test_the_locked_packages_are_installed_with_a_wheel_of_the_authors(folders, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")  # The tools that build an environment are large.
    trainer = "import own, six\ndef train(params): return {'score': own.VALUE * params['x']}"
    project = Project(folders[0], trainer, [{"x": 2}])
    with zipfile.ZipFile(wheel := folders[0] / "own-1-py3-none-any.whl", "w") as zipped:
        zipped.writestr("own.py", "VALUE = 21")
        zipped.writestr(
            "own-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: own\nVersion: 1\n"
        )
        zipped.writestr("own-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        zipped.writestr("own-1.dist-info/RECORD", "")
    (folders[0] / "packages.txt").write_text(f"six\n{wheel}\n")
    project.sweep("--requirements", folders[0] / "packages.txt")
    (lock,) = (file.read_text() for file in project.out.glob("input/environment-*/pylock.toml"))

    found = repeated(project.out, folders)

    assert (found["verdicts"]["identical"], found["changes"]) == (1, [])
    (again,) = folders[1].glob("runs/paper/input/environment-*/pylock.toml")
    assert again.read_text() == lock

    own = folders[1] / "runs/paper/original/locks/archives" / wheel.name
    (folders[1] / "older.txt").write_text(f"six==1.16.0\n{own}\n")
    done = rayrig_json(
        "sweep", "paper.tar.gz", "--requirements=older.txt", "--out=b", cwd=folders[1]
    )
    assert re.search(r"the packages six \S+ to 1\.16\.0", done["reproduction"]["changes"][-1])


@pytest.mark.long
@pytest.mark.parametrize(
    "name", ["function", "command", pytest.param("builtin", marks=pytest.mark.tensorflow)]
)
def test_a_run_folder_of_the_release_is_trained_afresh(tmp_path, name):
    stored = Stored.unpack("d6d0da9", name, tmp_path)
    shutil.rmtree(stored.project)

    done = rayrig_json("sweep", stored.run, "--out", "new", cwd=tmp_path, status=stored.status)

    assert done["reproduction"]["reproduced"] == len(read_results(stored.run))


@pytest.mark.long
def test_the_docs_lead_from_a_sweep_to_its_reproduction(tmp_path):
    Reader(tmp_path).follow("docs/reference/paper.md#from-a-sweep-to-a-paper")

    assert (tmp_path / "run/figures/ranking.pdf").exists()
