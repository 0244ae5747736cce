"""/e1_view: turns /e1_bridge's telemetry into a robot that RViz can show. It is apart so that it cannot slow a stop."""

from typing import Any

import rclpy
from rclpy.node import Node
from sensor_msgs.msg import Imu, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from aisle_bridge.e1.skeleton import URDF, Skeleton
from aisle_bridge.ros.common.lifecycle import LATCHED, ros_process
from aisle_bridge.ros.common.messages import to_message
from aisle_bridge.topics import TF_TYPE, transform_fields

PREFIX = "e1/"


class E1View(Node):
    def __init__(self, **options: Any) -> None:
        super().__init__("e1_view", **options)
        self._skeleton, self._orientation = Skeleton(), [0.0, 0.0, 0.0, 1.0]
        self.create_publisher(String, "~/robot_description", LATCHED).publish(String(data=URDF.read_text()))
        self._frames = self.create_publisher(TFMessage, "tf", 10)
        self.create_subscription(Imu, "e1_bridge/imu", self._on_imu, 1)
        self.create_subscription(JointState, "e1_bridge/joint_states", self._on_joints, 1)

    def _on_imu(self, message: Any) -> None:
        if any(turn := [getattr(message.orientation, part) for part in "xyzw"]):
            self._orientation = turn

    def _on_joints(self, message: Any) -> None:
        if self._frames.get_subscription_count():
            time_ns = message.header.stamp.sec * 10**9 + message.header.stamp.nanosec
            poses = self._skeleton.poses(dict(zip(message.name, message.position, strict=False)), self._orientation)
            moved = [transform_fields(time_ns, PREFIX + parent, PREFIX + child, pose) for parent, child, pose in poses]
            self._frames.publish(to_message(TF_TYPE, {"transforms": moved}))


def main() -> None:
    with ros_process():
        node = E1View()
        while True:
            rclpy.spin_once(node, timeout_sec=0.2)
