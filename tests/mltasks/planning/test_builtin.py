import shutil
from dataclasses import fields

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mltasks.antenna.data import reader
from mltasks.antenna.data.dataset import Dataset
from mltasks.antenna.settings import Settings
from mltasks.planning.builtin.parameters import NAMES, parameter_named
from tests.sheets import (
    CLASSIC_HEADER,
    classic_row,
    ids_of,
    params_of,
    plan_of,
    problems_of,
    write_small_trace,
    write_workbook,
)

LEGEND = [["Model", "1 LSTM with word2vec"], ["Optimizer", "SGD, Adam"], []]


def classic(project, *rows, above=LEGEND):
    return write_workbook(project / "grid.xlsx", Tests=[*above, CLASSIC_HEADER, *rows])


def test_a_classic_row_gives_canonical_parameters(project):
    plan = plan_of(classic(project, classic_row(1)))
    (trial,) = plan.trials
    assert (trial.row, trial.params["name"], trial.params["days"]) == (5, "1", "all")
    assert Settings.from_params(trial.params) == Settings(
        word2vec=True, epochs=3, embed_dim=256, optimizer="sgd", lr=0.01, beta1=0.9, patience=100
    )
    assert trial.notes == {"Total Antenas": 67985, "Diferent Antenas": 2488}
    assert [notice.split(": ", 1)[1] for notice in plan.notices] == [
        "taken as a note, not as a trial: rows 1, 2."
    ]
    assert len(Dataset.load(project / plan.files[trial.data])) == 40


def test_canonical_headers_give_the_same_trial_as_classic_ones(project, grid):
    canonical = grid(
        "dataset,model,word2vec,epochs,embed_dim,optimizer,lr,beta1,patience\n"
        "trace.csv,LSTM,yes,3,256,sgd,1e-2,90%,100.0\n"
    )
    assert ids_of(canonical) == ids_of(classic(project, classic_row(1)))


def test_model_numbers_name_a_model_and_whether_it_has_word2vec(grid):
    params = params_of(grid("DS,Model\ntrace.csv,1..8\n"))
    assert [(p["model"], p["word2vec"]) for p in params] == [
        (model, word2vec) for model in ("lstm", "cnn", "rnn", "gru") for word2vec in (True, False)
    ]


def test_hidden_is_the_recurrent_width_only_where_units_is_empty(grid):
    params = params_of(grid("DS,M Layers,hidden\ntrace.csv,,32\ntrace.csv,16,32\n"))
    assert [(p["units"], p["hidden"]) for p in params] == [(32, None), (16, 32)]


@pytest.mark.parametrize(
    "above",
    [
        [["InitTest", 2], ["LastTest", 3]],
        [["InitTest", "LastTest"], [2, 3], []],
        [[None, "Init Test:", "2.0", "LastTest = 3"]],
        [["InitTest", "InitTest", 2], ["LastTest", None, 3]],
    ],
)
def test_init_and_last_test_choose_the_probes(project, above):
    rows = [classic_row(1, model="unchecked"), *(classic_row(n, model=n) for n in (2, 3, 4))]
    assert [p["name"] for p in params_of(classic(project, *rows, above=above))] == ["2", "3"]


def test_an_empty_bound_is_no_bound_and_a_wrong_one_is_refused(project):
    rows = [classic_row(n, model=n) for n in (1, 2, 3)]
    assert len(ids_of(classic(project, *rows, above=[["InitTest", 2], ["LastTest"], *LEGEND]))) == 2
    for bound, message in (("two", "no row has that label"), (9, "no row is left")):
        (problem,) = problems_of(classic(project, *rows, above=[["InitTest", bound]]))
        assert problem.startswith("grid.xlsx, sheet Tests, cell B1:")
        assert message in problem


def test_rows_overrides_the_sheets_own_choice(project):
    rows = [classic_row(n, model=n) for n in range(1, 6)]
    path = classic(project, *rows, above=[["InitTest", 2, "LastTest", 2]])
    assert [trial.row for trial in plan_of(path, rows="3, 6-").trials] == [3, 6, 7]
    assert "has rows 3 to 7" in problems_of(path, rows="1")[0]


def test_a_probe_number_alone_is_no_trial(project):
    plan = plan_of(classic(project, classic_row(1), [2], [3]))
    assert len(plan.trials) == 1
    assert "6, 7" in plan.notices[0]


