"""The ports of a scene, known from its file alone."""

from aisle_bridge.lockstep.contract import CommandPort, Contract, Port
from aisle_bridge.sim.description.schema import SceneConfig

ENCODINGS = {"rgb": "rgb8", "depth": "depth32f", "seg": "seg_i32"}


def contract_of(scene: SceneConfig) -> Contract:
    rates, joints = scene.rates, list(scene.robot.joints)
    ports = {"joint_state": Port(hz=rates.joint_state, drops_of="joint_cmd", meta={"names": joints})}
    commands = {"joint_cmd": CommandPort(size=len(joints))}
    if scene.robot.gripper:
        ports["gripper_state"] = Port(hz=rates.gripper_state, drops_of="gripper_cmd")
        commands["gripper_cmd"] = CommandPort(size=1, low=0, high=1)
    if not scene.robot.fixed:
        ports["base_state"] = Port(hz=rates.base_state)
    if scene.mobile:
        ports["base_pose"] = Port(hz=rates.base_pose, drops_of="base_cmd")
        ports["base_scan"] = Port(hz=rates.base_scan, meta=scene.mobile.scan.model_dump())
        commands["base_cmd"] = CommandPort(size=2)
    if scene.movable:
        ports["oracle_state"] = Port(hz=rates.oracle_state, oracle=True, after_reset=True)
        ports["poses"] = Port(hz=rates.poses, rung="L0", after_reset=True)
    for name, camera in scene.cameras.items():
        width, height = camera.resolution
        for kind, hz in camera.rates.items():
            meta = {"h": height, "w": width, "enc": ENCODINGS[kind]}
            ports[f"{kind}_{name}"] = Port(hz=hz, camera=name, rung="L1" if kind == "seg" else None, meta=meta)
    return Contract(dt_ns=round(scene.dt * 1e9), n_envs=scene.n_envs, ports=ports, commands=commands)
