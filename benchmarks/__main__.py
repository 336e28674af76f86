"""`python -m benchmarks [NAME...]` runs the named benchmarks, or all, one after another."""

import subprocess
import sys

NAMES = (
    "engine",
    "start",
    "try_trial",
    "images",
    "sheets",
    "training",
    "accuracy",
    "dataset_size",
    "monitors",
    "report",
    "following",
    "watch",
    "bring_up",
    "edit",
    "first_result",
)

if unknown := [name for name in sys.argv[1:] if name not in NAMES]:
    sys.exit(f"There is no benchmark named {unknown[0]}. Choose from {', '.join(NAMES)}.")
statuses = []
for name in sys.argv[1:] or NAMES:
    print(f"\n## {name}\n", flush=True)
    statuses.append(subprocess.call([sys.executable, "-m", f"benchmarks.{name}"]))
sys.exit(any(statuses))
