"""The main job on real nodes."""

import os
import re
import shutil
import signal
from collections import Counter
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import rayrig as api
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from tests.command_line import rayrig, rayrig_json
from tests.lab.nodes import ssh, wait_until
from tests.sheets import CLASSIC_HEADER, classic_row, write_workbook
from tests.sweeping import Project, moment, read_results

NODES = ("node0", "node1", "node2")
HEADER = "Probe DS n_steps Epochs Batch_size Embed_Dim hidden Optimizer LR Model"


def read_job(out):
    with Journal(SweepFolder(out)) as journal:
        return journal.job().id


def write_classic_sheet(path, dataset):
    workbook = openpyxl.Workbook()
    sheet = workbook.active
    sheet.title = "Tests"
    sheet.append(["Models: 1/2 LSTM, 3/4 CNN, 5/6 RNN, 7/8 GRU"])
    sheet.append(["InitTest", 5])
    sheet.append(["LastTest", 8])
    sheet.append([])
    sheet.append(HEADER.split())
    for model in range(1, 10):
        sheet.append([model, dataset, 4, 4, 64, 16, 32, "Adam", "0,02", min(model, 8)])
    workbook.save(path)


def test_one_command_takes_a_classic_sheet_to_results_and_traces(shared_lab, tmp_path):
    shared_lab.boot()
    api.write_synthetic_trace(tmp_path / "trace.xlsx")
    write_classic_sheet(tmp_path / "grid.xlsx", "trace.xlsx")
    out = tmp_path / "run"

    rayrig("sweep", tmp_path / "grid.xlsx", "-i", shared_lab.inventory, "--out", out, "--slots", 1)

    results = read_results(out)
    assert [result["status"] for result in results] == ["done"] * 4
    assert len({result["node"] for result in results}) > 1
    for result in results:
        assert float(result["val_accuracy"]) > float(result["markov"])
        for name in ("log.txt", "curve.csv", "model.keras"):
            assert (out / "trials" / result["trial"] / name).stat().st_size > 0
    first = min(moment(result, "started") for result in results)
    last = max(moment(result, "finished") for result in results)
    for node in NODES:
        assert list((out / "traces" / node).rglob("*.atop"))
        for monitor in ("atop", "netdata"):
            times = pd.read_parquet(out / "traces" / node / f"{monitor}.parquet")["time"]
            # A row's time is the end of its interval, which is five seconds at most.
            assert times.min().timestamp() - 5 < first < last < times.max().timestamp() + 5
    assert "node2" in (out / "report.html").read_text()
    left = f"find /opt/rayrig/sweeps /opt/rayrig/on-start -name '*{read_job(out)}' 2>&1"
    # The scheduler clears the nodes after it has told of the end.
    wait_until(lambda: not any(ssh(shared_lab, node, left, status=None) for node in NODES))


def test_a_classic_sheet_with_copy_beats_the_baselines_on_movr(up_lab, public_traces, tmp_path):
    rows = [[*classic_row(n, n, str(public_traces / "movr.csv")), "yes"] for n in (1, 8)]
    rows[1][CLASSIC_HEADER.index("Epochs")] = "2 | 3"
    write_workbook(tmp_path / "grid.xlsx", Tests=[[*CLASSIC_HEADER, "copy"], *rows])
    out = tmp_path / "run"

    rayrig("sweep", tmp_path / "grid.xlsx", "-i", up_lab.inventory, "--out", out, "--slots", 1)

    results = read_results(out)
    assert [result["verdict"].split(" by ")[0] for result in results] == ["beats repeat_last"] * 3
    assert sorted(result["inherited_epochs"] for result in results) == ["0", "0", "2"]


GATED = """
    import pathlib, socket, time

    def train(params, trial):
        gate = pathlib.Path(params["gate"])
        with open(f"{gate}.ledger", "a") as ledger:
            print(params["x"], file=ledger)
        while params["gated"] and not gate.exists():
            time.sleep(0.1)
        (trial.dir / "host").write_text(socket.gethostname())
        return {"score": params["x"]}
"""


