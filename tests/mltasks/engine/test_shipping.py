"""A file is hashed, copied and sent once, and nothing remembered ever hides a change."""

import itertools
import mmap
import os
import shutil
import tarfile
import tempfile
import time
from pathlib import Path

import pytest

from mltasks.engine.folder import SweepFolder
from mltasks.engine.inbox import Inbox
from mltasks.engine.shipment import shipment_in, write_archive
from mltasks.engine.worker.node_folder import NodeFolder
from mltasks.engine.worker.workdir import Workdir
from mltasks.planning.versions import remembered
from mltasks.planning.versions.digests import digest_of, digests_of
from rayrig.sweeps import packing
from rayrig.sweeps.inputs import drop_inputs
from rayrig_common.file_cache import FileCache
from tests.slots import shipped

LARGE = 2 << 20
TICK = 0.02  # More than one of this file system's clock.


@pytest.fixture(autouse=True)
def quick_clock(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("RAYRIG_PREFIX", str(tmp_path / "node"))
    monkeypatch.setattr(remembered, "_RACY_NS", int(TICK * 10**9))
    monkeypatch.setattr("mltasks.engine.worker.listing._SMALL_BYTES", 0)  # Slots link to all.


def contents(folder):
    return {str(f.relative_to(folder)): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def overwrite_unseen(file):
    """Other content, with the same size, inode and time."""
    time.sleep(TICK)
    before = file.stat()
    with file.open("r+b") as opened:
        opened.write(b"!")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace_unseen(file):
    shutil.copy2(file, other := file.with_name("other"))
    overwrite_unseen(other)
    other.replace(file)


def cut_short(file):
    before = file.stat()
    os.truncate(file, 10)
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))


class Cluster:
    """A launcher and one node, on which each sweep has a new run folder."""

    def __init__(self, root, monkeypatch):
        self.root, self.project, self._numbers = root, root / "project", itertools.count()
        (self.project / "rows").mkdir(parents=True)
        (self.project / "train.py").write_text("x = 1")
        (self.project / "data.bin").write_bytes(os.urandom(LARGE))
        for number in range(40):
            (self.project / "rows" / f"{number}.txt").write_text(f"{number}\n" * 20_000)
        self.node_cache, self.fetched = root / "node/shipped", []
        read = Inbox.read

        def noting(inbox, name, offset):
            self.fetched.append(len((chunk := read(inbox, name, offset)).data))
            return chunk

        monkeypatch.setattr(Inbox, "read", noting)
        monkeypatch.setattr(packing, "_MOST_ALONE", 4)
        monkeypatch.setattr(remembered, "_GROUP_FILES", 8)
        for module in ("mltasks.engine.worker.unpacking", "mltasks.engine.worker.node_folder"):
            monkeypatch.setattr(f"{module}.sync", lambda _: None)

    def start(self, **options):
        time.sleep(2 * TICK)
        self.fetched.clear()
        self.head = SweepFolder(self.root / (job := f"job{next(self._numbers)}"))
        self.shipment = shipped(self.project, self.head)
        folder = NodeFolder(job, "node", Inbox(self.head.root, None), (), 2, **options)
        folder.set_up(self.shipment)
        workdirs = [Workdir(folder.root / "slots" / slot, folder) for slot in "ab"]
        assert contents(workdirs[0].path) == contents(self.project)
        return folder, workdirs[0].path

    def sweep(self, trial=lambda _: None, **options):
        """Gives what tells the node's copy of each file from any other copy."""
        folder, workdir = self.start(**options)
        copies = {name: identity(workdir / name) for name in contents(workdir)}
        trial(workdir)
        folder.remove()
        return copies

    def in_node_cache(self, name):
        (part,) = (part for part in self.shipment.parts if part.name == name)
        return self.node_cache / "files" / part.digest


_OPEN = []


def identity(file):
    """An inode's number is used again once it is free, so the large one is held open."""
    if file.stat().st_size >= LARGE:
        _OPEN.append(file.open("rb"))
    return file.stat().st_ino


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    yield Cluster(tmp_path, monkeypatch)
    while _OPEN:
        _OPEN.pop().close()


def test_an_edit_beside_the_data_is_all_that_is_read_sent_and_copied(cluster, monkeypatch):
    first = cluster.sweep()
    assert sum(cluster.fetched) > LARGE
    earlier = {file.name: file.stat().st_ino for file in cluster.head.parts.iterdir()}
    (cluster.project / "train.py").write_text("x = 22")
    read, pieces = [], packing._pieces
    monkeypatch.setattr(packing, "_pieces", lambda path: read.append(path) or pieces(path))

    second = cluster.sweep()

    assert cluster.fetched == [len("x = 22")]
    assert str(cluster.project / "data.bin") not in read
    del first["train.py"], second["train.py"]
    assert second == first
    now = {file.name: file.stat().st_ino for file in cluster.head.parts.iterdir()}
    assert len(now.items() - earlier.items()) == 1


