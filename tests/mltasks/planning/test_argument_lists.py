"""{args} and {overrides} pass a row as the script takes it."""

import json
import subprocess
import sys

import pytest

from mltasks.placeholders import command_line
from tests.sheets import ids_of, plan_of, problems_of, write

SCRIPT = """\
import argparse, json
parser = argparse.ArgumentParser()
parser.add_argument("--aug", action="store_true")
parser.add_argument("--amp", action=argparse.BooleanOptionalAction, default=True)
parser.add_argument("--opt")
parser.add_argument("--batch-size", type=int)
parser.add_argument("--learning_rate", type=float)
parser.add_argument("-k", type=float)
parser.add_argument("--sets", nargs="+")
parser.add_argument("--seed", type=int)
given = vars(parser.parse_args())
print(json.dumps({k: v for k, v in given.items() if v != parser.get_default(k)}))
"""
COMMAND = "python t.py {args}"


@pytest.fixture(autouse=True)
def script(project):
    write(project / "t.py", SCRIPT)


def lines_of(grid, command=COMMAND):
    plan = plan_of(grid, command=command)
    return [command_line(plan.trainer.target, trial.params)[2:] for trial in plan.trials]


def test_flags_and_empty_cells_are_given_or_left_out(grid):
    assert lines_of(grid("aug,opt\ntrue | false,sgd\nyes | no,\n")) == [
        ["--aug", "--opt", "sgd"], ["--opt", "sgd"], ["--aug"], [],
    ]  # fmt: skip


def test_argparse_gets_each_value_under_its_own_spelling(grid):
    sheet = grid("Batch Size,Learning Rate,k,opt,no_amp\n64,-1e-5,-2e-7,-x y; z,true\n")
    (line,) = lines_of(sheet)
    assert json.loads(subprocess.check_output([sys.executable, "t.py", *line])) == {
        "batch_size": 64, "learning_rate": -1e-5, "k": -2e-7, "opt": "-x y; z", "amp": False,
    }  # fmt: skip


def test_the_options_of_a_module_are_found_too(grid, project):
    write(project / "src/pkg/fit.py", SCRIPT)
    assert lines_of(grid("batch_size\n8\n"), "python -m pkg.fit {args}")[0][1] == "--batch-size"


def test_labels_notes_resources_and_placed_columns_are_not_passed(grid):
    sheet = grid("name,notes,cpus,Data Set,opt,k\nfirst,slow,1,mnist,sgd,-1\n")
    assert lines_of(sheet, "python t.py {data_set} {args}") == [
        ["mnist", "--opt", "sgd", "-k", "-1"]
    ]


def test_what_a_flow_gives_is_passed_only_by_name():
    words = ["t", "{args}", "{out}/m.pt"]
    assert command_line(words, {"k": 1}, {"out": "o", "prep": "p"}) == ["t", "--k", "1", "o/m.pt"]


def test_a_column_named_args_is_still_that_column(grid):
    assert lines_of(grid("My Note,args\nx,--fast\n")) == [["--fast"]]


def test_repeats_get_their_seeds_and_a_single_run_the_scripts_own(grid):
    assert lines_of(grid("k,repeats\n1,2\n2,\n")) == [
        ["-k", "1", "--seed", "0"], ["-k", "1", "--seed", "1"], ["-k", "2"],
    ]  # fmt: skip
    assert ids_of(grid("k\n1\n"), command=COMMAND) != ids_of(grid("k,seed\n1,0\n"), command=COMMAND)


def test_repeats_that_get_no_seed_are_told(grid):
    command = "fit {overrides}"
    (notice,) = plan_of(grid("k,repeats\n1,2\n"), command=command).notices
    assert "add a seed column" in notice
    plan = plan_of(grid("k,seed,repeats\n1,,2\n"), command=command)
    assert ([trial.params["seed"] for trial in plan.trials], plan.notices) == ([0, 1], ())


def test_a_new_empty_column_keeps_the_results(grid):
    assert ids_of(grid("k\n1\n"), command=COMMAND) == ids_of(grid("k,opt\n1,\n"), command=COMMAND)


def test_several_values_in_one_argument_are_told(grid):
    assert not plan_of(grid("k,sets\n1,a | b\n"), command=COMMAND).notices
    (notice,) = plan_of(grid("k,sets\n1,a b\n"), command=COMMAND).notices
    assert "a cell is one argument" in notice


def test_an_option_that_the_script_lacks_is_told(grid):
    (notice,) = plan_of(grid("learning,k\n1,1\n"), command=COMMAND).notices
    assert notice == (
        'Not among the script\'s options (is --learning_rate meant?): column "learning".'
    )


@pytest.mark.parametrize(
    ("text", "command", "said"),
    [
        ("k,Drop Out\n1,2\n", COMMAND, "cell B1: {args} passes a column by its name"),
        ("k,opt\n1,false\n", COMMAND, "Write --opt {opt} in the command"),
        ("k,amp\n1,true | false\n", COMMAND, "Give it a column no-amp"),
        ("k\n1\n", "sh -c 'python t.py {args}'", "must be a word of its own"),
        ("k\n1\n", "python t.py {args} {overrides}", "Remove {overrides}"),
    ],
)
def test_what_would_not_arrive_is_refused(grid, text, command, said):
    (problem,) = problems_of(grid(text), command=command)
    assert said in problem


OVERRIDES = [
    (0.001, "0.001"),
    (-1e-05, "-1e-05"),
    (False, "false"),
    ("resnet-50/v1.5", "resnet-50/v1.5"),
    ("null", "null"),
    ("[64, 32]", "[64, 32]"),
    ("${data.root}/x", "${data.root}/x"),
    ("64,128", "'64,128'"),
    ("a=b (c)", "'a=b (c)'"),
    ("007", "'007'"),
    ("true", "'true'"),
    ("", "''"),
    ("it's C:\\é\\", "'it\\'s C:\\é\\\\'"),
]


@pytest.mark.parametrize(("value", "text"), OVERRIDES)
def test_overrides_are_quoted_as_hydras_grammar_needs(value, text):
    assert command_line(["{overrides}"], {"+model.x": value}) == [f"+model.x={text}"]
