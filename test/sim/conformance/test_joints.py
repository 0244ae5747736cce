import math

import mujoco
import numpy as np
import pytest
from pytest import approx

from .parts import G, chain, mjcf, run

LOOSE = {"control": "effort"}


def test_a_pendulum_has_the_period_of_its_file_and_of_the_armature_that_the_scene_adds(build, tmp_path):
    bob = {"axis": "0 1 0", "at": "0 0 -0.2", "mass": 1, "inertia": 0.01}
    joints = {"j0": LOOSE | {"home": 0.1}, "j1": LOOSE | {"home": 0.1, "armature": 0.1}}
    scene = build(robot={"file": chain(tmp_path / "r.urdf", bob, bob, side_by_side=True), "joints": joints}, dt=0.002)
    for angles, inertia in zip(run(scene, 3).T, (0.05, 0.15), strict=True):
        period = 2 * 0.002 * np.diff(np.flatnonzero(np.diff(np.sign(angles)))).mean()
        assert period == approx(math.tau * math.sqrt(inertia / (G * 0.2)), rel=0.005)
        assert abs(angles[-900:]).max() == approx(0.1, rel=0.01)


def test_a_motor_at_its_limit_accelerates_as_that_effort_says_whatever_its_gains(build, tmp_path):
    wheels = [(12, 0.1, 2000, 200), (3, 0.05, 50, 0), (40, 0.8, 1e5, 1e4)]
    links = [{"inertia": inertia, "limit": f'lower="-30" upper="30" effort="{most}"'} for most, inertia, _, _ in wheels]
    joints = {f"j{index}": {"kp": kp, "kv": kv} for index, (_, _, kp, kv) in enumerate(wheels)}
    scene = build(robot={"file": chain(tmp_path / "r.urdf", *links, side_by_side=True), "joints": joints})
    speeds = run(scene, 0.1, "joint_velocity", joint_cmd=[20, -20, 20])[-1]
    assert speeds == approx([12, -6, 5], rel=1e-3)
    assert scene.read("joint_effort")[0] == approx([12, -3, 40], rel=1e-3)
    assert run(scene, 30)[-1, 2] == approx(20, abs=0.01)


def test_limits_of_speed_and_range_hold_under_each_kind_of_control(build, tmp_path):
    limited = {"limit": 'lower="-1" upper="2" effort="100" velocity="1"'}
    falling = {"kind": "prismatic", "mass": 3, "limit": 'lower="-1.5" upper="0" effort="100" velocity="0.5"'}
    file = chain(tmp_path / "r.urdf", limited, limited, limited, falling, {"limit": 'upper="1"'}, side_by_side=True)
    joints = {"j0": {"kp": 500, "kv": 5}, "j1": {"control": "velocity"}, "j2": LOOSE, "j3": LOOSE, "j4": {}}
    scene = build(robot={"file": file, "joints": joints})
    speeds = run(scene, 0.9, "joint_velocity", joint_cmd=[50, -7, 30, 0, -1])
    assert abs(speeds).max(axis=0)[:4] == approx([1, 1, 1, 0.5], rel=0.01)
    assert speeds[-1, :4] == approx([1, -1, 1, -0.5], rel=0.01)
    assert run(scene, 3)[-1] == approx([2, -1, 2, -1.5, 0], abs=0.015)
    assert scene.read("joint_effort")[0, 0] == approx(0, abs=0.1)


