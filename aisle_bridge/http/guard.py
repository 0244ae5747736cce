"""What every request passes before it is routed: the browser and token checks, the size limit, and the queue."""

import asyncio
from ipaddress import ip_address

from fastapi import Response
from pydantic_core import from_json
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from aisle_bridge.http.messages import error_reply
from aisle_bridge.intents.service import IntentBridge

MAX_BODY_BYTES = 65_536
BODY_TIMEOUT_S = 5
STOP_PATHS = ("/emergency/stop", "/api/runtime/emergency-stop")
PAGE_PATH = "/"
"""The operator's page. It holds no data, so it needs no token."""
_STOP_LINES = {f"POST {path} HTTP/1.1".encode() for path in STOP_PATHS}


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _is_address(host: str) -> bool:
    try:
        return is_loopback(host) or bool(ip_address(host))
    except ValueError:
        return False


def bearer(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else ""


def body_name(path: str) -> str:
    """The tail of the protocol's `parse-` and `decode-` codes."""
    if path.startswith("/api/intents/"):
        return "intent-submission"
    return "emergency-stop" if path == STOP_PATHS[1] else "request"


class RequestGuard:
    def __init__(self, app: ASGIApp, bridge: IntentBridge, remote: bool) -> None:
        self._app, self._bridge, self._remote = app, bridge, remote
        self._one_per_turn = asyncio.Lock()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, path = Headers(scope=scope), scope["path"]
        is_stop = scope["method"] == "POST" and path in STOP_PATHS
        if refusal := self._refuse_browser(headers, path) or (None if is_stop else self._refuse_token(headers, path)):
            return await refusal(scope, receive, send)
        if is_stop:
            self._bridge.halt()  # before the body is read: a stop works whatever follows its headers
        scope["state"] = {"stops_seen": self._bridge.latch.stops}
        body = await _read(receive) if scope["method"] == "POST" else b""
        if not is_stop:
            if refusal := _refuse_body(body, headers, path):
                return await refusal(scope, receive, send)
            # One request for each turn of the event loop, which polls the sockets in between. So a stop waits for
            # one request, however many are queued.
            async with self._one_per_turn:
                await asyncio.sleep(0)

        async def replay() -> Message:
            return {"type": "http.request", "body": b"incomplete" if body is None else body}

        await self._app({**scope, "method": "GET"} if scope["method"] == "HEAD" else scope, replay, send)

    def halt_if_stop(self, start: bytes) -> None:
        """Halts if a connection's first bytes hold all the headers of a stop that `__call__` will let through."""
        head, whole, _ = start.partition(b"\r\n\r\n")
        first, *lines = head.split(b"\r\n")
        if whole and first in _STOP_LINES:
            pairs = (line.partition(b":") for line in lines)
            if not self._refuse_browser(Headers(raw=[(name.lower(), value.strip()) for name, _, value in pairs]), ""):
                self._bridge.halt()

    def _refuse_browser(self, headers: Headers, path: str) -> Response | None:
        """Lets through programs, and of all web pages only the bridge's own."""
        host = headers.get("host", "localhost")
        own, site = f"http://{host}", headers.get("sec-fetch-site", "none")
        if site not in ("none", "same-origin") or any(origin != own for origin in headers.getlist("origin")):
            return error_reply(403, "browser-refused", path, "Other web pages may not call the bridge.")
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if not (self._remote or is_loopback(name)):
            return error_reply(403, "host-refused", path, "The Host header must name a loopback address.")
        # Whoever owns a domain can point it at the bridge, and their page would then have the bridge's origin.
        if ("origin" in headers or site != "none" or path == PAGE_PATH) and not _is_address(name):
            return error_reply(403, "host-refused", path, "Open the page by the bridge's IP address, not by a name.")
        return None

    def _refuse_token(self, headers: Headers, path: str) -> Response | None:
        tokens = self._bridge.access_token, self._bridge.operator_token
        if not self._remote or path == PAGE_PATH or any(token.matches(bearer(headers)) for token in tokens):
            return None
        refusal = error_reply(401, "token-required", path, "Send the state folder's access.token as a bearer token.")
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal


async def _read(receive: Receive) -> bytes | None:
    """The body, cut off soon after the limit, or None if it never arrived whole."""
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if len(body) > MAX_BODY_BYTES or not message.get("more_body"):
                    return bytes(body)
    except TimeoutError:
        pass
    return None


def _refuse_body(body: bytes | None, headers: Headers, path: str) -> Response | None:
    if body is None:
        return error_reply(408, "body-incomplete", path, f"The body did not arrive within {BODY_TIMEOUT_S} s.")
    if len(body) > MAX_BODY_BYTES:
        return error_reply(413, "body-too-large", path, f"The body is over the limit of {MAX_BODY_BYTES} bytes.")
    if not body:
        return None
    if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
        return error_reply(415, "content-type-refused", path, "The body must be sent as application/json.")
    try:
        from_json(body)  # unlike the router's parser, it limits nesting and refuses broken text
    except ValueError as error:
        return error_reply(400, f"parse-{body_name(path)}", path, f"The body is not JSON: {error}")
    return None
