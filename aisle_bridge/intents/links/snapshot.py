"""The link to MoonRobo's own collector and writer: telemetry from a snapshot file, commands to an outbox file."""

import hashlib
import json
import os
import sys
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import NonNegativeInt, ValidationError

from aisle_bridge.deadman.child import ChildProcess
from aisle_bridge.intents.clock import wait_until
from aisle_bridge.intents.links.interface import LinkSetup, Motion, RobotLink
from aisle_bridge.intents.links.outbox import Outbox
from aisle_bridge.intents.links.supervised import START_S, SupervisedLink
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import Id, ImuReading, JointReading, Millis, Mode, TelemetryFrame, WireRecord
from aisle_bridge.intents.refusals import BridgeError, LinkError, explain

MAX_BYTES = 1 << 20
HOLD_MS = 100
"""Two polls of the writer. The outbox has one slot, so only a stop may replace a command that is younger."""
WATCH_S = 0.02
MODES = {0: "low", 1: "high", 2: "user", 3: "default"}


class _Motor(WireRecord):
    motor_id: int
    position: float
    velocity: float
    torque: float
    error: int
    temperature: int


class _Joystick(WireRecord):
    axes: list[float]
    buttons: list[int]


class _Snapshot(WireRecord):
    frame_id: Id
    captured_at_ms: Millis
    mode: int
    telemetry_age_ms: NonNegativeInt
    joints: list[_Motor]
    imu: ImuReading | None = None
    joy: _Joystick | None = None
    errors: list[str]


@dataclass(frozen=True)
class _SnapshotReading:
    raw: bytes
    snapshot: _Snapshot
    frame: TelemetryFrame
    changed_at: float
    """When the sensors' values were first seen as they are now."""


