"""JSON messages between a slot and its runner."""

from __future__ import annotations

import json
import socket
from typing import Any

Message = dict[str, Any]


class Channel:
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        self._buffer = b""

    def send(self, **message: object) -> None:
        self._connection.settimeout(None)
        self._connection.sendall(json.dumps(message).encode() + b"\n")

    def receive(self, timeout: float | None = None) -> Message:
        """Raises TimeoutError, or ConnectionError once the other side has gone."""
        self._connection.settimeout(timeout)
        while b"\n" not in self._buffer:
            if not (data := self._connection.recv(1 << 16)):
                raise ConnectionResetError
            self._buffer += data
        line, _, self._buffer = self._buffer.partition(b"\n")
        try:
            message: Message = json.loads(line)
        except ValueError:  # A trial's process died while it was sending.
            raise ConnectionResetError from None
        return message

    def close(self) -> None:
        self._connection.close()
