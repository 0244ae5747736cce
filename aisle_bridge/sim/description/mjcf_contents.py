"""Reads the joints, motors and sensors of a compiled MJCF, and lists what the simulation leaves out of it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.description.robot import (
    UNLIMITED,
    Coupling,
    JointLimits,
    MotorSpec,
    Range,
    clipped,
    listed,
    scaled,
)
from aisle_bridge.sim.description.sensor_entries import OPTICAL_FROM_OPENGL, Entries, add_entry, mounted
from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.transforms import from_wxyz

type Model = Any

_JOINT, _SENSOR = mujoco.mjtJoint, mujoco.mjtSensor
_FLAGS = ("constraint", "equality", "frictionloss", "limit", "spring", "damper", "filterparent", "actuation")
_IMU_PARTS = (_SENSOR.mjSENS_ACCELEROMETER, _SENSOR.mjSENS_GYRO)


def joints(model: Model) -> dict[str, JointLimits]:
    return {
        model.joint(index).name: JointLimits(
            slides=bool(kind == _JOINT.mjJNT_SLIDE), range=_range(model.jnt_limited[index], model.jnt_range[index])
        )
        for index, kind in enumerate(model.jnt_type)
        if int(kind) in (_JOINT.mjJNT_HINGE, _JOINT.mjJNT_SLIDE)
    }


def couplings(model: Model) -> list[Coupling]:
    """The equalities that tie one joint to another in a straight line."""
    found = []
    for index in np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_JOINT) & model.eq_active0):
        (offset, ratio, *curve), ends = (
            model.eq_data[index, :5].tolist(),
            (model.eq_obj1id[index], model.eq_obj2id[index]),
        )
        if ends[1] >= 0 and not any(curve):
            follower, leader = (model.joint(end) for end in ends)
            # MuJoCo measures both joints from their `ref`.
            offset += float(follower.qpos0[0] - ratio * leader.qpos0[0])
            found.append(Coupling(follower.name, leader.name, ratio, offset))
    return found


def home(model: Model) -> dict[str, float]:
    """The keyframe named `home`, or else the only one."""
    keys = [model.key(index) for index in range(model.nkey)]
    key = keys[0] if len(keys) == 1 else next((key for key in keys if key.name == "home"), None)
    return {name: float(key.qpos[model.joint(name).qposadr[0]]) for name in joints(model)} if key else {}


def motors(model: Model, limits: Mapping[str, JointLimits]) -> tuple[list[MotorSpec], list[str]]:
    """The actuators as motors, and a sentence for each kind of thing in them that a motor lacks."""
    found: dict[tuple[str, ...], MotorSpec] = {}
    foreign, lagging = [], []
    for index in range(model.nactuator):
        name, motor = model.actuator(index).name or f"number {index + 1}", _motor(model, index)
        if motor and (earlier := found.get(tuple(motor.joints))):
            # A position actuator and a velocity actuator on one joint are the two halves of a PD controller.
            if (earlier.control, motor.control) == ("position", "velocity"):
                found[tuple(motor.joints)] = replace(earlier, kv=(earlier.kv or 0) + (motor.kv or 0))
                continue
            motor = None
        if not motor or not motor.joints.keys() <= limits.keys():
            foreign.append(name)
            continue
        found[tuple(motor.joints)] = motor
        _refuse_unreachable(name, motor, limits)
        if model.actuator_dyntype[index] != mujoco.mjtDyn.mjDYN_NONE or model.actuator_delay[index]:
            lagging.append(name)
    notes = (
        ("These actuators are left out, being no position, velocity or effort motor of their own joints", foreign),
        ("These actuators act at once, without their filter, integrator or delay", lagging),
    )
    return list(found.values()), [f"{sentence}: {listed(names)}." for sentence, names in notes if names]


def declared_sensors(model: Model) -> tuple[Entries, Entries]:
    """The entries of a scene file's `sensors`, and those of its `cameras`."""
    sensors: Entries = {}
    cameras: Entries = {}
    for index in dict.fromkeys(model.sensor_objid[np.isin(model.sensor_type, _IMU_PARTS)]):
        if (site := model.site(index)).bodyid[0]:
            place = mounted(model.body(site.bodyid[0]).name, from_wxyz(site.pos, site.quat))
            add_entry(sensors, site.name, {"type": "imu"} | place | {"hz": 100})
    for index in np.flatnonzero(model.sensor_type == _SENSOR.mjSENS_RANGEFINDER):
        if model.sensor_objtype[index] == mujoco.mjtObj.mjOBJ_SITE and model.site_bodyid[model.sensor_objid[index]]:
            site = model.site(model.sensor_objid[index])
            # A rangefinder looks along its site's +Z, and a lidar's angle 0 is +X.
            frame = from_wxyz(site.pos, site.quat) @ from_wxyz((0, 0, 0), (1, 0, -1, 0))
            ray = {"hz": 10, "n": 1, "angle_min": 0, "angle_max": 0}
            add_entry(sensors, site.name, {"type": "lidar"} | mounted(model.body(site.bodyid[0]).name, frame) | ray)
    for index in range(model.ncam):
        camera = model.camera(index)
        if camera.mode[0] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED:
            size = model.cam_resolution[index].tolist()
            lens = {"resolution": size if min(size) > 1 else [640, 480], "fov_deg": round(float(camera.fovy[0]), 3)}
            place = mounted(model.body(camera.bodyid[0]).name, from_wxyz(camera.pos, camera.quat) @ OPTICAL_FROM_OPENGL)
            place = {key: value for key, value in place.items() if camera.bodyid[0] or key != "mount"}
            add_entry(cameras, camera.name, place | lens | {"rates": {"rgb": 30}})
    return sensors, cameras


