"""Carries out trajectories and gripper goals in simulated time, in place of a controller of the stack's own."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from action_msgs.msg import GoalStatus
from numpy.typing import NDArray
from trajectory_msgs.msg import JointTrajectoryPoint

from aisle_bridge.errors import suggest
from aisle_bridge.lockstep.contract import Port
from aisle_bridge.ros.common.ros_time import header, nanoseconds
from aisle_bridge.ros.common.targets import RobotTargets
from aisle_bridge.ros.stack.actions import ActionGoal
from aisle_bridge.ros.stack.trajectory import JointSpline, Waypoint
from aisle_bridge.sim.scene import Scene

FEEDBACK = Port(hz=20)
AT_REST = 0.01
"""A joint that moves less than this in a second has stopped, as for ros2_control's trajectory controller."""
SETTLE_S = 1.0
"""How long the joints get to stop after a trajectory's end, unless its goal has a `goal_time_tolerance`."""
GRIPPER_TOLERANCE, STALL_S = 0.02, 0.25
"""A gripper has arrived within this share of its stroke, and has stalled if it moves less than that in this time."""
FAR_FUTURE_S = 86400.0
# The error codes of FollowJointTrajectory. Its package is optional, so they are not imported.
INVALID_GOAL, INVALID_JOINTS, PATH_TOLERANCE_VIOLATED, GOAL_TOLERANCE_VIOLATED = -1, -2, -4, -5


class UnknownJoints(ValueError):
    pass


class JointMotion:
    """Some joints on their way. It ends when its goal does, or when another command takes one of its joints."""

    def __init__(self, owner: "RobotMotions", topic: str, names: Sequence[str], goal: ActionGoal | None) -> None:
        self.owner, self.topic, self.names, self.goal = owner, topic, list(names), goal

    def advance(self, feedback_due: bool) -> bool:
        """Sets the targets for the coming step, and returns whether it goes on."""
        raise NotImplementedError

    def abort(self, cause: str) -> None:
        if self.goal:
            self.goal.finish(GoalStatus.STATUS_ABORTED)

    def velocities(self) -> dict[str, float]:
        """How fast it is moving its targets, so that a trajectory that replaces it can go on smoothly."""
        return {}


class TrajectoryMotion(JointMotion):
    def __init__(self, owner: "RobotMotions", topic: str, trajectory: Any, goal: ActionGoal | None) -> None:
        """Raises ValueError."""
        super().__init__(owner, topic, trajectory.joint_names, goal)
        modes, now = owner.targets.modes, owner.seconds
        if not self.names or len(set(self.names)) < len(self.names):
            raise UnknownJoints("a trajectory names each of its joints once")
        for name in self.names:
            if name not in modes:
                raise UnknownJoints(f"the robot has no driven joint '{name}'; {suggest(name, modes)}")
            if modes[name] != "position":
                raise UnknownJoints(f"{name} has `control: {modes[name]}`, and a trajectory needs `position`")
        stamp_ns = nanoseconds(trajectory.header.stamp)
        self._start = now + (stamp_ns - owner.ros_now_ns()) / 1e9 if stamp_ns else now
        if self._start > now + FAR_FUTURE_S:
            raise ValueError("its stamp is a wall-clock time: give its sender `use_sim_time`, or leave the stamp 0")
        points = [
            Waypoint(self._start + nanoseconds(at.time_from_start) / 1e9, at.positions, at.velocities, at.accelerations)
            for at in trajectory.points
        ]
        moving = {name: speed for motion in owner.running for name, speed in motion.velocities().items()}
        held = [owner.targets.joints[name] for name in self.names]
        speeds = [moving.get(name, 0.0) for name in self.names]
        self._spline = JointSpline(Waypoint(now, held, speeds, [0.0] * len(held)), points)
        self._last = owner.positions(self.names)

    def advance(self, feedback_due: bool) -> bool:
        owner = self.owner
        if self.goal and not self._judge(self.goal, feedback_due):
            return False
        ahead = self._spline.at(owner.seconds + owner.dt_s)
        owner.targets.set_joints(self.topic, dict(zip(self.names, ahead.tolist(), strict=True)))
        return bool(self.goal) or owner.seconds + owner.dt_s < self._spline.end

    def abort(self, cause: str, code: int = INVALID_GOAL) -> None:
        if self.goal:
            self.goal.finish(GoalStatus.STATUS_ABORTED, error_code=code, error_string=cause)

    def velocities(self) -> dict[str, float]:
        return dict(zip(self.names, self._spline.at(self.owner.seconds, 1).tolist(), strict=True))

    def _judge(self, goal: ActionGoal, feedback_due: bool) -> bool:
        """Holds the joints against the goal's tolerances, and returns whether the goal is still active."""
        now, request, actual = self.owner.seconds, goal.request, self.owner.positions(self.names)
        speed, self._last = (actual - self._last) / self.owner.dt_s, actual
        desired, overtime = self._spline.at(now), now - self._spline.end
        if feedback_due:
            since = header(max(round((now - self._start) * 1e9), 0)).stamp
            points = {
                key: JointTrajectoryPoint(positions=values.tolist())
                for key, values in (("desired", desired), ("actual", actual), ("error", desired - actual))
            }
            for point in points.values():
                point.time_from_start.sec, point.time_from_start.nanosec = since.sec, since.nanosec
            goal.server.send_feedback(goal, header=header(self.owner.ros_now_ns()), joint_names=self.names, **points)
        limits = request.path_tolerance if overtime <= 0 else request.goal_tolerance
        missed = limits and self._beyond(limits, position=desired - actual, velocity=self._spline.at(now, 1) - speed)
        if overtime <= 0:
            if missed:
                self.abort(missed, PATH_TOLERANCE_VIOLATED)
        elif overtime > (nanoseconds(request.goal_time_tolerance) / 1e9 or SETTLE_S) and missed:
            self.abort(missed, GOAL_TOLERANCE_VIOLATED)
        elif not missed and (overtime > SETTLE_S or np.abs(speed).max() < AT_REST):
            goal.finish(GoalStatus.STATUS_SUCCEEDED)
        return goal.active

    def _beyond(self, tolerances: Sequence[Any], **errors: NDArray[np.float64]) -> str:
        for tolerance in (each for each in tolerances if each.name in self.names):
            for quantity, values in errors.items():
                error, limit = abs(values[self.names.index(tolerance.name)]), getattr(tolerance, quantity)
                if 0 < limit < error:
                    return f"the {quantity} of {tolerance.name} is off by {error:.4g}, and may be by {limit:g}"
        return ""


