import math

import numpy as np
from pytest import approx

from aisle_bridge.sim.info import robots_info
from aisle_bridge.sim.kinematics import Kinematics

from .parts import G, body, centres, chain, hinge, mjcf, run, solid, urdf

WHEEL = solid('<cylinder radius="0.1" length="0.04"/>', rpy="1.5707963 0 0")


def rover(path, axles):
    parts = [body("chassis", 5, 0.1, shape=solid('<box size="0.5 0.3 0.1"/>'))]
    for x in axles:
        for side, sign in (("left", 1), ("right", -1)):
            name = f"{side}{x}"
            parts += [body(name, 0.5, 0.002, shape=WHEEL)]
            parts += [hinge(name, "chassis", name, "continuous", f"0 {sign} 0", f"{x} {0.2 * sign} 0")]
    if len(axles) == 1:
        parts += [body("skid", 0.1, shape=solid('<sphere radius="0.03"/>'))]
        parts += [hinge("bolt", "chassis", "skid", "fixed", xyz="-0.2 0 -0.07")]
    drive = {side: [f"{side}{x}" for x in axles] for side in ("left", "right")}
    return {"file": str(urdf(path, *parts)), "fixed": False, "pos": [0, 0, 0.1], "drive": drive}


def planar(scene):
    x, y, _, _, _, z, w = scene.read("base_state")[0, :7]
    return [x, y, 2 * math.atan2(z, w)]


def test_wheels_drive_an_arc_until_a_wall_stops_all_but_the_odometry(build, tmp_path):
    wall = {"box": [4, 0.1, 1], "pos": [0, 1.8, 0.5], "fixed": True}
    scene = build(
        robot=rover(tmp_path / "r.urdf", [0.1]) | {"friction": {"skid": 0}}, objects={"wall": wall}, substeps=2
    )
    odom = run(scene, math.pi, "odom", base_cmd=[0.5, 0.5])[-1]
    assert odom == approx([1, 1, math.pi / 2, 0.5, 0.5], abs=0.03)
    assert planar(scene) == approx(
        [0.1 + 1, 1 - 0.1, math.pi / 2], abs=0.08
    )  # the axle is 0.1 ahead, and slips at first
    assert run(scene, 0.2, "base_state")[:, 7:].mean(axis=0) == approx([0.5, -0.05, 0, 0, 0, 0.5], abs=0.03)
    odom = run(scene, 3, "odom", base_cmd=[0.5, 0])[-1]
    assert planar(scene)[1] == approx(1.5, abs=0.03) and odom[1] > 2.2


def test_skid_steering_turns_less_than_its_odometry_believes(build, tmp_path):
    scene = build(robot=rover(tmp_path / "r.urdf", [0.12, -0.12]), substeps=2)
    assert run(scene, 2, "odom", base_cmd=[0.4, 0])[-1, :3] == approx([0.8, 0, 0], abs=0.02)
    assert planar(scene) == approx([0.8, 0, 0], abs=0.03)
    believed = run(scene, 2, "odom", base_cmd=[0, 1])[-1, 2]
    assert believed == approx(2, abs=0.15) and 0.3 * believed < planar(scene)[2] < 0.95 * believed


GRIPPER = """
<worldbody><body name="base"><geom size="0.02" mass="0.3"/>
 <body name="finger" pos="0 0 0.1"><joint name="j0" type="slide" axis="1 0 0" range="0 0.04"/>
  <geom size="0.01" mass="0.2"/></body>
</body></worldbody>
<actuator><position joint="j0" kp="100" kv="10"/></actuator>
"""


