"""The link process: the only code that writes to the robot.

In control it runs twice. The one that holds the claim owns the robot. The other is connected and silent, and gets the
claim from the kernel when the owner is gone, so the two can never write at once.
"""

import gc
import importlib
import signal
import socket
import time
from collections.abc import Mapping
from typing import Any, Protocol

from aisle_bridge.e1.child import Channel
from aisle_bridge.e1.driver.deadman import ZERO, DeadMan, Order
from aisle_bridge.e1.driver.status import Status

REPORT_S = 0.01
ZEROS_S = 0.06
"""How long zeros are streamed before anything else, and after everything."""
STANDBY_POLL_S = 0.005
ORPHAN_WAIT_S = 1.0
_BACKENDS = {
    "dds": "aisle_bridge.e1.driver.dds",
    "sdk": "aisle_bridge.e1.driver.sdk",
    "sim": "aisle_bridge.e1.emulation.backend",
}


class Backend(Protocol):
    def connect(self) -> str | None:
        """Goes on with discovery. Returns why a command would not reach the one robot."""

    def listen(self) -> None:
        """Subscribes to the status. May block."""

    def take_control(self) -> str | None:
        """Goes on with the handshake. Returns why it is not done."""

    def read(self) -> Status | None:
        """The newest status, which may be one that was read before."""

    def write(self, x: float, yaw: float) -> None:
        """One sample, with the action that means none."""

    def close(self) -> None: ...


def claim(name: str) -> socket.socket | None:
    """A name that one process on this machine holds at a time, until it closes the socket or dies."""
    held = socket.socket(socket.AF_UNIX)
    try:
        held.bind(f"\0{name}")
    except OSError:
        held.close()
        return None
    return held


class Owner:
    def __init__(self, channel: Channel, backend: Backend, options: Mapping[str, Any], signals: list[int]) -> None:
        self._channel, self._backend, self._signals = channel, backend, signals
        self._config, self._control = options["config"], options["control"]
        self._period_s = self._config["period_ms"] / 1000
        self._deadman = DeadMan(self._config, options["freshness_s"])
        self._sample: Status | None = None
        self._read_at: float | None = None
        self._defect: str | None = None

    def run(self) -> None:
        self._stream_zeros()
        self._obey(0)
        if self._channel.open and not self._signals:
            self._backend.listen()
            try:
                self._serve()
            finally:
                self._stream_zeros()

    def _serve(self) -> None:
        due = report_due = time.monotonic()
        while self._channel.open and not self._signals:
            stopped = self._obey(max(0, due - time.monotonic()))
            now = time.monotonic()
            if stopped or now >= due:
                if self._control:
                    self._backend.write(*self._deadman.stick(now))
                due = max(due + self._period_s, now + self._period_s / 2) if now >= due else now + self._period_s
                if now >= report_due:
                    self._report()
                    report_due = now + REPORT_S - self._period_s / 2
                if not self._control:
                    due = now + REPORT_S

    def _obey(self, timeout_s: float) -> bool:
        stopped = False
        for message in self._channel.receive(timeout_s):
            if "move" in message:
                self._deadman.move(Order(**message["move"]))
            elif "lease" in message:
                self._deadman.beat(message["lease"], time.monotonic())
            else:
                stopped = True
                self._deadman.end("stopped")
        if self._signals or not self._channel.open:
            self._deadman.end("link-lost", "The link process was told to end, and stopped the robot.")
            return True
        return stopped

    def _report(self) -> None:
        self._read()
        deadman, status = self._deadman, self._deadman.status
        unreachable = self._backend.connect()
        if unreachable:
            deadman.end("link-lost", unreachable)
        unready = unreachable or "The robot has not been heard in a walking mode."
        # The remote may do nothing once we have control, so the operator must be done with it first.
        walks = status and status.mode in (self._config["walk_mode"], self._config["run_mode"])
        if walks and not (unreachable or deadman.is_stale(time.monotonic())):
            unready = self._backend.take_control() or ""
        self._channel.send(
            status=status,
            heard=deadman.heard,
            defect=self._defect,
            unreachable=unreachable,
            unready=unready,
            ended=deadman.ended,
        )

    def _read(self) -> None:
        """A status is new only if it differs from the last, and is dated to the read before the one that found it."""
        now, sample = time.monotonic(), self._backend.read()
        if sample and sample != self._sample and self._read_at is not None:
            self._defect = sample.defect()
            if not self._defect:
                self._deadman.hear(sample, self._read_at)
        self._sample, self._read_at = sample or self._sample, now

    def _stream_zeros(self) -> None:
        ends = time.monotonic() + ZEROS_S
        while self._control and time.monotonic() < ends:
            self._backend.write(*ZERO)
            time.sleep(self._period_s)


def main(channel: Channel, options: Mapping[str, Any]) -> None:
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.append(received))
    backend: Backend = importlib.import_module(_BACKENDS[options["backend"]]).Backend(options)
    gc.freeze()
    try:
        channel.send(standby=False)
        held = _stand_by(channel, backend, options["claim"], signals) if options["claim"] else None
        if held or not options["claim"]:
            Owner(channel, backend, options, signals).run()
    finally:
        backend.close()


def _stand_by(channel: Channel, backend: Backend, name: str, signals: list[int]) -> socket.socket | None:
    """Outlasts the bridge a little, in case the owner died with it."""
    connected, needed = False, time.monotonic()
    while not signals and time.monotonic() < needed + ORPHAN_WAIT_S:
        was, connected = connected, backend.connect() is None
        if held := claim(name):
            return held
        if connected != was:
            channel.send(standby=connected)
        channel.receive()
        if channel.open:
            needed = time.monotonic()
        time.sleep(STANDBY_POLL_S)
    return None
