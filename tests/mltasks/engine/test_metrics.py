"""What a trainer returns or prints becomes its metrics whole, or not at all."""

import json
import math
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mltasks.engine.worker.runner.metrics import plain_metrics
from mltasks.engine.worker.runner.printed_metrics import PrintedMetrics
from mltasks.plan import Trainer
from tests.slots import Node

LONG = {"loss": 0.3, "preds": [{"i": i, "loss": 0.0} for i in range(100_000)]}


def read(text, size=1 << 16):
    printed, data = PrintedMetrics(), text.encode()
    points = [p for at in range(0, len(data), size) for p in printed.add(data[at : at + size])]
    return printed.last_object(), points


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_an_object_of_any_length_is_read_whole(indent):
    chatter = "step done\n" * 200_000
    assert read(chatter + json.dumps(LONG, indent=indent) + "\n" + chatter)[0] == LONG


def test_a_long_line_is_a_point_of_the_curve():
    assert read(json.dumps({"epoch": 1, **LONG}) + "\n")[1] == [{"epoch": 1, **LONG}]


@pytest.mark.parametrize(
    "text",
    [
        '{"loss": 0.3, "preds": [{"loss": 0.0}, {"loss": 0.0}',
        '{"loss": nan, "best": {"loss": 0.0}}\n',
        '{\n  "loss": nan,\n  "best": {\n    "loss": 0.0\n  }\n}\ndone\n',
        '{\n"loss": nan,\n"best": {"loss": 0.0}\n}\n',
        'result: {"loss": nan}\n',
        '[{"loss": 0.3}, {"loss": 0.0}]\n',
    ],
)
def test_no_part_of_a_faulty_object_is_taken_nor_an_earlier_one(text):
    with pytest.raises(ValueError, match=r"not JSON|list of 2"):
        read('{"epoch": 1, "loss": 9}\n' + text)
    assert read(f'{text}\nresult: {{"loss": 1}} in 3 s')[0] == {"loss": 1}


@pytest.mark.parametrize(
    "text",
    [
        'cfg={"a": True} {"acc": 0.9}',
        'cfg={"a": True, "b": "}"}\n  {"acc": 0.9}',
        '{"acc": 0.9}\n  df.agg({"a": np.mean})\n',
    ],
)
def test_code_that_looks_like_json_hides_no_metrics(text):
    assert read(text)[0] == {"acc": 0.9}


@given(size=st.integers(1, 40), scan_bytes=st.integers(1, 40), indent=st.sampled_from([None, 0, 1]))
def test_where_the_output_is_cut_does_not_matter(size, scan_bytes, indent):
    final = {"é": 0.3, "inner": [{"loss": 0}, {}], "best": {"loss": 0}}
    text = '10%\r20%\r{"epoch": 1}\n{not json}\n' + json.dumps([final], indent=indent) + "\nbye"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mltasks.engine.worker.runner.printed_metrics._SCAN_BYTES", scan_bytes)
        assert read(text, size) == (final, [{"epoch": 1}])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        *(("0.93", 0.93), (" 12 ", 12), ("1e-05", 1e-5), ("-.5", -0.5), ("inf", math.inf)),
        *(("1e5", 1e5), ("10e-3", 0.01), ("5.", 5.0), ("1.2.3", "1.2.3"), ("cpu", "cpu")),
    ],
)
def test_text_that_spells_a_number_is_one(value, expected):
    notices = {}
    (found,) = plain_metrics({"x": value}, notices).values()
    assert (found, type(found), notices) == (expected, type(expected), {})


class Unreadable:
    def tolist(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        pytest.param(10**400, math.inf, id="huge"),
        (Unreadable(), None),
        *((text, text) for text in ("93%", "0,93", "007", "12e4567", "1_000", "9" * 30)),
    ],
)
def test_an_odd_value_gets_a_notice_and_spares_the_others(value, expected):
    notices = {}
    assert plain_metrics({"odd": value, "loss": 1}, notices) == {"odd": expected, "loss": 1}
    assert ['"odd"' in notice for notice in notices] == [True]


def test_odd_output_of_a_command_does_not_fail_its_trial(tmp_path):
    lines = {
        '{"epoch": 1, "self": 2, "loss": 0.5}': {"epoch": 1, "self": 2, "loss": 0.5},
        f'{{"epoch": 1e999, "n": 1{"0" * 5000}}}': {"epoch": math.inf, "n": math.inf},
        '{"loss": nan}': {},
    }
    trainer = Trainer("command", (sys.executable, "echo.py", "{line}"))
    files = {"echo.py": "import sys; print(sys.argv[1])"}
    with Node(tmp_path, files, trainer=trainer) as node:
        attempts = node.run(*({"line": line} for line in lines))
    assert [(each.ending, each.metrics) for each in attempts] == [
        ("done", metrics) for metrics in lines.values()
    ]
    assert node.files_of(attempts[0])["curve.csv"].split() == [b"epoch,self,loss", b"1,2,0.5"]
    assert "not JSON at 'nan}" in attempts[2].notices[0]


@pytest.mark.parametrize("where", ["parse()", ""], ids=["at import", "in the function"])
def test_the_error_of_a_missing_argument_names_it(tmp_path, where):
    trainer = f"""
        import argparse

        def parse():
            parser = argparse.ArgumentParser()
            parser.add_argument("--x", required=True)
            parser.parse_args()

        def train(params):
            parse()

        {where}
    """
    with Node(tmp_path, {"train.py": trainer}) as node:
        for attempt in node.run({}, {}):
            assert attempt.ending == "failed"
            assert "train.py: error: the following arguments are required: --x" in attempt.error
