"""The link to MoonRobo's own collector and writer: telemetry from a snapshot file, commands to an outbox file."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import NonNegativeInt, ValidationError

from aisle_bridge.intents.links.interface import Link, Motion
from aisle_bridge.intents.profile import STOP, Profile
from aisle_bridge.intents.records import Id, Imu, Joint, Millis, Record, TelemetryFrame
from aisle_bridge.intents.refusals import LinkError, explain

MAX_BYTES = 1 << 20
HOLD_MS = 100
"""Two polls of the writer. The outbox has one slot, so only a stop may replace a command that is younger."""
ACTION_CODES = {"WALK": 0, "RUN": 4, "DEFAULT": 12}
MODES = {0: "low", 1: "high", 2: "user", 3: "default"}


class _Motor(Record):
    motor_id: int
    position: float
    velocity: float
    torque: float
    error: int
    temperature: int


class _Joystick(Record):
    axes: list[float]
    buttons: list[int]


class _Snapshot(Record):
    frame_id: Id
    captured_at_ms: Millis
    mode: int
    telemetry_age_ms: NonNegativeInt
    joints: list[_Motor]
    imu: Imu | None = None
    joy: _Joystick | None = None
    errors: list[str]


@dataclass(frozen=True)
class _Reading:
    raw: bytes
    frame: TelemetryFrame
    reported_age_ms: int
    first_seen: float


class SnapshotLink(Link):
    name, kind = "snapshot", "SdkE1"

    def __init__(self, profile: Profile, snapshot: Path, outbox: Path | None) -> None:
        super().__init__(profile)
        self._snapshot, self._outbox = snapshot, outbox
        if outbox is None:
            self.cannot_command = "The snapshot link has no command outbox (--outbox), so it sends the robot nothing."
        self._last: _Reading | None = None
        self._held_until = time.monotonic() + HOLD_MS / 1000

    def age_ms(self) -> int:
        """The greater of the capture time's distance from now and the time for which it has not advanced."""
        reading = self._read()
        by_wall = abs(time.time() * 1000 - reading.frame.captured_at_ms)
        unchanged = (time.monotonic() - reading.first_seen) * 1000
        return min(int(max(by_wall, unchanged)) + reading.reported_age_ms, 2**31 - 1)

    def frame(self) -> TelemetryFrame:
        return self._read().frame

    def objection(self, motion: Motion) -> str | None:
        if motion.duration_ms < HOLD_MS:
            return f"The outbox is polled, so a motion under {HOLD_MS} ms could be lost."
        return None

    def wait_until_ready(self) -> None:
        time.sleep(max(0, self._held_until - time.monotonic()))

    def start(self, motion: Motion) -> list[str]:
        action = motion.gait.upper()
        # Written before the motion, so that stopping needs only a rename if the disk fills.
        self._draft("stop", _envelope(f"{motion.intent_id}-end"))
        self._post(_envelope(motion.intent_id, motion.capability, action, motion.x, motion.yaw, motion.duration_ms))
        query = f"vertical={motion.x}&horizontal={motion.yaw}&duration_ms={motion.duration_ms}&data=0"
        return [str(self._outbox), f"sdk-e1://high-control/{action}?{query}"]

    def stop(self, intent_id: str) -> None:
        outbox = self._beside("")
        try:
            self._post(_envelope(intent_id))
        except OSError:
            if self._beside("stop").exists():
                self._beside("stop").replace(outbox)
            elif not outbox.exists() or json.loads(outbox.read_bytes())["action"] != "DEFAULT":
                raise
        self._held_until = time.monotonic() + HOLD_MS / 1000

    def _post(self, envelope: str) -> None:
        self._draft("new", envelope).replace(self._beside(""))

    def _draft(self, suffix: str, envelope: str) -> Path:
        self._beside("new").write_text(envelope)
        return self._beside("new").replace(self._beside(suffix))

    def _beside(self, suffix: str) -> Path:
        if self._outbox is None:
            raise LinkError("no-outbox", self.cannot_command)
        return self._outbox.with_name(f".{self._outbox.name}.{suffix}") if suffix else self._outbox

    def _read(self) -> _Reading:
        try:
            with open(self._snapshot, "rb", opener=lambda path, flags: os.open(path, flags | os.O_NONBLOCK)) as stream:
                raw = stream.read(min(os.fstat(stream.fileno()).st_size, MAX_BYTES))
        except OSError as error:
            raise LinkError("read-sdk-snapshot", f"{self._snapshot}: {error.strerror}") from error
        last = self._last
        if last and last.raw == raw:
            return last
        try:
            snapshot = _Snapshot.model_validate_json(raw)
        except ValidationError as error:
            code = "parse-snapshot" if error.errors()[0]["type"] == "json_invalid" else "decode-snapshot"
            raise LinkError(code, f"{self._snapshot}: {explain(error)}") from error
        frozen = last and last.frame.captured_at_ms == snapshot.captured_at_ms
        first_seen = last.first_seen if last and frozen else time.monotonic()
        self._last = reading = _Reading(raw, self._convert(snapshot), snapshot.telemetry_age_ms, first_seen)
        return reading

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
            joints.append(Joint(name=joint.name, index=joint.index, error=error, **values))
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


def _envelope(
    intent_id: str, capability: str = STOP, action: str = "DEFAULT", x: float = 0.0, yaw: float = 0.0, ms: int = 0
) -> str:
    names = {"intent_id": intent_id, "capability": capability, "action": action, "action_code": ACTION_CODES[action]}
    return json.dumps(names | {"vertical": x, "horizontal": yaw, "duration_ms": ms, "data": 0})
