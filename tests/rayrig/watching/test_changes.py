import copy
import os
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rayrig.watching.budget import AT_EASE, Budget, beside_trials
from rayrig.watching.changes import Revisions, changes

KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.none() | st.integers(0, 1),
    lambda inner: st.lists(inner, max_size=9) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)


def applied(data, found):
    """As static/live.js does it."""
    data = copy.deepcopy(data)
    for (*path, last), *value in copy.deepcopy(found):
        parent = data
        for key in path:
            parent = parent[key]
        if not value:
            del parent[last]
        elif isinstance(parent, list):
            parent[last : last + 1] = value
        else:
            parent[last] = value[0]
    return data


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.fixed_dictionaries({"a": VALUES, "b": VALUES}), min_size=1, max_size=14))
def test_a_page_at_any_revision_is_brought_to_the_latest(states):
    revisions, pages = Revisions(), {}
    for state in states:
        revisions.update(state)
        pages[revisions.number] = state
    for number, page in pages.items():
        assert applied(page, revisions.since(number)) == states[-1]


def test_only_what_differs_is_sent():
    old = {"rows": {"a": [1], "b": [2]}, "list": list(range(9)), "same": [1, 2]}
    new = {"rows": {"a": [1], "c": [3]}, "list": [7, *range(1, 10)], "same": [1, 2]}
    assert list(changes(old, new)) == [
        (("rows", "b"),),
        (("rows", "c"), [3]),
        (("list", 0), 7),
        (("list", 9), 9),
    ]


@pytest.mark.parametrize("cores", [1, 2, 8, 256])
def test_the_shares_beside_trials_are_a_small_part_of_any_machine(monkeypatch, cores):
    monkeypatch.setattr(os, "cpu_count", lambda: cores)
    monkeypatch.setattr(os, "getloadavg", lambda: (cores - 0.5, 0, 0))
    pace = beside_trials()
    assert 0 < pace.page + pace.curves + pace.drawing < min(0.0125 * cores, 0.5)


def test_trials_that_leave_a_core_spare_do_not_slow_the_page(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    monkeypatch.setattr(os, "getloadavg", lambda: (0.9, 2, 2))
    assert beside_trials() == AT_EASE


def test_work_that_is_always_due_keeps_to_its_share(monkeypatch):
    clocks = {"monotonic": 0.0, "process_time": 0.0}
    for name in clocks:
        monkeypatch.setattr(time, name, lambda name=name: clocks[name])
    budget = Budget()
    for clocks["monotonic"] in range(10_000):
        if not budget.wait(0.01):
            with budget.spending():
                clocks["process_time"] += 0.5
    assert 100 <= clocks["process_time"] <= 103
