"""Traces and the report, from real nodes."""

import time

import rayrig as api
from tests.browser import chromium, opened, plotted
from tests.command_line import rayrig
from tests.lab.clusters import alive
from tests.lab.nodes import ssh, ssh_command, wait_until
from tests.monitoring.recorded import times
from tests.sweeping import Project

NODES = {"node0", "node1", "node2"}

# Each trial marks its node, and waits there until the test takes the mark away.
WAITING = """
    import pathlib, time

    def train(params, trial):
        mark = pathlib.Path(params["mark"])
        if not mark.with_suffix(".open").exists():
            mark.touch()
        while mark.exists():
            time.sleep(0.1)
        time.sleep(2)  # Long enough to be seen in the timeline.
        return {"score": params["x"]}
"""


def test_report_shows_the_gap_and_the_retry_after_a_node_is_killed(up_lab, tmp_path):
    mark = f"/tmp/mark-{time.time_ns()}"
    project = Project(tmp_path, WAITING, [{"x": x, "mark": mark} for x in range(3)])

    def has_netdata_samples():
        return (project.out / "traces/node2/netdata.csv").exists()

    with project.launcher("-i", up_lab.inventory, "--slots", 1) as launcher:
        wait_until(lambda: ssh(up_lab, "node2", f"ls {mark}", status=None))
        wait_until(has_netdata_samples)
        up_lab.kill("node2")
        killed = time.time()
        # With the others still busy, only the dead node has a free slot for the retry.
        wait_until(lambda: "pending" in [result["status"] for result in project.results()])
        for node in ("node0", "node1"):
            ssh(up_lab, node, f"touch {mark}.open; rm -f {mark}")
        assert launcher.wait() == 0

    (retried,) = (result for result in project.results() if result["attempts"] == "2")
    for table in ("atop", "netdata"):
        last = {
            node: max(times(rows)) for node, rows in api.traces(project.out, table).groupby("node")
        }
        assert last["node2"] <= killed + 1 < min(last["node0"], last["node1"])
    with chromium() as browser, opened(browser, project.out / "report.html") as page:
        assert "node2 went silent" in page.inner_text("#findings")
        assert "1 trial finished on a retry" in page.inner_text("#failures")
        traces, layout = plotted(page, "#lanes")
        assert "no data" in [shape["name"] for shape in layout["shapes"]]
        cpu_of_node2 = [t["y"] for t in traces if t.get("name") == "CPU" and t["x"][0]][-1]
        assert cpu_of_node2[-5:] == [None] * 5
        labels = {label.removeprefix("★ ") for trace in traces for label in trace.get("text", [])}
        assert f"x {retried['x']}, lost" in labels
        # A narrow bar of the best trial has room for its star alone.
        assert f"x {retried['x']}, retry" in labels or (retried["ranking"] == "1" and "★" in labels)

    up_lab.boot()
    wait_until(lambda: len(alive(up_lab.inventory)) == 3, pause=5)  # With no `up`.


def test_any_job_can_be_recorded_and_its_span_fetched_again(up_lab, tmp_path):
    job = ssh_command(up_lab, "node1", "timeout 7 yes >/dev/null; true")
    rayrig("record", "-i", up_lab.inventory, "--out", tmp_path / "live", "--", *job)
    rayrig("traces", "-i", up_lab.inventory, "--since", "1m", "--out", tmp_path / "past")

    for folder in (tmp_path / "live", tmp_path / "past"):
        assert set(api.traces(folder)["node"]) == set(api.traces(folder, "atop")["node"]) == NODES
        assert set(api.traces(folder, "processes").query("name == 'yes'")["node"]) == {"node1"}


def test_a_node_without_the_monitors_has_traces_from_psutil(up_lab, tmp_path):
    software = "/opt/rayrig/monitors/software"
    ssh(up_lab, "node1", f"mv {software} {software}.away")
    try:
        result = rayrig("record", "-i", up_lab.inventory, "--out", tmp_path, "--", "sleep", 3)
    finally:
        ssh(up_lab, "node1", f"mv {software}.away {software}")
    sources = "The traces are from Netdata and atop on node0 and node2; psutil on node1."
    assert sources in result.stderr
    assert "incomplete" not in result.stderr
    assert sources in (tmp_path / "report.html").read_text()
    assert set(api.traces(tmp_path, "psutil").dropna(subset="cpu_percent")["node"]) == {"node1"}
