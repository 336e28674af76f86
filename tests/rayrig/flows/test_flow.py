"""`rayrig flow` on this machine. One run is looked at from all sides, and then run again."""

import json
import shutil

import pytest

import rayrig as api
from tests.browser import chromium, opened, plotted
from tests.command_line import rayrig, rayrig_json
from tests.flowing import FlowProject, read_steps
from tests.lab.nodes import wait_until
from tests.sweeping import read_results

pytestmark = pytest.mark.ray

FLOW = """\
steps:
  - name: ping
    run: touch {place}/ping; until [ -e {place}/pong ]; do sleep 0.02; done
    params: &meeting {place: PLACE}
  - name: pong
    run: touch {place}/pong; until [ -e {place}/ping ]; do sleep 0.02; done
    params: *meeting
  - name: split
    run: |
      for word in $(cat words.txt); do echo $word > "{out}/it's $word.txt"; done
      printf '#!/bin/sh\\ntr a-z A-Z' > shout; chmod +x shout
  - name: upper
    needs: split
    foreach: "{split}/*.txt"
    run: "{split}/shout < {file} > loud"
  - name: join
    needs: upper
    run: cat {upper}/*/loud > {out}/all
  - name: tune
    needs: split
    sweep: grid.csv
    trainer: code/model.py:train
  - name: use
    needs: tune
    function: code/model.py:use
    params: {factor: 10}
  - name: broken
    run: echo "<b>no luck</b>"; test -e PLACE/mended
  - name: late
    needs: [broken, join]
    run: cp {join}/all {out}
"""
MODEL = """\
def train(params, trial):
    words = len(list(trial.inputs["split"].glob("*.txt")))
    (trial.dir / "model").write_text(str(params["size"]))
    return {"loss": abs(params["size"] - words)}

def use(params, trial):
    size = int((trial.inputs["tune"] / "model").read_text())
    ballast = bytearray(b"x") * (100 << 20)
    (trial.dir / "ballast").write_bytes(ballast[:50_000])
    (trial.dir / "answer").write_text(str(size * params["factor"]))
    (trial.dir / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9"/>')
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("flow")
    files = {"words.txt": "ant bee cat", "grid.csv": "size\n1\n3\n6\n", "code/model.py": MODEL}
    files["loud"] = "from a run by hand"
    project = FlowProject(folder, FLOW.replace("PLACE", str(folder)), **files)
    project.result = project.run("--slots", 2, "--timeout", 60, status=1)
    return project


@pytest.fixture
def copy(project, tmp_path):
    """Of the project and its run, for a test that goes on from there."""
    copy = FlowProject(tmp_path)
    shutil.copytree(project.code.parent, tmp_path, symlinks=True, dirs_exist_ok=True)
    return copy


def test_independent_steps_run_together_and_a_failure_blocks_only_its_own(project):
    others = dict.fromkeys(["ping", "pong", "split", "upper", "join", "tune", "use"], "done")
    assert project.statuses() == others | {"broken": "failed", "late": "blocked"}
    assert "Step broken failed: bash exited with status 1" in project.result.stderr


def test_outputs_pass_through_a_foreach(project):
    assert project.output("join/all").split() == ["ANT", "BEE", "CAT"]
    assert project.output("upper/it's bee/loud") == "BEE"
    assert [path.name for path in (project.out / "steps/upper/it's bee").iterdir()] == ["loud"]


def test_step_takes_the_model_that_the_sweeps_results_rank_first(project):
    assert project.output("use/answer") == "30"
    (first,) = (row for row in read_results(project.out / "sweeps/tune") if row["ranking"] == "1")
    assert json.loads(project.output("tune/best.json"))["trial"] == first["trial"]


def test_table_has_each_steps_resources(project):
    steps = read_steps(project.out)
    assert list(steps["use"])[:3] == ["step", "status", "seconds"]
    assert float(steps["use"]["peak_memory_mb"]) > 100 > float(steps["join"]["peak_memory_mb"])
    assert 50_000 < int(steps["use"]["bytes_moved"]) < 51_000
    assert float(steps["use"]["cpu_seconds"]) > 0 < float(steps["use"]["seconds"])
    assert [steps[name]["trials"] for name in ("upper", "tune")] == ["3", "3"]
    assert [steps[name]["workers"] for name in ("use", "late")] == ["1", "0"]
    table = api.results(project.out)
    assert (list(table), list(table["step"])) == (list(steps["use"]), list(steps))


@pytest.mark.long
def test_report_shows_steps_failures_and_pictures(project):
    with chromium() as browser, opened(browser, project.out / "report.html") as page:
        assert "it needs broken" in page.inner_text("#steps tr:has(td.blocked)")
        assert "<b>no luck</b>" in page.inner_text("#failures pre")
        assert page.locator("#pictures img").evaluate("image => image.naturalWidth") == 9
        (startups, *bars), _ = plotted(page, "#spans")
        assert sum(len(trace.get("base", [])) for trace in bars) == len(startups["x"]) == 12
        assert "in its step's colour" in page.text_content("#lanes .legend")
        assert (project.out / page.get_attribute("#steps a", "href")).is_file()


@pytest.mark.long
def test_second_run_does_what_failed_or_changed_and_a_third_nothing(project, copy):
    (project.code.parent / "mended").touch()
    steps = api.flow(copy.file, out=copy.out, params={"use.factor": 2})
    assert list(steps.step[steps.status != "skipped"]) == ["use", "broken", "late"]
    assert (copy.output("use/answer"), copy.output("late/all")) == ("6", "ANT\nBEE\nCAT")

    again = rayrig_json("flow", copy.file, "--out", copy.out)
    assert {step["status"] for step in again["steps"]} == {"skipped"}
    assert copy.output("use/answer") == "30"


def test_cycle_is_refused_before_anything_is_made(tmp_path):
    project = FlowProject(tmp_path, "steps: [{name: a, needs: a, run: x}]")
    assert "line 1: the steps form a cycle" in project.run(status=2).stderr
    assert not project.out.exists()


def test_users_own_steps_folder_is_not_overwritten(tmp_path):
    project = FlowProject(tmp_path, "steps: [{name: a, run: x}]")
    (project.out / "steps").mkdir(parents=True)
    assert "would be overwritten" in project.run(status=2).stderr


@pytest.mark.long
def test_step_that_fits_no_node_is_refused(tmp_path):
    project = FlowProject(tmp_path, "steps: [{name: a, run: x}, {name: b, run: x, cpus: 9999}]")
    assert "flow.yml, step b: no node has 9999 cpus" in project.run(status=2).stderr


@pytest.mark.long
def test_stopped_flow_goes_on_from_its_finished_steps(tmp_path):
    waits = f"touch {tmp_path}/began; until [ -e {tmp_path}/go ]; do sleep 0.1; done; cp {{a}}/x ."
    steps = [{"name": "a", "run": "echo 1 > x"}, {"name": "b", "needs": "a", "run": waits}]
    project = FlowProject(tmp_path, json.dumps({"steps": steps}))
    project.run("--detach")
    try:
        wait_until((tmp_path / "began").exists)
    finally:
        rayrig("stop", project.out)
    assert project.statuses() == {"a": "done", "b": "pending"}

    (tmp_path / "go").touch()
    project.run()
    assert project.statuses() == {"a": "skipped", "b": "done"}
    assert project.output("b/x") == "1"


@pytest.mark.long
def test_sweeps_of_a_command_and_of_the_built_in_trainer(tmp_path):
    flow = """\
    steps:
      - {name: base, run: echo 5 > x}
      - {name: own, needs: base, sweep: own.csv, command: "sh add.sh {base}/x {n} {out}"}
      - {name: antenna, sweep: antenna.csv}
      - {name: keep, needs: [own, antenna], run: "cp {own}/sum {antenna}/*.keras {out}"}
    """
    files = {
        "own.csv": "n\n1\n2\n0\n",
        "add.sh": 'echo "{\\"score\\": $((10 / $2 + $(cat "$1")))}" | tee "$3/sum"; [ $2 != 0 ]',
        "antenna.csv": "dataset,epochs,units,embed_dim\ntrace.csv,1,8,8\n",
    }
    project = FlowProject(tmp_path, flow, **files)
    api.write_synthetic_trace(project.code / "trace.csv")
    assert "Step own finished without 1 trial" in project.run(status=1).stderr
    assert set(project.statuses().values()) == {"done"}
    assert json.loads(project.output("keep/sum")) == {"score": 15}
