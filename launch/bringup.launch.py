"""Starts /sim_bridge and /e1_bridge, with the arguments of both their launch files."""

from pathlib import Path

from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource

from launch import LaunchDescription


def generate_launch_description():
    files = (Path(__file__).with_name(name) for name in ("sim.launch.py", "e1.launch.py"))
    return LaunchDescription([IncludeLaunchDescription(PythonLaunchDescriptionSource(str(file))) for file in files])
