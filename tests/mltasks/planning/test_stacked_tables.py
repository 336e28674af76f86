"""Tables below one another, and that no row of a sheet is lost without a word."""

import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rayrig_common.errors import InputError
from tests.sheets import params_of, plan_of, write, write_workbook

OWN = {"trainer": "train.py:train"}
GRIDS = Path(__file__).parent / "grids"
NETS = [{"model": "net", "units": units, "lr": 0.1} for units in (64, 32)]
TREES = [{"model": "tree", "depth": depth} for depth in (4, 8)]
# Each example writes the grid anew.
many_grids = settings(suppress_health_check=list(HealthCheck), max_examples=80)


def notices_of(path):
    return [notice.split(": ", 1)[1] for notice in plan_of(path, **OWN).notices]


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("stacked-wider.csv", TREES + NETS),
        ("stacked-same-width.csv", NETS + [tree | {"leaf": 2} for tree in TREES]),
        ("wandb-sweep.yaml", [{"lr": lr, "width": w} for lr in (0.1, 0.01) for w in (32, 64)]),
    ],
)
def test_sample_grids_give_their_four_trials(project, name, params):
    assert params_of(write(project / name, (GRIDS / name).read_text()), **OWN) == params


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("opt,lr\nadam,0.1\n\nkernel,C\nrbf,1\n", {"kernel": "rbf", "C": 1}),
        ("opt,lr\nadam,0.1\n\ndepth\n4\n", {"depth": 4}),
        ("opt,lr\nadam,0.1\n\nTrees\ndepth\n4\n8\n", {"depth": 8}),
        ("lr\n0.1\n0.2\n\nopt,depth\nadam,4\n", {"opt": "adam", "depth": 4}),
        ("model,lr\nnet,0.1\nmodel,depth\ntree,4\n", {"model": "tree", "depth": 4}),
        ("model,lr\nnet,0.1\nTrees\nmodel,depth\ntree,4\n", {"model": "tree", "depth": 4}),
        ("model,lr\nnet,0.1\n\nTrees\n\nmodel,depth\ntree,4\n", {"model": "tree", "depth": 4}),
        ("model,lr\nnet,0.1\n\nmodel,depth\n\ntree,4 | 8\n", {"model": "tree", "depth": 8}),
        ("model,opt\nnet,adam\n\nmodel,kernel\nsvm,rbf\n", {"model": "svm", "kernel": "rbf"}),
        ("model,opt\nnet,adam\n\nmodel,a,b\ntree,1,2\n", {"model": "tree", "a": 1, "b": 2}),
        ("a,b\n1,2\n\nc,d,e\nx,y,z\n", {"c": "x", "d": "y", "e": "z"}),
        ("a,b\n1,2\n\nIn,,Out\nlr,n,n\n1,2,3\n", {"lr": 1, "In n": 2, "Out n": 3}),
        ("m,a,b,by\nx,1,2,me\n\nm,c,d,me\ny,3,4,me\n", {"m": "y", "c": 3, "d": 4, "me": "me"}),
        ("m,a,b\nx,1,2\n\nm,depth\ny,None\nz,3\n", {"m": "z", "depth": 3}),
    ],
)
def test_another_table_has_its_own_header(grid, text, last):
    plan = plan_of(grid(text), **OWN)
    assert (plan.trials[0].row, plan.trials[-1].params) == (2, last)
    assert len(plan.source.later_header_rows) == 1
    assert not {"Trees", "In"} & {value for each in plan.trials for value in each.params.values()}
    assert notices_of(grid(text))[0].startswith("read as 2 tables, whose columns are named in rows")


@pytest.mark.parametrize(
    "rows",
    [
        "sgd,None\nlion,5",
        "sgd,sqrt\nlion,5",
        "sgd,balanced\nlion,5",
        "adam,deep\nlion,5",
        "sgd,deep\nsgd,5",
    ],
)
def test_a_word_among_numbers_after_a_gap_is_a_value(grid, rows):
    plan = plan_of(grid(f"opt,depth\nadam,1\n\n{rows}\n"), **OWN)
    assert [trial.row for trial in plan.trials] == [2, 4, 5]


@pytest.mark.parametrize("rows", ["kernel,solver\nrbf,lbfgs", "opt,2\nsgd,tanh"])
def test_a_row_that_may_be_either_is_a_trial_with_a_notice(grid, rows):
    path = grid(f"opt,act\nadam,relu\n\n{rows}\n")
    assert len(params_of(path, **OWN)) == 3
    assert notices_of(path)[0].startswith("after a gap, a trial is read from row 4.")


@pytest.mark.parametrize(
    "above",
    [
        "Author,Ann\nRuns,2\nYear,2024",
        "InitTest,LastTest\n1,9",
        "Parameter,Default\nlr,0.1\nsize,3",
        "opt,optimizer\nlr,rate",
        "Results\n2024",
        "Parameter,Value\nmomentum,0.9\nwd,0.0001",
        "Dataset,CIFAR-10\nClasses,10\nImages,50000",
        "dataset,mnist\nepochs,10\nmomentum,0.9",
    ],
)
def test_a_caption_or_legend_above_is_no_table_and_is_named(grid, above):
    path = grid(f"{above}\n\nopt,lr,size\nadam,0.1,8\n")
    assert params_of(path, **OWN) == [{"opt": "adam", "lr": 0.1, "size": 8}]
    assert notices_of(path)[0].startswith("taken as a note, not as a trial: rows 1")


