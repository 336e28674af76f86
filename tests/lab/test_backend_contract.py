"""What every backend promises, on real parts: lab nodes, their cloud and Slurm, a Ray with Jobs."""

import json
import os
import shutil
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import pytest

import rayrig as api
from mltasks.engine import feed
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from provision.backends import read_backend
from rayrig.backends import open_backend, ready_backend
from rayrig.backends.remote_folder import Package
from rayrig.cluster import ensure_up
from rayrig.cluster_needs import ClusterNeeds
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.flowing import FlowProject
from tests.lab.nodes import wait_until
from tests.lab.slurm import one_node_slurm
from tests.outside_ray import outside_ray
from tests.rayrig.sweeps.test_variables import SECRET, holding
from tests.steering import edit_and_cancel
from tests.sweeping import Project, read_results

BACKENDS = {
    "local": pytest.mark.ray,
    "ssh": pytest.mark.lab,
    "cloud": pytest.mark.lab,
    "slurm": pytest.mark.lab,
    "ray_jobs": pytest.mark.ray,
}
# The second row saves a checkpoint, and ends only when it is resumed from that.
TRAINER = """
    import time

    def train(params, trial):
        if params["x"] == 2 and not trial.checkpoint.exists():
            trial.checkpoint.write_text("half way")
            time.sleep(600)
        (trial.dir / "model").write_bytes(bytes(range(256)) * params["x"])
        return {"score": params["x"]}
"""
CHATTY = """
    import os, sys, time

    print("token", os.environ["MY_TOKEN"])
    print('{"epoch": 1, "loss": 0.5}')
    sys.stderr.write("\\r10%\\r20%")
    time.sleep(600)
"""
VERSIONS = """
    import six, sys, time

    def train(params):
        time.sleep(5)  # So that other nodes get a trial too.
        return {"score": 1, "versions": f"3.{sys.version_info.minor} with {six.__version__}"}
"""
SPOILER = """\
import os, zlib

def train(params):
    before = os.stat("data.bin")
    with open("data.bin", "r+b") as file:
        score = zlib.crc32(file.read()) + {edit}
        file.seek(0)
        file.write(b"spoilt")
    os.utime("data.bin", ns=(before.st_atime_ns, before.st_mtime_ns))
    return {{"score": score}}
"""
FLOW = """\
steps:
  - {name: split, run: "for n in 1 2; do echo $n > $n.txt; done"}
  - {name: each, needs: split, foreach: "{split}/*.txt", run: "cat {file} {file} > twice"}
  - {name: tune, needs: each, sweep: grid.csv, trainer: "tune.py:tune"}
  - {name: last, needs: tune, run: "cp {tune}/seen {out}"}
"""
TUNE = """\
def tune(params, trial):
    seen = "".join(sorted(file.read_text() for file in trial.inputs["each"].glob("*/twice")))
    (trial.dir / "seen").write_text(f"{seen}{params['n']}")
    return {"score": params["n"]}
"""
# The release's own launcher, but for its `up`, which would undo today's on the shared lab.
RELEASED_LAUNCHER = """
import runpy
from rayrig.sweeps import place

open_place = place.open_place
place.open_place = lambda inventory, folder, bring_up=None: open_place(inventory, folder)
runpy.run_module("rayrig", run_name="__main__")
"""


@pytest.fixture(scope="module", params=[pytest.param(n, marks=m) for n, m in BACKENDS.items()])
def inventory(request, tmp_path_factory):
    """What `-i` is given."""
    folder = tmp_path_factory.mktemp(request.param)
    match request.param:
        case "local":
            yield None
        case "ssh":
            (lab := request.getfixturevalue("shared_lab")).boot()
            yield lab.inventory
        case "cloud":
            lab = request.getfixturevalue("shared_lab")
            described = {"provider": "lab", "lab": str(lab.folder), "count": len(lab.layout.nodes)}
            (folder / "cloud.yml").write_text(json.dumps(described))
            yield folder / "cloud.yml"
        case "slurm":
            (lab := request.getfixturevalue("shared_lab")).boot()
            ensure_up(lab.inventory, ClusterNeeds())
            with one_node_slurm(lab, folder) as described:
                yield described
        case "ray_jobs":
            with outside_ray("--num-cpus=2") as ray, pytest.MonkeyPatch.context() as patch:
                patch.setenv("RAY_AUTH_TOKEN", ray.token)
                yield ray.url


