"""Following trials on real nodes, one of which loses its power."""

import pytest

import rayrig as api
from tests.command_line import rayrig
from tests.lab.nodes import wait_until
from tests.sweeping import Project

TRAINER = """
    import time

    def train(params, trial):
        if trial.checkpoint.exists():
            print("going on")
            return {"loss": 0}
        trial.checkpoint.write_text("half way")
        time.sleep(1)  # For the checkpoint to reach the head.
        trial.report(1, loss=0.5)
        print("last words")
        time.sleep(600)
"""


def test_a_log_and_a_curve_come_while_the_trial_runs_beside_its_launcher(steady_lab, tmp_path):
    project = Project(tmp_path, TRAINER, [{"x": 1, "node": "node2"}], "-i", steady_lab.inventory)
    with project.launcher() as launcher:
        curve = wait_until(lambda: next(project.out.glob("live/*/curve.csv"), None))
        lines = api.logs(project.out, follow=True)
        line = next(lines)

        assert (line.label, line.node, line.text) == ("row 2", "node2", "last words")
        assert curve.read_text() == "epoch,loss\n1,0.5\n"
        assert launcher.poll() is None
        lines.close()


@pytest.mark.long
def test_a_killed_node_leaves_its_last_words_and_a_silent_head_is_told(up_lab, tmp_path):
    project = Project(tmp_path, TRAINER, [{"x": 1, "node": "node1"}], "-i", up_lab.inventory)
    with project.launcher("--detach") as launcher:
        assert launcher.wait() == 0
        try:
            lines = api.logs(project.out, 2, follow=True)
            assert next(lines).text == "last words"
            wait_until(lambda: list(project.out.glob("live/*.1/curve.csv")))
            up_lab.kill("node1")
            assert next(lines).text.startswith("rayrig: attempt 1 on node1 ends here: lost its")
            lines.close()

            up_lab.kill("node0")
            silent = rayrig("logs", project.out, 2, status=1)
            assert silent.stdout.startswith("last words\n")
            assert silent.stderr.endswith("The logs show what had been fetched before.\n")
        finally:
            up_lab.boot()
        rayrig("up", "-i", up_lab.inventory)
        rayrig("attach", project.out)

    first, *_, last = rayrig("logs", project.out, 2).stdout.splitlines()
    assert (first, last) == ("last words", "going on")
    assert next(project.out.glob("live/*.1/curve.csv")).read_text() == "epoch,loss\n1,0.5\n"