@pytest.mark.parametrize(
    ("above", "row"), [("resnet,50", "bert,base"), ("resnet,50\nvit,b16", "bert,uncased")]
)
def test_a_row_that_fits_the_table_above_is_its_trial(grid, above, row):
    path = grid(f"model,size\n{above}\n\n{row}\ngpt,2\n")
    model, size = row.split(",")
    expected = [{"model": model, "size": size}, {"model": "gpt", "size": 2}]
    assert params_of(path, **OWN)[-2:] == expected
    assert notices_of(path)[0].startswith("after a gap, a trial is read from row")


def test_a_trial_that_is_taken_for_a_header_can_be_run_as_the_notice_says(grid):
    (notice,) = notices_of(grid("model,size\nresnet,50\n\nbert,uncased\ngpt,2\n"))
    assert notice.endswith("To run row 4 as a trial, move it up, right below its header.")
    params = params_of(grid("model,size\nbert,uncased\nresnet,50\n\ngpt,2\n"), **OWN)
    assert [each["size"] for each in params] == ["uncased", 50, 2]


@pytest.mark.parametrize(
    ("name", "value"), [("model:tag", "llama:7b"), ("acc@k", "top@1"), ("size (H*W*C)", "8*8*3")]
)
def test_one_column_is_not_split_at_a_mark_in_its_name(grid, name, value):
    assert params_of(grid(f"{name}\n{value}\n"), **OWN) == [{name: value}]


def test_tables_of_a_workbook_may_start_in_different_columns(project):
    rows = [["opt", "lr"], ["adam", 0.1], [], [None, None, "depth", "leaf"], [None, None, 4, 2]]
    path = write_workbook(project / "grid.xlsx", Runs=rows)
    assert params_of(path, **OWN) == [{"opt": "adam", "lr": 0.1}, {"depth": 4, "leaf": 2}]


NAMES = ["model", "lr", "units", "depth", "leaf", "opt", "gamma", "Batch size"]
NUMBERS = st.sampled_from([1, 8, 64, 0.5, 0.01])
WORDS = st.sampled_from(["adam", "tree", "relu", "net"])
REMARKS = [[], ["Second round"], ["Ask Ann about these"], ["# 1", "2"], ["Total", "9"]]


@st.composite
def tables(draw):
    """A header and two or three rows, with numbers in one column at least."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=5, unique=True))
    kinds = draw(
        st.permutations([NUMBERS, *(draw(st.sampled_from([NUMBERS, WORDS])) for _ in names[1:])])
    )
    return names, draw(st.lists(st.tuples(*kinds), min_size=2, max_size=3))


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


@many_grids
@given(st.lists(tables(), min_size=2, max_size=3), st.sampled_from(",;\t"), st.data())
def test_each_row_of_stacked_tables_gets_its_own_tables_names(grid, stack, separator, data):
    rows, expected = [], []
    for names, body in stack:
        rows += data.draw(st.sampled_from([[], [["Next round"]]]))
        rows += [names, *body, *[[]] * data.draw(st.integers(1, 2))]
        expected += [dict(zip(names, values, strict=True)) for values in body]
    assert params_of(grid(text_of(rows, separator)), **OWN) == expected


def rows_named_in(notices):
    lists = re.findall(r"\brows? ((?:\d+(?:-\d+)?(?:, )?)+)", " ".join(notices))
    spans = [span.split("-") for each in lists for span in each.split(", ") if span]
    return {row for span in spans for row in range(int(span[0]), int(span[-1]) + 1)}


ANY_ROW = st.one_of(
    st.sampled_from(REMARKS),
    st.lists(st.sampled_from(NAMES), min_size=1, max_size=4, unique=True),
    st.lists(st.one_of(NUMBERS, WORDS, st.sampled_from(["", "-", "None", "Legend"])), max_size=4),
)
ANY_BLOCK = st.one_of(
    tables().map(lambda table: [table[0], *table[1]]), st.lists(ANY_ROW, max_size=4)
)


@many_grids
@given(st.lists(ANY_BLOCK, min_size=1, max_size=5))
def test_each_filled_row_is_a_trial_or_the_header_or_named_in_a_notice(grid, blocks):
    rows = [[*row, *[""] * (5 - len(row))] for block in blocks for row in block]
    try:
        plan = plan_of(grid(text_of(rows)), **OWN)
    except InputError:
        return  # Nothing runs, and the user is told why.
    # A notice may mention a row for another reason than that it is left out.
    notices = [text for text in plan.notices if re.search("as a note|named in|legend,", text)]
    accounted = {plan.source.header_row, *rows_named_in(notices)}
    filled = {number for number, row in enumerate(rows, 1) if any(row)}
    assert filled - accounted <= {trial.row for trial in plan.trials} <= filled
