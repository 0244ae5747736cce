"""The safety gate: the rules that an intent must pass, in order. Evidence is checked after them."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

from aisle_bridge.errors import suggest
from aisle_bridge.intents.links.interface import Motion, MotionEnd, RobotLink
from aisle_bridge.intents.profile import ALLOWLIST, STOP, Limits, Profile
from aisle_bridge.intents.records import (
    POSITION_UNKNOWN,
    Decision,
    Intent,
    Reason,
    Receipt,
    ReceiptStatus,
    TelemetryFrame,
    Verdict,
)
from aisle_bridge.intents.refusals import BridgeError, LinkError, Refusal
from aisle_bridge.tilt import tilt_deg

DEFAULT_DURATION_MS = {"walk": 1000, "run": 800}
PARAMETERS = ("x", "yaw", "duration_ms")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_INTEGER = re.compile(r"[+-]?[0-9]+")

# The protocol's reasons are a closed set, so each of our codes takes the nearest. The rest are BridgeUnavailable.
_REASONS: dict[str, Reason] = {
    "safe": "Safe",
    "robot-mismatch": "RobotMismatch",
    "unsupported-capability": "UnsupportedCapability",
    "disabled-capability": "DisabledCapability",
    "not-allowlisted": "DisabledCapability",
    "dry-run-not-required": "UnsupportedCapability",
    "approval-not-required": "UnsupportedCapability",
    "stale-telemetry": "StaleTelemetry",
    "developer-gate-required": "DeveloperGateRequired",
    "invalid-parameter": "InvalidParameter",
    "intent-id-used": "InvalidParameter",
    "operator-refused": "InvalidParameter",
    "observation-not-allowed": "InvalidParameter",
    "observation-not-active": "InvalidParameter",
    "motion-limit-exceeded": "MotionLimitExceeded",
    "predicted-hazard": "MotionLimitExceeded",
    "missing-dry-run": "DryRunMissing",
    "dry-run-mismatch": "DryRunMissing",
    "dry-run-expired": "DryRunMissing",
    "missing-approval": "ApprovalMissing",
    "approval-mismatch": "ApprovalMissing",
    "approval-expired": "ApprovalMissing",
    "approval-voided": "ApprovalMissing",
}
_DECISIONS: dict[Reason, Decision] = {
    "Safe": "Allow",
    "DryRunMissing": "DryRunRequired",
    "ApprovalMissing": "ApprovalRequired",
}
_STATUSES: dict[Decision, ReceiptStatus] = {
    "Deny": "Denied",
    "DryRunRequired": "WaitingForDryRun",
    "ApprovalRequired": "WaitingForApproval",
    "Allow": "ReadyForExecution",
}


@dataclass(frozen=True)
class Gate:
    profile: Profile
    link: RobotLink

    def check(self, intent: Intent, blocked: Refusal | None = None) -> Motion | None:
        """The motion that the intent asks for, if any. `blocked` is why nothing may move now. Raises Refusal."""
        profile, name = self.profile, intent.capability
        if intent.robot_id != profile.id:
            raise Refusal("robot-mismatch", f"This bridge serves '{profile.id}', not '{intent.robot_id}'.")
        if name == STOP:
            return None
        age_ms = _from_link(self.link.age_ms)
        capability = profile.capability(name)
        if capability is None:
            hint = suggest(name, (each.id for each in profile.capabilities))
            raise Refusal("unsupported-capability", f"The profile has no capability '{name}'; {hint}")
        if not self.link.supports(name):
            raise Refusal("unsupported-capability", f"The {self.link.name} link does not support {name}.")
        if not capability.enabled:
            raise Refusal("disabled-capability", f"The profile disables {name}.")
        if capability.command_class == "Observe":
            return None
        if stale := staleness(age_ms, profile.limits):
            raise Refusal("stale-telemetry", stale)
        if capability.command_class == "Simulate":
            return None
        if capability.command_class == "LowControl":
            raise Refusal("developer-gate-required", "This bridge never passes joint-level control.")
        motion = parse_motion(intent)
        _check_limits(motion, profile.limits)
        if blocked:
            raise blocked
        if fault := robot_fault(_from_link(self.link.frame), profile.limits):
            raise Refusal("robot-not-ready", fault.detail)
        if why_not_ready := self.link.why_not_ready(motion):
            raise Refusal("robot-not-ready", why_not_ready)
        return motion

    def receipt(self, intent: Intent, receipt_id: str, at_ms: int, cause: BridgeError | None = None) -> Receipt:
        """The receipt of a decision: allowed, or else refused for `cause`."""
        code, detail = (cause.code, str(cause)) if cause else ("safe", "Every check passed.")
        reason = _REASONS.get(code, "BridgeUnavailable")
        verdict = Verdict(
            intent_id=intent.intent_id,
            robot_id=intent.robot_id,
            capability=intent.capability,
            decision=_DECISIONS.get(reason, "Deny"),
            reason=reason,
            detail=detail,
            code=code,
        )
        return Receipt(
            receipt_id=receipt_id,
            robot_id=self.profile.id,
            bridge_id=self.profile.bridge.id,
            intent=intent,
            verdict=verdict,
            status=_STATUSES[verdict.decision],
            started_at_ms=at_ms,
        )


def staleness(age_ms: int | None, limits: Limits) -> str | None:
    """Why telemetry of this age is too old to move on."""
    if age_ms is None:
        return "No telemetry has arrived from the robot."
    if age_ms > limits.telemetry_freshness_ms:
        return f"Telemetry is {age_ms} ms old, over the limit of {limits.telemetry_freshness_ms} ms."
    return None


def robot_fault(frame: TelemetryFrame | None, limits: Limits) -> MotionEnd | None:
    """Why a robot that reports this must not move. It refuses a motion, and ends one, on every link."""
    if frame is None:
        return None
    if frame.imu and (tilt := tilt_deg(frame.imu.orientation)) > limits.max_tilt_deg:
        cause = f"The robot is tilted by {tilt:.0f} degrees, over the limit of {limits.max_tilt_deg:g}."
        return MotionEnd("tilt", cause)
    harmless = {None, "", POSITION_UNKNOWN, *(f"sdk-error-{code}" for code in limits.healthy_motor_codes)}
    for joint in frame.joints:
        if joint.error not in harmless:
            return MotionEnd("motor-error", f"Motor {joint.index} ({joint.name}) reports {joint.error}.")
    if frame.errors:
        return MotionEnd("robot-error", f"The robot reports: {'; '.join(frame.errors)!r:.400}.")
    return None


def parse_motion(intent: Intent) -> Motion:
    gait, given = ALLOWLIST.get(intent.capability), intent.parameters
    if gait is None:
        raise Refusal("not-allowlisted", f"Only walk and run can be executed, not {intent.capability}.")
    for name in given:
        if name not in PARAMETERS:
            raise Refusal("invalid-parameter", f"Unknown parameter '{name}'; {suggest(name, PARAMETERS)}")
    duration = given.get("duration_ms", str(DEFAULT_DURATION_MS[gait]))
    if not _INTEGER.fullmatch(duration):
        raise Refusal("invalid-parameter", f"duration_ms must be a whole number, not '{duration}'.")
    return Motion(intent.intent_id, intent.capability, gait, _axis(given, "x"), _axis(given, "yaw"), int(duration))


def asks_for(intent: Intent, motion: Motion, robot_id: str) -> bool:
    """Whether a stored intent is the same request: robot, id, capability and values, however they are spelt."""
    try:
        return intent.robot_id == robot_id and parse_motion(intent) == motion
    except Refusal:
        return False


def _from_link[T](read: Callable[[], T]) -> T:
    try:
        return read()
    except LinkError as error:
        raise Refusal("bridge-unavailable", f"The link is down ({error.code}): {error}") from error


def _axis(given: dict[str, str], name: str) -> float:
    text = given.get(name, "0")
    if not (_DECIMAL.fullmatch(text) and math.isfinite(float(text))):
        raise Refusal("invalid-parameter", f"{name} must be a finite decimal number, not '{text}'.")
    return float(text)


def _check_limits(motion: Motion, limits: Limits) -> None:
    for name, low, high in (
        ("x", -limits.high_control_max_x_abs, limits.high_control_max_x_abs),
        ("yaw", -limits.high_control_max_yaw_abs, limits.high_control_max_yaw_abs),
        ("duration_ms", 1, limits.high_control_max_duration_ms),
    ):
        if not low <= (value := getattr(motion, name)) <= high:
            raise Refusal("motion-limit-exceeded", f"{name} is {value}, outside {low} to {high}.")
