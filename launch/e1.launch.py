"""Starts /e1_bridge, configured and active. By default it drives a mock and is read-only.

The launch ends when the node does, with status 1 if the node failed.
"""

from launch.actions import DeclareLaunchArgument, Shutdown
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import LifecycleNode, Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from aisle_bridge.errors import AisleError
from aisle_bridge.ros.intents.parameters import PARAMETERS
from launch import LaunchDescription


def end_launch(event, context):
    """An exception in an event handler is what makes launch stop every process and exit with 1."""
    if context.is_shutdown:
        return []
    if event.returncode:
        raise AisleError(f"e1_bridge ended with status {event.returncode}")
    return [Shutdown(reason="e1_bridge has ended")]


def generate_launch_description():
    arguments = {
        "namespace": ("", "The node's namespace."),
        "view": (False, "Show the E1 in RViz 2."),
        **PARAMETERS,
        "autostart": (True, PARAMETERS["autostart"][1]),
    }
    declared = [
        DeclareLaunchArgument(name, default_value=str(default), description=description)
        for name, (default, description) in arguments.items()
    ]
    values = {
        name: ParameterValue(LaunchConfiguration(name), value_type=type(default))
        for name, (default, _) in PARAMETERS.items()
    }
    node = LifecycleNode(
        package="aisle_bridge",
        executable="e1_bridge",
        name="e1_bridge",
        namespace=LaunchConfiguration("namespace"),
        parameters=[values],
        output="screen",
        on_exit=end_launch,
    )
    shown = {"namespace": LaunchConfiguration("namespace"), "condition": IfCondition(LaunchConfiguration("view"))}
    view = Node(package="aisle_bridge", executable="e1_view", **shown)
    layout = ["-d", PathJoinSubstitution([FindPackageShare("aisle_bridge"), "config", "e1.rviz"])]
    rviz = Node(package="rviz2", executable="rviz2", arguments=layout, remappings=[("/tf", "tf")], **shown)
    return LaunchDescription([*declared, node, view, rviz])
