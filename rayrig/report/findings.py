"""Rules that detect trouble in a sweep, such as a slow node or swapping, and give advice."""

import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from mltasks.antenna.settings import Settings
from rayrig.formatting import duration, figure, listed, percent, size
from rayrig.report.efficiency import efficiency, length
from rayrig.report.nodes import NodeView
from rayrig.report.run_view import RunView, end_of
from rayrig.report.winner import find_winner
from rayrig_common.messages import counted

# Less time than this is too little to judge by, and too little to be worth saving.
ENOUGH_SECONDS = 20


@dataclass(frozen=True)
class ReportFinding:
    title: str
    evidence: str
    advice: str


Nodes = Sequence[NodeView]
Rule = Callable[[RunView, Nodes], Iterator[ReportFinding]]


def find(run: RunView, nodes: Nodes) -> list[ReportFinding]:
    rules: list[Rule] = [_baseline_wins, _silent_nodes, _swapping]
    if not run.alone:  # These judge the use of slots, which whole-cluster trials ignore.
        rules += [_other_work, _too_many_threads, _idle_nodes, _slow_nodes]
        rules += [_straggler, _room_for_slots]
    return [finding for rule in rules for finding in rule(run, nodes)]


def _names(nodes: Nodes) -> str:
    return listed([node.name for node in nodes])


def _baseline_wins(run: RunView, _: Nodes) -> Iterator[ReportFinding]:
    winner = find_winner(run)
    if winner and winner.lead is not None and winner.lead <= 0:
        best = winner.baselines[0]
        yield ReportFinding(
            "The best trial does not beat a baseline",
            f"{best.label} scores {figure(best.value)} on the same windows, against "
            f"{figure(winner.value)}.",
            f"{Settings.from_params(winner.view.trial.params).advice_on_losing()} If the curves "
            "are still rising, give the rows more epochs or a higher lr.",
        )


