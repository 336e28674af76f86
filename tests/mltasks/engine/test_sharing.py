"""How queued sweeps share the nodes: real schedulers' parts and a real queue, with no cluster."""

import random
import subprocess
import sys
from dataclasses import replace

import pytest

from benchmarks.engine.simulation import job_of
from mltasks.engine import stuck, sweep_queue, turn
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.policy.capacity import NOTHING, Resources
from mltasks.engine.policy.dispatcher import Dispatcher
from mltasks.engine.policy.sharing import Claim
from mltasks.engine.sweep_queue import SweepQueue
from mltasks.plan import Needs, Trial
from mltasks.record import Machine

CPU, GPU = Needs(), Needs(gpus=1)


class Cluster:
    """Each sweep's pool, and their clock."""

    is_embedded = False

    def __init__(self, root, patch, nodes=1, cpus=2, gpus=0):
        self.root, self.now, self.sweeps = root, 1000.0, []
        self.machines = [Machine(f"n{n}", cpus, gpus, 100, cpus) for n in range(nodes)]
        self.queue, self.foreign = SweepQueue(root / "queue"), NOTHING
        for module in (turn, sweep_queue):
            patch.setattr(module, "time", self)

    def time(self):
        return self.now

    monotonic = time

    def held(self, node):
        running = (each for sweep in self.sweeps for each in sweep.dispatcher.running.values())
        return sum((a.resources for a in running if a.attempt.node == node), self.foreign)

    def reserved(self):
        return {machine.name: self.held(machine.name) for machine in self.machines}

    def close_idle_slots(self):
        pass

    def add(self, name, needs, *, first=False, is_ready=True, is_resumed=False, **rules):
        self.sweeps.append(sweep := Sweep(self, name, needs, is_resumed, rules))
        self.queue.join(sweep.job, sweep.folder, first=first)
        sweep.turn.update(sweep.job)
        self.settle(seconds=0.25)
        for machine in self.machines if is_ready else ():
            sweep.dispatcher.add_node(machine)
        self.settle()
        return sweep

    def settle(self, seconds=0.5):
        """The later sweeps look first, so that only their places can keep them back."""
        for _ in range(6):
            self.now += seconds
            for sweep in reversed(self.sweeps):
                sweep.step()

    def running(self):
        return sorted(trial[0] for sweep in self.sweeps for trial in sweep.dispatcher.running)


class Sweep:
    def __init__(self, cluster, name, needs, is_resumed, rules):
        self.cluster, self.folder = cluster, SweepFolder(cluster.root / name)
        job = job_of([Trial(f"{name}{n}", n, {}, needs=each) for n, each in enumerate(needs)])
        self.job = replace(job, id=name, home=f"/{name}", rules=replace(job.rules, **rules))
        self.folder.private.mkdir(parents=True, exist_ok=True)
        self.folder.journal.touch()
        self.folder.queue_name.write_text(str(cluster.root / "queue"))
        self.dispatcher, self.is_stuck = Dispatcher(self.job, {}, cluster.now), False
        self.turn = turn.Turn(self.folder, self.dispatcher, cluster, is_resumed=is_resumed)

    def step(self):
        if self.dispatcher.finished:
            self.turn.leave(self.job)
        elif not self.is_stuck:
            for each in list(self.dispatcher.assign(self.cluster.now)):
                if each.resources.gpus and self.cluster.foreign.gpus:  # Ray grants it no slot.
                    self.dispatcher.postpone(each)
                    self.dispatcher.release(each)
            self.turn.update(self.job)

    def end(self, count=1):
        for each in list(self.dispatcher.running.values())[:count]:
            ended = replace(each.attempt, finished=self.cluster.now, ending="done")
            self.dispatcher.finish(ended, self.cluster.now)
        self.cluster.settle()
        return "".join(self.cluster.running())

    def state(self):
        return self.turn.told(JobState(seconds_left=5))


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    return lambda **size: Cluster(tmp_path, monkeypatch, **size)


def test_cores_go_down_the_queue_as_each_sweep_runs_out_of_waiting_trials(cluster):
    nodes = cluster()
    a, b, c = (nodes.add(name, [CPU] * 3) for name in "abc")

    assert c.state() == JobState(waits_for="It is number 3 in the queue, behind /a, /b.")
    assert a.state() == JobState(seconds_left=5)
    ends = [sweep.end() for sweep in (a, a, a, b, b, b)]
    assert ends == ["aa", "ab", "bb", "bb", "bc", "cc"]
    assert (a.turn.came, b.turn.came < c.turn.came) == (None, True)


