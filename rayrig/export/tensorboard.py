"""Curves and hyperparameters as TensorBoard's event files."""

import shlex
from collections.abc import Iterable
from pathlib import Path

from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.summary import hparams, scalar

from rayrig.export.trials import Finished


def export(folder: Path, trials: Iterable[Finished]) -> str:
    """Write `folder/tensorboard/`, and return the command that shows it."""
    logs = folder / "tensorboard"
    logs.mkdir(exist_ok=True)
    for earlier in logs.glob("row-*/events.out.tfevents.*"):
        earlier.unlink()
    for finished in trials:
        params = {name: value for name, value in finished.trial.params.items() if value is not None}
        results = {f"result/{name}": value for name, value in finished.results.items()}
        summaries = [
            *((0, summary) for summary in hparams(params, results)),
            *((0, scalar(name, value)) for name, value in results.items()),
            *((epoch, scalar(metric, value)) for metric, epoch, value in finished.curve),
        ]
        (logs / finished.name).mkdir(exist_ok=True)
        writer = EventsWriter(str(logs / finished.name / "events"))
        for step, summary in summaries:
            writer.write_event(
                Event(wall_time=finished.attempt.finished, step=step, summary=summary)
            )
        writer.close()
    return shlex.join(["tensorboard", "--logdir", str(logs)])
