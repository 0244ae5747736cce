"""The ROS services of the intent bridge."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs.srv import SetBool, Trigger

from aisle_bridge.intents.dispatcher import BridgeAnswer
from aisle_bridge.intents.one_time_codes import OneTimeCode
from aisle_bridge.intents.records import RequestInfo, Text
from aisle_bridge.intents.refusals import BridgeError, Refusal, explain
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.ros.intents.messages import read_intent, receipt_message, requester
from aisle_bridge.ros.intents.parameters import name_parameters
from aisle_bridge.srv import ApproveIntent, GetHealth, GetReceipt, ReleaseStop, SubmitIntent

MAX_WAITING = 64
log = logging.getLogger(__name__)

type ServiceReply = dict[str, Any]
"""A response's fields. Those that its type lacks are dropped, and `success` follows from `code`."""

type ServiceHandler = Callable[[IntentBridge, Any, RequestInfo], ServiceReply]


class IntentServices:
    """The services exist for the node's whole life, so that a caller is told `unconfigured` and not left waiting.

    The executor's one thread only takes requests and halts the robot. All that can block runs on other threads, so a
    stop waits for no dry-run and no disk.
    """

    def __init__(self, node: Node) -> None:
        self.bridge: IntentBridge | None = None
        self._node, self._url, self._waiting, self._session = node, "", 0, ""
        self._workers = ThreadPoolExecutor(MAX_WAITING, "request")
        self._stop_recorder = ThreadPoolExecutor(4, "stop")
        # Requests that arrive together are taken in this order, so a release never undoes a stop that came with it.
        services = [(ReleaseStop, "release", self._release), (Trigger, "emergency_stop", self._stop)]
        services += [
            (kind, name, partial(self._serve, name, handler))
            for kind, name, handler in (
                (SubmitIntent, "evaluate", partial(_submit, IntentBridge.evaluate)),
                (SubmitIntent, "dry_run", partial(_submit, IntentBridge.dry_run)),
                (ApproveIntent, "approve", _approve),
                (SubmitIntent, "execute", partial(_submit, IntentBridge.execute)),
                (GetReceipt, "get_receipt", _receipt),
                (GetHealth, "get_health", self._health),
                (SetBool, "observe", self._observe),
            )
        ]
        group = ReentrantCallbackGroup()
        for kind, name, callback in services:
            node.create_service(kind, f"~/{name}", callback, callback_group=group)

    @contextmanager
    def opened(self, bridge: IntentBridge, url: str) -> Iterator[None]:
        """Serves `bridge`, whose HTTP server is at `url`."""
        self.bridge, self._url = bridge, url
        try:
            yield
        finally:
            self.bridge = None

    def close(self) -> None:
        self._stop_recorder.shutdown()
        self._workers.shutdown(cancel_futures=True)

    async def _stop(self, request: Any, response: Any) -> Any:
        if self.bridge:
            self.bridge.halt()
        return await self._answer(self._stop_recorder, "emergency_stop", _record_stop, request, response)

    async def _release(self, request: Any, response: Any) -> Any:
        stops_seen = self.bridge.latch.stops if self.bridge else 0

        def release(bridge: IntentBridge, request: Any, call: RequestInfo) -> ServiceReply:
            return _reply(bridge.release(requester(request.requester), OneTimeCode(request.operator_code), stops_seen))

        return await self._serve("release", release, request, response)

    async def _serve(self, name: str, handler: ServiceHandler, request: Any, response: Any) -> Any:
        if self._waiting >= MAX_WAITING:
            return _fill(response, {"code": "busy", "message": f"{MAX_WAITING} requests are already waiting."})
        self._waiting += 1
        try:
            return await self._answer(self._workers, name, handler, request, response)
        finally:
            self._waiting -= 1

    async def _answer(
        self, pool: ThreadPoolExecutor, name: str, handler: ServiceHandler, request: Any, response: Any
    ) -> Any:
        call = RequestInfo(method="ROS", path=f"{self._node.get_fully_qualified_name()}/{name}")
        bridge, executor, done = self.bridge, self._node.executor, Future()

        def work() -> None:
            done.set_result(_attempt(handler, bridge, request, call))
            executor.wake()

        pool.submit(work)
        return _fill(response, await done)

    def _health(self, bridge: IntentBridge, request: Any, call: RequestInfo) -> ServiceReply:
        health = bridge.health()
        age_ms = health.last_telemetry_age_ms
        return health.model_dump() | {
            "code": health.status,
            "message": health.detail,
            "telemetry_age_ms": -1 if age_ms is None else age_ms,
            "capabilities": [each.id for each in bridge.capabilities() if each.enabled],
            "url": self._url,
        }

    def _observe(self, bridge: IntentBridge, request: Any, call: RequestInfo) -> ServiceReply:
        if not request.data:
            session, _ = bridge.sessions.stop(self._session, requester(""))
        elif bridge.sessions.is_recording(self._session):
            raise Refusal("observation-not-allowed", f"Session '{self._session}' is still recording.")
        else:
            session, _ = bridge.sessions.start(f"ros-{bridge.clock.wall_ms()}", requester(""), record=True)
            self._session = session.session_id
        return {"code": "ok", "message": session.session_id}


