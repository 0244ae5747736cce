import math
from contextlib import nullcontext

import numpy as np
import pytest
import trimesh
from pytest import approx

from aisle_bridge.sim.physics import StepFailed

from .parts import G, centres, chain, run, solid

DIE, COIN = {"box": [0.02] * 3}, {"cylinder": [0.012, 0.002]}


def test_a_body_falls_by_gravity_alone(build):
    scene = build(objects={"ball": {"sphere": 0.1, "pos": [0, 0, 10]}}, gravity=[1, 0, -5], substeps=4)
    assert run(scene, 1, "poses")[-1, :3] == approx([0.5, 0, 7.5], abs=0.01)


def test_a_given_friction_beats_a_default_and_the_larger_of_two_given_ones_holds(build):
    slope, objects = 0.5, {}
    pairs = [(0.02, None, 0.02), (None, 0.1, 0.1), (0.1, 0.3, 0.3), (0.3, 0.1, 0.3), (None, None, 1), (0, None, 0)]
    for index, (puck, ramp, _) in enumerate(pairs):
        at, turn = np.array([0, 2 * index, 2]), {"rpy": [0, slope, 0]}
        above = at + 0.02 * np.array([math.sin(slope), 0, math.cos(slope)])
        objects[f"ramp{index}"] = {"box": [3, 1, 0.02], "pos": at.tolist(), "fixed": True, "friction": ramp} | turn
        objects[f"puck{index}"] = {"box": [0.1, 0.1, 0.02], "pos": above.tolist(), "friction": puck} | turn
    scene = build(objects=objects, substeps=4)
    start = centres(scene)
    run(scene, 0.5)
    slid = [np.linalg.norm(at - start[name]) for name, at in centres(scene).items()]
    expected = [max(G * (math.sin(slope) - mu * math.cos(slope)), 0) * 0.5**2 / 2 for _, _, mu in pairs]
    assert slid == approx(expected, abs=0.015)


def test_small_fast_things_land_on_a_thin_table_and_on_the_ground(build):
    shapes = [(DIE, 0.01), ({"sphere": 0.005}, 0.005), (COIN, 0.001)]
    objects, heights = {"table": {"box": [4, 4, 0.01], "pos": [0, 0, 0.7], "fixed": True}}, []
    for row, drop in enumerate((1, 1.37, 8)):
        for column, (shape, half) in enumerate(shapes):
            objects[f"on{row}{column}"] = shape | {"pos": [row - 1, column - 1, 0.7 + drop]}
            heights.append(0.705 + half)
    for column, (shape, half) in enumerate(shapes):
        objects[f"off{column}"] = shape | {"pos": [3000, column, 30]}
        heights.append(half)
    scene = build(objects=objects)
    run(scene, 3.5)
    assert [at[2] for at in centres(scene).values()] == approx(heights, abs=1e-3)


def test_a_falling_stack_and_tumbling_dice_and_coins_stay_above_a_thin_table(build):
    objects = {"table": {"box": [9, 9, 0.01], "pos": [0, 0, 0.7], "fixed": True}}
    objects |= {f"stacked{level}": {"box": [0.03] * 3, "pos": [0, 0, 2 + 0.03 * level]} for level in range(3)}
    turns, shapes = np.random.default_rng(0).uniform(-3, 3, (8, 3)).tolist(), [DIE, COIN] * 4
    objects |= {f"thing{i}": shapes[i] | {"pos": [i / 4 - 1, 1, 1.7], "rpy": turn} for i, turn in enumerate(turns)}
    scene = build(objects=objects)
    heights = run(scene, 2.5, "poses").reshape(250, -1, 7)[..., 2]
    assert heights.min() > 0.7
    assert heights[-1, 3:] == approx([0.715, 0.706] * 4, abs=2e-3)


