"""Flows on real nodes, which share no disk."""

from collections import Counter

import pytest

from mltasks.engine.journal import read_record
from tests.command_line import rayrig, rayrig_json
from tests.docs.reader import Reader
from tests.examples.weather import check_forecast
from tests.flowing import FlowProject, read_steps
from tests.lab.nodes import wait_until

pytestmark = pytest.mark.long

# Each row of the sweep has a node of its own, so every output has to cross the network.
PINNED = """\
steps:
  - name: count
    foreach: texts/*.txt
    run: wc -w < {file} > {out}/words
  - name: total
    needs: count
    run: cat {count}/*/words | awk '{n += $1} END {print n}' > {out}/total
  - {name: spread, needs: total, sweep: nodes.csv, trainer: "spread.py:spread"}
  - {name: last, needs: spread, run: "cp {spread}/seen {out}"}
"""
SPREAD = """\
def spread(params, trial):
    total = int((trial.inputs["total"] / "total").read_text())
    (trial.dir / "seen").write_text(str(total * params["n"]))
    return {"score": total * params["n"]}
"""


def test_outputs_reach_every_node_also_from_an_earlier_launch(up_lab, tmp_path):
    files = {"nodes.csv": "n,node\n1,node0\n2,node1\n3,node2\n", "spread.py": SPREAD}
    texts = {"texts/a.txt": "one two", "texts/b c.txt": "three"}
    project = FlowProject(tmp_path, PINNED, **files, **texts)

    project.run("-i", up_lab.inventory)
    assert (project.output("total/total"), project.output("last/seen")) == ("3", "9")
    assert read_steps(project.out)["spread"]["nodes"] == "node0 node1 node2"

    project.write("texts/a.txt", "one two and more")  # The head has kept nothing of the other.
    project.run("-i", up_lab.inventory)
    assert (project.output("total/total"), project.output("last/seen")) == ("5", "15")


def test_flow_outlives_a_power_cut_of_the_head(up_lab, tmp_path):
    flow = """\
    steps:
      - {name: split, run: "for n in 1 2 3; do echo $n > $n.txt; done"}
      - {name: each, needs: split, foreach: "{split}/*.txt", run: "cat {file} {file} > twice"}
      - {name: slow, needs: each, run: "until [ -e /var/tmp/go ]; do sleep 0.2; done"}
      - {name: join, needs: [each, slow], run: "cat {each}/*/twice > all"}
    """
    project = FlowProject(tmp_path, flow)
    project.run("-i", up_lab.inventory, "--detach")
    try:
        wait_until(lambda: rayrig_json("report", project.out)["steps"][2]["status"] == "running")
        up_lab.kill("node0")
        up_lab.boot("node0")
    finally:
        rayrig("exec", "-i", up_lab.inventory, "--", "touch", "/var/tmp/go")

    rayrig("attach", project.out)

    rayrig("exec", "-i", up_lab.inventory, "--", "rm", "/var/tmp/go")
    assert project.output("join/all").split() == list("112233")
    attempts = Counter(attempt.trial for attempt in read_record(project.out).attempts)
    assert sorted(attempts.values())[:-1] == [1] * 5  # All but the slow one ran once.


def test_weather_runs_by_its_documented_command(up_lab, tmp_path):
    reader = Reader(tmp_path, up_lab)
    reader.clone("examples/weather")

    reader.follow("docs/reference/studies.md#gridded-weather")

    out = tmp_path / "runs/weather"
    errors = check_forecast(out, out / "steps/fields/synthetic.nc", "temperature", factor=2)
    assert errors["lstm"] < 0.6 * errors["persistence"]
    assert len(read_steps(out)["autoencoder"]["nodes"].split()) > 1
    assert {path.name for path in (out / "traces").iterdir()} >= {"node0", "node1", "node2"}
