"""Starts /e1_bridge, configured and active. By default it drives a mock and is read-only."""

from launch.actions import DeclareLaunchArgument
from launch.conditions import IfCondition
from launch.substitutions import LaunchConfiguration, PathJoinSubstitution
from launch_ros.actions import LifecycleNode, Node
from launch_ros.parameter_descriptions import ParameterValue
from launch_ros.substitutions import FindPackageShare

from launch import LaunchDescription

# The node's parameters. An empty value leaves the choice to the node.
PARAMETERS = {
    "link": ("mock", "What to drive, as for `aisle bridge serve --link`."),
    "mode": ("read-only", "read-only or control-gated. Only control-gated ever writes to the robot."),
    "state": ("", "The bridge's folder: ledger, tokens and stop latch."),
    "profile": ("", "The robot's profile: a file, or e1, e1_sim or ros2."),
    "evidence": ("", "Also accept MoonRobo's evidence files from this folder."),
    "mock_script": ("", "mock link: frames and faults to play."),
    "snapshot": ("", "snapshot link: the telemetry file."),
    "outbox": ("", "snapshot link: the command file."),
    "robot": ("", "E1: the robot's IPv4 address. It has no default."),
    "domain": ("", "E1: the robot's DDS domain."),
    "link_config": ("", "E1: a file that changes keys of config/e1_link.yaml."),
    "link_python": ("", "E1: the Python that has cyclonedds or the vendor's binding."),
    "sdk_root": ("", "E1: the vendor's SDK, for its binding and its policy."),
    "policy": ("", "E1: the vendor's policy_walk.onnx, to simulate in Genesis."),
    "http": (True, "Serve the HTTP API as well."),
    "host": ("127.0.0.1", "Where HTTP listens. Beyond loopback, all but the stop needs a token."),
    "port": (5391, "The HTTP port. 0 picks a free one."),
    "autostart": (True, "Configure and activate at start."),
}


def generate_launch_description():
    arguments = {"namespace": ("", "The node's namespace."), "view": (False, "Show the E1 in RViz 2."), **PARAMETERS}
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
    )
    shown = {"namespace": LaunchConfiguration("namespace"), "condition": IfCondition(LaunchConfiguration("view"))}
    view = Node(package="aisle_bridge", executable="e1_view", **shown)
    layout = ["-d", PathJoinSubstitution([FindPackageShare("aisle_bridge"), "config", "e1.rviz"])]
    rviz = Node(package="rviz2", executable="rviz2", arguments=layout, remappings=[("/tf", "tf")], **shown)
    return LaunchDescription([*declared, node, view, rviz])
