"""A ROS robot's joint states and IMU as telemetry with a true age."""

import math
import time
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from aisle_bridge.intents.profile import Profile
from aisle_bridge.intents.records import POSITION_UNKNOWN, ImuReading, JointReading, TelemetryFrame
from aisle_bridge.intents.refusals import LinkError

MAX_JOINT_SETS = 64


@dataclass(frozen=True)
class _Heard:
    message: Any
    at: float
    wall_ms: int


def _hear(message: Any, last: _Heard | None) -> _Heard:
    """A message that repeats the last one's stamp is no news: a driver may publish its cache with the robot gone."""
    stamp = message.header.stamp
    if last and (stamp.sec or stamp.nanosec) and stamp == last.message.header.stamp:
        return last
    return _Heard(message, time.monotonic(), time.time_ns() // 1_000_000)


class RobotState:
    """One thread feeds it and any may read. Joints may come from several publishers, each with its own set of names.

    The age is that of the stalest among the profile's joints and, once it has been heard, the IMU. Stamps are
    not compared with our clock, since the robot's may differ.
    """

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._sets: dict[tuple[str, ...], _Heard] = {}
        self._imu: _Heard | None = None

    def joints(self, message: Any) -> None:
        names = tuple(message.name)
        if names in self._sets or len(self._sets) < MAX_JOINT_SETS:
            self._sets = self._sets | {names: _hear(message, self._sets.get(names))}

    def imu(self, message: Any) -> None:
        self._imu = _hear(message, self._imu)

    def age_ms(self) -> int | None:
        stalest = self._stalest(self._sources())
        return int((time.monotonic() - stalest.at) * 1000) if stalest else None

    def frame(self) -> TelemetryFrame | None:
        sources = self._sources()
        if (stalest := self._stalest(sources)) is None:
            return None
        imu, errors = None, []
        try:
            imu = _imu(self._imu.message) if self._imu else None
        except ValidationError:
            errors.append("imu-not-finite")
        return TelemetryFrame(
            frame_id=f"ros2-{int(stalest.at * 1e6)}",
            robot_id=self._profile.id,
            bridge_id=self._profile.bridge.id,
            captured_at_ms=stalest.wall_ms,
            mode="unknown",
            joints=[_joint(index, heard.message, at) for index, (heard, at) in enumerate(sources)],
            imu=imu,
            operator_input={"source": "ros2"},
            errors=errors,
        )

    def _sources(self) -> list[tuple[_Heard, int]]:
        """For each joint, the newest message that names it, and its place there."""
        sets = sorted(self._sets.items(), key=lambda each: each[1].at)
        found = {name: (heard, at) for names, heard in sets for at, name in enumerate(names)}
        wanted, topic = [joint.name for joint in self._profile.joints], self._profile.ros2.joint_states
        if not wanted:
            cause = f"The profile lists no joints, so anything on {topic} could pass for the robot, a simulator too."
            heard = f" Heard there: {', '.join(sorted(found))!r:.600}." if found else ""
            raise LinkError("no-joints", f"{cause} List the robot's joints in a copy, and pass it as --profile.{heard}")
        if found and (missing := [name for name in wanted if name not in found]):
            raise LinkError("joint-mismatch", f"{topic} lacks the profile's joint '{missing[0]}'.")
        return [found[name] for name in wanted] if found else []

    def _stalest(self, sources: list[tuple[_Heard, int]]) -> _Heard | None:
        if not sources:
            return None
        joints = min((heard for heard, _ in sources), key=lambda heard: heard.at)
        return min(joints, self._imu or joints, key=lambda heard: heard.at)


def _joint(index: int, message: Any, at: int) -> JointReading:
    """ROS drivers leave out, or give as NaN, what they do not measure. The protocol can only say 0."""
    position, velocity, torque = (
        values[at] if at < len(values) and math.isfinite(values[at]) else None
        for values in (message.position, message.velocity, message.effort)
    )
    return JointReading(
        name=message.name[at],
        index=index,
        position=position or 0,
        velocity=velocity or 0,
        torque=torque or 0,
        error=POSITION_UNKNOWN if position is None else None,
    )


def _imu(message: Any) -> ImuReading:
    turn, spin, push = message.orientation, message.angular_velocity, message.linear_acceleration
    return ImuReading(
        # A covariance that starts with -1 marks an IMU that does not measure its orientation.
        orientation=(0, 0, 0, 0) if message.orientation_covariance[0] == -1 else (turn.x, turn.y, turn.z, turn.w),
        angular_velocity=(spin.x, spin.y, spin.z),
        linear_acceleration=(push.x, push.y, push.z),
    )
