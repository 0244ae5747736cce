"""Which stored dry-run and approval stand behind a motion."""

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.gate import asks_for
from aisle_bridge.intents.latch import StopLatch
from aisle_bridge.intents.ledger import APPROVAL, DRY_RUN, Ledger, RecordKind
from aisle_bridge.intents.links.interface import Motion
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import Approval, DryRun, RequestInfo, Validity
from aisle_bridge.intents.refusals import Refusal


class Evidence:
    """Evidence is found by intent id, since MoonRobo's client names none. Ids that a caller does name must match."""

    def __init__(self, profile: Profile, ledger: Ledger, latch: StopLatch, clock: Clock, setup: str) -> None:
        self.profile, self.ledger, self.latch, self.clock, self._setup = profile, ledger, latch, clock, setup

    def validity(self, lifetime_ms: int, permit: str = "") -> Validity:
        until = self.clock.now() + lifetime_ms / 1000
        return Validity(boot=self.clock.boot, until=until, setup=self._setup, permit=permit)

    def dry_run(self, motion: Motion, named: str = "") -> DryRun:
        """The fresh, harmless dry-run of exactly this motion. Raises Refusal."""
        newest = self._matching(DRY_RUN, motion, "")
        dry_run = self._matching(DRY_RUN, motion, named) if named else newest
        for each in (newest, dry_run):
            if each.verdict.decision == "Deny":
                raise Refusal("predicted-hazard", each.verdict.detail)
        self._require_fresh(dry_run.validity, DRY_RUN.name)
        return dry_run

    def approval(self, motion: Motion, call: RequestInfo) -> tuple[Approval, str]:
        """The open approval of exactly this motion, and the permit that it was given under. Raises Refusal."""
        self.dry_run(motion, call.dry_run_id)
        approval = self._matching(APPROVAL, motion, call.approval_id)
        if call.dry_run_id not in ("", approval.dry_run_receipt_id):
            raise Refusal("approval-mismatch", f"The approval is of dry-run '{approval.dry_run_receipt_id}'.")
        self.dry_run(motion, approval.dry_run_receipt_id)
        permit = self._require_fresh(approval.validity, APPROVAL.name).permit
        if permit != self.latch.permit:
            raise Refusal("approval-voided", "A stop or a crash came after the approval. Approve again.")
        return approval, permit

    def _matching[R: (DryRun, Approval)](self, kind: RecordKind[R], motion: Motion, named: str) -> R:
        for record in self.ledger.find(kind, motion.intent_id, named):
            if asks_for(record.intent, motion, self.profile.id):
                return record
        other = self.ledger.latest(kind, motion.intent_id)
        if other is None:
            raise Refusal(f"missing-{kind.name}", f"'{motion.intent_id}' has no {kind.name}.")
        if named and asks_for(other.intent, motion, self.profile.id):
            raise Refusal(f"{kind.name}-mismatch", f"'{named}' is no {kind.name} of this request.")
        was = f"{other.intent.capability} {other.intent.parameters} on {other.intent.robot_id}"
        raise Refusal(f"{kind.name}-mismatch", f"The {kind.name} of '{motion.intent_id}' is for {was}, not {motion}.")

    def _require_fresh(self, validity: Validity | None, what: str) -> Validity:
        if validity is None or validity.boot != self.clock.boot or self.clock.now() >= validity.until:
            raise Refusal(f"{what}-expired", f"The {what} has expired. Make a new one.")
        if validity.setup != self._setup:
            raise Refusal(f"{what}-mismatch", f"The {what} was made under {validity.setup}, not {self._setup}.")
        return validity
