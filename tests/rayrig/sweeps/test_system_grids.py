import statistics

import pandas as pd
import pytest

from tests.browser import chromium, opened, plotted
from tests.sweeping import Project, moment

PROGRAM = """
    import ray
    from tasks import burn

    def train(params):
        if "workers" not in params:
            return {}
        ray.init()
        return {"items": sum(ray.get([burn.remote() for _ in range(params["workers"])]))}
"""
TASKS = """
    import time
    from pathlib import Path
    import ray

    @ray.remote
    def burn():
        import beside
        began = time.process_time()
        while time.process_time() < began + beside.SECONDS:
            pass
        time.sleep(0.5)
        return int(Path("items.txt").read_text())
"""


@pytest.mark.long
def test_a_ray_program_runs_alone_and_is_measured_with_its_tasks(tmp_path):
    rows = [{"workers": 2, "alone": "yes", "repeats": 2}, {"other": "1..3"}]
    project = Project(tmp_path, PROGRAM, rows, "--slots", 2, "--metric", "throughput")
    project.write("tasks.py", TASKS)
    project.write("beside.py", "SECONDS = 1")
    project.write("items.txt", "50")

    project.sweep()

    results = project.results()
    for whole in results[:2]:
        assert float(whole["throughput"]) == pytest.approx(100 / float(whole["seconds"]), rel=0.01)
        assert float(whole["cpu_seconds"]) > 2
        began, ended = moment(whole, "started"), moment(whole, "finished")
        for other in filter(lambda result: result is not whole, results):
            assert moment(other, "finished") <= began or ended <= moment(other, "started")
    (summary,) = pd.read_csv(project.out / "summary.csv").to_dict("records")
    assert (summary["workers"], summary["runs"]) == (2, 2)
    for name in ("seconds", "throughput", "cpu_seconds", "peak_memory_mb"):
        values = [float(result[name]) for result in results[:2]]
        expected = pytest.approx([statistics.mean(values), statistics.stdev(values)], abs=0.01)
        assert [summary[f"{name}_mean"], summary[f"{name}_std"]] == expected
    with chromium() as browser, opened(browser, project.out / "report.html") as page:
        (bar,), _ = plotted(page, "#system")
        assert bar["x"] == pytest.approx([summary["throughput_mean"]], rel=1e-4)
