"""Small records and traces whose every figure can be worked out by hand."""

import pandas as pd

from mltasks.goal import Goal
from mltasks.plan import Plan, Source, Trainer, Trial
from mltasks.record import Attempt, Launch, Machine, Record, Usage
from monitoring.store import open_store

T0 = 1_800_000_000  # 2027-01-15 08:00:00 UTC. The functions here take seconds since then.


def attempt(row, node, slot, start, end, *, ending="done", cpu=None, error=None, **metrics):
    usage = None if cpu is None else Usage(cpu, 300, 0, 0)
    finished = end and T0 + end
    return Attempt(f"t{row}", 1, node, slot, 2, T0 + start, finished, ending, error, metrics, usage)


def launch(requested=0, scheduling=0, nodes="ab", slots=2):
    machines = [Machine(name, 4, 0, 2**33, slots, {"Python": "3.11"}) for name in nodes]
    return Launch(T0 + requested, T0 + scheduling, machines)


def record(attempts, *launches, params=None, goal="score"):
    """`params` maps a row to its parameters. A row that it alone names is pending."""
    params = params or {}
    rows = sorted({int(one.trial[1:]) for one in attempts} | set(params))
    trials = [Trial(f"t{row}", row, params.get(row, {})) for row in rows]
    plan = Plan(Source("/data/grid.csv", None, 1), Trainer("function", ("a.py", "train")), trials)
    return Record(plan, goal and Goal.parse(goal), attempts, launches or [launch()])


def trace(folder, node, start, end, **measures):
    usual = {"cpu_percent": 90, "load": 4, "memory_used_mb": 2048, "memory_total_mb": 8192}
    rows = {"time": range(T0 + start + 1, T0 + end + 1), "seconds": 1, "net_in_mb_s": 1}
    with open_store(folder / "traces" / node) as store:
        store.append_rows("netdata", pd.DataFrame(rows | usual | measures).to_dict("records"))
        store.commit()


def busy(seconds=100, trials=2, nodes="ab", **options):
    """Attempts that fill both slots of each node from start to end."""
    slots = [(node, slot) for node in nodes for slot in (0, 1)]
    step = seconds / trials
    places = [(*slot, turn * step, (turn + 1) * step) for turn in range(trials) for slot in slots]
    return [attempt(row, *place, score=row, **options) for row, place in enumerate(places, 2)]
