import json
import re

import jsonschema_rs
import pytest

from aisle_bridge.files import CONFIG_DIR, FileError, YamlFile
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.starter import schemas

from .rig import block, on_double, pendulum, scene_file, write

SCENE = """\
# Größe in Metern
robot:
  file: bras à vis.urdf
  joints:
    elbow: {home: 0.5}
objects:
  薬: {sphere: 0.03, pos: [0.5, 0, 0.03]}
dt: 0.01
"""
GRAPH = """\
scene: scène.yaml
episode_s: 0.1
nodes:
  script:
    class: test.sim.rig:Script
    params: {commands: {2: [[joint_cmd, [0.25]]]}}
    inputs: {poses: bridge/poses}
    outputs: [joint_cmd]
bridge:
  inputs: {joint_cmd: script/joint_cmd}
""".replace("test.sim", __package__)
LENS = "pos: [0, 0, 0], resolution: [8, 8], fov_deg: 9, rates: {rgb: 1}"
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "exponents": lambda text: text.replace("0.01", "1e-2").replace("0.1", "1E-1").encode(),
    "loose ends": lambda text: ("---\n" + text.replace("\n", "  \n\n").rstrip()).encode(),
}


def outcome(folder, save):
    pendulum(folder / "bras à vis.urdf")
    (folder / "scène.yaml").write_bytes(save(SCENE))
    (folder / "graph.yaml").write_bytes(save(GRAPH))
    project = load(folder / "graph.yaml")
    with on_double(project) as stage:
        summary = run_on(stage, RunSettings())
        assert summary["ok"] and list(project.scene.robot.joints) == ["elbow"]
        return summary["digest"], stage.info


@pytest.mark.parametrize("saved", SAVED)
def test_how_and_where_files_are_saved_changes_nothing(tmp_path, saved):
    assert outcome(tmp_path / "My Robots (é)", SAVED[saved]) == outcome(tmp_path / "plain", str.encode)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("dt: 0.01", "dt: 0.01\ndt: 0.02", 9, 'duplicate key "dt"'),
        ("dt:", "substep:", 8, "did you mean 'substeps'?"),
        ("dt: 0.01", "dt: 0,01", 8, "valid number"),
        ("dt: 0.01", "dt: .nan", 8, "finite"),
        ("dt: 0.01", "backend: gpu", 8, "'cpu' or 'cuda'"),
        ("dt: 0.01", "extends: dsk", 8, "did you mean 'desk'?"),
        ("dt: 0.01", "mobile: {}\nn_envs: 2", 9, "one env"),
        ("dt: 0.01", "dt:\xa00.01", 9, "no-break space"),
        ("home:", "hom:", 5, "did you mean 'home'?"),
        ("elbow", "elbw", 5, "did you mean 'elbow'?"),
        ("à vis", "a vis", 3, "did you mean 'bras à vis.urdf'?"),
        ("  joints:", "  tool: {link: arn}\n  joints:", 4, "did you mean 'arm'?"),
        ("  joints:", "  concave: [arn]\n  joints:", 4, "did you mean 'arm'?"),
        ("  joints:", "  args: {a: b}\n  joints:", 3, "takes no arguments"),
        ("home: 0.5", "home: 90", 5, "home 90 is outside [-1, 1]"),
        ("home: 0.5", "home: {uniform: [0, 2]}", 5, "home 2 is outside [-1, 1]"),
        ("home: 0.5", "control: torque", 5, "'position', 'velocity' or 'effort'"),
        ("home: 0.5", "control: effort, kp: 5", 5, "has no `kp`"),
        ("  joints:", "  drive: {left: [elbow], right: [wrist]}\n  joints:", 4, "set `fixed: false`"),
        ("  joints:", "  attach: [{file: bras à vis.urdf, to: arm}]\n  joints:", 4, "give it a `prefix`"),
        ("  joints:", "  attach: [{file: bras à vis.urdf, to: arn, prefix: b}]\n  joints:", 4, "did you mean 'arm'?"),
        ("dt: 0.01", "sensors: {s: {type: lidr, mount: arm}}", 8, "did you mean 'lidar'?"),
        ("dt: 0.01", "sensors:\n  s:\n    type: imu\n    mount: arn", 11, "did you mean 'arm'?"),
        ("dt: 0.01", "sensors:\n  s:\n    type: imu\n    mount: arm\n    hx: 5", 12, "unknown key"),
        ("dt: 0.01", "sensors: {s: {type: imu, mount: arm, noise: {gyro: 1}}}", 8, "angular_velocity"),
        ("dt: 0.01", "sensors: {poses: {type: imu, mount: arm}}", 8, "two ports would be named 'poses'"),
        ("dt: 0.01", "sensors: {s: {type: lidar, mount: arm, n: 9999999}}", 8, "the limit is"),
        ("dt: 0.01", "dt: {uniform: [0.01, 0.02]}", 8, "dt cannot be drawn"),
        ("sphere: 0.03", "sphere: 0.03, mass: {uniform: [2, 1]}", 7, "lies above"),
        ("sphere: 0.03", "sphere: 0.03, mass: {uniform: [-1, 1]}", 7, "greater than 0"),
        ("sphere: 0.03", "sphere: 0.03, mass: {normal: 1}", 7, "[mean, standard deviation]"),
        ("sphere: 0.03", "sphere: 0.03, mass: {unifrom: [1, 2]}", 7, "did you mean 'uniform'?"),
        ("[0.5, 0, 0.03]", "{uniform: [[0, 0], [1, 1, 1]]}", 7, "of one length"),
        ("sphere: 0.03", "file: bras à vis.urdf, joints: {elbw: {}}", 7, "did you mean 'elbow'?"),
        ("sphere: 0.03", "heightfield: {rows: [[0, 1], [1]], cell: 1}, fixed: true", 7, "two rows or more"),
        ("薬", "arm", 7, "taken by"),
        ("sphere: 0.03", "sphere: 0.03, box: [1, 1, 1]", 7, "exactly one of"),
        ("sphere: 0.03", "sphere: 0.03, scale: 2", 7, "only a mesh"),
        ("sphere: 0.03", "mesh: cpu.stl", 7, "did you mean 'cup.stl'?"),
        (", pos: [0.5, 0, 0.03]", "", 7, "needs a `pos`"),
        ("dt: 0.01", "placement: {levels: [{board: 薬}], reach: 1}", 8, "no fixed box"),
        ("dt: 0.01", f"cameras: {{eye: {{mount: bse, {LENS}}}}}", 8, "did you mean 'base'?"),
    ],
)
def test_a_mistake_gets_its_line_and_the_nearest_name(tmp_path, old, new, line, message):
    pendulum(tmp_path / "bras à vis.urdf")
    block(tmp_path / "cup.stl")
    with pytest.raises(FileError, match=rf"scene.yaml:{line}: .*{re.escape(message)}"):
        scene_file(tmp_path, SCENE.replace(old, new)).assets()


