import json
import shutil

import pandas as pd
import pytest

from mltasks.antenna.data.options import DatasetOptions
from mltasks.antenna.data.reader import read_dataset
from mltasks.antenna.data.synthetic import write_dataset
from rayrig import InputError, sweep
from rayrig.prediction import predict
from tests.command_line import rayrig, rayrig_json
from tests.mltasks.antenna.training import POINTER, Trial

pytestmark = [pytest.mark.ray, pytest.mark.tensorflow]

GRID = """\
name,dataset,model,n_steps,units,epochs,lr,changes_only,test_share
sequence,trace.csv,rnn,2,16,1,0.02,yes,
pointer,trace.csv,pointer,2,16,2,0.02,,0.1
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("predict")


@pytest.fixture(scope="module")
def trace(folder):
    write_dataset(folder / "trace.csv")
    return folder / "trace.csv"


@pytest.fixture(scope="module")
def results(folder, trace):
    (folder / "grid.csv").write_text(GRID)
    table = sweep(folder / "grid.csv", out=folder / "run", slots=2).set_index("name")
    assert list(table["status"]) == ["done", "done"], list(table["error"])
    return table


@pytest.fixture
def sequence_model(folder, results):
    return folder / "run" / "trials" / results["trial"]["sequence"] / "model.keras"


def test_command_reproduces_the_figures_of_a_runs_best_trial(folder, trace, results):
    document = rayrig_json("predict", folder / "run", trace, "--top", 2)
    best = results.loc["pointer"]
    assert best["trial"] in document["model"]
    for metric in ("val_accuracy", "val_top5_accuracy", "test_accuracy", "markov", "verdict"):
        assert document[metric] == best[metric]
    assert [guess["rank"] for guess in document["next_cells"]] == [1, 2] * 12


def test_windows_table_gives_the_recorded_accuracy(sequence_model, trace, results):
    prediction = predict(sequence_model.parent, trace)
    first = prediction.windows.query("rank == 1")
    recorded = results["val_accuracy"]["sequence"]
    assert (first["cell"] == first["actual"]).mean() == recorded
    assert prediction.metrics["val_accuracy"] == recorded


def test_short_trace_with_other_headers_still_gets_next_cells(sequence_model, trace, tmp_path):
    rows = pd.read_csv(trace).query("user_id == 1")[["user_id", "time", "cell_id"]]
    recent = pd.concat([rows.drop_duplicates("cell_id").head(2), rows.head(1).assign(user_id=2)])
    recent.set_axis(["who", "when", "where"], axis=1).to_csv(tmp_path / "new.csv", index=False)

    prediction = predict(
        sequence_model, tmp_path / "new.csv", top=1000, cell="where", user="who", time="when"
    )
    assert set(prediction.next_cells["user"]) == {"1"}
    assert prediction.next_cells["probability"].is_monotonic_decreasing
    assert prediction.next_cells["probability"].sum() == pytest.approx(1)
    assert (prediction.metrics, len(prediction.windows)) == ({}, 0)
    assert "under 2 rows: 1." in prediction.notices[-1]


def test_a_dataset_without_a_header_is_read_by_numbers(sequence_model, trace, tmp_path):
    rows = pd.read_csv(trace)[["user_id", "time", "cell_id"]]
    rows.to_csv(tmp_path / "bare.txt", sep="/", header=False, index=False)
    bare = predict(sequence_model, tmp_path / "bare.txt", user=1, time=[2], cell="3", separator="/")
    assert bare.windows.equals(predict(sequence_model, trace).windows)


def test_a_released_model_gets_no_times_from_a_column_that_it_did_not_learn_from(
    folder, trace, results, tmp_path
):
    rows = pd.read_csv(trace)[["user_id", "time", "cell_id"]]
    rows.rename(columns={"time": "utcTimestamp"}).to_csv(tmp_path / "utc.csv", index=False)
    rows.drop(columns="time").to_csv(tmp_path / "timeless.csv", index=False)
    model = shutil.copytree(folder / "run" / "trials" / results["trial"]["pointer"], tmp_path / "m")
    assert predict(model, tmp_path / "utc.csv").windows.equals(predict(model, trace).windows)

    card = json.loads((model / "model.json").read_text())
    del card["other_times"]
    (model / "model.json").write_text(json.dumps(card))
    timeless = predict(model, tmp_path / "timeless.csv").windows
    assert predict(model, tmp_path / "utc.csv").windows.equals(timeless)


def in_zone(trace, zone, path):
    rows = pd.read_csv(trace)[["user_id", "time", "cell_id"]]
    times = pd.to_datetime(rows["time"], unit="s", utc=True).dt.tz_convert(zone)
    rows.assign(time=times).to_csv(path, index=False)
    return path


def test_a_model_that_learnt_local_time_is_given_local_time(trace, tmp_path):
    tokyo, params = (
        in_zone(trace, "Asia/Tokyo", tmp_path / "tokyo.csv"),
        POINTER | {"days": "workdays"},
    )
    metrics = Trial(tmp_path).run(
        params, read_dataset(tokyo, DatasetOptions.from_params(params)).dataset
    )
    prediction = predict(tmp_path, tokyo)
    assert prediction.metrics == {name: metrics[name] for name in prediction.metrics} != {}
    assert prediction.notices == []
    assert "this model learnt the local time" in predict(tmp_path, trace).notices[-1]


def test_a_model_that_learnt_utc_is_given_utc(folder, trace, results, tmp_path):
    local = predict(folder / "run", in_zone(trace, "Asia/Tokyo", tmp_path / "tokyo.csv"))
    assert local.windows.equals(predict(folder / "run", trace).windows)
    assert "is given them in UTC" in local.notices[-1]


def test_trace_of_other_cells_is_refused(sequence_model, trace):
    with pytest.raises(InputError, match=r"knows none of these cells.*--cell"):
        predict(sequence_model, trace, cell="signaldbm")


@pytest.mark.parametrize("damaged", ["model.keras", "model.json"])
def test_damaged_file_is_named(sequence_model, trace, tmp_path, damaged):
    copy = shutil.copytree(sequence_model.parent, tmp_path / "copy")
    (copy / damaged).write_bytes((copy / damaged).read_bytes()[:100])
    with pytest.raises(InputError, match=f"{damaged} is .*damaged"):
        predict(copy, trace)


def test_missing_model_exits_with_status_2(trace, tmp_path):
    assert "model.keras does not exist" in rayrig("predict", tmp_path, trace, status=2).stderr
