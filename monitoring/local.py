"""Start and stop the monitors on this machine. None needs root."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from importlib.resources import files
from pathlib import Path
from string import Template

import psutil

from monitoring.host import Atop, MonitorError, Monitors
from monitoring.psutil import sampler

# atop reads every thread, and Ray has hundreds: more often would cost over 2% of a core.
ATOP_SECONDS = 5

# Kills the command, and this shell's process group (which atop leaves), when standard input closes.
# That happens even if rayrig is killed.
_WHILE_PARENT_LIVES = '"$@" & read -r _; kill -KILL $! 0'


class LocalHost:
    """This machine as a `Host`."""

    def run(
        self, argv: Sequence[str], *, stdin: bytes = b"", timeout: float | None = None
    ) -> bytes:
        try:
            # In its own session, the command does not get the user's Ctrl-C.
            return subprocess.check_output(
                argv, input=stdin, stderr=subprocess.PIPE, timeout=timeout, start_new_session=True
            )
        except subprocess.SubprocessError as error:
            cause = (getattr(error, "stderr", None) or b"no answer").decode(errors="replace")
            raise MonitorError(f"{argv[0]} failed: {cause.splitlines()[-1]}") from None

    def tunnel(self, port: int) -> AbstractContextManager[int]:
        return nullcontext(port)


def find_program(name: str) -> str | None:
    """Also looks where daemons are installed, which an ordinary user's PATH leaves out."""
    return shutil.which(name) or shutil.which(name, path="/usr/sbin:/opt/netdata/bin")


@contextmanager
def running_monitors(folder: Path) -> Iterator[Monitors]:
    """Run atop if it is installed, and Netdata or else psutil, with data in this empty folder."""
    with ExitStack() as stack:
        atop = find_program("atop")
        netdata = find_program("netdata") if sys.platform == "linux" else None
        yield Monitors(
            LocalHost(),
            stack.enter_context(_atop(atop, folder)) if atop else None,
            stack.enter_context(_netdata(netdata, folder)) if netdata else None,
            None if netdata else stack.enter_context(_sampler(folder / "psutil")),
        )


@contextmanager
def _atop(program: str, folder: Path) -> Iterator[Atop]:
    log = folder / f"{int(time.time())}.atop"
    # An empty ATOPACCT keeps atop from switching on the kernel's process accounting.
    with _daemon([program, "-w", str(log), str(ATOP_SECONDS)], {"ATOPACCT": ""}):
        yield Atop(program, str(folder), (sys.executable,))


@contextmanager
def _netdata(program: str, folder: Path) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port: int = probe.getsockname()[1]
    shipped = files("monitoring.netdata")
    settings = Template((shipped / "netdata.conf").read_text())
    config = folder / "netdata.conf"
    config.write_text(settings.substitute(folder=folder, port=port))
    (folder / "gpu.plugin").write_bytes((shipped / "gpu.plugin").read_bytes())
    (folder / "gpu.plugin").chmod(0o700)
    (folder / ".opt-out-from-anonymous-statistics").touch()
    (folder / "lock").mkdir()
    (folder / "cloud.d").mkdir()
    (folder / "cloud.d" / "cloud.conf").write_text("[global]\nenabled = no\n")
    environment = {
        "VIRTUALIZATION": "none",  # Or it asks cloud metadata addresses what it runs on.
        "DISABLE_TELEMETRY": "1",
        "NETDATA_PIPENAME": str(folder / "ipc"),
    }
    with _daemon([program, "-D", "-c", str(config)], environment):
        yield port


@contextmanager
def _sampler(logs: Path) -> Iterator[str]:
    # It may have been found through a variable that the daemon does not inherit.
    environment = {"PYTHONPATH": str(Path(psutil.__file__).parents[1])}
    with _daemon([sys.executable, "-P", sampler.__file__, str(logs), "1"], environment):
        yield str(logs)


def _daemon(argv: Sequence[str], environment: Mapping[str, str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _WHILE_PARENT_LIVES, "sh", *argv],
        env={"PATH": os.environ.get("PATH", os.defpath), **environment},
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
