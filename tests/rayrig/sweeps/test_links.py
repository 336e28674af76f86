"""Signed links open the user's data, so only the scheduler gets them."""

import tarfile
from dataclasses import replace
from unittest.mock import Mock

from benchmarks.engine.simulation import job_of
from mltasks.engine import slurm_job, supervisor
from mltasks.engine.entries import JobState
from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.links import read_links, save_links
from mltasks.engine.shipment import shipment_in
from mltasks.engine.worker.downloads import downloads_of
from mltasks.plan import Source, StoredFile, Trial
from rayrig.backends.remote_folder import Package
from rayrig.sweeps import launch

LINK = "http://127.0.0.1:9/data/a.txt?X-Amz-Signature=0123abcd"


def test_links_go_to_the_backend_in_a_private_file_and_none_stays_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home/cache"))
    home, there = SweepFolder(tmp_path / "home"), SweepFolder(tmp_path / "there")
    (grid := tmp_path / "grid.csv").write_text("data\ns3://data/a.txt\n")
    job = job_of([Trial("a", 2, {})])
    stored = {"a.txt": StoredFile("s3://data/a.txt", "etag", 4)}
    plan = replace(job.plan, source=Source(str(grid), None, 1), stored=stored)
    job = replace(job, plan=plan, home=str(home.root), inventory="nodes.yml")

    def start(job, journal):
        with (tmp_path / "archive").open("wb") as archive:
            Package(job, journal, {}).write(archive, shipment_in(journal.folder, job.bundle).sizes)

    backend = Mock(adapt=lambda job: job, start=start, enqueue=Mock(return_value=[]))
    monkeypatch.setattr(launch, "links_to", lambda files: dict.fromkeys(files, LINK))
    launch.launch(job, lambda: backend, lambda _: None, detach=True)

    with tarfile.open(tmp_path / "archive") as archive:
        archive.extractall(there.root, filter="tar")
    files = (file for file in (*home.root.rglob("*"), *there.root.rglob("*")) if file.is_file())
    assert [file for file in files if b"0123abcd" in file.read_bytes()] == [there.links]
    assert there.links.stat().st_mode & 0o777 == 0o600
    (tmp_path / "node").mkdir()
    for folder in (there, slurm_job.local_view(there, tmp_path / "node")):
        assert [download.link for download in downloads_of(plan, read_links(job, folder))] == [LINK]


def test_links_are_deleted_when_the_job_ends(tmp_path):
    (folder := SweepFolder(tmp_path)).private.mkdir()
    folder.links.write_text("{}")
    save_links(job := replace(job_of([]), private=str(tmp_path / "private")), {"a.txt": LINK})
    assert read_links(job, folder) == {"a.txt": LINK}
    with Journal(folder, create=True) as journal:
        journal.write(job, JobState(ending="complete"))
    supervisor.supervise(folder)
    assert not folder.links.exists()
    assert not (tmp_path / "private").exists()
