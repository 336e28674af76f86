"""Sweeps through the Jobs API of a real Ray that rayrig did not start."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import rayrig as api
from provision.ray_jobs.address import RayAddress
from provision.ray_jobs.api import JobsApi
from provision.ray_jobs.preflight import OLDEST_RAY
from provision.ray_jobs.remote_commands import PART_BYTES
from tests.command_line import rayrig, rayrig_json
from tests.lab.nodes import wait_until
from tests.outside_ray import FAKE_HEAD_NODE_ID, fake_cloud, free_port, outside_ray
from tests.sweeping import Project

pytestmark = pytest.mark.ray

SQUARE = """
def train(params, trial):
    (trial.dir / "model.bin").write_bytes(bytes(range(256)) * params["x"])
    return {"score": params["x"] ** 2}
"""
GATED = """
import pathlib, time

def train(params, trial):
    resumed = trial.checkpoint.exists()
    trial.checkpoint.touch()
    pathlib.Path({gate!r} + str(params["x"])).touch()
    while not all(pathlib.Path({gate!r} + x).exists() for x in "23"):
        time.sleep(0.1)
    time.sleep(1)  # In which the others' checkpoints reach the head.
    while params["x"] > 1 and not pathlib.Path({gate!r}).exists():
        time.sleep(0.1)
    return {{"score": params["x"], "resumed": int(resumed)}}
"""
ROWS = [{"x": 1}, {"x": 2}, {"x": 3}]


@pytest.fixture(scope="module")
def running_ray():
    with outside_ray("--num-cpus=2") as ray:
        yield ray


@pytest.fixture
def ray(running_ray, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", running_ray.token)
    return running_ray


def column(project, name):
    return [result[name] for result in project.results()]


def environment_with(folder, *requirements):
    """The programs of a new environment, such as a stranger's image has."""
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "-q", "--seed", "-p", sys.executable, folder], check=True)
    # Without bytecode, an older Ray's dashboard misses its fixed time to start.
    install = [uv, "pip", "install", "-q", "--compile-bytecode", "-p", folder]
    subprocess.run([*install, *requirements], check=True)
    return folder / "bin"


@pytest.mark.long
def test_a_sweep_needs_only_the_address_and_its_token(ray, tmp_path):
    project = Project(tmp_path, SQUARE, ROWS)

    printed = project.sweep("-i", ray.url)

    assert column(project, "score") == ["1", "4", "9"]
    for x, trial in enumerate(column(project, "trial"), start=1):
        assert (project.out / "trials" / trial / "model.bin").read_bytes() == bytes(range(256)) * x
    traces = api.traces(project.out, "ray")
    assert set(traces["node"]) == set(column(project, "node"))
    assert 0 < traces["memory_used_mb"].max() < traces["memory_total_mb"].min()
    assert "Ray's own node metrics" in (project.out / "report.html").read_text()

    jobs = ray.jobs()
    assert {job["status"] for job in jobs} == {"SUCCEEDED"}
    assert not any(Path("/tmp", job["submission_id"]).exists() for job in jobs)
    assert not list(ray.home.glob("session_latest/logs/rayrig-*"))
    assert ray.token not in printed.stdout + printed.stderr + json.dumps(jobs)
    files = filter(Path.is_file, project.out.rglob("*"))
    assert not any(ray.token.encode() in file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("token", "message"),
    [("", "asks for a token"), ("wrong", "refuses the token in RAY_AUTH_TOKEN")],
)
def test_without_the_right_token_nothing_is_created(ray, tmp_path, monkeypatch, token, message):
    project, before = Project(tmp_path, SQUARE, ROWS), ray.jobs()
    monkeypatch.setenv("RAY_AUTH_TOKEN", token)
    monkeypatch.setenv("HOME", str(tmp_path))

    with pytest.raises(api.InputError, match=message):
        api.sweep(project.grid, ray.url, out=project.out, trainer=f"{project.code}/train.py:train")

    assert not project.out.exists()
    assert len(ray.jobs()) == len(before)


@pytest.mark.long
def test_a_detached_sweep_is_listed_stopped_and_resumed(ray, tmp_path):
    gate = tmp_path / "gate"
    project = Project(tmp_path, GATED.format(gate=str(gate)), ROWS, "-i", ray.url, "--slots", 3)
    project.sweep("--detach")
    (sweep,) = wait_until(lambda: rayrig_json("status", "-i", ray.url)["unfetched"])
    assert rayrig_json(*sweep["command"].split()[1:])["done"] == sweep["results"] == 1
    status = rayrig_json("status", "-i", ray.url)
    assert (len(status["jobs"]), status["unfetched"]) == (1, [])

    rayrig("stop", project.out)
    first = project.results()[0]
    assert column(project, "status") == ["done", "pending", "pending"]
    assert rayrig_json("status", "-i", ray.url)["jobs"] == []

    gate.touch()
    project.sweep()
    assert column(project, "status") == ["done"] * 3
    assert column(project, "resumed") == ["0", "1", "1"]
    assert project.results()[0]["finished"] == first["finished"]


