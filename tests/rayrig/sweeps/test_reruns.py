"""What runs again after an edit. Launches are real, and their backend ends each trial at once."""

import csv
import logging
import os
import tarfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.links import read_links
from mltasks.engine.steps.ready import ReadySteps
from mltasks.engine.worker.downloads import downloads_of, fetch_stored
from mltasks.flows import plan_flow
from mltasks.plan import StoredFile
from mltasks.planning.builtin import schema
from mltasks.record import Attempt
from mltasks.results.superseded import write_superseded
from mltasks.s3 import finder
from provision.inventory import one_list
from rayrig.scaling.history import save_versions
from rayrig.scaling.jobs import timed_job
from rayrig.scaling.request import StudyRequest, planned_study
from rayrig.sweeps import launch
from rayrig.sweeps.follow import SweepResult
from rayrig.sweeps.request import Request, new_job, plan_grid, resumed_job
from rayrig_common.errors import InputError
from tests.released.stored import Stored
from tests.sheets import write, write_small_trace

TRAINER = "def train(params):\n    return {'loss': open(params['data']).read()}\n"
BOTH = ["data/a.csv", "data/b.csv"]
FLOW = """\
steps:
  - {name: split, run: python split.py}
  - {name: each, needs: split, foreach: "{split}/*.txt", run: "python each.py {file}"}
  - {name: join, needs: each, run: python join.py}
  - {name: apart, foreach: data/*.csv, run: "wc {file}"}
"""


class InstantBackend:
    def __init__(self, folder):
        self.folder, self.ran, self.failing, self.most = folder, [], (), None
        self.is_touched = False

    def ready(self):
        self.is_touched = True
        return self

    def adapt(self, job):
        return job

    def start(self, job, journal):
        self.links = read_links(replace(job, inventory=None), self.folder)
        self.downloads = downloads_of(job.plan, self.links)
        gate = ReadySteps(self.folder, job, journal.latest())
        while trials := (gate.advance() if job.plan.steps else job).missing(journal.latest()):
            if len(self.ran) == self.most:
                break
            trial, last = trials[0], journal.latest().get(trials[0].id)
            self.ran.append(name := trial.step or trial.params.get("data") or trial.row)
            for file in ("x.txt", "y.txt"):
                write(self.folder.trial(trial.id) / file, "")
            ending = "failed" if name in self.failing else "done"
            attempt = Attempt(trial.id, last.number + 1 if last else 1, "n", 0, 1, 0, 1, ending)
            attempt = replace(attempt, metrics={"loss": len(self.ran)}, version=job.plan.version)
            gate.note(attempt)
            journal.write(attempt)
        journal.write(gate.job, JobState(ending="stopped"))


class Project:
    def __init__(self, root, caplog):
        self.root, self.folder, self._caplog = root, SweepFolder(root / "runs" / "grid"), caplog

    def write(self, name, text):
        return write(self.root / name, text)

    def take_from_release(self, name):
        stored = Stored.unpack("d6d0da9", name, self.root.parent)
        self.root, self.folder = stored.project, SweepFolder(stored.run)
        os.chdir(self.root)

    def launch(self, job, request, **behaviour):
        """Gives what ran."""
        self.backend = backend = InstantBackend(SweepFolder(Path(job.home)))
        vars(backend).update(behaviour)
        self._caplog.clear()
        launch.launch(job, backend.ready, print, detach=True, reruns=request.reruns)
        with Journal(backend.folder) as journal:
            self.job = journal.job()
        self.said = "\n".join(self._caplog.messages)
        return backend.ran

    def sweep(self, grid="grid.csv", *, failing=(), most=None, planner=plan_grid, **options):
        options = {"trainer": "train.py:train", "out": self.folder.root, **options}
        request = Request(self.root / grid, **options)
        return self.launch(new_job(request, planner), request, failing=failing, most=most)

    def flow(self, **options):
        return self.sweep("flow.yml", planner=lambda r: plan_flow(r.grid, {}), **options)

    def resume(self):
        request = Request(self.folder.root)
        return self.launch(resumed_job(request, self.folder), request)

    def superseded(self):
        write_superseded(self.folder.root, self.job.plan)
        path = self.folder.root / "superseded.csv"
        return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []

    def archives(self):
        return sorted(self.folder.root.glob("input/*.tar"))


