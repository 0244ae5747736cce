"""Passes images to nodes on the bridge's host through memory, since DDS would cut each into hundreds of packets."""

import os
import secrets
import tempfile
from collections import Counter
from collections.abc import Sequence
from typing import Self

SLOTS = 4
"""For each port. A participant is never more than one behind; a tap that is further behind misses a frame."""
_TAG = 8


class FrameWriter:
    """The file has no name, so nothing is left behind however the bridge ends. Readers open it through /proc."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir="/dev/shm", buffering=0)  # noqa: SIM115
        token = secrets.token_hex(8)
        self._end = self._file.write(token.encode())
        self.address = f"/proc/{os.getpid()}/fd/{self._file.fileno()} {token}"
        self._slots: dict[tuple[str, int, int], int] = {}
        self._written: Counter[str] = Counter()

    def write(self, port: str, parts: Sequence[bytes | memoryview]) -> str:
        """Stores a message, and returns where. Raises OSError if shared memory is full."""
        size, fd = sum(map(len, parts)), self._file.fileno()
        self._written[port] += 1
        count = self._written[port]
        if (slot := (port, size, count % SLOTS)) not in self._slots:
            os.posix_fallocate(fd, self._end, _TAG + size)
            self._slots[slot], self._end = self._end, self._end + _TAG + size
        at = start = self._slots[slot]
        for part in (
            count.to_bytes(_TAG),
            *parts,
        ):  # the tag first: a reader that then finds the old one has read it whole
            at += os.pwrite(fd, part, at)
        return f"{start} {size} {count}"

    def close(self) -> None:
        self._file.close()


class FrameReader:
    def __init__(self, fd: int) -> None:
        self._fd = fd

    @classmethod
    def open(cls, address: str) -> Self | None:
        """None if the writer is on another host, in another container or another user's."""
        path, _, token = address.partition(" ")
        if not path.startswith("/proc/") or not token:
            return None
        try:
            reader = cls(os.open(path, os.O_RDONLY | os.O_NONBLOCK))
        except OSError:
            return None
        try:
            if os.pread(reader._fd, len(token), 0) == token.encode():
                return reader
        except OSError:
            pass
        reader.close()
        return None

    def read(self, where: str) -> bytes | None:
        """A copy of a message, or None if it has been written over."""
        start, size, count = map(int, where.split())
        raw = os.pread(self._fd, size, start + _TAG)
        return raw if os.pread(self._fd, _TAG, start) == count.to_bytes(_TAG) else None

    def close(self) -> None:
        os.close(self._fd)
