"""A runner, measured from outside."""

from mltasks.engine.worker.process import RunnerProcess
from mltasks.plan import Trainer

HOARD = 200 << 20
TRAINER = f"""
import subprocess, sys, threading

HOARDER = "held = b'x' * {HOARD}; print(flush=True); input()"

def train(params, trial):
    def start():
        child = subprocess.Popen([sys.executable, "-c", HOARDER], stdin=-1, stdout=-1)
        child.stdout.readline()
        started.set()
        child.wait()

    started = threading.Event()
    threading.Thread(target=start, daemon=True).start()
    started.wait()
    return {{}}
"""


def test_the_memory_of_a_child_counts_whichever_thread_started_it(tmp_path):
    (tmp_path / "train.py").write_text(TRAINER)
    paths = dict.fromkeys(("cwd", "dir", "cache", "checkpoint"), str(tmp_path))
    plain = {"params": {}, "inputs": {}, "seed": 0, "gpus": 0, "data": None, "judged": False}
    runner = RunnerProcess(None, Trainer("function", ("train.py", "train")), tmp_path, {})
    try:
        assert runner.measure()[0] < HOARD
        runner.channel.send(**paths, **plain, log=str(tmp_path / "log"), cold=False)
        assert runner.channel.receive(60)["ending"] == "done"
        assert runner.measure()[0] > HOARD
    finally:
        runner.end()
