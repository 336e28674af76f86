"""From bare nodes to the first result of a scikit-learn project, beside `ray up` and Ray Tune.

Each starts on the head while the workers are still being set up. The peer installs only what this
project needs, with the same fast tools, and no monitors.
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from benchmarks.bring_up import peer, testbed
from benchmarks.programs import RAYRIG, latest_attempts
from benchmarks.tables import table
from mltasks.engine.folder import SweepFolder
from provision.lab.lab import Lab
from provision.lab.options import LabOptions
from provision.node_lock import locked_versions

VALUES = [0.1, 0.3, 1, 3, 10, 30, 100, 300]
TRAIN = """
def train(config):
    from sklearn import datasets, model_selection, svm

    digits = datasets.load_digits()
    scores = model_selection.cross_val_score(svm.SVC(C=config["C"]), digits.data, digits.target)
    return {"accuracy": float(scores.mean())}
"""
TUNE = f"""
from ray import tune

class Announce(tune.Callback):
    def on_trial_result(self, **_):
        print("A result", flush=True)

options = tune.RunConfig(callbacks=[Announce()], verbose=0)
tune.Tuner(train, param_space={{"C": tune.grid_search({VALUES})}}, run_config=options).fit()
"""


def has_result(folder: SweepFolder) -> bool:
    return any(attempt.ending == "done" for attempt in latest_attempts(folder))


def with_rayrig(lab: Lab) -> float:
    (project := lab.folder / "project").mkdir()
    (project / "train.py").write_text(TRAIN)
    (project / "requirements.txt").write_text("scikit-learn\n")
    (project / "grid.csv").write_text("\n".join(["C", *map(str, VALUES)]))
    out = SweepFolder(lab.folder / "run")
    command: list[str | Path] = [RAYRIG, "sweep", "grid.csv", "-i", lab.inventory]
    command += ["--trainer", "train.py:train", "--requirements", "requirements.txt"]
    start = time.monotonic()
    with subprocess.Popen([*command, "--out", out.root], cwd=project, stdout=sys.stderr) as sweep:
        while sweep.poll() is None and not has_result(out):
            time.sleep(0.2)
        seconds = time.monotonic() - start
    if sweep.returncode:
        sys.exit("The sweep failed.")
    return seconds


def with_tune(lab: Lab) -> float:
    (script := lab.folder / "sweep.py").write_text(TRAIN + TUNE)
    packages = f"{peer.PIP} 'ray[default,tune]=={locked_versions()['ray']}' scikit-learn"
    ray_up = peer.RayUp(lab, [peer.PYTHON, packages, "sudo ln -sf ~/env/bin/python /usr/local/bin"])
    start = time.monotonic()
    ray_up.seconds()
    command = ray_up.command("submit", script)
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, env=ray_up.variables
    ) as tune:
        assert tune.stdout
        times = [time.monotonic() - start for line in tune.stdout if b"A result" in line]
    if not times:
        sys.exit("Ray Tune gave no result.")
    return times[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--delay", type=int, default=0, help="the controller's round trip, in ms")
    arguments = parser.parse_args()
    peer.check_rsync()
    contenders = {"`rayrig sweep`": with_rayrig, "`ray up`, then Ray Tune": with_tune}
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(arguments.runs):
        for name, contender in contenders.items():
            with testbed.fresh_lab(LabOptions(4, lan=True, delay_ms=arguments.delay)) as lab:
                seconds[name].append(contender(lab))
    ours = median(next(iter(seconds.values())))
    table(
        (f"4 bare nodes, medians of {arguments.runs}", "First result, s", "Range", "Ratio"),
        *(
            (name, f"{median(s):.1f}", f"{min(s):.1f} to {max(s):.1f}", f"{median(s) / ours:.1f}")
            for name, s in seconds.items()
        ),
    )


if __name__ == "__main__":
    main()
