"""The host API under /api: the evidence steps, observation sessions, the stop and its release."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.security import HTTPBearer

from aisle_bridge.http.guard import STOP_PATHS, bearer
from aisle_bridge.http.messages import (
    BridgeRequest,
    FrameStored,
    HostResponse,
    IntentRecords,
    IntentResult,
    Operation,
    Receipts,
    SessionStart,
    SessionStop,
    SignedRequest,
    StopEvent,
    Submission,
    error_reply,
    send,
)
from aisle_bridge.http.sidecar import LINK_FAILURES, respond, respond_with
from aisle_bridge.http.stopping import STOP_BODY, record_stop
from aisle_bridge.intents.dispatcher import BridgeAnswer
from aisle_bridge.intents.ledger import APPROVAL, DRY_RUN
from aisle_bridge.intents.moonrobo_files import export_path
from aisle_bridge.intents.records import Intent, ObservationSession, Receipt, RequestInfo, TelemetryFrame
from aisle_bridge.intents.service import IntentBridge

NEXT_ACTIONS = {
    "WaitingForDryRun": "CollectDryRun",
    "WaitingForApproval": "RequestApproval",
    "ReadyForExecution": "Execute",
}
# The codes that the protocol lets through, with their HTTP status. Any other takes the route's own code.
PASSED_ON = {
    "missing-dry-run": 400,
    "dry-run-mismatch": 400,
    "missing-approval": 400,
    "approval-mismatch": 400,
    "operator-token-required": 403,
    "storage-failed": 500,
    **dict.fromkeys(LINK_FAILURES, 502),
}
OPERATOR = [Depends(HTTPBearer(auto_error=False, scheme_name="operator", description="The file operator.token."))]


def host_routes(bridge: IntentBridge) -> APIRouter:
    router = APIRouter(prefix="/api", tags=["host"])

    def unpack(submission: Submission, request: Request) -> tuple[Intent, RequestInfo]:
        intent = Intent(
            intent_id=submission.intent_id,
            robot_id=submission.robot_id or bridge.profile.id,
            capability=submission.capability,
            parameters=submission.parameters,
            requested_by=submission.requester,
        )
        call = RequestInfo(
            receipt_id=submission.receipt_id,
            dry_run_id=submission.dry_run_receipt_id,
            approval_id=submission.approval_id,
            name_ms=submission.now_ms,
            method="POST",
            path=request.scope["path"],
        )
        return intent, call

    def reply(answer: BridgeAnswer, request: Request, refused_as: str = "", **more: Any) -> Response:
        if (error := answer.error) and not answer.repeated:
            code = error.code if error.code in PASSED_ON else refused_as or error.code
            found = {"cause": error.code, "receipt": answer.receipt}
            return error_reply(PASSED_ON.get(code, 400), code, request.scope["path"], answer.message, **found)
        return send(_response(bridge, answer, **more))

    def observed(session: ObservationSession, receipt: Receipt, operation: Operation) -> Response:
        answer = BridgeAnswer(receipt=receipt, message=f"The session is {session.status.lower()}.")
        response = respond(bridge, operation, answer.message, session_id=session.session_id, receipt=receipt)
        return send(_response(bridge, answer, bridge_response=response, **_session_fields(session)))

    @router.post("/intents/evaluate", response_model=HostResponse)
    def evaluate(submission: Submission, request: Request) -> Response:
        """The verdict on an intent now. A denial is 200."""
        answer = bridge.evaluate(*unpack(submission, request))
        return send(_response(bridge, answer)) if answer.stored else _unstored(request)

    @router.post("/intents/dry-run", response_model=HostResponse)
    def collect_dry_run(submission: Submission, request: Request) -> Response:
        return reply(bridge.dry_run(*unpack(submission, request)), request, "dry-run-not-required")

    @router.post("/intents/approve", response_model=HostResponse, dependencies=OPERATOR)
    def approve(submission: Submission, request: Request) -> Response:
        """Approves exactly the intent of a dry-run."""
        answer = bridge.approve(*unpack(submission, request), bearer(request.headers), submission.note)
        expired = answer.error and answer.error.code == "dry-run-expired"
        return reply(answer, request, "missing-dry-run" if expired else "approval-not-required")

    @router.post("/intents/refuse", response_model=HostResponse, dependencies=OPERATOR)
    def refuse(submission: Submission, request: Request) -> Response:
        """Refuses an intent id for good, even if it was approved."""
        return reply(bridge.refuse(*unpack(submission, request), bearer(request.headers), submission.note), request)

    @router.post("/intents/execute", response_model=HostResponse)
    def execute_submission(submission: Submission, request: Request) -> Response:
        return reply(bridge.execute(*unpack(submission, request)), request, "not-ready-for-execution")

    @router.get("/intents", response_model=IntentRecords)
    def intent_records(intent_id: str) -> Response:
        """What is stored about an intent, including how its motion ended."""
        dry_run, approval = bridge.ledger.latest(DRY_RUN, intent_id), bridge.ledger.latest(APPROVAL, intent_id)
        return send(IntentRecords(dry_run=dry_run, approval=approval, execution=bridge.execution(intent_id)))

    @router.get("/receipts", response_model=Receipts)
    def receipts(limit: Annotated[int, Query(ge=1, le=1000)] = 20, intent_id: str = "") -> Response:
        """The newest receipts, newest first."""
        return send(Receipts(receipts=bridge.ledger.receipts(limit, intent_id)))

    @router.post("/sessions/observe", response_model=HostResponse)
    def start_session(asked: SessionStart) -> Response:
        """Opens a session with the current frame. The caller adds the others."""
        started = bridge.sessions.start(asked.session_id, asked.requester, asked.receipt_id, record=False)
        return observed(*started, "StartObserve")

    @router.post("/sessions/{session_id:path}/stop", response_model=HostResponse)
    def stop_session(session_id: str, asked: SessionStop) -> Response:
        return observed(*bridge.sessions.stop(session_id, asked.requester, asked.receipt_id), "StopSession")

    @router.post("/sessions/{session_id:path}/frames", response_model=FrameStored)
    def add_frame(session_id: str, frame: TelemetryFrame) -> Response:
        return send(FrameStored(frame=frame, **_session_fields(bridge.sessions.add(session_id, frame))))

    @router.post(STOP_PATHS[1].removeprefix("/api"), response_model=HostResponse, openapi_extra=STOP_BODY)
    async def runtime_stop(request: Request) -> Response:
        """Stops the robot and latches, whatever the body holds."""
        answer, asked = await record_stop(bridge, request)
        if isinstance(asked, Response):
            return asked
        if answer.error or answer.dispatch is None:
            code = answer.receipt.outcome or answer.receipt.verdict.code
            return error_reply(
                502 if answer.dispatch else 409, code, STOP_PATHS[1], answer.message, receipt=answer.receipt
            )
        event = StopEvent(request_id=answer.dispatch.request_id, now_ms=answer.dispatch.created_at_ms)
        return reply(answer, request, event=event)

    @router.post("/runtime/release", response_model=HostResponse, dependencies=OPERATOR)
    def release(request: Request, asked: SignedRequest = SignedRequest()) -> Response:  # noqa: B008
        """Releases the emergency stop."""
        return reply(bridge.release(asked.requester, bearer(request.headers), request.state.stops_seen), request)

    return router


def _response(bridge: IntentBridge, answer: BridgeAnswer, **more: Any) -> HostResponse:
    receipt = answer.receipt
    if dry_run := answer.dry_run:
        more |= {"dry_run": dry_run, "dry_run_path": export_path("dry-run", dry_run.dry_run_receipt_id)}
    if approval := answer.approval:
        more |= {"approval": approval, "approval_path": export_path("approval", approval.approval_id)}
    if dispatch := answer.dispatch:
        names = dispatch.model_dump(include={"request_id", "bridge_id", "robot_id", "operation"})
        asked = BridgeRequest(issued_at_ms=dispatch.created_at_ms, intent=receipt.intent, **names)
        more |= {
            "dispatch_path": export_path("dispatch", dispatch.dispatch_id),
            "bridge_dispatch": dispatch,
            "bridge_request": asked,
            "bridge_response": respond_with(bridge, asked.operation, answer, request_id=asked.request_id),
        }
    result = {"intent": receipt.intent, "verdict": receipt.verdict, "receipt": receipt}
    return HostResponse(
        persisted=answer.stored,
        message=answer.message,
        receipt_path=export_path("receipt", receipt.receipt_id),
        receipt=receipt,
        result=IntentResult.model_validate(result | {"next_action": NEXT_ACTIONS.get(receipt.status, "Stop")}),
        repeated=answer.repeated or None,
        **more,
    )


def _session_fields(session: ObservationSession) -> dict[str, Any]:
    frame_id, name = session.latest_frame_id, session.session_id
    return {
        "session": session,
        "observation_path": export_path("observation", name),
        "telemetry_path": export_path("frame", frame_id, name) if frame_id else "",
    }


def _unstored(request: Request) -> Response:
    return error_reply(500, "storage-failed", request.scope["path"], "The ledger could not store the receipt.")
