"""Notifications and `attach -i`, on each of the contract test's backends."""

import shutil
from contextlib import contextmanager

import pytest

from tests.command_line import rayrig
from tests.lab.nodes import wait_until
from tests.lab.test_backend_contract import inventory, on  # noqa: F401
from tests.lab.test_unattended import TRAINER, URL, service_on_head
from tests.notified import running_service
from tests.sweeping import Project

pytestmark = pytest.mark.long


@contextmanager
def service_beside_the_head(request):
    """Gives its URL, and a wait for a notification."""
    if request.node.get_closest_marker("lab"):
        with service_on_head(request.getfixturevalue("shared_lab")) as receive:
            yield URL, receive
    else:
        with running_service() as service:
            yield service.url, lambda: wait_until(lambda: service.got)[0]


def test_the_head_notifies_and_the_folder_is_rebuilt(inventory, tmp_path, request):  # noqa: F811
    project = Project(tmp_path, TRAINER, [{"x": 1}, {"x": 3}], *on(inventory))
    with service_beside_the_head(request) as (url, receive):
        assert "reach" not in project.sweep("--detach", "--notify", url).stderr
        assert "Best: score 3" in receive()["message"]
    if inventory:
        shutil.rmtree(project.out)
    rayrig("attach", project.out, *on(inventory))
    assert [result["score"] for result in project.results()] == ["1", "3"]
    assert (project.out / "input/grid.csv").exists()


def test_a_service_that_the_launcher_reaches_is_told_once(inventory, tmp_path, request):  # noqa: F811
    project = Project(tmp_path, TRAINER, [{"x": 1}], *on(inventory))
    with running_service() as service:
        told = project.sweep("--notify", service.url).stderr
        assert service.titles == ["Sweep run finished"]
    assert ("cannot reach JSON" in told) == bool(request.node.get_closest_marker("lab"))
