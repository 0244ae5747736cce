import json
import math
import platform
import re
import shutil
import sys
from itertools import combinations
from pathlib import Path

import grimp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aisle_bridge.files import FileError
from aisle_bridge.runs.project import DEMO_GRAPH, Project
from aisle_bridge.runs.provenance import bridge_info
from aisle_bridge.sim.description.placement import PlacementError, place
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.reach import unreachable

from .rig import built, info_of, on_double, play, scene_file, write

DESK = SceneFile(builtin_scenes()["desk"]).config
BOXES = ["amoxicillin", "ibuprofen", "cetirizine", "omeprazole", "metformin"]
HOME = [0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04, 0.04]


def test_seed_0_stands_the_boxes_where_it_always_has(desk):
    desk.reset({0: 0})
    poses = desk.read("oracle_state").reshape(5, 7)
    known = [(0.62, -0.04448, 0.38), (0.390117, -0.123262, 0.105), (0.394666, -0.012989, 0.1075)]
    np.testing.assert_allclose(poses[[0, 1, 4], :3], known, atol=1e-6)
    assert (poses[:, 3:] == (0, 0, 0, 1)).all()
    assert (desk.read("joint_state") == np.float32(HOME)).all()


@given(st.integers(0, 2**32 - 1))
def test_any_seed_keeps_boxes_on_a_board_apart_and_within_reach(seed):
    boxes = [(np.array(centre), np.array(DESK.objects[name].box)) for name, centre in place(DESK, seed).items()]
    for centre, size in boxes:
        low, high = centre - size / 2, centre + size / 2
        band = {0.06: (0.32, 0.46), 0.33: (0.56, 0.68)}[round(low[2], 6)]
        assert (low[:2] > np.array((band[0], -0.33)) + 0.03 - 1e-8).all()
        assert (high[:2] < np.array((band[1], 0.33)) - 0.03 + 1e-8).all()
        assert np.linalg.norm(centre + np.array((0, 0, 0.1))) <= 0.92 * 0.855
    for (a, a_size), (b, b_size) in combinations(boxes, 2):
        assert (abs(a - b) >= (a_size + b_size) / 2 + 0.04).any()


def test_masses_and_gains_reach_the_engine(desk):
    links = dict(zip(desk.link_names, desk.physics.engine.scene.rigid_solver.links, strict=True))
    assert [round(float(links[name].get_mass()) * 1000, 1) for name in BOXES] == [60.0, 43.3, 53.6, 47.8, 58.2]
    kp, kv = desk.physics.motors.gains[0].T.tolist()
    assert kp == [4500, 4500, 3500, 3500, 2000, 2000, 2000, 2000, 2000]
    assert kv == [450, 450, 350, 350, 200, 200, 200, 100, 100]


def test_each_port_keeps_its_rate_shape_and_type(desk, tmp_path):
    expected = {
        "joint_state": (100, 9, "float32"),
        "gripper_state": (100, 1, "float32"),
        "poses": (15, 35, "float32"),
        "rgb_overhead": (31, 480 * 640 * 3, "uint8"),
        "depth_overhead": (16, 480 * 640, "float32"),
        "rgb_wrist": (31, 240 * 320 * 3, "uint8"),
    }
    _, heard = play(tmp_path, desk, "desk", expected)
    heard["poses"].pop(0)  # the snapshot that follows the reset
    assert {port: (len(all_), all_[0].data.size, all_[0].data.dtype) for port, all_ in heard.items()} == expected
    steps = {port: [round(message.time * 100) for message in heard[port][:3]] for port in ("rgb_wrist", "poses")}
    assert steps == {"rgb_wrist": [1, 4, 7], "poses": [7, 14, 20]}


def test_bridge_info_has_exactly_these_fields(desk):
    import genesis

    info = info_of(desk, observe=["seg_overhead"])
    assert len(bytes.fromhex(info.pop("env_hash"))) == 32
    assert info.pop("calibration").keys() == {"calibration_version", "overhead", "wrist"}
    joints = info.pop("joints")
    assert [joint["home"] for joint in joints] == HOME
    assert joints[3] == {
        "name": "joint4",
        "home": -2.356,
        "limits": pytest.approx([-3.0718, -0.0698]),
        "control": "position",
    }
    assert info.pop("robots")[""]["joints"] == joints
    assert info.pop("fixtures")["tray"] == {"pos": [0.35, -0.45, 0.02], "size": [0.2, 0.28, 0.04]}
    assert info == {
        "contract": "v0",
        "embodiment": "franka",
        "n_dof": 9,
        "n_envs": 1,
        "engine": "genesis",
        "engine_version": genesis.__version__,
        "genesis_version": genesis.__version__,
        "platform": f"{sys.platform}-{platform.machine()}",
        "sim_backend": "cpu",
        "step_without_reset": False,
        "attesting": True,
        "perception": "L1",
        "segmentation_ids": {name: [desk.link_names.index(name) + 1] for name in BOXES},
        "dt": 0.01,
        "substeps": 1,
        "sensors": {},
        "object_joints": [],
        "objects": [{"name": name, "size": list(DESK.objects[name].box)} for name in BOXES],
    }
    assert info_of(desk)["segmentation_ids"] == {}


