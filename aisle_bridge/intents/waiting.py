"""The intents that have a dry-run, and wait for the operator's decision or for their execution."""

import threading
from contextlib import suppress

from aisle_bridge.intents.evidence import Evidence
from aisle_bridge.intents.gate import parse_motion
from aisle_bridge.intents.ledger import DRY_RUN, EXECUTION, REFUSAL
from aisle_bridge.intents.records import DryRun, RequestInfo, WireRecord
from aisle_bridge.intents.refusals import Refusal

MAX_WAITING = 1000
ROWS_AT_START = 2000
"""How far back in the ledger a starting bridge looks for them."""


class WaitingIntent(WireRecord):
    dry_run: DryRun
    motion: str
    """The request with its defaults filled in."""
    approved: bool
    expires_in_s: float
    """Of the approval if there is one, and otherwise of the dry-run."""


class WaitingList:
    """Kept in memory, so that listing it costs the same whatever the ledger's size."""

    def __init__(self, evidence: Evidence) -> None:
        self._evidence, self._lock = evidence, threading.Lock()
        self._dry_runs: dict[str, DryRun] = {}
        for dry_run in evidence.ledger.recent(DRY_RUN, ROWS_AT_START):
            self.add(dry_run)

    def add(self, dry_run: DryRun) -> None:
        with self._lock:
            self._dry_runs[dry_run.intent.intent_id] = dry_run
            if len(self._dry_runs) > MAX_WAITING:
                del self._dry_runs[next(iter(self._dry_runs))]

    def oldest(self, limit: int) -> list[WaitingIntent]:
        found: list[WaitingIntent] = []
        with self._lock:
            for intent_id, dry_run in list(self._dry_runs.items()):
                if len(found) == limit:
                    break
                try:
                    found.append(self._describe(dry_run))
                except Refusal:
                    del self._dry_runs[intent_id]
        return found

    def _describe(self, dry_run: DryRun) -> WaitingIntent:
        """Raises Refusal if the intent no longer waits."""
        evidence, motion = self._evidence, parse_motion(dry_run.intent)
        if any(evidence.ledger.latest(kind, motion.intent_id) for kind in (EXECUTION, REFUSAL)):
            raise Refusal("intent-id-used", "It was dispatched or refused.")
        validities = [evidence.dry_run(motion, dry_run.dry_run_receipt_id).validity]
        with suppress(Refusal):
            validities.append(evidence.approval(motion, RequestInfo())[0].validity)
        left_s = min(each.until for each in validities if each) - evidence.clock.now()
        return WaitingIntent(dry_run=dry_run, motion=str(motion), approved=len(validities) == 2, expires_in_s=left_s)
