"""The ledger: every record as JSON in one SQLite table, committed to disk before it is acknowledged."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from aisle_bridge.intents.records import Approval, Dispatch, DryRun, Observation, Receipt, Record, TelemetryFrame
from aisle_bridge.intents.refusals import BridgeError, StorageError
from aisle_bridge.intents.retrying_task import RetryingTask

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
class Kind[R: Record]:
    name: str
    model: type[R]
    id_field: str

    def entry(self, subject: str, record: R, *, is_open: bool = False) -> "Entry":
        return Entry(self.name, getattr(record, self.id_field), subject, is_open, record)


@dataclass(frozen=True)
class Entry:
    kind: str
    id: str
    subject: str
    is_open: bool
    record: Record


RECEIPT = Kind("receipt", Receipt, "receipt_id")
EXECUTION = Kind("execution", Receipt, "receipt_id")
DRY_RUN = Kind("dry-run", DryRun, "dry_run_receipt_id")
APPROVAL = Kind("approval", Approval, "approval_id")
DISPATCH = Kind("dispatch", Dispatch, "dispatch_id")
OBSERVATION = Kind("observation", Observation, "session_id")
FRAME = Kind("frame", TelemetryFrame, "frame_id")
FEEDBACK = Kind("feedback", TelemetryFrame, "frame_id")


class LedgerReader:
    """Reads a ledger, also while a bridge writes it."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise BridgeError("no-ledger", f"There is no ledger at {path}. Give the bridge's folder with --state.")
        self.path = path
        self._lock = threading.Lock()
        with self._using():
            self._db = sqlite3.connect(path, timeout=2, check_same_thread=False)
            self.format: int = self._db.execute("PRAGMA user_version").fetchone()[0]
        if self.format > FORMAT:
            self._db.close()
            raise BridgeError("ledger-format", f"{path} has format {self.format}; this release reads up to {FORMAT}.")

    def find[R: Record](self, kind: Kind[R], subject: str, record_id: str = "", limit: int = 64) -> list[R]:
        """A subject's records, newest first."""
        named, values = (" AND id = ?", [record_id]) if record_id else ("", [])
        where = f"kind = ? AND subject = ?{named} ORDER BY seq DESC LIMIT ?"
        return self._select(kind, where, kind.name, subject, *values, limit)

    def latest[R: Record](self, kind: Kind[R], subject: str) -> R | None:
        return next(iter(self.find(kind, subject, limit=1)), None)

    def unfinished[R: Record](self, kind: Kind[R]) -> list[R]:
        return self._select(kind, "kind = ? AND open", kind.name, source="records INDEXED BY still_open")

    def receipts(self, limit: int, intent_id: str = "") -> list[Receipt]:
        """The newest receipts of every sort, newest first."""
        source, named, values = ("records", " AND subject = ?", [intent_id]) if intent_id else (_SCAN, "", [])
        where = f"kind IN ('receipt', 'execution'){named} ORDER BY seq DESC LIMIT ?"
        return self._select(RECEIPT, where, *values, limit, source=source)

    def rows(self) -> Iterator[tuple[int, str, str, str, str]]:
        """Every record as its sequence number, kind, id, subject and JSON, oldest first."""
        with self._using():
            yield from self._db.execute("SELECT seq, kind, id, subject, body FROM records ORDER BY seq")

    def close(self) -> None:
        with self._using():
            self._db.close()

    def _select[R: Record](self, kind: Kind[R], where: str, *values: object, source: str = "records") -> list[R]:
        with self._using():
            rows = self._db.execute(f"SELECT body FROM {source} WHERE {where}", values).fetchall()
        return [kind.model.model_validate_json(body) for (body,) in rows]

    @contextmanager
    def _using(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise StorageError(f"The ledger {self.path} failed: {error}.") from error


_SCAN = "records NOT INDEXED"  # walks back from the newest row, where an index would sort them all


class Ledger(LedgerReader):
    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.touch(mode=0o600)
        super().__init__(path)
        with self._using():
            self._db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;")
            if self.format == 0:
                self._db.executescript(_SCHEMA)
        self.on_receipt: Callable[[Receipt], None] = lambda receipt: None
        """Told of each receipt once it is on disk, in order. It must not block."""
        self._backlog: list[Entry] = []
        self._writer = RetryingTask("Writing the ledger", self.put)

    def put(self, *entries: Entry) -> None:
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

    def put_later(self, *entries: Entry) -> Future[bool]:
        """For what has already happened. Never blocks or raises; the entries wait in memory until the disk works."""
        crowded = len(self._backlog) >= MAX_BACKLOG
        self._backlog.extend([entry for entry in entries if not crowded or entry.kind == EXECUTION.name])
        return self._writer.request()

    def latest[R: Record](self, kind: Kind[R], subject: str) -> R | None:
        for entry in self._backlog[::-1]:
            if (entry.kind, entry.subject) == (kind.name, subject) and isinstance(entry.record, kind.model):
                return entry.record
        return super().latest(kind, subject)

    def close(self) -> None:
        self._writer.close()
        super().close()
