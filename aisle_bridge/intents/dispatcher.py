"""Sends motions and stops to the robot, and keeps their receipts true."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from aisle_bridge.intents.clock import Clock, wait_until
from aisle_bridge.intents.end_pose import end_pose, wait_for_rest
from aisle_bridge.intents.gate import PARAMETERS, Gate, asks_for, parse_motion
from aisle_bridge.intents.interlock import Interlock
from aisle_bridge.intents.latch import StopLatch
from aisle_bridge.intents.ledger import DISPATCH, EXECUTION, FEEDBACK, RECEIPT, Ledger, LedgerEntry
from aisle_bridge.intents.links.interface import Motion, MotionEnd
from aisle_bridge.intents.paths import PlanarPose
from aisle_bridge.intents.profile import STOP
from aisle_bridge.intents.records import (
    Approval,
    Dispatch,
    DryRun,
    Intent,
    Receipt,
    Requester,
    RequestInfo,
    TelemetryFrame,
)
from aisle_bridge.intents.refusals import BridgeError, Refusal

STOP_STORE_WAIT_S = 0.5
FEEDBACK_WAIT_S = 0.25
log = logging.getLogger(__name__)

type Clearance = Callable[[], tuple[Motion, Approval, str]]
"""Runs the gate and finds the evidence: the motion, its approval and the approval's permit. Raises Refusal."""


@dataclass(frozen=True, kw_only=True)
class BridgeAnswer:
    """The bridge's reply to one request. Each has a receipt, and `error` says why it was not done."""

    receipt: Receipt
    message: str
    error: BridgeError | None = None
    stored: bool = True
    repeated: bool = False
    dry_run: DryRun | None = None
    approval: Approval | None = None
    dispatch: Dispatch | None = None
    frame: TelemetryFrame | None = None


