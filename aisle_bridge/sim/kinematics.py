"""Forward and inverse kinematics and the Jacobian of a scene's robot, for a participant."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from aisle_bridge.errors import AisleError, suggest

type Doubles = NDArray[np.float64]

_ITERATIONS, _METRES_PER_RADIAN, _LONGEST_STRIDE = 100, 0.3, 0.5


class IkSolution(NamedTuple):
    joints: Doubles
    """Within their limits, in the order of `joint_cmd`. They are the nearest that were found, also if not `reached`."""
    reached: bool
    distance: float
    """How far from the goal they leave the link, in metres."""
    angle: float
    """And by how many radians it is turned from the goal."""


class Kinematics:
    """Make it from a participant's `self.info`. In a scene with several robots, `robot` names one.

    Poses are in the world's frame. For a robot that floats, drives or has its pose drawn, they are in its base's.
    Joints that mimic others follow them. A closed linkage's other joints, and loose ones, stay at their homes.
    """

    def __init__(self, info: Mapping[str, Any], robot: str | None = None) -> None:
        robots = info["robots"]
        if robot is not None and robot not in robots:
            raise AisleError(f"the scene has no robot '{robot}'; {suggest(robot, robots)}")
        own = robots[next(iter(robots)) if robot is None else robot]
        spec, bodies, rules = mujoco.MjSpec(), list[Any](), []
        for link in own["links"]:
            parent = spec.worldbody if link["parent"] is None else bodies[link["parent"]]
            body = parent.add_body(pos=link["pos"], quat=np.roll(link["quat_xyzw"], 1), mass=1, inertia=(1, 1, 1))
            body.explicitinertial, body.ipos = True, (0, 0, 0)
            for joint in link["joints"]:
                kind = mujoco.mjtJoint.mjJNT_SLIDE if joint["slides"] else mujoco.mjtJoint.mjJNT_HINGE
                body.add_joint(type=kind, axis=joint["axis"], pos=joint["pos"])
                rules.append(joint)
            bodies.append(body)
        self._mj = spec.compile()
        self._data = mujoco.MjData(self._mj)
        self._bodies = {link["name"]: body.id for link, body in zip(own["links"], bodies, strict=True)}
        self._offsets = np.array([rule["offset"] for rule in rules], float)
        self._spread = np.zeros((len(rules), len(own["joints"])))
        """From the driven joints to all joints."""
        self._spread[np.arange(len(rules)), [rule["follows"] for rule in rules]] = [rule["ratio"] for rule in rules]
        self.home = np.array([joint["home"] for joint in own["joints"]], float)
        limits = np.array([joint["limits"] for joint in own["joints"]], float)
        self.low, self.high = np.where(np.isnan(limits), (-np.inf, np.inf), limits).T

    def pose(self, joints: ArrayLike, link: str = "tool") -> Doubles:
        """A position and an xyzw quaternion."""
        body = self._posed(joints, link)
        return np.concatenate((self._data.xpos[body], np.roll(self._data.xquat[body], -1)))

    def jacobian(self, joints: ArrayLike, link: str = "tool") -> Doubles:
        """[6, n_dof]: the link's linear and then its angular velocity for a unit of each joint's velocity."""
        return self._jacobian(self._posed(joints, link))

    def solve(
        self,
        pos: ArrayLike,
        quat: ArrayLike | None = None,
        start: ArrayLike | None = None,
        link: str = "tool",
        tolerance: float = 1e-4,
        tries: int = 20,
    ) -> IkSolution:
        """Searches from `start`, which is home by default, and then from other poses that are always the same ones.

        Without `quat` (xyzw), any orientation will do. `tolerance` holds for metres and for radians.
        """
        goal = _vector("pos", pos, 3), None if quat is None else np.roll(_vector("quat", quat, 4), 1)
        if goal[1] is not None and not mujoco.mju_normalize4(goal[1]) > 1e-6:
            raise AisleError("quat is all zeros, which is no rotation")
        first = np.clip(self.home if start is None else _vector("start", start, len(self.home)), self.low, self.high)
        best, rng = self._descend(first, goal, link, tolerance), np.random.default_rng(0)
        for _ in range(tries - 1):
            if best.reached:
                break
            anywhere = rng.uniform(np.maximum(self.low, first - np.pi), np.minimum(self.high, first + np.pi))
            # Joints that do not move the link, such as a gripper's, stay where they were asked to start.
            found = self._descend(
                np.where(self.jacobian(anywhere, link).any(axis=0), anywhere, first), goal, link, tolerance
            )
            best = min(
                best, found, key=lambda each: (not each.reached, each.distance + _METRES_PER_RADIAN * each.angle)
            )
        return best

    def _descend(
        self, joints: Doubles, goal: tuple[Doubles, Doubles | None], link: str, tolerance: float
    ) -> IkSolution:
        """Damped least squares, with a damping that fades as the error does."""
        weights = np.repeat([1, 0 if goal[1] is None else _METRES_PER_RADIAN], 3)
        error, turn = np.zeros(6), np.zeros(3)
        for iteration in range(_ITERATIONS + 1):
            body = self._posed(joints, link)
            error[:3] = goal[0] - self._data.xpos[body]
            if goal[1] is not None:
                mujoco.mju_subQuat(turn, goal[1], self._data.xquat[body])
                mujoco.mju_rotVecQuat(error[3:], turn, self._data.xquat[body])
            distance, angle = float(np.linalg.norm(error[:3])), float(np.linalg.norm(turn))
            if max(distance, angle) <= tolerance or iteration == _ITERATIONS:
                break
            jacobian, wanted = self._jacobian(body) * weights[:, None], error * weights
            pull = wanted @ jacobian
            jacobian[:, ((joints <= self.low) & (pull < 0)) | ((joints >= self.high) & (pull > 0))] = 0
            stride = (
                np.linalg.solve(jacobian @ jacobian.T + (wanted @ wanted / 2 + 1e-9) * np.eye(6), wanted) @ jacobian
            )
            joints = np.clip(joints + stride / max(abs(stride).max() / _LONGEST_STRIDE, 1), self.low, self.high)
        return IkSolution(joints, max(distance, angle) <= tolerance, distance, angle)

    def _posed(self, joints: ArrayLike, link: str) -> int:
        if link not in self._bodies:
            raise AisleError(f"the robot has no link '{link}'; {suggest(link, self._bodies)}")
        self._data.qpos[:] = self._offsets + self._spread @ _vector("joints", joints, len(self.home))
        mujoco.mj_kinematics(self._mj, self._data)
        return int(self._bodies[link])

    def _jacobian(self, body: int) -> Doubles:
        full = np.zeros((6, self._mj.nv))
        mujoco.mj_comPos(self._mj, self._data)
        mujoco.mj_jacBody(self._mj, self._data, full[:3], full[3:], body)
        return full @ self._spread


def _vector(name: str, values: ArrayLike, size: int) -> Doubles:
    vector = np.array(values, float)
    if vector.shape != (size,) or not np.isfinite(vector).all():
        raise AisleError(f"{name} must be {size} finite numbers, and is {vector}")
    return vector
