"""A participant that knows only rclpy and the messages. It is the node `arm`, with the input bridge/joint_state and the
output joint_cmd, and it sends each joint a little further. Tests can have `breach` spoil its turn 5."""

import struct
import sys

import rclpy
from aisle_bridge.msg import Payload, RunStatus, Watermark
from rclpy.qos import DurabilityPolicy, QoSProfile

QOS = QoSProfile(depth=8, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Arm:
    def __init__(self, node, breach=None):
        self.breach, self.epoch, self.heard, self.exiting = breach, 0, 0, False
        self.publisher = node.create_publisher(Watermark, "sim_bridge/nodes/arm", QOS)
        node.create_subscription(RunStatus, "sim_bridge/status", self.on_status, QOS)
        node.create_subscription(Watermark, "sim_bridge/nodes/bridge", self.on_bridge, QOS)

    def on_status(self, status):
        self.exiting = status.exiting
        if status.state == RunStatus.STARTING and status.turn_epoch != self.epoch:
            self.epoch, self.seq = status.turn_epoch, 0
            self.send_signal(Watermark.HELLO)
            if self.heard == self.epoch:
                self.send_signal(Watermark.READY)

    def on_bridge(self, mark):
        if mark.kind == Watermark.HELLO:
            self.heard = mark.stamp.turn_epoch
            if self.heard == self.epoch:
                self.send_signal(Watermark.READY)
        elif mark.kind == Watermark.CLOSE and mark.stamp.turn_epoch == self.epoch:
            self.take_turn(mark)

    def send_signal(self, kind):
        mark = Watermark(kind=kind, sender="arm")
        mark.stamp.turn_epoch = self.epoch
        self.publisher.publish(mark)

    def take_turn(self, opened):
        states = [payload for payload in opened.payloads if payload.port == "joint_state"]
        mark = Watermark(stamp=opened.stamp, sender="arm", consumed=len(states), closed_outputs=["joint_cmd"])
        for state in states:
            self.seq += 1
            data = struct.pack("<9f", *(position + 0.125 for position in struct.unpack("<9f", state.data)))
            mark.payloads.append(
                Payload(stamp=opened.stamp, seq=self.seq, port="joint_cmd", dtype="float32", shape=[9], data=data)
            )
        mark.emitted_counts = [len(states)]
        for each in self.breach(mark) if self.breach and opened.stamp.turn_id == 5 else [mark]:
            self.publisher.publish(each)


if __name__ == "__main__":
    rclpy.init(args=sys.argv)
    node = rclpy.create_node("arm")
    arm = Arm(node)
    while not arm.exiting:
        rclpy.spin_once(node)
