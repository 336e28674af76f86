import codecs

import pytest

from mltasks.flows import plan_flow
from mltasks.flows.settings import parse_settings
from mltasks.plan import Needs
from rayrig_common.errors import InputError
from tests.flowing import FlowProject

FLOW = """\
steps:
  - {name: report, needs: [train, count], run: "python report.py {train}/model 'my notes.md'"}
  - {name: prepare, function: "code/prepare.py:main", params: {table: data/table.csv, rate: 1e-3}}
  - {name: train, needs: prepare, sweep: grid.csv, trainer: "train.py:train", memory: 1GB}
  - {name: count, foreach: texts/*.txt, run: "wc -w {file} ../common.txt > words"}
"""
FILES = {
    "report.py": "import style",
    "style.py": "",
    "my notes.md": "",
    "code/prepare.py": "def main(params): pass",
    "data/table.csv": "1",
    "train.py": "def train(params): return {'loss': params['lr']}",
    "grid.csv": "lr,memory\n1,\n2,2GB\n",
    "texts/a.txt": "a",
    "texts/b.txt": "b",
    "../common.txt": "",
    "model": "",
    ".gitignore": "data/",
}
EVERY_TRIAL = ["prepare", "train", "train", "count", "count", "report"]


@pytest.fixture
def project(tmp_path):
    return FlowProject(tmp_path, FLOW, **FILES)


def trials_of(plan, step):
    return [trial for trial in plan.trials if trial.step == step]


def test_steps_come_after_their_needs_and_otherwise_as_written(project):
    plan = plan_flow(project.file, {})
    assert [step.name for step in plan.steps] == ["prepare", "train", "count", "report"]
    assert trials_of(plan, "prepare")[0].params == {"table": "data/table.csv", "rate": 0.001}
    assert [trial.part for trial in trials_of(plan, "count")] == ["a", "b"]
    needs = [trial.needs for trial in trials_of(plan, "train")]
    assert needs == [Needs(memory=2**30), Needs(memory=2**31)]


def test_named_files_travel_though_ignored_or_above_the_folder(project):
    plan = plan_flow(project.file, {})
    assert {"data/table.csv", "_parent_/common.txt"} <= plan.files.keys()
    assert plan.steps[2].trainer.target == ("wc -w {file} _parent_/common.txt > words",)


@pytest.mark.parametrize(
    ("file", "old", "new", "rerun"),
    [
        ("style.py", "", "# new", []),
        ("style.py", "", "new = 1", EVERY_TRIAL),
        ("report.py", "style", "os", ["report"]),
        ("my notes.md", "", "new", ["report"]),
        ("data/table.csv", "1", "2", ["prepare", "train", "train", "report"]),
        ("code/prepare.py", "pass", "return", ["prepare", "train", "train", "report"]),
        ("grid.csv", "2,", "3,", ["train", "report"]),
        ("texts/b.txt", "b", "c", ["count", "report"]),
        ("../common.txt", "", "new", ["count", "count", "report"]),
        ("flow.yml", "wc -w", "wc -l", ["count", "count", "report"]),
        ("flow.yml", "1e-3", "1e-4", ["prepare", "train", "train", "report"]),
        ("flow.yml", "memory: 1GB", "metric: loss:max", ["report"]),
        ("flow.yml", "1GB", "3GB", []),
        ("flow.yml", "steps:", "# A remark.\nsteps:", []),
        ("model", "", "any step may read this", EVERY_TRIAL),
    ],
)
def test_a_change_renames_only_the_trials_that_depend_on_it(project, file, old, new, rerun):
    before = {trial.id for trial in plan_flow(project.file, {}).trials}
    project.edit(file, old, new)
    after = plan_flow(project.file, {}).trials
    assert [trial.step for trial in after if trial.id not in before] == rerun


def test_file_named_through_a_parameter_is_watched(project):
    project.write("flow.yml", "steps: [{name: a, params: {n: b}, run: 'cat texts/{n}.txt'}]")
    project.write(".gitignore", "texts/")
    keys = [plan_flow(project.file, {}).steps[0].key]
    for name in ("a", "b"):
        project.write(f"texts/{name}.txt", "new")
        keys.append(plan_flow(project.file, {}).steps[0].key)
    assert keys[0] == keys[1] != keys[2]


def test_own_script_is_watched_though_named_by_its_full_path(project):
    project.write("flow.yml", f"steps:\n- name: a\n  run: python '{project.code}/report.py' /etc/x")
    (before,) = plan_flow(project.file, {}).steps
    assert before.trainer.target == ("python './report.py' /etc/x",)
    project.write("report.py", "new = 1")
    assert plan_flow(project.file, {}).steps[0].key != before.key


def test_a_steps_seed_is_part_of_its_work(project):
    project.write("flow.yml", "steps: [{name: a, params: {seed: 1}, run: 'echo {seed}'}]")
    assert len({plan_flow(project.file, {"a.seed": seed}).trials[0].id for seed in (1, 2)}) == 2


def test_steps_that_do_the_same_each_run(project):
    project.write("flow.yml", "steps: [{name: a, run: sleep 1}, {name: b, run: sleep 1}]")
    assert len({trial.id for trial in plan_flow(project.file, {}).trials}) == 2


