"""A scene's cameras and base as ROS's standard messages."""

import math
from array import array
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Twist, Vector3
from nav_msgs.msg import Odometry
from numpy.typing import NDArray
from sensor_msgs.msg import CameraInfo, Image, JointState, LaserScan

from aisle_bridge.camera.model import Lens
from aisle_bridge.frames import ODOM, optical_frame
from aisle_bridge.lockstep.contract import Port
from aisle_bridge.ros.common.ros_time import header

IMAGE_TOPICS = {"rgb": "image_raw", "depth": "depth", "seg": "segmentation"}
_ENCODINGS = {"u": "rgb8", "f": "32FC1", "i": "32SC1"}


def joint_state(time_ns: int, names: Sequence[str], positions: NDArray[np.float32]) -> Any:
    return JointState(header=header(time_ns), name=names, position=array("d", positions.tolist()))


def image(time_ns: int, camera: str, pixels: NDArray[Any]) -> Any:
    if pixels.dtype.kind == "f":
        pixels = np.where(pixels > 0, pixels, np.float32(math.inf))  # REP 117: nothing within range
    height, width = pixels.shape[:2]
    data = array("B")
    data.frombytes(pixels.data.cast("B"))
    top = header(time_ns, optical_frame(camera))
    return Image(
        header=top,
        height=height,
        width=width,
        encoding=_ENCODINGS[pixels.dtype.kind],
        step=len(data) // height,
        data=data,
    )


def camera_info(time_ns: int, camera: str, lens: Lens) -> Any:
    projection = np.array([[lens.fx, 0, lens.cx, 0], [0, lens.fy, lens.cy, 0], [0, 0, 1, 0]])
    return CameraInfo(
        header=header(time_ns, optical_frame(camera)),
        height=lens.height,
        width=lens.width,
        distortion_model="plumb_bob",
        d=[0.0] * 5,
        k=projection[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=projection.ravel(),
    )


def pose_and_twist(state: Sequence[float]) -> tuple[Any, Any]:
    """From a position, a quaternion xyzw, and a linear and an angular velocity."""
    x, y, z, qx, qy, qz, qw, vx, vy, vz, wx, wy, wz = map(float, state)
    pose = Pose(position=Point(x=x, y=y, z=z), orientation=Quaternion(x=qx, y=qy, z=qz, w=qw))
    return pose, Twist(linear=Vector3(x=vx, y=vy, z=vz), angular=Vector3(x=wx, y=wy, z=wz))


def odometry(time_ns: int, base: str, state: Sequence[float]) -> Any:
    """The velocities of `state` are in the base's frame."""
    message = Odometry(header=header(time_ns, ODOM), child_frame_id=base)
    message.pose.pose, message.twist.twist = pose_and_twist(state)
    return message


def laser_scan(time_ns: int, frame: str, port: Port, ranges: NDArray[np.float32]) -> Any:
    meta: Mapping[str, Any] = port.meta
    first, last, reach = (float(meta[key]) for key in ("angle_min", "angle_max", "range_max"))
    return LaserScan(
        header=header(time_ns, frame),
        angle_min=first,
        angle_max=last,
        angle_increment=(last - first) / max(meta["n"] - 1, 1),
        scan_time=1 / port.hz,
        range_max=reach,
        ranges=array("f", np.where(ranges < reach, ranges, math.inf).tolist()),  # REP 117 again
    )
