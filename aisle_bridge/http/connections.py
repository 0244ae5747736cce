"""Keeps room for a stop among the HTTP connections, however many others are open or half finished."""

import asyncio
import resource
import socket
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from typing import Any

from uvicorn.protocols.http.h11_impl import H11Protocol

MAX_CONNECTIONS = 256
ACCEPTS_PER_TURN = 8
"""The cap acts a few turns of the event loop after a connection is accepted, so each turn may accept only a few."""
KEEP_ALIVE_S = 5
HEADERS_S = 7.0
"""The time for a request's headers, counted from the connection's start or from its last reply."""


class PreviewingListener(socket.socket):
    """Shows each new connection's first bytes to `preview`, four turns of the event loop before they are routed."""

    preview: Callable[[bytes], None]

    def accept(self) -> tuple[socket.socket, Any]:
        connection, address = super().accept()
        with suppress(OSError):
            self.preview(connection.recv(4096, socket.MSG_PEEK | socket.MSG_DONTWAIT))
        return connection, address

    def listen(self, backlog: int = 0) -> None:
        """asyncio uses one number for its accepts per turn and for the kernel's queue, which must stay long."""
        super().listen(socket.SOMAXCONN)


def capped_protocol() -> type[H11Protocol]:
    """A protocol class for one server. At the cap, a new connection closes an old one, and is never turned away."""
    cap = min(MAX_CONNECTIONS, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4)
    timers: dict[Any, asyncio.TimerHandle] = {}  # the least recently answered first

    class CappedProtocol(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            if len(timers) >= cap:
                # Only the older half, since a newer connection's request may not have been read yet.
                idle = (each for each in islice(timers, cap // 2) if not each._is_answering() or each.cycle.more_body)
                next(idle, next(iter(timers)))._drop()
            self._await_headers()

        def on_response_complete(self) -> None:
            if self in timers:
                self._await_headers()
            super().on_response_complete()

        def connection_lost(self, exc: Exception | None) -> None:
            self._forget()
            super().connection_lost(exc)

        def _is_answering(self) -> bool:
            return self.cycle is not None and not self.cycle.response_complete

        def _await_headers(self) -> None:
            self._forget()
            timers[self] = self.loop.call_later(HEADERS_S, self._drop_unless_answering)

        def _drop_unless_answering(self) -> None:
            if not self._is_answering():
                self._drop()

        def _drop(self) -> None:
            self._forget()
            self.transport.abort()

        def _forget(self) -> None:
            if timer := timers.pop(self, None):
                timer.cancel()

    return CappedProtocol
