"""Commands and tunnels on one node."""

import os
import selectors
import shlex
import socket
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from provision.errors import NodeError, UnreachableError
from provision.node import Login, Node
from provision.shell import Argv, finish
from provision.ssh import agent, failures, second_factor
from provision.ssh.config import SshConfig

# The command arrives as the first line of standard input. The login shell, which may be tcsh,
# then sees nothing of it, and neither does this machine's process list.
READ_COMMAND = """exec sh -c 'read -r line && eval "$line"'"""
# What a shell's start-up files print comes before this line, and is dropped.
START_OF_OUTPUT = b"\n--rayrig--\n"

# playbooks/roles/facts/files/gather.sh chooses between the same two places.
FIND_PREFIX = """
prefix=${1:-$HOME/.rayrig/$(uname -n)}
if [ -z "$1" ] && [ -O /opt/rayrig ]; then prefix=/opt/rayrig; fi
shift
"""

LOGIN_SECONDS = 60
_SSH_FAILED = 255


def command_line(argv: Argv) -> bytes:
    """What `READ_COMMAND` expects: a line of shell that marks where output starts, then runs."""
    words = shlex.join(os.fspath(word) for word in argv).replace("\n", "'\"$nl\"'")
    marker = START_OF_OUTPUT.decode().strip()
    return os.fsencode(f"nl=$(printf '\\n.'); nl=${{nl%.}}; echo; echo {marker}; exec {words}\n")


