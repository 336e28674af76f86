"""Metrics are found in what a command prints as text, and never guessed in silence."""

import csv
import math
import sys

import pytest

from mltasks.engine.worker.runner.curve_file import CurveFile
from mltasks.engine.worker.runner.output_lines import LineSplitter
from mltasks.engine.worker.runner.text_metrics import TextMetrics
from mltasks.goal import Goal, parse_captures
from mltasks.plan import Trainer
from rayrig_common.errors import InputError
from tests.slots import Node

WORD_MODEL = """\
| epoch   1 |   200/ 2983 batches | lr 20.00 | ms/batch 43.2 | loss  7.63 | ppl  2063.42
| end of epoch   1 | time: 130.1s | valid loss  5.9 | valid ppl   365.03
| epoch   2 |   200/ 2983 batches | lr 20.00 | ms/batch 43.2 | loss  5.71 | ppl  301.87
| end of epoch   2 | time: 129.9s | valid loss  5.7 | valid ppl   298.87
| End of training | test loss  5.62 | test ppl   275.89
"""


def read(text, name, pattern=""):
    """The metric's value, its curve and the notices."""
    found = TextMetrics({name: pattern})
    points = [
        point for line in LineSplitter().add(f"{text}\n".encode()) for point in found.add(line)
    ]
    points += filter(None, [found.last_point()])
    return found.metrics().get(name), [(p["epoch"], p[name]) for p in points], found.notices()


@pytest.mark.parametrize(
    ("text", "name", "value"),
    [
        ("Test accuracy: 0.93", "test accuracy", 0.93),
        ("Test accuracy: 0.93.", "test_accuracy", 0.93),
        (WORD_MODEL, "test loss", 5.62),
        (WORD_MODEL, "test ppl", 275.89),
        ("accuracy = 93.1%", "accuracy", 93.1),
        ("Test set: Average loss: 0.04, Accuracy: 9312/10000 (93%)", "accuracy", 0.9312),
        ("loss=1e-3,acc=0.5", "loss", 0.001),
        ("reward -1.5E+2", "reward", -150),
        ("\x1b[1;32mloss\x1b[0m: \x1b[36m0.25\x1b[0m", "loss", 0.25),
        ("2s 3ms/step - loss: 0.3 - val_loss: 0.9", "loss", 0.3),
        ("2s 3ms/step - val_loss: 0.9 - loss: 0.3", "val_loss", 0.9),
        ("{'eval_loss': 0.7, 'eval_runtime': 1.2}", "eval/loss", 0.7),
        ("{'loss': tensor(0.7, grad_fn=<Mean>)}", "loss", 0.7),
        ("│   test_acc   │   0.91   │", "test_acc", 0.91),
        ("2026-01-01 10:00:00 INFO loss 0.5", "loss", 0.5),
        ("INFO:root:loss 0.5", "loss", 0.5),
        ("Epoch 3 loss 0.5", "loss", 0.5),
        ("wandb: val_loss 0.125", "val_loss", 0.125),
        (" * Acc@1 76.13 Acc@5 92.86", "Acc@1", 76.13),
        ("with an accuracy of 93% in all", "accuracy", 93),
        ("The accuracy is 0.8", "accuracy", 0.8),
        ("\r 50%|##  | loss=0.9]\r100%|####| loss=0.2]", "loss", 0.2),
        ("loss 0.4\nloss info: none\nloss 1: unknown", "acc", None),
    ],
)
def test_the_last_number_after_the_name_is_found(text, name, value):
    found, _, notices = read(text, name)
    assert (found, notices) == (value, [])


def test_a_diverged_run_does_not_keep_its_last_good_number():
    assert math.isnan(read("loss 0.4\nloss nan", "loss")[0])
    assert read("loss 0.4\nloss: inf", "loss")[0] == math.inf


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("val_loss: 0.9", 'only after "val_loss"'),
        ("val/loss=0.9 2nd-loss 3", 'only after "val/loss"'),
        ("train loss 0.1, val loss 0.9", '"train loss", "val loss", and "loss" could be any'),
        ("loss 0.4\nloss 0,93", "not one plain number"),
        ("loss 1,234.5", "not one plain number"),
        ("loss 0.3/0.4", "not one plain number"),
        ("loss 1.2k", "not one plain number"),
    ],
)
def test_a_doubtful_number_gives_a_notice_and_no_value(text, said):
    value, _, (notice,) = read(text, "loss")
    assert value is None
    assert said in notice


@pytest.mark.parametrize(
    "text",
    [
        *("loss: n/a, acc: 0.9", "loss_weight 0.5", "loss2 0.5", "loss | 3 epochs", "loss\n0.5"),
        *("loss of 500 images: 0.3", "loss: 100%|####| 9/9"),
    ],
)
def test_the_number_of_another_field_is_not_taken(text):
    assert read(text, "loss")[0] is None


@pytest.mark.parametrize(
    ("text", "value", "said"),
    [
        ("Test loss: 0.9", 0.9, 'taken from "test loss"'),
        (WORD_MODEL, 5.71, 'not from "valid loss", "test loss"'),
        ("[val] loss 0.9\n[train] loss 0.1", 0.1, 'for "val", "train"'),
    ],
)
def test_a_choice_between_fields_is_told(text, value, said):
    found, _, (notice,) = read(text, "loss")
    assert found == value
    assert said in notice


@pytest.mark.parametrize(
    ("text", "name", "curve"),
    [
        (WORD_MODEL, "valid loss", [(1, 5.9), (2, 5.7)]),
        (WORD_MODEL, "test loss", []),
        ("epochs: 3\nloss 3\nloss 2\nloss 1", "loss", [(1, 3), (2, 2), (3, 1)]),
        ("Epoch 1/2\nloss 9\nloss 3\nEpoch 2/2\nloss 2", "loss", [(1, 3), (2, 2)]),
    ],
)
def test_earlier_matches_make_the_curve(text, name, curve):
    assert read(text, name)[1] == curve


