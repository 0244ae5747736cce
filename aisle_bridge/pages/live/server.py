"""A viser server that only its own page can reach."""

import io
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

import viser
from websockets.asyncio import server as websocket_server
from websockets.http11 import Request, Response

from aisle_bridge.errors import AisleError

HOST, FIRST_PORT = "127.0.0.1", 8080
"""If the port is taken, viser tries the next."""
_LOOPBACK_NAMES = (HOST, "localhost")
_POLICY = "frame-ancestors 'none'; connect-src 'self' data: blob:"

type RequestHandler = Callable[[websocket_server.ServerConnection, Request], Response | None]


class _UnsharedServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a tunnel from a public address, whenever a page asks it to."""


@contextmanager
def serving_view(title: str) -> Iterator[viser.ViserServer]:
    # viser prints a banner, and checks no origin. It has no hook for that, so this wraps the one that it gives to
    # websockets while it starts.
    serve, guarded = websocket_server.serve, []

    def serve_guarded(*arguments: Any, process_request: RequestHandler, **options: Any) -> Any:
        guarded.append(True)
        return serve(*arguments, process_request=_guard(process_request), logger=_quiet_logger(), **options)

    websocket_server.serve = serve_guarded  # type: ignore[misc, assignment]
    try:
        with redirect_stdout(io.StringIO()):
            server = _UnsharedServer(HOST, FIRST_PORT, label=title, verbose=False)
    finally:
        websocket_server.serve = serve  # type: ignore[misc]
    try:
        if not guarded:
            raise AisleError(f"other web pages could reach a view served by viser {viser.__version__}")
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()


def _guard(handle: RequestHandler) -> RequestHandler:
    def guarded(connection: websocket_server.ServerConnection, request: Request) -> Response | None:
        if not _is_from_own_page(request):
            return connection.respond(HTTPStatus.FORBIDDEN, "Only the live view's own page may connect.\n")
        if response := handle(connection, request):
            response.headers["Content-Security-Policy"] = _POLICY
        return response

    return guarded


def _is_from_own_page(request: Request) -> bool:
    """Any port will do, for a forwarded one. Another name is a site that has pointed its DNS at this machine."""
    hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
    if len(hosts) != 1 or urlsplit(f"//{hosts[0]}").hostname not in _LOOPBACK_NAMES:
        return False
    return origins == [f"http://{hosts[0]}"] or not (origins or "Upgrade" in request.headers)


def _quiet_logger() -> logging.Logger:
    """websockets logs a traceback for each connection that a browser opens ahead of time and never uses."""
    logger = logging.getLogger(__name__)
    logger.setLevel(logging.ERROR)
    logger.filters = [lambda record: record.msg != "opening handshake failed"]
    return logger
