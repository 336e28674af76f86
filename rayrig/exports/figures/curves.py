"""Learning curves of the leading combinations: the mean over seeds, in a band."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from mltasks.engine.folder import SweepFolder
from mltasks.goal import Goal
from mltasks.results.combinations import Combination
from rayrig.exports.figures import style
from rayrig.report.run_view import RunView
from rayrig.report.scales import curve_scale
from rayrig.report.trial_files import read_columns

_SHOWN, _MOST_METRICS, _MOST_POINTS = 5, 6, 500

Curve = Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class Band:
    epochs: list[float]
    mean: list[float]
    low: list[float]
    high: list[float]


def draw_curves(
    run: RunView, goals: Sequence[Goal], folder: Path, width: float, top: int | None
) -> Iterator[style.Drawing]:
    """One figure for each metric, those of `goals` first."""
    shown = run.ranking[: min(top or _SHOWN, len(style.SERIES))]
    files = SweepFolder(folder)
    curves = [
        [read_columns(files.trial(trial.id) / "curve.csv") for trial in each.trials]
        for each in shown
    ]
    names = dict.fromkeys(name for seeds in curves for curve in seeds for name in curve)
    known = {goal.metric: goal for goal in goals}
    metrics = [name for name in {**known, **names} if name in names and name != "epoch"]
    for metric in metrics[:_MOST_METRICS]:
        bands = [_band_of(seeds, metric) for seeds in curves]
        having = [(each, band) for each, band in zip(shown, bands, strict=True) if band]
        if having:
            yield _draw(metric, known.get(metric), having, width)


def _band_of(seeds: Sequence[Curve], metric: str) -> Band | None:
    """As in the report: at each epoch, over the seeds that have a number there."""
    curves = [np.array([each["epoch"], each[metric]]) for each in seeds if metric in each]
    curves = [each[:, np.argsort(each[0])[: np.isfinite(each[0]).sum()]] for each in curves]
    if not curves:
        return None
    epochs = np.unique(np.concatenate([each[0] for each in curves]))
    lines = np.array([np.interp(epochs, x, y, left=np.nan, right=np.nan) for x, y in curves])
    known = np.flatnonzero(np.isfinite(lines).any(axis=0))
    if not len(known):
        return None
    kept = known[:: -(len(known) // _MOST_POINTS + 1)][::-1]
    summaries = (each(lines[:, kept], axis=0) for each in (np.nanmean, np.nanmin, np.nanmax))
    return Band(epochs[kept].tolist(), *(each.tolist() for each in summaries))


def _draw(
    metric: str,
    goal: Goal | None,
    curves: Sequence[tuple[Combination, Band]],
    width: float,
) -> style.Drawing:
    figure, axes = style.new_axes(width, 0.6 * width)
    entries: list[tuple[object, str]] = []
    for (each, band), color, dashes in zip(curves, style.SERIES, cycle(style.DASHES)):
        marker = "o" if len(band.epochs) == 1 else None
        (line,) = axes.plot(band.epochs, band.mean, color=color, linestyle=dashes, marker=marker)
        axes.fill_between(band.epochs, band.low, band.high, color=color, alpha=0.18, linewidth=0)
        entries.append((line, style.label_of(each)))
    if any(band.low != band.high for _, band in curves):
        shade = Patch(color=style.GREY, alpha=0.3, linewidth=0)
        entries.append((shade, "Range of the seeds"))

    direction = goal.direction if goal else "min"
    lines = [line for _, band in curves for line in (band.low, band.mean, band.high)]
    style.MetricAxis(curve_scale(lines, direction), direction).apply(axes, "y", has_edge=False)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set(xlabel="Epoch", ylabel=style.fitted(metric, 0.4 * width))
    style.add_legend(figure, entries)
    return style.Drawing(f"curves-{metric}", figure)
