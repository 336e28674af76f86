import json

from monitoring.clock import Span
from monitoring.ray.fetch import RaySamples
from tests.monitoring.recorded import read_series, read_table


def line(time, node="worker"):
    return json.dumps({node: {"time": time, "seconds": 5, "cpu_percent": time - 1000}}) + "\n"


def test_overlapping_reads_store_each_sample_of_the_span_once(tmp_path):
    text = line(995) + line(1005) + line(1010) + line(1015)
    for end in (len(text) - 9, len(text), len(text)):  # The first finds half a line.
        RaySamples(tmp_path).collect(lambda _, end=end: text[:end].encode(), Span(1000, 1020))

    assert read_table(tmp_path / "worker", "ray")["cpu_percent"].tolist() == [5, 10, 15]
    assert read_series(tmp_path / "worker", [(1000, 1015)])["cpu_percent"][1007] == 10


def test_a_nodes_name_cannot_lead_out_of_the_traces(tmp_path):
    RaySamples(tmp_path / "traces").collect(lambda _: line(1005, "../out").encode(), Span(1000))
    assert not list(tmp_path.rglob("*.csv"))
