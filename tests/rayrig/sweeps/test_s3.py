"""Grids, data and run folders on a real S3 server."""

import csv
import io
import json
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

import rayrig as api
from mltasks.engine.entries import JobState, Notice
from mltasks.engine.journal import Journal
from mltasks.engine.worker.downloads import downloads_of, fetch_stored
from mltasks.flows import plan_flow
from mltasks.planning import PlanOptions, make_plan
from mltasks.record import Attempt
from mltasks.s3.finder import links_to
from rayrig.sweeps.request import Request, new_job
from rayrig.sweeps.s3 import Mirror
from rayrig_common.errors import InputError
from tests.clouds.accounts import AWS_SECRET, use_dummy_account
from tests.clouds.seaweed import BUCKET, running_seaweed
from tests.command_line import RAYRIG, rayrig
from tests.flowing import FlowProject
from tests.lab.nodes import wait_until
from tests.sweeping import Project

READER = "def train(params):\n    return {'size': len(open(params['data']).read())}"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_seaweed(tmp_path_factory.mktemp("seaweed")) as server:
        yield server


@pytest.fixture
def s3(server, monkeypatch, tmp_path):
    use_dummy_account(monkeypatch, tmp_path, server.endpoint)
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return server


def job_of(project):
    return new_job(Request(project.grid, out=project.out, trainer=f"{project.code}/train.py:train"))


def downloads_for(job):
    return downloads_of(job.plan, links_to(job.plan.stored))


@pytest.mark.ray
def test_a_sweep_reads_its_data_from_a_bucket_and_keeps_its_run_there(s3, tmp_path):
    project = Project(tmp_path, READER, [{"data": s3.put("five.txt", "12345")}])
    project.out = f"s3://{BUCKET}/sweep"

    project.sweep()

    shutil.rmtree(tmp_path / "home")
    assert api.results(project.out)[["status", "size"]].values.tolist() == [["done", 5]]
    assert {"results.csv", "report.html"} <= s3.keys("sweep")


@pytest.mark.long
def test_a_grid_and_traces_in_a_bucket_give_the_same_trials_as_on_disk(s3, tmp_path):
    api.write_synthetic_trace(trace := tmp_path / "trace.csv")
    (grid := tmp_path / "grid.csv").write_text("dataset,units\ntrace.csv,8\ntrace.csv,16\n")
    s3.put("same/Datasets/trace.csv", trace.read_bytes())
    whole = s3.put("elsewhere/a trace [1].csv", trace.read_bytes())
    stored = s3.put("same/grid.csv", f"dataset,units\ntrace.csv,8\n{whole},16\n")
    here, there = (make_plan(Path(path), PlanOptions()) for path in (grid, stored))
    assert [trial.id for trial in there.trials] == [trial.id for trial in here.trials]


@pytest.mark.long
def test_nodes_fetch_the_very_files_that_were_planned_with_no_credentials(s3, tmp_path):
    for name in ("cats/1 + 1.txt", "dogs/2.txt"):
        s3.put(f"pets/{name}", name)
    s3.put("pets-of-others/3.txt", "not in that folder")
    rows = [{"data": f"s3://{BUCKET}/pets/", "output": "s3://stays/text"}]
    project = Project(tmp_path, READER, rows)
    job = job_of(project)
    (trial,) = job.plan.trials
    assert trial.params["output"] == "s3://stays/text"
    downloads = downloads_for(job)
    assert not any(AWS_SECRET in download.link for download in downloads)

    fetch_stored(downloads, tmp_path / "node")
    pets = tmp_path / "node" / trial.params["data"]
    assert {file.read_text() for file in pets.rglob("*.txt")} == {"cats/1 + 1.txt", "dogs/2.txt"}

    s3.put("pets/dogs/2.txt", "another dog")
    assert job_of(project).plan.trials[0].id != trial.id
    with pytest.raises(ValueError, match=r"dogs/2\.txt .* has changed"):
        fetch_stored(downloads, tmp_path / "late node")


@pytest.mark.long
def test_a_cell_may_name_a_file_beside_a_grid_in_a_bucket(s3, tmp_path):
    project = Project(tmp_path, READER, [{"data": "x"}])
    s3.put("beside/sets/a.txt", "four")
    project.grid = Path(s3.put("beside/grid.csv", "data,kind\nsets/a.txt,plain\n"))
    fetch_stored(downloads_for(job_of(project)), tmp_path / "node")
    assert (tmp_path / "node/sets/a.txt").read_text() == "four"