def test_one_robot_mixes_position_velocity_and_effort_with_feedforward(build, tmp_path):
    lift = {"kind": "prismatic", "mass": 2}
    file = chain(tmp_path / "r.urdf", lift, lift, {"kind": "continuous"}, {"inertia": 0.5}, side_by_side=True)
    joints = {"j0": {"kp": 200, "kv": 40}, "j1": {"kp": 200, "kv": 40}, "j2": {"control": "velocity"}, "j3": LOOSE}
    scene = build(robot={"file": file, "joints": joints, "feedforward": True})
    at = run(scene, 2, joint_cmd=[0.3, 0.3, -4, 0.25], joint_feedforward=[0, 2 * G, 0, 0])[-1]
    assert at == approx([0.3 - 2 * G / 200, 0.3, -8, 0.25 / 0.5 * 2**2 / 2], abs=0.01)
    assert scene.read("joint_velocity")[0] == approx([0, 0, -4, 1], abs=1e-3)
    assert scene.read("joint_effort")[0] == approx([2 * G, 2 * G, 0, 0.25], abs=1e-2)
    scene.reset({0: 0})
    assert run(scene, 2)[-1] == approx([-2 * G / 200] * 2 + [0, 0], abs=1e-3)


def test_followers_start_and_stay_where_their_leader_puts_them(build, tmp_path):
    def follows(leader, ratio, offset, limit):
        mimic = f'<mimic joint="{leader}" multiplier="{ratio}" offset="{offset}"/>'
        return {"more": mimic, "limit": limit, "inertia": 1e-5, "mass": 0.01}

    links = {"limit": 'lower="0" upper="0.8" effort="0" velocity="-1"'}, follows("j0", -1, 0, 'lower="0" upper="0.8"')
    file = chain(tmp_path / "r.urdf", *links, follows("j1", 2, 0.1, ""), side_by_side=True)
    scene = build(robot={"file": file, "joints": {"j0": {"home": 0.4}}})
    assert scene.state()[0] == approx([0.4, -0.4, -0.7])
    run(scene, 1.5, joint_cmd=[0.7])
    assert scene.state()[0] == approx([0.7, -0.7, -1.3], abs=2e-3)
    assert any("wrong sign" in note for note in scene.file.ignored)


ARM = """
<option timestep="0.002" gravity="0 1 -7" integrator="implicitfast" viscosity="0.5"/>
<default><geom size="0.03" contype="0" conaffinity="0"/><joint axis="0 1 0" damping="0.05"/></default>
<worldbody><body pos="0 0 2"><geom/>
 <body gravcomp="1"><joint name="a" ref="0.5" range="0.2 1.4"/><geom type="capsule" fromto="0 0 0 0.3 0 0"/>
  <body pos="0.3 0 0"><joint name="b" stiffness="2" springref="0.3" armature="0.01"/>
   <geom type="capsule" fromto="0 0 0 0.2 0 0"/>
   <body pos="0.2 0 0"><joint name="c" frictionloss="0.01"/><geom pos="0.05 0 0"/>
    <body><joint name="left" type="slide" ref="0.01" range="0 0.05"/><geom/></body>
    <body><joint name="right" type="slide" axis="0 -1 0" range="0 0.05"/><geom/></body>
   </body></body></body>
 <body pos="0 1 0"><joint name="spin" axis="0 0 1"/><geom size="0.1"/></body>
 <body pos="0 2 0"><joint name="swing" range="0.1 0.8" ref="0.4"/><geom pos="0.2 0 0"/></body>
</body></worldbody>
<tendon><fixed name="jaw"><joint joint="left" coef="0.5"/><joint joint="right" coef="0.5"/></fixed></tendon>
<equality><joint joint1="right" joint2="left"/></equality>
<actuator>
 <position joint="a" kp="10" kv="1" gear="2" forcerange="-4 4"/><motor joint="b" gear="3"/><position joint="c" kp="2"/>
 <position tendon="jaw" kp="200" kv="10"/><velocity joint="spin" kv="0.1"/>
</actuator>
"""


