"""A sweep with `copy`, `features` and `split`, whose rows differ in their epochs."""

import pandas as pd
import pytest

from rayrig import InputError, export, predict, sweep, write_synthetic_trace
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
    counts = rows["part"].value_counts()
    assert (summary["windows"], summary["test_windows"]) == (counts["val"], counts["test"])
    signal = rows["signaldbm"]
    described = {"gaps": signal.isna().sum(), "lowest": signal.min(), "highest": signal.max()}
    assert summary["features"] == {"signaldbm": described}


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
    whole = predict(model, folder / "trace.csv", top=1000)
    assert whole.metrics == pytest.approx({name: results[name][4] for name in whole.metrics})
    ranks = whole.test_windows.query("cell == actual")["rank"]
    windows = (whole.test_windows["rank"] == 1).sum()
    assert (1 / ranks).sum() / windows == pytest.approx(results["test_mrr"][4])

    unsplit = predict(model, folder / "whole.csv")
    assert unsplit.notices[-1].endswith("scored on the last quarter of each user's rows.")
    assert unsplit.metrics["verdict"].startswith("beats")

    rows = pd.read_csv(folder / "whole.csv")
    rows.groupby("user_id").head(1).assign(signaldbm=None).to_csv(folder / "short.csv")
    short = predict(model, folder / "short.csv")
    assert short.next_cells["user"].nunique() == 4
    assert short.notices[-1].endswith('"signaldbm" is empty, so the model has to do without it.')

    rows.drop(columns="signaldbm").to_csv(folder / "bare.csv")
    with pytest.raises(InputError, match='trained with the features "signaldbm"'):
        predict(model, folder / "bare.csv")


def test_a_table_by_log_loss_ends_with_the_baselines(folder, results):
    table = export(folder / "run", "markdown", metric="val_log_loss")
    *_, last = (line for line in table.splitlines() if line.startswith("|"))
    _, label, *_, value = (cell.strip() for cell in last.strip("|").split("|"))
    assert label == "Repeat last or Markov"
    assert float(value) == pytest.approx(results["baseline_log_loss"][4], abs=0.01)


def test_a_losing_sweep_is_told_of_copy(folder):
    (folder / "plain.csv").write_text("dataset,model,units,epochs,lr\nwhole.csv,rnn,4,1,1e-9\n")
    output = rayrig("sweep", folder / "plain.csv", "--out", folder / "plain").stdout
    assert 'Put yes in a column "copy"' in output
    assert "Put yes in a column &#34;copy&#34;" in (folder / "plain" / "report.html").read_text()
