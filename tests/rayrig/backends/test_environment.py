"""The built-in trainer's environment on this machine."""

import os
import platform
import subprocess

import pytest
from uv import find_uv_bin

from playbooks.controller import conda
from rayrig import write_synthetic_trace
from tests.docs.pages import ROOT
from tests.sweeping import read_results


@pytest.mark.long
@pytest.mark.ray
@pytest.mark.downloads
def test_word2vec_trains_when_rayrig_runs_on_python_3_14(tmp_path):
    machine, python = platform.machine(), tmp_path / "env/bin/python"
    (listed := tmp_path / "conda.txt").write_text(conda.explicit_list(["python=3.14"], machine))
    create = [conda.micromamba(machine), "create", "-yq", "--no-rc", "--no-pyc", "-f", listed]
    subprocess.run([*create, "-r", tmp_path / "conda", "-p", tmp_path / "env"], check=True)
    subprocess.run([find_uv_bin(), "pip", "install", "-q", "-p", python, ROOT], check=True)
    write_synthetic_trace(tmp_path / "trace.csv")
    (grid := tmp_path / "grid.csv").write_text("dataset,word2vec,epochs\ntrace.csv,yes,1\n")
    uv_cache = subprocess.check_output([find_uv_bin(), "cache", "dir"], text=True).strip()
    caches = {"XDG_CACHE_HOME": str(tmp_path / "cache"), "UV_CACHE_DIR": uv_cache}

    sweep = [python, "-m", "rayrig", "sweep", grid, "--out", tmp_path / "run"]
    subprocess.run(sweep, cwd=tmp_path, env=os.environ | caches, check=True)

    assert [result["status"] for result in read_results(tmp_path / "run")] == ["done"]
