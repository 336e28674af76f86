"""The report of `rayrig compare`: several sweeps side by side."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from mltasks.goal import Goal
from mltasks.record import Record
from rayrig.formatting import duration, figure, percent, setting
from rayrig.report.efficiency import efficiency
from rayrig.report.page import Page
from rayrig.report.run_view import RunView
from rayrig.report.winner import find_winner


@dataclass(frozen=True)
class RunComparison:
    goal: Goal | None
    runs: Mapping[str, RunView]  # By name, all ranked by the one goal.

    @classmethod
    def of(cls, records: Mapping[str, Record], goal: Goal | None = None) -> "RunComparison":
        """By default the goal is the first run's."""
        goal = goal or next((record.goal for record in records.values() if record.goal), None)
        return cls(goal, {name: RunView.of(replace(r, goal=goal)) for name, r in records.items()})

    def facts(self) -> dict[str, list[str]]:
        """Each fact, for every run."""
        return _side_by_side([_facts(run) for run in self.runs.values()])

    def best_parameters(self) -> dict[str, list[str]]:
        """The parameters of each run's best trial, where those trials differ."""
        bests = [run.ranked[0].trial.params if run.ranked else {} for run in self.runs.values()]
        table = _side_by_side([{k: setting(v) for k, v in best.items()} for best in bests])
        return {name: row for name, row in table.items() if len(set(row)) > 1 and name != "name"}


def write_comparison(path: Path, comparison: RunComparison) -> None:
    runs = [
        {"name": name, "results": list(map(run.result, run.ranked)), "progress": _progress(run)}
        for name, run in comparison.runs.items()
    ]
    Page(
        "comparison.html",
        ("comparison",),
        {"goal": comparison.goal, "runs": runs},
        title=" and ".join(comparison.runs) if len(runs) == 2 else f"{len(runs)} sweeps",
        comparison=comparison,
    ).write(path)


def _facts(run: RunView) -> dict[str, str]:
    winner, used = find_winner(run), efficiency(run)
    done = sum(view.status == "done" for view in run.trials)
    facts = {}
    if run.goal and winner:
        facts[f"Best {run.goal.metric}"] = figure(winner.value)
        facts["Direction"] = run.goal.way
        facts["Best trial"] = winner.combination.label
        if run.has_repeats:
            facts["Its seeds"] = winner.combination.incomplete or str(
                len(winner.combination.values)
            )
        if incomplete := sum(bool(ranked.incomplete) for ranked in run.ranking):
            facts["Incomplete combinations"] = f"{incomplete:,}"
        if winner.baselines:
            facts["Best baseline"] = figure(winner.baselines[0].value)
    return facts | {
        "Trials done": f"{done:,} of {len(run.trials):,}",
        "Nodes": str(len(run.machines)),
        "Slots": str(used.slots),
        "Time": duration(run.seconds),
        "Slots' time in training": percent(used.share("training")),
        "CPU time": duration(used.cpu_seconds),
        "CPU efficiency": "-" if used.cpu_efficiency is None else percent(used.cpu_efficiency),
    }


def _side_by_side(columns: Sequence[Mapping[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(itertools.chain(*sorted(columns, key=len, reverse=True)))
    return {name: [column.get(name, "-") for column in columns] for name in names}


def _progress(run: RunView) -> list[tuple[float, float]]:
    """The best combination's mean so far, by the seconds that the sweep had run, up to its end."""

    def elapsed(time: float) -> float:
        return sum(max(0, min(time, period.ended) - period.requested) for period in run.periods)

    ended = {view.trial.id: view.attempts[-1].finished or 0 for view in run.ranked}
    steps: list[tuple[float, float]] = []
    for ranked in run.ranking:  # Each counts only if it came before all better ones.
        if not ranked.spread or (ranked.incomplete and ranked.rank != 1):
            break  # Its mean may pass the winner's.
        when = elapsed(max(ended[trial.id] for trial in ranked.trials[: len(ranked.values)]))
        if not steps or when < steps[-1][0]:
            steps.append((when, ranked.spread.mean))
    return [*reversed(steps), (run.seconds, steps[0][1])] if steps else []