@pytest.fixture
def project(tmp_path, monkeypatch, caplog):
    project = Project(tmp_path / "project", caplog)
    project.write("train.py", TRAINER)
    project.write("grid.csv", "data\ndata/a.csv\ndata/b.csv\n")
    for name in (*BOTH, "data/c.csv", "conf/model/small.yaml", "README.md"):
        project.write(name, "1")
    caplog.set_level(logging.WARNING)
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(logging.getLogger("rayrig"), "propagate", True)
    monkeypatch.setattr(launch, "current_result", lambda *_: SweepResult(None, None, None, None))
    return project


@pytest.fixture
def flow(project):
    project.write("flow.yml", FLOW)
    (project.root / "grid.csv").unlink()
    for name in ("split", "each", "join"):
        project.write(f"{name}.py", "x = 1")
    assert len(project.flow()) == 7
    return project


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("train.py", TRAINER + "x = 1", "Changed: train.py"),
        ("conf/model/small.yaml", "2", "Changed: conf/model/small.yaml"),
        ("data/c.csv", "2", "Changed: data/c.csv"),
        ("data/c.csv", None, "Removed: data/c.csv"),
        ("data/d.csv", "1", "Added: data/d.csv"),
        ("uv.lock", "2", "Changed: uv.lock"),
    ],
)
def test_any_shipped_file_reruns_every_trial_and_is_named(project, name, text, cause):
    project.write(".gitignore", "*.lock")
    project.write("uv.lock", "1")
    project.sweep()
    project.write(name, text) if text else (project.root / name).unlink()
    assert project.sweep() == BOTH
    assert project.said.startswith(f"{cause}. That outdates 2 finished trials")


def test_the_lock_file_of_the_repository_counts_for_code_in_a_subfolder(project):
    project.write("src/fit.py", TRAINER)
    for text in "12":
        project.write("uv.lock", text)
        assert project.sweep(trainer="src/fit.py:train") == BOTH
    assert "Changed: ../uv.lock" in project.said


@pytest.mark.parametrize(
    "files",
    [
        {"train.py": '"""Trains."""\n# On data.\n' + TRAINER},
        {"README.md": "2", "docs/new.md": "2", ".gitignore": "runs/", ".train.py.swp": ""},
        {"grid.csv": "notes,data\nx,data/b.csv\ny,data/a.csv\n"},
        {"nohup.out": "x", "old.log": "2 trials: 2 done, 0 failed.\n"},
        {"lab/.lab/.gitignore": "*", "lab/inventory.yml": "x", "lab/ssh_config": "x"},
        {"traces-20260101-120000/traces/n/cpu.csv": "1", "other/journal.sqlite": ""},
    ],
)
def test_what_no_trial_reads_reruns_nothing(project, files):
    project.sweep()
    for name, text in files.items():
        project.write(name, text)
    assert (project.sweep(), project.said, project.backend.is_touched) == ([], "", False)
    assert len(project.archives()) == 1


def test_a_page_that_rayrig_wrote_reruns_nothing(project):
    from rayrig import report

    project.sweep()
    page = (Path(report.__file__).parent / "templates/base.html").read_text()
    for name in ("comparison.html", "recorded/report.html"):
        project.write(name, page)
    project.write("recorded/traces/n/cpu.csv", "1")
    assert project.sweep() == []


def test_the_file_that_output_went_to_never_counts(project):
    kept = os.dup(1)
    with project.write("first.log", "").open("w") as log:
        os.dup2(log.fileno(), 1)
        try:
            project.sweep()
        finally:
            os.dup2(kept, 1)
            os.close(kept)
    for text in "12":
        project.write("first.log", text)
        assert project.sweep() == []


