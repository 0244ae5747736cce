"""A deterministic link with no robot behind it. It mimics telemetry and faults, and no dynamics."""

import itertools
import json
import time
from collections import deque
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import NonNegativeInt

from aisle_bridge.files import Config, YamlFile
from aisle_bridge.intents.links.interface import LinkSetup, Motion, RobotLink
from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import ImuReading, JointReading, TelemetryFrame
from aisle_bridge.intents.refusals import LinkError

type MockOperation = Literal["telemetry", "start", "stop"]
UPRIGHT = ImuReading(orientation=(0, 0, 0, 1), angular_velocity=(0, 0, 0), linear_acceleration=(0, 0, 9.8))


class MockScript(Config):
    frames: tuple[TelemetryFrame, ...] = ()
    """Telemetry to replay in a loop, one frame for each read, with the time of reading."""
    age_ms: NonNegativeInt | None = 0
    """The age that telemetry always has. Null means that none has arrived."""
    errors: tuple[str, ...] = ()
    """Vendor errors added to every frame."""
    fail: dict[MockOperation, str] = {}  # noqa: RUF012
    """Operations that fail, each with its message."""
    unsupported: tuple[str, ...] = ()
    log: Path | None = None
    """A file that gains one JSON line for each command. Relative to the script."""


def load_script(path: Path | None) -> MockScript:
    if path is None:
        return MockScript()
    script = YamlFile(path).parse(MockScript)
    return script.model_copy(update={"log": script.log and path.parent / script.log})


class MockLink(RobotLink):
    """`script` may be replaced while it runs. `commands` holds the latest that it was sent."""

    name, kind, default_profile = "mock", "Mock", "e1"

    class Options(RobotLink.Options):
        mock_script: Path | None = None

    def __init__(self, profile: Profile, script: MockScript | None = None) -> None:
        super().__init__(profile)
        self.script = script or MockScript()
        self.commands: deque[dict[str, Any]] = deque(maxlen=10_000)
        self._reads = itertools.count()
        joints = [
            JointReading(name=joint.name, index=joint.index, position=joint.index / 100, velocity=0, torque=0)
            for joint in profile.joints
        ]
        self._standing = TelemetryFrame(
            frame_id="mock",
            robot_id=profile.id,
            bridge_id=profile.bridge.id,
            captured_at_ms=0,
            mode="read-only",
            joints=joints,
            imu=UPRIGHT,
            operator_input={"source": "mock"},
        )

    @classmethod
    def open(cls, profile: Profile, setup: LinkSetup) -> Self:
        return cls(profile, load_script(setup.options.mock_script))

    def age_ms(self) -> int | None:
        self._fail_if_told("telemetry")
        return self.script.age_ms

    def frame(self) -> TelemetryFrame | None:
        if (age_ms := self.age_ms()) is None:
            return None
        number, frames = next(self._reads), self.script.frames or (self._standing,)
        frame = frames[number % len(frames)]
        read = {
            "frame_id": f"mock-{number}",
            "captured_at_ms": time.time_ns() // 1_000_000 - age_ms,
            "errors": [*frame.errors, *self.script.errors],
        }
        return frame.model_copy(update=read)

    def supports(self, capability: str) -> bool:
        return capability not in self.script.unsupported

    def start(self, motion: Motion) -> list[str]:
        self._command("start", asdict(motion))
        return []

    def stop(self, intent_id: str) -> None:
        self._command("stop", {"intent_id": intent_id})

    def _command(self, operation: MockOperation, values: dict[str, Any]) -> None:
        self._fail_if_told(operation)
        command = {"command": operation, "monotonic_s": time.monotonic(), **values}
        self.commands.append(command)
        if self.script.log:
            with self.script.log.open("a") as stream:
                stream.write(json.dumps(command) + "\n")

    def _fail_if_told(self, operation: MockOperation) -> None:
        if operation in self.script.fail:
            raise LinkError("mock-fault", self.script.fail[operation])
