import pytest
from tensorboardX.proto.event_pb2 import Event

from rayrig.exports import tensorboard
from rayrig.exports.trials import finished_trials
from tests.rayrig.report.records import attempt, record


@pytest.fixture
def trials(tmp_path):
    (tmp_path / "trials/t2").mkdir(parents=True)
    (tmp_path / "trials/t2/curve.csv").write_text("epoch,score\n1,0.5\n2,0.75\n3,\n4,0.25\n")
    attempts = [
        attempt(2, "a", 0, 0, 10, score=0.75, device="cpu"),
        attempt(3, "a", 1, 0, 5, ending="failed", error="too wide"),
    ]
    params = {2: {"rate (%)": 0.1, "../model": "gru", "unset": None}, 4: {}}
    return list(finished_trials(tmp_path, record(attempts, params=params)))


def summaries(path):
    """Each record of an event file is its length, a checksum, an event and another checksum."""
    content = path.read_bytes()
    while content:
        end = 12 + int.from_bytes(content[:8], "little")
        event, content = Event.FromString(content[12:end]), content[end + 4 :]
        yield from ((event.step, value) for value in event.summary.value)


def test_event_file_has_the_curve_and_parameters_once_after_two_exports(tmp_path, trials):
    for _ in range(2):
        tensorboard.export(tmp_path, trials)
    (file,) = (tmp_path / "tensorboard/row-2-t2").glob("events*")
    read = list(summaries(file))
    curve = [(step, value.simple_value) for step, value in read if value.tag == "score"]
    assert curve == [(1, 0.5), (2, 0.75), (4, 0.25)]
    assert any(b"gru" in value.metadata.plugin_data.content for _, value in read)


def test_mlflow_has_a_run_for_each_finished_trial_after_two_exports(tmp_path, trials, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    exporter = pytest.importorskip("rayrig.exports.mlflow")

    for _ in range(2):
        exporter.export(tmp_path, trials)
    client = exporter.MlflowClient(f"sqlite:///{tmp_path}/mlflow.db")
    experiment = client.get_experiment_by_name(tmp_path.name).experiment_id
    done, failed = sorted(client.search_runs([experiment]), key=lambda run: run.info.run_name)
    assert (failed.info.status, failed.data.tags["error"]) == ("FAILED", "too wide")
    assert done.data.params == {"rate ___": "0.1", "_./model": "gru"}
    assert done.data.metrics["score"] == 0.75
    history = client.get_metric_history(done.info.run_id, "curve/score")
    assert {point.step: point.value for point in history} == {1: 0.5, 2: 0.75, 4: 0.25}
    assert [file.path for file in client.list_artifacts(done.info.run_id)] == ["curve.csv"]
