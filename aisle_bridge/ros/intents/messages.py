"""The intent bridge's records as ROS messages, and back."""

from contextlib import suppress
from typing import Any

from builtin_interfaces.msg import Time

from aisle_bridge.intents.gate import parse_motion
from aisle_bridge.intents.profile import capability_id
from aisle_bridge.intents.records import Intent, Receipt, Requester
from aisle_bridge.intents.refusals import Refusal
from aisle_bridge.msg import Intent as IntentMessage
from aisle_bridge.msg import Receipt as ReceiptMessage
from aisle_bridge.msg import Verdict


def time_message(epoch_ms: int | None) -> Time:
    """Zero, which ROS reads as unknown, stands for a time that its messages cannot hold."""
    seconds, ms = divmod(epoch_ms or 0, 1000)
    return Time(sec=seconds, nanosec=ms * 1_000_000) if 0 <= seconds < 2**31 else Time()


def requester(name: str) -> Requester:
    return Requester(kind="ros", id=name)


def read_intent(message: Any, robot_id: str) -> Intent:
    """Raises ValidationError. The numbers go to the gate as text, as they do from HTTP."""
    given = {"x": repr(message.x), "yaw": repr(message.yaw)}
    if message.duration_ms != IntentMessage.DEFAULT_DURATION:
        given["duration_ms"] = str(message.duration_ms)
    return Intent(
        intent_id=message.intent_id,
        robot_id=message.robot_id or robot_id,
        capability=capability_id(message.capability),
        parameters=given,
        requested_by=requester(message.requester),
    )


def receipt_message(receipt: Receipt) -> Any:
    end = receipt.end_pose
    return ReceiptMessage(
        receipt_id=receipt.receipt_id,
        intent=_intent_message(receipt.intent),
        verdict=Verdict(**receipt.verdict.model_dump(include={"decision", "reason", "code", "detail"})),
        status=receipt.status,
        outcome=receipt.outcome or "",
        error=receipt.bridge_error or "",
        started=time_message(receipt.started_at_ms),
        ended=time_message(receipt.ended_at_ms),
        moved_ms=-1 if receipt.moved_ms is None else receipt.moved_ms,
        end_pose=[end.forward_m, end.left_m, end.heading_rad] if end else [],
        at_rest=bool(end and end.at_rest),
        dry_run_id=receipt.dry_run_receipt_id or "",
        approval_id=receipt.approval_id or "",
        artifact_paths=receipt.artifact_paths,
    )


def _intent_message(intent: Intent) -> Any:
    names = intent.model_dump(include={"intent_id", "robot_id", "capability"})
    message = IntentMessage(requester=intent.requested_by.id, duration_ms=0, **names)
    with suppress(Refusal):
        motion = parse_motion(intent)
        if abs(motion.duration_ms) < 2**63:
            message.x, message.yaw, message.duration_ms = motion.x, motion.yaw, motion.duration_ms
    return message
