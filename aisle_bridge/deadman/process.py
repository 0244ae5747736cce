"""The link process's main loop: it takes the bridge's messages, and commands the robot through a driver.

A link may start two of them. The one that holds the claim is the owner, and commands the robot. The other is the
standby: it is connected and silent, and gets the claim from the kernel when the owner is gone, so the two can never
write at once.
"""

import gc
import signal
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from aisle_bridge.deadman.child import ChildChannel
from aisle_bridge.deadman.switch import DeadManSwitch, LeasedMotion

REPORT_S = 0.01
STOPS_S = 0.06
"""How long stops are sent when a process becomes the owner, and again before it exits."""
STANDBY_POLL_S = 0.005
ORPHAN_WAIT_S = 1.0


class RobotDriver(ABC):
    """The part of a link process that knows the robot."""

    period_s = REPORT_S
    """The time between two calls of `write`."""

    @abstractmethod
    def write(self, motion: LeasedMotion | None) -> None:
        """Sends one command. None is a stop."""

    def connect(self) -> str | None:
        """Goes on with discovery. Returns why a command would not reach the robot."""
        return None

    def listen(self) -> None:  # noqa: B027
        """Subscribes to the robot's status, once this process is the owner. May block."""

    def why_end(self, motion: LeasedMotion, now: float) -> tuple[str, str] | None:
        """Why the robot's state ends this motion: an outcome and a sentence."""
        return None

    def report(self) -> dict[str, Any]:
        """Reads the robot, and returns what the bridge is told."""
        return {}

    def close(self) -> None:  # noqa: B027
        """Frees what the driver holds."""


def claim(name: str) -> socket.socket | None:
    """A name that one process on this machine holds at a time, until it closes the socket or dies."""
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0{name}")
    except OSError:
        held.close()
        return None
    return held


def run(channel: ChildChannel, make_driver: Callable[[], RobotDriver], claim_name: str | None = None) -> None:
    """Runs until the bridge hangs up or a signal arrives. With `claim_name`, it stands by until it holds that."""
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    driver = make_driver()
    gc.freeze()
    try:
        channel.send(standby=False)
        held = _stand_by(channel, driver, claim_name, signals) if claim_name else None
        if held or not claim_name:
            _CommandLoop(channel, driver, signals).run()
    finally:
        driver.close()


class _CommandLoop:
    def __init__(self, channel: ChildChannel, driver: RobotDriver, signals: list[int]) -> None:
        self._channel, self._driver, self._signals = channel, driver, signals
        self._switch = DeadManSwitch()

    def run(self) -> None:
        self._send_stops()
        self._take_messages(0)
        if self._channel.open and not self._signals:
            self._driver.listen()
            try:
                self._serve()
            finally:
                self._send_stops()

    def _serve(self) -> None:
        period_s = self._driver.period_s
        due = report_due = time.monotonic()
        while self._channel.open and not self._signals:
            stopped = self._take_messages(max(0, due - time.monotonic()))
            now = time.monotonic()
            if stopped or now >= due:
                if (motion := self._switch.allowed(now)) and (cause := self._driver.why_end(motion, now)):
                    self._switch.end(*cause)
                self._driver.write(self._switch.motion)
                due = max(due + period_s, now + period_s / 2) if now >= due else now + period_s
                if now >= report_due:
                    self._channel.send(robot=self._driver.report(), ended=self._switch.ended)
                    report_due = now + REPORT_S - period_s / 2

    def _take_messages(self, timeout_s: float) -> bool:
        """Returns whether a stop must be sent at once."""
        stopped = False
        for message in self._channel.receive(timeout_s):
            if "move" in message:
                self._switch.motion = LeasedMotion(**message["move"])
            elif "lease" in message:
                self._switch.renew(message["lease"], time.monotonic())
            else:
                stopped = True
                self._switch.end("stopped")
        if self._signals or not self._channel.open:
            self._switch.end("link-lost", "The link process was told to end, and stopped the robot.")
            return True
        return stopped

    def _send_stops(self) -> None:
        for _ in range(round(STOPS_S / self._driver.period_s)):
            self._driver.write(None)
            time.sleep(self._driver.period_s)


def _stand_by(channel: ChildChannel, driver: RobotDriver, name: str, signals: list[int]) -> socket.socket | None:
    """Waits for the claim. It goes on waiting for a while after the bridge is gone, in case the owner died with it."""
    connected, needed = False, time.monotonic()
    while not signals and time.monotonic() < needed + ORPHAN_WAIT_S:
        was, connected = connected, driver.connect() is None
        if held := claim(name):
            return held
        if connected != was:
            channel.send(standby=connected)
        channel.receive()
        if channel.open:
            needed = time.monotonic()
        time.sleep(STANDBY_POLL_S)
    return None
