"""Usage per trial against loads of known size, which one runner forks one after another."""

import shutil

import pytest

from tests.command_line import rayrig
from tests.sweeping import Project

pytestmark = pytest.mark.ray

TRAINER = '''
    import os, subprocess, sys

    LOAD = """
    import os, time
    started = time.process_time()
    block = b"x" * ({mb} * 2**20)
    if {disk_mb}:
        with open("{path}", "w+b") as file:
            file.write(bytes({disk_mb} * 2**20))
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
            file.seek(0)
            file.read()
        os.remove("{path}")
    while time.process_time() < started + {spin}:
        pass
    """

    def train(params, trial):
        load = LOAD.format(path=trial.dir / "scratch", **params)
        if params["child"]:
            subprocess.run([sys.executable, "-Sc", load], check=True)
        else:
            names = {}
            exec(load, names)
            names.clear()
        return {"score": params["spin"], "runner": os.getppid()}
'''
LOADS = {
    "spin": {"spin": 5},
    "allocation": {"mb": 500},
    "short": {"spin": 0.3},
    "child": {"spin": 1.5, "child": 1},
    "child's allocation": {"mb": 500, "child": 1},  # Its page faults take no known time.
    "disk": {"disk_mb": 50},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    nothing = {"spin": 0, "mb": 0, "disk_mb": 0, "child": 0}
    rows = [{"load": name} | nothing | load for name, load in LOADS.items()]
    project = Project(tmp_path_factory.mktemp("usage"), TRAINER, rows, "--slots", 1)
    project.sweep()
    return project


@pytest.fixture
def usage(project):
    results = {result["load"]: result for result in project.results()}
    assert len({result["runner"] for result in results.values()}) == 1
    return lambda load, column: float(results[load][column])


@pytest.mark.parametrize("load", ["spin", "short", "child"])
def test_cpu_time_is_right_within_a_tenth(usage, load):
    assert usage(load, "cpu_seconds") == pytest.approx(LOADS[load]["spin"], rel=0.1)


@pytest.mark.parametrize("load", ["allocation", "child's allocation"])
def test_peak_memory_is_right_within_a_tenth_and_not_inherited(usage, load):
    idle_worker = usage("short", "peak_memory_mb")
    assert usage(load, "peak_memory_mb") - idle_worker == pytest.approx(500, rel=0.1)


@pytest.mark.parametrize("column", ["read_bytes", "written_bytes"])
def test_disk_traffic_is_right_within_a_tenth(usage, column):
    assert usage("disk", column) == pytest.approx(50 * 2**20, rel=0.1)
    assert usage("short", column) < 2**20


def test_compare_puts_run_folders_side_by_side(project, tmp_path):
    shutil.copytree(project.out, tmp_path / "again")
    table = rayrig("compare", project.out, "again", "--metric", "score:min", cwd=tmp_path).stdout
    start = "run again Rank 1 1 Its own report ranks by score:max score:max Best score 0 0"
    assert " ".join(table.split()).startswith(start)
    assert "The same in all: parameters, code, data, packages and hardware." in table
    assert "Best so far" in (tmp_path / "comparison.html").read_text()
    assert "not a run folder" in rayrig("compare", project.out, tmp_path, status=2).stderr