def test_a_new_or_removed_small_file_changes_only_its_own_group(cluster):
    cluster.sweep()
    assert sum(part.name is None for part in cluster.shipment.parts) > 2
    (cluster.project / "rows/35a.txt").write_text("new")
    cluster.sweep()
    assert len(cluster.fetched) == 1
    (cluster.project / "rows/35.txt").unlink()
    cluster.sweep()
    assert len(cluster.fetched) == 1


def test_modes_and_times_follow_the_project_though_the_content_is_the_same(cluster):
    cluster.sweep()
    (cluster.project / "data.bin").chmod(0o755)
    os.utime(cluster.project / "data.bin", (1000, 1000))
    status = (cluster.start()[1] / "data.bin").stat()
    assert (cluster.fetched, status.st_mode & 0o777, int(status.st_mtime)) == ([], 0o755, 1000)


@pytest.mark.parametrize("name", ["data.bin", "rows/25.txt"])
@pytest.mark.parametrize("edit", [overwrite_unseen, replace_unseen])
def test_an_edit_that_keeps_size_and_time_is_seen(cluster, name, edit):
    files = {name: cluster.project / name for name in contents(cluster.project)}
    cluster.sweep()
    before = digests_of(files, docstrings=False)
    assert digests_of(files, docstrings=False) == before
    edit(files[name])
    cluster.sweep()
    assert len(cluster.fetched) == 1
    with files[name].open("rb") as file:
        assert (
            digests_of(files, docstrings=False) == before | {name: digest_of(name, file)} != before
        )


def test_nothing_is_remembered_of_a_new_file_or_of_one_that_changed_meanwhile(
    tmp_path, monkeypatch
):
    (file := tmp_path / "data.bin").write_bytes(bytes(LARGE))
    with monkeypatch.context() as patch:
        patch.setattr(remembered, "_RACY_NS", 3600 * 10**9)
        remembered.sha256_of(file)
    assert remembered.of_content(file).recall() is None
    time.sleep(2 * TICK)
    known = remembered.of_content(file)
    overwrite_unseen(file)
    known.remember(["of half the change"])
    assert known.recall() is None
    time.sleep(2 * TICK)
    assert [remembered.sha256_of(file)] == remembered.of_content(file).recall()


def test_a_second_write_to_a_mapped_file_is_seen(tmp_path):
    (file := tmp_path / "data.bin").write_bytes(bytes(LARGE))
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapped:
        mapped[0] = 1
        time.sleep(2 * TICK)
        before = remembered.sha256_of(file)
        mapped[0] = 2
        assert remembered.sha256_of(file) != before


@pytest.fixture
def in_memory():
    if not Path("/dev/shm").is_dir():
        pytest.skip("needs a tmpfs at /dev/shm")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def add_one_through_a_map(file):
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as mapped:
        mapped[0] = (mapped[0] + 1) % 256


def test_a_mapped_write_on_tmpfs_is_seen(in_memory):
    (file := in_memory / "data.bin").write_bytes(bytes(LARGE))
    time.sleep(2 * TICK)
    before = remembered.sha256_of(file)
    add_one_through_a_map(file)
    assert remembered.sha256_of(file) != before


def test_a_mapped_write_on_a_nodes_tmpfs_reaches_no_later_sweep(cluster, in_memory, monkeypatch):
    monkeypatch.setenv("RAYRIG_PREFIX", str(in_memory))
    cluster.sweep(lambda workdir: add_one_through_a_map(workdir / "data.bin"))
    cluster.sweep(lambda workdir: None)  # Its start compares the files with the project's.


def test_a_users_file_among_the_inputs_is_not_dropped(tmp_path):
    (tmp_path / "input").mkdir()
    for name in ("files-train.json", "files-train.tar", "files-abcdefghijkl.tar"):
        (tmp_path / "input" / name).touch()
    drop_inputs(SweepFolder(tmp_path), but=())
    assert sorted(contents(tmp_path / "input")) == ["files-train.json", "files-train.tar"]


@pytest.mark.parametrize("name", ["data.bin", "rows/25.txt"])
def test_what_a_trial_writes_through_a_link_reaches_no_later_sweep(cluster, name):
    cluster.sweep(lambda workdir: overwrite_unseen(workdir / name))
    cluster.sweep()
    assert cluster.fetched == []