def test_wildcard_stays_out_of_run_folders_and_tells_namesakes_apart(project):
    for name in ("runs/x/journal.sqlite", "runs/x/steps/c.txt", "more/a.txt"):
        project.write(name, "")
    project.write("flow.yml", "steps: [{name: a, foreach: '**/*.txt', run: 'cat {file}'}]")
    trials = plan_flow(project.file, {}).trials
    assert [each.params["file"] for each in trials] == ["more/a.txt", "texts/a.txt", "texts/b.txt"]
    assert len({trial.part for trial in trials}) == 3


def test_set_replaces_a_parameter_and_ships_the_file_it_names(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan = plan_flow(project.file, parse_settings(["prepare.table=common.txt", "prepare.rate=2"]))
    assert trials_of(plan, "prepare")[0].params == {"table": "_parent_/common.txt", "rate": 2}
    with pytest.raises(InputError, match=r'"prepare\.rat"\. Did you mean "prepare\.rate"'):
        plan_flow(project.file, {"prepare.rat": 1})


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-16"),
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("  -", "\xa0\xa0-").encode(),
    ],
)
def test_flow_reads_the_same_however_it_was_saved(project, save):
    clean = plan_flow(project.file, {})
    project.file.write_bytes(save(FLOW))
    assert plan_flow(project.file, {}).steps == clean.steps


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("{name: a, needs: b, run: x}\n{name: b, needs: c, run: x}\n{name: c, needs: a, run: x}",
         "line 2: the steps form a cycle: a needs b, which needs c, which needs a."),
        ("{name: a, needs: a, run: x}", "cycle: a needs a."),
        ("{name: train, run: x}\n{name: b, needs: trian, run: x}",
         'line 3: step b needs the unknown step "trian". Did you mean "train"?'),
        ("{name: a, run: x}\n{name: A, run: x}", "also the name of the step in line 2"),
        ("{name: a, run: x, neds: b}", 'unknown key "neds". Did you mean "needs"?'),
        ("{name: a, run: x, run: y}", '"run" is a duplicate of line 2'),
        ("{run: x}", "has no name"),
        ("{name: ../a, run: x}", "cannot be a name"),
        ("{name: out, run: x}", "{out} is taken"),
        ("{name: a}", "has nothing to do"),
        ("{name: a, run: ' '}", "has nothing to do"),
        (r'{name: a, run: "tr x \0"}', r"null byte of \0 in run. Write \\0."),
        (f"{{name: a, run: x, foreach: {'é' * 200}}}", "foreach: no file"),
        ("{name: a, run: x, sweep: grid.csv}", "has run and sweep"),
        ("{name: a, run: [x, y]}", "run: expected text, got a list. Put quotes around it."),
        ("{name: a, run: x, metric: loss}", "metric does not go with run"),
        ("{name: a, sweep: grid.csv, foreach: x}", "foreach does not go with sweep"),
        ("{name: a, run: x, cpus: many}", 'cpus must be a number above 0, not "many".'),
        ("{name: a, run: x, memory: 4}", "Add a unit."),
        ("{name: a, run: x, foreach: '*.nc'}", 'matches "*.nc"'),
        ("{name: a, run: x, foreach: texts}", "Write texts/*."),
        ("{name: a, run: x, foreach: []}", "foreach names no file"),
        ("{name: a, run: x, foreach: '{b}/*'}", "not among the step's needs"),
        ("{name: a, run: 'cat {file}'}", "there is no foreach"),
        ("{name: a, run: x}\n{name: b, run: 'cat {a}/x'}", "Add `needs: [a]`"),
        ("{name: a, run: 'touch {otu}/x'}", "Did you mean {out}?"),
        ("{name: a, function: 'train.py:trian'}", 'no function "trian". Did you mean "train"?'),
        ("{name: a, function: 'gone.py:f'}", "step a: function: there is no file gone.py"),
        ("{name: a, sweep: gone.csv, trainer: train.py}", "gone.csv"),
        ("{name: a, sweep: grid.csv, command: 'echo {rl}'}", "step a: "),
        ("{name: a, sweep: grid.csv, trainer: train.py, metric: 'x:up'}", 'metric "x:up"'),
        ("{name: a, run: x, params: {rate: [1]}}", "rate: expected text, got a list."),
        ("{name: a, sweep: {grid: grid.csv}}", "sweep names the grid's file"),
        ("just text", "a step is a mapping"),
        ("name: a\n  run: {file}: x", "invalid YAML"),
    ],
)  # fmt: skip
def test_bad_flow_is_refused_with_its_place_and_fix(project, steps, message):
    project.write("flow.yml", "steps:\n- " + steps.replace("\n{", "\n- {"))
    with pytest.raises(InputError) as refusal:
        plan_flow(project.file, {})
    assert message in str(refusal.value)
    assert str(refusal.value).startswith(f"{project.file}, line ")


@pytest.mark.parametrize("text", ["", "steps:", "steps: {a: {run: x}}", "- name: a", "\0\1\2"])
def test_file_without_a_list_of_steps_is_refused(project, text):
    project.write("flow.yml", text)
    with pytest.raises(InputError, match=r"flow\.yml.* flow"):
        plan_flow(project.file, {})


def test_the_problems_of_all_steps_come_at_once(project):
    project.write("flow.yml", "steps: [{name: a}, {name: b, run: x}, {name: c, run: x, gpus: -1}]")
    with pytest.raises(InputError) as refusal:
        plan_flow(project.file, {})
    assert len(refusal.value.problems) == 2


def test_step_that_merges_itself_in_is_read_once(project):
    project.write("flow.yml", "steps: [&a {<<: [*a], name: a, run: x}]")
    assert [step.name for step in plan_flow(project.file, {}).steps] == ["a"]
