"""The only code that commands a link: one motion at a time, supervised to its end, and none after a stop."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.gate import robot_fault, staleness
from aisle_bridge.intents.latch import StopLatch
from aisle_bridge.intents.links.interface import Motion, MotionEnd, RobotLink
from aisle_bridge.intents.records import Mode
from aisle_bridge.intents.refusals import Refusal
from aisle_bridge.intents.retrying_task import RetryingTask

TICK_S = 0.01
RESEND_S = 0.02

type OnEnd = Callable[[MotionEnd, int, list[str]], None]
"""Told how the motion ended, the milliseconds moved and the link's artifacts. It must not block."""


@dataclass
class _RunningMotion:
    motion: Motion
    on_end: OnEnd
    started: float
    artifacts: list[str] = field(default_factory=list)


class Interlock:
    """One lock orders every command to the link. It is never held across the ledger, so a stop waits for no disk."""

    def __init__(self, link: RobotLink, latch: StopLatch, mode: Mode, clock: Clock) -> None:
        self._link, self._latch, self._clock = link, latch, clock
        self.cannot_command = link.cannot_command
        """Why this bridge sends the robot nothing."""
        if mode == "read-only":
            self.cannot_command = "The bridge is read-only and sends the robot nothing, not even a stop."
        self._lock = threading.Lock()
        self._running: _RunningMotion | None = None
        self._owed: str | None = None  # the id of a stop that the link has not taken yet
        self._resender = RetryingTask("Stopping the robot", self._resend_stop, RESEND_S)
        self.active = False

    @property
    def moving(self) -> bool:
        return self._running is not None

    def owed_stop(self) -> Refusal | None:
        """Says so if the robot may be moving for lack of a stop."""
        if not self._owed:
            return None
        if self.cannot_command:
            return Refusal(
                "stop-owed",
                "The last bridge here may have left the robot moving, and this one cannot command it. Start one with "
                "--mode control-gated to send the stop.",
            )
        return Refusal("stop-undelivered", "The link has not yet taken the last stop, so the robot may be moving.")

    def blocked(self) -> Refusal | None:
        """Why no motion can be prepared now."""
        if owed := self.owed_stop():
            return owed
        if self._latch.permit is None:
            return Refusal("stop-latched", "An emergency stop is latched. The operator must release it.")
        if not self.active:
            return Refusal("inactive", "The bridge is not active.")
        return None

    def require_control(self) -> None:
        if self.cannot_command:
            raise Refusal("read-only", self.cannot_command)

    def require_idle(self) -> None:
        if running := self._running:
            raise Refusal("motion-in-progress", f"'{running.motion.intent_id}' is still running.")

    def start(self, motion: Motion, permit: str, on_end: OnEnd) -> list[str]:
        """Commands a motion approved under `permit`. Either it raises Refusal, or `on_end` is called once."""
        with self._lock:
            self.require_control()
            self.require_idle()
            if blocked := self.blocked():
                raise blocked
            if permit != self._latch.permit:
                raise Refusal("approval-voided", "An emergency stop came after the approval.")
            self._running = running = _RunningMotion(motion, on_end, self._clock.now())
            try:
                threading.Thread(target=self._supervise, args=(running,), name="motion", daemon=True).start()
                running.started = self._clock.now()
                running.artifacts = self._link.start(motion)
            except Exception as error:
                self._end(MotionEnd("link-failed", f"The link did not take the command: {error}"))
            return running.artifacts

    def halt(self, intent_id: str) -> str | None:
        """The emergency stop. Returns why the link did not take it, in which case it is retried until it does."""
        self.require_control()
        self._latch.engage()
        with self._lock:
            failure = self._end(MotionEnd("emergency-stop", "An emergency stop ended the motion."), intent_id)
        self._latch.save()
        return failure

    def stop_at_start(self) -> None:
        """Ends what an earlier process may have left running. If this bridge cannot command, the stop stays owed."""
        self._owed = f"intent-{self._clock.wall_ms()}-startup-stop"
        if self.cannot_command:
            return
        with suppress(Exception):  # the second attempt reports a failure
            self._resend_stop()
        if self._owed:
            self._link.wait_until_ready()
            with self._lock:
                self._end(MotionEnd("interrupted"), self._owed)

    def deactivate(self) -> None:
        self.active = False
        with self._lock:
            if self._running:
                self._end(MotionEnd("deactivated", "The bridge was deactivated or shut down during the motion."))

    def close(self) -> None:
        self.deactivate()
        self._resender.close()

    def _supervise(self, running: _RunningMotion) -> None:
        heartbeat_ms, seen = self._link.profile.limits.heartbeat_ms, running.started
        duration_s = running.motion.duration_ms / 1000
        while self._running is running:
            # Not a timed wait on an event: see `wait_until`.
            time.sleep(max(0, min(TICK_S, running.started + duration_s - self._clock.now())))
            fault = self._check_robot()  # outside the lock, so that a stop never waits for telemetry
            with self._lock:
                if self._running is not running or self._latch.permit is None:
                    continue
                now = self._clock.now()
                end: MotionEnd | None
                if (gap_ms := round((now - seen) * 1000)) > heartbeat_ms:
                    end = MotionEnd("heartbeat-missed", f"The bridge stalled for {gap_ms} ms during the motion.")
                elif now >= running.started + duration_s:
                    end = MotionEnd("completed")
                else:
                    end = fault or self._tick()
                if end:
                    self._end(end)
                seen = now

    def _check_robot(self) -> MotionEnd | None:
        limits = self._link.profile.limits
        try:
            if stale := staleness(self._link.age_ms(), limits):
                return MotionEnd("stale-telemetry", stale)
            return robot_fault(self._link.frame(), limits)
        except Exception as error:
            return _link_failed(error)

    def _tick(self) -> MotionEnd | None:
        try:
            return self._link.tick()
        except Exception as error:
            return _link_failed(error)

    def _end(self, end: MotionEnd, intent_id: str = "") -> str | None:
        running, failure = self._running, None
        intent_id = intent_id or f"{running.motion.intent_id if running else 'intent'}-end"
        try:
            self._link.stop(intent_id)
            self._owed = None
        except Exception as error:
            self._owed = intent_id
            failure = f"The link did not take the stop, so the robot may be moving: {error}"
            end = MotionEnd("stop-undelivered", f"{end.detail} {failure}".strip())
            self._latch.engage()
            self._latch.save()
            self._resender.request()
        if running:
            try:
                running.on_end(end, round((self._clock.now() - running.started) * 1000), running.artifacts)
            finally:
                self._running = None
        return failure

    def _resend_stop(self) -> None:
        with self._lock:
            if self._owed:
                self._link.stop(self._owed)
                self._owed = None


def _link_failed(error: Exception) -> MotionEnd:
    return MotionEnd("link-failed", f"The link failed during the motion: {error}")
