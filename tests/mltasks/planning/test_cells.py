from contextlib import suppress
from datetime import date
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mltasks.plan import Needs
from mltasks.sheets.grid.cells import Parameter, read_cell, spelled
from mltasks.sheets.grid.kinds import inferred
from mltasks.sheets.grid.notation import CellError, Notation
from mltasks.sheets.tables.sheet import Unsaved, text_of
from tests.sheets import ids_of, params_of, plan_of, problems_of

OWN = {"trainer": "train.py:train"}
AWKWARD = st.lists(
    st.sampled_from([*"0159.,|\"'=-+%e a", "..", " log ", " step ", "true", "#N/A"]), max_size=8
).map("".join)


def values_of(cell, header="x", notation=Notation()):  # noqa: B008
    return list(read_cell(cell, inferred(header, []), notation))


@pytest.mark.parametrize(
    ("cell", "values"),
    [
        (64.0, [64]),
        ("64.0", [64]),
        ("TRUE", [True]),
        ("007", ["007"]),
        ("0,01 | 1e-3|20%", [0.01, 0.001, 0.2]),
        ("relu | 1 | 1.0", ["relu", 1]),
        ("1..4", [1, 2, 3, 4]),
        ("3..1 | 10", [3, 2, 1, 10]),
        ("0..0.35 step 0.1", [0, 0.1, 0.2, 0.3]),
        ("0,1..0,3 linear 3", [0.1, 0.2, 0.3]),
        ("1e-4 .. 1e-1 log 4", [0.0001, 0.001, 0.01, 0.1]),
        ("1..10 log 3", [1, 3.16228, 10]),
        ("1024..4194304 log 4", [1024, 16384, 262144, 4194304]),
        ("../data", ["../data"]),
        ("a || b", ["a || b"]),
        ('"a | b" | "1.10"', ["a | b", "1.10"]),
        ('"as typed"', ['"as typed"']),
        ("'=1+1", ["=1+1"]),
    ],
)
def test_a_cell_gives_its_values_with_their_types(cell, values):
    assert [(type(v), v) for v in values_of(cell)] == [(type(v), v) for v in values]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (date(2024, 2, 1), "turned this value into a date"),
        ("01-Feb", "turned this value into a date"),
        ("#DIV/0!", "holds the error"),
        (Unsaved.FORMULA, "no saved value"),
        ("1,000", "ambiguous"),
        ("0.1 | 0.2 |", "bar with no value"),
        ("0.1..0.5", "needs a step or a count"),
        ("0..1 log 3", "above 0"),
        ("0..1 step 0", "never ends"),
        ("0..1 linear 1", "2 or more"),
        ("0..1 step 1e-30", "too many values"),
    ],
)
def test_a_doubtful_cell_is_refused(cell, cause):
    with pytest.raises(CellError, match=cause):
        values_of(cell)


def test_widths_between_commas_are_not_a_decimal():
    assert values_of("64,128", header="Hidden layers") == ["64,128"]


def test_a_date_is_taken_where_the_header_asks_for_one():
    assert values_of(date(2024, 2, 1), header="start_date") == ["2024-02-01"]


def test_a_range_of_counts_is_rounded():
    assert values_of("10..100 log 3", notation=Notation(whole=True)) == [10, 32, 100]


def test_the_column_settles_a_comma_before_three_digits(grid):
    assert params_of(grid("x;y\n0,5;1\n1,125;1\n"), **OWN)[1]["x"] == 1.125


@given(st.one_of(AWKWARD, st.text(st.characters(codec="ascii", categories="LNPSZ"))))
def test_any_text_can_be_spelled_so_that_it_reads_back(text):
    assert values_of(spelled(text)) == [text]


@given(st.one_of(AWKWARD, st.text()))
def test_any_cell_is_read_or_refused_in_words(text):
    with suppress(CellError):
        choices = read_cell(text, inferred("x", []), Notation())
        assert bool(choices) == bool(text_of(text))


@given(st.integers(1, 999), st.integers(1000, 10**6), st.integers(2, 40), st.booleans())
def test_a_range_has_its_count_its_ends_and_its_order(first, last, count, log):
    values = values_of(f"{first}..{last} {'log' if log else 'linear'} {count}")
    assert (len(values), values[0], values[-1]) == (count, first, last)
    assert values == sorted(values)


def test_a_row_expands_to_the_product_and_then_to_its_repeats(grid):
    trials = plan_of(grid("a,b,seed,repeats\n1 | 2,x | y,10,2\n"), **OWN).trials
    assert [(t.params["a"], t.params["b"], t.params["seed"], t.seed) for t in trials] == [
        (a, b, seed, seed) for a in (1, 2) for b in "xy" for seed in (10, 11)
    ]
    assert len({trial.id for trial in trials}) == 8


def test_a_huge_product_is_refused_but_can_be_sampled(grid):
    path = grid("a,b,c\n1..1e9,1..1e9,1..1e9\n0,0,0\n")
    assert "--sample" in problems_of(path, **OWN)[0]
    trials = plan_of(path, sample=20, **OWN).trials
    assert [trial.row for trial in trials] == [2] * 19 + [3]
    assert len({trial.params["a"] for trial in trials}) == 20


def test_a_larger_sample_keeps_the_trials_of_a_smaller_one(grid):
    path = grid("a,b\n1..5,1..5\n1..3,7\n")
    samples = [ids_of(path, sample=size, **OWN) for size in range(1, 31)]
    assert [len(set(sample)) for sample in samples] == [*range(1, 29), 28, 28]
    assert all(set(small) <= set(large) for small, large in pairwise(samples))


@pytest.mark.parametrize(
    ("header", "cells", "needs"),
    [
        ("CPUs,gpus,node", '2,"0,5",node1', Needs(cpus=2, gpus=0.5, node="node1")),
        ("memory", "512MB", Needs(memory=2**29)),
        ("memory", '"1,5 GiB"', Needs(memory=3 * 2**29)),
        ("Memory (GB)", "4", Needs(memory=2**32)),
    ],
)
def test_resource_columns_become_needs_and_not_parameters(grid, header, cells, needs):
    (trial,) = plan_of(grid(f"x,{header}\n1,{cells}\n"), **OWN).trials
    assert (trial.needs, trial.params) == (needs, {"x": 1})


@pytest.mark.parametrize(
    ("header", "cell"), [("memory", "4"), ("cpus", "0"), ("gpus", "1.5"), ("cpus", "1 | 2")]
)
def test_a_resource_that_makes_no_sense_is_refused(grid, header, cell):
    (problem,) = problems_of(grid(f"x,{header}\n1,{cell}\n"), **OWN)
    assert problem.startswith(f"grid.csv, cell B2: {header}")


def test_each_value_of_a_long_range_is_worked_out_once():
    asked = []
    choices = read_cell("1..5000", Parameter("x", lambda x, _: asked.append(x) or x), Notation())
    assert [choices[index] for index in (7, 8, 7, 8)] == [8, 9, 8, 9]
    assert (asked.count(8), asked.count(9)) == (1, 1)


@pytest.mark.parametrize(
    ("cell", "advice"),
    [
        ("64,128", "64.1280 if it has decimals (a fourth digit leaves no doubt), or 64 | 128 for"),
        ("-1,000", "Write -1000 if it has thousands, or -1 if it has decimals."),
    ],
)
def test_an_ambiguous_number_is_refused_with_every_way_out(cell, advice):
    with pytest.raises(CellError) as refusal:
        values_of(cell)
    assert advice in str(refusal.value)
    assert str(refusal.value).endswith("To pass it as text, type the quotes too.")
    assert values_of(f'"{cell}"') == [cell]
