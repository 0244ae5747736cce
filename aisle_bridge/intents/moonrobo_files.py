"""MoonRobo's layout of one JSON file per record: written on export, and optionally read as evidence."""

import glob
import threading
from contextlib import closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from aisle_bridge.intents.evidence import Evidence
from aisle_bridge.intents.gate import asks_for
from aisle_bridge.intents.ledger import APPROVAL, DRY_RUN, KINDS, LedgerReader, LedgerRow, RecordKind
from aisle_bridge.intents.links.interface import Motion, RobotLink
from aisle_bridge.intents.records import Approval, DryRun
from aisle_bridge.intents.refusals import BridgeError, DamagedLedgerError, Refusal, explain
from aisle_bridge.intents.salvage import readable_rows

PRODUCT = ".moonsuite/products/moonrobo"
FOLDERS = {
    "dry-run": f"{PRODUCT}/dry-runs",
    "approval": f"{PRODUCT}/approvals",
    "dispatch": f"{PRODUCT}/bridge-dispatches",
    "observation": "runs/observations",
    "receipt": "runs/receipts",
    "execution": "runs/receipts",
    "refusal": "runs/receipts",
    "frame": "runs/telemetry/{subject}",
    "feedback": "runs/telemetry/sidecar-execution",
}
MAX_FILE_BYTES = 65_536
CLOCK_SLACK_MS = 1000


def export_path(kind: str, record_id: str, subject: str = "") -> str:
    """Where an export puts a record, relative to its folder."""
    return f"{FOLDERS[kind].format(subject=_file_name(subject))}/{_file_name(record_id)}.json"


def suite_root(robobook: Path) -> Path:
    """The folder that holds `.moonsuite`: a RoboBook in `books/` shares its suite's, and any other has its own."""
    return robobook.parent.parent if robobook.parent.name == "books" else robobook


def export(ledger: Path, folder: Path) -> tuple[int, str | None]:
    """Writes every record that can be read. Returns their number, and the ledger's damage if it has any."""
    if folder.exists() and any(folder.iterdir()):
        raise BridgeError("export-not-empty", f"{folder} is not empty. Export into a new folder.")
    written: set[int] = set()
    try:
        with closing(LedgerReader(ledger)) as reader:
            for row in reader.rows():
                written.add(_write(row, folder))
            reader.verify()
        return len(written), None
    except (BridgeError, LookupError, TypeError, ValidationError) as error:
        if not ledger.exists():
            raise
        written |= {_write(row, folder) for row in readable_rows(ledger) if row[0] not in written}
        return len(written), error.cause if isinstance(error, DamagedLedgerError) else explain(error)


def _write(row: LedgerRow, folder: Path) -> int:
    """Returns the row's sequence number, which is added to the name of a second record with the same id."""
    seq, kind, record_id, subject, body = row
    KINDS[kind].model.model_validate_json(body)
    path = folder / export_path(kind, record_id, subject)
    if path.exists():
        path = path.with_suffix(f".{seq}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as stream:
        stream.write(body + "\n")
    return seq


def _file_name(text: str) -> str:
    name = quote(text, safe="")[:220]
    return "%2E" + name[1:] if name.startswith(".") else name


class EvidenceFolder:
    """Copies MoonRobo's dry-runs and approvals into the ledger, where the bridge's own rules hold them.

    Only a file's modification time tells when it was made: MoonRobo fills `created_at_ms` with 0 or with the time of
    the task. It also reuses names, so a file that was written again is new evidence.
    """

    def __init__(self, root: Path, evidence: Evidence, link: RobotLink) -> None:
        if not root.is_dir():
            raise BridgeError("evidence-folder", f"The evidence folder {root} does not exist.")
        self._root, self._evidence, self._link = root, evidence, link
        self._lock = threading.Lock()
        # If the clock was set back while no bridge ran, an old approval would look new once the clock caught up.
        for path in self._files(APPROVAL, "*"):
            with suppress(OSError, Refusal):
                if path.stat().st_mtime * 1000 > evidence.clock.forward_wall_ms():
                    self._adopt(APPROVAL, _read(path, Approval), lifetime_ms=0)

    def adopt(self, motion: Motion) -> None:
        limits, name = self._link.profile.limits, glob.escape(motion.intent_id)
        with self._lock:
            for path in self._files(DRY_RUN, name):
                self._adopt(DRY_RUN, self._with_estimate(_read(path, DryRun), motion), limits.dry_run_lifetime_ms)
            for path in self._files(APPROVAL, name):
                self._adopt(APPROVAL, _read(path, Approval), limits.approval_lifetime_ms)

    def approved_after(self, intent_id: str, time_ms: int) -> bool:
        approvals = (_read(path, Approval) for path in self._files(APPROVAL, glob.escape(intent_id)))
        return any(each.intent.intent_id == intent_id and each.created_at_ms > time_ms for each in approvals)

    def _files(self, kind: RecordKind[Any], pattern: str) -> list[Path]:
        nested = self._root / FOLDERS[kind.name]
        folder = nested if (self._root / PRODUCT).is_dir() else self._root / nested.name
        return [] if "/" in pattern else sorted(folder.glob(f"{kind.name}-{pattern}-*.json"))

    def _with_estimate(self, dry_run: DryRun, motion: Motion) -> DryRun:
        """MoonRobo's dry-run predicts nothing, so whoever approves it here is shown our estimate."""
        if not asks_for(dry_run.intent, motion, self._link.profile.id):
            return dry_run.model_copy(update={"prediction": None, "summary": "It has no predicted path."})
        estimate = self._link.estimate(motion)
        return dry_run.model_copy(update={"prediction": estimate, "summary": estimate.summary})

    def _adopt[R: (DryRun, Approval)](self, kind: RecordKind[R], record: R, lifetime_ms: int) -> None:
        evidence, made_ms = self._evidence, record.created_at_ms
        intent_id, record_id = record.intent.intent_id, getattr(record, kind.id_field)
        if any(each.created_at_ms == made_ms for each in evidence.ledger.find(kind, intent_id, record_id)):
            return
        permit, now_ms = evidence.latch.permit, evidence.clock.forward_wall_ms()
        left_ms = 0 if made_ms > now_ms + CLOCK_SLACK_MS else lifetime_ms - max(0, now_ms - made_ms)
        since_stop = permit if permit and made_ms > evidence.latch.released_at_ms else "none"
        validity = evidence.validity(left_ms, since_stop)
        evidence.ledger.put(kind.entry(intent_id, record.model_copy(update={"validity": validity})))


def _read[R: (DryRun, Approval)](path: Path, model: type[R]) -> R:
    """The record, dated by its file."""
    try:
        status = path.stat()
        if (status.st_mode | path.parent.stat().st_mode) & 0o002:
            raise Refusal("evidence-unreadable", f"Any user can write {path} or its folder, so it proves nothing.")
        if status.st_size > MAX_FILE_BYTES or not path.is_file():
            raise Refusal("evidence-unreadable", f"{path} is not a plain file of at most {MAX_FILE_BYTES} bytes.")
        record = model.model_validate_json(path.read_bytes())
        return record.model_copy(update={"created_at_ms": status.st_mtime_ns // 1_000_000})
    except (OSError, ValidationError) as error:
        raise Refusal("evidence-unreadable", f"{path} cannot be read: {explain(error)}") from error
