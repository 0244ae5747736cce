"""The E1's link process: the only code that writes to the robot. Its loop is in `aisle_bridge.deadman.process`."""

import importlib
import math
import time
from collections.abc import Mapping
from typing import Any

from aisle_bridge.deadman import process
from aisle_bridge.deadman.child import ChildChannel
from aisle_bridge.deadman.switch import LeasedMotion
from aisle_bridge.e1.driver.backend import E1Backend
from aisle_bridge.e1.driver.status import DANCING, E1Status, wrong_mode

WRONG_RELEASE = (
    "The robot began to dance while it was sent only the idle action, so its firmware is probably of another SDK "
    "release. The link has stopped writing. Restart with the right --sdk-release or --sdk-root."
)


class E1Driver(process.RobotDriver):
    """Streams the stick's axes, and reads the status."""

    def __init__(self, backend: E1Backend, options: Mapping[str, Any]) -> None:
        self._backend, self._config, self._control = backend, options["config"], options["control"]
        self._freshness_s = options["freshness_s"]
        if self._control:
            self.period_s = self._config["period_ms"] / 1000
        self._sample: E1Status | None = None  # the last one read, which may be malformed
        self._status: E1Status | None = None
        self._read_at: float | None = None
        self._heard = self._mute_at = -math.inf
        self._defect: str | None = None
        self._unreachable: str | None = None
        self._danced = False

    def connect(self) -> str | None:
        return WRONG_RELEASE if self._danced else self._backend.connect()

    def listen(self) -> None:
        self._backend.listen()

    def write(self, motion: LeasedMotion | None) -> None:
        # Every command carries the idle action. If that is wrong, each further one could start another dance.
        if self._control and not (self._danced and time.monotonic() > self._mute_at):
            self._backend.write(*((motion.x, motion.yaw) if motion else (0.0, 0.0)))

    def why_end(self, motion: LeasedMotion, now: float) -> tuple[str, str] | None:
        if self._unreachable:
            return "link-lost", self._unreachable
        if self._status is None or self._is_stale(now):
            return "stale-telemetry", "The link process stopped the robot, since its status ceased."
        cause = wrong_mode(self._status, motion.gait, self._config)
        return ("mode-changed", cause) if cause else None

    def report(self) -> dict[str, Any]:
        self._read()
        status, now = self._status, time.monotonic()
        if self._control and status and status.mode == DANCING and not self._danced:
            self._danced, self._mute_at = True, now + 2 * process.STOPS_S  # time for zeros to replace a motion's axes
        self._unreachable = self.connect()
        unready = self._unreachable or "The robot has not been heard in a walking mode."
        # The remote may do nothing once we have control, so the operator must be done with it first.
        walks = status and status.mode in (self._config["walk_mode"], self._config["run_mode"])
        if walks and not (self._unreachable or self._is_stale(now)):
            unready = self._backend.take_control() or ""
        heard = {"status": status, "heard": self._heard} if status else {}
        causes = {"defect": self._defect, "unreachable": self._unreachable, "unready": unready}
        return heard | causes | {"pose": self._backend.pose()}

    def close(self) -> None:
        self._backend.close()

    def _is_stale(self, now: float) -> bool:
        return bool(now - self._heard > self._freshness_s)

    def _read(self) -> None:
        """A status is new only if it differs from the last, and is dated to the read before the one that found it."""
        now, sample = time.monotonic(), self._backend.read()
        if sample and sample != self._sample and self._read_at is not None:
            self._defect = sample.defect()
            if not self._defect:
                self._status, self._heard = sample, self._read_at
        self._sample, self._read_at = sample or self._sample, now


def main(channel: ChildChannel, options: Mapping[str, Any]) -> None:
    def make_driver() -> E1Driver:
        # Imported by name, since each back end needs a library that the others' interpreters may lack.
        module, _, name = options["backend"].partition(":")
        return E1Driver(getattr(importlib.import_module(module), name)(options), options)

    process.run(channel, make_driver, options["claim"])
