"""Carries watermarks between the processes that one launch has started, for less than DDS costs.

Each process reads one pipe, which the bridge has made and all open through /proc. A watermark that is too large for
one atomic write goes over DDS, and the pipe only says that it is coming.
"""

import fcntl
import json
import os
import select
from collections.abc import Callable, Collection
from contextlib import ExitStack
from struct import Struct

from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.lockstep.plan import Plan

_HEAD = Struct("<QHH")
MAX_BYTES = select.PIPE_BUF - _HEAD.size


def make_pipes(plan: Plan, names: Collection[str], undo: ExitStack) -> str:
    """Returns the pipes' paths as JSON. Each holds two turns, so a frozen reader blocks no writer. Raises OSError."""
    paths = {}
    for name in (BRIDGE, *names):
        read_end, write_end = os.pipe()
        os.close(write_end)
        undo.callback(os.close, read_end)
        senders = names if name == BRIDGE else plan.senders(name)
        fcntl.fcntl(read_end, fcntl.F_SETPIPE_SZ, 2 * (len(senders) + 1) * os.sysconf("SC_PAGE_SIZE"))
        paths[name] = f"/proc/{os.getpid()}/fd/{read_end}"
    return json.dumps(paths)


class Pipes:
    """One process's ends of the pipes. `deliver` is called with the sender and the bytes of each watermark."""

    def __init__(
        self, plan: Plan, address: str, epoch: int, own: str, deliver: Callable[[str, bytes], None], undo: ExitStack
    ) -> None:
        paths, ends = json.loads(address), dict[str, int]()
        self._epoch, self._senders, self._deliver = epoch, (BRIDGE, *plan.participants), deliver

        def end(name: str) -> int:
            if name not in ends:
                ends[name] = os.open(paths[name], os.O_RDWR | os.O_NONBLOCK)
                undo.callback(os.close, ends[name])
            return ends[name]

        self._routes = {
            sender: (index, [end(n) for n in paths if (own != BRIDGE if n == BRIDGE else sender in plan.senders(n))])
            for index, sender in enumerate(self._senders)
            if sender == own or (own == BRIDGE and sender not in paths)
        }
        self._own, self._ready = end(own), select.poll()
        self._ready.register(self._own, select.POLLIN)
        self._unread, self.owed = b"", 0
        """How many watermarks are still to come over DDS."""
        while self._ready.poll(0):  # what an earlier run has left
            os.read(self._own, select.PIPE_BUF)

    def send(self, sender: str, raw: bytes) -> bool:
        """Returns False if the watermark is too large for the pipe, and must be published over DDS."""
        (index, ends), small = self._routes[sender], len(raw) <= MAX_BYTES
        record = _HEAD.pack(self._epoch, index, len(raw)) + raw if small else _HEAD.pack(self._epoch, index, 0)
        for end in ends:
            os.write(end, record)
        return small

    def is_copy(self, raw: bytes) -> bool:
        """Counts a watermark that came over DDS. Returns True if it is a copy for taps of one that the pipe carried."""
        small = len(raw) <= MAX_BYTES
        self.owed -= not small
        return small

    def receive(self, seconds: float) -> None:
        if not self._ready.poll(seconds * 1e3):
            return
        raw, at = self._unread + os.read(self._own, 1 << 16), 0
        while at + _HEAD.size <= len(raw):
            epoch, index, size = _HEAD.unpack_from(raw, at)
            if (end := at + _HEAD.size + size) > len(raw):
                break
            if epoch == self._epoch and size:
                self._deliver(self._senders[index], raw[end - size : end])
            elif epoch == self._epoch:
                self.owed += 1
            at = end
        self._unread = raw[at:]
