"""Programs and scripts that were written against a release keep working."""

import json
from functools import cache

import pytest

from tests.released.differences import differences, lost_keys
from tests.released.interface import describe, function
from tests.released.stored import HERE, RELEASES

today = cache(describe)


def broken_promises(old, new):
    """What is gone or changed, and what has become required."""
    old, new = json.loads(json.dumps([old, new]))
    return [*newly_required(old, new), *differences(old, new)]


def newly_required(old, new, place=""):
    """Takes the lists of what is required out of `old`, since they may shrink."""
    if "required" in old:
        before = old.pop("required")
        yield from (
            f"{place} now requires {name}" for name in new["required"] if name not in before
        )
    for key in old:
        if isinstance(old[key], dict) and key in new:
            yield from newly_required(old[key], new[key], f"{place}/{key}")


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize(
    "part", ["functions", "classes", "trial", "commands", "settings", "playbooks"]
)
def test_the_interface_has_only_grown(release, part):
    old = json.loads((HERE / release / "interface.json").read_text())
    assert broken_promises(old[part], today()[part]) == []


@pytest.mark.parametrize(
    ("later", "compatible"),
    [
        (lambda grid, nodes=None, out=None, *, top=5, more=1: None, True),
        (lambda grid=".", nodes=None, top=5: None, True),
        (lambda grid, out=None, nodes=None, *, top=5: None, False),
        (lambda grid, *, nodes=None, top=5: None, False),
        (lambda grid, /, nodes=None, *, top=5: None, False),
        (lambda grid, nodes=None, *, top=3: None, False),
        (lambda grid, nodes=None, *, most=5: None, False),
        (lambda grid, nodes=None, *, top=5, more: None, False),
    ],
)
def test_an_addition_is_told_from_a_break(later, compatible):
    old = function(lambda grid, nodes=None, *, top=5: None)
    assert (broken_promises(old, function(later)) == []) is compatible


def test_a_lost_key_is_found_at_any_depth():
    old = {"nodes": [{"name": "a", "load": 1}], "changes": [{"step": "b"}], "seconds": {}}
    new = {"nodes": [{"name": "c"}], "changes": [], "seconds": 3, "more": 1}
    assert lost_keys(old, new) == ["/nodes/load", "/seconds/*"]