def test_all_problems_come_at_once_each_with_its_cell(project):
    rows = [
        ["DS", "Optimizer", "Epochs", "Beta2", "Learning Rat", "units"],
        ["trace.csv", "Adamm", "many", None, 0.1, "64,128"],
        ["trcae.csv", "SGD", 2.5, 0.99],
    ]
    problems = problems_of(write_workbook(project / "grid.xlsx", Tests=rows))
    found = dict(
        problem.removeprefix("grid.xlsx, sheet Tests, cell ").split(": ", 1) for problem in problems
    )
    assert list(found) == ["E1", "B2", "C2", "F2", "A3", "C3", "D3"]
    assert found["E1"].startswith('unknown column "Learning Rat". Did you mean "lr"?')
    assert found["B2"] == 'unknown optimizer "Adamm". Did you mean "Adam"?'
    assert found["F2"] == (
        '"64,128" is ambiguous. Write 64128 if it has thousands, or 64 | 128 for two values.'
    )
    assert found["A3"].endswith('Did you mean "trace.csv"?')
    assert found["D3"].startswith("sgd has no beta2")


@pytest.mark.parametrize(
    ("header", "cells", "message"),
    [
        ("weight_decay", "0.1", "has no parameter"),
        ("lr,Learning Rate", "0.1,0.2", "repeats column B"),
        ("model,word2vec", "2,yes", "model 2 already says"),
        ("model,embed_dim", "pointer,100", "has no embedding"),
        ("n_steps", "50", "enough rows to train on windows of 50"),
        ("test_share", "0.001", "no row to test on"),
        ("dropout", "20", "below 1"),
        ("lr", "nan", "must be a number above 0"),
        ("epochs", '"1,000"', "Write 1000 if it has thousands, or 1 if it has decimals."),
        ("cell", "tower", 'no cell column "tower"'),
    ],
)
def test_a_parameter_that_cannot_take_effect_is_refused(grid, header, cells, message):
    (problem,) = problems_of(grid(f"dataset,{header}\ntrace.csv,{cells}\n"))
    assert message in problem


@pytest.mark.parametrize("cells", ['"1,200",0.5', '1.200,"0,5"', "1 200,0.5"])
def test_thousands_are_read_where_nothing_else_can_be_meant(grid, cells):
    assert params_of(grid(f"dataset,epochs,lr\ntrace.csv,{cells}\n"))[0]["epochs"] == 1200


def test_notes_and_old_results_are_carried_and_change_nothing(grid):
    (bare,) = ids_of(grid("dataset\ntrace.csv\n"))
    header = "name,dataset,epochs,Notes,val_loss,Time (s),note: lr,cpus"
    (trial,) = plan_of(grid(f"{header}\nmine,trace.csv,10,a | b,2.5,80,3,2\n")).trials
    assert trial.id == bare
    assert trial.notes == {
        "Notes": "a | b",
        "val_loss": 2.5,
        "Time (s)": 80,
        "note: lr": 3,
        "cpus": 2,
    }


def test_a_changed_dataset_renames_only_its_own_trials(project, grid):
    write_small_trace(project / "Datasets" / "other.csv", cells=5)
    path = grid("dataset\ntrace.csv\nother.csv\n")
    before = ids_of(path)
    write_small_trace(project / "Datasets" / "other.csv", cells=6)
    assert [old == new for old, new in zip(before, ids_of(path), strict=True)] == [True, False]


def test_a_dataset_is_known_by_its_content_and_not_its_name(project, grid):
    before = ids_of(grid("dataset\ntrace.csv\n"))
    shutil.move(project / "trace.csv", project / "Renamed.CSV")
    assert ids_of(grid("dataset\n.\\renamed.csv\n")) == before


def test_a_dataset_is_parsed_once_however_many_trials_use_it(grid, monkeypatch):
    parse, parsed = reader.parse_rows, []
    monkeypatch.setattr(reader, "parse_rows", lambda it: parsed.append(it) or parse(it))
    plan = plan_of(grid("dataset,days,changes_only\ntrace.csv,1 | 2,no\n./trace.csv,1,yes\n"))
    assert (len(plan.trials), len(parsed)) == (3, 1)


@pytest.mark.parametrize("column", ["epochs", "units", "layers", "n_steps"])
def test_a_larger_model_is_expected_to_cost_more(grid, column):
    small, large = plan_of(grid(f"dataset,{column}\ntrace.csv,1 | 4\n")).trials
    assert small.cost < large.cost


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("# epochs", "epochs"),
        ("No. of units", "units"),
        ("init_lr", "lr"),
        ("Learning Rate (Adam)", "lr"),
        ("Minibatch Size", "batch_size"),
        ("bs", "batch_size"),
    ],
)
def test_usual_spellings_of_a_header_take_effect(grid, header, name):
    assert params_of(grid(f"{header},dataset\n3,trace.csv\n"))[0][name] == 3


def test_every_setting_has_a_column():
    assert {field.name for field in fields(Settings)} <= set(NAMES)


@given(st.sampled_from(NAMES), st.data())
def test_a_header_is_known_in_any_case_and_spacing(name, data):
    gap = data.draw(st.sampled_from(["", " ", "-", "\n", "\u00a0", " _ "]))
    letters = [data.draw(st.sampled_from([letter, letter.upper()])) for letter in name]
    assert parameter_named(f" {''.join(letters).replace('_', gap)} ").name == name


