"""The ledger: every record as JSON in one SQLite table, committed to disk before it is acknowledged."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aisle_bridge.intents.records import (
    Approval,
    Dispatch,
    DryRun,
    ObservationSession,
    Receipt,
    TelemetryFrame,
    WireRecord,
)
from aisle_bridge.intents.refusals import BridgeError, DamagedLedgerError, StorageError, explain
from aisle_bridge.intents.retrying_task import RetryingTask
from aisle_bridge.intents.state import wal_path

FORMAT = 1
MAX_BACKLOG = 10_000
_SCHEMA = f"""
BEGIN;
CREATE TABLE records (
    seq INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    id TEXT NOT NULL,
    subject TEXT NOT NULL,  -- the intent id; for a frame, its session or receipt
    open INTEGER NOT NULL,  -- 1 until a motion or a recording has ended
    body TEXT NOT NULL
);
CREATE INDEX by_subject ON records (kind, subject, id);
CREATE INDEX still_open ON records (kind) WHERE open;
CREATE UNIQUE INDEX one_each ON records (kind, subject) WHERE kind IN ('execution', 'observation');
PRAGMA user_version = {FORMAT};
COMMIT;
"""
# Executions and observations are rewritten as they progress. Every other kind is only ever appended.
_PUT = """
INSERT INTO records (kind, id, subject, open, body) VALUES (?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET open = excluded.open, body = excluded.body
"""


@dataclass(frozen=True)
class RecordKind[R: WireRecord]:
    name: str
    model: type[R]
    id_field: str

    def entry(self, subject: str, record: R, *, is_open: bool = False) -> "LedgerEntry":
        return LedgerEntry(self.name, getattr(record, self.id_field), subject, is_open, record)


@dataclass(frozen=True)
class LedgerEntry:
    kind: str
    id: str
    subject: str
    is_open: bool
    record: WireRecord


RECEIPT = RecordKind("receipt", Receipt, "receipt_id")
EXECUTION = RecordKind("execution", Receipt, "receipt_id")
DRY_RUN = RecordKind("dry-run", DryRun, "dry_run_receipt_id")
APPROVAL = RecordKind("approval", Approval, "approval_id")
DISPATCH = RecordKind("dispatch", Dispatch, "dispatch_id")
OBSERVATION = RecordKind("observation", ObservationSession, "session_id")
FRAME = RecordKind("frame", TelemetryFrame, "frame_id")
FEEDBACK = RecordKind("feedback", TelemetryFrame, "frame_id")
REFUSAL = RecordKind("refusal", Receipt, "receipt_id")
KINDS: dict[str, RecordKind[Any]] = {
    kind.name: kind for kind in (RECEIPT, EXECUTION, REFUSAL, DRY_RUN, APPROVAL, DISPATCH, OBSERVATION, FRAME, FEEDBACK)
}

type LedgerRow = tuple[int, str, str, str, str]
"""A record's sequence number, kind, id, subject and JSON."""


class LedgerReader:
    """Reads a ledger, also while a bridge writes it."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise BridgeError("no-ledger", f"There is no ledger at {path}. Give the bridge's folder with --state.")
        self.path = path
        self._lock = threading.Lock()
        if not path.stat().st_size and wal_path(path).exists() and wal_path(path).stat().st_size:
            raise DamagedLedgerError(path, "it is empty")  # and SQLite would delete the log, with the last records
        with self._using(), ExitStack() as undo:
            uri = f"{path.absolute().as_uri()}?{self._access()}"
            self._db = undo.enter_context(closing(sqlite3.connect(uri, timeout=2, check_same_thread=False, uri=True)))
            self.format: int = self._db.execute("PRAGMA user_version").fetchone()[0]
            if self.format > FORMAT:
                cause = f"{path} has format {self.format}; this release reads up to {FORMAT}."
                raise BridgeError("ledger-format", cause)
            self._prepare()
            undo.pop_all()

    def verify(self) -> None:
        """Reads the whole file. Raises DamagedLedgerError."""
        with self._using():
            (finding,) = self._db.execute("PRAGMA integrity_check(1)").fetchone()
            if finding != "ok":
                raise DamagedLedgerError(self.path, finding.splitlines()[-1])
            if broken := self._db.execute("SELECT seq FROM records WHERE NOT json_valid(body)").fetchone():
                raise DamagedLedgerError(self.path, f"record {broken[0]} is not JSON")

    def find[R: WireRecord](self, kind: RecordKind[R], subject: str, record_id: str = "", limit: int = 64) -> list[R]:
        """A subject's records, newest first."""
        named, values = (" AND id = ?", [record_id]) if record_id else ("", [])
        where = f"kind = ? AND subject = ?{named} ORDER BY seq DESC LIMIT ?"
        return self._select(kind, where, kind.name, subject, *values, limit)

    def latest[R: WireRecord](self, kind: RecordKind[R], subject: str) -> R | None:
        return next(iter(self.find(kind, subject, limit=1)), None)

    def unfinished[R: WireRecord](self, kind: RecordKind[R]) -> list[R]:
        return self._select(kind, "kind = ? AND open", kind.name, source="records INDEXED BY still_open")

    def recent[R: WireRecord](self, kind: RecordKind[R], rows: int) -> list[R]:
        """Those among the ledger's last `rows` records, oldest first."""
        where = "kind = ? AND seq > (SELECT max(seq) FROM records) - ? ORDER BY seq"
        return self._select(kind, where, kind.name, rows, source=_SCAN)

    def receipts(self, limit: int, intent_id: str = "") -> list[Receipt]:
        """The newest receipts of every sort, newest first."""
        source, named, values = ("records", " AND subject = ?", [intent_id]) if intent_id else (_SCAN, "", [])
        where = f"kind IN ('receipt', 'execution', 'refusal'){named} ORDER BY seq DESC LIMIT ?"
        return self._select(RECEIPT, where, *values, limit, source=source)

    def rows(self) -> Iterator[LedgerRow]:
        """Every record, oldest first."""
        with self._using():
            yield from self._db.execute("SELECT seq, kind, id, subject, body FROM records ORDER BY seq")

    def close(self) -> None:
        with self._using():
            self._db.close()

    def _access(self) -> str:
        # Without a log, no bridge has the ledger open. `immutable` then creates no files, so it works on a full disk.
        return "mode=ro" if wal_path(self.path).exists() else "immutable=1"

    def _prepare(self) -> None:
        if self.format == 0:
            raise DamagedLedgerError(self.path, "it is empty")

    def _select[R: WireRecord](
        self, kind: RecordKind[R], where: str, *values: object, source: str = "records"
    ) -> list[R]:
        with self._using():
            rows = self._db.execute(f"SELECT body FROM {source} WHERE {where}", values).fetchall()
            return [kind.model.model_validate_json(body) for (body,) in rows]

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (ValidationError, UnicodeDecodeError) as error:
            raise DamagedLedgerError(self.path, explain(error)) from error
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF in _DAMAGE:
                raise DamagedLedgerError(self.path, str(error)) from error
            raise StorageError(f"The ledger {self.path} failed: {error}.") from error


_SCAN = "records NOT INDEXED"  # walks back from the newest row, where an index would sort them all
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR)  # the last: a table or column is gone
_NEVER_DROPPED = (EXECUTION.name, REFUSAL.name)  # the gate reads these


