"""Measures a robot without an engine, to suggest its joints, its home, its gains and its wheels."""

import json
import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

from aisle_bridge.sim.description.followers import relative_to
from aisle_bridge.sim.description.robot import Control, Description, JointLimits
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.model.from_mjcf import mesh_arrays
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Doubles
from aisle_bridge.starter.home import clear_home
from aisle_bridge.starter.wheels import Running, running_gear

GRAVITY, DT = 9.81, 0.01
SAG_RAD, SAG_M = 0.02, 0.002
"""How far a joint may give under the worst load that gravity can put on it."""
MIN_KP_TURNING, MIN_KP_SLIDING, KV_PER_KP = 20.0, 500.0, 0.1


@dataclass(frozen=True, kw_only=True)
class SurveyedJoint:
    name: str
    home: float
    limits: JointLimits
    control: Control
    gains: tuple[float, float] | None
    """kp and kv, unless the robot's file has its own. Under effort control, they are for a controller to use."""


@dataclass(frozen=True, kw_only=True)
class Survey:
    joints: list[SurveyedJoint]
    followers: list[str]
    loose: list[str]
    """Casters, and joints that an MJCF leaves without an actuator while it gives others one."""
    running: Running | None
    overlaps_only_at_zero: bool
    substeps: int
    last_link: str
    low: Doubles
    high: Doubles
    """Corners of the box around the robot at home, in its file's frame."""


def survey(path: Path, args: Mapping[str, str], robot: Description, fixed: bool) -> Survey:
    driven = _driven(robot)
    model = _bare_model(path, args, robot, fixed, driven)
    probe = Probe(model.mj)
    home, qpos, overlaps_only_at_zero = clear_home(model, probe, robot, driven)
    probe.pose(qpos, np.zeros((0, 7)))
    corners = [_corners(model, probe, body) for body in range(model.mj.nbody)]
    running = None if fixed else running_gear(model, probe, driven, corners)
    driven = [name for name in driven if not running or name not in running.swivels]
    for stage in (mujoco.mj_comPos, mujoco.mj_tendon, mujoco.mj_makeM, mujoco.mj_factorM):
        stage(probe.mj, probe.data)
    joints = []
    for name in driven:
        motor = next((each for each in robot.motors if name in each.joints and robot.kind == "mjcf"), None)
        control: Control = "velocity" if running and name in running.wheels else motor.control if motor else "position"
        gains = None
        if control == "effort" or (control == "position" and not motor):
            gains = _gains(model, probe, model.joint_ids[name], corners, fixed, control)
        joints.append(
            SurveyedJoint(name=name, home=home[name], limits=robot.joints[name], control=control, gains=gains)
        )
    tied, points = relative_to(driven, robot.couplings), np.vstack(corners[1:])
    return Survey(
        joints=joints,
        followers=[name for name in tied if name not in driven],
        loose=[name for name in robot.joints if name not in tied],
        running=running,
        overlaps_only_at_zero=overlaps_only_at_zero,
        substeps=max(math.ceil(DT / model.file_step - 1e-9), 1 if fixed else 2),
        last_link=model.links[-1].name,
        low=points.min(axis=0),
        high=points.max(axis=0),
    )


def _driven(robot: Description) -> list[str]:
    """In the file's order. Of joints that are tied to each other and share a motor, one is enough."""
    followers = {tie.follower for tie in robot.couplings}
    if robot.kind == "urdf" or not robot.motors:
        return [name for name in robot.joints if name not in followers]
    chosen: list[str] = []
    for motor in robot.motors:
        own: list[str] = []
        for name in motor.joints:
            own += [] if name in relative_to(own, robot.couplings) else [name]
        chosen += own
    return [name for name in robot.joints if name in chosen]


def _bare_model(path: Path, args: Mapping[str, str], robot: Description, fixed: bool, driven: list[str]) -> SceneModel:
    joints = {name: {"control": "effort", "home": float(np.clip(0, *robot.joints[name].range))} for name in driven}
    section = {
        "file": str(path.absolute()),
        "args": dict(args),
        "fixed": fixed,
        "joints": joints,
        "self_collision": "all",
    }
    with tempfile.TemporaryDirectory() as folder:
        (scene := Path(folder) / "scene.yaml").write_text(json.dumps({"robot": section}), encoding="utf-8")
        return SceneModel(SceneFile(scene))


def _corners(model: SceneModel, probe: Probe, body: int) -> Doubles:
    """The link's origin, and points that bound its shapes."""
    mj, data, points = model.mj, probe.data, [probe.data.xpos[body][None]]
    for geom in model.geoms(range(body, body + 1)) if body else ():
        axes, size, kind = data.geom_xmat[geom].reshape(3, 3), probe.halves[geom], int(mj.geom_type[geom])
        if kind == mujoco.mjtGeom.mjGEOM_MESH:
            own = mesh_arrays(mj, mj.geom_dataid[geom])[0] @ axes.T
        else:
            reach = {
                int(mujoco.mjtGeom.mjGEOM_BOX): abs(axes) @ size,
                int(mujoco.mjtGeom.mjGEOM_CYLINDER): abs(axes[:, 2]) * size[2] + np.hypot(*axes[:, :2].T) * size[0],
                int(mujoco.mjtGeom.mjGEOM_CAPSULE): abs(axes[:, 2]) * (size[2] - size[0]) + size[0],
            }.get(kind, np.linalg.norm(axes * size, axis=1))
            own = np.vstack((np.diag(reach), -np.diag(reach)))
        points.append(data.geom_xpos[geom] + own)
    return np.vstack(points)


def _gains(
    model: SceneModel, probe: Probe, joint: int, corners: list[Doubles], fixed: bool, control: Control
) -> tuple[float, float]:
    mj, carried = model.mj, {int(model.mj.jnt_bodyid[joint])}
    for body in range(min(carried) + 1, mj.nbody):
        if mj.body_parentid[body] in carried:
            carried.add(body)
    arms = {body: np.linalg.norm(corners[body] - probe.data.xanchor[joint], axis=1) for body in carried}
    mass, moment = mj.body_mass[list(carried)].sum(), sum(mj.body_mass[body] * arms[body].mean() for body in carried)
    if not fixed:  # any limb may have to stand in for a leg, with half of the robot on it
        mass = mj.body_mass.sum() / 2
        moment = max(moment, mass * max(arm.max() for arm in arms.values()) / 2)
    slides = mj.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE
    kp = max(GRAVITY * mass / SAG_M, MIN_KP_SLIDING) if slides else max(GRAVITY * moment / SAG_RAD, MIN_KP_TURNING)
    if control != "effort":
        return _rounded(kp), _rounded(_rounded(kp) * KV_PER_KP)
    # A controller acts once in a turn, so higher gains than these would make the joint ring.
    unit, solved = np.eye(1, mj.nv, mj.jnt_dofadr[joint]), np.zeros((1, mj.nv))
    mujoco.mj_solveM(probe.mj, probe.data, solved, unit)
    inertia = 1 / (solved * unit).sum()
    return _rounded(min(kp, 0.4 * inertia / DT**2)), _rounded(0.6 * inertia / DT)


def _rounded(value: float) -> float:
    return float(f"{value:.2g}")
