"""Observation sessions: telemetry frames stored under a name."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aisle_bridge.intents.clock import Clock, wait_until
from aisle_bridge.intents.gate import Gate
from aisle_bridge.intents.ledger import FRAME, OBSERVATION, RECEIPT, Ledger, LedgerEntry
from aisle_bridge.intents.records import Intent, ObservationSession, Receipt, Requester, TelemetryFrame
from aisle_bridge.intents.refusals import BridgeError, Refusal

RECORD_PERIOD_S = 0.1
MAX_RECORDED_FRAMES = 6000
MAX_RECORDINGS = 4
log = logging.getLogger(__name__)


class SessionRefusal(Refusal):
    def __init__(self, cause: Refusal, receipt: Receipt) -> None:
        super().__init__(cause.code, str(cause))
        self.receipt = receipt


class Sessions:
    """A session stores the frame at its start. After that the caller adds frames, or the bridge records them."""

    def __init__(self, gate: Gate, ledger: Ledger, clock: Clock, frame: Callable[[], TelemetryFrame | None]) -> None:
        self._gate, self._ledger, self._clock, self._frame = gate, ledger, clock, frame
        self._lock = threading.RLock()
        self._recordings: dict[str, threading.Event] = {}
        for session in ledger.unfinished(OBSERVATION):
            ledger.put_later(OBSERVATION.entry(session.session_id, session.model_copy(update={"status": "Stopped"})))

    def start(
        self, session_id: str, by: Requester, receipt_id: str = "", *, record: bool
    ) -> tuple[ObservationSession, Receipt]:
        receipt = self._receipt(session_id, "start", by, receipt_id)
        with self._lock, self._receipting(session_id, "start", by, receipt_id):
            try:
                self._gate.check(receipt.intent)
            except Refusal as refusal:
                raise Refusal("observation-not-allowed", str(refusal)) from refusal
            if self._ledger.latest(OBSERVATION, session_id):
                raise Refusal("observation-not-allowed", f"Session '{session_id}' already exists.")
            if record and len(self._recordings) >= MAX_RECORDINGS:
                raise Refusal("observation-not-allowed", f"{MAX_RECORDINGS} sessions are recording. Stop one first.")
            session = ObservationSession(
                session_id=session_id,
                robot_id=receipt.robot_id,
                bridge_id=receipt.bridge_id,
                requested_by=by,
                status="Active",
                started_at_ms=receipt.started_at_ms,
                receipt_id=receipt.receipt_id,
            )
            session = self._store(session, self._frame(), record, RECEIPT.entry(receipt.intent.intent_id, receipt))
            if record:
                self._recordings[session_id] = over = threading.Event()
                threading.Thread(target=self._record, args=(session_id, over), name="observe", daemon=True).start()
        return session, receipt

    def add(self, session_id: str, frame: TelemetryFrame) -> ObservationSession:
        with self._lock, self._receipting(session_id, "frame", Requester()):
            return self._add(session_id, frame)

    def stop(self, session_id: str, by: Requester, receipt_id: str = "") -> tuple[ObservationSession, Receipt]:
        with self._lock, self._receipting(session_id, "stop", by, receipt_id):
            session = self._active(session_id)
            receipt = self._receipt(session_id, "stop", by, receipt_id)
            receipt = receipt.model_copy(update={"telemetry_frame_count": session.telemetry_frame_count})
            session = session.model_copy(update={"status": "Stopped", "stopped_at_ms": receipt.started_at_ms})
            self._store(session, None, False, RECEIPT.entry(receipt.intent.intent_id, receipt))
            if over := self._recordings.pop(session_id, None):
                over.set()
        return session, receipt

    def refuse(self, session_id: str, step: str, by: Requester, cause: Refusal, receipt_id: str = "") -> Receipt:
        """Stores the receipt of a call that was refused."""
        allowed = self._receipt(session_id, step, by, "")
        receipt_id = receipt_id or f"{allowed.receipt_id}-refused-{allowed.started_at_ms}"
        receipt = self._gate.receipt(allowed.intent, receipt_id, allowed.started_at_ms, cause)
        self._ledger.put_later(RECEIPT.entry(receipt.intent.intent_id, receipt)).result()
        return receipt

    def is_recording(self, session_id: str) -> bool:
        return session_id in self._recordings

    def close(self) -> None:
        with self._lock:
            for session_id, over in list(self._recordings.items()):
                over.set()
                try:
                    self.stop(session_id, Requester(kind="bridge", id="shutdown"))
                except BridgeError as error:
                    log.error("Session %s was left open: %s", session_id, error)

    @contextmanager
    def _receipting(self, session_id: str, step: str, by: Requester, receipt_id: str = "") -> Iterator[None]:
        try:
            yield
        except Refusal as cause:
            raise SessionRefusal(cause, self.refuse(session_id, step, by, cause, receipt_id)) from cause

    def _add(self, session_id: str, frame: TelemetryFrame) -> ObservationSession:
        session = self._active(session_id)
        if frame.robot_id != session.robot_id:
            raise Refusal("frame-robot-mismatch", f"The frame is not from robot '{session.robot_id}'.")
        if frame.bridge_id != session.bridge_id:
            raise Refusal("frame-bridge-mismatch", f"The frame is not from bridge '{session.bridge_id}'.")
        if self._ledger.find(FRAME, session_id, frame.frame_id, limit=1):
            raise Refusal("duplicate-telemetry-frame", f"The session already holds frame '{frame.frame_id}'.")
        return self._store(session, frame, self.is_recording(session_id))

    def _record(self, session_id: str, over: threading.Event) -> None:
        while not wait_until(over.is_set, RECORD_PERIOD_S, RECORD_PERIOD_S):
            try:
                with self._lock:
                    frame = None if over.is_set() else self._frame()
                    if frame and self._add(session_id, frame).telemetry_frame_count >= MAX_RECORDED_FRAMES:
                        self.stop(session_id, Requester(kind="bridge", id="frame-limit"))
            except Refusal:
                continue  # the robot has sent nothing new
            except BridgeError as error:
                log.error("Session %s lost a frame: %s", session_id, error)
                wait_until(over.is_set, 5, RECORD_PERIOD_S)

    def _active(self, session_id: str) -> ObservationSession:
        session = self._ledger.latest(OBSERVATION, session_id)
        if session is None or session.status != "Active":
            raise Refusal("observation-not-active", f"No session '{session_id}' is active.")
        return session

    def _store(
        self, session: ObservationSession, frame: TelemetryFrame | None, recording: bool, *entries: LedgerEntry
    ) -> ObservationSession:
        if frame:
            count = session.telemetry_frame_count + 1
            session = session.model_copy(update={"telemetry_frame_count": count, "latest_frame_id": frame.frame_id})
            entries += (FRAME.entry(session.session_id, frame),)
        self._ledger.put(OBSERVATION.entry(session.session_id, session, is_open=recording), *entries)
        return session

    def _receipt(self, session_id: str, step: str, by: Requester, receipt_id: str) -> Receipt:
        session_id = session_id[:200] if session_id.isprintable() else ascii(session_id)[:200]  # it may be from a URL
        intent = Intent(
            intent_id=f"intent-{session_id[:150]}-observe",
            robot_id=self._gate.profile.id,
            capability="observe.telemetry",
            parameters={"session_id": session_id},
            requested_by=by,
        )
        receipt = self._gate.receipt(intent, receipt_id or f"receipt-{session_id}-{step}", self._clock.wall_ms())
        return receipt.model_copy(update={"status": "Executed"})
