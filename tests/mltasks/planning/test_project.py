"""Which folder is the project, what is shipped from it, and what its trainer can import."""

import time
from dataclasses import replace
from pathlib import Path

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.flows import plan_flow
from mltasks.record import Attempt
from rayrig.cli.views.plan import shipment, show_plan
from rayrig.environments.import_paths import import_paths
from rayrig.sweeps.request import Request, new_job
from rayrig_common.errors import InputError
from tests.sheets import ids_of, plan_of, problems_of, write
from tests.slots import Node

OWN = {"trainer": "train.py"}
TRAIN = "\ndef train(params):\n    return {'k': K}\n"


def write_all(project, files):
    for name, text in files.items():
        write(project / name, text)


def metrics_of(plan, folder):
    files = {name: Path(path).read_bytes() for name, path in plan.files.items()}
    with Node(folder, files, trainer=plan.trainer, paths=import_paths(plan, None)) as node:
        (attempt,) = node.run({"x": 1})
    return attempt.error or attempt.metrics


@pytest.mark.parametrize(
    ("file", "line", "more"),
    [
        ("src/pkg/train.py", "from pkg.model import K", {}),
        (
            "src/pkg/train.py",
            "from .model import K",
            {"src/pkg/__init__.py": "from .train import *"},
        ),
        ("src/pkg/deep/train.py", "from ..model import K", {}),
        ("src/pkg/train.py", "from src.pkg.model import K", {}),
        (
            "src/pkg/train.py",
            "from beside import K",
            {"src/pkg/beside.py": "from pkg.model import K"},
        ),
        (
            "src/pkg/train.py",
            "from .model import K\nfrom wave import open",
            {"src/pkg/wave.py": ""},
        ),
        ("flat/train.py", "from flat.model import K", {"flat/model.py": "K = 2"}),
    ],
)
def test_a_trainer_imports_the_package_that_it_lies_in(project, grid, tmp_path, file, line, more):
    package = {"src/pkg/__init__.py": "", "src/pkg/model.py": "K = 2"}
    write_all(project, {**package, file: line + TRAIN, **more})
    plan = plan_of(grid("x\n1\n"), trainer=file)
    assert (plan.project, plan.trainer.target[0]) == (str(project), file)
    assert metrics_of(plan, tmp_path / "node") == {"k": 2}


@pytest.mark.parametrize(
    "line",
    [
        "from model import K",
        "try:\n    from .model import K\nexcept ImportError:\n    from model import K",
        "from optuna.samplers import TPESampler",
    ],
)
def test_a_trainer_that_does_not_import_its_package_keeps_its_own_folder(project, grid, line):
    write_all(project, {"optuna/__init__.py": "", "optuna/train.py": line + TRAIN})
    assert plan_of(grid("x\n1\n"), trainer="optuna/train.py").project == str(project / "optuna")


def test_a_package_among_other_projects_is_shipped_alone(project, tmp_path):
    write_all(project, {"model.py": "K = 2", "train.py": "from project.model import K" + TRAIN})
    write(tmp_path / "other/notes.txt", "")
    plan = plan_of(write(project / "grid.csv", "x\n1\n"), **OWN)
    assert sorted(plan.files) == ["project/model.py", "project/trace.csv", "project/train.py"]
    assert metrics_of(plan, tmp_path / "node") == {"k": 2}


def test_project_lets_a_script_import_from_its_top(project, grid, tmp_path):
    write_all(project, {"top/lib.py": "K = 3", "top/scripts/t.py": "from lib import K" + TRAIN})
    for trainer in ("scripts/t.py", "top/scripts/t.py"):
        plan = plan_of(grid("x\n1\n"), trainer=trainer, project=project / "top")
        assert sorted(plan.files) == ["lib.py", "scripts/t.py"]
    assert metrics_of(plan, tmp_path / "node") == {"k": 3}
    (problem,) = problems_of(grid("x\n1\n"), **OWN, project=project / "top")
    assert problem.startswith("train.py is not in the project top.")


