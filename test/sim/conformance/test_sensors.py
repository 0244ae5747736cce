import math

import mujoco
import numpy as np
import trimesh
from pytest import approx
from scipy.spatial.transform import Rotation

from .parts import G, body, chain, hinge, run, solid, urdf


def test_an_imu_at_rest_in_free_fall_and_on_a_turntable(build, tmp_path):
    turn = [0.3, -0.7, 1.1]
    sensors = {
        "resting": {"type": "imu", "mount": "crate", "rpy": turn},
        "falling": {"type": "imu", "mount": "ball"},
        "turning": {"type": "imu", "mount": "l0", "pos": [0.5, 0, 0]},
        "where": {"type": "pose", "mount": "l0", "pos": [0.5, 0.1, 0.2], "rpy": turn},
    }
    objects = {"crate": {"box": [0.2] * 3, "pos": [3, 0, 0.1]}, "ball": {"sphere": 0.1, "pos": [5, 0, 50]}}
    robot = {"file": chain(tmp_path / "r.urdf", {"inertia": 0.5}), "joints": {"j0": {"control": "effort"}}}
    scene, tilt = build(robot=robot, objects=objects, sensors=sensors), Rotation.from_euler("xyz", turn)
    turning = run(scene, 1, "turning", joint_cmd=[1.5])[-1]
    angle = scene.read("joint_state")[0, 0]
    heading = Rotation.from_euler("z", angle)
    assert (Rotation.from_quat(turning[:4]) * heading.inv()).magnitude() < 1e-5
    assert turning[4:] == approx([0, 0, 3, -(3**2) * 0.5, 3 * 0.5, G], abs=2e-3)
    resting = scene.read("resting")[0]
    assert (Rotation.from_quat(resting[:4]) * tilt.inv()).magnitude() < 1e-4
    assert resting[4:] == approx([0, 0, 0, *tilt.inv().apply([0, 0, G])], abs=0.02)
    assert scene.read("falling")[0] == approx([0, 0, 0, 1] + [0] * 6, abs=2e-3)
    where = scene.read("where")[0]
    assert where[:3] == approx(heading.apply([0.5, 0.1, 2.2]), abs=1e-5)
    assert (Rotation.from_quat(where[3:]).inv() * heading * tilt).magnitude() < 1e-5


def test_a_wrench_is_the_known_load_and_a_contact_force_the_weight(build, tmp_path):
    tray = solid('<box size="0.2 0.2 0.02"/>', at="0.3 0 0")
    file = urdf(
        tmp_path / "r.urdf",
        *(body("base"), body("arm", 4), body("flange", 0.5), body("tray", 2, at="0.3 0 0", shape=tray)),
        hinge("lift", "base", "arm", "prismatic", xyz="0 0 1"),
        *(hinge("bolt", "arm", "flange", "fixed"), hinge("weld", "flange", "tray", "fixed")),
    )
    objects = {
        "weight": {"box": [0.1] * 3, "mass": 3, "pos": [0.3, 0, 1.06]},
        "crate": {"box": [0.2] * 3, "mass": 7, "pos": [2, 0, 0.1], "rpy": [math.pi / 2, 0, 0]},
        "lid": {"box": [0.1] * 3, "mass": 1, "pos": [2, 0, 0.25]},
    }
    sensors = {
        "wrist": {"type": "wrench", "mount": "flange"},
        "turned": {"type": "wrench", "mount": "tray", "pos": [0.3, 0, 0], "rpy": [math.pi, 0, 0]},
    } | {f"on_{link}": {"type": "contact", "mount": link} for link in ("tray", "crate", "arm", "ground")}
    robot = {"file": str(file), "joints": {"lift": {"kp": 1e5, "kv": 3e3}}}
    scene = build(robot=robot, objects=objects, sensors=sensors, n_envs=2)
    run(scene, 1)
    for env in range(2):
        assert scene.read("wrist")[env] == approx([0, 0, -5.5 * G, 0, 5 * G * 0.3, 0], abs=0.05)
        assert scene.read("turned")[env] == approx([0, 0, 5 * G, 0, 0, 0], abs=0.05)
        forces = [scene.read(f"on_{link}")[env] for link in ("tray", "crate", "arm", "ground")]
        assert np.array(forces) == approx(np.outer([-3, 7, 0, -8], [0, 0, G]), abs=0.1)
        assert scene.read("joint_effort")[env] == approx([9.5 * G], rel=1e-3)
    scene.reset({1: 0})
    assert scene.read("on_crate")[:, 2] == approx([7 * G, 0], abs=0.1)