def test_an_mjcf_moves_as_mujoco_itself_moves_it(build, tmp_path):
    """It has `ref`, `gravcomp`, springs, gears, a tendon, an equality, options and each kind of actuator."""
    file, homes = mjcf(tmp_path / "r.xml", ARM), {"a": 0.6, "b": 0, "c": 0, "left": 0.03, "spin": 0}
    scene = build(robot={"file": file, "joints": {name: {"home": home} for name, home in homes.items()}})
    assert [joint.control for joint in scene.physics.robots[""].joints] == [
        "position",
        "effort",
        *["position"] * 2,
        "velocity",
    ]
    model = mujoco.MjModel.from_xml_path(file)
    data = mujoco.MjData(model)
    data.qpos[:] = start = [0.6, 0, 0, 0.03, 0.02, 0, 0.4]
    assert scene.state()[0] == approx(start)
    data.ctrl[:] = 2 * 1.2, 0.1, -0.5, (0.045 + 0.035) / 2, 3
    scene.apply("joint_cmd", 0, np.float32([1.2, 0.3, -0.5, 0.045, 3]))
    for _ in range(100):
        scene.step()
        mujoco.mj_step(model, data, 5)
        assert (abs(scene.state()[0] - data.qpos) < [0.01, 0.02, 0.02, 5e-4, 5e-4, 0.01, 0.01]).all()


FOUR_BAR = """
<default><geom size="0.01" type="capsule" contype="0" conaffinity="0"/><joint axis="0 1 0" damping="0.01"/></default>
<worldbody><body pos="0 0 1"><geom fromto="0 0 0 0.2 0 0"/>
 <body><joint name="crank"/><geom fromto="0 0 0 0 0 0.1"/>
  <body name="bar" pos="0 0 0.1"><joint/><geom fromto="0 0 0 0.2 0 0"/></body></body>
 <body name="rocker" pos="0.2 0 0"><joint/><geom fromto="0 0 0 0 0 0.1"/></body>
</body></worldbody>
<equality><connect body1="bar" body2="rocker" anchor="0.2 0 0"/></equality>
<actuator><position joint="crank" kp="50" kv="1"/></actuator>
"""


def test_a_linkage_starts_closed(build, tmp_path):
    scene = build(robot={"file": mjcf(tmp_path / "r.xml", FOUR_BAR), "joints": {"crank": {"home": 0.9}}})
    assert scene.state()[0] == approx([0.9, -0.9, 0.9], abs=1e-5)
    run(scene, 0.5, joint_cmd=[0.3])
    assert scene.state()[0] == approx([0.3, -0.3, 0.3], abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_a_random_loose_chain_falls_as_in_mujocos_own_urdf_loader(build, tmp_path, seed):
    rng = np.random.default_rng(seed)

    def words(low, high):
        return " ".join(map(str, rng.uniform(low, high, 3)))

    links = [
        {"kind": str(rng.choice(["revolute", "revolute", "continuous", "prismatic"])), "axis": words(-1, 1)}
        | {"xyz": words(-0.3, 0.3), "rpy": words(-3, 3), "at": words(-0.2, 0.2), "mass": rng.uniform(0.2, 3)}
        | {"inertia": rng.uniform(0.02, 0.03, 3), "more": f'<dynamics damping="{rng.uniform(0, 0.2)}"/>'}
        for _ in range(rng.integers(3, 7))
    ]
    file = chain(tmp_path / "r.urdf", *links)
    joints = {f"j{index}": LOOSE for index in range(len(links))}
    scene, model = build(robot={"file": file, "joints": joints}, substeps=5), mujoco.MjModel.from_xml_path(file)
    data = mujoco.MjData(model)
    mujoco.mj_step(model, data, 250)
    assert abs(data.qpos).max() > 0.2
    assert run(scene, 0.5)[-1] == approx(data.qpos, abs=2e-3)


def test_gains_too_stiff_for_the_step_get_more_substeps(build, tmp_path):
    joints = {"j0": {"kp": 1000, "kv": 0, "damping": 0.02}}
    scene = build(robot={"file": chain(tmp_path / "r.urdf", {"inertia": 1e-3}), "joints": joints})
    assert scene.physics.substeps > 5
    assert run(scene, 1, joint_cmd=[0.5])[-1] == approx([0.5], abs=1e-3)
