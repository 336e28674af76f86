from pathlib import Path

import msgspec
import pytest

from rayrig_common.errors import InputError
from rayrig_common.yaml_files import Encrypted, Verbatim, YamlFile


class Queue(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    nodes: int = 1
    time: str | None = None
    setup: list[str] = []


def load(text, **options):
    return YamlFile(Path("a.yml"), text, **options)


def test_values_stay_as_typed_on_request():
    text = "time: 12:00\npin: 0123\nspot: no\nnone:\nquoted: ''"
    typed = {"time": "12:00", "pin": "0123", "spot": "no", "none": None, "quoted": ""}
    assert load(text, as_typed=True).data == typed
    assert load(text).data == typed | {"time": 720, "pin": 83, "spot": False}
    assert load("lr: !!float 1e-3", as_typed=True).data == {"lr": "1e-3"}


def test_ansibles_tags_are_kept():
    data = load("a: !unsafe '{{ x }}'\nb: !vault abc").data
    assert (type(data["a"]), type(data["b"])) == (Verbatim, Encrypted)
    assert data == {"a": "{{ x }}", "b": "abc"}


def test_json_may_have_tabs_and_empty_documents_do_not_count():
    assert load('{\n\t"a":\t[1]\n}').data == {"a": [1]}
    assert load("---\na: 1\n---\n").data == {"a": 1}
    assert load("# Nothing.\n").data is None


def test_merged_keys_may_be_overridden_and_keep_their_lines():
    file = load("x:\n  base: &b {n: 1, m: '2'}\n  mid: &m {<<: *b, n: 3}\ntop:\n  <<: *m\n  n: 4")
    assert file.data["top"] == {"n": 4, "m": "2"}
    assert [file.line("top", key) for key in ("n", "m", "absent")] == [6, 2, 4]
    assert [file.is_quoted("top", key) for key in ("n", "m", "absent")] == [False, True, False]


def test_a_value_takes_its_shape():
    file = load("queue:\n  name: 7\n  nodes: 4\n  time: 12:00", as_typed=True)
    assert file.convert(Queue, "queue") == Queue("7", 4, "12:00")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nnode: 2", 'a.yml, line 2: unknown key "node". Did you mean "nodes"?'),
        ("name: a\nzz: 2", 'line 2: unknown key "zz". Choose from: name, nodes, time, setup.'),
        ("nodes: 2", 'a.yml, line 1: "name" is missing. Add `name:`.'),
        ("name: a\nnodes: many", "line 2: nodes: expected a whole number, got text."),
        ("name: a\ntime: [1]", "line 2: time: expected text, got a list. Put quotes around it."),
        ("name: a\nsetup:\n- x\n- y: z", "line 4: setup: expected text, got a mapping."),
        ("", "line 1: expected a mapping, got nothing."),
        ("name: a\nnodes: 1\nname: b", 'a.yml, line 3: "name" is a duplicate of line 1.'),
        ("name: a\n---\nname: b", "a.yml, line 3: a second YAML document starts here."),
        ("name: a\n\tnodes: 1", "a.yml, line 2: invalid YAML"),
        ("name: !!python/name:os.getcwd", "a.yml, line 1: invalid YAML"),
        ("name: \x07", "a.yml: invalid YAML"),
        pytest.param("[" * 1000, "a.yml: invalid YAML", id="deep"),
    ],
)
def test_an_error_names_file_line_and_cause(text, message):
    with pytest.raises(InputError) as caught:
        load(text, as_typed=True).convert(Queue)
    assert message in str(caught.value)


def test_an_error_does_not_quote_the_line():
    with pytest.raises(InputError, match="line 1") as caught:
        load("password: hunter2: x")
    assert "hunter2" not in str(caught.value)
