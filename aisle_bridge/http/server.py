"""Serves a bridge over HTTP from a thread."""

import gc
import socket
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from aisle_bridge.http.app import make_app
from aisle_bridge.http.connections import ACCEPTS_PER_TURN, KEEP_ALIVE_S, PreviewingListener, capped_protocol
from aisle_bridge.http.runtime import BridgeRuntime
from aisle_bridge.intents.refusals import BridgeError
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.settings import BridgeSettings


def favour_stops() -> None:
    """Tunes a process that holds a bridge, once it has started: no other thread may hold the interpreter for long."""
    sys.setswitchinterval(0.0002)  # a busy dry-run yields after this long, not after 5 ms
    gc.freeze()  # a full collection over the imported modules would pause every thread


@contextmanager
def serving(bridge: IntentBridge, settings: BridgeSettings, host: str, port: int) -> Iterator[str]:
    """Yields the URL, which takes connections at once. Port 0 picks a free one."""
    try:
        bound = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise BridgeError("cannot-listen", f"Cannot listen on {host} port {port}: {error}") from error
    with PreviewingListener(fileno=bound.detach()) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_DEFER_ACCEPT, 1)  # accept once the request has arrived
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        listener.listen()
        runtime = BridgeRuntime(bridge, settings, host, listener.getsockname()[1])
        guard = make_app(runtime)
        listener.preview = guard.halt_if_stop
        config = uvicorn.Config(
            guard,
            loop="asyncio",
            http=capped_protocol(),
            backlog=ACCEPTS_PER_TURN,
            timeout_keep_alive=KEEP_ALIVE_S,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        try:
            yield runtime.url
        finally:
            bridge.deactivate()  # no motion outlives the route that stops it
            server.should_exit = True
            thread.join()
