"""Steering a sweep on real nodes. test_backend_contract.py edits a detached one on each backend."""

import time

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from tests.command_line import rayrig, rayrig_json
from tests.lab.nodes import ssh, wait_until
from tests.lab.slurm import one_node_slurm, slurm_file
from tests.steering import TRAINER, edit_and_cancel, scores
from tests.sweeping import Project


def test_a_row_is_added_and_a_trial_cancelled_and_no_other_starts_again(shared_lab, tmp_path):
    shared_lab.boot()
    edit_and_cancel(tmp_path, "-i", shared_lab.inventory)


def project_on(inventory, folder):
    project = Project(folder, TRAINER, [{"data": "one.txt"}, {"data": "two.txt"}], "-i", inventory)
    project.write("one.txt", "1")
    project.write("two.txt", "2")
    return project


def add_a_row(project, number):
    project.write("new.txt", str(number))
    project.set_rows([{"data": name} for name in ("one.txt", "two.txt", "new.txt")])


@pytest.mark.long
def test_a_slurm_job_that_waits_keeps_its_requests_for_its_start(up_lab, tmp_path):
    with one_node_slurm(up_lab, tmp_path):
        held = slurm_file(up_lab, tmp_path, folder="slurm", nodes=1, cpus=1, options="[--hold]")
        project = project_on(held, tmp_path)
        with project.launcher("--detach", "--deadline", "24s") as launcher:
            assert launcher.wait() == 0
            add_a_row(project, 3)
            assert "has the request" in project.sweep("--detach", "--deadline", "1h").stderr
            assert rayrig_json("cancel", project.out, 2, 3)["pending"]
            with Journal(SweepFolder(project.out)) as journal:
                time.sleep(max(0, journal.job().rules.stop_at - time.time()))
            assert "is running" in rayrig("report", project.out).stderr

            ssh(up_lab, "node0", "sudo scontrol release $(sudo squeue -ho %i)")
            rayrig("attach", project.out)
    assert [(result["status"], result["attempts"]) for result in project.results()] == [
        ("stopped", "0"),
        ("stopped", "0"),
        ("done", "1"),
    ]
    assert (project.out / "input/grid.csv").read_text() == project.grid.read_text()


@pytest.mark.long
def test_an_edit_and_a_cancel_outlast_a_power_cut_of_the_head(up_lab, tmp_path):
    project = project_on(up_lab.inventory, tmp_path)
    with project.launcher("--detach") as launcher:
        assert launcher.wait() == 0
        wait_until(lambda: scores(project) == {2: 1, 3: 2}, pause=1)
        add_a_row(project, 4)
        project.sweep("--detach")
        rayrig("cancel", project.out, 2)

        up_lab.kill("node0")
        try:
            assert "out of reach" in rayrig("cancel", project.out, 3, status=1).stderr
        finally:
            up_lab.boot("node0")

        def has_resumed():
            with Journal(SweepFolder(project.out)) as journal:
                return len(scores(project)) == 3 and 2 in {
                    a.number for a in journal.latest().values()
                }

        wait_until(has_resumed, pause=1)
        assert scores(project) == {2: 1, 3: 2, 4: 4}
        rayrig("cancel", project.out, "3-4")
        rayrig("attach", project.out)
    first, second, _ = results = project.results()
    assert {result["status"] for result in results} == {"stopped"}
    assert (first["attempts"], second["attempts"]) == ("1", "2")
