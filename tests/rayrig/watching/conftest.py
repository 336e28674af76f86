import pytest

from rayrig.watching import budget
from tests.rayrig.watching.running import running_sweep


@pytest.fixture(autouse=True)
def _full_pace(monkeypatch):
    """So that no test waits for the budget of a small machine."""
    monkeypatch.setattr(budget, "beside_trials", lambda: budget.Pace(0.2, 1, 1, 1))


@pytest.fixture
def sweep(tmp_path):
    params = {row: {"model": "gru" if row % 4 else "lstm", "lr": row / 100} for row in range(2, 42)}
    with running_sweep(tmp_path / "run", params) as sweep:
        yield sweep