def test_rays_end_on_known_shapes_and_on_a_meshs_true_triangles(build, tmp_path):
    plates = [trimesh.creation.box((0.2, 0.2, 1)).apply_translation((x, 0, 0)) for x in (-0.3, 0.3)]
    trimesh.util.concatenate(plates).export(tmp_path / "fork.stl")
    housing = {"xyz": "0 0 1", "shape": solid('<sphere radius="0.1"/>')}
    fork = {"xyz": "0 -2 1", "shape": solid(f'<mesh filename="{tmp_path}/fork.stl"/>')}
    robot = {"file": chain(tmp_path / "r.urdf", housing, fork, side_by_side=True), "joints": {"j0": {}, "j1": {}}}
    objects = {
        "wall": {"box": [0.2, 2, 2], "pos": [3.1, 0, 1], "fixed": True},
        "ball": {"sphere": 0.5, "pos": [0, 2, 1]},
        "far": {"cylinder": [0.5, 2], "pos": [-8, 0, 1], "fixed": True},
    }
    sensors = {
        "flat": {"type": "lidar", "mount": "l0", "range_max": 5},
        "rings": {"type": "lidar", "mount": "l0", "n": 4, "rings": 2, "elevation_min": -0.5, "range_min": 1.6},
    }
    scene = build(robot=robot, objects=objects, sensors=sensors, gravity=[0, 0, 0])
    ranges, degrees = scene.read("flat")[0], np.radians(np.arange(-18, 19))
    assert ranges[162:199] == approx(3 / np.cos(degrees), abs=1e-5)
    assert ranges[[0, 90, 99, 270]] == approx([np.inf, np.inf, 1.9 / math.cos(math.radians(9)), 1.5], abs=1e-5)
    assert scene.read("rings")[0] == approx([1 / math.sin(0.5)] * 4 + [7.5, np.inf, 3, -np.inf], abs=1e-5)
    run(scene, 2, joint_cmd=[math.pi / 2, 0])
    assert scene.read("flat")[0, [90, 180]] == approx([3, 1.5], abs=1e-3)


def test_noise_has_its_spread_and_bias_lasts_for_an_episode(build):
    errors = {"noise": {"specific_force": 0.2, "orientation": 0.01}, "bias": {"angular_velocity": 0.5}}
    scene = build(sensors={"imu": {"type": "imu", "mount": "base"} | errors})
    episodes = []
    for seed in (1, 2, 1):
        scene.reset({0: seed})
        episodes.append(run(scene, 3, "imu"))
        assert (scene.read("imu")[0] == episodes[-1][-1]).all()
    first, second, again = episodes
    assert (first == again).all() and (first[:, 4:] != second[:, 4:]).all()
    assert first[:, 7:].std(axis=0) == approx([0.2] * 3, rel=0.15)
    assert first[:, 7:].mean(axis=0) == approx([0, 0, G], abs=0.05)
    assert Rotation.from_quat(first[:, :4]).as_rotvec().std(axis=0) == approx([0.01] * 3, rel=0.15)
    assert np.ptp(first[:, 4:7], axis=0).max() == 0 and abs(first[0, 4:7]).max() > 0.05


TUMBLING = """
<mujoco><option timestep="0.01"/><worldbody>
  <body name="trunk" pos="0 0 50"><freejoint/><geom type="box" size=".3 .2 .1" pos=".1 0 0" euler="10 20 30"/>
    <body name="upper" pos=".4 0 0" euler="0 20 0">
      <joint name="swing" axis="0 1 0" pos=".05 0 .02" ref="10"/><joint name="slide" type="slide" axis="1 0 1"/>
      <joint name="twist" axis="1 0 0" pos="0 .1 0"/><geom type="box" size=".1 .05 .03" pos=".3 0 .1" contype="0"/>
      <site name="sensor" pos=".1 .2 .3" euler="0 0 40"/>
      <body name="lower" pos=".5 0 0">
        <joint type="ball" pos="0 0 .1"/><geom type="box" size=".1 .05 .03" pos=".2 .1 0" euler="30 0 0" contype="0"/>
      </body>
    </body>
  </body></worldbody>
  <sensor><gyro site="sensor"/><accelerometer site="sensor"/><force site="sensor"/><torque site="sensor"/></sensor>
</mujoco>"""


def test_a_tumbling_chain_of_every_kind_of_joint_reads_as_mujocos_own_sensors_do(build, tmp_path):
    (file := tmp_path / "r.xml").write_text(TUMBLING)
    mount = {"mount": "upper", "pos": [0.1, 0.2, 0.3], "rpy": [0, 0, math.radians(40)]}
    joints = {name: {"control": "effort"} for name in ("swing", "slide", "twist")}
    sensors = {kind: {"type": kind} | mount for kind in ("imu", "wrench")}
    scene = build(robot={"file": str(file), "joints": joints, "fixed": False}, sensors=sensors, substeps=1)
    model = mujoco.MjModel.from_xml_string(TUMBLING)
    data, physics = mujoco.MjData(model), scene.physics
    for _ in range(8):
        run(scene, 0.05, joint_cmd=[2, 1, -0.5])
        before = physics.velocities()[0].copy()
        scene.step()
        data.qpos, data.qvel = scene.state()[0], physics.velocities()[0]
        data.qacc = (data.qvel - before) / 0.01
        mujoco.mj_inverse(model, data)
        assert scene.read("imu")[0, 4:] == approx(data.sensordata[:6], rel=1e-3, abs=1e-3)
        assert scene.read("wrench")[0] == approx(-data.sensordata[6:], rel=1e-3, abs=2e-3)
    assert abs(data.qvel).min() > 1e-3
    linear, angular = (part[0, scene.link_names.index("lower")] for part in physics.link_velocities())
    mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, model.body("lower").id, expected := np.zeros(6), 0)
    assert [*angular, *linear] == approx(expected, abs=1e-3)