@pytest.mark.long
def test_a_mistake_in_a_grid_in_a_bucket_is_told_by_its_address(s3, tmp_path):
    project = Project(tmp_path, READER, [{"data": "x"}])
    grid = s3.put("wrong/grid.csv", "cpus,kind\nmany,plain\n")
    with pytest.raises(api.InputError, match=f"^{grid}, cell A2"):
        api.sweep(grid, out=project.out, trainer=f"{project.code}/train.py:train")


@pytest.mark.long
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"out": "s3://no-bucket/run"}, r"s3://no-bucket on http://127.* no such bucket"),
        ({"out": f"s3://{BUCKET}"}, "holds other files"),
        ({"out": f"s3://{BUCKET}/../run"}, "not a usable S3 address"),
        ({"out": Path("s3://")}, "not a usable S3 address"),
        ({"grid": f"s3://{BUCKET}/none.csv"}, "none.csv on .* does not exist"),
        ({"data": f"s3://{BUCKET}/none.txt"}, "grid.csv, .*none.txt on .* does not exist"),
        ({"AWS_SECRET_ACCESS_KEY": "hunter2"}, "access is refused"),
        ({"AWS_ACCESS_KEY_ID": ""}, "there are no credentials"),
    ],
)
def test_a_wrong_address_or_key_starts_nothing(s3, tmp_path, monkeypatch, change, message):
    project = Project(tmp_path, READER, [{"data": change.get("data", "train.py")}])
    for name in (name for name in change if name.startswith("AWS")):
        monkeypatch.setenv(name, change[name])
    with pytest.raises(api.InputError, match=message) as refusal:
        api.sweep(
            change.get("grid", project.grid),
            out=change.get("out", f"s3://{BUCKET}/refused"),
            trainer=f"{project.code}/train.py:train",
        )
    assert "hunter2" not in str(refusal.value)
    assert s3.keys("refused") == set()


@pytest.mark.long
def test_a_run_moves_to_the_machine_that_last_took_it_on(s3, tmp_path, monkeypatch):
    def machine(name):
        monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / name))
        return Mirror.of(Path(f"s3://{BUCKET}/moving"))

    def note(mirror, message):
        with Journal(mirror.folder, create=True) as journal:
            journal.write(Notice(0, message))
            return [notice.message for notice in journal.all(Notice)]

    first, second = machine("first"), machine("second")
    first.claim()
    note(first, "sent")
    for name in ("kept.txt", "dropped.txt"):
        (first.folder.root / name).write_text(name)
    first.push()
    (first.folder.root / "dropped.txt").unlink()
    first.push()
    assert s3.keys("moving") == {".owner", "journal.sqlite", "kept.txt"}

    second.claim()
    assert note(second, "later") == ["sent", "later"]
    second.push()
    note(first, "unsent")
    with pytest.raises(InputError, match="another machine has taken the run on"):
        first.push()
    aside = first.claim()
    assert note(first, "back") == ["sent", "later", "back"]
    with Journal(replace(first.folder, root=aside)) as journal:
        assert [notice.message for notice in journal.all(Notice)] == ["sent", "unsent"]

    first.push()
    for key in s3.keys("moving"):
        s3.client.delete_object(Bucket=BUCKET, Key=f"moving/{key}")
    assert (first.claim() / "kept.txt").exists(), "the last copy outlives the bucket's"


def test_looking_at_a_run_takes_it_from_no_other_machine(s3, tmp_path, monkeypatch):
    owner = Mirror.of(Path(address := f"s3://{BUCKET}/looked-at"))
    owner.claim()
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "second"))
    job = job_of(Project(tmp_path, READER, [{"x": 1}]))
    (trial,) = job.plan.trials
    with Journal(owner.folder, create=True) as journal:
        journal.write(job, JobState())
        owner.push()
        with pytest.raises(InputError, match="another machine uploads it"):
            list(api.logs(address))
        with pytest.raises(InputError, match="another machine uploads it"), api.watch(address):
            pass

        owner.folder.trial(trial.id).mkdir(parents=True)
        (owner.folder.trial(trial.id) / "log.txt").write_text("hello\n")
        journal.write(Attempt(trial.id, 1, "n", 0, 1, 1, 2, "done"), JobState(ending="complete"))
        owner.push()

    assert [line.text for line in api.logs(address, 2)] == ["hello"]
    assert owner.is_own()


