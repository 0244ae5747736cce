"""Each kind of sensor and of command as its standard message, for two robots on real physics."""

import numpy as np
import pytest
from arm_and_rover import DRIVEN, write_scene
from geometry_msgs.msg import PoseStamped, Twist, Vector3, WrenchStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import Imu, JointState, LaserScan, PointCloud2
from std_msgs.msg import String

from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.sim.scene import build_physics

pytest.importorskip("mujoco", reason="under emulation there is no engine but the double")
ARM = {"file": "arm.urdf", "pos": [-3, 3, 0], "tool": {"link": "tool0"}}
SENSORS = {
    "rover_imu": {"type": "imu", "mount": "rover_base_link"},
    "rover_scan": {"type": "lidar", "mount": "rover_base_scan", "n": 4},
    "cloud": {"type": "lidar", "mount": "rover_base_scan", "n": 4, "rings": 2, "elevation_max": 0.1},
    "load": {"type": "wrench", "mount": "arm_upper"},
    "weight": {"type": "contact", "mount": "ball"},
}
OBJECTS = {
    "wall": {"box": [0.2, 2, 2], "pos": [2.1, 0, 1], "fixed": True},
    "ball": {"sphere": 0.1, "pos": [0, -3, 0.1], "mass": 2},
}


def start(cell, folder, **joint):
    robots = {"rover": DRIVEN, "arm": ARM | {"joints": {"upper_joint": joint}, "feedforward": True}}
    scene = write_scene(folder, {"robots": robots, "sensors": SENSORS, "objects": OBJECTS})
    cell.bridge(build_physics, scene=scene, free_run=True, cmd_vel_timeout_s=1000.0, real_time_factor=4.0)


def settled(cell, kind, topic):
    heard = cell.listen(kind, topic, 1)
    return cell.until(lambda: heard and heard[-1].header.stamp.sec >= 1 and heard[-1])


def test_each_sensor_has_its_standard_message_in_its_robots_namespace(cell, tmp_path):
    start(cell, tmp_path)
    assert settled(cell, Imu, "rover/imu").linear_acceleration.z == pytest.approx(9.81, abs=0.1)
    scan = settled(cell, LaserScan, "rover/scan")
    assert scan.header.frame_id == "rover_base_scan" and list(scan.ranges) == pytest.approx(
        [np.inf, np.inf, 2, np.inf], abs=0.01
    )
    cloud = settled(cell, PointCloud2, "rover/cloud")
    assert np.frombuffer(cloud.data, np.float32).reshape(2, 4, 3)[1, 2] == pytest.approx([2, 0, 0.2], abs=0.01)
    assert settled(cell, WrenchStamped, "arm/load").wrench.force.z == pytest.approx(-9.81, abs=0.01)
    assert settled(cell, WrenchStamped, "weight").wrench.force.z == pytest.approx(2 * 9.81, abs=0.1)
    tool = settled(cell, PoseStamped, "arm/tool_pose")
    assert (tool.header.frame_id, tool.pose.position.z) == ("world", pytest.approx(0.5))
    description = cell.listen(String, "arm/robot_description", LATCHED)
    assert 'name="tool0"' in cell.until(lambda: description)[0].data


@pytest.mark.parametrize(
    ("joint", "command", "reading", "expected"),
    [
        ({"control": "velocity", "kv": 1}, {"velocity": [2.0]}, "velocity", 2),
        ({"control": "effort", "damping": 0.25}, {"effort": [0.5]}, "velocity", 0.5 / 0.25),
        ({"kp": 10, "kv": 1}, {"position": [0.2], "effort": [3.0]}, "position", 0.2 + 3 / 10),
    ],
    ids=["velocity", "effort", "feedforward"],
)
def test_a_joint_takes_what_its_control_says_while_another_robot_drives(
    cell, tmp_path, joint, command, reading, expected
):
    start(cell, tmp_path, **joint)
    states, odometry = cell.listen(JointState, "arm/joint_states", 1), cell.listen(Odometry, "rover/odom", 1)
    cell.node.create_publisher(JointState, "arm/joint_commands", LATCHED).publish(
        JointState(name=["upper_joint"], **command)
    )
    cell.node.create_publisher(Twist, "rover/cmd_vel", LATCHED).publish(Twist(angular=Vector3(z=0.5)))
    cell.until(lambda: states and getattr(states[-1], reading)[0] == pytest.approx(expected, abs=1e-3))
    cell.until(lambda: odometry and odometry[-1].twist.twist.angular.z == pytest.approx(0.5, abs=0.02))
    assert states[-1].effort[0] == pytest.approx(0.5 * (joint.get("control") == "effort"), abs=0.02)
