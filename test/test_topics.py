"""TF and the standard messages of a scene, on real physics, against the URDF's own kinematics."""

from xml.etree.ElementTree import fromstring

import numpy as np
import pytest
from arm_and_rover import BALL, DRIVEN, joint, link, write_scene
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.urdf_tree import joints_of, link_frames
from aisle_bridge.sim.scene import Scene
from aisle_bridge.sim.transforms import pose, transform
from aisle_bridge.topics import SceneTopics


@pytest.fixture
def build(tmp_path, request):
    def built(config, **urdfs):
        scene = Scene(SceneFile(write_scene(tmp_path, config, **urdfs)))
        request.addfinalizer(scene.close)
        return scene, SceneTopics(scene)

    return built


def parents(topics):
    edges = [*topics.tree.static(), *topics.tree.moving()]
    assert len({edge.child for edge in edges}) == len(edges)
    return {edge.child: edge.parent for edge in edges}


def lookup(topics, above, frame):
    edges = {edge.child: edge for edge in (*topics.tree.static(), *topics.tree.moving())}

    def from_root(name):
        edge = edges.get(name)
        return (
            from_root(edge.parent) @ transform(edge.pose[:3], Rotation.from_quat(edge.pose[3:])) if edge else np.eye(4)
        )

    return np.linalg.inv(from_root(above)) @ from_root(frame)


def messages(topics):
    return {topic.name: topic.fields(10**9) for topic in topics.sensors()}


def test_an_arms_tree_is_its_urdfs_with_the_fixed_joints_static(build):
    _, topics = build({"robot": {"file": "arm.urdf", "joints": {"upper_joint": {"home": 0.7}}}})
    ((name, urdf),) = topics.descriptions()
    joints = joints_of(fromstring(urdf))
    assert name == "robot_description" and parents(topics).items() >= {(each.child, each.parent) for each in joints}
    assert [edge.child for edge in topics.tree.moving()] == ["upper"]
    for frame, expected in link_frames(joints, {"upper_joint": 0.7}).items():
        assert lookup(topics, "world", frame) == pytest.approx(expected, abs=1e-6)
    assert topics.tree.robot_frames == {"pedestal", "upper", "flange", "tool0"}


def test_a_base_on_a_floating_joint_falls_in_tf(build):
    parts = [link("world"), link("body", BALL), link("leg", BALL)]
    parts += [joint("floating", "world", "body", "0 0 2"), joint("continuous", "body", "leg", "0 0.2 0")]
    scene, topics = build({"robot": {"file": "f.urdf", "fixed": False, "joints": {"leg_joint": {}}}}, f=parts)
    for _ in range(50):
        scene.step()
    assert lookup(topics, "world", "body")[2, 3] == pytest.approx(2 - 9.81 * 0.5**2 / 2, abs=0.03)
    assert messages(topics)["odom"]["twist"]["twist"]["linear"]["z"] == pytest.approx(-9.81 / 2, abs=0.01)


def test_odom_follows_the_wheels_has_no_parent_and_world_stays_true(build):
    sensors = {
        "scan": {"type": "lidar", "mount": "base_scan", "n": 4},
        "imu": {"type": "imu", "mount": "base_link", "pos": [0.1, 0, 0]},
    }
    objects = {
        "wall": {"box": [0.1, 9, 1], "pos": [5, 0, 0.5], "fixed": True},
        "ball": {"sphere": 0.1, "pos": [0, 5, 0.1]},
    }
    scene, topics = build(
        {"robot": DRIVEN | {"pos": [1, 2, 0], "rpy": [0, 0, 1]}, "sensors": sensors, "objects": objects}
    )
    scene.apply("base_cmd", 0, np.float32([0.3, 0]))
    for _ in range(100):
        scene.step()
    tree, found = parents(topics), messages(topics)
    assert "odom" not in tree and [tree[name] for name in ("world", "base_footprint", "base_link")] == [
        "odom",
        "odom",
        "base_footprint",
    ]
    odometry = found["odom"]
    assert (odometry["header"]["frame_id"], odometry["child_frame_id"]) == ("odom", "base_footprint")
    ahead = odometry["pose"]["pose"]["position"]["x"]
    assert ahead == pytest.approx(0.3, abs=0.05) and lookup(topics, "odom", "base_footprint")[0, 3] == pytest.approx(
        ahead
    )
    assert lookup(topics, "world", "base_footprint")[:3, 3] == pytest.approx(scene.read("base_state")[0, :3], abs=1e-5)
    assert [found[name]["header"]["frame_id"] for name in sensors] == ["base_scan", "imu_frame"]
    assert lookup(topics, "base_link", "imu_frame") == pytest.approx(pose((0.1, 0, 0)), abs=1e-6)
    assert found["joint_states"]["velocity"] == pytest.approx([0.3 / 0.05] * 2, rel=0.05)
    assert [topics.tree.hidden_from_a_stack(rung) for rung in ("L0", "L2")] == [set(), {"ball", "world"}]


def test_each_of_several_robots_has_its_namespace_and_its_frames(build):
    robots = {
        "a": DRIVEN,
        "b": DRIVEN | {"pos": [0, 2, 0]},
        "c": {"file": "arm.urdf", "pos": [3, 0, 0], "joints": {"upper_joint": {}}},
    }
    _, topics = build({"robots": robots, "sensors": {"b_scan": {"type": "lidar", "mount": "b_base_scan"}}})
    found = messages(topics)
    assert set(found) == {"a/joint_states", "a/odom", "b/joint_states", "b/odom", "b/scan", "c/joint_states"}
    assert found["b/joint_states"]["name"] == ["left_joint", "right_joint"]
    assert [name for name, _ in topics.descriptions()] == [f"{name}/robot_description" for name in robots]
    assert lookup(topics, "a_base_link", found["b/scan"]["header"]["frame_id"])[:3, 3] == pytest.approx(
        [0, 2, 0.2], abs=1e-5
    )
    assert lookup(topics, "world", "c_upper")[:3, 3] == pytest.approx([3, 0, 0.5])
    assert topics.tree.hidden_from_a_stack("L0") == {"a_odom", "b_odom"}


def test_what_an_episode_draws_is_not_static(build):
    place = {"uniform": [[1, 1, 1], [2, 2, 2]]}
    camera = {"resolution": [8, 8], "fov_deg": 60, "pos": place, "look_at": [0, 0, 0], "rates": {"rgb": 1}}
    robot = {"file": "arm.urdf", "joints": {"upper_joint": {}}}
    scene, topics = build(
        {"robot": robot, "objects": {"post": {"sphere": 0.1, "pos": place, "fixed": True}}, "cameras": {"eye": camera}}
    )
    drawn = scene.reset({0: 5})[0]
    moving = {edge.child: edge.pose[:3] for edge in topics.tree.moving()}
    assert moving["post"] == pytest.approx(drawn["objects.post.pos"])
    assert moving["eye_camera_link"] == pytest.approx(drawn["cameras.eye.pos"])
