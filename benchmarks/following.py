"""What following and watching add to a busy sweep, and memory while a trial prints a gigabyte."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.programs import RAYRIG
from benchmarks.tables import table
from mltasks.engine.journal import read_record

CORES = len(os.sched_getaffinity(0))
WAVES = 3
# The work is an amount of CPU time, so the cores' changing speed does not show, and what others
# take of them does. It begins once the watcher has started.
BUSY = """\
import os, time

def train(params, trial):
    print("ready")
    while not os.path.exists(params["gate"]):
        time.sleep(0.005)
    began = time.process_time()
    for epoch in range(1, 21):
        while time.process_time() < began + params["seconds"] * epoch / 20:
            pass
        print("epoch", epoch, "of 20")
        trial.report(epoch, loss=1 / epoch)
    return {"loss": 0}
"""
FLOOD = """\
import os, sys, time

def train(params):
    print("ready")
    while not os.path.exists(params["gate"]):
        time.sleep(0.005)
    megabyte = f"{'x' * 99}\\n" * 9_999 + f"{os.environ['TOKEN']:99}\\n"
    for _ in range(params["megabytes"]):
        sys.stdout.write(megabyte)
        time.sleep(0.01)
    return {"loss": 0}
"""
_SECRET = "a-secret-to-be-masked"
_PARTS = {"Slot": "ray::Slot", "Scheduler": " schedule ", "`logs -f`": " logs "}

Watcher = Callable[[Path], AbstractContextManager[object]]


@contextmanager
def following(run: Path) -> Iterator[None]:
    """`logs -f` of all running trials, whose output is read to its end."""
    with subprocess.Popen([RAYRIG, "logs", run, "-f"], stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        assert process.stdout.readline().endswith(b"ready\n")
        (reader := threading.Thread(target=sum, args=[map(len, process.stdout)])).start()
        yield
        reader.join()
    assert process.returncode == 0


@contextmanager
def watching(run: Path) -> Iterator[None]:
    """`watch`, with a client that asks each second what its page asks. No browser draws."""
    command, over, revisions = [str(RAYRIG), "watch", str(run)], threading.Event(), []
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout is not None
        address, client = process.stdout.readline().decode().strip(), build_opener(ProxyHandler({}))
        trial = read_record(run).attempts[0].trial

        def ask(revision: int) -> None:
            news = json.load(client.open(f"{address}news?revision={revision}"))
            revisions.append(news["revision"])
            client.open(f"{address}log?trial={trial}").read()

        def poll() -> None:
            while not over.wait(1):
                ask(revisions[-1])

        client.open(address).read()
        ask(0)
        (poller := threading.Thread(target=poll)).start()
        try:
            yield
        finally:
            over.set()
            poller.join()
            process.terminate()
    assert revisions[-1] > revisions[0], "the page got no news"


WATCHERS: dict[str, Watcher] = {
    "Unwatched": nullcontext,
    "`logs -f`": following,
    "`watch`, with a client": watching,
}


@contextmanager
def gated_sweep(trainer: str, rows: list[dict[str, float]]) -> Iterator[tuple[Path, Path]]:
    """Gives its run folder once every slot is ready, and the file that lets the trials begin."""
    with tempfile.TemporaryDirectory() as scratch:
        project, run, gate = (Path(scratch, name) for name in ("project", "run", "gate"))
        project.mkdir()
        (project / "train.py").write_text(trainer)
        lines = [",".join(rows[0]) + ",gate"]
        lines += [",".join(map(str, [*row.values(), gate])) for row in rows]
        (project / "grid.csv").write_text("\n".join(lines))
        options = ["--trainer", "train.py:train", "--out", str(run), "--env", f"TOKEN={_SECRET}"]
        sweep = [str(RAYRIG), "sweep", "grid.csv", *options, "--slots", str(CORES), "--detach"]
        subprocess.run(sweep, cwd=project, capture_output=True, check=True)
        try:
            while len(list(run.glob("live/*"))) < min(CORES, len(rows)):
                time.sleep(0.1)
            yield run, gate
        finally:
            subprocess.run([RAYRIG, "stop", run], capture_output=True, check=True)


def has_results(run: Path) -> bool:
    """Looks at files, which costs the sweep less than reading its journal."""
    return (run / "trials").exists() and not (run / "live").exists()


def busy_seconds(watcher: Watcher, seconds: float) -> float:
    """From the opening of the gate to the end of the last trial."""
    rows = [{"n": n, "seconds": seconds / WAVES} for n in range(CORES * WAVES)]
    with gated_sweep(BUSY, rows) as (run, gate), watcher(run):
        began = time.time()
        gate.touch()
        while not has_results(run):
            time.sleep(0.25)
        attempts = read_record(run).attempts
    assert [attempt.ending for attempt in attempts] == ["done"] * len(rows)
    return max(attempt.finished or 0 for attempt in attempts) - began


def peak_megabytes(printed: int) -> list[float]:
    """The most that each of `_PARTS` has held, by the kernel's count."""
    with gated_sweep(FLOOD, [{"megabytes": printed}]) as (run, gate), following(run):
        ours = [each for each in psutil.process_iter() if _is_of(each, run)]
        parts = [next(p for p in ours if sign in " ".join(p.cmdline())) for sign in _PARTS.values()]
        gate.touch()
        peaks = [0.0] * len(parts)
        while not has_results(run):
            peaks = [max(peak, _peak(part)) for peak, part in zip(peaks, parts, strict=True)]
            time.sleep(0.02)
        (log,) = run.glob("trials/*/log.txt")
        assert log.stat().st_size > 0.99e6 * printed
    return peaks


def _is_of(process: psutil.Process, run: Path) -> bool:
    with suppress(psutil.Error):
        return any(str(run) in word for p in (process, *process.parents()) for word in p.cmdline())
    return False


def _peak(process: psutil.Process) -> float:
    with suppress(OSError, IndexError):
        status = Path(f"/proc/{process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) / 1024
    return 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=8, help="of work for each core")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--megabytes", type=int, default=1000, help="that one trial prints")
    given = parser.parse_args()
    rounds = [
        [busy_seconds(watcher, given.seconds) for watcher in WATCHERS.values()]
        for _ in range(given.rounds)
    ]
    times = list(zip(*rounds, strict=True))
    medians = [statistics.median(each) for each in times]
    table(
        (f"{CORES} busy cores, median of {given.rounds}", "Seconds", "Range", "Added"),
        *(
            (name, f"{at:.2f}", f"{min(of):.2f} to {max(of):.2f}", f"{at / medians[0] - 1:+.1%}")
            for name, at, of in zip(WATCHERS, medians, times, strict=True)
        ),
    )
    sizes = (max(1, given.megabytes // 10), given.megabytes)
    table(
        ("Peak memory in MB, as a trial prints", *_PARTS),
        *((f"{size:,} MB", *(f"{peak:.0f}" for peak in peak_megabytes(size))) for size in sizes),
    )


if __name__ == "__main__":
    main()
