"""One sheet and one command in each place, with only `-i` changed."""

import pandas as pd
import pytest

import rayrig as api
from tests.clouds.ec2 import running_ec2
from tests.command_line import rayrig
from tests.lab.slurm import slurm_file
from tests.outside_ray import outside_ray
from tests.sweeping import read_results

pytestmark = pytest.mark.long

# The number of threads decides the order of a sum, so the sheet fixes it.
GRID = """\
dataset,model,word2vec,units,embed_dim,lr,epochs,cpus
trace.csv,lstm,no,16,8,0.01,2,1
trace.csv,gru,yes,16,8,0.01,2,1
"""
METRICS = ("val_accuracy", "val_top5_accuracy", "markov")


def metrics(grid, out, *options):
    """By trial: its results, and its loss at each epoch."""
    rayrig("sweep", grid, "--out", out, *options)
    return {
        row["trial"]: (
            *(float(row[name]) for name in METRICS),
            *pd.read_csv(out / "trials" / row["trial"] / "curve.csv")["val_loss"],
        )
        for row in read_results(out)
    }


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheet")
    api.write_synthetic_trace(folder / "trace.csv")
    (folder / "grid.csv").write_text(GRID)
    return folder / "grid.csv"


@pytest.fixture(scope="module")
def embedded(grid, tmp_path_factory):
    found = metrics(grid, tmp_path_factory.mktemp("embedded"))
    assert len(set(found.values())) == 2
    return found


def test_slurm_gives_the_metrics_of_embedded_ray(grid, embedded, slurm_lab, tmp_path):
    place = slurm_file(slurm_lab, tmp_path, memory="4G")
    assert metrics(grid, tmp_path / "run", "-i", place) == embedded


def test_an_outside_ray_gives_them_too(grid, embedded, monkeypatch, tmp_path):
    with outside_ray() as ray:
        monkeypatch.setenv("RAY_AUTH_TOKEN", ray.token)
        assert metrics(grid, tmp_path / "run", "-i", ray.url) == embedded


def test_cloud_made_nodes_give_them_too(grid, embedded, shared_lab, monkeypatch, tmp_path):
    with running_ec2(monkeypatch, tmp_path, shared_lab) as ec2:
        assert metrics(grid, tmp_path / "run", "-i", ec2.file(count=2), "--down") == embedded
