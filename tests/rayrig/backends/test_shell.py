"""A head with a shell is sent only what its cache lacks."""

import os
import sys
from pathlib import PurePosixPath

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.engine.journal import Journal
from mltasks.engine.shipment import checked_pieces, shipment_in
from provision.shell import LocalShell
from rayrig.backends.remote_folder import Package
from rayrig.backends.shell import ShellBackend
from rayrig.sweeps.launch import launch
from rayrig.sweeps.request import Request, new_job, plan_grid
from rayrig_common.errors import InputError, RayrigError
from tests.sweeping import Project

DATA = 2 << 20


class Head(ShellBackend):
    """Takes a job's folder, and starts nothing."""

    python = (sys.executable,)
    prefix = PurePosixPath()

    def __init__(self, prefix):
        super().__init__("head", LocalShell())
        self.prefix = prefix

    def adapt(self, job):
        return job

    def start(self, job, journal):
        self._send(job, journal, {}, 'mv "$1.part" "$1"')

    def collect_traces(self, job, folder, until):
        raise NotImplementedError

    def release(self, job, folder):
        self._remove(job)


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    project = Project(tmp_path, "def train(params): return {'score': 1}", [{"x": 1}])
    (project.code / "data.bin").write_bytes(os.urandom(DATA))
    return project


@pytest.fixture
def head(tmp_path):
    return Head(tmp_path / "a head's prefix")


def start(project, head, out):
    request = Request(project.grid, out=out, trainer=f"{project.code}/train.py:train")
    launch(new_job(request, plan_grid), lambda: head, lambda _: None, detach=True)
    with Journal(SweepFolder(out)) as journal:
        return journal.job()


def test_after_an_edit_the_head_gets_that_file_alone(project, head, tmp_path, monkeypatch):
    sent, write = [], Package.write

    def noting(package, stream, missing):
        sent.append([package.sizes[digest] for digest in missing])
        write(package, stream, missing)

    monkeypatch.setattr(Package, "write", noting)
    head.release(start(project, head, tmp_path / "first"), None)
    project.write("train.py", edited := "def train(params): return {'score': 22}")

    job = start(project, head, tmp_path / "second")

    assert (DATA in sent[0], sent[1]) == (True, [len(edited)])
    there = SweepFolder(head.prefix / "sweeps" / job.id)
    parts = (part for part in shipment_in(there, job.bundle).parts if part.name)
    files = {p.name: b"".join(checked_pieces(there.parts / p.digest, p.digest)) for p in parts}
    for name in ("train.py", "data.bin"):
        assert files[name] == (project.code / name).read_bytes()
    assert (there.root / "code/mltasks/engine/__main__.py").exists()


def test_the_heads_cache_is_within_its_limit_once_a_sweep_is_released(project, head, monkeypatch):
    monkeypatch.setenv("RAYRIG_CACHE_MEGABYTES", "1")
    head.release(start(project, head, project.out), None)
    assert sum(file.stat().st_size for file in head.prefix.glob("shipped/files/*")) <= 1 << 20


def test_a_damaged_copy_is_not_sent_and_the_next_start_replaces_it(project, head, tmp_path):
    start(project, Head(tmp_path / "other"), tmp_path / "first")
    (copy,) = (f for f in tmp_path.glob("first/input/by-hash/*") if f.stat().st_size == DATA)
    before = copy.stat()
    copy.write_bytes(bytes(DATA))
    os.utime(copy, ns=(before.st_atime_ns, before.st_mtime_ns))

    with pytest.raises(RayrigError, match="is damaged"):
        start(project, head, tmp_path / "second")
    assert list(head.prefix.glob("s*/files/*")) == list(head.prefix.glob("sweeps/*")) == []

    start(project, head, tmp_path / "third")
    kept = head.prefix / "shipped/files" / copy.name
    assert kept.read_bytes() == (project.code / "data.bin").read_bytes()


def test_a_limit_that_is_no_number_is_refused(project, head, monkeypatch):
    monkeypatch.setenv("RAYRIG_CACHE_MEGABYTES", "10G")
    with pytest.raises(InputError, match="whole number of megabytes"):
        start(project, head, project.out)
