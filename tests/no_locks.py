"""A folder in which files cannot be locked, as on Lustre that is mounted without `flock`."""

import shutil
import subprocess

import pytest

_LIBRARY = r"""
#include <errno.h>
#include <linux/fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int refuses(int file) {
    char link[40], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    if (readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/no-locks/")) return 0;
    errno = ENOSYS;
    return 1;
}
int flock(int file, int how) { return refuses(file) ? -1 : syscall(SYS_flock, file, how); }
int fcntl(int file, int action, void *argument) {
    int locks = action == F_SETLK || action == F_SETLKW;
    return locks && refuses(file) ? -1 : syscall(SYS_fcntl, file, action, argument);
}
int fcntl64(int file, int action, void *argument) { return fcntl(file, action, argument); }
"""


def folder_without_locks(tmp_path, monkeypatch):
    """It is so for the programs that the test starts."""
    if not shutil.which("cc"):
        pytest.skip("it takes a C compiler")
    library = tmp_path / "no_locks.so"
    command = ["cc", "-shared", "-fPIC", "-o", library, "-xc", "-"]
    subprocess.run(command, input=_LIBRARY, text=True, check=True)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    (folder := tmp_path / "no-locks").mkdir()
    assert subprocess.run(["flock", folder / "lock", "true"], capture_output=True).returncode
    (folder / "lock").unlink()
    return folder
