"""Sweeps under Debian's real slurmctld, slurmd and munge, by a user who has no sudo."""

import csv
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rayrig as api
from provision.backends import read_backend
from provision.converge.outcome import silent
from provision.slurm import software
from provision.slurm.login_node import LoginNode
from tests.command_line import rayrig, rayrig_json
from tests.lab.nodes import ssh, ssh_command, wait_until
from tests.lab.slurm import CORES, FOLDER, jobs, slurm_file, slurm_text
from tests.sweeping import Project, read_results

pytestmark = pytest.mark.long

LOOK_AROUND = """
import os, time

def train(params, trial):
    time.sleep(4)
    return {
        "score": params["x"],
        "cores": len(os.sched_getaffinity(0)),
        "gpu": int(os.environ["CUDA_VISIBLE_DEVICES"] or -1),
        "job": int(os.environ["SLURM_JOB_ID"]),
    }
"""
# The second row saves who it is, and ends only in a job other than the one that it began in.
OUTLASTS_ITS_JOB = """
import os, time

def train(params, trial):
    job = os.environ["SLURM_JOB_ID"]
    if params["x"] == 2:
        if not trial.checkpoint.exists():
            trial.checkpoint.write_text(job)
        while trial.checkpoint.read_text() == job:
            time.sleep(0.2)
    return {"score": params["x"], "job": int(job)}
"""


def rows(count, **columns):
    return [{"x": x, **columns} for x in range(1, count + 1)]


def column(project, name):
    return [result[name] for result in project.results()]


def leftovers(lab):
    look = "pgrep -u researcher -a 'ray|gcs|python|atop'; find /tmp -maxdepth 1 -name 'rayrig-*'"
    on_nodes = "".join(ssh(lab, node, look) for node in ("node1", "node2"))
    return on_nodes + ssh(lab, "node0", f"ls {FOLDER}/sweeps")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"partition": "bach"}, 'Did you mean "batch"?'),
        ({"cpus": 999}, f"batch: 2 nodes with {CORES} cpus"),
        ({"time": "2d"}, "time limit 1:00:00"),
        ({"options": "[--colour=red]"}, "--colour=red"),
        ({"folder": "/etc/rayrig"}, "You cannot write to /etc/rayrig"),
        ({"key": "missing"}, "refused the login"),
    ],
)
def test_what_slurm_would_refuse_is_said_before_anything_is_created(
    slurm_lab, tmp_path, settings, message
):
    project, before = Project(tmp_path, LOOK_AROUND, rows(1)), jobs(slurm_lab)
    backend = slurm_file(slurm_lab, tmp_path, **{"folder": "/shared/unused"} | settings)

    assert message in project.sweep("-i", backend, status=2).stderr

    assert not project.out.exists()
    assert jobs(slurm_lab) == before
    ssh(slurm_lab, "node0", "test ! -e /shared/unused")


def test_one_job_runs_the_sweep_within_its_allocation(slurm_lab, tmp_path):
    project = Project(tmp_path, LOOK_AROUND, rows(6))

    printed = project.sweep("-i", slurm_file(slurm_lab, tmp_path)).stderr

    (job,) = set(column(project, "job"))
    assert f"Slurm job {job} runs on node[1-2]" in printed
    assert jobs(slurm_lab)[job] == "COMPLETED"
    assert set(column(project, "node")) == {"node1", "node2"}
    assert set(column(project, "cores")) == {"1"}
    assert set(api.traces(project.out, "atop")["node"]) == {"node1", "node2"}
    assert "Ray's own" not in (project.out / "report.html").read_text()
    assert leftovers(slurm_lab) == ""


def test_a_study_uses_as_many_of_a_jobs_nodes_as_it_times(slurm_lab, tmp_path):
    project = Project(tmp_path, LOOK_AROUND, rows(2))
    options = {"workers": [1, 2], "repeats": 1, "trainer": f"{project.code}/train.py:train"}

    table = api.scale(project.grid, slurm_file(slurm_lab, tmp_path), out=project.out, **options)

    runs = [read_results(project.out / run) for run in table["run"]]
    assert [len({result["node"] for result in run}) for run in runs] == [1, 2]
    assert leftovers(slurm_lab) == ""


def test_two_sweeps_share_a_node_and_get_traces_without_atop(slurm_lab, tmp_path):
    """Each trial ends only once the other sweep's has begun, so both Rays are up together."""
    meet = """
    import pathlib, time

    def train(params, trial):
        pathlib.Path(f"/shared/here-{params['x']}").touch()
        while not pathlib.Path(f"/shared/here-{1 - params['x']}").exists():
            time.sleep(0.2)
        time.sleep(10)
        return {"score": 1}
    """
    backend = slurm_file(slurm_lab, tmp_path, nodes=1, atop=False, options="[--nodelist=node1]")
    projects = []
    for x in (0, 1):
        (tmp_path / str(x)).mkdir()
        projects.append(Project(tmp_path / str(x), meet, [{"x": x}], "--timeout", "4m"))
        projects[-1].sweep("-i", backend, "--detach")
    for project in projects:
        assert rayrig_json("attach", project.out)["done"] == 1
        for table in ("psutil", "ray"):
            assert set(api.traces(project.out, table)["node"]) == {"node1"}
        assert api.traces(project.out, "atop").empty


