"""Carries watermarks between the processes that one launch has started, for less than DDS costs.

The bridge makes the pipes, and all open them through /proc. Waking a process costs more than its turn, so each has two.
It sleeps on one. The other is silent, and takes what cannot be the last thing that the process waits for.

A watermark that is too large for one atomic write goes over DDS, and the pipe only says that it is coming.
"""

import fcntl
import json
import os
import select
from collections.abc import Callable, Collection
from contextlib import ExitStack
from io import FileIO
from struct import Struct

from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.lockstep.plan import Plan

_HEAD = Struct("<QHH")
MAX_BYTES = select.PIPE_BUF - _HEAD.size
_SILENT, _WAKING = range(2)
_CHUNK = 1 << 16


def make_pipes(plan: Plan, names: Collection[str], undo: ExitStack) -> str:
    """Returns the pipes' paths as JSON. Each holds two turns, so a frozen reader blocks no writer. Raises OSError."""

    def make(records: int) -> str:
        read_end, write_end = os.pipe()
        os.close(write_end)
        undo.callback(os.close, read_end)
        fcntl.fcntl(read_end, fcntl.F_SETPIPE_SZ, 2 * (records + 1) * os.sysconf("SC_PAGE_SIZE"))
        return f"/proc/{os.getpid()}/fd/{read_end}"

    records = {BRIDGE: len(names)} | {name: len(plan.senders(name)) + len(plan.wires[name]) for name in names}
    return json.dumps({name: (make(count), make(count)) for name, count in records.items()})


def _wakes(plan: Plan, remote: Collection[str], sender: str, reader: str) -> bool:
    """Whether the reader may be able to go on once it has this sender's watermark."""
    if reader != BRIDGE:
        upstream = plan.upstream(reader)
        return sender in upstream and not any(sender in plan.ancestors[other] for other in upstream)
    released = [node for node in plan.participants if sender in plan.upstream(node)]
    # The bridge has to leave the pipe to answer the turn service.
    has_caller = any(node.placement == "service" for node in plan.graph.nodes.values())
    return has_caller or not released or any(node not in remote for node in released)


class Pipes:
    """One process's ends of the pipes. `deliver` is called with the sender and the bytes of each record."""

    def __init__(
        self, plan: Plan, address: str, epoch: int, own: str, deliver: Callable[[str, bytes], None], undo: ExitStack
    ) -> None:
        paths, ends = json.loads(address), dict[tuple[str, int], FileIO]()
        self._epoch, self._senders, self._deliver = epoch, (BRIDGE, *plan.participants), deliver

        def end(name: str, kind: int) -> FileIO:
            if (name, kind) not in ends:
                descriptor = os.open(paths[name][kind], os.O_RDWR | os.O_NONBLOCK)
                ends[name, kind] = undo.enter_context(FileIO(descriptor, "r+"))
            return ends[name, kind]

        def route(sender: str) -> list[int]:
            readers = [name for name in paths if (own != BRIDGE if name == BRIDGE else sender in plan.senders(name))]
            # The silent pipes come first, so that whoever wakes as a result finds them written.
            ordered = sorted((_WAKING if _wakes(plan, paths, sender, name) else _SILENT, name) for name in readers)
            return [end(name, kind).fileno() for kind, name in ordered]

        self._routes = {
            sender: (index, route(sender))
            for index, sender in enumerate(self._senders)
            if sender == own or (own == BRIDGE and sender not in paths)
        }
        self._port_routes: dict[str, set[int]] = {}
        for name in paths.keys() - {BRIDGE} if own == BRIDGE else ():
            for wire in plan.wires[name]:
                if wire.node == BRIDGE:
                    self._port_routes.setdefault(wire.port, set()).add(end(name, _SILENT).fileno())
        self._silent, self._waking, self._ready = end(own, _SILENT), end(own, _WAKING), select.poll()
        self._ready.register(self._waking, select.POLLIN)
        self.owed = 0
        """How many watermarks are still to come over DDS."""
        _drained(self._silent), _drained(self._waking)  # what an earlier run has left

    def send(self, sender: str, raw: bytes) -> bool:
        """Returns False if the watermark is too large for the pipe, and must be published over DDS."""
        (index, ends), small = self._routes[sender], len(raw) <= MAX_BYTES
        record = _HEAD.pack(self._epoch, index, len(raw)) + raw if small else _HEAD.pack(self._epoch, index, 0)
        for end in ends:
            os.write(end, record)
        return small

    def send_port(self, port: str, raw: bytes) -> bool:
        """Sends a scene's port to just its readers, before the bridge's watermark. Returns False if it is too large."""
        if small := len(raw) <= MAX_BYTES:
            for end in self._port_routes.get(port, ()):
                os.write(end, _HEAD.pack(self._epoch, 0, len(raw)) + raw)
        return small

    def is_copy(self, raw: bytes) -> bool:
        """Counts a watermark that came over DDS. Returns True if it is a copy for taps of one that the pipe carried."""
        if not (small := len(raw) <= MAX_BYTES):
            self.receive(0)  # its notice, and what was sent before that, may still lie in the silent pipe
            self.owed -= 1
        return small

    def receive(self, seconds: float) -> None:
        # The silent pipe is read last, and so holds all that was sent before the waking records.
        waking = _drained(self._waking) if self._ready.poll(seconds * 1e3) else b""
        raw, at = _drained(self._silent) + waking, 0
        while at < len(raw):
            epoch, index, size = _HEAD.unpack_from(raw, at)
            at += _HEAD.size + size
            if epoch == self._epoch and size:
                self._deliver(self._senders[index], raw[at - size : at])
            elif epoch == self._epoch:
                self.owed += 1


def _drained(pipe: FileIO) -> bytes:
    """Writes are atomic, so an empty pipe has given whole records."""
    raw = chunk = pipe.read(_CHUNK) or b""
    while len(chunk) == _CHUNK:
        raw += (chunk := pipe.read(_CHUNK) or b"")
    return raw
