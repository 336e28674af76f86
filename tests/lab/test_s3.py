"""Nodes that read from a bucket themselves."""

import pytest

from mltasks.engine.entries import Notice
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from tests.clouds.accounts import use_dummy_account
from tests.clouds.seaweed import running_seaweed
from tests.lab.clusters import NODES
from tests.lab.nodes import wait_until
from tests.sweeping import Project

TRAINER = """
    import os

    def train(params):
        keys = [name for name in os.environ if name.startswith("AWS_") and "KEY" in name]
        return {"size": os.path.getsize(params["data"]), "keys": len(keys)}
"""


@pytest.mark.long
def test_nodes_read_data_from_the_bucket_and_wait_out_its_outage(up_lab, tmp_path, monkeypatch):
    (tmp_path / "server").mkdir()
    with running_seaweed(tmp_path / "server", up_lab) as s3:
        use_dummy_account(monkeypatch, tmp_path, s3.endpoint)
        data = s3.put("big.bin", bytes(20 << 20))
        project = Project(tmp_path, TRAINER, [{"data": data, "node": n, "x": n} for n in NODES])
        folder = SweepFolder(project.out)

        def notices():
            with Journal(folder) as journal:
                return " ".join(notice.message for notice in journal.all(Notice))

        with project.launcher("-i", up_lab.inventory) as launcher:
            wait_until(folder.journal.exists, pause=0.01)
            s3.kill()
            wait_until(lambda: f"node1 cannot take trials: {data}" in notices())
            s3.start()
            assert launcher.wait(200) == 0
    assert [(row["node"], row["size"], row["keys"]) for row in project.results()] == [
        (node, str(20 << 20), "0") for node in NODES
    ]
    assert sum(file.stat().st_size for file in (project.out / "input").rglob("*")) < 1 << 20
