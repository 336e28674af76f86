"""Study folders of made-up runs, whose every figure can be worked out by hand."""

from dataclasses import replace

from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.job import Job
from mltasks.engine.journal import Journal
from rayrig.scaling.study import Point, Study
from tests.rayrig.report.records import T0, attempt, launch, record


def started(nodes="ab", slots=1, *, booted=None):
    """Each node fetches the files in the first second."""
    usual = launch(nodes=nodes, slots=slots)
    machines = [
        replace(machine, transfer=(T0, T0 + 1), booted=booted or 10**9 * number)
        for number, machine in enumerate(usual.machines, 1)
    ]
    return replace(usual, machines=machines)


def write_study(folder, seconds, *, weak=False, booted=None):
    """`seconds` gives, for each (workers, order), the lengths of its repeats."""
    workers, orders = (tuple(dict.fromkeys(part)) for part in zip(*seconds, strict=True))
    repeats = max(map(len, seconds.values()))
    study = Study("grid.csv", "work", workers, orders, repeats, weak, on_nodes=True)
    study.save(folder)
    for (size, order), lengths in seconds.items():
        nodes = "abcd"[:size]
        for repeat, length in enumerate(lengths, 1):
            attempts = [
                attempt(row, n, 0, 1, 1 + length, score=row) for row, n in enumerate(nodes, 2)
            ]
            run = record(attempts, started(nodes, booted=booted))
            home = folder / study.run_folder(Point(size, order, repeat))
            home.mkdir(parents=True)
            with Journal(SweepFolder(home), create=True) as journal:
                job = Job("job", T0, run.plan)
                journal.write(job, *run.launches, *attempts, JobState(ending="complete"))