def test_a_trial_has_the_id_that_the_release_gave_it(grid):
    assert ids_of(grid("dataset,model\ntrace.csv,gru\n")) == ["gbct2r6cwzgi"]


@pytest.mark.parametrize(("codec", "name"), [("cp1252", "Windows-1252"), ("utf-16", "UTF-16")])
def test_an_encoding_that_is_not_utf_8_is_named(project, codec, name):
    grid, dataset = project / "grid.csv", project / "señal.csv"
    rows = (project / "trace.csv").read_text().replace("u0", "José")

    def planned(encoding):
        grid.write_text("dataset,note\nseñal.csv,½ €\n", encoding)
        dataset.write_text(rows, encoding)
        return plan_of(grid)

    clean, other = planned("utf-8-sig"), planned(codec)
    assert other.trials == clean.trials
    assert clean.notices == ()
    assert [notice.split(". If")[0] for notice in other.notices] == [
        f"{file} was read as {name}" for file in (grid, dataset)
    ]


def test_a_dataset_without_a_header_gives_the_same_trial_by_number(project, grid):
    named = plan_of(grid("dataset\ntrace.csv\n")).trials[0]
    _, *lines = (project / "trace.csv").read_text().replace(",", "/").splitlines(keepends=True)
    (project / "bare.txt").write_text("".join(lines))
    rows = [["dataset", "user", "time", "cell", "separator"], ["bare.txt", 1, 2.0, "3", "/"]]
    assert ids_of(write_workbook(project / "grid.xlsx", Tests=rows)) == [named.id]
    assert "separator" not in named.params  # Stored trials are matched by their parameters.


def write_marked_trace(project, marks=("train", "train", "val"), signal="-70"):
    rows = (
        f"{n % 3},{marks[n // 4]},{signal if n == 6 else n},{n // 8 or ''}\n" for n in range(12)
    )
    (project / "marked.csv").write_text("cell,set,signal,late\n" + "".join(rows))


@pytest.mark.parametrize(
    ("columns", "cells", "changes", "message"),
    [
        ("features", "signl", {}, 'marked.csv: there is no column "signl". Did you mean "signal"?'),
        ("features", "signal+9", {}, 'no column "9". The columns are: "cell", "set"'),
        ("features", "signal", {"signal": "weak"}, 'cell C8, column "signal": a feature must be'),
        ("features", "signal", {"signal": '"1,250"'}, 'cell C8, column "signal": "1,250" is ambig'),
        ("features,split", "late,set", {}, '"late" is empty in all rows that train'),
        ("split", "sets", {}, 'no column "sets". Did you mean "set"?'),
        ("split", "set+late", {}, "is several columns"),
        (
            "split",
            "set",
            {"marks": ("train", "tets", "val")},
            'cell B6, column "set": "tets" is no',
        ),
        ("split", "set", {"marks": ("", "val", "test")}, "no row to train on"),
        ("split", "set", {"marks": ("train", "", "test")}, "no row to validate on"),
        ("test_share,split", "0.1,set", {}, "split already says"),
        ("copy,model", "yes,pointer", {}, "has its candidates in any case"),
        ("activation,copy", "sigmoid,yes", {}, "with copy, the output is a softmax"),
    ],
)
def test_bad_features_split_or_copy_is_refused_by_cell(
    project, grid, columns, cells, changes, message
):
    write_marked_trace(project, **changes)
    (problem,) = problems_of(grid(f"dataset,{columns}\nmarked.csv,{cells}\n"))
    assert problem.startswith("grid.csv, cell B2: ")
    assert message in problem


def test_the_later_columns_change_a_trial_only_where_they_are_used(project, grid):
    write_marked_trace(project)
    (bare,) = ids_of(grid("dataset\nmarked.csv\n"))
    ids = ids_of(grid("dataset,copy,features,split\nmarked.csv,no | yes,none | signal,- | set\n"))
    assert (ids[0], len(set(ids))) == (bare, 8)


def test_only_rows_that_differ_in_nothing_but_epochs_are_a_series(grid):
    trials = plan_of(grid("dataset,seed,lr,epochs\ntrace.csv,0..1,0.1 | 0.2,1..3\n")).trials
    assert len({(t.series, t.seed, t.params["lr"]) for t in trials}) == 4
    assert (len({t.series for t in trials}), len({t.program for t in trials})) == (4, 1)


@pytest.mark.parametrize(("column", "count"), [("split", 1), ("features", 0)])
def test_rows_that_are_scored_on_different_windows_get_a_notice(project, grid, column, count):
    write_marked_trace(project)
    name = "set" if column == "split" else "signal"
    notices = plan_of(grid(f"dataset,{column}\nmarked.csv,none | {name}\n")).notices
    assert sum("scored on different windows" in notice for notice in notices) == count
