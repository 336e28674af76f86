from dataclasses import replace

import pytest

from mltasks.plan import Plan, Source, Step, Trainer, Trial
from rayrig.sweeps.which import trials_named
from rayrig_common.errors import InputError

SOURCE, TRAINER = Source("/home/ada/grid.csv", None, 1), Trainer("builtin")
ROWS = [("aaaaaaaaaaaa", 2), ("bbbbbbbbbbbb", 2), ("222222222222", 3), ("aaaaaaaaaaaa", 5)]
SWEEP = Plan(SOURCE, TRAINER, [Trial(name, row, {}) for name, row in ROWS])
FLOW = replace(
    SWEEP,
    steps=[Step("prepare", "", TRAINER), *(Step(n, "", TRAINER, grid=SOURCE) for n in "xy")],
    trials=[
        Trial(name, row, {}, step=step)
        for name, row, step in [("p", 3, "prepare"), ("a", 2, "x"), ("b", 3, "x"), ("c", 2, "y")]
    ],
)


@pytest.mark.parametrize(
    ("plan", "which", "expected"),
    [
        (SWEEP, ["2"], "ab"),
        (SWEEP, ["5", "2"], "ab"),
        (SWEEP, ["3-9"], "2a"),
        (SWEEP, ["bbbbbbbbbbbb, 3"], "b2"),
        (SWEEP, ["222222222222"], "2"),
        (FLOW, ["prepare", "y"], "pc"),
        (FLOW, ["3"], "b"),
    ],
)
def test_names_give_their_trials_once(plan, which, expected):
    assert "".join(trial.id[0] for trial in trials_named(plan, which)) == expected


@pytest.mark.parametrize(
    ("plan", "name", "message"),
    [
        (SWEEP, "4", "grid.csv has no row 4. Its rows are 2, 3, 5,"),
        (SWEEP, "bbbbbbbbbbb", 'Did you mean "bbbbbbbbbbbb"'),
        (SWEEP, "", "Give a row's number"),
        (FLOW, "2", "in the grids of the steps x, y"),
        (FLOW, "train", "or a step: prepare, x, y"),
    ],
)
def test_a_name_that_fits_no_trial_is_explained(plan, name, message):
    with pytest.raises(InputError, match=message):
        trials_named(plan, [name])
