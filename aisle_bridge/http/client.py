"""The operator's side of the HTTP API. It imports little, so that a stop from the command line is quick."""

import json
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import urlencode, urlsplit

from aisle_bridge.intents.refusals import BridgeError

CONNECTIONS = {"http": HTTPConnection, "https": HTTPSConnection}
TIMEOUT_S = 30


class BridgeClient:
    """Follows no proxy and no redirect, so that a token goes only where it was sent."""

    def __init__(self, url: str, token: str = "") -> None:
        self.url = url if "://" in url else f"http://{url}"
        self._headers = {"content-type": "application/json"} | ({"authorization": f"Bearer {token}"} if token else {})
        if not (token.isascii() and token.isprintable()):
            raise BridgeError("bad-token", "The token must be one line of plain ASCII.")

    def get(self, path: str, **query: str) -> dict[str, Any]:
        return self._call("GET", f"{path}?{urlencode(query)}")

    def post(self, path: str, body: dict[str, Any], timeout_s: float = TIMEOUT_S) -> dict[str, Any]:
        return self._call("POST", path, json.dumps(body).encode(), timeout_s)

    def _call(self, method: str, path: str, body: bytes | None = None, timeout_s: float = TIMEOUT_S) -> dict[str, Any]:
        try:
            url = urlsplit(self.url)
            if url.scheme not in CONNECTIONS:
                raise ValueError("the address must start with http:// or https://")
            with closing(CONNECTIONS[url.scheme](url.netloc, timeout=timeout_s)) as connection:
                connection.request(method, url.path.rstrip("/") + path, body, self._headers)
                response = connection.getresponse()
                reply = dict(json.load(response))
        except (OSError, HTTPException, TypeError, ValueError) as error:
            raise BridgeError("unreachable", f"No bridge answered at {self.url}: {error}") from error
        if response.status != 200:
            code = reply.get("cause") or reply.get("code", "http-error")
            raise BridgeError(code, reply.get("message", f"{self.url} answered with HTTP {response.status}."))
        return reply