def gated_project(tmp_path, *rows):
    """Trials that note their start and, if gated, wait for a file on their node."""
    gate = f"/var/tmp/{tmp_path.name}-{os.getpid()}"
    rows = [{"x": x, "gate": gate, **row} for x, row in enumerate(rows)]
    return Project(tmp_path, GATED, rows), gate


@pytest.mark.long
def test_a_sweep_goes_on_without_its_launcher_and_resumes_from_its_folder_alone(up_lab, tmp_path):
    project, gate = gated_project(tmp_path, *[{"gated": 0}] * 2, *[{"gated": 1}] * 3)

    def standing():
        return rayrig_json("report", project.out)

    with project.launcher("-i", up_lab.inventory, "--slots", 1) as launcher:
        wait_until(lambda: (project.out / "results.csv").exists())
        os.killpg(launcher.pid, signal.SIGKILL)
        wait_until(lambda: (now := standing())["done"] == 2 and now["running"] == 3)
        (sweep,) = rayrig_json("status", "-i", up_lab.inventory)["sweeps"]
        assert (sweep["done"], sweep["total"]) == (2, 5)
        assert sorted(trial["node"] for trial in sweep["running"]) == ["node0", "node1", "node2"]
        ssh(up_lab, "node1", f"touch {gate}")
        wait_until(lambda: standing()["done"] == 3)
        rayrig("stop", project.out)
    before = {result["trial"]: result for result in project.results() if result["status"] == "done"}
    for trial, result in before.items():
        assert (project.out / "trials" / trial / "host").read_text() == result["node"]

    shutil.rmtree(project.code)
    project.out = project.out.rename(tmp_path / "moved")
    Path(gate).touch()
    rayrig("sweep", project.out)
    assert len(Path(f"{gate}.ledger").read_text().split()) == 2
    for path in (gate, f"{gate}.ledger"):
        Path(path).unlink()
    for result in project.results():
        assert result["finished"] == before.get(result["trial"], result)["finished"]
        assert (result["node"] == "local") == (result["trial"] not in before)


def runs_on(lab, node, gate):
    return ssh(lab, node, f"cat {gate}.ledger", status=None).split()


@pytest.mark.long
def test_a_node_that_comes_late_gets_work(up_lab, tmp_path):
    project, gate = gated_project(tmp_path, *[{"gated": 1}] * 3)
    up_lab.kill("node2")
    try:
        started = project.sweep("-i", up_lab.inventory, "--slots", 1, "--detach")
        assert "node2" in started.stderr
        wait_until(lambda: runs_on(up_lab, "node0", gate) and runs_on(up_lab, "node1", gate))
        up_lab.boot("node2")
        wait_until(lambda: runs_on(up_lab, "node2", gate))
    finally:
        rayrig("stop", project.out)


def test_a_sweep_outlives_its_head_and_keeps_what_the_workers_did_meanwhile(up_lab, tmp_path):
    project, gate = gated_project(tmp_path, *[{"gated": 1}] * 3)

    def runs():
        return [x for node in NODES for x in runs_on(up_lab, node, gate)]

    with (project.code / "train.py").open("a") as trainer:
        trainer.write('\nimport os\nassert os.environ["HUB_TOKEN"].endswith("4f9a")\n')
    options = ["--slots", 1, "--env", "HUB_TOKEN=hub_x7Kq2mZp4f9a", "--detach"]

    with project.launcher("-i", up_lab.inventory, *options) as launcher:
        assert launcher.wait() == 0
        wait_until(lambda: len(runs()) == 3, pause=2)
        first = runs()
        ray_status = "/opt/rayrig/bin/in-env ray status"
        wait_until(lambda: re.search(r" ([1-9][\d.]+)/\1 CPU", ssh(up_lab, "node1", ray_status)))

        up_lab.kill("node0")
        for node in ("node1", "node2"):
            ssh(up_lab, node, f"touch {gate}")
        up_lab.boot("node0")
        ssh(up_lab, "node0", f"touch {gate}")
        wait_until(lambda: len(runs()) > 3, pause=2)  # With no command from here.
        rayrig("attach", project.out)

    assert [result["status"] for result in project.results()] == ["done"] * 3
    assert Counter(runs()) == Counter([*first, first[0]]), "only the head's own is redone"