def left_out(model: Model) -> Iterator[str]:
    option, tendon_ties = model.opt, model.eq_type == mujoco.mjtEq.mjEQ_TENDON
    flags = [
        name for name in _FLAGS if option.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{name.upper()}"))
    ]
    on_both = {
        "its integrator RK4, since both engines take implicit steps": option.integrator
        == mujoco.mjtIntegrator.mjINT_RK4,
        "its deformable bodies": model.nflex,
        "that `actuatorgravcomp` counts against the motors' limits": model.jnt_actgravcomp.any(),
        "the damping and armature of its actuators": model.actuator_damping.any() or model.actuator_armature.any(),
        "its plugins": model.nplugin,
        f"its flags that switch off {', '.join(flags)}": flags,
    }
    on_genesis = {
        "its contact pairs": model.npair,
        "the limits, friction and armature of its tendons": any(
            values.any() for values in (model.tendon_limited, model.tendon_frictionloss, model.tendon_armature)
        ),
        "its equalities between tendons": tendon_ties.any(),
        "the limits of its ball joints": model.jnt_limited[model.jnt_type == _JOINT.mjJNT_BALL].any(),
        "the margins of its geoms": model.geom_margin.any(),
        "the adhesion of its geoms": model.geom_adhesion.any(),
        "that `priority` also decides a contact's softness": model.geom_priority.any(),
        "its heightfields": model.nhfield,
        "a `solref` that is given as stiffness and damping": (model.geom_solref < 0).any(),
    }
    yield from (f"Not simulated: {what}." for what, present in on_both.items() if present)
    yield from (f"Not simulated on Genesis: {what}." for what, present in on_genesis.items() if present)


def _motor(model: Model, index: int) -> MotorSpec | None:
    """its force is gain * ctrl + bias[0] + bias[1] * length + bias[2] * speed, where length = gear * position."""
    weights, plain = _weights(model, index), (mujoco.mjtBias.mjBIAS_NONE, mujoco.mjtBias.mjBIAS_AFFINE)
    fixed_gain = model.actuator_gaintype[index] == mujoco.mjtGain.mjGAIN_FIXED
    gear, gain = float(model.actuator_gear[model.actuator_outadr[index], 0]), float(model.actuator_gainprm[index, 0])
    if not weights or not fixed_gain or int(model.actuator_biastype[index]) not in plain or not gear * gain:
        return None
    constant, stiffness, damping = (
        model.actuator_biasprm[index, :3] * (model.actuator_biastype[index] == plain[1])
    ).tolist()
    kp, kv = -stiffness * gear**2, -damping * gear**2
    control = model.actuator_ctrladr[index]
    low, high = _range(model.actuator_ctrllimited[control], model.actuator_ctrlrange[control])
    if model.actuator_dyntype[index] == mujoco.mjtDyn.mjDYN_INTEGRATOR:
        low, high = _range(model.actuator_actlimited[index], model.actuator_actrange[index])
    told = scaled((gain * low + constant, gain * high + constant), gear)
    effort = scaled(_range(model.actuator_forcelimited[index], model.actuator_forcerange[index]), gear)
    for name, weight in weights.items():
        joint = model.joint(name).id
        effort = clipped(
            effort, scaled(_range(model.jnt_actfrclimited[joint], model.jnt_actfrcrange[joint]), 1 / weight)
        )
    if kp > 0:
        return MotorSpec(joints=weights, kp=kp, kv=kv, effort=effort, commands=scaled(told, 1 / kp))
    if kv > 0:
        return MotorSpec(joints=weights, control="velocity", kv=kv, effort=effort, commands=scaled(told, 1 / kv))
    return MotorSpec(joints=weights, control="effort", effort=clipped(told, effort))


def _weights(model: Model, index: int) -> dict[str, float]:
    kind, target = model.actuator_trntype[index], model.actuator_trnid[index, 0]
    if int(kind) in (mujoco.mjtTrn.mjTRN_JOINT, mujoco.mjtTrn.mjTRN_JOINTINPARENT):
        return {model.joint(target).name: 1.0}
    if kind != mujoco.mjtTrn.mjTRN_TENDON:
        return {}
    wraps = range(model.tendon_adr[target], model.tendon_adr[target] + model.tendon_num[target])
    if any(model.wrap_type[wrap] != mujoco.mjtWrap.mjWRAP_JOINT for wrap in wraps):
        return {}
    return {
        model.joint(model.wrap_objid[wrap]).name: float(model.wrap_prm[wrap]) for wrap in wraps if model.wrap_prm[wrap]
    }


def _refuse_unreachable(name: str, motor: MotorSpec, limits: Mapping[str, JointLimits]) -> None:
    (joint, weight), *others = motor.joints.items()
    low, high = scaled(limits[joint].range, weight)
    if motor.control == "position" and not others and (motor.commands[0] >= high or motor.commands[1] <= low):
        raise RobotFileError(f"the `ctrlrange` of actuator {name} lies outside the range of its joint '{joint}'")


def _range(limited: Any, ends: Any) -> Range:
    return (float(ends[0]), float(ends[1])) if limited else UNLIMITED
