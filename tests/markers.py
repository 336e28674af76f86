"""Sorts the tests by what they need. pyproject.toml lists the markers.

A test that uses a lab's fixtures gets `lab` by itself. A test with none of the markers gets
`quick`, and runs under a guard that fails it if it starts something slow.
"""

import os
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.guard import sitecustomize as guard

SLOW = {"lab", "ray", "tensorflow", "browser", "office", "monitors", "downloads", "long"}


@pytest.hookimpl(tryfirst=True)  # Before `-m` selects, and before xdist reads the groups.
def pytest_collection_modifyitems(config, items):
    for item in items:
        if "running_lab" in item.fixturenames:
            item.add_marker("lab")
        if SLOW.isdisjoint(mark.name for mark in item.iter_markers()):
            item.add_marker("quick")
    if config.getoption("loadgroup", False):
        _group_for_workers(items)


def _group_for_workers(items):
    """One worker takes all tests of the shared cluster. Other tests stay with their file.

    The slow groups go first, so that the workers end together. Those with labs of their own come
    late among them, since on a fresh machine they would wait for the nodes' image.
    """
    groups = {item: _group_of(item) for item in items}
    slow = {group for item, group in groups.items() if not item.get_closest_marker("quick")}
    labs = {group for item, group in groups.items() if item.get_closest_marker("lab")}
    items.sort(key=lambda item: ((g := groups[item]) != "cluster", g not in slow, g in labs))
    for item, group in groups.items():
        item.add_marker(pytest.mark.xdist_group(group))


def _group_of(item):
    # A test that asks for the shared lab only as it runs shows no fixture, and is marked by hand.
    has_own_lab = "running_lab" in item.fixturenames and "shared_lab" not in item.fixturenames
    if item.get_closest_marker("lab") and not has_own_lab:
        return "cluster"
    return f"{item.path.parent.name}.{item.path.stem}"


def pytest_ignore_collect(collection_path, config):
    """Merely collecting a file that imports TensorFlow takes each worker several seconds."""
    if _is_quick_run(config) and collection_path.match("test_*.py"):
        return "\npytestmark = pytest.mark.tensorflow\n" in collection_path.read_text() or None
    return None


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    with _guarded(collector, _is_quick_run(collector.config)):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with _guarded(item, item.get_closest_marker("quick")):
        return (yield)


def _is_quick_run(config):
    return config.getoption("markexpr") == "quick"


@contextmanager
def _guarded(node, wanted):
    with pytest.MonkeyPatch.context() as patch:
        if wanted:
            patch.setenv(guard.SWITCH, node.nodeid)
            patch.setenv("PYTHONPATH", str(Path(guard.__file__).parent), prepend=os.pathsep)
        yield
