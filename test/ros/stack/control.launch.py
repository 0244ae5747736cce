"""Stock ros2_control for the desk's arm, with the hardware of the manual, and a client that sends goals in a row."""

import json
import re
import sys
from pathlib import Path

from launch.logging import launch_config
from launch_ros.actions import Node, SetParameter

from launch import LaunchDescription

HERE = Path(__file__).resolve().parent
JOINTS = [f"joint{number}" for number in range(1, 8)]


def description():
    """ros2_control needs only the joints' names and limits, so the links are left bare."""
    manual = (HERE.parents[2] / "docs" / "guides" / "ros-stack.md").read_text()
    hardware = re.search(r"<ros2_control.*</ros2_control>", manual, re.DOTALL)[0]
    one = re.search(r"<joint.*</joint>", hardware, re.DOTALL)[0]
    chain = "".join(
        f'<link name="link{index + 1}"/><joint name="{name}" type="revolute"><parent link="link{index}"/>'
        f'<child link="link{index + 1}"/><limit lower="-4" upper="4" effort="90" velocity="3"/></joint>'
        for index, name in enumerate(JOINTS)
    )
    hardware = hardware.replace(one, "".join(one.replace("elbow_joint", name) for name in JOINTS))
    return f'<robot name="arm"><link name="link0"/>{chain}{hardware}</robot>'


def generate_launch_description():
    types = {
        "joint_state_broadcaster": {"type": "joint_state_broadcaster/JointStateBroadcaster"},
        "arm_controller": {"type": "joint_trajectory_controller/JointTrajectoryController"},
    }
    arm = {"joints": JOINTS, "command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]}
    nodes = {"controller_manager": {"update_rate": 100} | types, "arm_controller": arm}
    file = Path(launch_config.log_dir) / "controllers.yaml"
    file.write_text(json.dumps({name: {"ros__parameters": values} for name, values in nodes.items()}))
    client = Node(executable=sys.executable, arguments=[str(HERE / "nodes.py"), "swinger"])
    publisher = "robot_state_publisher"
    return LaunchDescription(
        [
            SetParameter("use_sim_time", True),
            Node(package=publisher, executable=publisher, parameters=[{"robot_description": description()}]),
            Node(package="controller_manager", executable="ros2_control_node", parameters=[str(file)]),
            Node(package="controller_manager", executable="spawner", arguments=list(types), on_exit=[client]),
        ]
    )