def test_a_sweep_resumes_on_another_cluster_and_from_another_grid(project):
    assert project.sweep(inventory=project.write("one.yml", "a"), most=1) == BOTH[:1]
    project.write("one.yml", "edited")
    assert project.sweep(inventory=project.write("two.yml", "b")) == BOTH[1:]
    project.write("copy.csv", "data\ndata/a.csv\n")
    assert project.sweep("copy.csv") == []


def test_a_file_that_one_row_names_reruns_that_row_and_the_rest_is_told(project):
    project.sweep()
    project.write("data/b.csv", "2")
    assert project.sweep() == ["data/b.csv"]
    assert "the results of 1 other trial stay" in project.said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("train.py", TRAINER + "DEFAULT = HERE / 'b.csv'"),
        ("train.py", TRAINER + "ALL = os.listdir('data')"),
        ("train.py", TRAINER + "ALL = glob('data/*.csv')"),
        ("conf/model/small.yaml", "vocabulary: ${root}/b.csv"),
        ("prepare.sh", "sort data/b.csv"),
    ],
)
def test_a_rows_file_counts_for_all_if_another_file_spells_it_out(project, name, text):
    project.write(name, text)
    project.sweep()
    project.write("data/b.csv", "2")
    assert project.sweep() == BOTH


def folds(project, *numbers):
    names = [f"fold{number}.csv" for number in numbers]
    project.write("grid.csv", "\n".join(["data", *names]))
    for name in names:
        project.write(name, "1")
    return names


@pytest.mark.parametrize(
    ("name", "ignored"),
    [
        ("f'fold{k}.csv'", ""),
        ("f'fold{k}.csv'", "fold*"),
        ("f'{HERE}/fold{config[\"k\"]:d}.csv'", ""),
        ("'fold%d.csv' % k", ""),
        ("'fold{}.csv'.format(k)", ""),
        ("'fold' + str(k) + '.csv'", ""),
    ],
)
def test_a_name_that_the_code_builds_is_a_pattern(project, name, ignored):
    project.write(".gitignore", ignored)
    project.write("train.py", f"{TRAINER}def other(k): return {name}")
    two = folds(project, 1, 2)
    project.sweep()
    project.write("fold2.csv", "2")
    assert project.sweep() == two
    three = folds(project, 1, 2, 3)
    assert project.sweep() == three


@pytest.mark.parametrize("ignored", ["", "data/"])
def test_a_name_that_is_built_from_cells_counts_for_the_rows_that_build_it(project, ignored):
    project.write(".gitignore", ignored)
    project.write("train.py", TRAINER + "    open(f\"data/{params['test set']}.csv\")")
    grid = "data,test set\ndata/a.csv,b\ndata/b.csv,b\ndata/c.csv,c\n"
    project.write("grid.csv", grid)
    project.sweep()
    project.write("data/b.csv", "2")
    assert project.sweep() == BOTH
    project.write("data/d.csv", "1")
    project.write("grid.csv", grid + "data/d.csv,d\n")
    assert (project.sweep(), project.said) == (["data/d.csv"], "")


def test_a_file_that_is_deleted_with_its_row_is_told_of(project):
    project.sweep()
    (project.root / "data/b.csv").unlink()
    project.write("grid.csv", "data\ndata/a.csv\n")
    assert project.sweep() == []
    assert project.said.startswith("Removed: data/b.csv. That is taken to affect only the rows")


@pytest.mark.parametrize(
    ("name", "ran"),
    [
        ("f\"{params['p']}.md\"", [2]),
        ("params['p'] + '.md'", [2]),
        ("f\"{HERE}/{params['p']}.md\"", [2, 3]),
    ],
)
def test_markdown_counts_if_the_code_builds_its_name(project, name, ran):
    project.write("train.py", f"def train(params):\n    open({name})")
    project.write("grid.csv", "p\nshort\nlong\n")
    for prompt in ("short.md", "long.md"):
        project.write(prompt, "1")
    project.sweep()
    assert (project.sweep(rows="2"), project.said) == ([], "")
    project.write("short.md", "2")
    assert project.sweep() == ran


