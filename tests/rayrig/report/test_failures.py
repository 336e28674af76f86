import pytest

from rayrig.report.failures import failures
from rayrig.report.run_files import RunFiles
from rayrig.report.run_view import RunView
from tests.rayrig.report.records import attempt, record

TRACEBACK = """epoch 1
Traceback (most recent call last):
  File "/run/slots/{slot}/project/train.py", line 30, in train
    check(params)
  File "/run/slots/{slot}/project/train.py", line {line}, in check
    assert params["lr"] < 1
           ^^^^^^^^^^^^^^^^
AssertionError
"""


def failed(row, error, node="a", start=0, ending="failed"):
    return attempt(row, node, 0, start, start + 1, ending=ending, error=error)


def grouped(folder, attempts, **options):
    return failures(RunFiles(folder), RunView.of(record(attempts, **options)))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("the command ended with exit status 1", "the command ended with exit status 137"),
        ("was killed by signal 9", "was killed by signal 11"),
        ("OSError: [Errno 5]", "OSError: [Errno 28]"),
        ("HTTP Error 403", "HTTP Error 503"),
        ("SystemExit: 1", "SystemExit: 2"),
        ("KeyError: 'layer1'", "KeyError: 'layer2'"),
        ("KeyError: 3", "KeyError: 4"),
        ("No such file: 'folds/1.csv'", "No such file: 'folds/2.csv'"),
        ("no kernel for float16", "no kernel for float64"),
    ],
)
def test_different_errors_stay_apart(tmp_path, one, other):
    assert len(grouped(tmp_path, [failed(2, one), failed(3, other)])) == 2


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("diverged in epoch 3", "diverged in epoch 12"),
        ("the trial's loss is 1.5e+30, the row's is 2", "the trial's loss is -7, the row's is 3"),
        ("Tried to allocate 2.00 GiB", "Tried to allocate 0.50 GiB"),
        ("cannot pickle <Net at 0x7f3a>", "cannot pickle <Net at 0x55bc>"),
        ("No such file: '/run/slots/0/project/x'", "No such file: '/run/slots/1/project/x'"),
        ("node1 died", "node2 died"),
    ],
)
def test_one_error_with_other_measures_is_one_group_that_shows_both(tmp_path, one, other):
    (group,) = grouped(tmp_path, [failed(2, one, "node1"), failed(3, other, "node2")])
    assert dict(group.messages) == {one: 1, other: 1}


def test_one_message_from_two_lines_is_two_errors(tmp_path):
    for row, line in ((2, 7), (3, 9), (4, 9)):
        (tmp_path / f"trials/t{row}").mkdir(parents=True)
        (tmp_path / f"trials/t{row}/log.txt").write_text(TRACEBACK.format(slot=row, line=line))
    (tmp_path / "trials/t5").symlink_to("t4")  # A traceback of something that it survived.
    attempts = [*(failed(row, "AssertionError") for row in (2, 3, 4)), failed(5, "timed out")]
    assert [(each.place, len(each.trials)) for each in grouped(tmp_path, attempts)] == [
        ("train.py, line 9", 2),
        ("train.py, line 7", 1),
        (None, 1),
    ]


def test_a_trial_counts_once_under_its_last_error(tmp_path):
    attempts = [
        *(failed(row, "b died", "b", ending="lost") for row in (2, 3, 4)),
        failed(2, "too wide", start=2),
        failed(3, "the disk is full", start=2, ending="lost"),
        attempt(3, "a", 0, 4, 5, score=1),
    ]
    found = grouped(tmp_path, attempts)
    assert [(each.fate, *each.messages, *(v.trial.row for v in each.trials)) for each in found] == [
        ("failed", ("too wide", 1), 2),
        ("not finished yet", ("b died", 1), 4),
        ("finished on a retry", ("the disk is full", 1), 3),
    ]


def test_what_the_failed_combinations_share_is_named(tmp_path):
    params = {2: {"lr": 1, "opt": "sgd"}, 3: {"lr": 2, "opt": "sgd"}, 4: {"lr": 1, "opt": "adam"}}
    (group,) = grouped(tmp_path, [failed(2, "no"), failed(3, "no")], params=params)
    assert group.shared == {"opt": "sgd"}
