import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from rayrig_common.scratch import scratch_folder

HOLDER = """
import pathlib, sys
from rayrig_common.scratch import scratch_folder

with scratch_folder(pathlib.Path(sys.argv[1])) as folder:
    (folder / "file").touch()
    print(folder, flush=True)
    input()
"""


@contextmanager
def held(parent):
    """The folder of another process, which is killed afterwards."""
    command = [sys.executable, "-c", HOLDER, parent]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Path(process.stdout.readline().decode().strip())
        process.kill()


def test_a_folder_is_cleared_once_its_process_is_dead_and_not_before(tmp_path):
    (unrelated := tmp_path / "rayrig-checkout").mkdir()
    with held(tmp_path) as other:
        with scratch_folder(tmp_path) as own:
            assert (list(own.iterdir()), own.stat().st_mode & 0o777) == ([], 0o700)
        assert (other / "file").exists()
    assert other.exists()
    with scratch_folder(tmp_path):
        assert not other.exists()
    assert list(tmp_path.iterdir()) == [unrelated]


@pytest.mark.skipif(os.geteuid() != 0, reason="giving files away needs root")
def test_another_users_folder_is_left_alone(tmp_path):
    with held(tmp_path) as other:
        for path in tmp_path.iterdir():
            os.chown(path, 12345, -1)
    with scratch_folder(tmp_path):
        assert (other / "file").exists()


def test_folders_made_at_once_do_not_clear_each_other(tmp_path):
    def survives(_):
        with scratch_folder(tmp_path) as folder, scratch_folder(tmp_path):
            return folder.exists()

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(survives, range(300)))
    assert list(tmp_path.iterdir()) == []