@pytest.mark.parametrize(
    ("use", "ran"),
    [
        ("tools.tool.__doc__", BOTH),
        ("inspect.getdoc(tools.tool)", BOTH),
        ("argparse.ArgumentParser(description=__doc__.strip())  # Not tool.__doc__", []),
    ],
)
def test_docstrings_count_if_the_code_reads_one(project, use, ran):
    project.write("train.py", TRAINER + use)
    project.write("tools.py", "def tool():\n    'Be brief.'")
    project.sweep()
    project.write("tools.py", "def tool():\n    'Be thorough.'")
    assert project.sweep() == ran


@pytest.mark.parametrize(
    ("name", "code"), [("corpus.txt", ""), ("corpus.log", "open('corpus.log')"), ("a~", "f('a~')")]
)
def test_data_that_looks_like_an_output_counts(project, name, code):
    project.write("train.py", TRAINER + code)
    for text in ("12 done, 0 failed\n", "13 done, 0 failed\n", "other"):
        project.write(name, text)
        assert project.sweep() == BOTH


def test_a_file_counts_once_it_no_longer_looks_like_an_output(project):
    project.write("old.log", "12 done, 0 failed\n")
    project.sweep()
    for text in "12":
        project.write("old.log", text)
        assert project.sweep() == BOTH


def test_an_earlier_grid_counts_if_the_code_spells_it_out(project):
    project.write("train.py", TRAINER + "open('table.csv')")
    project.write("table.csv", "data\ndata/a.csv\n")
    project.sweep("table.csv")
    assert project.sweep() == BOTH
    project.write("table.csv", "x")
    assert project.sweep() == BOTH


def test_a_script_that_launches_rayrig_does_not_make_its_node_list_count(project):
    project.write("run.sh", "rayrig sweep grid.csv \\\n  -i one.yml")
    project.sweep(inventory=project.write("one.yml", "a"))
    assert project.sweep(inventory=project.write("two.yml", "b")) == []