class Remote:
    """One node, over OpenSSH. Commands share a connection, and may come from several threads."""

    def __init__(self, node: Node, config: SshConfig) -> None:
        self.node = node
        self.config = config

    @cached_property
    def prefix(self) -> PurePosixPath:
        """The folder that holds all that `up` put on the node."""
        return PurePosixPath(os.fsdecode(self.run(self.in_prefix('printf %s "$prefix"'))))

    @property
    def netdata_port(self) -> int:
        return int(str(self.node.variables.get("rayrig_netdata_port") or 19999))

    def in_prefix(self, script: str, *arguments: str) -> list[str]:
        """A command that runs a shell script with `$prefix` set, to save a round trip."""
        chosen = str(self.node.variables.get("rayrig_prefix") or "")
        return ["sh", "-c", FIND_PREFIX + script, "sh", chosen, *arguments]

    def check_login(self) -> None:
        """Raises UnreachableError, with cause and fix, if the login fails."""
        self.run(["true"])

    def run(self, argv: Argv, *, stdin: bytes = b"", timeout: float | None = None) -> bytes:
        """Run a command to its end and return its output. Raises NodeError if it fails."""
        name = PurePosixPath(argv[0]).name
        process = self.popen(argv)
        stdout, stderr = finish(process, f"{self.node.name}: {name}", stdin, timeout)
        error_text = stderr.decode(errors="replace")
        if process.returncode == _SSH_FAILED:
            raise UnreachableError(
                f"{self.node.name} {failures.explain(self.node.login, error_text)}"
            )
        if process.returncode:
            raise NodeError(
                f"{self.node.name}: {name} ended with status {process.returncode}: "
                + failures.last_lines(error_text)
            )
        return stdout

    def popen(self, argv: Argv) -> subprocess.Popen[bytes]:
        """Start a command with three pipes. Raises UnreachableError if the login fails."""
        return self._start(argv)

    @contextmanager
    def tunnel(self, port: int, local_port: int | None = None) -> Iterator[int]:
        """Forward a port of this machine's loopback, which it yields, to the node's."""
        local_port = local_port or _free_port()
        options = ["-oClearAllForwardings=no", "-L", f"127.0.0.1:{local_port}:127.0.0.1:{port}"]
        self.check_login()
        # Its own connection if it can have one: a shared one would outlast a rayrig that is killed.
        is_shared = second_factor.has_shared_connection(self.config, self.node.login)
        try:
            with self.forwarding(options if is_shared else ["-S", "none", *options]):
                yield local_port
        finally:
            if is_shared:
                cancel = self.config.command(self.node.login, "-O", "cancel", *options)
                subprocess.run(cancel, capture_output=True)

    @contextmanager
    def forwarding(self, ssh_options: Sequence[str]) -> Iterator[None]:
        """Hold a connection with these options. `cat` ends it should this process die."""
        with self._start(["cat"], *ssh_options) as process:
            try:
                yield
            finally:
                process.terminate()

    def key_files(self, login: Login) -> list[Path]:
        """The private keys that OpenSSH would offer to the node or to one of its jump hosts."""
        names = self.config.resolve(login).get("identityfile", [])
        keys = (Path(name.replace("%%", "%")).expanduser() for name in names)
        return [key for key in keys if key.is_file()]

    def _start(self, argv: Argv, *options: str) -> subprocess.Popen[bytes]:
        tried: set[tuple[Login, str]] = set()
        while True:
            try:
                return self._log_in(self.node.login, argv, options)
            except _LoginError as error:
                login, error_text = self._first_failure(error)
            for name, fix in self._fixes(login, error_text):
                if (login, name) not in tried and fix():
                    tried.add((login, name))
                    break
            else:
                jump = "" if login == self.node.login else "'s jump host"
                explanation = failures.explain(login, error_text)
                raise UnreachableError(f"{self.node.name}{jump} {explanation}")

    def _fixes(self, login: Login, error_text: str) -> Iterator[tuple[str, Callable[[], bool]]]:
        """Each says whether it has done something that makes another try worthwhile."""

        def unpin() -> bool:
            self.config.unpin(login)
            return True

        if failures.CHANGED_KEY.search(error_text) and self.config.accepts_changed_keys:
            yield "host key", unpin
        if failures.DENIED.search(error_text):
            yield "connection", lambda: second_factor.borrow_connection(self.config, login)
            yield "passphrase", lambda: agent.unlock(self.key_files(login))
        if failures.ASKS_FOR_MORE.search(error_text):
            yield "answers", lambda: second_factor.ask_user(self.config, login)

    def _log_in(self, login: Login, argv: Argv, options: Sequence[str]) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        command = [*self.config.command(login, *options), READ_COMMAND]
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe)
        assert process.stdin
        assert process.stdout
        with suppress(BrokenPipeError):
            process.stdin.write(command_line(argv))
            process.stdin.flush()
        # Byte by byte and unbuffered, so that the caller may read the rest in any way.
        seen, output = b"", selectors.PollSelector()
        output.register(process.stdout, selectors.EVENT_READ)
        while seen != START_OF_OUTPUT:
            if not output.select(LOGIN_SECONDS):
                with process:
                    process.kill()
                raise _LoginError(login, failures.NO_SHELL)
            byte = os.read(process.stdout.fileno(), 1)
            if not byte:
                with suppress(BrokenPipeError):
                    process.stdin.close()
                process.stdin = None
                raise _LoginError(login, process.communicate()[1].decode(errors="replace"))
            seen = (seen + byte)[-len(START_OF_OUTPUT) :]
        return process

    def _first_failure(self, error: "_LoginError") -> tuple[Login, str]:
        """The hop at fault. OpenSSH drops a jump host's errors, so that is tried alone."""
        login, error_text = error.args
        if login.jump and not failures.DENIED.search(error_text):
            try:
                self._log_in(login.jump, ["true"], ()).communicate()
            except _LoginError as earlier:
                # A gateway that forwards but gives no shell fails too, without a message.
                if failures.is_known(earlier.args[1]):
                    return self._first_failure(earlier)
        elif failures.LOST_JUMP.search(error_text):  # A ProxyJump of the user's own configuration.
            try:
                self._log_in(login, ["true"], ["-S", "none"]).communicate()
            except _LoginError as with_errors:
                return login, with_errors.args[1]
        return login, error_text


class _LoginError(Exception):
    """Holds a login, and what OpenSSH said when it failed."""


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])
