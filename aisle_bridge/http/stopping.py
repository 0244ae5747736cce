"""What the two stop routes share. By the time that they run, the guard has already stopped the robot."""

from typing import Any

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from pydantic import ValidationError

from aisle_bridge.http.guard import body_name
from aisle_bridge.http.messages import StopRequest, error_reply
from aisle_bridge.intents.dispatcher import BridgeAnswer
from aisle_bridge.intents.records import Requester, RequestInfo
from aisle_bridge.intents.refusals import explain
from aisle_bridge.intents.service import IntentBridge

STOP_BODY: dict[str, Any] = {
    "requestBody": {"content": {"application/json": {"schema": StopRequest.model_json_schema()}}}
}


async def record_stop(bridge: IntentBridge, request: Request) -> tuple[BridgeAnswer, StopRequest | Response]:
    """The stop's answer, and its request or else the reply to a body that made no sense."""
    path, failure = request.url.path, None
    try:
        asked = StopRequest.model_validate_json(await request.body() or b"{}")
    except ValidationError as error:
        asked, failure = StopRequest(), error
    by = Requester(kind="http", id=request.client.host if request.client else "")
    call = RequestInfo(request_id=asked.request_id, method="POST", path=path)
    # A limiter of its own: the shared threads may all be busy with dry-runs.
    answer = await to_thread.run_sync(bridge.stop, by, call, limiter=CapacityLimiter(1))
    if failure is None:
        return answer, asked
    stage = "parse" if failure.errors()[0]["type"] == "json_invalid" else "decode"
    message = f"{answer.message} The body was not understood: {explain(failure)}"
    return answer, error_reply(400, f"{stage}-{body_name(path)}", path, message, receipt=answer.receipt)
