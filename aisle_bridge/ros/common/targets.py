"""What a robot has been told to do, built up from commands that each name only some of its joints. It needs no ROS."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.errors import suggest
from aisle_bridge.lockstep.commands import command_values
from aisle_bridge.lockstep.contract import Contract
from aisle_bridge.ros.common.robots import RobotNames

CONTROL_MODES = ("position", "velocity", "effort")


class RobotTargets:
    """A bad command raises ValueError and changes nothing. `topic` is where a command came from."""

    def __init__(self, robot: RobotNames, contract: Contract, cmd_vel_timeout_s: float) -> None:
        self.robot, self._commands = robot, contract.commands
        self._timeout_ns = round(cmd_vel_timeout_s * 1e9)
        self.reset()

    def reset(self) -> None:
        self.joints = self.robot.home_targets()
        """The target of each driven joint, in the unit of its control mode."""
        self.now_ns = 0
        """Simulated time, which the owner keeps up to date."""
        self._changed: dict[str, tuple[NDArray[np.float32], str]] = {}
        self._stop_base: tuple[int, str] | None = None

    def command_joints(self, topic: str, names: Sequence[str], **arrays: Sequence[float]) -> list[str]:
        """Takes a JointState's `position`, `velocity` and `effort`, and returns the joints that got a target."""
        modes, names = self.robot.modes, list(names) or list(self.joints)
        if len(set(names)) < len(names):
            raise ValueError("it names a joint twice")
        for name in names:
            if name not in modes and name not in self.robot.passive_joints:
                raise ValueError(f"the robot has no joint '{name}'; {suggest(name, modes)}")
        given: dict[str, float] = {}
        for mode in CONTROL_MODES:
            values, joints = arrays.get(mode, ()), [name for name in names if modes.get(name) == mode]
            if not joints or not len(values):
                continue
            # ros2_control names every joint, but fills each array only for the joints that have that interface.
            if len(values) not in (len(names), len(joints)):
                raise ValueError(f"it has {len(values)} {mode} value(s) for {len(names)} joint(s)")
            pairs = dict(zip(names if len(values) == len(names) else joints, values, strict=True))
            given |= {name: pairs[name] for name in joints}
        if not given and (driven := [name for name in names if name in modes]):
            mode = modes[driven[0]]
            raise ValueError(f"{driven[0]} has `control: {mode}` in the scene, and the message has no {mode}")
        # ros2_control sends NaN for a joint that no controller has claimed.
        given = {name: value for name, value in given.items() if not math.isnan(value)}
        self.set_joints(topic, given)
        return list(given)

    def set_joints(self, topic: str, targets: Mapping[str, float]) -> None:
        if targets:
            joints = {**self.joints, **targets}
            self._set("joint_cmd", list(joints.values()), topic)
            self.joints = joints
            if (gripper := self.robot.config.gripper) and not targets.keys().isdisjoint(gripper.joints):
                self._changed.pop(self.robot.port("gripper_cmd"), None)  # it would override this newer command

    def set_gripper(self, topic: str, closure: float) -> None:
        """0 is open and 1 is closed."""
        gripper = self.robot.config.gripper
        assert gripper
        self._set("gripper_cmd", [closure], topic)
        # Or the next joint command that leaves the fingers out would undo this one.
        self.joints |= dict.fromkeys(gripper.joints, gripper.open - closure * (gripper.open - gripper.closed))

    def set_base(self, topic: str, forward: float, turn: float) -> None:
        self._set("base_cmd", [forward, turn], topic)
        self._stop_base = self.now_ns + self._timeout_ns, topic

    def take(self) -> dict[str, tuple[NDArray[np.float32], str]]:
        """The new value of each command port that has changed since the last call, with its topic."""
        if self._stop_base and self.now_ns >= self._stop_base[0]:
            self._set("base_cmd", [0.0, 0.0], self._stop_base[1])
            self._stop_base = None
        changed, self._changed = self._changed, {}
        return changed

    def _set(self, command: str, values: Sequence[float], topic: str) -> None:
        port = self.robot.port(command)
        self._changed[port] = command_values(self._commands[port], np.array(values, float)), topic
