"""The sidecar routes, in the form that MoonRobo's stock client needs: a refusal is 200 with status Rejected."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BeforeValidator

from aisle_bridge.http.document import frame_document, health_document
from aisle_bridge.http.messages import (
    BridgeContract,
    BridgeRequest,
    BridgeResponse,
    Metadata,
    Operation,
    Route,
    RouteAddress,
    StopRequest,
    send,
)
from aisle_bridge.http.stopping import STOP_BODY, record_stop
from aisle_bridge.intents.dispatcher import BridgeAnswer
from aisle_bridge.intents.records import Requester, RequestInfo
from aisle_bridge.intents.refusals import Refusal
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.sessions import SessionRefusal

PATHS: dict[Operation, str] = {
    "Contract": "/contract",
    "Health": "/health",
    "Metadata": "/metadata",
    "Capabilities": "/capabilities",
    "LatestTelemetry": "/telemetry/latest",
    "StartObserve": "/sessions/observe",
    "StopSession": "/sessions/{id}/stop",
    "DryRunIntent": "/intents/dry-run",
    "ExecuteIntent": "/intents/execute",
    "EmergencyStop": "/emergency/stop",
}
SESSIONS, INTENTS, MOVING = (
    ("StartObserve", "StopSession"),
    ("DryRunIntent", "ExecuteIntent"),
    ("ExecuteIntent", "EmergencyStop"),
)
LINK_FAILURES = ("link-failed", "stop-undelivered")
Form = Annotated[Literal["wire", "document"], Query(description="`document` gives the bare camelCase object.")]


def respond(bridge: IntentBridge, operation: Operation, message: str, **more: Any) -> BridgeResponse:
    ours: dict[str, Any] = {
        "request_id": f"request-{operation.lower()}-{bridge.clock.wall_ms()}",
        "bridge_id": bridge.profile.bridge.id,
        "robot_id": bridge.profile.id,
        "status": "Accepted",
    }
    return BridgeResponse(operation=operation, message=message, **(ours | more))


def respond_with(bridge: IntentBridge, operation: Operation, answer: BridgeAnswer, **more: Any) -> BridgeResponse:
    if error := answer.error:
        failed = error.code in LINK_FAILURES and not answer.repeated
        more |= {"status": "Error" if failed else "Rejected", "code": error.code, "errors": (str(error),)}
    found = {"receipt": answer.receipt, "telemetry": answer.frame, "dry_run": answer.dry_run}
    return respond(bridge, operation, answer.message, repeated=answer.repeated or None, **found, **more)


def sidecar_routes(bridge: IntentBridge) -> APIRouter:
    profile, read_only = bridge.profile, bridge.mode == "read-only" or bool(bridge.link.cannot_command)
    router = APIRouter(tags=["sidecar"])

    def echo(asked: BridgeRequest | StopRequest) -> dict[str, Any]:
        given = asked.model_dump(include={"request_id", "bridge_id", "robot_id", "session_id"})
        return {key: value for key, value in given.items() if value}

    def reject(asked: BridgeRequest | StopRequest, code: str, message: str, **more: Any) -> Response:
        status = "Rejected" if code == "operation-mismatch" else "Error"
        more |= {"status": status, "code": code, "errors": (message,)}
        return send(respond(bridge, asked.operation, message, **echo(asked), **more), 400)

    def address_mismatch(asked: BridgeRequest | StopRequest, operation: Operation) -> tuple[str, str] | None:
        if asked.operation != operation:
            return "operation-mismatch", f"This route serves {operation}, not {asked.operation}."
        if asked.bridge_id not in ("", profile.bridge.id):
            return "bridge-mismatch", f"This is bridge '{profile.bridge.id}', not '{asked.bridge_id}'."
        if asked.robot_id not in ("", profile.id):
            return "robot-mismatch", f"This bridge serves '{profile.id}', not '{asked.robot_id}'."
        return None

    def reply(asked: BridgeRequest | StopRequest, answer: BridgeAnswer) -> Response:
        response = respond_with(bridge, asked.operation, answer, **echo(asked))
        return send(response, 500 if response.status == "Error" else 200)

    def decide(asked: BridgeRequest, operation: Operation) -> Response:
        if wrong := address_mismatch(asked, operation):
            return reject(asked, *wrong)
        if (intent := asked.intent) is None:
            return reject(asked, "missing-intent", "The request holds no intent.")
        call = RequestInfo(
            request_id=asked.request_id,
            dry_run_id=asked.parameters.get("dry_run_receipt_id", ""),
            approval_id=asked.parameters.get("approval_id", ""),
            method="POST",
            path=PATHS[operation],
        )
        if intent.robot_id != profile.id or profile.capability(intent.capability) is None:
            denied = bridge.evaluate(intent, call)
            if denied.error:
                return reject(asked, denied.error.code, denied.message, receipt=denied.receipt)
        return reply(asked, (bridge.execute if operation == "ExecuteIntent" else bridge.dry_run)(intent, call))

    def observe(asked: BridgeRequest, operation: Operation, path_id: str | None = None) -> Response:
        by, wrong = Requester(kind="http", id=asked.request_id), address_mismatch(asked, operation)
        if not wrong and asked.session_id is None:
            wrong = "missing-session", "The request holds no session_id."
        if not wrong and path_id not in (None, asked.session_id):
            wrong = "session-mismatch", "The path and session_id name different sessions."
        session_id = asked.session_id or ""
        if wrong:
            step = "start" if operation == "StartObserve" else "stop"
            return reject(asked, *wrong, receipt=bridge.sessions.refuse(session_id, step, by, Refusal(*wrong)))
        try:
            if operation == "StartObserve":
                session, receipt = bridge.sessions.start(session_id, by, record=True)
            else:
                session, receipt = bridge.sessions.stop(session_id, by)
        except SessionRefusal as refusal:
            return reply(asked, BridgeAnswer(receipt=refusal.receipt, message=str(refusal), error=refusal))
        return reply(asked, BridgeAnswer(receipt=receipt, message=f"The session is {session.status.lower()}."))

    def enveloping(operation: Operation) -> BeforeValidator:
        """Lets a bare intent in the document's form stand for its request."""
        ours = {"request_id": "", "bridge_id": "", "robot_id": "", "operation": operation}
        return BeforeValidator(
            lambda data: ours | {"intent": data} if isinstance(data, dict) and "intentId" in data else data
        )

    @router.get(PATHS["LatestTelemetry"], response_model=BridgeResponse | dict[str, Any])
    async def telemetry(form: Form = "wire") -> Response:
        """The latest frame, with the vendor's errors."""
        if (frame := bridge.link.frame()) is None:
            message = "No telemetry has arrived from the robot."
            return send(respond(bridge, "LatestTelemetry", message, status="Rejected", code="no-telemetry"))
        if form == "document":
            return JSONResponse(frame_document(frame))
        return send(respond(bridge, "LatestTelemetry", "The latest frame.", telemetry=frame))

    @router.get(PATHS["Health"], response_model=BridgeResponse | dict[str, Any])
    async def health(form: Form = "wire") -> Response:
        """The state of the link and of the stop latch."""
        if form == "document":
            return JSONResponse(health_document(bridge))
        found = bridge.health()
        return send(respond(bridge, "Health", found.detail or "The bridge is healthy.", health=found))

    @router.get(PATHS["Contract"], response_model=BridgeContract)
    async def contract() -> Response:
        """What a caller may ask of this bridge."""
        routes = [
            Route(
                operation=operation,
                route=RouteAddress(
                    http_method="POST" if operation in SESSIONS + INTENTS + MOVING else "GET", path=path
                ),
                mutates_bridge_state=operation in SESSIONS + INTENTS + MOVING,
                requires_intent=operation in INTENTS,
                requires_session=operation in SESSIONS,
                can_move_hardware=operation in MOVING,
                enabled=not (read_only and operation in MOVING),
            )
            for operation, path in PATHS.items()
        ]
        names: dict[str, Any] = {"bridge_id": profile.bridge.id, "robot_id": profile.id}
        return send(BridgeContract(kind=bridge.link.kind, read_only=read_only, routes=routes, **names))

    @router.get(PATHS["Metadata"], response_model=BridgeResponse)
    async def metadata() -> Response:
        label = f"aisle_bridge, {bridge.link.name} link"
        found = Metadata(bridge_id=profile.bridge.id, kind=bridge.link.kind, label=label, read_only=read_only)
        return send(respond(bridge, "Metadata", "The bridge's metadata.", metadata=found))

    @router.get(PATHS["Capabilities"], response_model=BridgeResponse)
    async def capabilities() -> Response:
        return send(respond(bridge, "Capabilities", "The profile's capabilities.", capabilities=bridge.capabilities()))

    @router.post(PATHS["StartObserve"], response_model=BridgeResponse)
    def start_recording(asked: BridgeRequest) -> Response:
        """Records telemetry at 10 Hz under `session_id`."""
        return observe(asked, "StartObserve")

    @router.post("/sessions/{session_id:path}/stop", response_model=BridgeResponse)
    def stop_recording(session_id: str, asked: BridgeRequest) -> Response:
        return observe(asked, "StopSession", session_id)

    @router.post(PATHS["DryRunIntent"], response_model=BridgeResponse)
    def dry_run(asked: Annotated[BridgeRequest, enveloping("DryRunIntent")]) -> Response:
        """Tries the intent without the robot, and stores the result as evidence."""
        return decide(asked, "DryRunIntent")

    @router.post(PATHS["ExecuteIntent"], response_model=BridgeResponse)
    def execute(asked: Annotated[BridgeRequest, enveloping("ExecuteIntent")]) -> Response:
        """Starts an approved motion, once for each intent id."""
        return decide(asked, "ExecuteIntent")

    @router.post(PATHS["EmergencyStop"], response_model=BridgeResponse, openapi_extra=STOP_BODY)
    async def emergency_stop(request: Request) -> Response:
        """Stops the robot and latches, whatever the body holds."""
        answer, asked = await record_stop(bridge, request)
        if isinstance(asked, Response):
            return asked
        if wrong := address_mismatch(asked, "EmergencyStop"):
            return reject(asked, wrong[0], f"{wrong[1]} Its own robot: {answer.message}", receipt=answer.receipt)
        return reply(asked, answer)

    return router
