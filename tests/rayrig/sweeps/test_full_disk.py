import os
import shlex
import subprocess
import sys

import pytest

from tests.command_line import RAYRIG
from tests.sweeping import Project, read_results

TRAINER = """
    import os, pathlib, time

    def train(params, trial):
        outside = pathlib.Path(os.environ["TEST_FOLDER"])
        (outside / "began").touch()
        while not (outside / "filled").exists():
            time.sleep(0.05)
        with open(outside / "ledger", "a") as ledger:
            print(params["x"], file=ledger)
        return {"y": params["x"]}
"""
SCRIPT = """
    set -e
    mount -t tmpfs -o size=64m small run
    {sweep} --detach
    until [ -e began ]; do sleep 0.1; done
    cat /dev/zero >run/filler || true
    touch filled
    until [ -e ledger ]; do sleep 0.1; done
    {rayrig} attach run 2>told &
    timeout 60 sh -c 'until grep -q "is full" told; do sleep 0.1; done'
    sleep 4
    rm run/filler
    wait $!
    cp run/results.csv .
"""


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="mounting needs root")
@pytest.mark.long
def test_results_wait_while_the_schedulers_disk_is_full(tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_FOLDER", str(tmp_path))
    project = Project(tmp_path, TRAINER, [{"x": x} for x in range(4)], "--slots", 1)
    project.out.mkdir()
    script = SCRIPT.format(
        sweep=shlex.join([RAYRIG, *project.arguments()]), rayrig=shlex.quote(RAYRIG)
    )
    private_mounts = ["unshare", "--mount", "--propagation", "private"]
    subprocess.run([*private_mounts, "sh", "-c", script], cwd=tmp_path, check=True)
    assert [result["status"] for result in read_results(tmp_path)] == ["done"] * 4
    assert "has room again" in (tmp_path / "told").read_text()
    assert sorted((tmp_path / "ledger").read_text().split()) == ["0", "1", "2", "3"]