def _submit(
    step: Callable[[IntentBridge, Any, RequestInfo], BridgeAnswer],
    bridge: IntentBridge,
    request: Any,
    call: RequestInfo,
) -> ServiceReply:
    return _reply(step(bridge, read_intent(request.intent, bridge.profile.id), call))


def _approve(bridge: IntentBridge, request: Any, call: RequestInfo) -> ServiceReply:
    note = TypeAdapter(Text).validate_python(request.note)
    intent = read_intent(request.intent, bridge.profile.id)
    return _reply(bridge.approve(intent, call, OneTimeCode(request.operator_code), note))


def _record_stop(bridge: IntentBridge, request: Any, call: RequestInfo) -> ServiceReply:
    return _reply(bridge.stop(requester(""), call))


def _receipt(bridge: IntentBridge, request: Any, call: RequestInfo) -> ServiceReply:
    intent_id = request.intent_id
    receipt = intent_id and (bridge.execution(intent_id) or next(iter(bridge.ledger.receipts(1, intent_id)), None))
    if not receipt:
        raise Refusal("unknown-intent", f"There is no receipt of '{intent_id[:200]}'.")
    message = receipt.bridge_error or receipt.outcome or receipt.verdict.detail
    return {"code": "ok", "message": message, "receipt": receipt_message(receipt)}


def _reply(answer: BridgeAnswer) -> ServiceReply:
    reply = {
        "code": answer.error.code if answer.error else "ok",
        "message": answer.message,
        "receipt": receipt_message(answer.receipt),
        "repeated": answer.repeated,
    }
    if answer.dry_run and (prediction := answer.dry_run.prediction):
        reply |= {"prediction_method": prediction.method, **prediction.model_dump()}
    return reply


def _attempt(handler: ServiceHandler, bridge: IntentBridge | None, request: Any, call: RequestInfo) -> ServiceReply:
    """Never raises: an exception in a service would end the executor, and the stop service with it."""
    if bridge is None:
        return {"code": "unconfigured", "message": "The node is not configured, so it has no link to a robot."}
    try:
        return handler(bridge, request, call)
    except BridgeError as error:
        return {"code": error.code, "message": str(error)}
    except ValidationError as error:
        return {"code": "invalid-request", "message": explain(error)}
    except Exception as error:
        log.exception("%s failed", call.path)
        return {"code": "internal-error", "message": repr(error)}


def _fill(response: Any, reply: ServiceReply) -> Any:
    for name, value in (
        reply | {"success": reply["code"] == "ok", "message": name_parameters(reply["message"])}
    ).items():
        if hasattr(response, name):
            setattr(response, name, value)
    return response
