"""Transforms as ROS messages."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3

from aisle_bridge.ros.common.joints import header


def transform(time_ns: int, parent: str, child: str, pose: Sequence[float]) -> Any:
    """`pose` is a position, then a quaternion xyzw."""
    x, y, z, qx, qy, qz, qw = pose
    moved = Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw))
    return TransformStamped(header=header(time_ns, parent), child_frame_id=child, transform=moved)
