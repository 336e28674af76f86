"""Finding metrics in the logs of finished trials, when --metric or --capture has changed."""

import csv
import logging
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from mltasks.engine.worker.runner.metrics import Metrics, plain_metrics
from mltasks.engine.worker.runner.output_lines import LineSplitter
from mltasks.engine.worker.runner.printed_metrics import PrintedMetrics
from mltasks.engine.worker.runner.text_metrics import TextMetrics
from mltasks.planning.versions.comparison import FINISHED
from mltasks.record import Attempt
from rayrig.formatting import listed
from rayrig_common.files import atomic_write
from rayrig_common.messages import counted

_log = logging.getLogger(__name__)

_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class RereadAttempt:
    attempt: Attempt  # With its new metrics.
    names: Sequence[str]  # Those that were looked for,
    replaced: Set[str]  # and those of them that had been looked for in another way.
    curve: Sequence[Metrics]
    sources: str  # For the log.
    notices: Sequence[str]


def with_logs_reread(job: Job, journal: Journal) -> Job:
    """Brings the journal's results up to date. Those that have no log are to run again."""
    readings, unread = read_logs(job, journal)
    store(readings, journal)
    if unread:
        _log.warning(
            "The logs of %s are missing, so they run again for the new metrics.",
            counted(len(unread), "finished trial"),
        )
    return replace(job, again={each.trial: each.number for each in unread})


def read_logs(job: Job, journal: Journal) -> tuple[list[RereadAttempt], list[Attempt]]:
    """Of the results that were not searched as the job asks; and those that have no log."""
    readings, unread = [], []
    for attempt, sought in _outdated(job, journal.latest()):
        try:
            readings.append(_read(journal.folder, attempt, sought))
        except OSError:
            unread.append(attempt)
    for notice in list(dict.fromkeys(each for read in readings for each in read.notices))[:3]:
        _log.warning("In a finished trial, %s", notice)
    return readings, unread


def store(readings: Sequence[RereadAttempt], journal: Journal) -> None:
    if not readings:
        return
    for reading in readings:
        folder = journal.folder.trial(reading.attempt.trial)
        if reading.curve or reading.replaced:
            _replace_in_curve(folder / "curve.csv", reading)
        with (folder / "log.txt").open("ab") as log:
            log.write(reading.sources.encode())
    journal.write(*(reading.attempt for reading in readings))
    names = dict.fromkeys(f'"{name}"' for reading in readings for name in reading.names)
    _log.warning(
        "Looked for %s in the logs of %s.",
        listed([*names]),
        counted(len(readings), "finished trial"),
    )
    if stopped := sum(
        each.attempt.ending == "stopped" and not each.attempt.is_cancelled for each in readings
    ):
        _log.warning("--asha had stopped %s by the earlier metric.", counted(stopped, "trial"))


def _outdated(job: Job, latest: Mapping[str, Attempt]) -> Iterator[tuple[Attempt, dict[str, str]]]:
    by_step: dict[str | None, dict[str, str]] = {
        step.name: job.rules.sought(step.trainer, step) for step in job.plan.steps
    } or {None: job.rules.sought(job.plan.trainer)}
    for trial, step in {trial.id: trial.step for trial in job.plan.trials}.items():
        if (attempt := latest.get(trial)) and attempt.ending in FINISHED and attempt.node:
            # A metric that nothing was looking for came from JSON, and still would.
            known = {**dict.fromkeys(attempt.metrics, ""), **attempt.sought}
            if new := {name: how for name, how in by_step[step].items() if known.get(name) != how}:
                yield attempt, new


def _read(folder: SweepFolder, attempt: Attempt, sought: Mapping[str, str]) -> RereadAttempt:
    lines, printed, text = LineSplitter(), PrintedMetrics(), TextMetrics(sought)
    curve: list[Metrics | None] = []
    with (folder.trial(attempt.trial) / "log.txt").open("rb") as log:
        for chunk in iter(partial(log.read, _CHUNK_BYTES), b""):
            for line in lines.add(chunk):
                curve += text.add(line)
            list(printed.add(chunk))
    curve += [*text.add(lines.unended), text.last_point()]
    metrics = {name: value for name, value in attempt.metrics.items() if name not in sought}
    with suppress(ValueError):  # A pattern that has now gone may have replaced a value of the JSON.
        in_json = plain_metrics(printed.last_object(), {})
        restored = {name: in_json[name] for name in in_json if attempt.sought.get(name)}
        metrics |= {name: value for name, value in restored.items() if sought.get(name) == ""}
    text.leave_to_json(metrics)
    replaced = sought.keys() & attempt.sought.keys()
    rungs = [
        (rung, {name: value for name, value in point.items() if name not in replaced})
        for rung, point in attempt.rungs
    ]
    new = replace(
        attempt, metrics=metrics | text.metrics(), sought={**attempt.sought, **sought}, rungs=rungs
    )
    return RereadAttempt(
        new, [*sought], replaced, [*filter(None, curve)], text.sources(), text.notices()
    )


def _replace_in_curve(path: Path, reading: RereadAttempt) -> None:
    rows: list[dict[str, object]] = []
    with suppress(FileNotFoundError), path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rest = {
                name: text for name, text in row.items() if text and name not in reading.replaced
            }
            if rest.keys() - {"epoch"}:
                rows.append({**rest})
    by_epoch = {row.get("epoch"): row for row in rows}
    for point in reading.curve:
        if (epoch := str(point["epoch"])) in by_epoch:
            by_epoch.pop(epoch).update(point)
        else:
            rows.append({**point})
    if not rows:
        path.unlink(missing_ok=True)
        return
    with atomic_write(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, dict.fromkeys(name for row in rows for name in row))
        writer.writeheader()
        writer.writerows(rows)
