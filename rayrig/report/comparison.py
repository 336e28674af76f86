"""The report of `rayrig compare`: several sweeps side by side."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from mltasks.goal import Goal
from mltasks.record import Record
from mltasks.results.combinations import Combination
from mltasks.results.differences import Table, differences_of
from mltasks.results.lead import Lead, lead_of
from rayrig.formatting import duration, figure, percent, setting
from rayrig.report.efficiency import efficiency
from rayrig.report.page import Page
from rayrig.report.run_view import RunView
from rayrig.report.winner import find_winner


@dataclass(frozen=True)
class RunComparison:
    goal: Goal | None
    runs: Mapping[str, RunView]  # By name, all ranked by the one goal.
    records: Sequence[Record]  # Each with the goal of its own report.

    @classmethod
    def of(cls, records: Mapping[str, Record], goal: Goal | None = None) -> "RunComparison":
        """By default the goal is the first run's."""
        goal = goal or next((record.goal for record in records.values() if record.goal), None)
        runs = {name: RunView.of(replace(record, goal=goal)) for name, record in records.items()}
        return cls(goal, runs, list(records.values()))

    @cached_property
    def bests(self) -> dict[str, Combination]:
        """Of each run that has one, in the order that one ranking of them all would have."""
        firsts = {name: run.ranking[0] for name, run in self.runs.items() if run.ranking}
        orders = {name: best.ranked.order for name, best in firsts.items() if best.ranked}
        return {name: firsts[name] for name in sorted(orders, key=orders.__getitem__)}

    @cached_property
    def lead(self) -> Lead | None:
        """Of the best run's best combination, over the next run's."""
        if not self.goal or len(self.bests) < 2:
            return None
        (_, first), (name, second), *_ = self.bests.items()
        return lead_of(first, second, self.goal, over=f"{name}: {second.label}")

    def facts(self) -> Table:
        """Each fact, for every run."""
        orders = [best.ranked.order for best in self.bests.values() if best.ranked]
        places = {
            name: orders.index(order) + 1 for name, order in zip(self.bests, orders, strict=True)
        }
        columns = []
        for (name, run), record in zip(self.runs.items(), self.records, strict=True):
            facts = {"Rank": str(places[name])} if name in places else {}
            if record.goal and record.goal != self.goal:
                facts["Its own report ranks by"] = str(record.goal)
            columns.append(facts | _facts(run))
        return _side_by_side(columns)

    def best_parameters(self) -> Table:
        """The parameters of each run's best combination, where those differ."""
        bests = [self.bests[name].params if name in self.bests else {} for name in self.runs]
        table = _side_by_side([{k: setting(v) for k, v in best.items()} for best in bests])
        return {name: row for name, row in table.items() if len(set(row)) > 1}

    @cached_property
    def differences(self) -> dict[str, Table]:
        """For each topic, such as code or hardware. Its table is empty if nothing differs."""
        return differences_of(self.records)


def write_comparison(path: Path, comparison: RunComparison) -> None:
    runs = [
        {"name": name, "ranking": list(map(_point, run.ranking)), "progress": _progress(run)}
        for name, run in comparison.runs.items()
    ]
    Page(
        "comparison.html",
        ("scales", "comparison"),
        {"goal": comparison.goal, "runs": runs},
        title=" and ".join(comparison.runs) if len(runs) == 2 else f"{len(runs)} sweeps",
        comparison=comparison,
    ).write(path)


def _point(combination: Combination) -> dict[str, object]:
    assert combination.spread
    return {
        "label": combination.label,
        "mean": combination.spread.mean,
        "deviation": combination.spread.deviation,
        "lacks": combination.lacks_in_words,
    }


def _facts(run: RunView) -> dict[str, str]:
    winner, used, cost = find_winner(run), efficiency(run), run.costs.of_sweep()
    done = sum(view.status == "done" for view in run.trials)
    facts = {}
    if run.goal and winner:
        best = winner.combination
        facts[f"Best {run.goal.metric}"] = figure(winner.value)
        if best.spread and best.spread.deviation is not None:
            facts["Standard deviation"] = best.spread.deviation_in_words
        facts["Its seeds"] = best.incomplete or str(len(best.values))
        facts["Direction"] = run.goal.way
        facts["Best combination"] = best.label
        if winner.baselines:
            facts["Best baseline"] = figure(winner.baselines[0].value)
    return facts | {
        "Combinations ranked": f"{len(run.ranking):,} of {len(run.combinations):,}",
        "Of them incomplete": f"{sum(bool(each.incomplete) for each in run.ranking):,}",
        "Trials done": f"{done:,} of {len(run.trials):,}",
        "Failed or NaN": run.faults_in_words or "0",
        "Nodes": str(len(run.machines)),
        "Slots": str(used.slots),
        "Time": duration(run.seconds),
        "Slots' time in training": percent(used.share("training")),
        "CPU time": ("≥ " if cost.unmeasured else "") + duration(3600 * cost.training.cpu),
        "Warm-up's CPU time": duration(3600 * cost.warmup.cpu) if cost.warmup.cpu else "-",
        "CPU efficiency": "-" if used.cpu_efficiency is None else percent(used.cpu_efficiency),
    }


def _side_by_side(columns: Sequence[Mapping[str, str]]) -> Table:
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
