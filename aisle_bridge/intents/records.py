"""What the bridge stores and sends, in the form that MoonRobo's client decodes.

That client fails on a null and on an enum value that it does not know, and ignores unknown keys. So absent values
are left out, the `Literal`s that it shares are closed, and everything of our own is a further key.
"""

import unicodedata
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_snake


def _printable(text: str) -> str:
    if not text.isprintable():
        raise ValueError("must hold printable characters only")
    return text


def _readable(text: str) -> str:
    """As `_printable`, but lets in what people's names need: every kind of space, and the two zero-width joiners."""
    if not text.isprintable():
        _printable("".join(c for c in text if c not in "\u200c\u200d" and unicodedata.category(c) != "Zs"))
    return text


def _number_as_text(value: Any) -> Any:
    return repr(value) if isinstance(value, int | float) else value


# An operator reads these before approving, so they cannot hold terminal escapes or reversed text.
Text = Annotated[str, Field(max_length=400), AfterValidator(_readable)]
Id = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
Parameters = Annotated[dict[Id, Annotated[Text, BeforeValidator(_number_as_text)]], Field(max_length=32)]
Millis = Annotated[
    int,
    Field(ge=-(2**63), lt=2**63),
    PlainSerializer(str, return_type=str, when_used="json"),
    WithJsonSchema({"type": "string", "pattern": "^-?[0-9]{1,18}$", "description": "Epoch milliseconds"}),
]

Mode = Literal["read-only", "control-gated"]
BridgeKind = Literal["Sim", "SdkE1", "Ros2", "Mock"]
Decision = Literal["Allow", "Deny", "DryRunRequired", "ApprovalRequired"]
Reason = Literal[
    "Safe",
    "RobotMismatch",
    "BridgeUnavailable",
    "UnsupportedCapability",
    "DisabledCapability",
    "StaleTelemetry",
    "DeveloperGateRequired",
    "InvalidParameter",
    "MotionLimitExceeded",
    "DryRunMissing",
    "ApprovalMissing",
]
ReceiptStatus = Literal["Denied", "WaitingForDryRun", "WaitingForApproval", "ReadyForExecution", "Executed", "Failed"]
POSITION_UNKNOWN = "position-unknown"
"""The one joint error that is no fault: the robot does not measure that joint's position."""