def test_a_flow_names_its_files_from_the_project(project):
    write(project / "data/a.txt", "")
    flow = write(
        project / "flows/f.yml",
        "steps:\n  - name: one\n    function: train.py:train\n    foreach: data/*\n",
    )
    plan = plan_flow(flow, {}, project=project)
    assert [trial.params["file"] for trial in plan.trials] == ["data/a.txt"]
    assert "trace.csv" in plan.files


@pytest.mark.parametrize(("ending", "target"), [("done", "train.py"), ("failed", "pkg/train.py")])
def test_results_of_the_release_keep_their_project(project, grid, ending, target):
    write_all(project, {"pkg/model.py": "K = 2", "pkg/train.py": "from pkg.model import K" + TRAIN})
    request = Request(grid("x\n1\n"), out=project / "run", trainer="pkg/train.py")
    job = new_job(replace(request, project=project / "pkg"))
    attempt = Attempt(job.plan.trials[0].id, 1, "node", 0, 1, started=time.time(), ending=ending)
    SweepFolder(request.out).private.mkdir(parents=True)
    with Journal(SweepFolder(request.out), create=True) as journal:
        journal.write(replace(job, plan=replace(job.plan, manifest=None)), attempt)
    assert new_job(request).plan.trainer.target[0] == target


@pytest.mark.parametrize(
    ("git", "own", "shipped"),
    [
        ("*.bin", "data/raw/", ["data/a.csv"]),
        ("data/", "!data/", ["data/a.csv", "data/b.bin", "data/raw/c.csv"]),
        ("*.csv\ndata/*", "!data/\n*.bin", ["data/a.csv", "data/raw/c.csv"]),
        ("data/", "!data/raw/c.csv", ["data/raw/c.csv"]),
        ("data/", "!data/**/*.csv", ["data/a.csv", "data/raw/c.csv"]),
        ("data/", "!*.csv", []),
        ("", "  ./data/\r\n!./data/b.bin", ["data/b.bin"]),
    ],
)
def test_rayrigignore_adds_to_gitignore_and_takes_files_back(project, grid, git, own, shipped):
    data = dict.fromkeys(["data/a.csv", "data/b.bin", "data/raw/c.csv", "data/.ssh/config"], "")
    write_all(project, {**data, ".gitignore": git, ".rayrigignore": own})
    plan = plan_of(grid("x\n1\n"), **OWN)
    assert sorted(name for name in plan.files if name.startswith("data")) == shipped


def test_editing_rayrigignore_counts_only_by_what_is_shipped(project, grid):
    before = ids_of(grid("x\n1\n"), **OWN)
    write(project / ".rayrigignore", "absent/")
    assert ids_of(grid("x\n1\n"), **OWN) == before
    write(project / ".rayrigignore", "trace.csv")
    assert ids_of(grid("x\n1\n"), **OWN) != before


@pytest.mark.parametrize("line", ["data\\raw", "data/ # large", '"my data"', "! data", "../data"])
def test_a_pattern_that_would_match_nothing_is_refused(project, grid, line):
    write(project / ".rayrigignore", f"# Large files.\n{line}\n")
    with pytest.raises(InputError, match=r"\.rayrigignore, line 2: .* is not a pattern\. \w"):
        plan_of(grid("x\n1\n"), **OWN)


def test_plan_lists_the_largest_first_and_what_a_named_folder_lacks(project, grid, capsys):
    files = {"set/big.txt": "x" * 5000, "set/a.npy": "", "set/key.p12": "", "other.npy": ""}
    write_all(project, {**files, ".rayrigignore": "*.npy"})
    plan = plan_of(grid("data\nset\n"), **OWN)
    shipped = shipment(plan)
    assert shipped["files"][0] == {"path": "set/big.txt", "bytes": 5000}
    assert shipped["left_out"] == [
        {"named": "set", "path": "set/a.npy", "ignored_by": ".rayrigignore"},
        {"named": "set", "path": "set/key.p12", "ignored_by": None},
    ]
    show_plan(plan)
    shown = capsys.readouterr().out
    assert "first:\n      5.0 kB  set/big.txt\n" in shown
    assert "Left out of set by .rayrigignore: set/a.npy." in shown
