"""Taps in the bridge's process. Each has a thread, so that it can neither hold up a turn nor end the run."""

import logging
import threading
import time
from queue import SimpleQueue

from aisle_bridge.lockstep.messages import Message, Picture, Watermark
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.lockstep.plan import Plan
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.runtime.hosting import feed_tap, start

MAX_BACKLOG_BYTES = 256 << 20
"""A tap that is further behind misses messages."""
DRAIN_S = 60.0
"""How long the end of a run waits for a tap."""
_MESSAGE_BYTES = 512

log = logging.getLogger(__name__)


def tap_inputs(plan: Plan, tap: str, sender: str, messages: tuple[Message, ...]) -> list[tuple[str, Message]]:
    """Those of a sender's messages that a tap is wired to, by input name."""
    wires = [wire for wire in plan.wires[tap] if wire.node == sender]
    return [(wire.name, message) for wire in wires for message in messages if message.port == wire.port]


class Tap:
    def __init__(self, project: Project, name: str, info: str, run: RunSettings) -> None:
        self.name, self.missed, self.cpu_ns = name, 0, 0
        self._plan = project.plan
        self._participant = start(project, name, None, info, run)
        self._queue: SimpleQueue[tuple[list[tuple[str, Message]], int] | None] = SimpleQueue()
        self._queued = self._handled = 0  # bytes, each counted by one thread only
        self._picture_sizes: dict[str, int] = {}
        self._thread = threading.Thread(target=self._serve, name=f"tap {name}", daemon=True)
        self._thread.start()

    def offer(self, mark: Watermark) -> None:
        if inputs := tap_inputs(self._plan, self.name, mark.sender, mark.messages):
            if self._queued - self._handled > MAX_BACKLOG_BYTES or not self._thread.is_alive():
                self.missed += len(inputs)
                return
            size = sum(self._size(message) + len(message.meta_json) + _MESSAGE_BYTES for _, message in inputs)
            self._queued += size
            self._queue.put((inputs, size))

    def stop(self) -> None:
        self._queue.put(None)
        self._thread.join(DRAIN_S)
        if self._thread.is_alive():
            log.warning("tap %s is still busy %g s after the run, and is left behind", self.name, DRAIN_S)
        if self.missed:
            log.warning("tap %s missed %d message(s)", self.name, self.missed)

    def _size(self, message: Message) -> int:
        if type(message) is not Picture:
            return message.data.nbytes
        if message.port not in self._picture_sizes:  # reading each would make the turn wait until it is drawn
            self._picture_sizes[message.port] = message.data.nbytes
        return self._picture_sizes[message.port]

    def _serve(self) -> None:
        try:
            while item := self._queue.get():
                feed_tap(self._participant, item[0])
                self._handled += item[1]
            # The run now waits for this tap, so all the process's time is its own, a video encoder's threads included.
            self.cpu_ns, began = time.thread_time_ns(), time.process_time_ns()
            self._participant.on_stop()
            self.cpu_ns += time.process_time_ns() - began
        except Exception:
            log.exception("tap %s failed, which does not affect the run", self.name)
