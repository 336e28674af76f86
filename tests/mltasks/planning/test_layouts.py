import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from mltasks.sheets.grid.header import ExpectedHeader
from mltasks.sheets.grid.layout import find_tables
from mltasks.sheets.tables.sheet import Sheet
from tests.sheets import params_of, plan_of, problems_of, write_workbook

OWN = {"trainer": "train.py:train"}
TABLE = [["opt", "lr", "size"], ["adam", 0.1, 8], ["sgd", 0.2, 16]]
PARAMS = [{"opt": "adam", "lr": 0.1, "size": 8}, {"opt": "sgd", "lr": 0.2, "size": 16}]


@pytest.mark.parametrize(
    "text",
    [
        "My tests, May\n\nopt,lr,size\nadam,0.1,8\nsgd,0.2,16\n",
        "# Exported: May, by me, twice\nopt,lr,size\nadam,0.1,8\nsgd,0.2,16\n",
        ",,,,\n,opt,,lr,size\n,adam,,0.1,8\n,,,,\n,sgd,,0.2,16\n,,,,\n",
        "Method,Numbers,\nopt,lr,size\nadam,0.1,8\nsgd,0.2,16\n",
        "opt,Numbers,\n,lr,size\nadam,0.1,8\nsgd,0.2,16\n",
        "opt,lr,size\n,-,[px]\nadam,0.1,8\nsgd,0.2,16\nTotal,0.3,24\n",
        "opt,lr,size\nadam,0.1,8\n\nSecond round\nsize,opt,lr\n16,sgd,0.2\n",
        "opt,lr,size\nadam,0.1,8\nopt,lr,size\nsgd,0.2,16\n",
        "opt,lr,size\nadam,0.1,8\n# rmsprop,0.3,4\nsgd,0.2,16\n\nAsk Ann about the rest\n",
        ",opt,lr,size\n0,adam,0.1,8\n1,sgd,0.2,16\n",
        "| opt | lr | size |\n|---|---|---|\n| adam | 0.1 | 8 |\n| sgd | 0.2 | 16 |\n",
        "opt   lr   size\nadam  0.1  8\nsgd   0.2  16\n",
    ],
    ids=[
        "title", "comment", "gaps", "groups", "two rows", "units and total", "stacked",
        "header again", "remarks", "pandas index", "markdown", "aligned",
    ],
)  # fmt: skip
def test_a_table_is_found_whatever_stands_around_it(grid, text):
    assert params_of(grid(text), **OWN) == PARAMS


def test_a_narrow_table_above_a_wider_one_is_no_legend(grid):
    path = grid("DS,lr\ntrace.csv,0.1\n\nDS,lr,model,epochs,units\ntrace.csv,0.2,gru,3,8\n")
    assert [params["lr"] for params in params_of(path)] == [0.1, 0.2]


def test_a_legend_with_headings_is_no_table(grid):
    path = grid("Model,,type_of_day\n1,LSTM,1,all\n\nDS,Model,type_of_day\ntrace.csv,8,1\n")
    assert [params["model"] for params in params_of(path)] == ["gru"]


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("opt,act,\nadam,relu,my remark\nsgd,tanh,another\n", {"opt": "adam", "act": "relu"}),
        ("opt,depth\nadam,None\nsgd,5\n", {"opt": "adam", "depth": "None"}),
        ("Author,Ann\nVersion,two\n\nx,y\n1,2\n", {"x": 1, "y": 2}),
        ("# layers,x\n1,2\n", {"# layers": 1, "x": 2}),
    ],
)
def test_a_header_is_told_from_its_look_alikes(grid, text, first):
    assert params_of(grid(text), **OWN)[0] == first


def test_a_grid_that_runs_downwards_is_refused(grid):
    assert "no table was found" in problems_of(grid("lr,0.1\nepochs,3\n"), **OWN)[0]


def test_rows_of_words_are_not_taken_for_headers(grid):
    params = params_of(grid("opt,act\n\nadam,relu\n\nsgd,tanh\n"), **OWN)
    assert params == [{"opt": "adam", "act": "relu"}, {"opt": "sgd", "act": "tanh"}]


def test_merged_cells_give_their_value_to_each_row_and_column(project):
    rows = [
        ["opt", "Encoder", None, "Decoder"],
        [None, "lr", "units", "units"],
        ["adam", 0.1, 8, 4],
        [None, 0.2, 16, None],
        ["Larger"],
    ]
    merged = ["A1:A2", "B1:C1", "A3:A4", "D3:D4", "A5:D5"]
    assert params_of(write_workbook(project / "g.xlsx", merged, Tests=rows), **OWN) == [
        {"opt": "adam", "lr": 0.1, "Encoder units": 8, "Decoder units": 4},
        {"opt": "adam", "lr": 0.2, "Encoder units": 16, "Decoder units": 4},
    ]


def test_rows_have_the_numbers_that_a_spreadsheet_shows(grid):
    plan = plan_of(grid('sep=;\nx;notes\n1;"two\nlines"\n\n2;\n'), **OWN)
    assert [trial.row for trial in plan.trials] == [2, 4]


