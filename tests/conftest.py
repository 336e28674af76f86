import os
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

# Ray lowers its workers' priority, and the tests that run beside a sweep would starve its trials.
os.environ["RAY_worker_niceness"] = "0"  # noqa: SIM112
# As in a trial with one core. More threads would take the other test process's core.
os.environ["TF_NUM_INTRAOP_THREADS"] = os.environ["TF_NUM_INTEROP_THREADS"] = "1"
# Tests run side by side, and one's sweep must not wait for another's.
os.environ["RAYRIG_QUEUE"] = "off"

os.environ.pop("RAYRIG_NOTIFY", None)  # Or a developer would hear of every test's sweep.

# Started in the background, pytest ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """Finds others' files, which the repository does not hold. Skips the test without them."""

    def find(name):
        path = Path(__file__).parents[2] / "shared" / "data" / name
        if not path.exists():
            pytest.skip(f"../shared/data/{name} is not there")
        return path

    return find


@pytest.fixture(scope="session")
def public_traces(shared_data):
    return shared_data("traces")