def test_the_manual_lists_every_port_and_every_field_of_bridge_info():
    project = Project.driven("mobile")
    with on_double(project) as stage:
        contract, fields = stage.scene.contract, json.loads(stage.info)
    ports = [f"{name.partition('_')[0]}_NAME" if port.camera else name for name, port in contract.ports.items()]
    manual = (Path(__file__).parents[2] / "docs/reference/ports.md").read_text("utf-8")
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]+", manual, re.MULTILINE)))
    assert {*ports, *contract.inputs, *fields} <= {*listed}


def test_the_arm_gets_to_every_pregrasp_of_many_seeds(desk):
    assert [cause for seed in range(40) for _, cause in unreachable(DESK, desk.physics.robots, seed)] == []


def test_a_pregrasp_that_the_arm_cannot_get_to_fails_the_build(tmp_path):
    text = """
        extends: desk
        objects: {upper_board: {pos: [0.95, 0, 0.32]}}
        placement: {reach: 2}
        """
    with pytest.raises(FileError, match=r"scene.yaml:3: .*pre-grasp of amoxicillin at \(0.950"), built(tmp_path, text):
        pass


@pytest.mark.parametrize("name", ["tray", "upper_board"])
def test_a_board_or_tray_out_of_reach_is_refused(tmp_path, name):
    with pytest.raises(FileError, match=f"{name} is {math.hypot(1, 0.5):.3f} m from the robot's base"):
        scene_file(tmp_path, f"extends: desk\nobjects: {{{name}: {{box: [0.2, 0.2, 0.2], pos: [1, 0, 0.4]}}}}")


def test_a_shelf_with_no_room_says_so(tmp_path):
    with pytest.raises(PlacementError, match="no room"):
        place(scene_file(tmp_path, "extends: desk\nplacement: {margin: 0.5}").config, 0)


def _hash(graph):
    with on_double(Project(graph)) as stage:
        return json.loads(stage.info)["env_hash"]


@pytest.mark.parametrize(
    ("file", "covered"),
    [
        ("optics.py", True),
        ("sim/description/placement.py", True),
        ("sim/motor_law.py", True),
        ("sim/description/urdf.py", True),
        ("camera/fast.py", True),
        ("lockstep/barrier.py", True),
        ("lockstep/bridge.py", True),
        ("demo/guard.py", True),
        ("demo/verifier.py", True),
        ("cli/main.py", False),
        ("sim/__pycache__/scene.pyc", False),
    ],
)
def test_env_hash_covers_the_code_that_decides_a_result(tmp_path, monkeypatch, file, covered):
    shutil.copytree(bridge_info._PACKAGE, tmp_path / "copy", ignore=shutil.ignore_patterns("__pycache__", "config"))
    monkeypatch.setattr(bridge_info, "_PACKAGE", tmp_path / "copy")
    before = _hash(DEMO_GRAPH)
    assert not covered or (tmp_path / "copy" / file).is_file()
    write(tmp_path / "copy" / file, "changed")
    assert (_hash(DEMO_GRAPH) != before) == covered


def test_env_hash_covers_all_that_a_scene_imports():
    modules = grimp.build_graph("aisle_bridge", cache_dir=None)
    roots = [f"aisle_bridge.{name}" for name in ("sim.scene", "lockstep.bridge", "demo.reset", "demo.verifier")]
    used = {module for root in roots for module in modules.find_upstream_modules(root)}
    files = bridge_info.declared_files(Project(DEMO_GRAPH))
    hashed = {name.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for name in files}
    # One words errors, two parse YAML, whose values are hashed, and two only pass on what others work out.
    assert used - hashed == {
        f"aisle_bridge.{name}" for name in ("errors", "files", "yaml_tabs", "array_cache", "patching")
    }


def test_env_hash_covers_what_a_users_verifier_imports(tmp_path):
    write(tmp_path / "judge.py", "from rules import Judge")
    text = DEMO_GRAPH.read_text().replace("aisle_bridge.demo.verifier:Verifier", "judge.py:Judge")
    graph, hashes = write(tmp_path / "graph.yaml", text), set()
    for tolerance in (1, 2):
        write(tmp_path / "rules.py", f"class Judge: tolerance = {tolerance}")
        hashes.add(_hash(graph))
    assert len(hashes) == 2


def test_env_hash_follows_the_meaning_of_scene_and_graph(tmp_path):
    def variant(scene="", old="", new=""):
        write(tmp_path / "scene.yaml", f"extends: desk\n{scene}")
        graph = DEMO_GRAPH.read_text().replace("scene: desk", "scene: scene.yaml").replace(old, new)
        return _hash(write(tmp_path / "graph.yaml", graph))

    assert _hash(DEMO_GRAPH) == variant() == variant("dt: 1e-2  # as before") == variant("randomize: {seed: 5}")
    different = [
        variant(),
        variant("objects: {tray: {friction: 0.71}}"),
        variant("rates: {poses: 10}"),
        variant("randomize: {lighting: true}"),
        variant(old="guard:LimitGuard", new="guard:LimitGuard\n    params: {max_speed: 3}"),
    ]
    assert len(set(different)) == len(different)


def test_env_hash_covers_the_robots_description_and_meshes(desk):
    parts = bridge_info.environment_files(Project(DEMO_GRAPH), desk)
    covered = {file.name for name, file in desk.physics.assets.items() if f"assets/{name}" in parts}
    assert {"panda.xml", "link0.stl", "finger_0.obj"} <= covered