def test_a_page_of_notes_is_passed_over_and_a_second_grid_is_mentioned(project):
    sheets = {"About": [["Notes"], ["Ask Ann"]], "May": TABLE, "June": [["x", "y"], [1, 2]]}
    path = write_workbook(project / "grid.xlsx", **sheets)
    plan = plan_of(path, **OWN)
    assert plan.source.sheet == "May"
    assert plan.notices[0].endswith('sheet May was read, not "June". Choose with --sheet.')
    assert params_of(path, sheet="june", **OWN) == [{"x": 1, "y": 2}]
    assert problems_of(path, sheet="Jume", **OWN)[0].endswith('Did you mean "June"?')


def test_an_unquoted_decimal_comma_is_refused_and_not_shifted(grid):
    (problem,) = problems_of(grid("opt,lr\nadam,0.1\nsgd,0,2\n"), **OWN)
    assert problem.startswith("grid.csv, row 3: there are more values than the header has names")


@given(
    titles=st.lists(
        st.sampled_from([[], ["A title"], ["InitTest", 1], ["Made by", "Ann"]]), max_size=4
    ),
    indent=st.integers(0, 3),
    names=st.lists(
        st.from_regex(r"[a-z]{4,8}", fullmatch=True), min_size=3, max_size=6, unique=True
    ),
    data=st.data(),
)
def test_the_header_is_found_under_any_titles(titles, indent, names, data):
    value = st.one_of(st.integers(0, 99), st.sampled_from(["Adam!", "ReLU!"]))
    body = data.draw(st.lists(st.tuples(*[value] * len(names)), min_size=1, max_size=4))
    # Words under words look like rows of the title, and are refused for having too many values.
    assume(any(isinstance(cell, int) for cell in body[0]))
    rows = [*titles, *([""] * indent + list(row) for row in (names, *body))]
    (table,) = find_tables(
        Sheet("grid", rows.__iter__), ExpectedHeader(lambda _: False, lambda _: True)
    ).tables
    assert list(table.columns.values()) == names
    assert table.rows == list(range(len(titles) + 1, len(rows)))


def notices_of(path):
    return [notice.replace(f"{path.parent}/", "") for notice in plan_of(path, **OWN).notices]


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("lr,n,,Legend\n0.1,3,,lr = rate\n0.2,4,,n = passes\n,,,updated in May\n", "cell D1"),
        ("lr,n,,Legend:,\n0.1,3,,lr,rate\n0.2,4,,n,passes\n,,,x,unused\n", "cell D1"),
        ("Legend,,lr,n\nlr = rate,,0.1,3\n,,0.2,4\nupdated in May,,,\n", "cell A1"),
        ("lr,n\n0.1,3\n0.2,4\n\nNote: ask Maria about it\nAverage,3.5\n", "rows 5, 6"),
        ("lr,n\n0.1,3\n0.2,4\n\nSum,7\nmean,3.50\n", "rows 5, 6"),
        ("# my grid\nlr,n\n0.1,3\n#0.3,5\n0.2,4\n", "rows 1, 4"),
    ],
)
def test_legends_summaries_and_struck_rows_are_left_out_with_a_notice(grid, text, place):
    assert params_of(grid(text), **OWN) == [{"lr": 0.1, "n": 3}, {"lr": 0.2, "n": 4}]
    (notice,) = notices_of(grid(text))
    assert place in notice


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("pool,n\nmax,3\nmin,5\naverage,4\n", {"pool": "average", "n": 4}),
        ("fill,n\n0,3\n1,3\n\nmean,3\n", {"fill": "mean", "n": 3}),
        ("fill,n\n0,3\n1,4\n\nmean,4\n", {"fill": "mean", "n": 4}),
        ("x,legend\n1,upper left\n", {"x": 1, "legend": "upper left"}),
        ("x,,legend\n1,,true\n", {"x": 1, "legend": True}),
        ("tag,x\n#1,1\n#2,2\n", {"tag": "#2", "x": 2}),
        ("name,x\n1,1\nBest so far,2\n", {"name": "Best so far", "x": 2}),
        ("tag,x\n007,1\n+x,1\n1.10,1\nBig,1\n", {"tag": "Big", "x": 1}),
        ("x,y\n5,1\nNone,1\n[6 7],1\nauto,1\n", {"x": "auto", "y": 1}),
    ],
)
def test_ordinary_look_alikes_are_trials_and_need_no_notice(grid, text, last):
    assert params_of(grid(text), **OWN)[-1] == last
    assert notices_of(grid(text)) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("x,y,,Read me\n1,2,,x is a rate\n3,4,,\n", 'cell D1: "Read me" stands apart'),
        ("x,y\n1,2\nBest,3\n", 'cell A3: "Best" is passed as text'),
        ("x,y\n1-5,2\n1 | O.2,3\n", '"1-5" is passed as text, not as a number, as in A3.'),
        ('x,y\n"0.1, 0.01",2\n"0.2, 0.02",3\n', 'cell A2: "0.1, 0.01" is passed as text'),
        ("parameter,run1,run2\nlr,0.1,0.2\nopt,adam,sgd\n", "cell A1: this column seems"),
        ("opt,y\nadam,2\n#sgd,3\n", "the # in A3 is read as part of the value"),
    ],
)
def test_an_unclear_cell_is_read_as_it_stands_and_named(grid, text, words):
    assert {trial.row for trial in plan_of(grid(text), **OWN).trials} == {2, 3}
    (notice,) = notices_of(grid(text))
    assert words in notice
