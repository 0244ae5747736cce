"""Passes images to nodes on the bridge's host through memory, since DDS would cut each into hundreds of packets.

A frame is announced before it is drawn, and its slot stays locked until then. So, as in the bridge's own process, only
a node that reads the pixels waits for them.
"""

import fcntl
import os
import secrets
import tempfile
import weakref
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import NamedTuple, Self

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.cdr import decode
from aisle_bridge.lockstep.messages import Image, Message, Picture, fingerprint

SLOTS = 4
"""Frames kept for each port. A participant is at most one behind; a tap that is further behind misses one."""
_TAG = 8

type _Load = Callable[[], Sequence[Message]]


class FrameSlot(NamedTuple):
    start: int
    size: int
    tag: int

    def __str__(self) -> str:
        return f"{self.start} {self.size} {self.tag}"


class FrameWriter:
    """The file has no name, so nothing is left behind however the bridge ends. Readers open it through /proc."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(dir="/dev/shm", buffering=0)  # noqa: SIM115
        token = secrets.token_hex(8)
        self._end = self._file.write(token.encode())
        self.address = f"/proc/{os.getpid()}/fd/{self._file.fileno()} {token}"
        self._starts: dict[tuple[str, int, int], int] = {}
        self._reserved: Counter[str] = Counter()
        self._unfilled: set[int] = set()

    def reserve(self, port: str, size: int) -> FrameSlot | None:
        """Locks the port's next slot until `fill`. None if memory is full, or the slot is still in use."""
        tag = self._reserved[port] + 1
        try:
            if (key := (port, size, tag % SLOTS)) not in self._starts:
                os.posix_fallocate(self._file.fileno(), self._end, _TAG + size)
                self._starts[key], self._end = self._end, self._end + _TAG + size
            if (start := self._starts[key]) in self._unfilled:
                return None
            fcntl.lockf(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB, _TAG, start)
        except OSError:
            return None
        self._reserved[port] = tag
        self._unfilled.add(start)
        return FrameSlot(start, size, tag)

    def fill(self, slot: FrameSlot, parts: Iterable[bytes | memoryview]) -> None:
        at = slot.start
        # The tag comes first: a reader that afterwards finds the old one has read the old frame whole.
        for part in (slot.tag.to_bytes(_TAG), *parts):
            at += os.pwrite(self._file.fileno(), part, at)

    def release(self, slot: FrameSlot) -> None:
        fcntl.lockf(self._file, fcntl.LOCK_UN, _TAG, slot.start)
        self._unfilled.remove(slot.start)

    def close(self) -> None:
        self._file.close()


class FrameReader:
    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._lent: defaultdict[str, deque[weakref.ref[_Load]]] = defaultdict(deque)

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

    def read(self, where: str) -> Sequence[Message]:
        """Waits for a slot's messages, and copies them. There are none if it has been written over."""
        start, size, tag = map(int, where.split())
        fcntl.lockf(self._fd, fcntl.LOCK_SH, _TAG, start)
        fcntl.lockf(self._fd, fcntl.LOCK_UN, _TAG, start)
        raw = os.pread(self._fd, size, start + _TAG)
        return decode(raw).mark.messages if os.pread(self._fd, _TAG, start) == tag.to_bytes(_TAG) else ()

    def read_lazily(self, where: str, blanks: Sequence[Message]) -> list[Message]:
        """For a participant: pictures that are copied when they are read or, if kept, before their slot is reused."""
        load, lent = cache(partial(self.read, where)), self._lent[blanks[0].port]
        lent.append(weakref.ref(load))
        if len(lent) == SLOTS and (kept := lent.popleft()()):
            kept()
        return [
            Picture.of(m.stamp, m.port, m.seq, m.env_id or 0, cache(partial(_image, load, index)), m.meta_json)
            for index, m in enumerate(blanks)
        ]

    def close(self) -> None:
        os.close(self._fd)


def _image(load: _Load, index: int) -> dict[str, Image]:
    if not (messages := load()):
        raise AisleError("the bridge has failed to draw this image")
    return {messages[index].port: Image(messages[index].data, fingerprint(messages[index].data))}