def test_two_robots_with_attached_grippers_have_their_own_ports_and_kinematics(build, tmp_path):
    links = {"xyz": "0 0 1"}, {"axis": "0 1 0", "at": "0.2 0 0"}, {"axis": "0 1 0", "xyz": "0.4 0 0", "at": "0.1 0 0"}
    attach = {"file": mjcf(tmp_path / "hand.xml", GRIPPER), "to": "l2", "pos": [0.3, 0, 0], "prefix": "hand_"}
    arm = {
        "file": chain(tmp_path / "arm.urdf", *links),
        "attach": [attach | {"rpy": [0, math.pi / 2, 0]}],
        "joints": {f"j{index}": {"kp": 1e5, "kv": 3e3} for index in range(3)} | {"hand_j0": {}},
        "gripper": {"joints": ["hand_j0"], "open": 0, "closed": 0.04},
        "tool": {"link": "hand_base", "pos": [0, 0, 0.1]},
    }
    scene = build(robots={"left": arm, "right": arm | {"pos": [0, -3, 0], "rpy": [0, 0, 1]}}, gravity=[0, 0, -1])
    assert "joint_state" not in scene.contract.ports
    assert scene.read("left_tool_pose")[0] == approx([0.8, 0, 1, 0, 0.5**0.5, 0, 0.5**0.5], abs=1e-6)
    run(scene, 0.5, "left_joint_state")
    assert scene.read("left_joint_effort")[0, 2] == approx(-(0.1 + 0.3 * 0.3 + 0.2 * 0.4), rel=0.01)

    solver, goal = Kinematics({"robots": robots_info(scene.config, scene.physics.robots)}, "right"), [0.3, -2.7, 1.3]
    solution = solver.solve(goal)
    assert solution.reached and not solver.solve([5, 5, 5]).reached
    run(scene, 1, "left_joint_state", right_joint_cmd=solution.joints, right_gripper_cmd=[1])
    assert scene.read("right_tool_pose")[0, :3] == approx(goal, abs=1e-3)
    assert abs(scene.read("right_tool_pose")[0, 3:] @ solver.pose(solution.joints)[3:]) == approx(1, abs=1e-6)
    assert (scene.read("right_gripper_state")[0, 0], scene.read("left_gripper_state")[0, 0]) == approx(
        (1, 0.05), abs=0.06
    )
    moved = [solver.pose(solution.joints + 1e-6 * step)[:3] - solver.pose(solution.joints)[:3] for step in np.eye(4)]
    assert solver.jacobian(solution.joints)[:3] == approx(np.transpose(moved) / 1e-6, abs=1e-4)


def test_an_objects_joint_moves_by_its_own_weight_and_can_be_read(build, tmp_path):
    hatch = {"kind": "prismatic", "mass": 2, "limit": 'lower="-0.5" upper="0"'}
    thing = {"file": chain(tmp_path / "hatch.urdf", hatch), "pos": [1, 0, 0], "fixed": True}
    thing |= {"joints": {"j0": {"home": -0.1, "damping": 100}}, "mass": {"choice": [6, 3]}}
    scene = build(objects={"shaft": thing}, sensors={"load": {"type": "wrench", "mount": "shaft_l0"}})
    next(seed for seed in range(20) if scene.reset({0: seed})[0]["objects.shaft.mass"] == 3)
    assert [column.name for column in scene.columns("oracle_joints")] == ["shaft_j0"]
    positions = run(scene, 3, "oracle_joints")[:, 0]
    assert positions[[99, -1]] == approx([-0.1 - 2 * G / 100, -0.5], abs=5e-3)
    assert scene.read("load")[0] == approx([0, 0, -2 * G, 0, 0, 0], abs=0.01)


def test_drawn_masses_frictions_gains_and_starts_act_in_each_env(build, tmp_path):
    lift = {"kp": {"uniform": [100, 400]}, "kv": 30, "home": {"normal": [0, 0.2]}}
    robot = {"file": chain(tmp_path / "r.urdf", {"kind": "prismatic"}), "joints": {"j0": lift}}
    objects = {
        "puck": {"box": [0.1, 0.1, 0.02], "pos": [0, 0, 0.01], "friction": {"uniform": [0.05, 0.2]}},
        "brick": {"box": [0.2, 0.2, 0.02], "pos": [0, 1, 0.01], "mass": {"uniform": [1, 5]}},
    }
    sensors = {"touch": {"type": "contact", "mount": "brick"}}
    scene = build(robot=robot, objects=objects, sensors=sensors, gravity=[3, 0, -G], n_envs=3, substeps=4)
    for seeds in ({0: 1, 1: 2, 2: 3}, {0: 4, 1: 5, 2: 6}):
        drawn = scene.reset(seeds)
        run(scene, 1)
        for env, values in drawn.items():
            sag = G / values["robot.joints.j0.kp"]
            assert scene.read("joint_state")[env, 0] == approx(values["robot.joints.j0.home"] - sag, abs=3e-3)
            assert scene.read("touch")[env] == approx(values["objects.brick.mass"] * np.array([-3, 0, G]), abs=0.1)
            assert centres(scene, env)["puck"][0] == approx((3 - values["objects.puck.friction"] * G) / 2, abs=0.02)
