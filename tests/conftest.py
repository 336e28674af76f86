import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.markers"]

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# Started in the background, pytest ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def public_traces():
    """The folder of real traces, which the repository does not hold."""
    folder = Path(__file__).parents[2] / "shared" / "data" / "traces"
    if not folder.is_dir():
        pytest.skip("the public traces are not in ../shared/data/traces")
    return folder
