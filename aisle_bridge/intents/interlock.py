"""The only code that commands a link: one motion at a time, supervised to its end, and none after a stop."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.gate import staleness
from aisle_bridge.intents.latch import Latch
from aisle_bridge.intents.links.interface import Ending, Link, Motion
from aisle_bridge.intents.records import Mode
from aisle_bridge.intents.refusals import Refusal
from aisle_bridge.intents.retrying_task import RetryingTask

TICK_S = 0.01

type OnEnd = Callable[[Ending, int, list[str]], None]
"""Told the ending, the milliseconds moved and the link's artifacts. It must not block."""


@dataclass
class _Run:
    motion: Motion
    on_end: OnEnd
    started: float
    artifacts: list[str] = field(default_factory=list)
    over: threading.Event = field(default_factory=threading.Event)


class Interlock:
    """One lock orders every command to the link. It is never held across the ledger, so a stop waits for no disk."""

    def __init__(self, link: Link, latch: Latch, mode: Mode, clock: Clock) -> None:
        self._link, self._latch, self._mode, self._clock = link, latch, mode, clock
        self._lock = threading.Lock()
        self._run: _Run | None = None
        self._owed: str | None = None  # a stop that the link has not taken yet
        self._insister = RetryingTask("Stopping the robot", self._insist, retry_s=0.02)
        self.active = False

    @property
    def moving(self) -> bool:
        return self._run is not None

    def blocked(self) -> Refusal | None:
        """Why no motion can be prepared now."""
        if self._latch.permit is None:
            return Refusal("stop-latched", "An emergency stop is latched. The operator must release it.")
        if self._owed:
            return Refusal("stop-undelivered", "The link has not yet taken the last stop.")
        if not self.active:
            return Refusal("inactive", "The bridge is not active.")
        return None

    def require_control(self) -> None:
        if self._mode == "read-only":
            raise Refusal("read-only", "The bridge is read-only and sends the robot nothing, not even a stop.")
        if self._link.cannot_command:
            raise Refusal("read-only", self._link.cannot_command)

    def require_idle(self) -> None:
        if run := self._run:
            raise Refusal("motion-in-progress", f"'{run.motion.intent_id}' is still running.")

    def start(self, motion: Motion, permit: str, on_end: OnEnd) -> list[str]:
        """Commands a motion approved under `permit`. Either it raises Refusal, or `on_end` is called once."""
        with self._lock:
            self.require_control()
            self.require_idle()
            if blocked := self.blocked():
                raise blocked
            if permit != self._latch.permit:
                raise Refusal("approval-voided", "An emergency stop came after the approval.")
            self._run = run = _Run(motion, on_end, self._clock.now())
            try:
                threading.Thread(target=self._supervise, args=(run,), name="motion", daemon=True).start()
                run.started = self._clock.now()
                run.artifacts = self._link.start(motion)
            except Exception as error:
                self._end(Ending("link-failed", f"The link did not take the command: {error}"))
            return run.artifacts

    def halt(self, intent_id: str) -> str | None:
        """The emergency stop. Returns why the link did not take it, in which case it is retried until it does."""
        self.require_control()
        self._latch.engage()
        with self._lock:
            failure = self._end(Ending("emergency-stop", "An emergency stop ended the motion."), intent_id)
        self._latch.save()
        return failure

    def zero(self, intent_id: str) -> None:
        """Stops a motion that an earlier process may have left running."""
        with suppress(Refusal):
            self.require_control()
            with self._lock:
                self._end(Ending("interrupted"), intent_id)

    def deactivate(self) -> None:
        self.active = False
        with self._lock:
            if self._run:
                self._end(Ending("deactivated", "The bridge was deactivated or shut down during the motion."))

    def close(self) -> None:
        self.deactivate()
        self._insister.close()

    def _supervise(self, run: _Run) -> None:
        limits, seen = self._link.profile.limits, run.started
        duration_s = run.motion.duration_ms / 1000
        while not run.over.wait(min(TICK_S, run.started + duration_s - self._clock.now())):
            with self._lock:
                if self._run is not run or self._latch.permit is None:
                    continue
                now = self._clock.now()
                ending: Ending | None
                try:
                    if (gap_ms := round((now - seen) * 1000)) > limits.heartbeat_ms:
                        ending = Ending("heartbeat-missed", f"The bridge stalled for {gap_ms} ms during the motion.")
                    elif now >= run.started + duration_s:
                        ending = Ending("completed")
                    elif stale := staleness(self._link.age_ms(), limits):
                        ending = Ending("stale-telemetry", stale)
                    else:
                        ending = self._link.tick()
                except Exception as error:
                    ending = Ending("link-failed", f"The link failed during the motion: {error}")
                if ending:
                    self._end(ending)
                seen = now

    def _end(self, ending: Ending, intent_id: str = "") -> str | None:
        run, failure = self._run, None
        intent_id = intent_id or f"{run.motion.intent_id if run else 'intent'}-end"
        try:
            self._link.stop(intent_id)
            self._owed = None
        except Exception as error:
            self._owed = intent_id
            failure = f"The link did not take the stop, so the robot may be moving: {error}"
            ending = Ending("stop-undelivered", f"{ending.detail} {failure}".strip())
            self._latch.engage()
            self._latch.save()
            self._insister.request()
        if run:
            run.over.set()
            try:
                run.on_end(ending, round((self._clock.now() - run.started) * 1000), run.artifacts)
            finally:
                self._run = None
        return failure

    def _insist(self) -> None:
        with self._lock:
            if self._owed:
                self._link.stop(self._owed)
                self._owed = None
