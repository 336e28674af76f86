"""A user's PyTorch code on this machine's own GPU. These skip where either is missing."""

import importlib.util
import shutil

import pytest

from tests.sweeping import Project, moment

pytestmark = pytest.mark.skipif(
    not (shutil.which("nvidia-smi") and importlib.util.find_spec("torch")),
    reason="needs an NVIDIA GPU and PyTorch",
)

TRAINER = """
    import os, time, torch
    IMPORTER = os.getpid()
    {top}

    def train(params):
        device = "cuda" if torch.cuda.is_available() else "cpu"
        found = dict(device=device, importer=IMPORTER, held=torch.cuda.memory_allocated())
        found["type"] = str(torch.get_default_dtype())
        global model
        model = torch.nn.Linear(8, 1).to(device)
        rows = torch.utils.data.DataLoader(torch.randn(256, 8), 32, num_workers=1)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for x in (batch.to(device) for batch in rows):
            optimizer.zero_grad()
            (loss := (model(x) - x.sum(1, keepdim=True)).square().mean()).backward()
            optimizer.step()
        torch.save(params["x"], "model.pt")
        time.sleep(1)
        torch.set_default_dtype(torch.float64)
        return found | dict(loss=loss, saved=torch.load("model.pt"))
"""


def sweep(folder, top, rows):
    project = Project(folder, TRAINER.format(top=top), rows, "--slots", 2)
    project.write("model.pt", "from a run by hand")
    output = project.sweep()
    results = project.results()
    for result in results:
        assert (result["saved"], result["held"]) == (result["x"], "0")
        assert result["type"] == "torch.float32"
        assert (project.out / "trials" / result["trial"] / "model.pt").is_file()
    return results, output.stderr


def distinct(results, column):
    return len({result[column] for result in results})


@pytest.mark.ray
def test_two_slots_share_the_gpu_and_import_pytorch_once_each(tmp_path):
    results, _ = sweep(tmp_path, "torch.manual_seed(0)", [{"x": "1..6", "gpus": 0.5}])
    assert {result["device"] for result in results} == {"cuda"}
    assert (distinct(results, "loss"), distinct(results, "importer")) == (1, 2)
    first, second, *_ = sorted(results, key=lambda result: result["started"])
    assert moment(second, "started") < moment(first, "finished")


@pytest.mark.ray
def test_a_file_that_starts_cuda_is_imported_for_each_trial(tmp_path):
    top = "DEVICE = 'cuda' if torch.cuda.is_available() else 'cpu'"
    results, messages = sweep(tmp_path, top, [{"x": "1..3", "gpus": 1}])
    assert {result["device"] for result in results} == {"cuda"}
    assert distinct(results, "importer") == 3
    assert "importing it starts CUDA" in messages


@pytest.mark.ray
def test_a_row_without_gpus_sees_none_and_unseeded_repeats_differ(tmp_path):
    results, _ = sweep(tmp_path, "", [{"x": 1, "repeats": 4}, {"x": 2, "gpus": 1}])
    assert [result["device"] for result in results] == ["cpu"] * 4 + ["cuda"]
    assert distinct(results, "loss") == 5
