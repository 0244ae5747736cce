"""What `aisle scene` works out from a robot's file."""

import math
import shutil
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from aisle_bridge.cli.main import app
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.starter.project import write_project

from .rig import write

ROVER = Path(__file__).parents[2] / "examples/rover/rover.urdf"
GAZEBO = """
<gazebo reference="laser">
  <sensor type="ray" name="Front Laser"><update_rate>5</update_rate><ray>
    <scan><horizontal><samples>90</samples><min_angle>-1</min_angle><max_angle>1</max_angle></horizontal></scan>
    <range><min>0.1</min><max>8</max></range></ray></sensor>
  <sensor type="camera" name="front"><pose>0.1 0 0 0 0 0</pose><camera><horizontal_fov>1.5708</horizontal_fov>
    <image><width>64</width><height>64</height></image></camera></sensor>
</gazebo>
<gazebo reference="base_link"><sensor type="imu" name="imu"/></gazebo>
"""
FOLDING = """
<mujoco><compiler angle="radian"/><option timestep="0.001"/>
<default><geom type="capsule" size="0.02"/><joint axis="0 1 0"/></default>
<worldbody><body pos="0 0 0.5"><geom fromto="0 0 0 0.3 0 0"/><site name="chip"/>
  <body pos="0.3 0 0"><joint name="a" range="-1 1"/><geom fromto="0 0 0 0 0 0.2"/><camera name="eye" fovy="50"/>
    <body pos="0 0 0.2"><joint name="b" range="-0.1 2"/><geom fromto="0 0 0 -0.15 0 -0.25"/></body></body>
</body></worldbody>
<actuator><position joint="a" kp="50" kv="2"/><position joint="b" kp="50" kv="2"/></actuator>
<sensor><gyro site="chip"/><accelerometer site="chip"/></sensor>{}</mujoco>
"""


def test_wheels_casters_and_gazebos_sensors_are_found_and_the_robot_drives(tmp_path):
    config = write_project(
        str(write(tmp_path / "r.urdf", ROVER.read_text().replace("</robot>", GAZEBO + "</robot>"))), tmp_path, {}
    ).config
    robot, laser = config.robot, config.sensors["front_laser"]
    assert (robot.fixed, robot.drive.left, robot.drive.right) == (False, ["left_wheel"], ["right_wheel"])
    assert robot.friction.keys() == {"front_caster", "rear_caster"} and config.sensors["imu"].mount == "base_link"
    assert (laser.mount, laser.hz, laser.n, laser.angle_min, laser.range_max) == ("laser", 5, 90, -1, 8)
    with closing(LoadedGraph(load(tmp_path / "graph.yaml", engine="mujoco"))) as loaded:
        rig = loaded.scene.rigs["own_front"]
        assert rig.lens.fov_deg == pytest.approx(90, abs=0.01) and rig.mount[:3, 2] == pytest.approx(
            [1, 0, 0], abs=1e-5
        )
        assert run_on(loaded, RunSettings(), taps=False)["ok"]
        assert loaded.scene.read("odom")[0, :3] == pytest.approx(
            [0.2 * math.sin(2), 0.2 * (1 - math.cos(2)), 2], abs=0.03
        )
        assert loaded.scene.reset({0: 1}) != loaded.scene.reset({0: 2})


def test_an_mjcfs_only_keyframe_step_and_sensors_are_taken_over(tmp_path):
    file = write(tmp_path / "r.xml", FOLDING.format('<keyframe><key name="stow" qpos="0.3 1.5"/></keyframe>'))
    config = write_project(str(file), tmp_path, {}).config
    assert [joint.home for joint in config.robot.joints.values()] == [0.3, 1.5]
    assert (config.substeps, list(config.sensors), config.cameras["eye"].fov_deg) == (10, ["chip"], 50)


def test_a_home_has_no_links_inside_each_other(tmp_path):
    config = write_project(str(write(tmp_path / "r.xml", FOLDING.format(""))), tmp_path, {}).config
    assert config.robot.self_collision == "all" and config.robot.joints["b"].home > 0.2
    with closing(LoadedGraph(load(tmp_path / "graph.yaml", engine="mujoco"))) as loaded:
        loaded.scene.step()
        assert not set(loaded.scene.physics.contacts().links.ravel()) & set(loaded.scene.physics.robots[""].links)


def test_a_robot_is_named_by_its_package(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path / "install"))
    write(tmp_path / "install/share/bot/rover.urdf", ROVER.read_text())
    assert (
        write_project("package://bot/rover.urdf", tmp_path / "out", {}).config.robot.file == "package://bot/rover.urdf"
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (
            "{left: [left_wheel], right: [right_wheel]}",
            "{right: [left_wheel], left: [right_wheel]}",
            "swap the two lists",
        ),
        ("[[-1.6, -1.6, 0.25], [1.8, 1.6, 0.25]]", "[[0, 0, 0.25], [0.1, 0, 0.25]]", "no room for objects.pillar_2"),
    ],
)
def test_check_finds_what_only_shows_in_the_built_model(tmp_path, old, new, cause):
    scene = shutil.copytree(ROVER.parent, tmp_path / "rover") / "scene.yaml"
    write(scene, scene.read_text().replace(old, new))
    assert cause in CliRunner().invoke(app, ["check", str(scene.with_name("graph.yaml"))]).stderr