def test_a_sweep_that_goes_first_takes_slots_as_trials_end(cluster):
    nodes = cluster()
    a, b = (nodes.add(name, [CPU] * 5) for name in "ab")
    c = nodes.add("c", [CPU] * 2, first=True)

    assert c.state().waits_for == "It is first in the queue, and waits for trials of /a to end."
    assert [a.end(), a.end(), c.end()] == ["ac", "cc", "ac"]
    nodes.queue.join(b.job, b.folder, first=True)
    nodes.settle()
    assert [c.end(), a.end()] == ["ab", "bb"]


def test_cores_that_a_gpu_sweep_cannot_use_go_to_the_next(cluster):
    nodes = cluster(cpus=4, gpus=1)
    a, _, _ = nodes.add("a", [GPU] * 3), nodes.add("b", [GPU] * 3), nodes.add("c", [CPU] * 9)
    assert [a.end(0), a.end(), a.end(), a.end()] == ["accc", "accc", "accc", "bccc"]


def test_a_sweep_whose_gpu_another_program_holds_gets_a_core_only_once_that_is_free(cluster):
    nodes = cluster(gpus=1)
    nodes.foreign = Resources(gpus=1)
    nodes.add("a", [GPU])
    b = nodes.add("b", [CPU] * 9)
    assert b.end() == "bb"
    nodes.foreign = NOTHING
    nodes.settle()
    assert b.end() == "ab"


def test_small_trials_do_not_keep_a_large_one_ahead_of_them_waiting(cluster):
    nodes = cluster(cpus=3)
    small = nodes.add("b", [CPU] * 9)
    nodes.add("a", [Needs(cpus=2)], first=True)
    assert [small.end(), small.end(), small.end()] == ["bb", "ab", "ab"]


def test_sweeps_that_each_take_a_part_run_side_by_side(cluster):
    nodes = cluster(cpus=4)
    nodes.machines = [replace(nodes.machines[0], slots=2)]
    for name in "abc":
        nodes.add(name, [Needs(cpus=1)] * 9)
    assert nodes.running() == list("aabb")


def test_sweeps_with_a_ray_each_never_hold_gpus_at_once(cluster):
    nodes = cluster(cpus=4, gpus=2)
    nodes.is_embedded = True
    a, _, _ = nodes.add("a", [GPU] * 2), nodes.add("b", [GPU] * 2), nodes.add("c", [CPU])
    assert [a.end(), a.end()] == ["ac", "bbc"]


def test_a_timed_sweep_waits_for_an_empty_cluster_and_then_gives_way_to_none(cluster):
    nodes = cluster(nodes=2, cpus=1)
    a = nodes.add("a", [CPU] * 2)
    timed = nodes.add("t", [CPU] * 3, nodes=2)
    assert [a.end(), a.end()] == ["a", "tt"]
    nodes.add("b", [CPU], first=True)
    assert [timed.end(), timed.end(), timed.end()] == ["tt", "t", "b"]


def test_a_timed_sweep_waits_for_the_trials_of_a_silent_one(cluster):
    nodes = cluster()
    a = nodes.add("a", [CPU])
    a.is_stuck = True
    timed = nodes.add("t", [Needs(alone=True)])
    nodes.settle(seconds=30)

    assert timed.state().waits_for == "The sweep is timed, and waits for other work to leave n0."
    assert [a.end(0), a.end(), timed.turn.notices] == ["a", "t", []]


def test_a_timed_sweep_says_so_if_it_begins_beside_work_that_does_not_end(cluster):
    nodes = cluster()
    nodes.foreign = Resources(cpus=0.5)
    timed = nodes.add("t", [CPU], nodes=1)
    nodes.settle(seconds=90)
    assert nodes.running() == []
    nodes.settle(seconds=30)

    (notice,) = timed.turn.notices
    assert (nodes.running(), notice.startswith("Other work still runs on n0.")) == (["t"], True)


def test_a_sweep_keeps_its_turn_while_it_sets_the_nodes_up_but_not_for_ever(cluster):
    nodes = cluster()
    nodes.add("a", [CPU] * 2, is_ready=False)
    nodes.add("b", [CPU] * 2)
    for _ in range(2):
        assert nodes.running() == []
        nodes.settle(seconds=15)
    nodes.settle()
    assert nodes.running() == ["b", "b"]