def test_one_envs_impacts_draws_and_resets_leave_the_others_their_bits(build):
    objects = {
        "table": {"box": [2, 2, 0.01], "pos": {"uniform": [[0, 0, 0.5], [0.1, 0.1, 0.7]]}, "fixed": True},
        "die": {"box": [0.02] * 3, "pos": [0, 0, {"uniform": [1, 2]}], "rpy": [{"normal": [0, 1]}, 0.3, 0]}
        | {"mass": {"uniform": [0.01, 0.1]}, "friction": {"choice": [0.2, 0.9]}},
    }
    sensors = {"imu": {"type": "imu", "mount": "die", "noise": 0.1, "bias": 0.1}}
    alone, many = (build(objects=objects, sensors=sensors, n_envs=n_envs) for n_envs in (1, 3))
    many.reset({0: 9, 1: 9, 2: 9})
    run(many, 0.2)
    assert alone.reset({0: 5})[0] == many.reset({1: 5})[1]
    for step in range(80):
        if step in (10, 45):
            many.reset({0: step})
        alone.step(), many.step()
        assert (alone.state()[0] == many.state()[1]).all()
        assert (alone.read("imu")[0] == many.read("imu")[1]).all()
    assert (many.state()[0] != many.state()[1]).any()


def press(tmp_path, effort):
    ram = {"kind": "prismatic", "xyz": "0 0 0.6", "shape": solid('<box size="0.1 0.1 0.1"/>'), "mass": 5}
    joints = {"j0": {"control": "velocity", "kv": 100 * effort, "max_effort": effort}}
    table = {"box": [1, 1, 0.01], "pos": [0, 0, 0.5], "fixed": True}
    objects = {"table": table, "die": {"box": [0.02] * 3, "pos": [0, 0, 0.515]}}
    return {"robot": {"file": chain(tmp_path / "r.urdf", ram), "joints": joints}, "objects": objects}


def test_a_light_body_bears_a_heavy_load(build, tmp_path):
    scene = build(**press(tmp_path, 100))
    assert run(scene, 1.5, "poses", joint_cmd=[-0.1])[-1, 2] == approx(0.515, abs=0.005)


def test_under_any_load_a_body_stays_on_its_side_or_the_run_ends_by_name(build, engine, tmp_path):
    """MuJoCo's contacts stiffen with the motor that presses them, and Genesis's do not."""
    scene, fault = build(**press(tmp_path, 1e8)), pytest.raises(StepFailed, match="die was pressed through table")
    with fault if engine == "genesis" else nullcontext():
        assert run(scene, 3, "poses", joint_cmd=[-0.1])[:, 2].min() > 0.5


def test_a_fast_arm_does_not_pass_through_a_thin_wall(build, tmp_path):
    blade = {"kind": "prismatic", "axis": "1 0 0", "shape": solid('<box size="0.01 0.1 0.1"/>')}
    robot = {"file": chain(tmp_path / "r.urdf", blade), "joints": {"j0": {"control": "effort"}}}
    scene = build(robot=robot, objects={"wall": {"box": [0.01, 1, 1], "pos": [2, 0, 2], "fixed": True}})
    reached = run(scene, 1, joint_cmd=[20])[:, 0]
    assert reached.max() < 2 and reached[-1] == approx(1.99, abs=1e-3)


def test_a_hollow_mesh_holds_what_falls_into_it(build, tmp_path):
    boards = [((0.4, 0.4, 0.02), (0, 0, 0.1)), *(((0.02, 0.4, 0.3), (x, 0, 0.26)) for x in (-0.21, 0.21))]
    parts = [trimesh.creation.box(size).apply_translation(at) for size, at in boards]
    trimesh.util.concatenate(parts).export(tmp_path / "shelf.stl")
    objects = {"shelf": {"mesh": "shelf.stl", "pos": [0, 0, 0], "fixed": True}}
    scene = build(objects=objects | {"ball": {"sphere": 0.03, "pos": [0, 0, 1]}})
    assert run(scene, 1, "poses")[-1, 2] == approx(0.14, abs=1e-3)


def test_bodies_rest_on_a_heightfield_where_its_rows_say(build):
    rows = [[0.9] * 2 + [0.2] * 3] * 2 + [[0.4] * 2 + [0.6] * 3] * 2
    objects = {"hills": {"heightfield": {"rows": rows, "cell": 1, "height": 0.5}, "pos": [1, 0, 0.1], "fixed": True}}
    spots = [(-0.5, 1), (2.5, 1), (-0.5, -1), (2.5, -1)]
    objects |= {f"box{i}": {"box": [0.1] * 3, "pos": [x + 0.2, y, 1]} for i, (x, y) in enumerate(spots)}
    scene = build(objects=objects)
    run(scene, 1)
    assert [at[2] for at in centres(scene).values()] == approx([0.6, 0.25, 0.35, 0.45], abs=2e-3)