def test_a_write_while_another_slot_makes_its_link_reaches_no_later_sweep(cluster):
    folder, workdir = cluster.start()
    with folder.change_times(folder.listing(None)) as times, times.relinking("data.bin"):
        (workdir / "data.bin").write_bytes(bytes(LARGE))
    folder.remove()
    cluster.sweep()


def test_a_link_that_a_trial_keeps_reaches_no_later_sweep(cluster):
    kept = cluster.root / "kept"
    first = cluster.sweep(lambda workdir: kept.hardlink_to(workdir / "data.bin"))
    assert cluster.sweep()["data.bin"] != first["data.bin"]


def test_two_sweeps_at_once_share_no_file(cluster):
    cluster.sweep()
    (_, one), (_, other) = cluster.start(), cluster.start()
    assert cluster.fetched == []
    overwrite_unseen(one / "data.bin")
    assert contents(other) == contents(cluster.project)


def test_a_secret_among_a_jobs_files_does_not_stay_in_the_cache(cluster):
    folder, _ = cluster.start()
    (folder.files / ".env").write_text("hunter2")
    folder.remove()
    assert list(cluster.node_cache.glob("trees/*/files/data.bin"))
    assert b"hunter2" not in contents(cluster.root / "node").values()


@pytest.mark.parametrize("damage", [overwrite_unseen, cut_short, Path.unlink])
def test_a_damaged_entry_of_a_nodes_cache_is_fetched_again(cluster, damage):
    cluster.sweep()
    damage(cluster.in_node_cache("data.bin"))
    damage(next(cluster.node_cache.glob("trees/*/files/data.bin")))
    cluster.sweep()
    assert cluster.fetched == [LARGE]


@pytest.mark.parametrize("damage", [None, overwrite_unseen])
def test_a_download_that_was_cut_off_goes_on_in_the_next_sweep(cluster, monkeypatch, damage):
    cluster.sweep()
    (cluster.project / "data.bin").write_bytes(b"?" * LARGE)
    monkeypatch.setattr("mltasks.engine.transfer.CHUNK_BYTES", LARGE // 2)
    read = Inbox.read

    def cut_off(inbox, name, offset):
        if offset:
            raise KeyboardInterrupt
        return read(inbox, name, offset)

    with monkeypatch.context() as patch:
        patch.setattr(Inbox, "read", cut_off)
        with pytest.raises(KeyboardInterrupt):
            cluster.start()
    if damage:
        damage(*cluster.node_cache.glob("partials/*"))
    cluster.sweep()
    assert sum(cluster.fetched) == LARGE // 2 + (LARGE if damage else 0)
    assert not list(cluster.node_cache.glob("partials/*"))


def test_a_part_that_is_damaged_on_the_head_is_refused_and_then_replaced(cluster):
    cluster.sweep(cache_megabytes=0)
    overwrite_unseen(cluster.head.parts / cluster.in_node_cache("data.bin").name)
    with pytest.raises(OSError, match=r"is damaged\. Stop the sweep"):
        cluster.start()
    cluster.start()


def test_the_cache_drops_what_was_used_longest_ago_but_nothing_that_a_sweep_has(tmp_path):
    cache = FileCache(tmp_path / "cache", megabytes=2)
    for name in "abcd":
        (tmp_path / name).write_bytes(bytes(1 << 20))
        cache.add(name, tmp_path / name)
        time.sleep(TICK)
    for name in "bcd":
        (tmp_path / name).unlink()
    cache.find("b")
    cache.trim()
    assert [name for name in "abcd" if cache.find(name)] == ["a", "b", "d"]


def test_a_cache_of_no_size_is_empty_after_a_sweep(cluster):
    cluster.sweep(cache_megabytes=0)
    assert contents(cluster.node_cache) == {}


def test_a_cache_that_cannot_be_made_only_lacks_the_files(cluster):
    cluster.sweep(cache_folder=str(cluster.project / "train.py/cache"))
    assert sum(cluster.fetched) > LARGE


def test_the_archive_has_all_code_and_is_never_taken_for_the_whole_project(cluster):
    (cluster.project / "data.bin").write_bytes(bytes(3 * LARGE))
    for number in range(6):
        (cluster.project / f"module{number}.py").write_text(f"y = {number}")
    head = SweepFolder(cluster.root / "run")
    shipped(cluster.project, head).save(head.shipment("v"))
    write_archive(head, "v")
    with tarfile.open(head.archive("v")) as archive:
        archived = {member.name: archive.extractfile(member).read() for member in archive}
    assert b"by-hash" in archived.pop("rayrig-other-files.txt")
    assert archived == {n: c for n, c in contents(cluster.project).items() if n != "data.bin"}
    head.shipment("v").unlink()
    with pytest.raises(FileNotFoundError, match=r"files-v\.json"):
        shipment_in(head, "v")
