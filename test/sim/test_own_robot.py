import json
import shutil
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

from aisle_bridge.cli.main import app
from aisle_bridge.errors import AisleError
from aisle_bridge.files import FileError
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.description.placement import place
from aisle_bridge.starter.project import write_project

from .rig import LIMIT, block, built, joint, link, pendulum, play, scene_file, urdf, write
from .so101 import JOINTS, REAL


def aisle(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)])


@pytest.fixture
def arm(tmp_path):
    """A mesh of each format, a joint of each kind, and names that YAML would misread."""
    folder = tmp_path / "My Robots" / "bras"
    meshes = [block(folder / "meshes" / f"part.{kind}") for kind in ("STL", "obj", "dae", "glb")]
    return urdf(
        folder / "urdf" / "bras.urdf",
        *(link(f"l{index}", f"package://bras/meshes/{mesh.name}") for index, mesh in enumerate(meshes)),
        *map(link, ["twin", "lens"]),
        joint("1", "l0", "l1", more='<limit lower="0.2" upper="0.6"/>'),
        joint("épaule: #2", "l1", "l2", "continuous", ""),
        joint("null", "l2", "l3", "prismatic", '<limit lower="0" upper="0.1" effort="100" velocity="1"/>'),
        joint(
            "follower", "l0", "twin", more=f'{LIMIT}<mimic joint="1" multiplier="-2" offset="0.1"/>', xyz="0 0.3 0.2"
        ),
        joint("bolt", "l3", "lens", "fixed", ""),
        '<transmission name="t"><type>x</type></transmission>',
    )


def test_a_written_project_runs_as_it_is_and_repeats(arm, tmp_path):
    out = tmp_path / "My Robots" / "projet é"
    made = aisle("scene", "--robot", arm, "--out", out, "--json")
    assert json.loads(made.stdout)["joints"] == ["1", "épaule: #2", "null"]
    shutil.move(tmp_path / "My Robots", tmp_path / "moved")
    with closing(LoadedGraph(load(tmp_path / "moved" / out.name / "graph.yaml"))) as stage:
        scene = stage.scene
        first, second = (run_on(stage, RunSettings(), jitter) for jitter in (None, 1))
        assert first["ok"] and first["frames"] == {"rgb_front": 121} and first["digest"] == second["digest"]

        scene.reset({0: 0})
        follower = scene.physics.robots[""].other_joints[0].coordinate
        assert scene.state()[0, follower] == pytest.approx(-2 * 0.375 + 0.1)  # its follower ends the range at 0.55
        seen = {scene.link_names[each - 1] for each in np.unique(scene.render(["seg_front"], 0)["seg_front"]) if each}
        assert seen == {"ground", "cube", "l0", "l1", "l2", "l3", "twin", "lens"}
        scene.apply("joint_cmd", 0, target := np.float32([0.25, -0.5, 0.05]))
        for _ in range(100):
            scene.step()
        assert scene.read("joint_state")[0] == pytest.approx(target, abs=0.02)
        assert scene.state()[0, follower] == pytest.approx(-2 * 0.25 + 0.1, abs=0.05)


def test_shapes_rest_on_the_ground_and_a_camera_rides_on_a_fixed_link(arm, tmp_path):
    block(tmp_path / "brick.stl", (100, 200, 60))
    text = f"""
        robot: {{file: {arm}, pos: [0, 0, 0.2], joints: {{"1": {{home: 0.4}}}}}}
        objects:
          ball: {{sphere: 0.05, pos: [1, 0, 0.2]}}
          can: {{cylinder: [0.04, 0.2], pos: [1, 0.5, 0.1], rpy: [1.5708, 0, 0]}}
          brick: {{mesh: brick.stl, scale: 0.001, pos: [1, -0.5, 0.1], rpy: [0, 0, 1]}}
        cameras:
          eye: {{mount: lens, pos: [0, 0, 0.3], look_at: [0, 0, 0],
                 resolution: [33, 33], fov_deg: 40, rates: {{depth: 9}}}}
        """
    with built(tmp_path, text) as scene:
        start = scene.read("poses")
        assert scene.render(["depth_eye"], 0)["depth_eye"][16, 16] == pytest.approx(0.25, abs=1e-4)
        for _ in range(60):
            scene.step()
        poses = scene.read("poses").reshape(3, 7)
        assert poses[:, 2] == pytest.approx([0.05, 0.04, 0.03], abs=2e-3)
        assert Rotation.from_quat(poses[2, 3:]).as_rotvec() == pytest.approx([0, 0, 1], abs=0.02)
        scene.reset({0: 0})
        assert (scene.read("poses") == start).all()


def test_a_floating_base_reports_its_velocity_in_its_own_axes(tmp_path):
    text = f"""
        robot: {{file: {pendulum(tmp_path / "r.urdf")}, fixed: false, pos: [1, 2, 3], rpy: [1.5707963, 0, 0], joints: {{elbow: {{}}}}}}
        objects: {{cube: {{box: [0.1, 0.1, 0.1], pos: [0, 0, 0.05]}}}}
        """  # noqa: E501
    with built(tmp_path, text) as scene:
        _, heard = play(tmp_path, scene, "scene.yaml", ["base_state"], seconds=0.2, episodes=2)
    states, half = np.array([message.data for message in heard["base_state"]]), 0.5**0.5
    assert states.shape == (40, 13) and (states[:20] == states[20:]).all()
    fallen = 9.81 * 0.01**2 * sum(range(21))
    assert states[19] == pytest.approx([1, 2, 3 - fallen, half, 0, 0, half, 0, -9.81 * 0.2, 0, 0, 0, 0], abs=1e-4)


