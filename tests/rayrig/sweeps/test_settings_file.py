"""Options in rayrig.toml and in pyproject.toml."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from mltasks.planning.requirements import read_requirements
from rayrig.cli import build_app
from rayrig.sweeps import launch
from rayrig_common.errors import InputError
from tests.sheets import ids_of, write


class StartedError(Exception):
    pass


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    def start(request, *_):
        raise StartedError(request)

    write(tmp_path / "grid.csv", "x\n1\n")
    write(tmp_path / "train.py", "def train(params): ...")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(launch, "run_sweep", start)
    return tmp_path


def request_of(*arguments):
    with pytest.raises(StartedError) as started:
        CliRunner().invoke(build_app(), ["sweep", *arguments], catch_exceptions=False)
    return started.value.args[0]


@pytest.mark.parametrize(
    ("name", "heading"), [("rayrig.toml", ""), ("pyproject.toml", "[tool.rayrig]")]
)
def test_paths_start_from_the_file(project, monkeypatch, name, heading):
    lines = (
        'trainer = "train.py:train"\nout = "r"\nkeep = "*.pt"\nreuse-process = true\ntimeout = 9'
    )
    write(project / name, f'{heading}\n{lines}\ninventory = "http://127.0.0.1:8265"')
    monkeypatch.chdir(write(project / "sheets/g.csv", "").parent)
    request = request_of("g.csv")
    assert (request.trainer, request.out) == ("../train.py:train", Path("../r"))
    assert request.inventory == Path("http://127.0.0.1:8265")
    rules = request.rules()
    assert (rules.keep, rules.reuse_process, rules.timeout) == (("*.pt",), True, 9)


def test_the_command_line_wins_also_with_a_default(project):
    write(project / "rayrig.toml", 'trainer = "train.py"\nretries = 7\nslots = 2')
    request = request_of("grid.csv", "--retries", "3", "--command", "true")
    assert (request.retries, request.slots, request.trainer) == (3, 2, None)
    assert request_of("grid.csv", "--no-settings").slots is None


def test_a_command_runs_in_the_folder_of_the_file(project):
    write(project / "own/rayrig.toml", 'command = "python t.py"')
    assert request_of("own/grid.csv").root == project / "own"
    request = request_of("own/grid.csv", "--trainer", "train.py")
    assert (request.command, request.root) == (None, None)


@pytest.mark.parametrize("line", ['env = "A=b"', 'env = ["A=b"]', 'env = {A = "b"}'])
def test_a_repeatable_option_has_several_forms(project, line):
    write(project / "rayrig.toml", line)
    assert request_of("grid.csv").variables == {"A": "b"}


def test_the_file_is_named(project):
    write(project / "rayrig.toml", 'trainer = "train.py"\nslots = 2')
    result = CliRunner().invoke(build_app(), ["plan", "grid.csv"], catch_exceptions=False)
    assert result.stderr == "From rayrig.toml: trainer.\n"


def test_a_run_folder_takes_only_where_and_how_to_run(project):
    write(project / "rayrig.toml", 'trainer = "train.py"\nout = "r"\nmetric = "a"\nslots = 2')
    request = request_of(str(write(project / "r/journal.sqlite", "").parent))
    assert (request.trainer, request.out, request.metric, request.slots) == (None, None, None, 2)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('traner = "t.py"', ': there is no option "traner". Did you mean "trainer"?'),
        ('slots = "4"', ": slots must be a whole number, not text."),
        ("slots = 0", ": slots is 0. Give a whole number of 1 or more."),
        ("python = 3.10", ": python must be text, not a number. Put it in quotes."),
        ("keep = [1]", ": keep has an item that must be text, not a whole number."),
        ('trainer = "a"\ncommand = "b"', ": trainer and command both say what to run."),
        ("metric = loss", " is not valid TOML: Invalid value (at line 1"),
    ],
)
def test_a_mistake_is_refused_by_file_and_key(project, text, problem):
    write(project / "rayrig.toml", text)
    with pytest.raises(InputError) as refusal:
        request_of("grid.csv")
    assert str(refusal.value).startswith("rayrig.toml" + problem)


def test_a_broken_pyproject_without_options_is_not_our_business(project):
    write(project / "pyproject.toml", "[project")
    assert request_of("grid.csv").trainer is None


@pytest.mark.parametrize("rest", ["", '[project]\nname = "a"\n', "[tool.ruff]\nfix = true\n"])
def test_editing_the_options_outdates_nothing(project, rest):
    file = project / "pyproject.toml"

    def state():
        declared = read_requirements(file, None) if rest else None
        return ids_of(project / "grid.csv", trainer="train.py"), declared

    if rest:
        write(file, rest)
    write(project / "notes.md", "")
    before = state()
    write(file, f'{rest}[tool.rayrig]\nkeep = "notes.md"\n')
    write(project / "rayrig.toml", "slots = 2")
    assert state() == before
    write(file, f"{rest}[tool.model]\ndepth = 2\n")
    assert state()[0] != before[0]
