"""What a user's trainer can rely on. One sweep on embedded Ray serves all the tests."""

import csv
import os
import sys
from pathlib import Path

import numpy
import pytest

import rayrig
from mltasks.engine.journal import read_record
from mltasks.ids import content_id
from tests.lab.nodes import wait_until
from tests.sweeping import Project, is_running

pytestmark = pytest.mark.ray

TRAINER = """
    import os, signal, subprocess, sys, time
    import numpy as np
    import mltasks.mine, monitoring, provision

    def train(params, trial):
        return globals()[params["case"]](params, trial)

    def plain(params, trial):
        print("to stdout")
        os.system("echo from a child >&2")
        (trial.dir / "deep").mkdir()
        (trial.dir / "deep" / "big.bin").write_bytes(bytes(range(256)) * 40_000)
        open("empty/best.pt", "w").write("saved")
        open("huge", "w").truncate(101 << 20)
        trial.report(1, loss=2.0)
        trial.report(epoch=2, loss=1.0, extra=7)
        return {
            "score": np.float32(0.5),
            "count": np.array([3]),
            "nested": {"part": 1},
            "owners": f"{mltasks.mine.OWNER} {monitoring.OWNER} {provision.OWNER}",
            "data": open("data/words.txt").read(),
            "home": os.environ["HOME"],
            "threads": os.environ["OMP_NUM_THREADS"],
        }

    def wide(params, trial):
        return {"score": 0.25, "threads": os.environ["OMP_NUM_THREADS"]}

    def diverges(params, trial):
        return {"score": float("nan")}

    def raises(params, trial):
        raise ValueError("no such [red]thing")

    def exits(params, trial):
        sys.exit(3)

    def returns_a_list(params, trial):
        return [1]

    def crashes(params, trial):
        os.kill(os.getpid(), signal.SIGSEGV)

    def hangs(params, trial):
        time.sleep(600)

    def hoards(params, trial):
        hoard = b"x" * (400 << 20)
        time.sleep(600)

    def litters(params, trial):
        daemon = subprocess.check_output("setsid sleep 600 >/dev/null & echo $!", shell=True)
        return {"score": 0, "pids": f"{subprocess.Popen(['sleep', '600']).pid} {int(daemon)}"}
"""
FAULTS = {
    "raises": "ValueError: no such [red]thing",
    "exits": "SystemExit: 3",
    "returns_a_list": "Return a dict of metrics",
    "crashes": "killed by signal 11",
    "hangs": "timed out after 20 s",
    "hoards": "out of memory",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    needs = {"hoards": {"memory": "200MB"}, "wide": {"cpus": 2}}
    cases = [*FAULTS, "diverges", "litters", "plain", "wide"]
    rows = [{"case": case, "cpus": 0.5, **needs.get(case, {})} for case in cases]
    project = Project(tmp_path_factory.mktemp("own"), TRAINER, rows)
    for module in ("mltasks/mine.py", "monitoring.py", "provision/__init__.py"):
        project.write(module, "OWNER = 'user'")
    project.write("data/words.txt", "some words")
    (project.code / "empty").mkdir()
    project.output = project.sweep("--slots", 3, "--timeout", 20, status=1)
    project.by_case = {result["case"]: result for result in project.results()}
    return project


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_fails_its_own_trial_and_says_why(project, case):
    result = project.by_case[case]
    attempts = "4" if case == "crashes" else "1"  # A dead process may not be the trial's fault.
    assert (result["status"], result["attempts"]) == ("failed", attempts)
    assert FAULTS[case] in result["error"]
    assert FAULTS[case] in project.output.stderr
    assert FAULTS[case] in project.log(result)


def test_the_other_trials_go_on(project):
    others = [result for case, result in project.by_case.items() if case not in FAULTS]
    assert [result["status"] for result in others] == ["done"] * 4


def test_the_log_has_the_users_traceback_and_none_of_ours(project):
    log = project.log(project.by_case["raises"])
    assert "in raises" in log
    assert "serve.py" not in log


def test_output_of_the_trainer_and_its_children_is_in_its_log(project):
    assert project.log(project.by_case["plain"]) == "to stdout\nfrom a child\n"


def test_files_and_curve_come_back(project):
    folder = project.out / "trials" / project.by_case["plain"]["trial"]
    assert (folder / "deep" / "big.bin").read_bytes() == bytes(range(256)) * 40_000
    assert list(csv.reader((folder / "curve.csv").read_text().splitlines())) == [
        ["epoch", "loss", "extra"],
        ["1", "2.0", ""],
        ["2", "1.0", "7"],
    ]


def test_the_working_folder_comes_back_but_for_what_a_notice_names(project):
    folder = project.out / "trials" / project.by_case["plain"]["trial"]
    assert (folder / "empty" / "best.pt").read_text() == "saved"
    assert not (folder / "huge").exists()
    assert "huge (101 MB) stayed behind" in project.output.stderr


def test_each_result_has_its_version_and_its_packages(project):
    result = project.by_case["plain"]
    assert (project.out / "input" / f"files-{result['version']}.tar").is_file()
    (machine,) = read_record(project.out).launches[-1].machines
    assert machine.packages["numpy"] == numpy.__version__
    assert result["packages"] == content_id(machine.packages)


def test_array_scalars_and_nested_dicts_are_metrics(project):
    result = project.by_case["plain"]
    assert [float(result[name]) for name in ("score", "count", "nested.part")] == [0.5, 3, 1]


def test_the_users_modules_win_over_ours_and_data_files_are_there(project):
    result = project.by_case["plain"]
    assert (result["owners"], result["data"]) == ("user user user", "some words")


def test_trainers_get_the_real_home_and_their_own_thread_count(project):
    assert project.by_case["plain"]["home"] == str(Path.home())
    assert [float(project.by_case[case]["threads"]) for case in ("plain", "wide")] == [1, 2]


def test_children_that_a_trial_leaves_are_ended(project):
    for pid in project.by_case["litters"]["pids"].split():
        assert wait_until(lambda pid=pid: not is_running(pid))


def test_nan_never_ranks_best(project):
    row = project.by_case["plain"]["row"]
    assert "Best: score 0.5 (higher is better) with " in project.output.stdout
    assert f"plain in row {row}." in project.output.stdout


def test_results_are_a_data_frame_too(project):
    table = rayrig.results(project.out)
    assert list(table["trial"]) == [result["trial"] for result in project.results()]
    assert table["score"].max() == 0.5


def test_a_command_gets_each_cell_as_one_argument(tmp_path):
    program = """
        import json, os, sys
        if sys.argv[1] == "fail":
            sys.exit("it went wrong")
        print(json.dumps({"epoch": 1, "loss": 9}))
        open(os.path.join(os.environ["RAYRIG_TRIAL_DIR"], "note"), "w").write(sys.argv[1])
        print("result:", json.dumps({"loss": len(sys.argv)}, indent=2), "and {not json}")
    """
    text = "a b; touch pwned $(id) 'x' {y}"
    project = Project(tmp_path, program, [{"text": text}, {"text": "fail"}])
    project.sweep("--command", f"{os.fspath(sys.executable)} train.py {{text}}", status=1)
    good, bad = project.results()
    folder = project.out / "trials" / good["trial"]
    assert (float(good["loss"]), (folder / "note").read_text()) == (2, text)
    assert (folder / "curve.csv").read_text().split() == ["epoch,loss", "1,9"]
    assert "exited with status 1" in bad["error"]
    assert "it went wrong" in bad["error"]


def test_only_the_trial_that_reported_a_curve_is_written_for_tensorboard(project):
    plain = project.by_case["plain"]
    (events,) = project.out.glob("tensorboard/*/events.out.tfevents.*")
    assert events.parent.name == f"row-{plain['row']}-{plain['trial']}"
