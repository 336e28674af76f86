"""The lines of a summary on what the work cost, and on where its traces came from."""

from collections.abc import Iterator
from pathlib import Path

from mltasks.record import Record
from mltasks.results.cost import Costs, Hours
from rayrig.formatting import duration, figure, listed
from rayrig.trace_sources import sources_in_words


def resource_lines(folder: Path, record: Record) -> Iterator[str]:
    cost = Costs(record).of_sweep()
    if cost.attempts:
        least = "at least " if cost.unmeasured else ""
        warmup = f"; warm-up took another {_times(cost.warmup)}" if cost.warmup.cpu else ""
        yield f"Cost:    {least}{_times(cost.training)}{warmup}"
    drawn = [
        f"{'at least ' if energy.unmeasured else ''}{figure(energy.watt_hours)} Wh in {devices}"
        for devices, energy in (("processors", cost.cpu_energy), ("GPUs", cost.gpu_energy))
        if energy
    ]
    if drawn:
        yield f"Energy:  {listed(drawn)}"
    if sources := sources_in_words(folder):
        yield f"Traces:  from {sources}"


def _times(hours: Hours) -> str:
    cpu = f"{duration(3600 * hours.cpu)} of CPU time"
    return f"{cpu} and {duration(3600 * hours.gpu)} of GPU time" if hours.gpu else cpu
