"""Starts /sim_bridge and the nodes of its graph. It ends with the run, and with status 1 if that failed."""

from aisle_bridge.ros.sim.launching import actions
from launch import LaunchDescription


def generate_launch_description():
    return LaunchDescription(actions())
