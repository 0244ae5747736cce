"""The envelopes of HTTP requests and replies. The records inside them are in `intents.records`."""

from typing import Any, Literal

from fastapi import Response
from pydantic import model_validator

from aisle_bridge.intents.profile import Capability
from aisle_bridge.intents.records import (
    Approval,
    BridgeKind,
    Dispatch,
    DryRun,
    Health,
    Id,
    Intent,
    Millis,
    ObservationSession,
    Parameters,
    Receipt,
    Requester,
    TelemetryFrame,
    Text,
    Verdict,
    WireRecord,
    from_document,
)

Operation = Literal[
    "Contract",
    "Health",
    "Metadata",
    "Capabilities",
    "LatestTelemetry",
    "StartObserve",
    "StopSession",
    "DryRunIntent",
    "ExecuteIntent",
    "EmergencyStop",
]


def send(record: WireRecord, status: int = 200) -> Response:
    return Response(record.text(), status, media_type="application/json")


class ErrorReply(WireRecord):
    code: str
    path: str
    message: str
    cause: str | None = None
    """The bridge's exact code, where the protocol fixes a coarser one as `code`."""
    receipt: Receipt | None = None


def error_reply(status: int, code: str, path: str, message: str, **more: Any) -> Response:
    return send(ErrorReply(code=code, path=path, message=message, **more), status)


class BridgeRequest(WireRecord):
    request_id: Text
    bridge_id: Text
    robot_id: Text
    operation: Operation
    issued_at_ms: Millis = 0
    session_id: Id | None = None
    intent: Intent | None = None
    parameters: Parameters = {}  # noqa: RUF012


class StopRequest(WireRecord):
    """Every field is optional, and so is the body."""

    request_id: Text = ""
    bridge_id: Text = ""
    robot_id: Text = ""
    operation: Operation = "EmergencyStop"


class Metadata(WireRecord):
    bridge_id: str
    kind: BridgeKind
    label: str
    protocol_version: int = 1
    read_only: bool


class BridgeResponse(WireRecord):
    request_id: str
    bridge_id: str
    robot_id: str
    operation: Operation
    session_id: str | None = None
    status: Literal["Accepted", "Rejected", "Error"]
    message: str
    code: str | None = None
    """Why it was not accepted."""
    health: Health | None = None
    metadata: Metadata | None = None
    capabilities: tuple[Capability, ...] = ()
    telemetry: TelemetryFrame | None = None
    receipt: Receipt | None = None
    dry_run: DryRun | None = None
    repeated: bool | None = None
    errors: tuple[str, ...] = ()


class RouteAddress(WireRecord):
    http_method: str
    path: str


class Route(WireRecord):
    operation: Operation
    route: RouteAddress
    mutates_bridge_state: bool
    requires_intent: bool
    requires_session: bool
    can_move_hardware: bool
    enabled: bool


class BridgeContract(WireRecord):
    protocol_version: int = 1
    bridge_id: str
    robot_id: str
    kind: BridgeKind
    read_only: bool
    routes: list[Route]


class Submission(WireRecord):
    """`now_ms` only names evidence. A `developer_gate` or `telemetry_age_ms` is ignored: the bridge decides both."""

    intent_id: Id
    robot_id: Id | Literal[""] = ""
    capability: Id
    parameters: Parameters
    requester: Requester = Requester()
    receipt_id: Text = ""
    now_ms: Millis | None = None
    approval_id: Text = ""
    dry_run_receipt_id: Text = ""
    note: Text = ""

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, data: Any) -> Any:
        data = from_document(data)
        return (
            {"requester": data["requested_by"], **data} if isinstance(data, dict) and "requested_by" in data else data
        )


class IntentResult(WireRecord):
    intent: Intent
    verdict: Verdict
    receipt: Receipt
    next_action: Literal["Execute", "CollectDryRun", "RequestApproval", "Stop"]


class StopEvent(WireRecord):
    request_id: str
    now_ms: Millis


class HostResponse(WireRecord):
    """Each `*_path` is where `aisle bridge export` puts that record."""

    persisted: bool
    message: str
    receipt_path: str
    receipt: Receipt
    result: IntentResult
    repeated: bool | None = None
    dry_run_path: str | None = None
    dry_run: DryRun | None = None
    approval_path: str | None = None
    approval: Approval | None = None
    dispatch_path: str | None = None
    bridge_dispatch: Dispatch | None = None
    bridge_request: BridgeRequest | None = None
    bridge_response: BridgeResponse | None = None
    event: StopEvent | None = None
    observation_path: str | None = None
    telemetry_path: str | None = None
    session: ObservationSession | None = None


class SignedRequest(WireRecord):
    requester: Requester = Requester()


class SessionStop(SignedRequest):
    """The bridge counts a session's frames itself, and ignores the caller's count."""

    receipt_id: Text = ""


class SessionStart(SessionStop):
    session_id: Id


class FrameStored(WireRecord):
    persisted: bool = True
    observation_path: str
    telemetry_path: str
    session: ObservationSession
    frame: TelemetryFrame


class IntentRecords(WireRecord):
    """The newest records of one intent id."""

    dry_run: DryRun | None = None
    approval: Approval | None = None
    execution: Receipt | None = None


class Receipts(WireRecord):
    receipts: list[Receipt]
