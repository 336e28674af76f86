"""rayrig works away from its checkout: playbooks, locks and pages travel in the package."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

from tests.sweeping import Project

CHECKOUT = Path(__file__).parents[2]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def install(source, folder):
    uv, environment = find_uv_bin(), folder / "environment"
    if source == "wheel":
        run(uv, "build", "--wheel", "--out-dir", folder, CHECKOUT)
    requirement = next(folder.glob("*.whl")) if source == "wheel" else f"git+{CHECKOUT.as_uri()}"
    run(uv, "venv", "--python", sys.executable, environment)
    run(uv, "pip", "install", "-p", environment, "-c", CHECKOUT / "requirements.lock", requirement)
    return environment / "bin" / "rayrig"


@pytest.mark.parametrize("source", ["wheel", pytest.param("git", marks=pytest.mark.long)])
def test_up_and_sweep_work_once_installed(up_lab, tmp_path, source):
    rayrig = install(source, tmp_path)
    assert not list((tmp_path / "environment").glob("lib/*/site-packages/tensorflow"))
    up = json.loads(run(rayrig, "up", "-i", up_lab.inventory, "--json", cwd=tmp_path))
    assert (up["changed"], [node["alive"] for node in up["nodes"]]) == (0, [True] * 3)

    playbook = (rayrig.with_name("ansible-playbook"), "-i", up_lab.inventory, "rayrig.cluster.site")
    options = {"env": os.environ | {"LC_ALL": "C.UTF-8"}, "stdin": subprocess.DEVNULL}
    assert "Configure Ray" in run(*playbook, "--list-tasks", cwd=tmp_path, **options)

    project = Project(tmp_path, "def train(params): return {'y': params['x']}", [{"x": 7}])
    run(rayrig, *project.arguments("-i", up_lab.inventory), cwd=tmp_path)
    assert [result["y"] for result in project.results()] == ["7"]
    assert (project.out / "report.html").exists()


@pytest.mark.long
def test_tensorflow_is_fetched_when_the_built_in_trainer_first_needs_it(tmp_path, monkeypatch):
    rayrig = install("wheel", tmp_path)
    monkeypatch.setenv("UV_CACHE_DIR", run(find_uv_bin(), "cache", "dir").strip())
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    run(
        rayrig.with_name("python"),
        "-c",
        "import rayrig; rayrig.write_synthetic_trace('t.csv')",
        cwd=tmp_path,
    )
    (tmp_path / "grid.csv").write_text("dataset,epochs,units\nt.csv,1,8\n")
    assert json.loads(run(rayrig, "sweep", "grid.csv", "--json", cwd=tmp_path))["done"] == 1
