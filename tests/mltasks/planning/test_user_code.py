from pathlib import Path

import pytest

from mltasks.placeholders import fill
from tests.sheets import ids_of, params_of, plan_of, problems_of, write

OWN = {"trainer": "train.py:train"}
KEY = "-----BEGIN OPENSSH PRIVATE" + " KEY-----\nnotarealkeyatall\n"
TRAINER = """
import helper
from package.deep import thing

def train(params):
    return {"score": open("tables/fixed.txt").read() + params["data"]}
"""


def argv_of(path, command):
    plan = plan_of(path, command=command)
    return fill(plan.trainer.target, plan.trials[0].params)


@pytest.fixture
def sources(project, grid):
    write(project / "train.py", TRAINER)
    write(project / "helper.py", "import second\n")
    write(project / "package/deep.py", "from . import sibling\n")
    for name in ("second.py", "package/__init__.py", "package/sibling.py", "unused.py"):
        write(project / name, "")
    for name in ("tables/fixed.txt", "a.txt", "b.txt", "README.md"):
        write(project / name, name)
    return grid("data\na.txt\nb.txt\n")


@pytest.mark.parametrize(
    ("edited", "kept"),
    [
        ("train.py", [False, False]),
        ("second.py", [False, False]),
        ("package/__init__.py", [False, False]),
        ("package/sibling.py", [False, False]),
        ("tables/fixed.txt", [False, False]),
        ("b.txt", [True, False]),
        ("unused.py", [False, False]),
        ("README.md", [True, True]),
    ],
)
def test_an_edit_renames_just_the_trials_that_depend_on_it(project, sources, edited, kept):
    before = ids_of(sources, **OWN)
    write(project / edited, (project / edited).read_text() + "edited = 1\n")
    after = ids_of(sources, **OWN)
    assert [old == new for old, new in zip(before, after, strict=True)] == kept


def test_an_ignored_file_whose_name_the_code_builds_from_a_cell_is_shipped(project, grid):
    write(project / "train.py", """def train(p): open(f"data/{p['set']}.csv")""")
    write(project / ".gitignore", "data")
    for name in "ab":
        write(project / f"data/{name}.csv", "1")
    assert [name for name in plan_of(grid("set\na\n"), **OWN).files if "/" in name] == [
        "data/a.csv"
    ]


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("from parts import one", "lr"),
        ('sys.path.append("parts"); import one', "lr"),
        ('importlib.import_module(f"parts.{name}")', "lr"),
        ('runpy.run_path("parts/one.py")', "lr"),
        ("import os", "LR"),
    ],
)
def test_only_modules_that_the_function_reaches_spell_its_parameters(project, grid, code, name):
    write(project / "train.py", f"def train(params):\n    {code}\n")
    write(project / "parts/one.py", 'def rate(params):\n    return params["lr"]\n')
    assert params_of(grid("LR\n1\n"), **OWN) == [{name: 1}]


def test_leaving_rows_out_renames_no_trial(sources):
    assert ids_of(sources, rows="2", **OWN) == ids_of(sources, **OWN)[:1]
    assert set(ids_of(sources, sample=1, **OWN)) < set(ids_of(sources, **OWN))


def test_a_file_that_a_configuration_names_counts_too(project, grid):
    write(project / "run.yaml", "data: trace.csv")
    before = ids_of(grid("config\nrun.yaml\n"), **OWN)
    write(project / "trace.csv", "changed")
    assert ids_of(grid("config\nrun.yaml\n"), **OWN) != before


def test_a_virtual_environments_python_is_used_where_it_is(project, grid):
    write(project / "env/pyvenv.cfg", "")
    python = write(project / "env/bin/python", "")
    plan = plan_of(grid("x\nenv/bin/python\n"), command="env/bin/python train.py {x}")
    assert (plan.trainer.target[0], set(plan.files)) == (str(python), {"train.py", "trace.csv"})


def test_files_that_a_command_names_count_for_the_trials_that_use_them(project, grid):
    write(project / ".gitignore", "data\n")
    write(project.parent / "shared.yml", "")
    for name in "ab":
        write(project / f"data/{name}.csv", "1")
    path, command = grid("set\na\nb\n"), "run data/{set}.csv --config=../shared.yml"
    before = plan_of(path, command=command)
    _, data, config = argv_of(path, command)
    assert {data, config.removeprefix("--config=")} <= before.files.keys()
    write(project / "data/b.csv", "2")
    after = ids_of(path, command=command)
    assert [old.id == new for old, new in zip(before.trials, after, strict=True)] == [True, False]


def test_position_label_notes_and_resources_do_not_rename_a_trial(grid):
    before = ids_of(grid("name,x,y\na,1,2\nb,3,4\n"), **OWN)
    after = ids_of(grid("y,x,name,notes,cpus,seed\n4,3.0,c,hello,2,0\n2,1,d,,,\n"), **OWN)
    assert after == before[::-1]


def test_a_label_that_the_code_reads_is_a_parameter(project, grid):
    path = grid("name,x\nresnet,1\nvgg,1\n")
    assert "share one result" in plan_of(path, **OWN).notices[0]
    write(project / "train.py", 'def train(params):\n    return params["name"]\n')
    assert len(set(ids_of(path, **OWN))) == 2


def test_a_header_takes_the_spelling_that_the_code_asks_for(project, grid):
    write(project / "train.py", 'def train(p):\n    return p.get("batch_size")\n')
    params = params_of(grid("Batch Size,Other  One,empty\n8,2,\n"), **OWN)
    assert params == [{"batch_size": 8, "Other One": 2}]


