"""The command line and the Python API agree, with each other and from command to command."""

import inspect
import re
from collections import defaultdict
from dataclasses import fields
from importlib.metadata import version

import pytest
import typer

import rayrig
from rayrig.cli import build_app
from rayrig.sweeps.request import Request
from tests import command_line
from tests.rayrig.scaling.studies import write_study

COMMANDS = typer.main.get_command(build_app()).commands
ON_SCREEN_ONLY = {"ask_sudo_password", "as_json", "no_settings", "detach", "settings"}
IN_PYTHON_ONLY = {"sudo_password", "on_progress", "params", "detach"}


@pytest.mark.parametrize(
    ("name", "own"),
    [("sweep", set()), ("flow", {"file"}), ("scale", {"workers", "weak", "repeats"})],
)
def test_a_function_has_its_commands_options_and_each_reaches_the_request(name, own):
    options = {each.name: each for each in COMMANDS[name].params if each.name not in ON_SCREEN_ONLY}
    arguments = inspect.signature(getattr(rayrig, name)).parameters
    assert arguments.keys() - IN_PYTHON_ONLY == options.keys()
    assert options.keys() - {field.name for field in fields(Request)} == own
    for option in (each for each in options.values() if not each.required):
        assert arguments[option.name].default == option.default, option.name


def test_a_flag_has_one_form_in_all_commands():
    forms = defaultdict(set)
    for command in COMMANDS.values():
        for option in command.params:
            forms[option.opts[0]].add((*option.opts, option.metavar))
    # `compare` writes a file, and `scale` takes a list of orders.
    assert {flag for flag in forms if len(forms[flag]) > 1 and flag[0] == "-"} == {
        "--out",
        "--order",
    }


def test_every_type_of_ours_in_a_public_signature_is_public():
    functions = filter(inspect.isfunction, (getattr(rayrig, name) for name in rayrig.__all__))
    hints = " ".join(str(hint) for each in functions for hint in each.__annotations__.values())
    foreign = {
        "Any",
        "Callable",
        "DataFrame",
        "Iterator",
        "Literal",
        "Mapping",
        "None",
        "Path",
        "Sequence",
        "ThreadingGroup",
    }
    assert set(re.findall(r"\b[A-Z]\w+", hints)) - foreign <= set(rayrig.__all__)


def test_results_of_a_study_are_its_runs(tmp_path):
    write_study(tmp_path, {(1, "longest"): [8], (2, "longest"): [5]})
    assert rayrig.results(tmp_path)[["workers", "speedup"]].values.tolist() == [[1, 1], [2, 1.6]]


@pytest.mark.parametrize("command", ["attach", "stop"])
def test_a_study_is_told_from_its_runs(tmp_path, command):
    write_study(tmp_path, {(1, "longest"): [8]})
    assert "is a scaling study" in command_line.rayrig(command, tmp_path, status=2).stderr


def test_version_is_the_distributions():
    assert command_line.rayrig("--version").stdout == f"rayrig {version('rayrig')}\n"


@pytest.mark.parametrize(
    "arguments",
    [
        ["record", "--out", "s3://lab/run", "--", "true"],
        ["export", "s3://lab/run", "tensorboard"],
        ["predict", "s3://lab/run", "trace.csv"],
    ],
)
def test_an_s3_address_is_never_taken_for_a_folder_here(tmp_path, arguments):
    assert "cannot be in S3" in command_line.rayrig(*arguments, status=2, cwd=tmp_path).stderr
    assert list(tmp_path.iterdir()) == []
