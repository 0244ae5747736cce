"""The bridge's side: keeps the link processes running, and knows which of them commands the robot."""

import logging
import select
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from aisle_bridge.deadman.child import ChildProcess
from aisle_bridge.errors import AisleError

POLL_S = 0.005
IDLE_SILENCE_S = 2.0
RESPAWN_S = 0.5
"""The least time between two starts, should they keep failing."""
EXIT_GRACE_S = 2.0
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OwnerReport:
    """The latest message from the process that commands the robot."""

    owner: ChildProcess
    robot: Mapping[str, Any]
    """What its driver reports. A key that it leaves out keeps its value, also from one owner to the next."""
    ended: tuple[int, str, str] | None
    """The last motion that it ended: its number, its outcome and a sentence."""


class ProcessSupervisor:
    """An owner that falls silent is killed, and a process that is gone is replaced."""

    def __init__(self, start: Callable[[], ChildProcess], count: int, start_s: float, moving_silence_s: float) -> None:
        self._start, self._count, self._moving_silence_s = start, count, moving_silence_s
        self.report: OwnerReport | None = None
        self.failure: str | None = None
        """Why the last process ended by itself, until another one reports."""
        self.moving: tuple[ChildProcess, int] | None = None
        """The process that was given a motion, and its number, until that process has ended it or is gone."""
        self._children: dict[ChildProcess, bool] = {}  # whether each is a connected standby
        self._reported_at = self._respawn_at = 0.0
        self._closing = threading.Event()
        try:
            for _ in range(count):
                self._children[start()] = False
            for child in self._children:
                self._take(child, child.answer(start_s))
        except BaseException:
            self._close_children()
            raise
        self._thread = threading.Thread(target=self._supervise, name="link-supervisor", daemon=True)
        self._thread.start()

    @property
    def all_ready(self) -> bool:
        """Whether the owner lives, and every other process could take over now."""
        children, report = dict(self._children), self.report
        return bool(report and report.owner in children) and sum(children.values()) >= self._count - 1

    def wait_for_motion_end(self) -> None:
        """Waits until a motion that was stopped has ended, which may take the owner's death."""
        deadline = time.monotonic() + 2 * self._moving_silence_s
        while self.moving and time.monotonic() < deadline:
            time.sleep(0.001)

    def close(self) -> None:
        self.wait_for_motion_end()
        self._closing.set()
        self._thread.join()
        self._close_children()

    def kill(self) -> None:
        """Ends the processes without the stops that they send as they exit."""
        self._closing.set()
        self._thread.join()
        for child in sorted(self._children, key=lambda child: not self._children[child]):  # a standby before the owner
            child.process.kill()

    def _close_children(self) -> None:
        for child in self._children:
            child.channel.close()
        for child in self._children:
            child.close(EXIT_GRACE_S)

    def _supervise(self) -> None:
        while not self._closing.is_set():
            select.select([child.channel for child in self._children], [], [], POLL_S if self.moving else 10 * POLL_S)
            now = time.monotonic()
            for child in list(self._children):
                for message in child.channel.receive():
                    self._take(child, message)
                if not child.channel.open:
                    self._remove(child)
            self._kill_if_silent(now)
            if len(self._children) < self._count and now >= self._respawn_at and not self.moving:
                self._respawn(now)

    def _take(self, child: ChildProcess, message: Mapping[str, Any]) -> None:
        if "error" in message:
            if message["error"] != self.failure:
                log.error("The link process failed: %s", message["error"])
            self.failure = message["error"]
        elif "standby" in message:
            self._children[child] = message["standby"]
        else:
            earlier = self.report.robot if self.report else {}
            report = OwnerReport(child, {**earlier, **message["robot"]}, message["ended"])
            self.report, self._reported_at = report, time.monotonic()
            self._children[child], self.failure = False, None
            if report.ended and self.moving == (child, report.ended[0]):
                self.moving = None

    def _kill_if_silent(self, now: float) -> None:
        report, limit = self.report, self._moving_silence_s if self.moving else IDLE_SILENCE_S
        if report and report.owner in self._children and now - self._reported_at > limit:
            log.error("The link process was silent for %d ms, so it is killed.", (now - self._reported_at) * 1000)
            self._remove(report.owner)

    def _remove(self, child: ChildProcess) -> None:
        child.process.kill()
        if (moving := self.moving) and moving[0] is child:
            self.moving = None
        del self._children[child]
        child.close()

    def _respawn(self, now: float) -> None:
        self._respawn_at = now + RESPAWN_S
        try:
            self._children[self._start()] = False
        except AisleError as error:
            self.failure = str(error)
