"""One command on all nodes at once."""

import threading
from collections.abc import Callable, Sequence
from typing import IO, Literal

from provision.cluster import Cluster, Remote
from provision.errors import NodeError

Stream = Literal["stdout", "stderr"]
Listener = Callable[[str, Stream, str], None]  # Hears a node's name, the stream and a line.

_IN_ENVIRONMENT = 'if [ -x "$prefix/bin/in-env" ]; then set -- "$prefix/bin/in-env" "$@"; fi; "$@"'


def broadcast(
    cluster: Cluster, words: Sequence[str], listener: Listener
) -> dict[str, int | NodeError]:
    """Gives each node's exit status. A single word is a line of shell; several are taken as is."""
    argv = ["sh", "-c", *words] if len(words) == 1 else words

    def run(remote: Remote) -> int:
        def relay(pipe: IO[bytes], stream: Stream) -> None:
            for line in pipe:
                listener(remote.node.name, stream, line.decode(errors="replace").rstrip("\r\n"))

        with remote.popen(remote.in_prefix(_IN_ENVIRONMENT, *argv)) as process:
            assert process.stdin
            assert process.stdout
            process.stdin.close()
            errors = threading.Thread(target=relay, args=[process.stderr, "stderr"])
            errors.start()
            relay(process.stdout, "stdout")
            errors.join()
        return process.returncode

    return cluster.on_each(run)
