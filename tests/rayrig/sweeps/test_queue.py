"""The queue on this machine and on a running Ray, and what else must count with queued sweeps."""

import subprocess
from contextlib import closing, nullcontext
from dataclasses import replace
from unittest.mock import Mock

import pytest

import rayrig as api
from mltasks.engine.policy.autoscaling import Decision, Demand
from provision.cloud.spec import HEAD
from provision.converge.health import RunningSweep, RunningTrial
from rayrig import shared_cluster
from rayrig.backends.autoscaler import Autoscaler
from rayrig.backends.remote_folder import RemoteSweep
from rayrig.owner import owner_id
from rayrig.report.efficiency import efficiency
from rayrig.report.run_view import RunView
from rayrig.scaling.timing import timing_of
from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.outside_ray import outside_ray
from tests.queueing import Sweeps, start
from tests.rayrig.report.records import T0, attempt, record
from tests.rayrig.scaling.studies import started


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.delenv("RAYRIG_QUEUE")


@pytest.fixture(params=["local", pytest.param("ray_jobs", marks=pytest.mark.long)])
def sweeps(request, tmp_path, monkeypatch):
    def shell(script):
        return subprocess.check_output(["sh", "-c", script], text=True)

    with outside_ray("--num-cpus=2") if request.param == "ray_jobs" else nullcontext() as ray:
        if ray:
            monkeypatch.setenv("RAY_AUTH_TOKEN", ray.token)
        with closing(Sweeps(tmp_path, ray and ray.url, shell, tmp_path / "gate")) as sweeps:
            yield sweeps


@pytest.mark.ray
def test_a_waiting_sweep_says_what_for_and_can_go_first(sweeps):
    a, b = sweeps.project("a"), sweeps.project("b")
    start(a)
    sweeps.await_started(1)
    with subprocess.Popen([RAYRIG, *b.arguments()], stderr=subprocess.PIPE, text=True) as waiting:
        try:
            assert any(f"number 2 in the queue, behind {a.out}" in line for line in waiting.stderr)
            rayrig("first", b.out)
            assert any(f"waits for trials of {a.out}" in line for line in waiting.stderr)
            assert [each["folder"] for each in sweeps.queue()] == [str(b.out), str(a.out)]
        finally:
            sweeps.open_gate()
        assert (waiting.wait(), rayrig_json("attach", a.out)["done"]) == (0, 2)

    assert sweeps.started() == "abba"
    assert "neither running nor waiting" in rayrig("first", b.out, status=2).stderr


def test_an_empty_queue_and_an_unknown_sweep_are_told():
    assert rayrig_json("status") == {"sweeps": []}
    assert "Its queue is empty" in rayrig("first", "0123456789ab", status=2).stderr


def test_time_in_the_queue_is_no_part_of_a_runs_figures():
    prompt = record([attempt(2, "a", 0, 2, 9)], started())
    queued = record([attempt(2, "a", 0, 502, 509)], replace(started(), turn=T0 + 501))

    assert timing_of(queued).lanes == timing_of(prompt).lanes
    assert timing_of(queued).total_seconds == 9
    assert RunView.of(queued).seconds == 8
    assert efficiency(RunView.of(queued)).phases["startup"] == 2


@pytest.mark.parametrize(
    ("others", "released"),
    [
        ([], ("w2", "w1")),
        ([RunningSweep("b", 0, 1)], ()),
        ([RunningSweep("b", 1, 2, running=(RunningTrial(2, "w1", 5),))], ("w2",)),
    ],
)
def test_a_cloud_keeps_the_workers_that_other_sweeps_use_or_wait_for(others, released):
    fleet = Mock(spec=["spec", "by_node"])
    fleet.spec = Mock(least=0, most=2, idle_seconds=0)
    fleet.by_node.return_value = (dict.fromkeys([HEAD, "w1", "w2"]), [])
    autoscaler, decisions = Autoscaler(fleet, None, None, lambda: others), [Decision()]
    autoscaler._demand = lambda: Demand(1, frozenset())
    autoscaler._carry_out = lambda decision, _: decisions.append(decision)

    autoscaler._step(may_scale=True)

    assert decisions[-1] == Decision(drain=released)


@pytest.mark.parametrize(
    ("is_own", "state", "options", "is_refused"),
    [
        (False, {"is_running": True}, {}, True),
        (False, {"is_running": True}, {"force": True}, False),
        (False, {}, {}, False),
        (False, {}, {"destroys": True}, True),
        (False, {"has_ended": True}, {"destroys": True}, False),
        (True, {"is_running": True}, {"destroys": True}, False),
    ],
)
def test_down_ends_no_other_persons_sweep_unasked(monkeypatch, is_own, state, options, is_refused):
    sweep = RemoteSweep("/head/a1", "a1", "/run", owner_id=owner_id() if is_own else "x", **state)
    monkeypatch.setattr(
        "rayrig.backends.ssh.SshBackend", lambda _: Mock(remote_sweeps=[sweep].copy)
    )
    with pytest.raises(api.InputError, match="--force") if is_refused else nullcontext():
        shared_cluster.check_down(None, **{"destroys": False, "force": False} | options)