def on(inventory):
    return ["-i", inventory] if inventory else []


def statuses(project):
    return [result["status"] for result in project.results()]


def held(backend, project):
    return [sweep for sweep in backend.remote_sweeps() if sweep.home == str(project.out)]


def test_a_sweep_gives_its_results_and_files_and_leaves_nothing(inventory, tmp_path):
    project = Project(tmp_path, TRAINER, [{"x": 1}, {"x": 3}, {"x": "fails"}], *on(inventory))
    (project.code / "data.bin").write_bytes(bytes(5 << 20))  # Enough to ask the head what it has.

    project.sweep(status=1)

    *done, failed = project.results()
    assert [(result["status"], result["score"]) for result in done] == [
        ("done", "1"),
        ("done", "3"),
    ]
    assert (project.out / "trials" / done[1]["trial"] / "model").stat().st_size == 3 * 256
    assert (failed["status"], "TypeError" in project.log(failed)) == ("failed", True)
    assert (project.out / "report.html").exists()
    assert held(open_backend(inventory), project) == []


@pytest.mark.long
def test_a_log_is_followed_while_its_trial_runs_and_outlasts_a_stop(inventory, tmp_path):
    project = Project(tmp_path, CHATTY, [{"x": 1}], "--command", "python train.py {x}")
    with project.launcher("--detach", "--env", f"MY_TOKEN={SECRET}", *on(inventory)) as launcher:
        assert launcher.wait() == 0
        lines = api.logs(project.out, follow=True)
        shown = list(takewhile(lambda text: text != "20%", (line.text for line in lines)))
        assert shown == ["token <MY_TOKEN>", '{"epoch": 1, "loss": 0.5}']

        rayrig("stop", project.out)  # The follower does not keep it waiting.
        assert list(lines)[-1].text.endswith("ends here: the sweep was stopped")

    assert rayrig("logs", project.out, 2).stdout.splitlines()[:3] == [*shown, "20%"]
    assert next(project.out.glob("live/*/curve.csv")).read_text() == "epoch,loss\n1,0.5\n"
    assert holding(project.out) == []
    assert held(open_backend(inventory), project) == []


@pytest.mark.long
def test_data_is_sent_once_and_a_trial_that_spoils_it_harms_no_later_sweep(
    inventory, tmp_path, monkeypatch
):
    sent, write = [], Package.write

    def noting(package, stream, missing):
        sent.append(sum(package.sizes[digest] for digest in missing))
        write(package, stream, missing)

    monkeypatch.setattr(Package, "write", noting)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project = Project(tmp_path, "", [{"x": 1}])
    (project.code / "data.bin").write_bytes(data := os.urandom(65 << 20))  # Slots link to it.
    for edit in (0, 1):
        project.write("train.py", trainer := SPOILER.format(edit=edit))
        options = {"trainer": f"{project.code}/train.py:train", "out": tmp_path / f"run{edit}"}
        table = api.sweep(project.grid, inventory, **options)
        assert table["score"].tolist() == [zlib.crc32(data) + edit]
    if inventory:
        assert (sent[0] > len(data), sent[1]) == (True, len(trainer))


@pytest.mark.long
def test_a_detached_sweep_is_fetched_stopped_and_resumed(inventory, tmp_path):
    project = Project(tmp_path, TRAINER, [{"x": 1}, {"x": 2}], "--slots", 2, *on(inventory))
    folder = SweepFolder(project.out)
    with project.launcher("--detach") as launcher:
        assert launcher.wait() == 0
        backend = open_backend(inventory)
        with Journal(folder) as journal:
            job = journal.job()

            def is_half_done():
                backend.receive(job.id, journal, lambda: None, "fetch", feed.CHECKPOINTS)
                endings = {attempt.ending for attempt in journal.latest().values()}
                return endings == {"done", None} and any(folder.checkpoints.glob("[!.]*"))

            wait_until(is_half_done, seconds=300, pause=2)
        assert backend.is_running(job, folder)
        status = json.loads(backend.control(job.id, folder, "status"))
        assert (status["done"], status["total"]) == (1, 2)
        if inventory:
            assert [len(sweep.results) for sweep in held(backend, project)] == [1]
            shutil.rmtree(folder.checkpoints)  # `stop` must bring them by itself.

        rayrig("stop", project.out)

    first = project.results()[0]
    assert statuses(project) == ["done", "pending"]
    assert (folder.trial(first["trial"]) / "model").read_bytes() == bytes(range(256))
    assert [file.read_text() for file in folder.checkpoints.iterdir()] == ["half way"]
    assert held(backend, project) == []

    project.sweep()
    assert statuses(project) == ["done", "done"]
    assert project.results()[0]["finished"] == first["finished"]


