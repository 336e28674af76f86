"""Real Prometheus, scraping a real sweep. Grafana is a stand-in that serves its own settings."""

import json
import subprocess

import httpx
import pytest

from tests.command_line import RAYRIG, rayrig, rayrig_json
from tests.lab.clusters import NODES, edited_list, opened
from tests.lab.nodes import ssh, wait_until
from tests.sweeping import Project

pytestmark = pytest.mark.long

GRAFANA = """#!/opt/rayrig/env/bin/python
import configparser, http.server, sys

settings = configparser.ConfigParser()
settings.read(sys.argv[-1].removeprefix("--config="))

class Dashboard(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return settings["dashboards"]["default_home_dashboard_path"]

address = settings["server"]["http_addr"], int(settings["server"]["http_port"])
http.server.HTTPServer(address, Dashboard).serve_forever()
"""
PACK = "cd /tmp; install -D /dev/stdin grafana-1/bin/grafana; tar -czf grafana.tar.gz grafana-1"
TRAINER = """
    import time

    def train(params):
        time.sleep(600 / params["x"])
"""


@pytest.fixture
def busy(up_lab, tmp_path):
    """A sweep in which one trial has failed and two run."""
    project = Project(tmp_path, TRAINER, [{"x": x, "node": f"node{x}"} for x in range(3)])
    with project.launcher("-i", up_lab.inventory):
        wait_until(lambda: [s["failed"] for s in sweeps(up_lab.inventory)] == [1])
        yield project


def sweeps(inventory):
    return rayrig_json("status", "-i", inventory)["sweeps"]


def test_every_panel_of_the_dashboard_has_data_from_prometheus(up_lab, busy, tmp_path):
    ssh(up_lab, "node0", PACK, stdin=GRAFANA)
    settings = {"rayrig_grafana": True, "rayrig_grafana_archive": "file:///tmp/grafana.tar.gz"}
    nodes = edited_list(up_lab, tmp_path, all=settings)
    rayrig("up", "-i", nodes)
    assert rayrig_json("up", "-i", nodes)["changed"] == 0

    with opened(nodes, "grafana") as lines:
        panels = json.loads(httpx.get(next(lines).strip(), trust_env=False).text)["panels"]
    with opened(nodes, "prometheus") as lines:
        api = f"{next(lines).strip()}api/v1/query"

        def drawn(title):
            (target,) = next(panel["targets"] for panel in panels if panel["title"] == title)
            answer = httpx.get(api, params={"query": target["expr"]}, trust_env=False).json()
            label = target["legendFormat"].strip("{}")
            return {
                row["metric"][label]: float(row["value"][1]) for row in answer["data"]["result"]
            }

        for title in (panel["title"] for panel in panels if panel["title"] != "GPUs"):
            wait_until(lambda title=title: set(drawn(title)) in ({*NODES}, {str(busy.out)}), 60)
        assert drawn("Finished") == {str(busy.out): 1 / 3}
        assert drawn("Running trials") == {"node0": 0, "node1": 1, "node2": 1}

    request = f"exec 3<>/dev/tcp/{up_lab.layout.nodes[1].lan.ip}/6386"
    request += r" && printf 'GET /netdata HTTP/1.0\r\n\r\n' >&3 && head -n 1 <&3"
    assert "401" in ssh(up_lab, "node2", request)
    assert "127.0.0.1:9090" in ssh(up_lab, "node0", "ss -Hltn")

    rayrig("up", "-i", up_lab.inventory)
    assert not any(f":{port} " in ssh(up_lab, "node0", "ss -Hltn") for port in (3000, 6386, 9090))


def test_an_archive_that_cannot_be_had_is_named_with_its_fix(up_lab, tmp_path):
    settings = {"rayrig_grafana": True, "rayrig_grafana_archive": "file:///absent.tar.gz"}
    message = rayrig("up", "-i", edited_list(up_lab, tmp_path, all=settings), status=1).stderr
    assert "Set rayrig_grafana_archive" in " ".join(message.split())


def test_watch_keeps_the_running_rows_fresh(up_lab, busy, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "200")
    command = [RAYRIG, "status", "-i", up_lab.inventory, "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as watch:
        try:
            rows = (line.rpartition(" 3 (") for line in watch.stdout if "node1" in line)
            seconds = [int(next(rows)[2].split()[0]) for _ in range(2)]
        finally:
            watch.terminate()
    assert seconds[1] > seconds[0]
