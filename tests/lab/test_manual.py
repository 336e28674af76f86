"""The docs' commands on real nodes, as they are written there."""

import shutil

import pandas as pd
import pytest

import rayrig as api
from provision.lab.lab import Lab
from tests.clouds.ec2 import running_ec2
from tests.docs.pages import commands
from tests.docs.reader import Reader
from tests.lab.clusters import NODES
from tests.lab.nodes import ssh
from tests.lab.slurm import slurm_file
from tests.sweeping import read_results


@pytest.mark.usefixtures("running_lab")
def test_a_lab_is_started_checked_broken_and_ended(tmp_path):
    reader, lab = Reader(tmp_path), Lab(tmp_path / "lab")
    try:
        reader.follow("docs/manual.md#rehearse-in-the-lab")
        reader.follow("docs/manual.md#name-the-nodes-and-check-them")
        assert reader.follow("docs/reference/cluster.md#the-lab").split()[-1] == "node1"
        reader.follow("docs/manual.md#finish")
        assert not lab.hub.pid
    finally:
        lab.stop()


def test_the_manual_leads_from_nodes_to_a_resumed_sweep(up_lab, tmp_path):
    reader, runs = Reader(tmp_path, up_lab), tmp_path / "runs"
    reader.follow("docs/manual.md#bring-the-cluster-up")
    reader.follow("docs/manual.md#write-a-sheet")

    reader.follow("docs/manual.md#run-the-sweep")
    assert reader.statuses("runs/grid") == ["done"] * 10

    reader.follow("docs/manual.md#read-the-results")
    written = {path.name for path in (runs / "grid").iterdir()}
    assert written >= {"report.html", "results.xlsx", "results.csv", "trials", "traces"}

    reader.follow("docs/manual.md#train-with-a-function")
    assert api.results(runs / "rates")["slope"].max() == pytest.approx(3, abs=0.05)

    reader.follow("docs/manual.md#leave-stop-and-resume")
    assert reader.statuses("runs/night") == ["done"] * 6
    assert (tmp_path / "comparison.html").exists()


@pytest.mark.long
def test_the_manual_goes_on_to_a_study_a_flow_and_down(up_lab, tmp_path):
    reader, runs = Reader(tmp_path, up_lab), tmp_path / "runs"
    reader.save_files("docs/manual.md#train-with-a-function")

    reader.follow("docs/manual.md#see-how-it-scales")
    table = pd.read_csv(runs / "rates-scaling/scaling.csv")
    assert table["workers"].tolist() == [1, 2]
    assert (table[["speedup", "efficiency"]] > 0).all(axis=None)

    for status in ("done", "skipped"):
        reader.follow("docs/manual.md#chain-steps-into-a-flow")
        assert pd.read_csv(runs / "flow/steps.csv")["status"].tolist() == [status] * 2

    down, _stop_the_shared_lab = commands("docs/manual.md#finish")
    reader.type(down)
    ssh(up_lab, "node0", "test -e /opt/rayrig/bin/in-env")
    assert not any(ssh(up_lab, node, "pgrep -x raylet", status=1) for node in NODES)


@pytest.mark.long
def test_the_readmes_ways_in_lead_to_one_cluster_and_run(up_lab, tmp_path):
    reader = Reader(tmp_path)
    shutil.copy(up_lab.inventory, tmp_path / "nodes.yml")
    api.write_synthetic_trace(tmp_path / "trace.csv")
    pd.DataFrame([{"dataset": "trace.csv", "epochs": 1}]).to_excel(
        tmp_path / "grid.xlsx", index=False
    )

    reader.follow("README.md#use")

    (result,) = read_results(tmp_path / "run")
    assert (result["status"], result["attempts"]) == ("done", "1")
    assert result["node"] in NODES


@pytest.mark.long
def test_plain_ansible_finds_the_collection_from_any_folder(up_lab, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    monkeypatch.setenv("ANSIBLE_SSH_CONTROL_PATH_DIR", str(up_lab.folder))
    reader = Reader(tmp_path)
    shutil.copy(up_lab.inventory, tmp_path / "nodes.yml")
    site, check, purge = commands("docs/reference/cluster.md#plain-ansible")

    for command in (site, check):
        assert reader.type(command).count(" changed=0 ") == len(NODES)
    reader.type(purge)
    ssh(up_lab, "node0", "test -e /opt/rayrig", status=1)


@pytest.mark.long
def test_other_work_is_traced(up_lab, tmp_path):
    Reader(tmp_path, up_lab).follow("docs/reference/results.md#resource-traces")

    for out in ("job", "past", "converted"):
        assert not api.traces(tmp_path / out, "atop").empty
        assert (tmp_path / out / "report.html").exists()


@pytest.mark.long
def test_the_manuals_sweep_rents_machines_and_gives_them_back(shared_lab, monkeypatch, tmp_path):
    in_a_cloud, _, _, _ = commands("docs/manual.md#use-other-machines")
    reader = Reader(tmp_path)
    reader.save_files("docs/manual.md#train-with-a-function")
    with running_ec2(monkeypatch, tmp_path, shared_lab) as ec2:
        ec2.file(count=2)
        reader.type(in_a_cloud)
        assert ec2.resources() == []
    assert reader.statuses("runs/cloud") == ["done"] * 6


@pytest.mark.long
def test_the_manuals_sweep_runs_under_slurm(slurm_lab, tmp_path):
    _, under_slurm, _, _ = commands("docs/manual.md#use-other-machines")
    reader = Reader(tmp_path)
    reader.save_files("docs/manual.md#train-with-a-function")
    slurm_file(slurm_lab, tmp_path)
    reader.type(under_slurm)
    assert reader.statuses("runs/slurm") == ["done"] * 6
