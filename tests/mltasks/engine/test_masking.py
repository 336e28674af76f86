"""Trials get the values of --env, and nothing that comes back holds one."""

import sys

import pytest

from mltasks.engine.worker.masking import Mask
from mltasks.plan import Trainer
from tests.slots import Node

SECRET = 'not-a/real+"one"-42'
ENV = {"API_TOKEN": SECRET, "DEBUG": "1", "OMP_NUM_THREADS": "3", "PEM": "line-one-1\nline-two-2"}
TRAINER = """
    import base64, json, os, sys, time, urllib.parse
    from pathlib import Path

    token = os.environ["API_TOKEN"]
    Path("imported.txt").write_text(token)

    def train(params, trial):
        scope = {**globals(), "trial": trial, "result": None}
        exec(params["do"], scope)
        return {"result": scope["result"], "loss": 0.1, "debug": os.environ["DEBUG"]}
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with Node(tmp_path_factory.mktemp("masking"), {"train.py": TRAINER}, env=ENV) as node:
        yield node


def test_the_trial_gets_the_values_and_a_short_one_garbles_nothing(node):
    (attempt,) = node.run({"do": "print(len(token), 0.11); result = os.getenv('OMP_NUM_THREADS')"})
    assert attempt.metrics == {"result": 3, "loss": 0.1, "debug": 1}
    assert node.files_of(attempt)["log.txt"] == b"19 0.11\n"


@pytest.mark.parametrize(
    ("code", "log"),
    [
        ("print(token[:7], end='', flush=True); time.sleep(0.05); print(token[7:])", "<API_TOKEN>"),
        ("print(json.dumps(token))", '"<API_TOKEN>"'),
        ("print(urllib.parse.quote(token, safe=''))", "<API_TOKEN>"),
        ("print(base64.b64encode(token.encode()).decode())", "<API_TOKEN>"),
        ("os.system('echo \"$API_TOKEN\" >&2')", "<API_TOKEN>"),
        ("print(os.environ['PEM'].splitlines()[::-1])", "['<PEM>', '<PEM>']"),
        ("print('\\0', token)", "\0 <API_TOKEN>"),
    ],
)
def test_a_log_is_masked(node, code, log):
    (attempt,) = node.run({"do": code})
    assert node.files_of(attempt)["log.txt"].decode() == log + "\n"


@pytest.mark.parametrize(
    "code",
    [
        "result = 'Bearer ' + token",
        "raise ValueError(token)",
        "raise ValueError('x' * 475 + token)",  # An error is cut after 500 characters.
        "print(token); sys.exit(2)",
        "print(token, flush=True); os._exit(1)",
        "trial.report(1, **{token: token}); result = token",
        "Path('config.yml').write_text(token); (trial.dir / 'a').write_text(token); result = token",
    ],
)
def test_no_error_metric_or_text_file_holds_a_value(node, code):
    (attempt,) = node.run({"do": code})
    assert "<API_TOKEN>" in f"{attempt.error} {attempt.metrics}"
    assert node.files_of(attempt)
    assert SECRET[:8] not in f"{attempt} {node.files_of(attempt)}"


def test_a_binary_file_is_left_whole_and_each_file_gets_a_notice(node):
    (attempt,) = node.run({"do": "Path('model.pt').write_text('\\0' + token)"})
    assert node.files_of(attempt)["model.pt"] == b"\0" + SECRET.encode()
    assert "to imported.txt, where <API_TOKEN> now stands" in attempt.notices[0]
    assert "API_TOKEN to model.pt, which is not text and still holds it" in attempt.notices[1]


def test_a_command_gets_the_values_in_no_argument(tmp_path):
    script = (
        "import os, psutil; print(os.environ['API_TOKEN'], psutil.Process().parent().cmdline())"
    )
    trainer = Trainer("command", (sys.executable, "-c", script))
    with Node(tmp_path, {"a": ""}, trainer=trainer, env=ENV) as node:
        (attempt,) = node.run({})
        assert node.files_of(attempt)["log.txt"].count(b"<API_TOKEN>") == 1


@pytest.mark.parametrize(
    ("name", "value", "is_masked"),
    [
        ("DEBUG", "1", False),
        ("LR", "0.0000125", False),
        ("KERAS_BACKEND", "tensorflow", False),
        ("MAX_TOKENS", "4096", False),
        ("USE_AUTH_TOKEN", "True", False),
        ("API_KEY", "", False),
        ("PGPASSWORD", "1234", True),
        ("ANYTHING", "a1b2c3d4", True),
        ("ANYTHING", "correcthorsebattery", True),
    ],
)
def test_settings_are_told_from_secrets(name, value, is_masked):
    assert Mask({name: value}).text(f"({value})") == (f"(<{name}>)" if is_masked else f"({value})")