@dataclass(eq=False)
class Dispatcher:
    gate: Gate
    interlock: Interlock
    latch: StopLatch
    ledger: Ledger
    clock: Clock
    frame: Callable[[], TelemetryFrame | None]
    _one_at_a_time: threading.Lock = field(default_factory=threading.Lock)
    _latest_motion: str = ""

    def close_unfinished(self, receipt: Receipt) -> None:
        """Ends the receipt of a motion that a crash left running. `Handover` has dealt with the stop."""
        detail = "The bridge died during this motion. How far the robot moved is not known."
        failed = receipt.model_copy(update={"status": "Failed", "outcome": "interrupted", "bridge_error": detail})
        self.ledger.put_later(EXECUTION.entry(receipt.intent.intent_id, failed)).result()

    def execute(self, intent: Intent, call: RequestInfo, clear: Clearance) -> BridgeAnswer:
        """Dispatches an intent id at most once. Raises BridgeError if it was not dispatched."""
        with self._one_at_a_time:
            if first := self.ledger.latest(EXECUTION, intent.intent_id):
                return self._repeat(intent, first)
            self.interlock.require_control()
            _, approval, _ = clear()
            self.interlock.require_idle()
            self.gate.link.wait_until_ready()
            receipt = self.gate.receipt(intent, f"receipt-{intent.intent_id}-bridge-accepted", self.clock.wall_ms())
            accepted = {"status": "Executed", "outcome": "running", "telemetry_frame_count": 1}
            evidence = {"approval_id": approval.approval_id, "dry_run_receipt_id": approval.dry_run_receipt_id}
            receipt = receipt.model_copy(update=accepted | evidence)
            dispatch = self._dispatch(receipt, call, "ExecuteIntent", "Accepted. The motion has not ended yet.")
            self.ledger.put(
                EXECUTION.entry(intent.intent_id, receipt, is_open=True),
                DISPATCH.entry(intent.intent_id, dispatch),
                *self._feedback(receipt, dispatch),
            )
            self._latest_motion = intent.intent_id
            on_end = partial(self._finish, receipt, dispatch, self.gate.link.pose())
            try:
                # The commit can take long, so everything is checked again after it.
                motion, _, permit = clear()
                artifacts = self.interlock.start(motion, permit, on_end)
            except Exception as error:
                code = error.code if isinstance(error, BridgeError) else "internal-error"
                on_end(MotionEnd(code, f"Cancelled before the robot was commanded. {error}"), 0, [])
                artifacts = []
            receipt = self.ledger.latest(EXECUTION, intent.intent_id) or receipt
        receipt = receipt.model_copy(update={"artifact_paths": artifacts})
        return self._answer(receipt, dispatch, self._frame_after(receipt))

    def stop(self, by: Requester, call: RequestInfo) -> BridgeAnswer:
        """Stops first, then records. A disk that fails or hangs only makes the answer say so."""
        request_id = call.request_id or f"request-emergency-stop-{self.clock.wall_ms()}"
        intent_id = f"intent-{request_id[:170]}-emergency-stop"
        failure = self.interlock.halt(intent_id)
        robot_id, now_ms = self.gate.profile.id, self.clock.wall_ms()
        intent = Intent(intent_id=intent_id, robot_id=robot_id, capability=STOP, parameters={}, requested_by=by)
        receipt = self.gate.receipt(intent, f"receipt-{request_id}-emergency-executed", now_ms)
        result = {"status": "Failed", "outcome": "stop-undelivered"} if failure else {"status": "Executed"}
        receipt = receipt.model_copy(update=result | {"bridge_error": failure, "ended_at_ms": now_ms})
        message = failure or "Stopped. The stop is latched until the operator releases it."
        dispatch = self._dispatch(receipt, call.model_copy(update={"request_id": request_id}), "EmergencyStop", message)
        feedback = self._feedback(receipt, dispatch)
        receipt = receipt.model_copy(update={"telemetry_frame_count": len(feedback)})
        latched = self.latch.save()
        entries = RECEIPT.entry(intent_id, receipt), DISPATCH.entry(intent_id, dispatch), *feedback
        stored = self.ledger.put_later(*entries)
        wait_until(lambda: latched.done() and stored.done(), STOP_STORE_WAIT_S, poll_s=0.001)
        if not (latched.done() and latched.result()):
            message += " The disk has not taken the latch: do not restart the bridge."
        if not (is_stored := stored.done() and stored.result()):
            message += " Its receipt is not stored yet, and waits in memory until the disk takes it."
        log.warning("Emergency stop from %s %s. %s", by.kind, by.id, message)
        return BridgeAnswer(
            receipt=receipt,
            message=message,
            error=BridgeError("stop-undelivered", failure) if failure else None,
            stored=is_stored,
            dispatch=dispatch,
            frame=_echo(self.frame(), receipt, dispatch),
        )

    def _repeat(self, intent: Intent, first: Receipt) -> BridgeAnswer:
        if not asks_for(intent, parse_motion(first.intent), first.intent.robot_id):
            raise Refusal("intent-id-used", f"'{intent.intent_id}' was already dispatched as another request.")
        dispatch = self.ledger.latest(DISPATCH, intent.intent_id)
        return self._answer(first, dispatch, self.frame(), repeated=True)

    def _answer(
        self, receipt: Receipt, dispatch: Dispatch | None, frame: TelemetryFrame | None, repeated: bool = False
    ) -> BridgeAnswer:
        failure = receipt.bridge_error
        message = failure or f"Accepted. The motion is {receipt.outcome}."
        return BridgeAnswer(
            receipt=receipt,
            message=f"Already dispatched, so nothing moved now. {message}" if repeated else message,
            error=BridgeError(receipt.outcome or "failed", failure) if failure else None,
            repeated=repeated,
            dispatch=dispatch,
            frame=_echo(frame, receipt, dispatch) if dispatch else frame,
        )

    def _finish(
        self,
        receipt: Receipt,
        dispatch: Dispatch,
        start: PlanarPose | None,
        end: MotionEnd,
        moved_ms: int,
        made: list[str],
    ) -> None:
        feedback, completed = self._feedback(receipt, dispatch), end.outcome == "completed"
        stopped = self.gate.link.pose()
        ended = {
            "status": "Executed" if completed else "Failed",
            "outcome": end.outcome,
            "bridge_error": None if completed else end.detail or end.outcome,
            "ended_at_ms": self.clock.wall_ms(),
            "moved_ms": moved_ms,
            "end_pose": start and stopped and end_pose(start, stopped, at_rest=False),
            "telemetry_frame_count": receipt.telemetry_frame_count + len(feedback),
            "artifact_paths": made,
        }
        receipt = receipt.model_copy(update=ended)
        self.ledger.put_later(EXECUTION.entry(receipt.intent.intent_id, receipt), *feedback)
        if start and stopped:
            threading.Thread(target=self._record_rest, args=(receipt, start), name="end-pose", daemon=True).start()

    def _record_rest(self, receipt: Receipt, start: PlanarPose) -> None:
        def read() -> PlanarPose | None:
            undisturbed = self.interlock.active and self._latest_motion == receipt.intent.intent_id
            return self.gate.link.pose() if undisturbed else None

        if rest := wait_for_rest(read):
            rested = receipt.model_copy(update={"end_pose": end_pose(start, rest, at_rest=True)})
            self.ledger.put_later(EXECUTION.entry(receipt.intent.intent_id, rested))

    def _frame_after(self, receipt: Receipt) -> TelemetryFrame | None:
        """MoonRobo takes only a frame captured after the dispatch as feedback, so this waits for the next one."""
        frames: list[TelemetryFrame | None] = []

        def is_new() -> bool:
            frames[:] = [frame := self.frame()]
            return frame is None or frame.captured_at_ms >= receipt.started_at_ms

        wait_until(is_new, min(self.gate.profile.limits.telemetry_freshness_ms / 1000, FEEDBACK_WAIT_S), poll_s=0.002)
        return frames[0]

    def _feedback(self, receipt: Receipt, dispatch: Dispatch) -> list[LedgerEntry]:
        frame = _echo(self.frame(), receipt, dispatch)
        return [FEEDBACK.entry(receipt.intent.intent_id, frame)] if frame else []

    def _dispatch(self, receipt: Receipt, call: RequestInfo, operation: str, message: str) -> Dispatch:
        request_id = call.request_id or f"request-execute-{receipt.intent.intent_id}-{receipt.started_at_ms}"
        return Dispatch(
            dispatch_id=f"dispatch-{request_id}",
            request_id=request_id,
            bridge_id=receipt.bridge_id,
            robot_id=receipt.robot_id,
            operation=operation,
            http_method=call.method,
            path=call.path,
            intent_id=receipt.intent.intent_id,
            receipt_id=receipt.receipt_id,
            status="Error" if receipt.bridge_error else "Accepted",
            message=message,
            created_at_ms=receipt.started_at_ms,
        )


def _echo(frame: TelemetryFrame | None, receipt: Receipt, dispatch: Dispatch) -> TelemetryFrame | None:
    """The frame, marked with the command that it is feedback for."""
    if frame is None:
        return None
    intent = receipt.intent
    echo = {
        "capability": intent.capability,
        "intent_id": intent.intent_id,
        "bridge_request_id": dispatch.request_id,
        "receipt_id": receipt.receipt_id,
    } | {name: intent.parameters[name] for name in PARAMETERS if name in intent.parameters}
    marked = frame.operator_input | {f"command_{name}": value for name, value in echo.items()}
    return frame.model_copy(update={"operator_input": marked})
