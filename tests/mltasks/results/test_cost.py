from dataclasses import astuple, replace

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.plan import Needs, Plan, Source, Trainer, Trial
from mltasks.record import Attempt, EnergyReading, Launch, Machine, Record, Usage, Warmup
from mltasks.results.cost import Costs, Energy

HOUR = 3600
NODES = [Machine("a", 8, 2, 16 << 30, 8), Machine("b", 4, 0, 16 << 30, 4)]
X, Y, Z = (Trial(name, 2, {"name": name}) for name in "xyz")


def attempt(trial, start, end, *, cpu=1, node="a", cpus=2, **more):
    """Its times are in hours."""
    usage = cpu and Usage(cpu * HOUR, 1, 0, 0)
    times = start * HOUR, end and end * HOUR
    return replace(Attempt(trial.id, 1, node, 0, cpus, *times, "done", usage=usage), **more)


def costs(*attempts, trials=(X, Y, Z), launches=None):
    plan = Plan(Source("grid.csv", None, 1), Trainer("function"), trials)
    return Costs(Record(plan, None, attempts, launches or [Launch(0, 0, NODES)]))


def watt_hours(before, after, kind="cpu", device="", *, exclusive=False):
    return EnergyReading(kind, device, before * HOUR, after * HOUR, exclusive)


def test_a_trial_is_charged_the_same_whether_or_not_it_came_first():
    warmup = Warmup(import_cpu_seconds=HOUR, seconds=2 * HOUR, cpu_seconds=3 * HOUR)
    first = attempt(X, 1, 4, warmup=warmup, startup_seconds=HOUR)
    found = costs(first, attempt(Y, 4, 5, warmup=Warmup()))
    assert astuple(found.of([X]).training) == astuple(found.of([Y]).training) == (1, 0, 0.25)
    assert astuple(found.of([X]).warmup) == astuple(found.of_sweep().warmup) == (4, 0, 0.75)
    assert astuple(found.of_sweep().total) == (6, 0, 1.25)


@pytest.mark.parametrize(
    ("needs", "gpu", "node"),
    [
        (Needs(), 0, 0.5),
        (Needs(gpus=0.25), 0.5, 0.5),
        (Needs(gpus=1), 2, 1),
        (Needs(gpus=1.5), 4, 2),
        (Needs(memory=12 << 30), 0, 1.5),
        (Needs(alone=True), 4, 4),
    ],
)
def test_two_hours_cost_the_largest_share_that_was_reserved(needs, gpu, node):
    trial = replace(X, needs=needs)
    assert astuple(costs(attempt(X, 1, 3), trials=[trial]).of([trial]).training) == (1, gpu, node)


def test_a_node_is_as_large_as_it_was_at_that_launch():
    launches = [Launch(0, 0, NODES), Launch(0, 5 * HOUR, [replace(NODES[0], cpus=2)])]
    found = costs(attempt(X, 1, 2), attempt(Y, 6, 7), launches=launches)
    assert [found.of([trial]).training.node for trial in (X, Y)] == [0.25, 1]


def test_every_ended_attempt_counts_once_and_the_unmeasured_are_told():
    lost = attempt(X, 1, 2, cpu=None, ending="lost")
    running, cancelled = attempt(Y, 1, None, cpu=None), attempt(Z, 1, 1, cpu=None, node="")
    cost = costs(lost, attempt(X, 2, 3, number=2), running, cancelled).of([X, X, Y, Z])
    assert (cost.attempts, cost.unmeasured, astuple(cost.training)) == (2, 1, (1, 0, 0.5))
    assert cost.cpu_energy is cost.gpu_energy is None


def test_a_shared_processor_counts_once_for_the_sweep_and_for_no_single_trial():
    found = costs(
        attempt(X, 1, 4, energy=[watt_hours(100, 400)]),
        attempt(Y, 2, 3, energy=[watt_hours(200, 300)]),
        attempt(Y, 3, 5, energy=[watt_hours(300, 450)], number=2),
        attempt(Z, 7, 8, energy=[watt_hours(0, 60, exclusive=True)]),  # After a reboot.
        attempt(Z, 1, 2, node="b", number=2),
    )
    assert found.of_sweep().cpu_energy == Energy(350 + 60, unmeasured=1)
    assert found.of([X, Y]).cpu_energy is None
    assert found.of([Z]).cpu_energy == Energy(60, unmeasured=1)


def test_each_gpu_counts_and_trials_without_one_are_not_missed():
    trial = replace(X, needs=Needs(gpus=2))
    readings = [watt_hours(10, 40, "gpu", device, exclusive=True) for device in "01"]
    found = costs(attempt(X, 1, 2, energy=readings), attempt(Y, 1, 2), trials=[trial, Y])
    assert found.of_sweep().gpu_energy == found.of([trial]).gpu_energy == Energy(60, unmeasured=0)


def test_containers_on_one_host_do_not_count_its_processors_twice():
    launch = Launch(0, 0, [replace(node, booted=10**18 + n) for n, node in enumerate(NODES)])
    both = [attempt(t, 1, 2, node=n, energy=[watt_hours(0, 90)]) for t, n in ((X, "a"), (Y, "b"))]
    assert costs(*both, launches=[launch]).of_sweep().cpu_energy == Energy(90, unmeasured=1)


def test_the_days_between_a_crash_and_the_restart_are_not_charged(tmp_path):
    with Journal(SweepFolder(tmp_path), create=True) as journal:
        journal.write(attempt(X, 1, None, cpu=None, ending=None))
        (lost,) = journal.abandon_running("the head was restarted", 72 * HOUR)
    trials = [replace(X, needs=Needs(gpus=2))]
    cost = costs(lost, attempt(X, 72, 73, number=2), trials=trials).of_sweep()
    assert astuple(cost.training) == (1, 2, 1)
    assert cost.untimed == 1