def test_only_what_belongs_to_the_code_is_shipped(project, grid):
    write(project.parent / ".git/HEAD", "")
    write(project.parent / ".gitignore", "*.log\n")
    write(project / ".gitignore", "big/\n!keep.log\n")
    write(project / "sub/.gitignore", "local.txt\n")
    left = ["big/x", "a.log", "sub/local.txt", "env/pyvenv.cfg", "env/x.py", "__pycache__/x.pyc"]
    for name in [*left, "out/journal.sqlite", "out/results.csv", "keep.log", "local.txt"]:
        write(project / name, "x")
    write(project / "sub/deploy", KEY)
    write(project / "group_vars/all.yml", "ansible_become_password: example")
    (project / "sub/up").symlink_to(project.parent)
    (project / "broken").symlink_to("nowhere")
    assert set(plan_of(grid("x\n1\n"), **OWN).files) == {
        ".gitignore", "sub/.gitignore", "keep.log", "local.txt", "trace.csv", "train.py",
    }  # fmt: skip


def test_a_cell_can_ship_an_ignored_or_outside_file_but_never_a_key(project, grid):
    write(project / ".gitignore", "data/\n")
    write(project / "data/a.csv", "1")
    write(project.parent / "above/b.csv", "2")
    write(project / "id_key", KEY)
    plan = plan_of(grid("file\ndata/a.csv\n..\\above\\b.csv\nid_key\n"), **OWN)
    inside, outside, key = (trial.params["file"] for trial in plan.trials)
    assert [Path(plan.files[name]).read_text() for name in (inside, outside)] == ["1", "2"]
    assert ".." not in outside
    assert key not in plan.files


def test_a_path_in_a_cell_may_start_from_the_grids_folder(project):
    write(project.parent / "grids/data.csv", "1")
    plan = plan_of(write(project.parent / "grids/grid.csv", "file\ndata.csv\n"), **OWN)
    assert plan.files["data.csv"] == str(project.parent / "grids/data.csv")


def test_the_user_is_told_of_an_ignored_file_that_the_code_needs(project, sources):
    write(project / ".gitignore", "tables\n")
    assert "names tables/fixed.txt, which will not be shipped" in plan_of(sources, **OWN).notices[0]


def test_planning_runs_none_of_the_users_code(project, grid):
    write(project / "train.py", "raise SystemExit\nfrom not_installed import train\n")
    assert plan_of(grid("x\n1\n"), **OWN).trainer.target == ("train.py", "train")


@pytest.mark.parametrize(
    ("options", "code", "message"),
    [
        ({"trainer": "trian.py:train"}, "", 'no file trian.py. Did you mean "train.py"?'),
        ({"trainer": "train:train"}, "", "Write FILE.py:FUNCTION"),
        (OWN, "def trains(params): ...", 'no function "train". Did you mean "trains"?'),
        (OWN, "\ndef train(:", "train.py, line 2:"),
        (OWN, "def train(): ...", "cannot call train"),
        (OWN, "def train(a, b, c): ...", "cannot call train"),
        ({**OWN, "command": "true"}, "", "Give one of them"),
        ({"command": "python trian.py"}, "", "no file trian.py"),
        ({"command": "./train.py"}, "", "chmod +x"),
        ({"command": "echo {lrr}"}, "", 'no such column. Did you mean "lr"?'),
        ({"command": "echo {empty}"}, "", "cell C2: the command needs {empty}"),
        ({"command": "echo {lr} | tee log"}, "", "without a shell"),
        ({"command": "echo {lr:.2e}"}, "", "Write {lr}."),
        ({"command": "echo 'open"}, "", "no closing quotation"),
        ({"command": "bash -ec 'echo {text}'"}, "", "cell B2: the shell would read"),
    ],
)
def test_a_trainer_that_cannot_run_is_refused(project, grid, options, code, message):
    write(project / "train.py", code)
    (problem,) = problems_of(grid("lr,text,empty\n0.1,$(id),\n"), **options)
    assert message in problem


@pytest.mark.parametrize("text", ["two words", "a; b && c", "$(id) `id` $HOME", "{x}", "it's", "*"])
def test_a_cells_text_is_always_one_argument(grid, text):
    argv = argv_of(grid(f'x,t\n1,"{text}"\n'), "run {t} --t={t}")
    assert argv == ["run", text, f"--t={text}"]


@pytest.mark.parametrize(
    ("command", "argv"),
    [
        ("run {Learning Rate} {learning_rate} {flag}", ["run", "0.01", "0.01", "true"]),
        ("run --seed {seed}", ["run", "--seed", "0"]),
        (
            """echo '{"a": {flag}}' '{{flag}}' '${HOME}'""",
            ["echo", '{"a": true}', "{flag}", "${HOME}"],
        ),
        ("FAST={flag} run", ["env", "FAST=true", "run"]),
    ],
)
def test_placeholders_are_filled_and_other_braces_left(grid, command, argv):
    assert argv_of(grid('Learning Rate,flag\n"0,01",TRUE\n'), command) == argv


def test_a_script_elsewhere_travels_with_its_own_folder(project, grid):
    script = write(project.parent / "tools/fit.py", "")
    plan = plan_of(grid("x\n1\n"), command=f"python {script} {{x}}")
    assert (plan.trainer.target, plan.files) == (
        ("python", "./fit.py", "{x}"),
        {"fit.py": str(script)},
    )


@pytest.mark.parametrize(("arguments", "notices"), [("lr, epochs", 1), ("config, context", 0)])
def test_a_function_that_expects_columns_as_arguments_is_told(project, grid, arguments, notices):
    write(project / "train.py", f"def train({arguments}): ...\n")
    found = plan_of(grid("lr,epochs\n0.1,3\n"), **OWN).notices
    assert [n.endswith('argument: columns "lr", "epochs".') for n in found] == [True] * notices
