"""--env and --env-file: how they are read, and that no run folder ever holds a value."""

import base64
import os
import subprocess
import tarfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.links import read_links, variables_in
from mltasks.engine.shipment import shipment_in
from monitoring.store import open_store
from provision.slurm.scripts import job_files
from rayrig.backends.remote_folder import Package
from rayrig.sweeps import launch
from rayrig.sweeps.follow import SweepResult
from rayrig.sweeps.request import Request, plan_grid
from rayrig.sweeps.variables import read_variables
from rayrig_common.errors import InputError
from tests.sweeping import Project

SECRET = "not-a-real-one-42"


def holding(folder):
    """The files with the secret, plain or in base64 from any offset."""
    raw = SECRET.encode()
    forms = [raw, *(base64.b64encode(raw[start:])[:16] for start in range(3))]
    files = filter(Path.is_file, folder.rglob("*"))
    return [file for file in files if any(form in file.read_bytes() for form in forms)]


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("MY_TOKEN", raising=False)
    project = Project(tmp_path, "def train(params): pass", [{"x": 1}, {"x": 2}])
    monkeypatch.chdir(project.code)
    return project


@pytest.fixture
def sweep(project, tmp_path, monkeypatch):
    """Launches on a backend that runs no trial, and gives the variables that its head has."""

    def sweep(grid=project.grid, inventory="nodes.yml", **options):
        there, given = SweepFolder(tmp_path / "there"), {}

        def start(job, journal):
            assert holding(project.out) == []
            with (tmp_path / "archive").open("wb") as archive:
                Package(job, journal, {}).write(
                    archive, shipment_in(journal.folder, job.bundle).sizes
                )
            with tarfile.open(tmp_path / "archive") as archive:
                archive.extractall(there.root, filter="tar")
            given.update(variables_in(read_links(job, there if inventory else journal.folder)))
            journal.write(JobState(ending="stopped"))

        monkeypatch.setattr(launch, "ready_backend", lambda *_: Mock(adapt=replace, start=start))
        monkeypatch.setattr(
            launch, "current_result", lambda *_: SweepResult(None, None, None, None)
        )
        if grid == project.grid:
            options |= {"trainer": "train.py:train", "out": project.out}
        request = Request.of(options, grid=grid, inventory=inventory, detach=True)
        launch.run_sweep(request, Mock(), Mock())
        return given

    return sweep


def test_all_forms_are_read(tmp_path, monkeypatch):
    monkeypatch.setenv("HERE", "exported")
    (file := tmp_path / ".env").write_bytes(
        b"\xef\xbb\xbf# keys\r\nexport A='x ${y}' # note\r\nB=\"1\\n2\"\r\n\r\nC=file\r\nHERE\r\n"
    )
    given = read_variables(["C=a=b", "D=", "HERE"], file)
    assert given == {"A": "x ${y}", "B": "1\n2", "C": "a=b", "D": "", "HERE": "exported"}
    assert read_variables({"N": 3, "HERE": None}, None) == {"N": "3", "HERE": "exported"}


@pytest.mark.parametrize(
    ("env", "text", "message"),
    [
        (["NOT_SET_HERE"], "", "names NOT_SET_HERE, which is not set"),
        ([SECRET], "", "takes NAME or NAME=VALUE"),
        (["hf_real42abcdefgh"], "", "names a variable, which is not set"),
        (["CUDA_VISIBLE_DEVICES=0"], "", "rayrig sets it for each trial"),
        ([], f"A=1\n\nB='{SECRET}\n", "line 3: this is not NAME=VALUE"),
        ([], f"{SECRET}\n", "line 1: this is not NAME=VALUE"),
    ],
)
def test_bad_input_is_refused_without_repeating_a_value(tmp_path, env, text, message):
    (file := tmp_path / "keys").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        read_variables(env, file)
    assert "real" not in str(refusal.value)


@pytest.mark.parametrize("inventory", ["nodes.yml", None])
def test_the_head_gets_the_values_and_the_run_folder_never(project, sweep, tmp_path, inventory):
    project.write("keys.txt", f"MY_TOKEN={SECRET}")
    given = sweep(inventory=inventory, env="DEBUG=1", env_file="keys.txt")

    assert given == {"MY_TOKEN": SECRET, "DEBUG": "1"}
    with open_store(project.out / "traces/node0") as store:
        store.append_raw("1.atop", b"", f"rayrig sweep --env MY_TOKEN={SECRET}".encode())
    assert holding(project.out) == []
    assert holding(tmp_path / "there") == [SweepFolder(tmp_path / "there").links]
    modes = [file.stat().st_mode & 0o777 for file in holding(tmp_path / "cache")]
    assert modes == ([] if inventory else [0o600])


@pytest.mark.parametrize("by", ["out", "grid"])
def test_a_resume_says_which_value_it_lacks_or_finds_it(project, sweep, monkeypatch, by):
    sweep(env=[f"MY_TOKEN={SECRET}"])
    with pytest.raises(InputError, match="trials get MY_TOKEN, and values are never stored"):
        sweep(getattr(project, by))
    monkeypatch.setenv("MY_TOKEN", "a new one")
    assert sweep(getattr(project, by)) == {"MY_TOKEN": "a new one"}
    assert sweep(getattr(project, by), env="MY_TOKEN=") == {"MY_TOKEN": ""}
    assert sweep(getattr(project, by)) == {}


@pytest.mark.parametrize(
    ("words", "warns"),
    [
        ("--hub hf_" + "aB3" * 11, True),
        ("--api-key 0123456789abcdef", True),
        ("wandb.token=0123456789abcdef", True),
        ("--db postgres://me:0123456789abcdef@host/db", True),
        (f"--as {SECRET}", True),
        ("--commit 0123456789abcdef --max-tokens 100000000 --key {x} --eos-token end", False),
        ("--key keys/server2.pem --model task-specific-fine-tuning-2", False),
    ],
)
def test_a_token_in_the_command_is_warned_of_and_not_repeated(project, words, warns):
    command = f"python train.py {{x}} {words}"
    notices = plan_grid(Request(project.grid, command=command, env=f"MY_TOKEN={SECRET}")).notices
    assert ["looks like a token" in notice for notice in notices] == [True] * warns
    assert words.split()[-1] not in str(notices)


def test_a_file_that_holds_a_secret_is_never_shipped(project, sweep, monkeypatch):
    project.write("keys.txt", f"export MY_TOKEN={SECRET}")
    sweep(env_file="keys.txt")
    monkeypatch.setenv("MY_TOKEN", SECRET)
    for env in ("MY_TOKEN", None):
        with pytest.raises(InputError, match=r"keys\.txt holds the value of MY_TOKEN"):
            sweep(env=env)
    assert holding(project.out) == []


def test_sbatch_does_not_get_the_variables(tmp_path):
    files = job_files(Mock(options=[], setup=[]), "name", ["python"], [], ["MY_TOKEN"])
    for name, text in {"submit": files["submit"], "sbatch": "#!/bin/sh\nenv"}.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    variables = {"PATH": f"{tmp_path}:{os.defpath}", "MY_TOKEN": SECRET, "OTHER": "kept"}
    stored = subprocess.check_output([tmp_path / "submit"], env=variables, text=True)
    assert "OTHER=kept" in stored
    assert SECRET not in stored
