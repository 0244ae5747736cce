"""The parameters of /e1_bridge, which are also the arguments of e1.launch.py.

`ros2 launch` imports this module on ROS's own Python, so it uses only the standard library.
"""

import re

SETTINGS = {
    "link": ("mock", "What to drive: mock, sim, dds, sdk, snapshot, ros2, or a link that you have installed."),
    "mode": ("", "read-only or control-gated. Only control-gated writes to the robot. Empty takes the profile's."),
    "state": ("", "The bridge's folder: ledger, tokens and stop latch."),
    "profile": ("", "The robot's profile: a file, or e1, e1_sim or ros2."),
    "evidence": ("", "Also accept MoonRobo's evidence files from this folder."),
}
LINK_OPTIONS = {
    "mock_script": ("", "mock link: frames and faults to play."),
    "snapshot": ("", "snapshot link: the telemetry file."),
    "outbox": ("", "snapshot link: the command file."),
    "robot": ("", "E1: the robot's IPv4 address. It has no default."),
    "domain": ("", "E1: the robot's DDS domain."),
    "link_config": ("", "E1: a file that changes keys of config/e1_link.yaml."),
    "link_python": ("", "E1: the Python that has cyclonedds or the vendor's binding."),
    "sdk_root": ("", "E1: the vendor's SDK, for its release, binding and policy."),
    "sdk_release": ("", "E1: the SDK release of the robot's firmware, such as 3.1.0."),
    "policy": ("", "E1: the vendor's policy_walk.onnx, for a simulation with physics."),
}
PARAMETERS: dict[str, tuple[str | int | bool, str]] = {
    **SETTINGS,
    **LINK_OPTIONS,
    "link_option": ("", "Further options of the link, as NAME=VALUE with spaces between them."),
    "http": (True, "Serve the HTTP API and the operator's page as well."),
    "host": ("127.0.0.1", "Where HTTP listens. Beyond loopback, all but the stop needs a token."),
    "port": (5391, "The HTTP port. 0 picks a free one."),
    "autostart": (False, "Configure and activate at start, and exit if that fails."),
}
"""Each has a default and a description. An empty value is one that was not given."""

_FLAG = re.compile(rf"(?<![^\s(])--({'|'.join(PARAMETERS).replace('_', '-')})(?![\w-])(?: (ADDRESS|control-gated))?")


def name_parameters(message: str) -> str:
    """Rewrites the options of `aisle bridge serve` that a message names as launch arguments."""
    return _FLAG.sub(lambda flag: f"{flag[1].replace('-', '_')}:={flag[2] or ''}", message)