def test_a_legged_robot_is_stood_on_the_ground_by_a_controller_that_sends_efforts(tmp_path):
    file = write_project("genesis://xml/ant.xml", tmp_path, {})
    assert not file.config.robot.fixed and {joint.control for joint in file.config.robot.joints.values()} == {"effort"}
    with closing(LoadedGraph(load(tmp_path / "graph.yaml"))) as stage:
        stood = stage.scene.read("base_state")[0]
        assert run_on(stage, RunSettings(), taps=False)["ok"]
        assert stage.scene.read("base_state")[0, 2:7] == pytest.approx(stood[2:7], abs=0.05)


@pytest.mark.parametrize(
    ("robot", "cause"),
    [
        (
            "{file: genesis://xml/ant.xml, joints: {hip_1: {control: position}}}",
            "no position actuator for hip_1; give `kp` and `kv`",
        ),
        ("{file: junk.urdf, joints: {elbow: {}}}", "junk.dae cannot be read"),
    ],
)
def test_a_robot_that_cannot_be_built_is_refused_by_name(tmp_path, robot, cause):
    pendulum(tmp_path / "r.urdf")
    pendulum(tmp_path / "junk.urdf", write(tmp_path / "junk.dae", "not a mesh").name)
    with pytest.raises(AisleError, match=cause), built(tmp_path, f"robot: {robot}"):
        pass


def test_nothing_is_written_over_or_left_behind(tmp_path):
    robot, mine = pendulum(tmp_path / "r.urdf"), write(tmp_path / "controller.py", "mine")
    assert "already has controller.py" in aisle("scene", "--robot", robot, "--out", tmp_path).stderr
    misfit = aisle("scene", "--robot", robot, "--out", tmp_path / "new", "--embodiment", "so101")
    assert misfit.exit_code == 1 and "no joint 'shoulder_pan'" in misfit.stderr
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {robot, mine} and mine.read_text() == "mine"


def test_check_finds_a_wrong_joint_without_building(tmp_path):
    write_project(str(pendulum(tmp_path / "r.urdf")), tmp_path, {})
    assert aisle("check", tmp_path / "graph.yaml").exit_code == 0
    write(tmp_path / "scene.yaml", (tmp_path / "scene.yaml").read_text().replace("elbow", "elbo"))
    assert "did you mean 'elbow'?" in aisle("check", tmp_path / "graph.yaml").stderr


def test_the_so101_scene_shuffles_boxes_over_its_slots(tmp_path):
    scene = scene_file(tmp_path, "extends: so101\nrobot: {file: any.urdf}").config
    assert list(scene.robot.joints) == list(JOINTS)
    layouts = [np.array(list(place(scene, seed).values())) for seed in range(20)]
    for layout in layouts:
        shift = layout[np.argsort(layout[:, 1]), :2] - scene.placement.slots
        assert np.ptp(shift, axis=0).max() < 1e-12 and 0 < abs(shift).max() <= 0.001
        assert layout[:, 2] == pytest.approx([0.055 + box.box[2] / 2 for box in scene.movable.values()])
    assert len({tuple(np.argsort(layout[:, 1])) for layout in layouts}) > 15
    with pytest.raises(FileError, match="1 slots for 5 objects"):
        scene_file(tmp_path, "extends: so101\nrobot: {file: any.urdf}\nplacement: {slots: [[0.3, 0]]}")


def test_the_so101_project_runs_and_its_gripper_and_wrist_camera_are_as_declared(so101, tmp_path):
    assert run_on(so101, RunSettings())["ok"]
    mount = json.loads(so101.info)["calibration"]["wrist"]["cam_to_ee"]
    assert [*mount["pos"], *mount["quat_xyzw"]] == pytest.approx([-0.0079, -0.000218, -0.148127, 0, 1, 0, 0], abs=2e-6)
    commands = {1: [("gripper_cmd", [1])], 100: [("gripper_cmd", [0.5])]}
    _, heard = play(tmp_path, so101.scene, str(so101.project.scene.source.path), ["gripper_state"], commands, seconds=2)
    assert [heard["gripper_state"][step].data[0] for step in (95, 199)] == pytest.approx([1, 0.5], abs=0.01)


@pytest.mark.skipif(not REAL, reason="AISLE_SO101_URDF does not name an SO-101's URDF, so a stand-in was tested")
def test_a_real_so101s_jaw_collides_as_several_parts(so101):
    assert so101.scene.physics.model.mj.body_geomnum[so101.scene.link_names.index("moving_jaw_so101_v1_link")] > 1


def test_check_lists_what_the_simulation_leaves_out_of_a_robots_file(arm, tmp_path):
    write_project(str(arm), tmp_path, {})
    assert "bras.urdf: <transmission> is not read" in aisle("check", tmp_path / "graph.yaml").stdout
