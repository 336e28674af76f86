import pytest

from tests.sheets import write, write_small_trace


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """The current folder, with a trace and a trainer that takes any parameters."""
    folder = tmp_path / "project"
    write_small_trace(folder / "trace.csv")
    write(folder / "train.py", "def train(params):\n    return {}\n")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def grid(project):
    """Write the project's grid."""
    return lambda text: write(project / "grid.csv", text)
