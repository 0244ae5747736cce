import math
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.scene import Scene

from .rig import built, info_of, pendulum, play


@pytest.fixture(scope="module")
def mobile():
    with closing(Scene(SceneFile(builtin_scenes()["mobile"]))) as scene:
        yield scene


def drive(scene, speed, turn_rate, steps):
    scene.apply("base_cmd", 0, np.float32([speed, turn_rate]))
    for _ in range(steps):
        scene.step()
    return scene.read("base_pose")[0]


def test_the_base_turns_and_then_moves_with_the_arm_on_it(mobile):
    mobile.reset({0: 0})
    home, boxes = mobile.read("joint_state"), mobile.read("poses")
    yaws = 0.015 * np.arange(1, 301)
    x, y = -0.005 * np.cos(yaws).sum(), -0.005 * np.sin(yaws).sum()
    drive(mobile, -0.5, 0, 200)
    assert drive(mobile, -0.5, 1.5, 300) == pytest.approx([x - 1, y, 4.5 - math.tau], abs=1e-5)
    assert mobile.link_poses()[0][0, mobile.link_names.index("link1")] == pytest.approx([x - 1, y, 0.333], abs=1e-5)
    assert mobile.read("joint_state") == pytest.approx(home, abs=0.01)
    assert mobile.read("poses") == pytest.approx(boxes, abs=1e-3)
    assert not mobile.physics.links[mobile.physics.base].fixed


def test_a_reset_brings_the_base_back_and_forgets_its_command(mobile):
    mobile.reset({0: 0})
    fresh, picture = mobile.state(), mobile.render(["rgb_overhead"], 0)["rgb_overhead"]
    assert abs(drive(mobile, -0.5, 1, 50)).min() > 0.05
    assert (mobile.render(["rgb_overhead"], 0)["rgb_overhead"] != picture).any()
    mobile.reset({0: 0})
    assert (mobile.state() == fresh).all()
    assert (mobile.render(["rgb_overhead"], 0)["rgb_overhead"] == picture).all()
    mobile.step()
    assert (mobile.read("base_pose") == 0).all()


def test_a_graph_drives_it_the_same_under_any_delays(mobile, tmp_path):
    commands = {1: [("base_cmd", [9, 9]), ("base_cmd", [-0.25, 0])]}
    arguments = tmp_path, mobile, "mobile", ["base_pose", "base_scan"], commands
    summary, heard = play(*arguments)
    assert list(mobile.contract.commands) == ["joint_cmd", "gripper_cmd", "base_cmd"]
    assert (len(heard["base_pose"]), len(heard["base_scan"])) == (50, 10)
    pose, scan = heard["base_pose"][-1], heard["base_scan"][-1]
    assert pose.data == pytest.approx([-0.25, 0, 0]) and pose.meta == {"dropped": 1}
    assert scan.meta == {"n": 36, "angle_min": -3.14159, "angle_max": 3.14159, "range_max": 5}
    assert scan.data[18] == pytest.approx((0.32 + 0.25) / math.cos(3.14159 / 35)) and scan.data[0] == 5
    assert play(*arguments, jitter=3)[0]["digest"] == summary["digest"]


def test_only_a_mobile_scene_announces_its_frames(mobile, desk):
    frames = info_of(mobile, "mobile")["frame_info"]
    assert frames.keys() == {"store_frame", "base_frame", "base_pose", "arm_mount"}
    assert (frames["store_frame"], frames["base_frame"]) == ("store", "base")
    assert "frame_info" not in info_of(desk)


@pytest.mark.parametrize("speed", [0.5, 30])
def test_the_base_stops_at_a_fixed_object_and_can_back_off(tmp_path, speed):
    wall = "{box: [0.01, 4, 2], pos: [-1, 0, 1], fixed: true}"
    with built(tmp_path, f"extends: mobile\nengine: mujoco\nobjects: {{wall: {wall}}}") as scene:
        stopped = drive(scene, -speed, 0, 400)
        corners = [
            Rotation.from_quat(scene.link_poses_xyzw()[0, mesh.link, 3:]).apply(mesh.vertices)
            + scene.link_poses()[0][0, mesh.link]
            for mesh in scene.physics.geometry().meshes
            if mesh.link in scene.physics.robots[""].links
        ]
        assert np.vstack(corners)[:, 0].min() == pytest.approx(-0.995, abs=0.005)
        assert drive(scene, 0.5, 0, 20) == pytest.approx(stopped + np.array([0.1, 0, 0]), abs=1e-5)


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    folder = tmp_path_factory.mktemp("room")
    text = f"""
        engine: mujoco
        robot: {{file: {pendulum(folder / "r.urdf")}, joints: {{elbow: {{}}}}}}
        mobile: {{scan: {{range_max: 3, height: 0.3}}}}
        objects:
          wall: {{box: [0.4, 2, 1], pos: [1.003, 0.007, 0.5], rpy: [0, 0, 0.4], fixed: true}}
          pillar: {{cylinder: [0.3, 1], pos: [-1.001, 1.002, 0.5]}}
          mat: {{box: [1, 1, 0.2], pos: [-1, -1, 0.1], fixed: true}}
          shelf: {{box: [1, 1, 0.2], pos: [-1, -1, 0.5], fixed: true}}
        """
    with built(folder, text) as scene:
        yield scene


@given(*(st.floats(-end, end) for end in (2, 2, 3)))
def test_a_scan_stops_where_walking_along_each_ray_first_crosses_something_in_its_plane(room, x, y, yaw):
    room.show(np.array([[*room.state()[0, :-3], x, y, yaw]]))
    ranges = room.read("base_scan")[0]

    def clearance(distances):
        angles = yaw + np.linspace(-3.14159, 3.14159, 36)[:, None]
        points = np.stack([x + distances * np.cos(angles), y + distances * np.sin(angles)], axis=-1)
        local = (points - (1.003, 0.007)) @ Rotation.from_euler("z", 0.4).as_matrix()[:2, :2]
        return (abs(local) - (0.2, 1)).max(axis=-1), np.linalg.norm(points - (-1.001, 1.002), axis=-1) - 0.3

    wall, pillar = clearance(ranges[:, None])
    assert ((np.minimum(abs(wall), abs(pillar))[:, 0] < 1e-3) | (ranges == 3)).all()
    for way in clearance(ranges[:, None] * np.linspace(0, 1, 200)):
        assert not ((way.min(axis=1) < -1e-3) & (way.max(axis=1) > 1e-3)).any()