@pytest.mark.long
def test_a_job_that_rays_owner_stops_gives_what_had_finished(ray, tmp_path):
    project = Project(tmp_path, GATED.format(gate=str(tmp_path / "gate")), ROWS, "--slots", 3)
    with project.launcher("-i", ray.url) as launcher:
        results = project.out / "results.csv"
        wait_until(lambda: results.exists() and "done" in column(project, "status"))
        (job,) = rayrig_json("status", "-i", ray.url)["jobs"]
        stop = [Path(sys.executable).with_name("ray"), "job", "stop", job["name"]]
        subprocess.run([*stop, "--address", ray.url], check=True, capture_output=True)
        assert launcher.wait(120) == 1
    assert column(project, "status") == ["done", "pending", "pending"]
    assert len(list(project.out.glob(".rayrig/checkpoints/*"))) == 2


@pytest.mark.long
def test_a_study_tells_of_other_jobs_and_is_refused_more_nodes_than_there_are(ray, tmp_path):
    project, others = Project(tmp_path, SQUARE, ROWS), JobsApi(RayAddress(ray.url))
    study = ["scale", project.grid, "--trainer", "train.py:train", "--out", project.out]
    others.submit("a-colleagues", "sleep 600", {})
    try:
        message = rayrig(*study, "-i", ray.url, "--workers", 2, status=2, cwd=project.code).stderr
    finally:
        others.stop("a-colleagues")
    assert "Other jobs run on this Ray: a-colleagues." in message
    assert "on 2 nodes: only 1 are alive" in message


@pytest.mark.long
def test_files_beyond_rays_upload_limit_go_there_and_back(ray, tmp_path):
    copy = """
    import shutil

    def train(params, trial):
        shutil.copy(params["data"], trial.dir / "copy")
        return {"score": 1}
    """
    project = Project(tmp_path, copy, [{"data": "large.bin"}])
    (project.code / "large.bin").write_bytes(content := os.urandom(2 * PART_BYTES + 1))

    project.sweep("-i", ray.url)

    returned = (project.out / "trials" / column(project, "trial")[0] / "copy").read_bytes()
    assert hashlib.sha256(returned).digest() == hashlib.sha256(content).digest()


@pytest.mark.long
def test_the_oldest_ray_gets_the_packages_that_it_lacks(tmp_path, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "of some other cluster")
    programs = environment_with(tmp_path / "env", f"ray[default]=={OLDEST_RAY}.*", "click<8.3")
    project = Project(tmp_path, "import six\n" + SQUARE, ROWS)
    with outside_ray("--num-cpus=2", programs=programs, token=False) as ray:
        backend = tmp_path / "ray.yml"
        backend.write_text(f"ray:\n  address: {ray.url}\n  pip_packages: [six]\n")
        assert "Ray installs msgspec==" in project.sweep("-i", backend).stderr
    assert column(project, "score") == ["1", "4", "9"]


@pytest.mark.long
def test_an_older_ray_is_explained_and_given_no_job(tmp_path):
    programs = environment_with(tmp_path / "env", "ray[default]==2.40.0", "click<8.3")
    project = Project(tmp_path, SQUARE, ROWS)
    with outside_ray(programs=programs, token=False) as ray:
        message = project.sweep("-i", ray.url, status=2).stderr
        assert ray.jobs() == []
    assert "runs Ray 2.40.0" in message
    assert f"needs {OLDEST_RAY} or later" in message
    assert not project.out.exists()


@pytest.mark.long
def test_rays_autoscaler_adds_the_worker_that_a_row_needs(tmp_path, monkeypatch):
    """As with `rayrig kuberay`: a head without CPUs, and no worker until there is work."""
    head, port = FAKE_HEAD_NODE_ID, free_port()
    config = fake_cloud(f"127.0.0.1:{port}", gpu={"CPU": 1, "GPU": 1})
    (path := tmp_path / "cluster.yml").write_text(json.dumps(config))
    project = Project(tmp_path, SQUARE, [row | {"gpus": 1} for row in ROWS])
    with outside_ray(
        *("--num-cpus=0", f"--port={port}", f"--autoscaling-config={path}"),
        RAY_FAKE_CLUSTER="1",
        RAY_enable_autoscaler_v2="1",
        RAY_CLOUD_INSTANCE_ID=head,
        RAY_OVERRIDE_NODE_ID_FOR_TESTING=head,
    ) as ray:
        monkeypatch.setenv("RAY_AUTH_TOKEN", ray.token)
        project.sweep("-i", ray.url, "--deadline", "3m")
    assert column(project, "score") == ["1", "4", "9"]