def _silent_nodes(run: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    if silent := [node for node in nodes if node.gaps]:
        seconds = sum(end - start for node in silent for start, end in node.gaps)
        lost = {a.trial for node in silent for a in node.attempts if a.ending == "lost"}
        evidence = f"No monitor has a sample for {duration(seconds)}."
        if lost:
            redone = sum(e.status == "done" for e in run.trials if e.trial.id in lost)
            evidence += (
                f" {counted(len(lost), 'trial')} lost there, {redone:,} finished on a retry."
            )
        yield ReportFinding(
            f"{_names(silent)} went silent",
            evidence,
            "Look in the system log there for a reboot, a lost link or a full disk.",
        )


def _swapping(_: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    swapped = {node.name: node.load.swapped_out_mb or 0 for node in nodes if node.load}
    if swapping := [name for name, megabytes in swapped.items() if megabytes >= 100]:
        yield ReportFinding(
            f"{listed(swapping)} ran short of memory",
            f"{size(sum(swapped.values()))} went out to swap, which slows every trial there.",
            "Use fewer --slots, or smaller batches.",
        )


def _others_share(node: NodeView) -> float:
    """Of a node's CPU, the share that went to other work while its trials were short of it."""
    full, machine = node.load_when_full, node.machine
    measured = [(a.busy_cpu_seconds or 0, length(a)) for a in node.attempts if a.usage]
    if not (full and machine.cpus and measured) or full.seconds < ENOUGH_SECONDS:
        return 0
    cores_of_a_trial = sum(cpu for cpu, _ in measured) / (sum(time for _, time in measured) or 1)
    others = full.cpu_share - cores_of_a_trial * machine.slots / machine.cpus
    return others if full.cpu_share >= 0.9 and others >= 0.3 else 0


def _other_work(_: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    if shared := [node for node in nodes if _others_share(node)]:
        yield ReportFinding(
            f"Other work competed for the CPU of {_names(shared)}",
            f"The CPU was full, and up to {percent(max(map(_others_share, shared)))} of it went "
            "to something other than the trials there.",
            "processes.csv in the node's traces names its processes. Containers and lab nodes "
            "also count their host's.",
        )


def _too_many_threads(run: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    advice = "Have the trainer start no more threads or workers than OMP_NUM_THREADS says."
    crowding = {
        node.name: full.load / node.machine.cpus
        for node in nodes
        if not _others_share(node)
        # The load is an average over a minute.
        if (full := node.load_when_full) and full.seconds >= 60 and full.load and node.machine.cpus
    }
    overall = efficiency(run)
    if crowded := [name for name, per_core in crowding.items() if per_core >= 2]:
        yield ReportFinding(
            f"Too many threads on {listed(crowded)}",
            f"With every slot busy, up to {max(crowding.values()):.1f} threads wanted each core.",
            f"{advice} If it already does so, use fewer --slots.",
        )
    elif overall.reserved_seconds >= ENOUGH_SECONDS and (overall.cpu_efficiency or 0) >= 1.3:
        yield ReportFinding(
            "Too many threads for a slot",
            f"Trials used {percent(overall.cpu_efficiency or 0)} of the CPU time they reserved.",
            advice,
        )


def _idle_nodes(run: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    rows = [efficiency(run, node) for node in nodes if node.machine.slots]
    silent = {node.name for node in nodes if node.gaps}
    idle = [
        row
        for row in rows
        if row.idle_share >= 0.6
        and row.phases["idle"] >= ENOUGH_SECONDS * row.slots
        and row.name not in silent
    ]
    if idle:
        slots, trials = sum(row.slots for row in rows), len(run.trials)
        yield ReportFinding(
            f"{listed([row.name for row in idle])} stood mostly idle",
            f"The slots there had no trial for {percent(min(row.idle_share for row in idle))} of "
            f"the time or more. "
            f"The sweep had {counted(trials, 'trial')} for {counted(slots, 'slot')}.",
            "Add rows, or use fewer --slots so that each trial gets more cores."
            if trials < 2 * slots
            else "See whether rows ask for a node, or for more than fits there, or reserve fewer.",
        )


def _slow_nodes(_: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    # Trials differ in length, so only many of them say something about their node.
    paces = {
        node.name: statistics.median(done)
        for node in nodes
        if len(done := [length(a) for a in node.attempts if a.ending == "done"]) >= 10
    }
    typical = statistics.median_low(paces.values()) if paces else 0
    if slow := [name for name, pace in paces.items() if pace >= max(1.5 * typical, typical + 1)]:
        yield ReportFinding(
            f"Trials took longer on {listed(slow)}",
            f"Their median was {duration(min(paces[name] for name in slow))} or more, against "
            f"{duration(typical)} on a typical node.",
            "Compare the hardware below, and look in processes.csv for other work there.",
        )


def _straggler(run: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    if run.is_running or not run.periods or sum(node.machine.slots for node in nodes) < 2:
        return
    period = run.periods[-1]
    *others, last = sorted(period.attempts, key=end_of)
    alone = period.ended - max(last.started, end_of(others[-1])) if others else 0
    if alone >= max(ENOUGH_SECONDS, (period.ended - period.scheduling) / 4):
        view = next(view for view in run.trials if view.trial.id == last.trial)
        yield ReportFinding(
            f"{view.label} held up the end",
            f"It ran alone on {last.node} for the last {duration(alone)}, "
            f"{percent(alone / (period.ended - period.scheduling))} of the time after set-up.",
            "Give that row more cores, or cap every trial with --timeout.",
        )


def _room_for_slots(run: RunView, nodes: Nodes) -> Iterator[ReportFinding]:
    working = [node for node in nodes if node.attempts]
    fits = [_slots_that_fit(node) for node in working]
    slots = [node.machine.slots for node in working]
    # --slots holds for every node, so each must have room, and trials must have been waiting.
    if working and min(fits) >= 1.5 * max(slots) and len(run.trials) >= 2 * sum(slots):
        cpu = max(node.load_when_full.cpu_share for node in working if node.load_when_full)
        yield ReportFinding(
            "There is room for more slots",
            f"With every slot busy, no node used more than {percent(cpu)} of its CPU, and there "
            "was memory to spare.",
            f"Try --slots {min(fits)}.",
        )


def _slots_that_fit(node: NodeView) -> int:
    full = node.load_when_full
    if not full or full.seconds < ENOUGH_SECONDS or not full.peak_memory_mb or not full.memory_mb:
        return 0
    if node.machine.gpus:  # There the CPU says little about how full the node is.
        return 0
    tightest = max(full.cpu_share, full.peak_memory_mb / full.memory_mb)
    return int(node.machine.slots * min(0.9 / tightest, 4))
