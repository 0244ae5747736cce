"""The operator's side of the HTTP API. It imports little, so that a stop from the command line is quick."""

from typing import Any

import httpx

from aisle_bridge.intents.refusals import BridgeError


class Client:
    def __init__(self, url: str, token: str = "") -> None:
        self.url = url
        headers = {"authorization": f"Bearer {token}"} if token else {}
        # The environment's proxy must not see a token, and loading certificates would delay a plain HTTP stop.
        self._http = httpx.Client(headers=headers, trust_env=False, timeout=30, verify=url.lower().startswith("https"))

    def get(self, path: str, **query: str) -> dict[str, Any]:
        return self._call("GET", path, params=query)

    def post(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return self._call("POST", path, json=body)

    def _call(self, method: str, path: str, **options: Any) -> dict[str, Any]:
        try:
            response = self._http.request(method, self.url.rstrip("/") + path, **options)
            reply: dict[str, Any] = response.json()
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
            raise BridgeError("unreachable", f"No bridge answered at {self.url}: {error}") from error
        if response.is_error:
            raise BridgeError(
                reply.get("cause") or reply.get("code", "http-error"), reply.get("message", response.text)
            )
        return reply