def test_none_of_several_node_lists_counts(project, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    both = one_list([project.write("one.yml", "a"), project.write("two.yml", "b")])
    project.sweep(inventory=both)
    project.write("two.yml", "c")
    assert project.sweep(inventory=both) == []


@pytest.mark.parametrize("cell", ["data/a.csv", "input"])
def test_the_project_can_be_its_own_run_folder(project, cell):
    own = ["input/train.csv", "trials/list.csv", "traces/mine/cpu.csv", "steps/one.py"]
    project.write("grid.csv", f"data\n{cell}\n")
    for name in own:
        project.write(name, "1")
    project.sweep(out=project.root)
    shipped = set(project.job.plan.files)
    for name in ("results.csv", "report.html", "traces/n/.progress.json", "tensorboard/row-2/x"):
        project.write(name, "")
    assert (project.sweep(out=project.root), project.said) == ([], "")
    for name in own:
        project.write(name, "2")
        assert project.sweep(out=project.root) == [cell]
    assert set(project.job.plan.files) == shipped


def test_markdown_counts_if_a_row_or_the_code_names_it(project):
    project.write("train.py", TRAINER + "PROMPT = 'prompt.md'")
    project.write("grid.csv", "data\ndata/a.csv\nREADME.md\n")
    project.write("prompt.md", "1")
    project.sweep()
    project.write("README.md", "2")
    assert project.sweep() == ["README.md"]
    project.write("prompt.md", "2")
    assert len(project.sweep()) == 2


@pytest.mark.parametrize("ignored", ["", "data/"])
@pytest.mark.parametrize("default", ["", "DEFAULT = 'data/a.csv'"])
def test_rows_come_and_go_without_rerunning_others(project, ignored, default):
    project.write(".gitignore", ignored)
    project.write("train.py", TRAINER + default)
    assert project.sweep(rows="3") == BOTH[1:]
    # A file that the code spells out was not there for the first trial.
    assert project.sweep() == (BOTH if ignored and default else BOTH[:1])
    project.write("data/new.csv", "1")
    project.write("grid.csv", "data\ndata/new.csv\ndata/c.csv\ndata/b.csv\n")
    assert project.sweep() == ["data/new.csv", "data/c.csv"]
    project.write("grid.csv", "data\ndata/a.csv\ndata/b.csv\n")
    assert (project.sweep(), project.said) == ([], "")


def test_a_file_for_all_is_seen_to_change_while_its_row_is_left_out(project):
    project.write(".gitignore", "data/")
    project.write("train.py", TRAINER + "DEFAULT = 'data/a.csv'")
    project.sweep()
    project.sweep(rows="3")
    project.write("data/a.csv", "2")
    assert project.sweep() == BOTH


def test_a_rows_file_that_is_deleted_reruns_the_row(project):
    project.sweep()
    (project.root / "data/b.csv").unlink()
    assert project.sweep() == ["data/b.csv"]


def test_kept_results_stay_kept_and_failures_run_again(project):
    project.sweep(failing=["data/b.csv"])
    first = project.job.plan.version
    project.write("train.py", TRAINER + "x = 1")
    assert project.sweep(keep_results=True) == ["data/b.csv"]
    assert "1 finished trial, but --keep-results keeps" in project.said
    assert (project.sweep(), project.said, project.superseded()) == ([], "", [])
    assert project.archives() == sorted(map(project.folder.archive, [first, project.job.bundle]))
    project.write("train.py", TRAINER + "x = 2")
    assert project.sweep() == BOTH


def test_superseded_results_lead_to_their_files_and_return_when_the_edit_is_undone(project):
    project.sweep()
    project.write("data/c.csv", "2")
    project.sweep()
    old = project.superseded()
    assert [(row["data"], row["loss"]) for row in old] == [(BOTH[0], "1"), (BOTH[1], "2")]
    with tarfile.open(project.folder.archive(old[0]["version"])) as archive:
        assert archive.extractfile("data/c.csv").read() == b"1"
    project.write("data/c.csv", "1")
    assert project.sweep() == []
    assert "the results of 2 trials from then return" in project.said
    assert [trial.id for trial in project.job.plan.trials] == [row["trial"] for row in old]
    assert all(project.folder.trial(row["trial"]).is_dir() for row in project.superseded())


def test_an_archive_that_no_result_ran_with_is_dropped(project):
    for number in range(3):
        project.write("train.py", f"{TRAINER}x = {number}")
        assert (project.sweep(failing=BOTH), project.said) == (BOTH, "")
    assert len(project.archives()) == 1


@pytest.mark.parametrize(("answer", "ran"), [("run", BOTH), ("keep", [])])
def test_the_answer_decides(project, answer, ran):
    project.sweep()
    project.write("data/c.csv", "2")
    assert project.sweep(ask=lambda _: answer) == ran


def test_cancelling_touches_nothing(project):
    project.sweep()
    before = project.archives()
    project.write("data/c.csv", "2")
    with pytest.raises(InputError, match="Cancelled"):
        project.sweep(ask=lambda _: "cancel")
    assert (project.backend.is_touched, project.archives()) == (False, before)


def test_results_that_are_still_on_the_cluster_are_told_of_and_can_be_kept(project):
    project.sweep(inventory=Path("nodes.yml"), most=0)
    earlier = project.job
    with Journal(project.folder) as journal:
        journal.write(JobState())

    def fetch(job, journal):
        done = Attempt(job.plan.trials[0].id, 1, "n", 0, 1, 0, 1, "done", version=job.plan.version)
        journal.write(done, JobState(ending="stopped"))

    project.write("data/c.csv", "2")
    request = Request(Path("grid.csv"), Path("nodes.yml"), trainer="train.py", ask=lambda _: "keep")
    others = dict.fromkeys(("stop", "follow", "collect_traces", "release"), Mock())
    assert project.launch(new_job(request), request, fetch=fetch, **others) == BOTH[1:]
    assert "outdates up to 2 trials that the cluster has finished" in project.said
    assert project.folder.archive(earlier.plan.version).exists()


def test_a_kept_result_is_found_without_its_label(project):
    project.write("grid.csv", "name,data\nfirst,data/a.csv\n")
    project.sweep()
    project.write("data/c.csv", "2")
    project.write("grid.csv", "data\ndata/a.csv\n")
    assert project.sweep(keep_results=True) == []


def test_a_folder_of_node_lists_that_holds_the_project_hides_none_of_it(project):
    project.sweep(inventory=project.root)
    project.write("data/c.csv", "2")
    assert project.sweep(inventory=project.root) == BOTH


def test_an_object_in_s3_that_has_changed_reruns_its_row(project, monkeypatch):
    tags = {"a.csv": "1", "b.csv": "1"}

    def listing(address):
        return {address.path: StoredFile(str(address), tags[address.key], 1)}

    monkeypatch.setattr(finder, "Bucket", lambda _: Mock(listing=listing, link=str))
    project.write("grid.csv", "data\ns3://sets/a.csv\ns3://sets/b.csv\n")
    project.sweep()
    tags["b.csv"] = "2"
    assert project.sweep() == ["_s3_/sets/b.csv"]
    assert "Changed: s3://sets/b.csv. That outdates 1 finished trial" in project.said


def test_the_builtin_trainer_counts_by_its_dataset_and_its_stated_version(project, monkeypatch):
    project.write("grid.csv", "dataset\none.csv\ntwo.csv\n")
    for name, rows in (("one.csv", 40), ("two.csv", 50)):
        write_small_trace(project.root / name, rows)
    assert project.sweep(trainer=None) == [2, 3]
    write_small_trace(project.root / "two.csv", 60)
    assert project.sweep(trainer=None) == [3]
    assert project.said.startswith("Changed: two.csv. That outdates 1 finished trial,")
    monkeypatch.setattr(schema, "NUMBERS_VERSION", schema.NUMBERS_VERSION + 1)
    assert project.sweep(trainer=None, keep_results=True) == []
    assert project.said.startswith("Changed: the built-in trainer. That outdates 2")
    assert project.sweep(trainer=None) == []


@pytest.mark.parametrize(
    ("name", "ran"),
    [
        ("join.py", ["join"]),
        ("each.py", ["each", "each", "join"]),
        ("split.py", ["split", "each", "each", "join"]),
        ("data/b.csv", ["apart"]),
    ],
)
def test_a_steps_file_reruns_it_and_those_after_it_until_it_is_undone(flow, name, ran):
    old = (flow.root / name).read_text()
    flow.write(name, "x = 2")
    assert flow.flow() == ran
    assert f"Changed: {name}. That outdates {len(ran)} finished" in flow.said
    assert sorted(row["step"] for row in flow.superseded()) == sorted(ran)
    flow.write(name, old)
    assert flow.flow() == []


@pytest.mark.parametrize("name", ["split.py", "each.py", "train.py"])
def test_a_flows_results_can_be_kept(flow, name):
    flow.write(name, "x = 2")
    assert (flow.flow(keep_results=True), flow.flow(), flow.said) == ([], [], "")
    flow.write("join.py", "x = 2")
    assert flow.flow() == ["join"]


def test_a_new_file_of_a_foreach_runs_alone_unless_other_code_lists_its_folder(flow):
    flow.write("data/d.csv", "1")
    assert flow.flow() == ["apart"]
    flow.write("join.py", "os.listdir('data')")
    flow.flow()
    flow.write("data/e.csv", "1")
    assert "join" in flow.flow()


def test_a_script_that_another_step_imports_counts_for_that_step(flow):
    flow.write("split.py", "import join")
    flow.flow()
    flow.write("join.py", "x = 2")
    assert "split" in flow.flow()


def test_a_trial_that_was_retried_with_other_files_does_not_return_with_the_old_ones(flow):
    flow.write("each.py", "x = 2")
    flow.flow(failing=["each"])
    flow.write("each.py", "x = 3")
    assert flow.flow(keep_results=True) == ["each", "each", "join"]
    flow.write("each.py", "x = 2")
    assert flow.flow() == ["each", "each", "join"]


def test_a_half_finished_foreach_goes_on(flow):
    flow.write("split.py", "x = 2")
    assert flow.flow(most=2) == ["split", "each"]
    assert flow.flow() == ["each", "join"]
    assert flow.flow() == []


def test_a_study_keeps_its_runs_as_a_sweep_keeps_its_trials(project):
    def work(**options):
        sweep = Request(project.root / "grid.csv", trainer="train.py:train", **options)
        study, job = planned_study(StudyRequest(sweep, "2", "longest", 1, weak=True))
        project.launch(timed_job(study, job, study.points[0]), sweep)
        study.save(Path(job.home))
        save_versions(job)
        return study.work

    first = work()
    project.write("data/c.csv", "2")
    assert work(keep_results=True) == work() == first
    project.write("data/c.csv", "3")
    assert work() != first


def holding(folder, secret):
    return [path for path in folder.rglob("*") if path.is_file() and secret in path.read_bytes()]


def test_an_env_file_reaches_the_nodes_and_is_never_stored(project, tmp_path):
    env = project.write(".env", "TOKEN=not-a-real-one")
    project.write(".env.example", "TOKEN=")
    project.sweep(inventory=Path("nodes.yml"), most=1)
    fetch_stored(project.backend.downloads, tmp_path / "node")
    assert (tmp_path / "node/.env").read_text() == env.read_text()
    assert holding(project.folder.root, b"not-a-real-one") == []
    assert not project.folder.links.exists()
    assert set(project.archives()) < set(holding(project.folder.root, b"TOKEN="))

    env.unlink()
    with pytest.raises(InputError, match=r"\.env cannot be read.*has no copy"):
        project.resume()
    assert not project.backend.is_touched
    env.write_text("TOKEN=another")
    assert project.resume() == BOTH[1:]
    assert ".env has changed" in project.said


def test_results_of_the_release_are_superseded_with_their_files_but_not_its_secrets(project):
    project.take_from_release("stopped")
    with tarfile.open(*project.archives(), "a") as archive:
        archive.add(project.write(".env", "TOKEN=not-a-real-one"), ".env")
        archive.add(project.write("run.log", ""), "run.log")
    project.write("run.log", "1 done, 3 running, 0 failed\n")
    project.write(".gitignore", "uv.lock")
    project.write("uv.lock", "1")
    assert (len(project.sweep()), project.said) == (1, "")
    project.write("uv.lock", "2")
    assert len(project.sweep()) == 4
    assert {project.folder.archive(row["version"]).exists() for row in project.superseded()} == {
        True
    }
    assert holding(project.folder.root, b"not-a-real-one") == []


def test_the_user_is_told_of_results_that_the_release_cannot_account_for(project):
    project.take_from_release("stopped")
    with Journal(project.folder) as journal:  # As after a launch that left the others out.
        job = journal.job()
        journal.write(replace(job, plan=replace(job.plan, trials=job.plan.trials[:1])))
    assert project.sweep() == [2, 2, 2]
    assert project.said.startswith("The folder has 2 finished trials from before")


def test_a_flow_of_the_release_can_be_kept_after_an_edit(project):
    project.take_from_release("flow")
    project.write("new.txt", "1")
    assert project.flow(keep_results=True) == []
    assert project.said.startswith("Added: new.txt.")
    assert (project.flow(), project.said, project.superseded()) == ([], "", [])


def test_a_project_that_was_the_releases_run_folder_keeps_its_results(project):
    project.take_from_release("stopped")
    for path in list(project.folder.root.iterdir()):
        path.rename(project.root / path.name)
    project.folder = SweepFolder(project.root)
    with tarfile.open(*project.archives(), "a") as archive:
        archive.add(project.folder.journal, "journal.sqlite")
    assert (len(project.sweep()), project.said) == (1, "")