def test_a_stuck_sweep_is_passed_over_and_has_its_place_when_it_is_back(cluster):
    nodes = cluster()
    a = nodes.add("a", [CPU] * 2, is_ready=False)
    a.is_stuck = True
    b = nodes.add("b", [CPU] * 9)
    nodes.settle(seconds=30)
    assert (nodes.running(), nodes.queue.ahead_of("a")) == (["b", "b"], None)

    a.is_stuck = False
    a.dispatcher.add_node(nodes.machines[0])
    a.turn.update(a.job)
    nodes.settle()
    assert b.end() == "ab"


def test_a_sweep_that_waits_for_disk_space_leaves_the_free_cores_to_the_next(cluster):
    nodes = cluster()
    a = nodes.add("a", [CPU] * 2, is_ready=False)
    nodes.add("b", [CPU] * 2)
    a.is_stuck = True
    a.turn.stand_by(a.job)
    nodes.settle()
    assert (nodes.running(), nodes.queue.ahead_of("a")) == (["b", "b"], [])


def test_a_sweep_whose_supervisor_has_died_is_passed_over_at_once(cluster):
    nodes = cluster()
    nodes.add("a", [CPU] * 2, is_ready=False).is_stuck = True
    with subprocess.Popen(["true"]) as process:
        pass
    nodes.queue.publish("a", Claim(), process.pid)
    nodes.add("b", [CPU] * 2)
    assert nodes.running() == ["b", "b"]


def test_the_order_holds_after_a_reboot_whichever_sweep_is_started_first(cluster):
    nodes = cluster()
    for name in "abc":
        nodes.add(name, [CPU] * 3, first=name == "c")
    nodes.sweeps, nodes.now = [], 10
    (nodes.root / "queue/a.pulse").write_text('{"claim": {"he')

    b, a = (nodes.add(name, [CPU] * 3, is_resumed=True) for name in "ba")
    assert nodes.running() == []
    c = nodes.add("c", [CPU] * 3, is_resumed=True)
    assert [c.end(0), c.end(2), c.end(), a.end(2), b.end(0)] == ["cc", "ac", "aa", "ab", "ab"]


def test_places_of_deleted_and_replaced_sweeps_are_cleared(cluster):
    nodes = cluster()
    a, b, _ = (nodes.add(name, [CPU]) for name in "abc")
    a.folder.journal.unlink()
    nodes.queue.join(replace(b.job, id="new"), b.folder)
    assert [place.job for place in nodes.queue.places()] == ["c", "new"]


@pytest.mark.parametrize("seed", range(6))
def test_no_node_is_overfilled_and_every_sweep_ends(cluster, seed):
    nodes, rng = cluster(nodes=2, cpus=3, gpus=1), random.Random(seed)
    kinds = [Needs(cpus, gpus) for cpus in (None, 0.5, 2, 3) for gpus in (0, 0, 1)]
    for name in "abcd":
        nodes.add(name, rng.choices(kinds, k=4), first=rng.random() < 0.3)
    while busy := [sweep for sweep in nodes.sweeps if sweep.dispatcher.running]:
        assert all(held.cpus <= 3 and held.gpus <= 1 for held in nodes.reserved().values())
        rng.choice(busy).end()
    assert all(sweep.dispatcher.finished for sweep in nodes.sweeps)


@pytest.mark.parametrize(
    ("is_stopped", "has_company", "status"), [(True, False, 0), (False, True, 0), (False, False, 7)]
)
def test_a_silent_scheduler_is_ended_only_if_it_is_in_the_way(
    cluster, monkeypatch, is_stopped, has_company, status
):
    for name in ("_LOOK_SECONDS", "_GRACE_SECONDS", "_GRACE_WHEN_STOPPED"):
        monkeypatch.setattr(stuck, name, 0.01)
    nodes = cluster()
    a = nodes.add("a", [CPU])
    a.is_stuck = True
    nodes.settle(seconds=30)
    if is_stopped:
        a.folder.stop_request.touch()
    if has_company:
        nodes.add("b", [CPU])
    program = f"import time; time.sleep({0.3 if status else 600}); exit(7)"
    assert stuck.call_scheduler([sys.executable, "-c", program], 0, a.folder, "a") == status
