"""A sweep on real parts in which a row is added and a trial cancelled, while another runs on."""

import csv

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.live import last_point
from rayrig.sweeps.follow import catch_up
from tests.command_line import rayrig, rayrig_json
from tests.lab.nodes import wait_until
from tests.sweeping import Project

TRAINER = """
    import itertools, os, pathlib, time

    def train(params, trial):
        print("began")
        for epoch in itertools.count(1):
            number = int(pathlib.Path(params["data"]).read_text())
            trial.report(epoch, score=number, pid=os.getpid())
            if number == 3:
                return {"score": number}
            time.sleep(0.2)
"""


def edit_and_cancel(folder, *options):
    """With `--detach` among the options, no launcher follows the sweep."""
    project = Project(folder, TRAINER, [{"data": "one.txt"}, {"data": "two.txt"}], "--slots", 2)
    project.write("one.txt", "1")
    project.write("two.txt", "2")
    with project.launcher(*options) as launcher:
        if "--detach" in options:
            assert launcher.wait() == 0
        wait_until(lambda: scores(project) == {2: 1, 3: 2}, seconds=300, pause=1)

        project.write("three.txt", "3")
        project.set_rows([{"data": name} for name in ("three.txt", "one.txt", "two.txt")])
        assert "1 trial added" in project.sweep(*options, "--detach", "--deadline", "2h").stderr
        assert [each["row"] for each in rayrig_json("cancel", project.out, 4)["cancelled"]] == [4]
        wait_until(lambda: scores(project).get(2) == 3, seconds=120, pause=1)
        rayrig("cancel", project.out, 3)

        assert launcher.wait() == 0
        rayrig("attach", project.out)
    results = project.results()
    assert [(each["status"], each["attempts"], float(each["score"])) for each in results] == [
        ("done", "1", 3),
        ("stopped", "1", 1),
        ("stopped", "1", 2),
    ]
    for result in results[1:]:
        assert project.log(result) == "began\nrayrig: cancelled\n"
        with (project.out / "trials" / result["trial"] / "curve.csv").open() as curve:
            assert len({point["pid"] for point in csv.DictReader(curve)}) == 1
    assert results[1]["finished"] > results[0]["finished"]
    assert (project.out / "input/grid.csv").read_text() == project.grid.read_text()
    return project


def scores(project):
    """The latest of each row that has reported one."""
    if not (folder := SweepFolder(project.out)).journal.exists():
        return {}
    with Journal(folder) as journal:
        if not journal.last_seq():
            return {}
        catch_up(folder, journal)
        trials, latest = journal.job().plan.trials, journal.latest()
    points = {each.row: last_point(folder, latest[each.id]) for each in trials if each.id in latest}
    return {row: point["score"] for row, point in points.items() if point}
