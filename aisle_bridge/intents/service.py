"""The intent bridge itself, which HTTP and ROS both call. Any thread may call any method."""

import hashlib
import logging
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.dispatcher import BridgeAnswer, Dispatcher
from aisle_bridge.intents.evidence import Evidence
from aisle_bridge.intents.gate import Gate, parse_motion, staleness
from aisle_bridge.intents.handover import Handover
from aisle_bridge.intents.interlock import Interlock
from aisle_bridge.intents.latch import StopLatch
from aisle_bridge.intents.ledger import APPROVAL, DRY_RUN, EXECUTION, RECEIPT, REFUSAL, Ledger, LedgerEntry
from aisle_bridge.intents.links.interface import Motion, RobotLink
from aisle_bridge.intents.moonrobo_files import EvidenceFolder
from aisle_bridge.intents.one_time_codes import CodeChecker, OneTimeCode
from aisle_bridge.intents.profile import STOP, Capability
from aisle_bridge.intents.records import (
    Approval,
    DryRun,
    Health,
    Intent,
    Mode,
    Receipt,
    Requester,
    RequestInfo,
    TelemetryFrame,
)
from aisle_bridge.intents.refusals import BridgeError, LinkError, Refusal
from aisle_bridge.intents.sessions import Sessions
from aisle_bridge.intents.state import Token, ledger_path, lock_state_folder, token_path
from aisle_bridge.intents.waiting import WaitingList

RELEASE = "control.emergency.release"
log = logging.getLogger(__name__)

type Credential = str | OneTimeCode
"""The operator's token, or a code made from it."""