class SnapshotLink(SupervisedLink):
    name, kind, default_profile = "snapshot", "SdkE1", "e1"
    confirms_stops = False  # MoonRobo's supervisor ends its writer together with the bridge

    class Options(RobotLink.Options):
        snapshot: Path | None = None
        outbox: Path | None = None

    def __init__(self, profile: Profile, snapshot: Path, outbox: Path | None, mode: Mode = "control-gated") -> None:
        super().__init__(profile)
        self._snapshot, self._reading = snapshot, threading.Lock()
        self._last: _SnapshotReading | None = None
        self._held_until = time.monotonic() + HOLD_MS / 1000
        self._commands = outbox is not None and mode == "control-gated"
        if outbox is None:
            self.cannot_command = "The snapshot link has no command outbox (--outbox), so it sends the robot nothing."
        with ExitStack() as undo:
            if outbox and self._commands:
                self._open_outbox(outbox, undo)
            closed = threading.Event()
            undo.callback(closed.set)
            threading.Thread(target=self._watch, args=(closed,), name="snapshot", daemon=True).start()
            self._undo = undo.pop_all()

    @classmethod
    def open(cls, profile: Profile, setup: LinkSetup) -> Self:
        if not setup.options.snapshot:
            raise BridgeError("bad-setting", "The snapshot link needs the collector's file. Pass --snapshot.")
        return cls(profile, setup.options.snapshot, setup.options.outbox, setup.mode)

    def age_ms(self) -> int:
        """MoonRobo's collector stamps cached values with the current time, so values that stand still age too."""
        reading = self._read()
        by_stamp = abs(time.time() * 1000 - reading.frame.captured_at_ms)
        unchanged = (time.monotonic() - reading.changed_at) * 1000
        return min(int(max(by_stamp, unchanged)) + reading.snapshot.telemetry_age_ms, 2**31 - 1)

    def frame(self) -> TelemetryFrame:
        return self._read().frame

    def why_not_ready(self, motion: Motion) -> str | None:
        if motion.duration_ms < HOLD_MS:
            return f"The outbox is polled, so a motion under {HOLD_MS} ms could be lost."
        return self._why_unsupervised() if self._commands else None

    def wait_until_ready(self) -> None:
        super().wait_until_ready()
        time.sleep(max(0, self._held_until - time.monotonic()))

    def start(self, motion: Motion) -> list[str]:
        super().start(motion)
        action = motion.gait.upper()
        self._outbox.post_motion(motion.intent_id, motion.capability, action, motion.x, motion.yaw, motion.duration_ms)
        query = f"vertical={motion.x}&horizontal={motion.yaw}&duration_ms={motion.duration_ms}&data=0"
        return [str(self._outbox.path), f"sdk-e1://high-control/{action}?{query}"]

    def stop(self, intent_id: str) -> None:
        try:
            self._outbox.post_stop(intent_id)
        finally:
            super().stop(intent_id)
        self._held_until = time.monotonic() + HOLD_MS / 1000

    def _open_outbox(self, path: Path, undo: ExitStack) -> None:
        if not path.parent.is_dir():
            raise BridgeError("bad-setting", f"The folder of the outbox {path} does not exist.")
        self._outbox, place = Outbox(path, "new"), path.parent.resolve() / path.name
        self._claim_robot(undo, f"aisle-outbox-{hashlib.sha256(bytes(place)).hexdigest()}", f"the outbox {path}")
        self._start_processes(undo, partial(ChildProcess, sys.executable, Outbox.__module__, {"outbox": str(place)}))
        wait_until(lambda: self._processes.all_ready or self._processes.failure, START_S)

    def _watch(self, closed: threading.Event) -> None:
        """Reads between requests too. Otherwise a change from long ago would be dated to the request that found it."""
        while not closed.is_set():
            with suppress(LinkError):
                self._read()
            time.sleep(WATCH_S)

    def _read(self) -> _SnapshotReading:
        with self._reading:
            raw, last = self._read_file(), self._last
            if last and last.raw == raw:
                return last
            try:
                snapshot = _Snapshot.model_validate_json(raw)
            except ValidationError as error:
                code = "parse-snapshot" if error.errors()[0]["type"] == "json_invalid" else "decode-snapshot"
                raise LinkError(code, f"{self._snapshot}: {explain(error)}") from error
            frozen = last and (last.snapshot.joints, last.snapshot.imu) == (snapshot.joints, snapshot.imu)
            changed_at = last.changed_at if last and frozen else time.monotonic()
            self._last = _SnapshotReading(raw, snapshot, self._convert(snapshot), changed_at)
            return self._last

    def _read_file(self) -> bytes:
        try:
            with open(self._snapshot, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as stream:
                return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_BYTES))
        except OSError as error:
            raise LinkError("read-sdk-snapshot", f"{self._snapshot}: {error.strerror}") from error

    def _convert(self, snapshot: _Snapshot) -> TelemetryFrame:
        names, motors = self.profile.joints, snapshot.joints
        if len(motors) != len(names):
            raise LinkError("joint-count-mismatch", f"The snapshot has {len(motors)} joints, the profile {len(names)}.")
        joints = []
        for joint, motor in zip(names, motors, strict=True):
            if motor.motor_id != joint.index:
                raise LinkError("motor-id-mismatch", f"Joint {joint.index} has motor id {motor.motor_id}.")
            values = motor.model_dump(exclude={"motor_id", "error"})
            error = f"sdk-error-{motor.error}" if motor.error else None
            joints.append(JointReading(name=joint.name, index=joint.index, error=error, **values))
        joystick = snapshot.joy.model_dump() if snapshot.joy else {}
        return TelemetryFrame(
            frame_id=snapshot.frame_id,
            robot_id=self.profile.id,
            bridge_id=self.profile.bridge.id,
            captured_at_ms=snapshot.captured_at_ms,
            mode=MODES.get(snapshot.mode, f"unknown-{snapshot.mode}"),
            joints=joints,
            imu=snapshot.imu,
            operator_input={"source": "sdk-e1"} | {key: json.dumps(values) for key, values in joystick.items()},
            errors=snapshot.errors,
        )