class GripperMotion(JointMotion):
    """The goal's position is that of a finger joint, as MoveIt sends it. Stalling on an object counts as success."""

    def __init__(self, owner: "RobotMotions", goal: ActionGoal) -> None:
        """Raises ValueError."""
        gripper = owner.targets.config.gripper
        assert gripper
        super().__init__(owner, goal.server.name, gripper.joints, goal)
        stroke = gripper.open - gripper.closed
        closure = float(np.clip((gripper.open - goal.request.command.position) / stroke, 0, 1))
        owner.targets.set_gripper(self.topic, closure)
        self._target, self._tolerance = gripper.open - closure * stroke, abs(stroke) * GRIPPER_TOLERANCE
        self._moved = owner.seconds, float(owner.positions(self.names)[0])

    def advance(self, feedback_due: bool) -> bool:
        assert self.goal
        now, position = self.owner.seconds, float(self.owner.positions(self.names)[0])
        if abs(position - self._moved[1]) > self._tolerance:
            self._moved = now, position
        reached = abs(position - self._target) <= self._tolerance
        stalled = not reached and now - self._moved[0] >= STALL_S
        state = {"position": position, "reached_goal": reached, "stalled": stalled}
        if reached or stalled:
            self.goal.finish(GoalStatus.STATUS_SUCCEEDED, **state)
        elif feedback_due:
            self.goal.server.send_feedback(self.goal, **state)
        return self.goal.active


class RobotMotions:
    """The motions of one robot. Several can run at once, on different joints."""

    def __init__(self, scene: Scene, targets: RobotTargets, ros_now_ns: Callable[[], int]) -> None:
        self.targets, self.ros_now_ns, self.dt_s = targets, ros_now_ns, scene.contract.dt_ns / 1e9
        self.now_ns = 0
        """Simulated time, which the owner keeps up to date."""
        self.running: list[JointMotion] = []
        self._scene, self._index = scene, {name: index for index, name in enumerate(targets.modes)}

    @property
    def seconds(self) -> float:
        return self.now_ns / 1e9

    def positions(self, names: Sequence[str]) -> NDArray[np.float64]:
        joints = self._scene.read(self.targets.port("joint_state"))[0]
        return np.array(joints[[self._index[name] for name in names]], np.float64)

    def follow(self, topic: str, trajectory: Any) -> None:
        """Takes a JointTrajectory from a topic. One without points stops its joints, or all. Raises ValueError."""
        if trajectory.points:
            self._begin(TrajectoryMotion(self, topic, trajectory, None))
        else:
            self.stop(trajectory.joint_names or self._index, f"it was stopped through {topic}")

    def start_trajectory_goal(self, goal: ActionGoal) -> None:
        try:
            self._begin(TrajectoryMotion(self, goal.server.name, goal.request.trajectory, goal))
        except ValueError as error:
            code = INVALID_JOINTS if isinstance(error, UnknownJoints) else INVALID_GOAL
            goal.finish(GoalStatus.STATUS_ABORTED, error_code=code, error_string=str(error))

    def start_gripper_goal(self, goal: ActionGoal) -> None:
        try:
            self._begin(GripperMotion(self, goal))
        except ValueError:  # the result has no field for a reason
            goal.finish(GoalStatus.STATUS_ABORTED)

    def stop(self, joints: Collection[str], cause: str) -> None:
        """Ends the motions of these joints. Their targets stay where they are."""
        for motion in [each for each in self.running if any(name in joints for name in each.names)]:
            self.running.remove(motion)
            motion.abort(cause)

    def advance(self, feedback_due: bool) -> None:
        self.running = [
            motion
            for motion in self.running
            if (not motion.goal or motion.goal.active) and motion.advance(feedback_due)
        ]

    def _begin(self, motion: JointMotion) -> None:
        self.stop(motion.names, f"it was replaced through {motion.topic}")
        self.running.append(motion)