class IntentBridge:
    """Starts inactive, and closes `link` when it is closed. Refusals come back as answers, each with a receipt."""

    def __init__(
        self,
        link: RobotLink,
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
        listed = "".join(capability.model_dump_json() for capability in self.profile.capabilities)
        self._capabilities_hash = "sha256:" + hashlib.sha256(listed.encode()).hexdigest()
        profile_hash = hashlib.sha256(self.profile.model_dump_json().encode()).hexdigest()[:12]
        setup = f"the {link.name} link in {mode} mode with profile {profile_hash}"
        with ExitStack() as undo:
            link_closer = undo.enter_context(ExitStack())
            link_closer.callback(link.close)
            undo.enter_context(lock_state_folder(state))
            last_steps = undo.enter_context(ExitStack())
            undo.callback(link_closer.close)  # while the folder is still locked, and before the handover
            first_start = not (ledger_path(state).exists() or token_path(state, "access").exists())
            self.latch = undo.enter_context(closing(StopLatch(state, clock, first_start)))
            self._interlock = undo.enter_context(closing(Interlock(link, self.latch, mode, clock)))
            handover = Handover(state, link, self._interlock, first_start)
            handover.take_over(self.latch)
            self.ledger = undo.enter_context(closing(Ledger(ledger_path(state))))
            if not handover.known_at_rest:
                self.ledger.verify()
            if self.ledger.format == 0 and not first_start:
                log.warning("The ledger %s was empty or missing, so a new one was started.", self.ledger.path)
            undo.callback(self.deactivate)
            self._dispatcher = Dispatcher(self._gate, self._interlock, self.latch, self.ledger, clock, self.frame)
            for receipt in self.ledger.unfinished(EXECUTION):
                handover.note_unfinished_motion()
                self._dispatcher.close_unfinished(receipt)
            self.operator_token, self.access_token = Token.load(state, "operator"), Token.load(state, "access")
            self._codes = CodeChecker(self.operator_token, clock)
            self._evidence = Evidence(self.profile, self.ledger, self.latch, clock, setup)
            self._folder = EvidenceFolder(evidence_folder, self._evidence, link) if evidence_folder else None
            self.waiting = WaitingList(self._evidence)
            self.sessions = undo.enter_context(closing(Sessions(self._gate, self.ledger, clock, self.frame)))
            last_steps.callback(handover.hand_over)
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
        if owed := self._interlock.owed_stop():
            status, detail = owed.code, f"{owed} {detail}".strip()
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

    def evaluate(self, intent: Intent, call: RequestInfo) -> BridgeAnswer:
        """What the gate and the stored evidence say of an intent now."""

        def decide() -> BridgeAnswer:
            if motion := self._unused(intent):
                self._approval(motion, call)
                self._interlock.require_control()
            receipt = self._receipt(intent, call, "evaluate")
            self._store(receipt)
            return BridgeAnswer(receipt=receipt, message=receipt.verdict.detail)

        return self._answering(intent, call, "evaluate", decide)

    def dry_run(self, intent: Intent, call: RequestInfo) -> BridgeAnswer:
        def predict() -> BridgeAnswer:
            motion = self._unused(intent)
            if motion is None:
                raise Refusal("dry-run-not-required", f"{intent.capability} starts no motion, so it has no dry-run.")
            validity = self._evidence.validity(self.profile.limits.dry_run_lifetime_ms)
            prediction = self.link.predict(motion)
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
            self.waiting.add(dry_run)
            return BridgeAnswer(receipt=receipt, message=str(hazard or dry_run.summary), error=hazard, dry_run=dry_run)

        return self._answering(intent, call, "dry-run", predict)

    def approve(self, intent: Intent, call: RequestInfo, credential: Credential, note: str = "") -> BridgeAnswer:
        """Approves exactly `intent`, which must equal its dry-run's. Its `requested_by` is recorded as the approver."""
        permit = self.latch.permit or ""  # read first, so that a stop during this call voids the approval

        def sign() -> BridgeAnswer:
            self._require_operator(credential, intent)
            motion = self._unused(intent)
            if motion is None:
                raise Refusal("approval-not-required", f"{intent.capability} starts no motion, so it has no approval.")
            self._adopt(motion)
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
            message += f" {dry_run.prediction.summary}" if dry_run.prediction else ""
            return BridgeAnswer(receipt=receipt, message=message, dry_run=dry_run, approval=approval)

        return self._answering(intent, call, "approve", sign)

    def refuse(self, intent: Intent, call: RequestInfo, token: str, note: str = "") -> BridgeAnswer:
        """The operator's no. It is final for the intent's id, and overrules an approval."""

        def record() -> BridgeAnswer:
            self._require_operator(token, intent)
            self._require_not_dispatched(intent.intent_id)
            cause = Refusal("operator-refused", f"The operator refused '{intent.intent_id}'. {note}".strip())
            receipt = self._receipt(intent, call, "refuse", cause)
            stored = self.ledger.put_later(REFUSAL.entry(intent.intent_id, receipt)).result()
            self._require_not_dispatched(intent.intent_id)  # an execute may have overtaken the refusal
            return BridgeAnswer(receipt=receipt, message=str(cause), stored=stored)

        return self._answering(intent, call, "refuse", record)

    def execute(self, intent: Intent, call: RequestInfo) -> BridgeAnswer:
        """Starts the motion and answers while it runs. `execution` tells how it ended."""
        if intent.capability == STOP:
            return self.stop(intent.requested_by, call)

        def clear() -> tuple[Motion, Approval, str]:
            motion = self._gate.check(intent, self._interlock.blocked()) or parse_motion(intent)
            self._require_not_refused(intent.intent_id)
            approval, permit = self._approval(motion, call)
            self._gate.check(intent)  # finding the evidence read the disk, and telemetry aged meanwhile
            return motion, approval, permit

        def dispatch() -> BridgeAnswer:
            self._refuse_reused_id(intent)
            return self._dispatcher.execute(intent, call, clear)

        return self._answering(intent, call, "execute", dispatch)

    def execution(self, intent_id: str) -> Receipt | None:
        return self.ledger.latest(EXECUTION, intent_id)

    def halt(self) -> None:
        """The part of `stop` that cannot block, for HTTP and ROS to call before they have read the request."""
        with suppress(Refusal):
            self._interlock.halt(f"intent-{self.clock.wall_ms()}-emergency-stop")

    def stop(self, by: Requester, call: RequestInfo) -> BridgeAnswer:
        try:
            return self._dispatcher.stop(by, call)
        except Refusal as refusal:
            return self._refused(self._own_intent(STOP, by), call, "stop", refusal)

    def release(self, by: Requester, credential: Credential, stops_seen: int | None = None) -> BridgeAnswer:
        """Releases the stop. `stops_seen` is `latch.stops` from when the request arrived, if it then had to queue."""
        intent, seen = self._own_intent(RELEASE, by), self.latch.stops if stops_seen is None else stops_seen

        def unlatch() -> BridgeAnswer:
            self._require_operator(credential, None)
            if owed := self._interlock.owed_stop():
                raise owed
            receipt = self._receipt(intent, RequestInfo(), "release").model_copy(update={"status": "Executed"})
            if self.latch.permit and self.latch.stops == seen:
                return BridgeAnswer(receipt=receipt, message="No stop is latched.", stored=False)
            self.latch.release(seen)
            stored = self.ledger.put_later(RECEIPT.entry(intent.intent_id, receipt)).result()
            log.warning("The emergency stop was released by %s %s.", by.kind, by.id)
            return BridgeAnswer(receipt=receipt, message="Released. Earlier approvals stay void.", stored=stored)

        return self._answering(intent, RequestInfo(), "release", unlatch)

    def _unused(self, intent: Intent) -> Motion | None:
        if motion := self._gate.check(intent, self._interlock.blocked()):
            self._require_not_dispatched(intent.intent_id)
            self._require_not_refused(intent.intent_id)
        return motion

    def _require_not_dispatched(self, intent_id: str) -> None:
        if self.execution(intent_id):
            raise Refusal("intent-id-used", f"'{intent_id}' was already dispatched. Use a new intent id.")

    def _require_not_refused(self, intent_id: str) -> None:
        if refusal := self.ledger.latest(REFUSAL, intent_id):
            raise Refusal("operator-refused", refusal.verdict.detail)

    def _refuse_reused_id(self, intent: Intent) -> None:
        """A repeat with a newer approval file is a new request. MoonRobo would record the first receipt as its own."""
        first = self.execution(intent.intent_id) if self._folder else None
        if self._folder and first and self._folder.approved_after(intent.intent_id, first.started_at_ms):
            self._require_not_dispatched(intent.intent_id)

    def _approval(self, motion: Motion, call: RequestInfo) -> tuple[Approval, str]:
        self._adopt(motion)
        return self._evidence.approval(motion, call)

    def _adopt(self, motion: Motion) -> None:
        if self._folder:
            self._folder.adopt(motion)

    def _require_operator(self, credential: Credential, intent: Intent | None) -> None:
        """`intent` is what the operator decides on, or None for a release."""
        if isinstance(credential, OneTimeCode):
            self._codes.spend(credential, parse_motion(intent) if intent else None, self.latch.stopped_at)
        elif not self.operator_token.matches(credential):
            raise Refusal("operator-token-required", "This needs the token in the state folder's operator.token.")

    def _answering(
        self, intent: Intent, call: RequestInfo, step: str, work: Callable[[], BridgeAnswer]
    ) -> BridgeAnswer:
        try:
            return work()
        except BridgeError as error:
            return self._refused(intent, call, step, error)

    def _refused(self, intent: Intent, call: RequestInfo, step: str, error: BridgeError) -> BridgeAnswer:
        receipt, stored = self._receipt(intent, call, step, error), True
        try:
            self._store(receipt)
        except BridgeError:
            stored = False
        log.info("%s of %s: %s: %s", step, intent.intent_id, error.code, error)
        return BridgeAnswer(receipt=receipt, message=str(error), error=error, stored=stored)

    def _store(self, receipt: Receipt, *entries: LedgerEntry) -> None:
        self.ledger.put(RECEIPT.entry(receipt.intent.intent_id, receipt), *entries)

    def _receipt(self, intent: Intent, call: RequestInfo, step: str, cause: BridgeError | None = None) -> Receipt:
        now_ms = self.clock.wall_ms()
        return self._gate.receipt(
            intent, call.receipt_id or f"receipt-{intent.intent_id}-{step}-{now_ms}", now_ms, cause
        )

    def _name(self, kind: str, intent: Intent, call: RequestInfo) -> str:
        return f"{kind}-{intent.intent_id}-{self.clock.wall_ms() if call.name_ms is None else call.name_ms}"

    def _own_intent(self, capability: str, by: Requester) -> Intent:
        intent_id = f"intent-{self.clock.wall_ms()}-emergency-{capability.rpartition('.')[2]}"
        return Intent(
            intent_id=intent_id, robot_id=self.profile.id, capability=capability, parameters={}, requested_by=by
        )
