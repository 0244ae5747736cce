"""The base class of links whose robot keeps its last command, and which therefore need a dead-man stop."""

import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict

from aisle_bridge.deadman.child import ChildProcess
from aisle_bridge.deadman.process import claim
from aisle_bridge.deadman.supervisor import ProcessSupervisor
from aisle_bridge.deadman.switch import LeasedMotion
from aisle_bridge.errors import AisleError
from aisle_bridge.intents.links.interface import Motion, MotionEnd, RobotLink
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.refusals import BridgeError, LinkError

START_S = 60
LEASE_SHARE, SILENCE_SHARE = 0.9, 0.7
"""The shares of the heartbeat for which each process waits for the other. The rest is for sending the stop."""


class SupervisedLink(RobotLink):
    """Leases each motion to a link process, which stops the robot when `tick` no longer renews the lease."""

    _processes: ProcessSupervisor

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._heartbeat_s, self._motions = profile.limits.heartbeat_ms / 1000, 0
        self._undo = ExitStack()

    def wait_until_ready(self) -> None:
        self._processes.wait_for_motion_end()

    def start(self, motion: Motion) -> list[str]:
        processes = self._processes
        if processes.moving or not processes.report:
            raise LinkError("link-busy", "the link process has not confirmed the end of the last motion")
        self._motions += 1
        ends, owner = time.monotonic() + motion.duration_ms / 1000, processes.report.owner
        leased = LeasedMotion(self._motions, motion.gait, motion.x, motion.yaw, ends, self._lease())
        processes.moving = owner, leased.number
        if not owner.channel.send(move=asdict(leased)):
            processes.moving = None
            raise LinkError("link-lost", "the link process is gone")
        return []

    def tick(self) -> MotionEnd | None:
        if moving := self._processes.moving:
            moving[0].channel.send(lease=self._lease())
            return None
        report = self._processes.report
        if report and report.ended and report.ended[0] == self._motions:
            return MotionEnd(*report.ended[1:])
        return MotionEnd("link-lost", "The link process died or froze during the motion, so the robot was stopped.")

    def stop(self, intent_id: str) -> None:
        report = self._processes.report
        if report and not report.owner.channel.send(stop=intent_id):
            report.owner.process.kill()  # its successor begins with a stop

    def close(self) -> None:
        self._undo.close()

    def _claim_robot(self, undo: ExitStack, name: str, robot: str) -> None:
        if not (held := claim(name)):
            raise BridgeError("robot-in-use", f"Another bridge on this machine controls {robot}.")
        undo.enter_context(held)

    def _start_processes(
        self, undo: ExitStack, start: Callable[[], ChildProcess], count: int = 1, start_s: float = START_S
    ) -> None:
        try:
            processes = ProcessSupervisor(start, count, start_s, SILENCE_SHARE * self._heartbeat_s)
        except AisleError as error:
            raise LinkError("link-start-failed", f"The {self.name} link did not start: {error}") from error
        self._processes = undo.enter_context(closing(processes))

    def _why_unsupervised(self) -> str | None:
        return None if self._processes.all_ready else self._processes.failure or "A link process is still starting."

    def _lease(self) -> float:
        return time.monotonic() + LEASE_SHARE * self._heartbeat_s
