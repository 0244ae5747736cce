"""Reads what is left of a damaged ledger straight from its pages, since SQLite stops at the first fault.

It follows SQLite's documented file format, and needs neither the file's header nor its schema or indexes.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

from aisle_bridge.intents.ledger import KINDS, LedgerRow
from aisle_bridge.intents.state import wal_path

PAGE_BYTES = 4096
TABLE_LEAF = 13
WAL_HEADER, FRAME_HEADER = 32, 24


def readable_rows(ledger: Path) -> Iterator[LedgerRow]:
    """Each record that is whole and well formed, once, in no particular order."""
    seen = set()
    with ExitStack() as files:
        pages = _Pages(_mapped(ledger, files), _mapped(wal_path(ledger), files))
        for number in pages.numbers():
            page = pages[number]
            if page[0] != TABLE_LEAF:
                continue
            count = min(int.from_bytes(page[3:5]), (PAGE_BYTES - 8) // 2)
            for offset in struct.unpack_from(f">{count}H", page, 8):
                with suppress(ValueError, LookupError):
                    row = _row(pages, page, offset)
                    KINDS[row[1]].model.model_validate_json(row[4])
                    if row[0] not in seen:
                        seen.add(row[0])
                        yield row


class _Pages:
    """The database's pages by number, each in its newest version: the write-ahead log's, if that has one."""

    def __init__(self, database: bytes | mmap.mmap, log: bytes | mmap.mmap) -> None:
        self._places = {index + 1: (database, index * PAGE_BYTES) for index in range(len(database) // PAGE_BYTES)}
        frame_bytes, uncommitted = FRAME_HEADER + PAGE_BYTES, {}
        for at in range(WAL_HEADER, len(log) - frame_bytes + 1, frame_bytes):
            number, is_commit, salt = struct.unpack_from(">II8s", log, at)
            if salt == log[16:24]:  # the others are left over from before the log was last reset
                uncommitted[number] = (log, at + FRAME_HEADER)
                if is_commit:
                    self._places |= uncommitted
                    uncommitted.clear()

    def numbers(self) -> list[int]:
        return sorted(self._places)

    def __getitem__(self, number: int) -> bytes:
        file, at = self._places[number]
        return file[at : at + PAGE_BYTES]


def _mapped(path: Path, files: ExitStack) -> bytes | mmap.mmap:
    if not (path.exists() and path.stat().st_size):
        return b""
    with path.open("rb") as stream:
        return files.enter_context(mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ))


def _row(pages: _Pages, page: bytes, at: int) -> LedgerRow:
    size, at = _varint(page, at)
    seq, at = _varint(page, at)
    payload = _payload(pages, page, at, size)
    header_bytes, at = _varint(payload, 0)
    columns, start = [], header_bytes
    for _ in range(6):
        serial_type, at = _varint(payload, at)
        length = max(0, serial_type - 13) // 2  # the key, and the 0 or 1 of `open`, take no bytes
        columns.append(payload[start : start + length].decode())
        start += length
    _, kind, record_id, subject, _, body = columns
    return seq, kind, record_id, subject, body


def _payload(pages: _Pages, page: bytes, at: int, size: int) -> bytes:
    """A cell's content, with the part that did not fit its page."""
    most, least = PAGE_BYTES - 35, (PAGE_BYTES - 12) * 32 // 255 - 23
    if size <= most:
        return page[at : at + size]
    local = least + (size - least) % (PAGE_BYTES - 4)
    local = local if local <= most else least
    parts = {0: page[at : at + local]}
    number = int.from_bytes(page[at + local : at + local + 4])
    while number not in parts:  # 0 ends the chain, and so does a loop in a damaged one
        parts[number] = pages[number][4:]
        number = int.from_bytes(pages[number][:4])
    return b"".join(parts.values())[:size]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The number at `at`, and where it ends."""
    value = 0
    for end in range(at, at + 8):
        value = value << 7 | data[end] & 0x7F
        if data[end] < 0x80:
            return value, end + 1
    raise ValueError("no size or sequence number in a ledger is this large")
