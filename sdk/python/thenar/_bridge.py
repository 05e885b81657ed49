"""Carries a skill's calls to thenar while its code runs in your own interpreter, instead of in a component."""

import json
import socket
from types import SimpleNamespace
from typing import Any

from .values import Failure


def _record(fields: dict[str, Any]) -> SimpleNamespace:
    if "extra" in fields:
        fields["extra"] = [tuple(pair) for pair in fields["extra"]]
    return SimpleNamespace(**fields)


class Bridge:
    """Each message is one line of JSON."""

    def __init__(self, ticket: str) -> None:
        port, token = ticket.split(":")
        with socket.create_connection(("127.0.0.1", int(port))) as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sendall(token.encode())
            self._stream = connection.makefile("rwb")
        start = self._receive()
        self.skill: str = start.name
        self.input: str = start.input

    def _send(self, message: object) -> None:
        self._stream.write(json.dumps(message).encode() + b"\n")
        self._stream.flush()

    def _receive(self) -> Any:
        line = self._stream.readline()
        if not line:
            raise ConnectionError("thenar has ended the task")
        return json.loads(line, object_hook=_record)

    def ask(self, interface: str, function: str, arguments: tuple[object, ...]) -> Any:
        self._send({"Call": {"interface": interface, "function": function, "arguments": arguments}})
        reply = self._receive()
        if hasattr(reply, "Err"):
            raise Failure.of(reply.Err)
        return reply.Ok

    def end(self, result: dict[str, object]) -> None:
        self._send(result)
        self._stream.close()
