"""A sweep's ranking as a table for a paper, apart from the markup that it is written in."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from mltasks.goal import Goal
from mltasks.record import Record
from mltasks.results.combinations import Combination, varied_in
from mltasks.results.labels import name_of, texts_of
from mltasks.results.ranking import Spread
from mltasks.results.trade_off import spreads_of
from rayrig.exports.numbers import Number, column_of
from rayrig.report.importance import is_number
from rayrig.report.run_view import RunView
from rayrig.report.winner import find_winner

_MOST_PARAMETERS = 6  # More are too wide for a page, and the labels name those that matter.
_NOTHING = "\N{EN DASH}"


@dataclass(frozen=True)
class Cell:
    content: str | Number = ""
    is_best: bool = False


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[Cell]
    is_numeric: bool = False


@dataclass(frozen=True)
class Table:
    caption: str
    columns: Sequence[Column]
    combinations: int  # Its first rows. Any further ones are baselines.

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def table_of(record: Record, further: Sequence[Goal] = (), top: int | None = None) -> Table:
    """A row for each combination, best first. `further` are the metrics beside the goal's."""
    run, goal = RunView.of(record), record.goal
    assert goal is not None
    shown, winner = run.combinations[:top], find_winner(run)
    baselines = winner.baselines if winner else ()
    ranks = Column("Rank", [Cell(str(each.rank or _NOTHING)) for each in shown], is_numeric=True)
    first, *others = _naming_columns(shown, varied_in(run.combinations))
    first = replace(first, cells=[*first.cells, *(Cell(each.label) for each in baselines)])

    numbers = column_of([*(c.spread for c in shown), *(Spread.of([b.value]) for b in baselines)])
    missing = [_NOTHING if run.has_repeats else each.lacks_in_words for each in shown]
    results = [
        Cell(number or text, each.rank == 1)
        for each, number, text in zip(shown, numbers, missing, strict=False)
    ]
    results += (Cell(number or "") for number in numbers[len(shown) :])
    columns = [ranks, first, *others, Column(_heading(goal), results, is_numeric=True)]
    columns += (_further_column(run.combinations, len(shown), each) for each in further)
    if any(each.lacking for each in shown) or len({len(each.trials) for each in shown}) > 1:
        columns += [Column("Seeds", [Cell(_seeds(each)) for each in shown])] * run.has_repeats
    filled = [
        replace(c, cells=[*c.cells, *[Cell()] * (len(results) - len(c.cells))]) for c in columns
    ]
    caption = " ".join(_caption(run, shown, goal, has_baselines=bool(baselines)))
    return Table(caption, filled, len(shown))


def _naming_columns(combinations: Sequence[Combination], varied: Sequence[str]) -> list[Column]:
    """The name and each parameter that varies, or else the label."""
    columns, names = [], [name_of(each.best) for each in combinations]
    if any(names):
        columns.append(("Name", names, False))
    for name in varied:
        values = [each.params.get(name) for each in combinations]
        is_numeric = all(is_number(value) for value in values if value is not None)
        columns.append((name, texts_of(values), is_numeric))
    distinct = set(zip(*(texts for _, texts, _ in columns), strict=True))
    if len(varied) > _MOST_PARAMETERS or len(distinct) < len(combinations):
        columns = [("Combination", [each.label for each in combinations], False)]
    return [
        Column(heading, [Cell(text or _NOTHING) for text in texts], is_numeric)
        for heading, texts, is_numeric in columns
    ]


def _further_column(combinations: Sequence[Combination], count: int, metric: Goal) -> Column:
    """Its best is among the combinations that lack no seed, if its direction is known."""
    spreads = spreads_of(combinations, metric)[:count]
    whole = [
        spread if spread and spread.count == len(each.trials) and not metric.is_assumed else None
        for each, spread in zip(combinations, spreads, strict=False)
    ]
    means = [spread.mean for spread in whole if spread]
    best = (min if metric.direction == "min" else max)(means, default=None)
    cells = [
        Cell(number or _NOTHING, spread is not None and spread.mean == best)
        for number, spread in zip(column_of(spreads), whole, strict=True)
    ]
    return Column(_heading(metric), cells, is_numeric=True)


def _heading(metric: Goal) -> str:
    arrow = "\N{UPWARDS ARROW}" if metric.direction == "max" else "\N{DOWNWARDS ARROW}"
    return metric.metric if metric.is_assumed else f"{metric.metric} {arrow}"


def _seeds(combination: Combination) -> str:
    have, planned = len(combination.values), len(combination.trials)
    return f"{have} of {planned} ({combination.lacks_in_words})" if have < planned else str(have)


def _caption(
    run: RunView, shown: Sequence[Combination], goal: Goal, *, has_baselines: bool
) -> Iterator[str]:
    total = len(run.combinations)
    which = (
        f"The best {len(shown):,} of {total:,} combinations" if len(shown) < total else "Results"
    )
    yield f"{which}, ranked by {goal.metric} ({goal.way})."
    if run.has_repeats:
        sizes = {len(each.trials) for each in shown}
        seeds = f"{sizes.pop()} seeds" if len(sizes) == 1 and sizes != {1} else "the seeds"
        yield f"Mean \N{PLUS-MINUS SIGN} standard deviation over {seeds}."
    else:
        yield "One seed each."
    yield "The best is in bold."
    if any(each.incomplete for each in shown):
        yield "Seeds without a number are left out of the mean, and such combinations rank last."
    if has_baselines:
        yield "The last rows are baselines, on the data of the best."
