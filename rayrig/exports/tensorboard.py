"""Curves and hyperparameters as TensorBoard's event files."""

import logging
import shlex
import shutil
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import hparams, scalar

from rayrig.exports.trials import FinishedTrial

# It warns of each NaN, without saying whose. The summary counts them by combination.
logging.getLogger("tensorboardX.x2num").setLevel(logging.ERROR)


def export(folder: Path, trials: Iterable[FinishedTrial], *, curves_only: bool = False) -> str:
    """Bring `folder/tensorboard/` up to date, and return the command that shows it."""
    logs = folder / "tensorboard"
    logs.mkdir(exist_ok=True)
    current = {finished.name: finished for finished in trials}
    for earlier in logs.glob("row-*"):
        if earlier.name not in current:
            shutil.rmtree(earlier)
    for name, finished in current.items():
        if finished.has_curve or not curves_only:
            _write(finished, logs / name)
    return shlex.join(["tensorboard", "--logdir", str(logs)])


def _write(finished: FinishedTrial, folder: Path) -> None:
    written = folder / f"attempt-{finished.attempt.number}"  # Made last, so the events are whole.
    if written.exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    params = {name: value for name, value in finished.trial.params.items() if value is not None}
    results = {f"result/{name}": value for name, value in finished.results.items()}
    summaries = chain(
        ((0, summary) for summary in hparams(params, results)),
        ((0, scalar(name, value)) for name, value in results.items()),
        ((epoch, scalar(metric, value)) for metric, epoch, value in finished.curve),
    )
    writer = EventsWriter(str(folder / "events"))
    for step, summary in summaries:
        writer.write_event(Event(wall_time=finished.attempt.finished, step=step, summary=summary))
    writer.close()
    written.touch()
