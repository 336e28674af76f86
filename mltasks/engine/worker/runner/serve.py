"""The runner's loop: take a trial, run it with its output in its log, answer."""

import contextlib
import functools
import os
import socket
import sys
import traceback
from collections.abc import Callable
from pathlib import Path

from . import accounting
from .channel import Channel, Message
from .command import CommandError, run_command
from .context import StopTrial, TrialContext
from .loading import Train, load_builtin, load_function
from .metrics import plain_metrics


def serve(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    channel = Channel(socket.socket(fileno=descriptor))
    accounting.adopt_orphans()
    accounting.volunteer_for_oom_killer()
    load = _loader(Path.cwd(), **channel.receive())
    pid = os.getpid()
    with contextlib.suppress(ConnectionError):
        while True:
            order = channel.receive()
            os.chdir(order["cwd"])
            outcome = _attempt(load, order, channel)
            if os.getpid() != pid:  # The trainer forked, and this copy ran off its end.
                os._exit(0)
            channel.send(**outcome)


def _loader(files: Path, kind: str, target: list[str]) -> Callable[[], Train]:
    """Imports once if that works; otherwise each trial gets the error in its own log."""

    @functools.cache
    def load() -> Train:
        if kind in ("command", "script"):
            return lambda params, trial: run_command(params["argv"], trial)
        return load_builtin() if kind == "builtin" else load_function(files / target[0], target[1])

    return load


def _attempt(load: Callable[[], Train], order: Message, channel: Channel) -> Message:
    trial = TrialContext(
        dir=Path(order["dir"]),
        seed=order["seed"],
        gpus=order["gpus"],
        data=order["data"] and Path(order["data"]),
        cache=Path(order["cache"]),
        checkpoint=Path(order["checkpoint"]),
        inputs={step: Path(folder) for step, folder in order["inputs"].items()},
        _judge=channel if order["judged"] else None,
    )
    meter = accounting.Meter()
    outcome: Message = {"ending": "done", "error": None, "metrics": {}}
    try:
        _log_to(order["log"])
        train = load()
        if order["cold"]:  # Importing is start-up, not part of this trial's time or usage.
            meter = accounting.Meter()
            channel.send(warm=True)
        outcome["metrics"] = plain_metrics(train(order["params"], trial))
    except StopTrial:
        outcome.update(ending="stopped", metrics=trial.last_report)
    except BaseException as error:
        outcome.update(_failure(error))
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    return outcome | {"untidy": accounting.has_live_children(), "usage": meter.read()}


def _log_to(path: str) -> None:
    """Redirect the descriptors, so that C libraries and child processes are logged too."""
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


def _failure(error: BaseException) -> Message:
    if isinstance(error, CommandError):
        return {"ending": "failed", "error": str(error), "quote_log": True}
    with contextlib.suppress(OSError, ValueError):
        report = traceback.TracebackException.from_exception(error)
        ours = str(Path(__file__).parent)
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        os.write(2, "".join(report.format()).encode(errors="backslashreplace"))
    summary = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
    summary = summary[:500].encode(errors="backslashreplace").decode()
    return {"ending": "lost" if accounting.is_disk_full(error) else "failed", "error": summary}
