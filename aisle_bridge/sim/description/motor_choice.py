"""Decides which motor drives each of a scene's joints, from the robot's file and the scene's changes to it."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from aisle_bridge.sim.description.followers import relative_to
from aisle_bridge.sim.description.robot import UNLIMITED, Control, Description, MotorSpec, scaled
from aisle_bridge.sim.description.robot_schema import Joint

URDF_KP, URDF_KV = 100.0, 10.0
_GAINS: Mapping[Control, tuple[Literal["kp", "kv"], ...]] = {
    "position": ("kp", "kv"),
    "velocity": ("kv",),
    "effort": (),
}


def motor_of(name: str, joint: Joint, robot: Description, wheel_kv: float | None = None) -> MotorSpec:
    """Joints that share a tendon get the same motor. `wheel_kv` marks a drive's wheel. Raises ValueError."""
    given = _in_file(name, robot)
    from_urdf = given is not None and given.control == "position" and given.kp is None
    # Gains on a joint whose file has no position actuator ask for one.
    usual: Control = given.control if given and joint.kp is None else "position"
    control = joint.control or (usual if wheel_kv is None else "velocity")
    if wheel_kv is not None and control != "velocity":
        raise ValueError(f"{name} is a wheel of `drive`, so its `control` can only be velocity")
    if unused := [key for key in ("kp", "kv") if getattr(joint, key) is not None and key not in _GAINS[control]]:
        raise ValueError(f"{name} is under {control} control, which has no `{unused[0]}`")
    changed = any(value is not None for value in (joint.kp, joint.kv, joint.max_effort, joint.max_velocity))
    if given and control == given.control and not changed and not from_urdf:
        return given
    own = _alone(name, given) if given and name in given.joints else MotorSpec(joints={name: 1})
    defaults: dict[str, float | None]
    defaults = {"kp": URDF_KP, "kv": wheel_kv or URDF_KV} if from_urdf else {"kp": own.kp, "kv": own.kv}
    if control == "velocity":
        defaults["kv"] = defaults["kv"] or wheel_kv
    gains = {key: defaults[key] if getattr(joint, key) is None else getattr(joint, key) for key in _GAINS[control]}
    if None in gains.values():
        raise ValueError(f"the robot file has no {control} actuator for {name}; give `{'` and `'.join(gains)}`")
    return MotorSpec(
        joints={name: 1},
        control=control,
        kp=gains.get("kp"),
        kv=gains.get("kv"),
        effort=(-joint.max_effort, joint.max_effort) if joint.max_effort else own.effort,
        commands=own.commands if control == own.control else UNLIMITED,
    )


def _in_file(name: str, robot: Description) -> MotorSpec | None:
    """The joint's own motor, or one that it shares, or that of a joint which is tied to it."""
    own = sorted((motor for motor in robot.motors if name in motor.joints), key=lambda motor: len(motor.joints))
    if own:
        return own[0]
    tied = relative_to([name], robot.couplings)
    return next((motor for motor in robot.motors if motor.joints.keys() & tied.keys()), None)


def _alone(name: str, motor: MotorSpec) -> MotorSpec:
    """A joint's share of a motor, when all of that motor's joints move alike."""
    weight, total = motor.joints[name], sum(map(abs, motor.joints.values()))
    kp, kv = (gain and gain * abs(weight) * total for gain in (motor.kp, motor.kv))
    commands = scaled(motor.commands, 1 / weight) if len(motor.joints) == 1 else UNLIMITED
    return replace(motor, joints={name: 1}, kp=kp, kv=kv, effort=scaled(motor.effort, weight), commands=commands)
