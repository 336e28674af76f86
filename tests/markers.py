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
    """One worker takes all lab tests, which share a cluster. Other tests stay with their file.

    The slow groups go first, so that the workers end together.
    """

    def group_of(item):
        return "lab" if item.get_closest_marker("lab") else item.path.stem

    slow = {group_of(item) for item in items if not item.get_closest_marker("quick")}
    items.sort(key=lambda item: (group_of(item) != "lab", group_of(item) not in slow))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(group_of(item)))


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
