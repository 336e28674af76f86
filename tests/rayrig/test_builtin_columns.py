"""A sweep with `copy`, `features` and `split`, whose rows differ in their epochs."""

import pandas as pd
import pytest

from rayrig import InputError, predict, sweep, write_synthetic_trace
from tests.command_line import rayrig, rayrig_json

pytestmark = [pytest.mark.ray, pytest.mark.tensorflow]

GRID = """\
name,dataset,model,copy,features,split,n_steps,units,embed_dim,lr,epochs
new,trace.csv,rnn,yes,signaldbm,part,2,16,8,0.01,1 | 2 | 4
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns")
    write_synthetic_trace(folder / "whole.csv", users=4, fading=True)
    rows = pd.read_csv(folder / "whole.csv")
    parts = pd.cut(rows["time"].rank(pct=True), [0, 0.6, 0.7, 0.85, 1], labels=False)
    rows["part"] = parts.map({0: "train", 2: "val", 3: "test"})
    rows.to_csv(folder / "trace.csv", index=False)
    (folder / "grid.csv").write_text(GRID)
    return folder


@pytest.fixture(scope="module")
def results(folder):
    table = sweep(folder / "grid.csv", out=folder / "run", slots=2).set_index("epochs").sort_index()
    assert list(table["status"]) == ["done"] * 3, list(table["error"])
    return table


def test_exactly_the_marked_rows_are_scored(folder, results):
    rows = pd.read_csv(folder / "trace.csv")
    stays = rows["cell_id"] == rows.groupby("user_id")["cell_id"].shift()
    expected = stays.groupby(rows["part"]).mean()
    assert results["repeat_last"][4] == pytest.approx(expected["val"])
    assert results["test_repeat_last"][4] == pytest.approx(expected["test"])
    assert results["test_accuracy"][4] < results["test_mrr"][4] < 1
    summary = rayrig_json(
        "data", folder / "trace.csv", "--split", "part", "--features", "signaldbm"
    )
    assert summary["windows"] == (rows["part"] == "val").sum()


def test_each_epoch_is_trained_once_and_charged_to_each_trial_that_has_it(folder, results):
    assert list(results["inherited_epochs"]) == [0, 1, 2]
    curves = [pd.read_csv(folder / "run/trials" / each / "curve.csv") for each in results["trial"]]
    assert [len(curve) for curve in curves] == [1, 2, 4]
    assert curves[2].head(2).equals(curves[1])
    *combinations, whole = pd.read_csv(folder / "run" / "compute_cost.csv")["cpu_hours"] * 3600
    assert sorted(combinations) == pytest.approx(sorted(results["cpu_seconds"]), abs=0.01)
    assert whole < sum(combinations) - 0.02
    assert not list((folder / "run" / ".rayrig").glob("checkpoints/*"))


def test_the_model_predicts_with_or_without_its_split_but_needs_its_features(folder, results):
    model = folder / "run" / "trials" / results["trial"][4]
    metrics = predict(model, folder / "trace.csv").metrics
    assert metrics == pytest.approx({name: results[name][4] for name in metrics})

    unsplit = predict(model, folder / "whole.csv")
    assert unsplit.notices[-1].endswith("scored on the last quarter of each user's rows.")
    assert unsplit.metrics["verdict"].startswith("beats")

    pd.read_csv(folder / "whole.csv").drop(columns="signaldbm").to_csv(folder / "bare.csv")
    with pytest.raises(InputError, match='trained with the features "signaldbm"'):
        predict(model, folder / "bare.csv")


def test_a_losing_sweep_is_told_of_copy(folder):
    (folder / "plain.csv").write_text("dataset,model,units,epochs,lr\nwhole.csv,rnn,4,1,1e-9\n")
    output = rayrig("sweep", folder / "plain.csv", "--out", folder / "plain").stdout
    assert 'Add a column "copy"' in output
    assert "Add a column &#34;copy&#34;" in (folder / "plain" / "report.html").read_text()
