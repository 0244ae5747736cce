"""Measures a robot as Genesis reads it, without building a scene, to suggest a pose and gains for it."""

import math
from dataclasses import dataclass
from typing import Any

import genesis as gs
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.calibration import Transform, transform
from aisle_bridge.sim.description.source import Description
from aisle_bridge.sim.engines.genesis import runtime as engine
from aisle_bridge.sim.engines.genesis.morphs import add_robot, holds_position, mimics

GRAVITY = 9.81
SAG_RAD, SAG_M = 0.02, 0.002
"""How far a joint may give under the worst load that gravity can put on it."""
MIN_KP_TURNING, MIN_KP_SLIDING, KV_PER_KP = 20.0, 500.0, 0.1


@dataclass(frozen=True, kw_only=True)
class Drive:
    name: str
    home: float
    limits: tuple[float, float]
    slides: bool
    gains: tuple[float, float] | None
    """kp and kv, unless the robot's file has its own."""


@dataclass(frozen=True, kw_only=True)
class Survey:
    drives: list[Drive]
    followers: list[str]
    loose: list[str]
    """Ball joints, and those that an MJCF leaves without an actuator while it gives others one."""
    last_link: str
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    """Corners of the box around the robot at home, in its file's frame."""


def survey(description: Description, fixed: bool) -> Survey:
    engine.start()
    scene = gs.Scene(show_viewer=False)
    try:
        return _survey(add_robot(scene, description, fixed=fixed), description, fixed)
    finally:
        scene.destroy()


def _survey(robot: Any, description: Description, fixed: bool) -> Survey:
    joints = {joint.name: joint for joint in robot.joints if joint.n_dofs == 1}
    own_gains, following = description.kind == "mjcf", mimics(robot)
    actuated = [name for name, joint in joints.items() if own_gains and joint.desc.dofs_act_gain[0]]
    driven = actuated or [name for name in joints if name not in following]
    home = {name: description.home.get(name, _inside_limits(joint)) for name, joint in joints.items()}
    frames = _frames(robot, home)
    corners = [_corners(link, frame) for link, frame in zip(robot.links, frames, strict=True)]
    drives = []
    for name in driven:
        joint = joints[name]
        low, high = map(float, joint.desc.dofs_limit[0])
        slides = joint.type == gs.JOINT_TYPE.PRISMATIC
        kp = _stiffness(robot, joint, slides, frames, corners, fixed)
        gains = None if own_gains and holds_position(joint) else (kp, kp * KV_PER_KP)
        start = min(max(home[name], low), high)
        drives.append(Drive(name=name, home=start, limits=(low, high), slides=slides, gains=gains))
    undriven = [joint.name for joint in robot.joints if joint.n_dofs in (1, 3) and joint.name not in driven]
    points = np.vstack([part for link, part in zip(robot.links, corners, strict=True) if link.name != "world"])
    return Survey(
        drives=drives,
        followers=[name for name in undriven if name in following],
        loose=[name for name in undriven if name not in following],
        last_link=robot.links[-1].name,
        low=points.min(axis=0),
        high=points.max(axis=0),
    )


def _inside_limits(joint: Any) -> float:
    """Its rest position, or the middle of its range if that lies outside."""
    (low, high), rest = joint.desc.dofs_limit[0], joint.desc.init_qpos[0]
    return float(rest if low <= rest <= high else (low + high) / 2)


def _frames(robot: Any, home: dict[str, float]) -> list[Transform]:
    frames: list[Transform] = []
    for link in robot.links:
        frame = _pose(link.desc.pos, link.desc.quat)
        for joint in (joint.desc for joint in link.joints if joint.n_dofs == 1):
            moved = home[joint.name] - joint.init_qpos[0]
            turn = Rotation.from_rotvec(joint.dofs_motion_ang[0] * moved)
            frame = frame @ transform(joint.pos - turn.apply(joint.pos) + joint.dofs_motion_vel[0] * moved, turn)
        frames.append(frame if link.parent_idx < 0 else frames[link.parent_idx] @ frame)
    return frames


def _corners(link: Any, frame: Transform) -> NDArray[np.float64]:
    """The link's origin and its shapes' vertices."""
    shapes = [(geom, geom.init_verts) for geom in link.geoms] or [(geom, geom.init_vverts) for geom in link.vgeoms]
    placed = [(frame @ _pose(geom.init_pos, geom.init_quat), vertices) for geom, vertices in shapes]
    return np.vstack([frame[:3, 3], *(vertices @ pose[:3, :3].T + pose[:3, 3] for pose, vertices in placed)])


def _stiffness(
    robot: Any, joint: Any, slides: bool, frames: list[Transform], corners: list[NDArray[np.float64]], fixed: bool
) -> float:
    carried = {joint.link.idx}
    for link in robot.links:
        if link.parent_idx in carried:
            carried.add(link.idx)
    masses = [link.desc.mass or 0.0 for link in robot.links]
    arms = {i: np.linalg.norm(corners[i] - frames[joint.link.idx][:3, 3], axis=1) for i in carried}
    mass, moment = sum(masses[i] for i in carried), sum(masses[i] * arms[i].mean() for i in carried)
    if not fixed:  # any limb may have to stand in for a leg, with half of the robot on it
        mass = sum(masses) / 2
        moment = max(moment, mass * max(arm.max() for arm in arms.values()) / 2)
    kp = max(GRAVITY * mass / SAG_M, MIN_KP_SLIDING) if slides else max(GRAVITY * moment / SAG_RAD, MIN_KP_TURNING)
    return float(round(kp, 1 - math.floor(math.log10(kp))))


def _pose(pos: Any, quat: Any) -> Transform:
    return transform(pos, Rotation.from_quat(quat, scalar_first=True))
