"""What a robot has been told to do, built up from commands that each name only some of its joints. It needs no ROS."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.errors import suggest
from aisle_bridge.lockstep.commands import command_values
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.scene import Scene
from aisle_bridge.topics import robot_topic

CONTROL_MODES = ("position", "velocity", "effort")


class RobotTargets:
    """A bad command raises ValueError and changes nothing. `topic` is where a command came from."""

    def __init__(self, scene: Scene, robot: str, cmd_vel_timeout_s: float) -> None:
        self.robot, self.config = robot, scene.config.all_robots[robot]
        self._scene, self._joints = scene, scene.physics.robots[robot].joints
        self.modes = {joint.name: joint.control for joint in self._joints}
        """The control mode of each joint, in the order of the ports."""
        self._others = {joint.name for joint in scene.physics.robots[robot].other_joints}
        self._timeout_ns = round(cmd_vel_timeout_s * 1e9)
        self.reset()

    def reset(self) -> None:
        self._told: dict[str, float] = {}
        self._feedforward = dict.fromkeys(self.modes, 0.0)
        self._changed: dict[str, tuple[NDArray[np.float32], str]] = {}
        self._stop_base: tuple[int, str] | None = None

    def port(self, name: str) -> str:
        return prefix_of(self.robot) + name

    def topic(self, name: str) -> str:
        return robot_topic(self.robot, name)

    @property
    def joints(self) -> dict[str, float]:
        """Each joint's target. The scene's own may lag, since a graph can delay the commands."""
        held = self._scene.physics.targets[0].tolist()
        return {joint.name: held[joint.target] for joint in self._joints} | self._told

    def command_joints(self, topic: str, names: Sequence[str], **arrays: Sequence[float]) -> list[str]:
        """Takes a JointState's `position`, `velocity` and `effort`, and returns the joints that got a target."""
        modes, names = self.modes, list(names) or list(self.modes)
        if len(set(names)) < len(names):
            raise ValueError("it names a joint twice")
        for name in names:
            if name not in modes and name not in self._others:
                raise ValueError(f"the robot has no joint '{name}'; {suggest(name, modes)}")
            if name not in modes and name in self.config.wheels and len(arrays.get("velocity", ())):
                raise ValueError(f"only cmd_vel drives the wheel {name}, unless the scene also lists it in `joints`")
        given: dict[str, float] = {}
        for mode in CONTROL_MODES:
            given |= _by_name(mode, names, [name for name in names if modes.get(name) == mode], arrays.get(mode, ()))
        if not given and (driven := [name for name in names if name in modes]):
            mode = str(modes[driven[0]])
            raise ValueError(f"{driven[0]} has `control: {mode}` in the scene, and the message has no {mode}")
        # ros2_control sends NaN for a joint that no controller has claimed.
        given = {name: value for name, value in given.items() if not math.isnan(value)}
        added = {}
        if self.config.feedforward and len(efforts := arrays.get("effort", ())) == len(names):
            pairs = zip(names, efforts, strict=True)
            added = {name: value for name, value in pairs if modes.get(name, "effort") != "effort"}
            added = self._feedforward | {name: value for name, value in added.items() if not math.isnan(value)}
            self._checked("joint_feedforward", list(added.values()))
        self.set_joints(topic, given)
        if added:
            self._set("joint_feedforward", list(added.values()), topic)
            self._feedforward = added
        return list(given)

    def set_joints(self, topic: str, targets: Mapping[str, float]) -> None:
        if targets:
            self._set("joint_cmd", list((self.joints | dict(targets)).values()), topic)
            self._told |= targets
            # A turn applies the gripper's and the base's commands last, so they would override this newer one.
            if self.config.gripper and not targets.keys().isdisjoint(self.config.gripper.joints):
                self._changed.pop(self.port("gripper_cmd"), None)
            if not targets.keys().isdisjoint(self.config.wheels):
                self._changed.pop(self.port("base_cmd"), None)
                self._stop_base = None

    def set_gripper(self, topic: str, closure: float) -> None:
        """0 is open and 1 is closed."""
        gripper = self.config.gripper
        assert gripper
        self._set("gripper_cmd", [closure], topic)
        self._told |= dict.fromkeys(gripper.joints, gripper.open - closure * (gripper.open - gripper.closed))

    def set_base(self, topic: str, forward: float, turn: float) -> None:
        self._set("base_cmd", [forward, turn], topic)
        self._told = {name: value for name, value in self._told.items() if name not in self.config.wheels}

    def take(self, now_ns: int) -> dict[str, tuple[NDArray[np.float32], str]]:
        """The new value of each command port that has changed since the last call, with its topic.

        They take effect at this simulated time, so the base's timeout counts from here.
        """
        if drive := self._changed.get(self.port("base_cmd")):
            self._stop_base = now_ns + self._timeout_ns, drive[1]
        elif self._stop_base and now_ns >= self._stop_base[0]:
            self._set("base_cmd", [0.0, 0.0], self._stop_base[1])
            self._stop_base = None
        changed, self._changed = self._changed, {}
        return changed

    def _checked(self, command: str, values: Sequence[float]) -> NDArray[np.float32]:
        return command_values(self._scene.contract.commands[self.port(command)], np.array(values, float))

    def _set(self, command: str, values: Sequence[float], topic: str) -> None:
        self._changed[self.port(command)] = self._checked(command, values), topic


def _by_name(mode: str, names: Sequence[str], joints: Sequence[str], values: Sequence[float]) -> dict[str, float]:
    """ros2_control names every joint, but fills each array only for the `joints` that have that interface."""
    if not joints or not len(values):
        return {}
    if len(values) not in (len(names), len(joints)):
        raise ValueError(f"it has {len(values)} {mode} value(s) for {len(names)} joint(s)")
    pairs = dict(zip(names if len(values) == len(names) else joints, values, strict=True))
    return {name: pairs[name] for name in joints}
