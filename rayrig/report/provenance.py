"""The hardware and the hashes of the inputs that a sweep ran with, so that it can be repeated."""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from mltasks.record import Machine
from rayrig.report.run_view import Run


def hashes(folder: Path, run: Run) -> Mapping[str, str]:
    """From the run folder alone, since the user's own files may have changed."""
    found = {}
    grid = folder / "input" / PurePath(run.source.path).name
    if grid.is_file():
        found["Grid's SHA-256"] = hashlib.sha256(grid.read_bytes()).hexdigest()
    datasets = {
        f"{PurePath(str(trial.params.get('dataset'))).name} {PurePath(trial.data).stem}"
        for trial in (entry.trial for entry in run.entries)
        if trial.data  # A prepared dataset's file name is the hash of its content.
    }
    if datasets:
        found["Datasets, as read"] = ", ".join(sorted(datasets))
    names = " ".join(sorted(entry.trial.id for entry in run.entries))
    return found | {"Fingerprint": hashlib.sha256(names.encode()).hexdigest()[:24]}


def kinds_of_machine(machines: Sequence[Machine]) -> list[tuple[list[str], Machine]]:
    """Each kind once, with the names of the machines that are of it."""
    groups = defaultdict(list)
    for machine in machines:
        gibibytes = round(machine.memory / 2**30)
        kind = (machine.cpus, machine.gpus, gibibytes, machine.slots, machine.software)
        groups[repr(kind)].append(machine)
    return [([machine.name for machine in group], group[0]) for group in groups.values()]
