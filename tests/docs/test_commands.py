"""The docs' commands that need no nodes. tests/lab/test_manual.py has the others."""

import subprocess
import sys

import pytest
import yaml

from tests.clouds.accounts import use_dummy_account
from tests.clouds.seaweed import running_seaweed
from tests.command_line import rayrig, rayrig_json
from tests.docs.pages import commands
from tests.docs.reader import Reader
from tests.outside_ray import outside_ray
from tests.sheets import write


def test_kuberay_writes_a_manifest_and_its_images_recipe(tmp_path):
    Reader(tmp_path).follow("docs/reference/backends.md#kubernetes")

    documents = yaml.safe_load_all((tmp_path / "cluster.yaml").read_text())
    assert "RayCluster" in [document["kind"] for document in documents]
    assert (tmp_path / "image/Dockerfile").exists()


def test_the_ignore_file_leaves_files_out_and_takes_them_back(tmp_path):
    Reader(tmp_path).follow("docs/reference/project.md#leaving-files-out-and-taking-them-back-in")
    wanted = {"data/a.csv", "checkpoints/base.pt", "train.py"}
    unwanted = {"docs/plan.txt", "notes.ipynb", "checkpoints/last.pt"}
    for name in (*wanted, *unwanted):
        write(tmp_path / name, "def train(params): ...")
    write(tmp_path / ".gitignore", "data/\ncheckpoints/\n")
    write(tmp_path / "grid.csv", "x\n1\n")

    plan = rayrig_json("plan", "grid.csv", "--trainer", "train.py", cwd=tmp_path)

    assert {file["path"] for file in plan["files"]} & (wanted | unwanted) == wanted


def test_a_sweep_takes_every_option_of_the_settings_file(tmp_path):
    Reader(tmp_path).follow("docs/reference/project.md#options-in-a-file")
    write(tmp_path / "grid.csv", "x\n1\n")

    refusal = rayrig("sweep", "grid.csv", cwd=tmp_path, status=2).stderr  # It lacks their files.

    assert "From pyproject.toml: trainer, requirements, inventory, metric, keep." in refusal


@pytest.mark.long
@pytest.mark.ray
def test_a_script_sweeps_its_own_function(tmp_path):
    (reader := Reader(tmp_path)).follow("docs/reference/python.md#a-sweep-in-a-notebook")

    assert reader.statuses("runs/train") == ["done"] * 4


@pytest.mark.long
@pytest.mark.ray
def test_logs_follows_a_detached_sweep(tmp_path):
    try:
        printed = Reader(tmp_path).follow("docs/reference/watching.md#a-trials-output")
    finally:
        rayrig("stop", tmp_path / "runs/rates")

    assert printed.count("] epoch ") == 4 + 6


@pytest.mark.long
def test_pip_installs_the_command_and_tensorflow(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / ".venv"], check=True)
    reader = Reader(tmp_path, programs=tmp_path / ".venv/bin")
    reader.clone()

    reader.follow("docs/manual.md#manual")

    assert "sweep" in reader.type(".venv/bin/rayrig --help")
    assert list(tmp_path.glob(".venv/lib/*/site-packages/tensorflow"))


@pytest.mark.long
def test_make_sets_up_a_fresh_clone_for_the_demo_and_the_tests(tmp_path, monkeypatch):
    monkeypatch.setenv("MAKEFLAGS", "ARGS=tests/docs/test_pages.py")  # Not this whole suite again.
    reader = Reader(tmp_path)
    reader.clone()

    printed = reader.follow("README.md#rayrig")

    assert reader.statuses("runs/demo") == ["done"] * 6
    assert (tmp_path / "runs/demo/report.html").exists()
    assert " passed in " in printed


@pytest.mark.long
def test_the_manuals_sweep_runs_on_a_running_ray(tmp_path, monkeypatch):
    _, _, on_a_ray, _ = commands("docs/manual.md#use-other-machines")
    reader = Reader(tmp_path)
    reader.save_files("docs/manual.md#train-with-a-function")
    with outside_ray() as ray:
        monkeypatch.setenv("RAY_AUTH_TOKEN", ray.token)
        assert "http://127.0.0.1:8265" in on_a_ray
        reader.type(on_a_ray.replace("http://127.0.0.1:8265", ray.url))
    assert reader.statuses("runs/ray") == ["done"] * 6


@pytest.mark.long
def test_the_manuals_sweep_keeps_its_run_folder_in_a_bucket(
    tmp_path, tmp_path_factory, monkeypatch
):
    _, _, _, to_a_bucket = commands("docs/manual.md#use-other-machines")
    reader = Reader(tmp_path)
    reader.save_files("docs/manual.md#train-with-a-function")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("data")))
    with running_seaweed(tmp_path_factory.mktemp("seaweed")) as s3:
        use_dummy_account(monkeypatch, tmp_path, s3.endpoint)
        reader.type(to_a_bucket)
        assert s3.keys("rates") >= {"report.html", "results.csv"}
        assert s3.get("rates/results.csv").count(b",done,") == 6