@pytest.mark.long
def test_a_detached_sweep_takes_a_new_row_with_its_file_and_cancels_a_trial(inventory, tmp_path):
    project = edit_and_cancel(tmp_path, *on(inventory), "--detach")
    assert held(open_backend(inventory), project) == []


@pytest.mark.long
def test_a_secret_reaches_the_trials_and_never_the_run_folder(inventory, tmp_path):
    trainer = "import os\ndef train(params):\n    print(t := os.getenv('MY_TOKEN'))\n"
    project = Project(tmp_path, trainer + "    return {'score': len(t), 'said': t}", [{"x": 1}])
    project.write("keys.txt", f"MY_TOKEN={SECRET}")
    with project.launcher(*on(inventory), "--env-file", project.code / "keys.txt") as launcher:
        while launcher.poll() is None:
            with suppress(FileNotFoundError):
                assert holding(project.out) == []
            time.sleep(0.2)
    (result,) = project.results()
    assert (result["score"], result["said"]) == (str(len(SECRET)), "<MY_TOKEN>")
    assert (project.log(result), holding(project.out)) == ("<MY_TOKEN>\n", [])


@pytest.mark.long
def test_a_flow_hands_each_steps_outputs_to_the_next(inventory, tmp_path):
    project = FlowProject(tmp_path, FLOW, **{"grid.csv": "n\n8\n9\n", "tune.py": TUNE})
    project.run(*on(inventory))
    assert project.output("last/seen").split() == list("11229")


@pytest.mark.long
def test_a_study_times_a_sweep_on_so_many_workers(inventory, tmp_path):
    """Slurm and the running Ray have one node here. test_slurm.py has a study on two."""
    has_one_node = inventory is not None and read_backend(inventory) is not None
    sizes = [1] if has_one_node else [1, 2]
    project = Project(tmp_path, TRAINER, [{"x": x} for x in (3, 4, 5)])
    trainer = f"{project.code}/train.py:train"
    table = api.scale(
        project.grid, inventory, workers=sizes, repeats=1, out=project.out, trainer=trainer
    )
    assert table[["workers", "trials", "best"]].values.tolist() == [[n, 3, 5] for n in sizes]
    assert len({result["node"] for result in read_results(project.out / table["run"][0])}) == 1


@pytest.mark.long
def test_trials_run_in_their_own_environment(inventory, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project = Project(tmp_path, VERSIONS, [{"x": "1..3"}], "--slots", 1, *on(inventory))
    project.write("requirements.txt", "six==1.16.0")
    project.sweep("--requirements", "requirements.txt", "--python", "3.9")
    assert [result["versions"] for result in project.results()] == ["3.9 with 1.16.0"] * 3


@pytest.mark.long
def test_a_sweep_that_the_release_left_running_is_fetched_and_stopped(inventory, tmp_path):
    if inventory is None:
        pytest.skip("on this machine a sweep runs the installed rayrig, whichever that is")
    archive = subprocess.run(
        ["git", "archive", "d6d0da9"], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip("this copy lacks the history that holds the release")
    (source := tmp_path / "release").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
    project = Project(tmp_path, TRAINER, [{"x": 1}, {"x": 2}], "--slots", 2, "-i", inventory)
    backend = ready_backend(inventory, ensure_up, ClusterNeeds())
    launcher = [sys.executable, "-c", RELEASED_LAUNCHER, *project.arguments("--detach")]
    subprocess.run(launcher, cwd=source, check=True)

    with subprocess.Popen([RAYRIG, "attach", project.out]) as attach:
        try:
            wait_until(lambda: statuses(project) == ["done", "running"], seconds=300)
            assert [len(sweep.results) for sweep in held(backend, project)] == [1]
        finally:
            attach.kill()
            stopped = rayrig_json("stop", project.out)

    assert (stopped["done"], statuses(project)) == (1, ["done", "pending"])
    assert (project.out / "trials" / project.results()[0]["trial"] / "model").exists()
    assert held(backend, project) == []