class WireRecord(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    def wire(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_none=True)

    def text(self) -> str:
        return self.model_dump_json(exclude_none=True)


def from_document(data: Any) -> Any:
    """Respells an intent in the protocol document's camelCase. A name given in both spellings stays unknown."""
    if not isinstance(data, dict) or "intentId" not in data:
        return data
    data = _snake_keys(data)
    if isinstance(parameters := data.get("parameters"), dict) and "duration_ms" not in parameters:
        data["parameters"] = {"duration_ms" if key == "durationMs" else key: parameters[key] for key in parameters}
    return data


def _snake_keys(data: dict[str, Any]) -> dict[str, Any]:
    return {key if to_snake(key) in data else to_snake(key): value for key, value in data.items()}


class Requester(WireRecord):
    """Who the caller says it is. Recorded, never trusted."""

    kind: Text = "unknown"
    id: Text = ""


class Intent(WireRecord):
    intent_id: Id
    robot_id: Id
    capability: Id
    parameters: Parameters
    requested_by: Requester = Requester()

    _respell = model_validator(mode="before")(from_document)


class Verdict(WireRecord):
    intent_id: str
    robot_id: str
    capability: str
    decision: Decision
    reason: Reason
    detail: str
    code: str = ""
    """The exact cause, finer than `reason`."""


class EndPose(WireRecord):
    """Where a simulated robot ended, in its own frame at the start of the motion."""

    forward_m: float
    left_m: float
    heading_rad: float
    at_rest: bool
    """False for the pose at the stop command. The receipt is rewritten once the robot stands still."""


class Receipt(WireRecord):
    receipt_id: str
    robot_id: str
    bridge_id: str
    intent: Intent
    verdict: Verdict
    status: ReceiptStatus
    started_at_ms: Millis
    ended_at_ms: Millis | None = None
    telemetry_frame_count: int = 0
    artifact_paths: list[str] = []
    bridge_error: str | None = None
    outcome: str | None = None
    """For a motion: `running` once it is accepted, then `completed` or what cut it short."""
    moved_ms: int | None = None
    """For a motion that has ended: the time from its command to its stop."""
    end_pose: EndPose | None = None
    dry_run_receipt_id: str | None = None
    approval_id: str | None = None


class JointReading(WireRecord):
    name: str
    index: int
    position: float
    velocity: float
    torque: float
    error: str | None = None
    temperature: int | None = None


class ImuReading(WireRecord):
    orientation: tuple[float, float, float, float]
    """A quaternion as x, y, z, w."""
    angular_velocity: tuple[float, float, float]
    linear_acceleration: tuple[float, float, float]


class TelemetryFrame(WireRecord):
    frame_id: Id
    robot_id: str
    bridge_id: str
    captured_at_ms: Millis
    mode: str
    joints: list[JointReading]
    imu: ImuReading | None = None
    operator_input: dict[str, str] = {}
    errors: list[str] = []


class SweptArea(WireRecord):
    """How far a motion reaches from where the robot stands, at any time."""

    ahead_m: float
    behind_m: float
    left_m: float
    right_m: float
    body_radius_m: float | None = None
    """What was added on each side for the robot's body, if the profile gives it."""


class Prediction(WireRecord):
    """What a dry-run expects, in the robot's frame at the start: x forward, y left."""

    method: str
    """`kinematic`, or the name of the simulation that was run."""
    summary: str
    forward_m: float
    left_m: float
    heading_rad: float
    path: list[tuple[float, float, float]] = []
    """Poses along the way: metres forward, metres left and the heading."""
    commanded_path: list[tuple[float, float, float]] = []
    """For a simulation: the path at the commanded speed, which a real robot may follow instead."""
    area: SweptArea | None = None
    figures: dict[str, float] = {}
    """Further results of the method. Each name ends in its unit."""
    hazard: str | None = None
    """Why the motion must not run."""
    artifact_paths: list[str] = []


class Validity(WireRecord):
    """Where and until when a piece of evidence counts."""

    boot: str
    until: float
    """Seconds since `boot`."""
    setup: str
    """The link, the mode and the profile that it was made under."""
    permit: str = ""
    """For an approval: the stop latch's permit. The approval is void once that has changed."""


class DryRun(WireRecord):
    dry_run_receipt_id: str
    source_receipt_id: str
    bridge_id: str
    intent: Intent
    verdict: Verdict
    summary: str
    created_at_ms: Millis
    artifact_paths: list[str] = []
    prediction: Prediction | None = None
    validity: Validity | None = None


class Approval(WireRecord):
    approval_id: str
    dry_run_receipt_id: str
    intent: Intent
    approved_by: Requester
    note: str = ""
    created_at_ms: Millis
    validity: Validity | None = None


class Dispatch(WireRecord):
    dispatch_id: str
    request_id: str
    bridge_id: str
    robot_id: str
    operation: str
    http_method: str
    path: str
    intent_id: str
    receipt_id: str
    status: str
    message: str
    created_at_ms: Millis
    runtime_log_path: str = ""


class ObservationSession(WireRecord):
    session_id: str
    robot_id: str
    bridge_id: str
    requested_by: Requester
    status: Literal["Active", "Stopped"]
    started_at_ms: Millis
    stopped_at_ms: Millis | None = None
    telemetry_frame_count: int = 0
    latest_frame_id: str | None = None
    receipt_id: str
    artifact_paths: list[str] = []


class Health(WireRecord):
    bridge_id: str
    status: str
    """`ok`, or the code of what is wrong with the link or of a stop that has not been delivered."""
    mode: str
    robot_id: str
    last_telemetry_age_ms: int | None = None
    capabilities_hash: str
    detail: str
    link: str
    stop_latched: bool
    moving: bool


class RequestInfo(WireRecord):
    """What HTTP or ROS knows of a request, apart from its intent. Empty means not given."""

    request_id: str = ""
    receipt_id: str = ""
    dry_run_id: str = ""
    approval_id: str = ""
    name_ms: int | None = None
    """The caller's clock. MoonRobo's callers derive evidence ids from it, so it goes into names, and nowhere else."""
    method: str = ""
    path: str = ""