class Ledger(LedgerReader):
    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.touch(mode=0o600)
        super().__init__(path)
        self.on_receipt: Callable[[Receipt], None] = lambda receipt: None
        """Told of each receipt once it is on disk, in order. It must not block."""
        self._backlog: list[LedgerEntry] = []
        self._writer = RetryingTask("Writing the ledger", self.put)

    def put(self, *entries: LedgerEntry) -> None:
        """Stores the backlog and then the entries, all or none. Raises StorageError."""
        with self._using():
            backlog = self._backlog[:]
            with self._db:
                rows = [(e.kind, e.id, e.subject, e.is_open, e.record.text()) for e in (*backlog, *entries)]
                self._db.executemany(_PUT, rows)
            del self._backlog[: len(backlog)]
            for entry in (*backlog, *entries):
                if isinstance(entry.record, Receipt):
                    self.on_receipt(entry.record)

    def put_later(self, *entries: LedgerEntry) -> Future[bool]:
        """For what has already happened. Never blocks or raises; the entries wait in memory until the disk works."""
        crowded = len(self._backlog) >= MAX_BACKLOG
        self._backlog.extend([entry for entry in entries if not crowded or entry.kind in _NEVER_DROPPED])
        return self._writer.request()

    def latest[R: WireRecord](self, kind: RecordKind[R], subject: str) -> R | None:
        for entry in self._backlog[::-1]:
            if (entry.kind, entry.subject) == (kind.name, subject) and isinstance(entry.record, kind.model):
                return entry.record
        return super().latest(kind, subject)

    def receipts(self, limit: int, intent_id: str = "") -> list[Receipt]:
        """Includes those that still wait for the disk."""
        waiting: list[Receipt] = []
        executions = set()
        for entry in self._backlog[::-1]:
            if isinstance(entry.record, Receipt) and intent_id in ("", entry.subject) and entry.id not in executions:
                waiting.append(entry.record)
                if entry.kind == EXECUTION.name:  # its older versions are left out
                    executions.add(entry.id)
        stored = super().receipts(limit, intent_id)
        others = [each for each in stored if each.receipt_id not in executions and each not in waiting]
        return (waiting + others)[:limit]

    def close(self) -> None:
        self._writer.close()
        super().close()

    def _access(self) -> str:
        return "mode=rw"

    def _prepare(self) -> None:
        self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
        if self.format == 0:
            self._db.executescript(_SCHEMA)
