"""The runner's loop: take a trial, run it with its output in its log, answer.

The answer may come in parts. The last one has `usage`, and `untidy` if the runner is spent.
"""

from __future__ import annotations

import contextlib
import os
import socket
import sys
import traceback
from functools import partial
from pathlib import Path

from . import accounting
from .channel import Channel, Message
from .command import CommandError, run_command
from .context import StopTrial, TrialContext
from .forking import EXIT_SECONDS, Forker, exit_cleanly
from .lazy_imports import load_lazy_names
from .loading import Train, add_import_paths, load_builtin, load_function
from .metrics import plain_metrics


def serve(descriptor: int) -> None:
    os.set_inheritable(descriptor, False)
    channel = Channel(socket.socket(fileno=descriptor))
    accounting.adopt_orphans()
    accounting.volunteer_for_oom_killer()
    with contextlib.suppress(ConnectionError):
        _serve(channel, **channel.receive())


def _serve(channel: Channel, kind: str, target: list[str], fresh: bool, paths: list[str]) -> None:
    """With `fresh`, no trial sees what another has done to the process."""
    order, meter, project = channel.receive(), accounting.Meter(), Path.cwd()
    try:
        _log_to(order["log"])
        forker = Forker()
        with forker.importing():
            train = _load(kind, target, paths)
            if fresh:
                load_lazy_names(project)
    except BaseException as error:
        channel.send(**_failure(error), untidy=True, usage=meter.read())
        return
    obstacle = forker.obstacle() if fresh else None
    channel.send(imported=True, obstacle=obstacle, totals=accounting.totals())
    channel.receive()  # The slot has noted which files the import wrote.
    if obstacle:
        meter = accounting.Meter()
        _answer(train, order, channel)
        channel.send(untidy=True, usage=meter.read())
        channel.receive()  # The slot measures and ends all that the trial left.
    folder = Path.cwd()
    while True:
        meter = accounting.Meter()
        if fresh:
            status, peak = forker.run(partial(_answer, train, order, channel))
            answer = {"status": status, "usage": meter.read() | {"peak": peak}}
            channel.send(**answer, untidy=accounting.has_live_children())
        else:
            os.chdir(folder)
            outcome = _attempt(train, order, channel)
            channel.send(**outcome, untidy=accounting.has_live_children(), usage=meter.read())
        order = channel.receive()


def _load(kind: str, target: list[str], paths: list[str]) -> Train:
    if kind == "builtin":
        return load_builtin(paths)
    add_import_paths(paths)
    if kind in ("command", "script"):
        return lambda params, trial: run_command(params["argv"], trial, params.get("sought"))
    sys.argv[:] = target[:1]
    return load_function(Path.cwd() / target[0], target[1])


def _answer(train: Train, order: Message, channel: Channel) -> None:
    """In a process that ends with this trial."""
    channel.send(**(outcome := _attempt(train, order, channel)))
    if not exit_cleanly():
        notice = (
            f"its threads or exit handlers were ended {EXIT_SECONDS} s after the function "
            "returned, so their files may be cut short. Wait for them in the function."
        )
        channel.send(notices=[*outcome["notices"], notice])


def _attempt(train: Train, order: Message, channel: Channel) -> Message:
    trial = TrialContext(
        dir=Path(order["dir"]),
        seed=order["seed"],
        gpus=order["gpus"],
        data=order["data"] and Path(order["data"]),
        cache=Path(order["cache"]),
        checkpoint=Path(order["checkpoint"]),
        inputs={step: Path(folder) for step, folder in order["inputs"].items()},
        lasting_cache=Path(order["lasting_cache"]),
        is_continued=order["is_continued"],
        _judge=channel if order["judged"] else None,
    )
    outcome: Message = {"ending": "done", "error": None, "metrics": {}}
    pid = os.getpid()
    try:
        _log_to(order["log"])
        if order["temp"]:
            _use_temporary_folder(order["temp"])
        outcome["metrics"] = plain_metrics(train(order["params"], trial), trial.notices)
    except StopTrial:
        outcome.update(ending="stopped", metrics=trial.last_report)
    except BaseException as error:
        outcome.update(_failure(error))
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    if os.getpid() != pid:  # The trainer forked, and this copy ran off its end.
        os._exit(0)
    warmup = trial.warmup_clock.seconds, trial.warmup_clock.cpu_seconds
    return outcome | {
        "notices": list(trial.notices),
        "warmup": warmup,
        "inherited": trial.inherited,
    }


def _log_to(path: str | None) -> None:
    """Redirect the descriptors, so that C libraries and child processes are logged too."""
    if path is None:  # The trial has the terminal.
        return
    log = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


def _use_temporary_folder(path: str) -> None:
    os.environ["TMPDIR"] = path
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = None  # It remembers the first folder that it found.


def _failure(error: BaseException) -> Message:
    if isinstance(error, CommandError):
        return {"ending": "failed", "error": str(error), "quote_log": True}
    summary = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
    summary = summary[:500].encode(errors="backslashreplace").decode()
    if isinstance(error, SystemExit) and isinstance(error.code, int):
        return {"ending": "failed", "error": summary, "quote_log": True}  # As argparse ends.
    with contextlib.suppress(OSError, ValueError):
        report = traceback.TracebackException.from_exception(error)
        ours = str(Path(__file__).parent)
        report.stack[:] = [frame for frame in report.stack if not frame.filename.startswith(ours)]
        os.write(2, "".join(report.format()).encode(errors="backslashreplace"))
    return {"ending": "lost" if accounting.is_disk_full(error) else "failed", "error": summary}