def test_a_sweep_saves_before_the_time_limit_and_goes_on_unattended(slurm_lab, tmp_path):
    project, before = Project(tmp_path, OUTLASTS_ITS_JOB, rows(2)), jobs(slurm_lab)
    project.sweep("-i", slurm_file(slurm_lab, tmp_path, time="2m"), "--detach")

    def new_jobs():
        return {job: state for job, state in jobs(slurm_lab).items() if job not in before}

    wait_until(lambda: list(new_jobs().values()) == ["COMPLETED"] * 2, seconds=300, pause=2)
    assert "goes on in the next job" in rayrig("attach", project.out).stderr
    assert column(project, "job") == list(new_jobs())
    assert column(project, "attempts") == ["1", "2"]


def test_stop_cancels_a_job_that_waits(slurm_lab, tmp_path):
    project = Project(tmp_path, LOOK_AROUND, rows(1))
    backend = slurm_file(slurm_lab, tmp_path, options="[--begin=now+1hour]")
    assert "waits in the queue" in project.sweep("-i", backend, "--detach").stderr
    assert "(BeginTime), to start at about" in rayrig("status", "-i", backend).stdout

    rayrig("stop", project.out)

    assert list(jobs(slurm_lab).values())[-1] == "CANCELLED"
    assert column(project, "status") == ["pending"]


def test_stop_cancels_a_job_that_runs_and_keeps_its_results(slurm_lab, tmp_path):
    project = Project(tmp_path, OUTLASTS_ITS_JOB, rows(2))
    project.sweep("-i", backend := slurm_file(slurm_lab, tmp_path), "--detach")
    (sweep,) = wait_until(lambda: rayrig_json("status", "-i", backend)["unfetched"], pause=5)
    assert rayrig_json(*sweep["command"].split()[1:])["done"] == 1

    rayrig("stop", project.out)

    assert jobs(slurm_lab)[column(project, "job")[0]] == "CANCELLED"
    assert column(project, "status") == ["done", "pending"]
    assert leftovers(slurm_lab) == ""
    (checkpoint,) = project.out.glob(".rayrig/checkpoints/*")
    assert checkpoint.read_text() == column(project, "job")[0]

    project.sweep("-i", backend)  # Without its checkpoint, it never ends.


def test_a_job_that_fails_is_explained_by_its_log(slurm_lab, tmp_path):
    project = Project(tmp_path, LOOK_AROUND, rows(1))
    backend = slurm_file(slurm_lab, tmp_path, setup="[module load cuda]")

    message = project.sweep("-i", backend, status=1).stderr

    assert "is FAILED" in message
    assert "module: command not found" in message


def test_on_the_login_node_a_sweep_keeps_to_the_gpus_that_it_was_given(slurm_lab, tmp_path):
    software.install(
        LoginNode(read_backend(slurm_file(slurm_lab, tmp_path))), silent
    )  # For Python.
    uv, repository = Path(sys.executable).with_name("uv"), Path(__file__).parents[2]
    subprocess.run([uv, "build", "-q", "--wheel", "-o", tmp_path, repository], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    receive = ssh_command(slurm_lab, "node0", f"cat >/shared/{wheel.name}")
    subprocess.run(receive, input=wheel.read_bytes(), check=True)
    files = {
        "train.py": LOOK_AROUND,
        "one.csv": "x,gpus\n1,1\n",
        "two.csv": "x,gpus\n1,2\n",
        "slurm.yml": slurm_text(nodes=1, gpus=1, options="[--nodelist=node1]"),
    }
    writes = (f"printf %s {shlex.quote(text)} >{name}" for name, text in files.items())
    enter = "set -e; mkdir -p /shared/project; cd /shared/project\n"
    install = f"""{FOLDER}/software/env/bin/python -m venv --system-site-packages /shared/venv
    export PIP_CERT=/etc/ssl/certs/ca-certificates.crt
    /shared/venv/bin/pip install -q --no-compile ../*.whl"""
    ssh(slurm_lab, "node0", "\n".join([enter, *writes, install]))
    sweep = enter + "/shared/venv/bin/rayrig sweep -i slurm.yml --trainer train.py:train 2>&1 "

    neighbour = "sbatch --parsable -w node1 --gres=gpu:1 -o /dev/null --wrap 'sleep 900'"
    neighbour = ssh(slurm_lab, "node0", neighbour)  # It takes the node's first GPU.
    wait_until(lambda: jobs(slurm_lab)[neighbour] == "RUNNING")
    try:
        ssh(slurm_lab, "node0", sweep + "one.csv")
        refusal = ssh(slurm_lab, "node0", sweep + "two.csv", status=2)
    finally:
        ssh(slurm_lab, "node0", f"scancel {neighbour}")

    table = ssh(slurm_lab, "node0", "cat /shared/project/runs/one/results.csv")
    (result,) = csv.DictReader(table.splitlines())
    assert (result["status"], result["gpu"]) == ("done", "1")
    assert "has 1 cpus, 1 gpus" in refusal