GATED = """
    import pathlib, time

    def train(params, trial):
        gate = pathlib.Path(params["gate"])
        with (gate.parent / "ledger").open("a") as ledger:
            print(gate.name, file=ledger)
        while not gate.exists():
            time.sleep(0.1)
        (trial.dir / "model.txt").write_text(gate.name)
        return {"size": len(open(params["data"]).read())}
"""


@pytest.mark.long
def test_an_outage_loses_nothing_and_the_bucket_alone_resumes_the_sweep(s3, tmp_path):
    gates = [tmp_path / name for name in ("before", "during", "after")]
    data, out = s3.put("outage-data/a.txt", "four"), f"s3://{BUCKET}/outage"
    project = Project(tmp_path, GATED, [{"gate": gate, "data": data} for gate in gates])
    project.out = out

    def done_in_bucket():
        if "journal.sqlite" not in s3.keys("outage"):
            return 0
        return list(api.results(out)["status"]).count("done")

    gates[0].touch()
    with project.launcher("--slots", 3) as launcher:
        wait_until(lambda: done_in_bucket() == 1, pause=1)
        s3.kill()
        gates[1].touch()
        (copy,) = (tmp_path / "home/rayrig/runs").glob("*/journal.sqlite")
        wait_until(lambda: len(list(copy.parent.glob("trials/*/model.txt"))) == 2)
        assert "does not answer" in rayrig("report", out, status=2).stderr
        s3.start()
        wait_until(lambda: done_in_bucket() == 2, pause=1)
        assert launcher.poll() is None
        launcher.kill()
        launcher.wait()
        for folder in (tmp_path / "home", project.code):
            shutil.rmtree(folder)

        gates[2].touch()
        summary = subprocess.check_output([RAYRIG, "sweep", out, "--json"], cwd=tmp_path)
    assert json.loads(summary)["done"] == 3
    assert sorted((tmp_path / "ledger").read_text().split()) == ["after"] * 2 + ["before", "during"]
    results = list(csv.DictReader(io.StringIO(s3.get("outage/results.csv").decode("utf-8-sig"))))
    assert [(row["data"], row["size"]) for row in results] == [(data, "4")] * 3
    for row, gate in zip(results, gates, strict=True):
        assert s3.get(f"outage/trials/{row['trial']}/model.txt").decode() == gate.name
    assert {"report.html", "results.xlsx"} <= s3.keys("outage")
    (copy,) = (tmp_path / "home/rayrig/runs").glob("outage-*/")
    compared = rayrig("compare", out, copy, "--metric", "size", cwd=tmp_path).stdout
    assert "Trials" in compared
    kept = [s3.get(f"outage/{key}") for key in s3.keys("outage")]
    kept += [file.read_bytes() for file in (tmp_path / "home").rglob("*") if file.is_file()]
    assert not any(b"X-Amz-Signature=" in content for content in kept)


@pytest.mark.long
def test_a_flows_step_takes_data_from_a_bucket_too(s3, tmp_path):
    flow = tmp_path / "flow.yml"
    flow.write_text(
        "steps: [{name: a, params: {data: 's3://research/step.txt'}, run: 'cat {data}'}]"
    )
    with pytest.raises(InputError, match=r"step a: .*step\.txt on .* does not exist"):
        plan_flow(flow, {})
    s3.put("step.txt", "now it does")
    plan = plan_flow(flow, {})
    assert list(plan.stored) == [trial.params["data"] for trial in plan.trials]


@pytest.mark.long
def test_a_flow_keeps_its_run_in_a_bucket_and_goes_on_from_there(s3, tmp_path):
    flow = """\
    steps:
      - {name: a, params: {data: "s3://research/flow-data.txt"}, run: "cp {data} {out}/copy"}
      - {name: b, needs: a, params: {word: one}, run: "echo $(cat {a}/copy) {word} > {out}/line"}
    """
    s3.put("flow-data.txt", "take")
    project = FlowProject(tmp_path, flow)
    project.out = f"s3://{BUCKET}/flow"
    project.run()
    assert s3.get("flow/steps/b/line") == b"take one\n"

    shutil.rmtree(tmp_path / "home")
    steps = api.flow(project.file, out=project.out, params={"b.word": "two"})
    assert list(steps["status"]) == ["skipped", "done"]
    assert s3.get("flow/steps/b/line") == b"take two\n"