def test_extending_merges_by_key_and_null_removes(tmp_path):
    scene = scene_file(tmp_path, "extends: mobile\nobjects: {ibuprofen: null, tray: {friction: 2}}").config
    assert list(scene.movable) == ["amoxicillin", "cetirizine", "omeprazole", "metformin"]
    assert (scene.objects["tray"].friction, scene.objects["tray"].box) == (2, (0.2, 0.28, 0.04))
    assert scene.mobile and scene.embodiment == "mobile"
    recorded = SceneFile(write(tmp_path / "recorded.json", scene.model_dump_json())).config
    assert recorded.model_dump() == scene.model_dump()


def test_an_extended_scene_still_finds_its_own_robot(tmp_path):
    assert scene_file(tmp_path, "extends: e1").robot.kind == "urdf"


@pytest.mark.parametrize(
    ("path", "make", "folder", "wrong"),
    [
        (schemas.SCENE_SCHEMA, schemas.scene_schema, "scenes", {"robot": {"joint": {}}}),
        (schemas.GRAPH_SCHEMA, schemas.graph_schema, "graphs", {"nodes": {"a": {"inputs": {"b": "no port"}}}}),
    ],
)
def test_a_shipped_schema_is_current_and_fits_the_shipped_files(path, make, folder, wrong):
    schema = json.loads(path.read_text(encoding="utf-8"))
    assert schema == make(), "run: python -m aisle_bridge.starter.schemas"
    validator = jsonschema_rs.validator_for(schema)
    files = list((CONFIG_DIR / folder).glob("*.yaml"))
    assert files
    for file in files:
        validator.validate(YamlFile(file).data)
    assert not validator.is_valid(wrong)


def test_the_so101_scene_says_how_to_supply_its_robot():
    with pytest.raises(FileError, match=r"aisle scene --robot FILE --embodiment so101"):
        SceneFile(builtin_scenes()["so101"])
