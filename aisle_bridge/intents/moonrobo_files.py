"""MoonRobo's layout of one JSON file per record: written on export, and optionally read as evidence."""

import glob
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from aisle_bridge.intents.evidence import Evidence
from aisle_bridge.intents.ledger import APPROVAL, DRY_RUN, Kind, LedgerReader
from aisle_bridge.intents.records import Approval, DryRun
from aisle_bridge.intents.refusals import BridgeError, Refusal, explain

PRODUCT = ".moonsuite/products/moonrobo"
FOLDERS = {
    "dry-run": f"{PRODUCT}/dry-runs",
    "approval": f"{PRODUCT}/approvals",
    "dispatch": f"{PRODUCT}/bridge-dispatches",
    "observation": "runs/observations",
    "receipt": "runs/receipts",
    "execution": "runs/receipts",
    "frame": "runs/telemetry/{subject}",
    "feedback": "runs/telemetry/sidecar-execution",
}
MAX_FILE_BYTES = 65_536
CLOCK_SLACK_MS = 1000


def export_path(kind: str, record_id: str, subject: str = "") -> str:
    """Where an export puts a record, relative to its folder."""
    return f"{FOLDERS[kind].format(subject=_file_name(subject))}/{_file_name(record_id)}.json"


def export(ledger: LedgerReader, folder: Path) -> int:
    """Writes every record, and returns their number. A second record with one id gets its sequence number added."""
    if folder.exists() and any(folder.iterdir()):
        raise BridgeError("export-not-empty", f"{folder} is not empty. Export into a new folder.")
    count = 0
    for seq, kind, record_id, subject, body in ledger.rows():
        path = folder / export_path(kind, record_id, subject)
        if path.exists():
            path = path.with_suffix(f".{seq}.json")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as stream:
            stream.write(body + "\n")
        count += 1
    return count


def _file_name(text: str) -> str:
    name = quote(text, safe="")[:220]
    return "%2E" + name[1:] if name.startswith(".") else name


class EvidenceFolder:
    """Copies MoonRobo's dry-runs and approvals into the ledger, once each, where the bridge's own rules hold them."""

    def __init__(self, root: Path, evidence: Evidence) -> None:
        if not root.is_dir():
            raise BridgeError("evidence-folder", f"The evidence folder {root} does not exist.")
        self._root, self._evidence = root, evidence

    def adopt(self, intent_id: str) -> None:
        limits = self._evidence.profile.limits
        self._adopt(DRY_RUN, intent_id, limits.dry_run_lifetime_ms)
        self._adopt(APPROVAL, intent_id, limits.approval_lifetime_ms)

    def _adopt[R: (DryRun, Approval)](self, kind: Kind[R], intent_id: str, lifetime_ms: int) -> None:
        evidence, nested = self._evidence, self._root / FOLDERS[kind.name]
        folder = nested if (self._root / PRODUCT).is_dir() else self._root / nested.name
        if "/" in intent_id:
            return
        for path in sorted(folder.glob(f"{kind.name}-{glob.escape(intent_id)}-*.json")):
            record, written_ms = _read(path, kind.model)
            entry = kind.entry(intent_id, record)
            if record.intent.intent_id != intent_id or evidence.ledger.find(kind, intent_id, entry.id):
                continue
            permit = evidence.latch.permit
            # The file's word and the file system's must both say that it is fresh.
            made_ms, latest_ms = sorted((record.created_at_ms, written_ms))
            now_ms = evidence.clock.unwound_ms()
            left_ms = 0 if latest_ms > now_ms + CLOCK_SLACK_MS else lifetime_ms - max(0, now_ms - made_ms)
            since_stop = permit if permit and made_ms > evidence.latch.released_at_ms else "none"
            validity = evidence.validity(left_ms, since_stop)
            evidence.ledger.put(kind.entry(intent_id, record.model_copy(update={"validity": validity})))


def _read[R: (DryRun, Approval)](path: Path, model: type[R]) -> tuple[R, int]:
    try:
        status = path.stat()
        if (status.st_mode | path.parent.stat().st_mode) & 0o002:
            raise Refusal("evidence-unreadable", f"Any user can write {path} or its folder, so it proves nothing.")
        if status.st_size > MAX_FILE_BYTES or not path.is_file():
            raise Refusal("evidence-unreadable", f"{path} is not a plain file of at most {MAX_FILE_BYTES} bytes.")
        return model.model_validate_json(path.read_bytes()), status.st_mtime_ns // 1_000_000
    except (OSError, ValidationError) as error:
        raise Refusal("evidence-unreadable", f"{path} cannot be read: {explain(error)}") from error
