"""Work on a head comes home, whatever happens to its run folder, its disks or the cluster."""

import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import openpyxl
import pytest

import rayrig as api
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.lab.faults import in_mounts_of
from tests.lab.nodes import ssh, wait_until
from tests.sweeping import Project, read_results

SWEEPS = "/opt/rayrig/sweeps"
TRAINER = """
    import os, time

    def train(params, trial):
        resumed = trial.checkpoint.exists() and trial.checkpoint.read_text()
        if params["x"] == 1 and not resumed:
            trial.checkpoint.write_text("half way")
            while not os.path.exists(params["gate"]):
                time.sleep(0.1)
        (trial.dir / "model").write_bytes(bytes(200_000))
        return {"score": params["x"], "resumed": resumed}
"""


def half_done(lab, folder):
    """A detached sweep with one result on the head, and one trial that waits at its checkpoint."""
    gate = f"/dev/shm/{folder.name}-{os.getpid()}"
    rows = [{"x": x, "gate": gate, "node": "node1"} for x in range(2)]
    project = Project(folder, TRAINER, rows, "-i", lab.inventory, "--slots", 2)
    project.sweep("--detach")
    saved = f"ls {SWEEPS}/*/.rayrig/checkpoints/* && ls {SWEEPS}/*/trials/*/model"
    wait_until(lambda: "model" in ssh(lab, "node0", saved, status=None))
    return project, gate


def unfetched(lab):
    return rayrig_json("status", "-i", lab.inventory)["unfetched"]


def statuses(out):
    return [result["status"] for result in read_results(out)]


def test_a_deleted_run_folder_is_made_anew_and_resumes_from_its_checkpoint(up_lab, tmp_path):
    project, _ = half_done(up_lab, tmp_path)
    shutil.rmtree(project.out)
    shutil.rmtree(project.code)
    (sweep,) = wait_until(lambda: api.status(up_lab.inventory)[0].unfetched)
    assert (sweep.folder, sweep.results) == (str(project.out), 1)
    assert sweep.command in rayrig("status", "-i", up_lab.inventory).stdout

    assert "new folder" in rayrig(*sweep.command.split()[1:]).stderr
    new = Path(sweep.into)
    assert (statuses(new), unfetched(up_lab)) == (["done", "running"], [])
    assert (new / "trials" / read_results(new)[0]["trial"] / "model").stat().st_size == 200_000
    assert (new / "input/grid.csv").exists()

    rayrig("stop", new)
    rayrig("sweep", new, "-i", up_lab.inventory)
    assert read_results(new)[1]["resumed"] == "half way"
    assert list(new.glob(".rayrig/checkpoints/*")) == []


@pytest.mark.long
def test_report_tells_of_a_silent_head_and_attach_goes_on_when_it_is_back(up_lab, tmp_path):
    project, _ = half_done(up_lab, tmp_path)
    wait_until(lambda: rayrig_json("report", project.out)["done"] == 1)
    up_lab.kill("node0")
    try:
        told = rayrig("report", project.out, status=1)
        assert "running" not in told.stdout + told.stderr
        assert statuses(project.out) == ["done", "pending"]
    finally:
        up_lab.boot()
    rayrig("attach", project.out)
    assert statuses(project.out) == ["done", "done"]


@contextmanager
def small_disk(lab, node):
    """Under the node's sweeps. Its real disk is this machine's, which must not be filled."""
    assert in_mounts_of(lab, node, f"mount -t tmpfs -o size=16m,mode=777 small {SWEEPS}")
    try:
        yield
    finally:
        in_mounts_of(lab, node, f"umount -l {SWEEPS}")


@pytest.mark.long
@pytest.mark.parametrize("node", ["node0", "node1"])
def test_a_full_disk_is_said_while_it_lasts(up_lab, tmp_path, node):
    log = tmp_path / "log"
    with small_disk(up_lab, node), log.open("w") as file:
        project, gate = half_done(up_lab, tmp_path)
        with subprocess.Popen([RAYRIG, "attach", project.out], stderr=file) as attach:
            try:
                wait_until(log.read_text)
                ssh(up_lab, node, f"head -c 17M /dev/zero >{SWEEPS}/filler", status=1)
                ssh(up_lab, "node1", f"touch {gate}")
                wait_until(lambda: re.search(f"{node} .*is full", log.read_text()))
                assert f"{node} is full" in rayrig("status", "-i", up_lab.inventory).stdout
            finally:
                ssh(up_lab, node, f"rm {SWEEPS}/filler")
            assert attach.wait(300) == 0


@pytest.mark.long
def test_a_purge_fetches_first_and_destroys_nothing_if_it_cannot(up_lab, tmp_path):
    project, _ = half_done(up_lab, tmp_path)
    purge = ["down", "--purge", "-i", up_lab.inventory]
    ssh(up_lab, "node0", f"chmod -x {SWEEPS}/*/control")
    assert "--no-fetch" in rayrig(*purge, status=1).stderr
    ssh(up_lab, "node0", f"chmod +x {SWEEPS}/*/control")
    assert len(rayrig_json("status", "-i", up_lab.inventory)["sweeps"]) == 1

    shutil.rmtree(project.out)
    project.set_rows([{"x": 5}])
    project.sweep()  # The folder now holds another sweep.
    (new,) = map(Path, rayrig_json(*purge)["fetched"])
    ssh(up_lab, "node0", f"test -e {SWEEPS}", status=1)
    assert (statuses(project.out), statuses(new)) == (["done"], ["done", "pending"])
    assert (new / "report.html").exists()
    assert openpyxl.load_workbook(new / "results.xlsx").active["A1"].value == "x"
    assert [file.read_text() for file in new.glob(".rayrig/checkpoints/*")] == ["half way"]
