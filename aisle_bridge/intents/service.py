"""The bridge service, which every front door calls. Any thread may call any method."""

import hashlib
import logging
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.dispatcher import Answer, Dispatcher
from aisle_bridge.intents.evidence import Evidence
from aisle_bridge.intents.gate import Gate, parse_motion, staleness
from aisle_bridge.intents.interlock import Interlock
from aisle_bridge.intents.latch import Latch
from aisle_bridge.intents.ledger import APPROVAL, DRY_RUN, EXECUTION, RECEIPT, Entry, Ledger
from aisle_bridge.intents.links.interface import Link, Motion
from aisle_bridge.intents.moonrobo_files import EvidenceFolder
from aisle_bridge.intents.profile import STOP, Capability
from aisle_bridge.intents.records import (
    Approval,
    Call,
    DryRun,
    Health,
    Intent,
    Mode,
    Receipt,
    Requester,
    TelemetryFrame,
)
from aisle_bridge.intents.refusals import BridgeError, LinkError, Refusal, StorageError
from aisle_bridge.intents.sessions import Sessions
from aisle_bridge.intents.state import Token, ledger_path, owning, token_path

RELEASE = "control.emergency.release"
log = logging.getLogger(__name__)


class IntentBridge:
    """Starts inactive, and closes `link` when it is closed. Refusals come back as answers, each with a receipt."""

    def __init__(
        self,
        link: Link,
        state: Path,
        mode: Mode = "read-only",
        *,
        evidence_folder: Path | None = None,
        clock: Clock | None = None,
    ) -> None:
        self.link, self.profile, self.state, self.mode = link, link.profile, state, mode
        self.clock = clock = clock or Clock()
        self.started_at_ms = clock.wall_ms()
        self._gate = Gate(self.profile, link)
        self._adopting = threading.Lock()
        listed = "".join(capability.model_dump_json() for capability in self.profile.capabilities)
        self._capabilities_hash = "sha256:" + hashlib.sha256(listed.encode()).hexdigest()
        profile_hash = hashlib.sha256(self.profile.model_dump_json().encode()).hexdigest()[:12]
        setup = f"the {link.name} link in {mode} mode with profile {profile_hash}"
        with ExitStack() as undo:
            undo.callback(link.close)
            undo.enter_context(owning(state))
            first_start = not (ledger_path(state).exists() or token_path(state, "access").exists())
            self.latch = undo.enter_context(closing(Latch(state, first_start)))
            self._interlock = undo.enter_context(closing(Interlock(link, self.latch, mode, clock)))
            try:
                self.ledger = undo.enter_context(closing(Ledger(ledger_path(state))))
            except BridgeError:
                self._interlock.zero("intent-ledger-unreadable")  # it may hide a motion that a crash left running
                raise
            undo.callback(self.deactivate)
            self._dispatcher = Dispatcher(self._gate, self._interlock, self.latch, self.ledger, clock, self.frame)
            self._dispatcher.recover()
            self.operator_token, self.access_token = Token.load(state, "operator"), Token.load(state, "access")
            self._evidence = Evidence(self.profile, self.ledger, self.latch, clock, setup)
            self._folder = EvidenceFolder(evidence_folder, self._evidence) if evidence_folder else None
            self.sessions = undo.enter_context(closing(Sessions(self._gate, self.ledger, clock, self.frame)))
            self._undo = undo.pop_all()

    def activate(self) -> None:
        self._interlock.active = True

    def deactivate(self) -> None:
        """Ends any motion and refuses new ones. Reading and the emergency stop still work."""
        self._interlock.deactivate()

    def close(self) -> None:
        self.deactivate()
        self._undo.close()

    def health(self) -> Health:
        mode: str = self.mode
        try:
            age_ms = self.link.age_ms()
            detail = staleness(age_ms, self.profile.limits) or ""
            status = "stale-telemetry" if detail else "ok" if self._interlock.active else "inactive"
        except LinkError as error:
            age_ms, status, detail, mode = None, error.code, str(error), "unavailable"
        return Health(
            bridge_id=self.profile.bridge.id,
            status=status,
            mode=mode,
            robot_id=self.profile.id,
            last_telemetry_age_ms=age_ms,
            capabilities_hash=self._capabilities_hash,
            detail=detail or str(self._interlock.blocked() or ""),
            link=self.link.name,
            stop_latched=self.latch.permit is None,
            moving=self._interlock.moving,
        )

    def capabilities(self) -> tuple[Capability, ...]:
        """Those of the profile that the link supports."""
        return tuple(each for each in self.profile.capabilities if self.link.supports(each.id))

    def frame(self) -> TelemetryFrame | None:
        """The latest telemetry, or None if the link is down. `health` says why."""
        try:
            return self.link.frame()
        except LinkError:
            return None

    def evaluate(self, intent: Intent, call: Call) -> Answer:
        """What the gate and the stored evidence say of an intent now."""

        def decide() -> Answer:
            if motion := self._unused(intent):
                self._approval(motion, call)
                self._interlock.require_control()
            receipt = self._receipt(intent, call, "evaluate")
            self._store(receipt)
            return Answer(receipt=receipt, message=receipt.verdict.detail)

        return self._answering(intent, call, "evaluate", decide)

    def dry_run(self, intent: Intent, call: Call) -> Answer:
        def rehearse() -> Answer:
            motion = self._unused(intent)
            if motion is None:
                raise Refusal("dry-run-not-required", f"{intent.capability} starts no motion, so it has no dry-run.")
            validity = self._evidence.validity(self.profile.limits.dry_run_lifetime_ms)
            prediction = self.link.rehearse(motion)
            hazard = Refusal("predicted-hazard", prediction.hazard) if prediction.hazard else None
            waiting = Refusal("missing-approval", "The dry-run passed. The operator must approve it.")
            receipt = self._receipt(intent, call, "dry-run", hazard or waiting)
            dry_run = DryRun(
                dry_run_receipt_id=self._name("dry-run", intent, call),
                source_receipt_id=receipt.receipt_id,
                bridge_id=receipt.bridge_id,
                intent=intent,
                verdict=receipt.verdict,
                summary=f"{str(motion).capitalize()}. {prediction.summary}",
                created_at_ms=receipt.started_at_ms,
                artifact_paths=prediction.artifact_paths,
                prediction=prediction,
                validity=validity,
            )
            receipt = receipt.model_copy(update={"dry_run_receipt_id": dry_run.dry_run_receipt_id})
            self._store(receipt, DRY_RUN.entry(intent.intent_id, dry_run))
            return Answer(receipt=receipt, message=str(hazard or dry_run.summary), error=hazard, dry_run=dry_run)

        return self._answering(intent, call, "dry-run", rehearse)

    def approve(self, intent: Intent, call: Call, token: str, note: str = "") -> Answer:
        """Approves exactly `intent`, which must equal its dry-run's. Its `requested_by` is recorded as the approver."""
        permit = self.latch.permit or ""  # read first, so that a stop during this call voids the approval

        def sign() -> Answer:
            self._require_operator(token)
            motion = self._unused(intent)
            if motion is None:
                raise Refusal("approval-not-required", f"{intent.capability} starts no motion, so it has no approval.")
            self._adopt(intent.intent_id)
            dry_run = self._evidence.dry_run(motion, call.dry_run_id)
            lifetime_ms = self.profile.limits.approval_lifetime_ms
            receipt = self._receipt(intent, call, "approve")
            approval = Approval(
                approval_id=self._name("approval", intent, call),
                dry_run_receipt_id=dry_run.dry_run_receipt_id,
                intent=intent,
                approved_by=intent.requested_by,
                note=note,
                created_at_ms=receipt.started_at_ms,
                validity=self._evidence.validity(lifetime_ms, permit),
            )
            evidence = {"approval_id": approval.approval_id, "dry_run_receipt_id": approval.dry_run_receipt_id}
            receipt = receipt.model_copy(update=evidence)
            self._store(receipt, APPROVAL.entry(intent.intent_id, approval))
            message = f"Approved once, for the next {lifetime_ms / 1000:g} s: {motion}."
            return Answer(receipt=receipt, message=message, dry_run=dry_run, approval=approval)

        return self._answering(intent, call, "approve", sign)

    def execute(self, intent: Intent, call: Call) -> Answer:
        """Starts the motion and answers while it runs. `execution` tells how it ended."""
        if intent.capability == STOP:
            return self.stop(intent.requested_by, call)

        def clear() -> tuple[Motion, Approval, str]:
            motion = self._gate.check(intent, self._interlock.blocked()) or parse_motion(intent)
            approval, permit = self._approval(motion, call)
            self._gate.check(intent)  # finding the evidence read the disk, and telemetry aged meanwhile
            return motion, approval, permit

        return self._answering(intent, call, "execute", lambda: self._dispatcher.execute(intent, call, clear))

    def execution(self, intent_id: str) -> Receipt | None:
        return self.ledger.latest(EXECUTION, intent_id)

    def halt(self) -> None:
        """The part of `stop` that cannot block, for a front door to call before it has read the request."""
        with suppress(Refusal):
            self._interlock.halt(f"intent-{self.clock.wall_ms()}-emergency-stop")

    def stop(self, by: Requester, call: Call) -> Answer:
        try:
            return self._dispatcher.stop(by, call)
        except Refusal as refusal:
            return self._refused(self._own_intent(STOP, by), call, "stop", refusal)

    def release(self, by: Requester, token: str, stops_seen: int | None = None) -> Answer:
        """Releases the stop. `stops_seen` is `latch.stops` from when the request arrived, if it then had to queue."""
        intent, seen = self._own_intent(RELEASE, by), self.latch.stops if stops_seen is None else stops_seen

        def unlatch() -> Answer:
            self._require_operator(token)
            receipt = self._receipt(intent, Call(), "release").model_copy(update={"status": "Executed"})
            if self.latch.permit and self.latch.stops == seen:
                return Answer(receipt=receipt, message="No stop is latched.", stored=False)
            self.latch.release(seen, self.clock.unwound_ms())
            stored = self.ledger.put_later(RECEIPT.entry(intent.intent_id, receipt)).result()
            log.warning("The emergency stop was released by %s %s.", by.kind, by.id)
            return Answer(receipt=receipt, message="Released. Earlier approvals stay void.", stored=stored)

        return self._answering(intent, Call(), "release", unlatch)

    def _unused(self, intent: Intent) -> Motion | None:
        motion = self._gate.check(intent, self._interlock.blocked())
        if motion and self.execution(intent.intent_id):
            raise Refusal("intent-id-used", f"'{intent.intent_id}' was already dispatched. Use a new intent id.")
        return motion

    def _approval(self, motion: Motion, call: Call) -> tuple[Approval, str]:
        self._adopt(motion.intent_id)
        return self._evidence.approval(motion, call)

    def _adopt(self, intent_id: str) -> None:
        if self._folder:
            with self._adopting:
                self._folder.adopt(intent_id)

    def _require_operator(self, token: str) -> None:
        if not self.operator_token.matches(token):
            raise Refusal("operator-token-required", "This needs the token in the state folder's operator.token.")

    def _answering(self, intent: Intent, call: Call, step: str, work: Callable[[], Answer]) -> Answer:
        try:
            return work()
        except BridgeError as error:
            return self._refused(intent, call, step, error)

    def _refused(self, intent: Intent, call: Call, step: str, error: BridgeError) -> Answer:
        receipt, stored = self._receipt(intent, call, step, error), True
        try:
            self._store(receipt)
        except StorageError:
            stored = False
        log.info("%s of %s: %s: %s", step, intent.intent_id, error.code, error)
        return Answer(receipt=receipt, message=str(error), error=error, stored=stored)

    def _store(self, receipt: Receipt, *entries: Entry) -> None:
        self.ledger.put(RECEIPT.entry(receipt.intent.intent_id, receipt), *entries)

    def _receipt(self, intent: Intent, call: Call, step: str, cause: BridgeError | None = None) -> Receipt:
        now_ms = self.clock.wall_ms()
        return self._gate.receipt(
            intent, call.receipt_id or f"receipt-{intent.intent_id}-{step}-{now_ms}", now_ms, cause
        )

    def _name(self, kind: str, intent: Intent, call: Call) -> str:
        return f"{kind}-{intent.intent_id}-{self.clock.wall_ms() if call.name_ms is None else call.name_ms}"

    def _own_intent(self, capability: str, by: Requester) -> Intent:
        intent_id = f"intent-{self.clock.wall_ms()}-emergency-{capability.rpartition('.')[2]}"
        return Intent(
            intent_id=intent_id, robot_id=self.profile.id, capability=capability, parameters={}, requested_by=by
        )