@pytest.mark.parametrize(
    "shown_after",
    [
        {"epoch 1 loss 9": "1,9,", "epoch 2 loss 8": "1,9, 2,8,"},
        {"epoch 1 loss 9": "1,9,", "acc 5": "1,9,5", "epoch 2 loss 8": "1,9,5 2,8,"},
        {"loss 9": "", "loss 8": "1,9, 2,8,"},
        {"epoch 1 loss 9": "1,9,", "loss 8": "", "epoch 2 loss 7": "1,8,", "loss 6": "1,8,"},
    ],
)
def test_an_epoch_is_in_the_file_at_once_unless_more_values_follow_in_it(tmp_path, shown_after):
    found, curve = TextMetrics({"loss": "", "acc": ""}), CurveFile(file := tmp_path / "curve.csv")
    file.touch()
    for line, shown in shown_after.items():
        for point in found.add(line.encode()):
            curve.add(point)
        curve.show_draft(found.draft())
        rows = csv.DictReader(file.read_text().splitlines())
        assert (
            " ".join(f"{row['epoch']},{row['loss']},{row.get('acc', '')}" for row in rows) == shown
        )


def test_a_commands_curve_has_its_last_epoch_however_it_ends_and_its_own_file_stays(tmp_path):
    script = """
        import os, pathlib, sys, time
        curve = pathlib.Path(os.environ["RAYRIG_TRIAL_DIR"], "curve.csv")
        for epoch in range(1, int(sys.argv[1]) + 1):
            print(f"Epoch {epoch}: loss {6 // epoch}")
            while not (curve.exists() and f"{epoch},{6 // epoch}" in curve.read_text()):
                time.sleep(0.01)
        if sys.argv[2] == "own":
            curve.write_text("epoch,f1 0,7")
        sys.exit(sys.argv[2] == "fail")
    """
    trainer = Trainer("command", (sys.executable, "t.py", "{epochs}", "{end}"))
    ends = [(2, "well"), (2, "fail"), (1, "well"), (1, "own")]
    rules = {"goal": Goal.parse("loss"), "timeout": 60}
    with Node(tmp_path, {"t.py": script}, trainer=trainer, **rules) as node:
        attempts = node.run(*({"epochs": epochs, "end": end} for epochs, end in ends))
        curves = [node.files_of(each).get("curve.csv", b"").decode().split() for each in attempts]
    assert [each.ending for each in attempts] == ["done", "failed", "done", "done"]
    assert curves == [*[["epoch,loss", "1,6", "2,3"]] * 2, [], ["epoch,f1", "0,7"]]


def test_a_pattern_gives_its_last_match():
    assert read("BLEU4 of 20.5%\nBLEU4 of 31%", "b", r"of (\S+)") == (31, [(1, 20.5), (2, 31)], [])
    assert read("nothing", "b", r"of (\S+)")[2] == [
        'it printed no line that matches --capture "b".'
    ]


@pytest.mark.parametrize("given", ["bleu", r"=(\d+)", r"bleu=\d+", "bleu=(", ["a=(1)", "a=(2)"]])
def test_a_faulty_capture_is_refused(given):
    with pytest.raises(InputError, match="--capture"):
        parse_captures(given)


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_a_progress_bar_is_kept_as_its_last_state(size):
    output = b"a\r\n\r1%\r50%\r100%\n\rout 0\n\rin 1\x1b[A\n\rin 2\x1b[A\n\rout 1\nx\b\b\ry\r  \r"
    lines = LineSplitter()
    ended = [line for at in range(0, len(output), size) for line in lines.add(output[at:][:size])]
    assert (ended, lines.unended) == ([b"a\n", b"100%\n", b"out 0\n", b"out 1\n"], b"y")


def test_a_command_is_read_on_both_streams_and_its_log_names_the_lines(tmp_path):
    script = r"""
        import sys, time
        print('{"lr": 0.1, "acc": 0}')
        for epoch in (1, 2, 3):
            for step in range(100):
                print(f"\r{step + 1}/100", end="", file=sys.stderr)
            print(f"\nepoch {epoch}: test loss {6 / epoch}", file=sys.stderr)
        print("got 3/4 right", end="")
        if sys.argv[1:] == ["--hang"]:
            print("\rat 1\rat 2", end="", file=sys.stderr)
            time.sleep(60)
    """
    trainer = Trainer("command", (sys.executable, "t.py", "{args}"))
    rules = {"goal": Goal.parse("test loss"), "captures": (("acc", r"got (\S+)"),), "timeout": 5}
    with Node(tmp_path, {"t.py": script}, trainer=trainer, **rules) as node:
        done, killed = node.run({"hang": False}, {"hang": True})
        files, last_words = node.files_of(done), node.files_of(killed)["log.txt"]
    assert (done.metrics, done.notices) == ({"lr": 0.1, "acc": 0.75, "test loss": 2.0}, [])
    log = files["log.txt"].decode()
    assert (log.count("/100"), log.count("100/100\n"), log.count("\r")) == (3, 3, 0)
    assert '\nrayrig: "test loss" is 2.0, from the line: epoch 3: test loss 2.0\n' in log
    assert [row.split(b",")[:2] for row in files["curve.csv"].splitlines()] == [
        [b"epoch", b"test loss"], [b"1", b"6.0"], [b"2", b"3.0"], [b"3", b"2.0"],
    ]  # fmt: skip
    assert b"\nat 2\ngot 3/4 right\n" in last_words
    assert b"at 1" not in last_words
