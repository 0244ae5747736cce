"""TURNS: a controller in plain rclpy, with its stock executor, that sways the arm through the turn service."""

import json
import sys
from array import array

import rclpy
from aisle_bridge.msg import Command, RunStatus
from aisle_bridge.srv import Reset, Turn
from rclpy.executors import SingleThreadedExecutor

from aisle_bridge.ros.lifecycle import LATCHED
from benchmark._nodes import homes, sway

rclpy.init()
node, executor = rclpy.create_node("caller", start_parameter_services=False), SingleThreadedExecutor()
executor.add_node(node)
statuses = [RunStatus()]
listening = node.create_subscription(RunStatus, "sim_bridge/status", statuses.append, LATCHED)
while statuses[-1].state != RunStatus.RUNNING:
    executor.spin_once()
node.destroy_subscription(listening)


def call(client, request):
    future = client.call_async(request)
    executor.spin_until_future_complete(future)
    assert future.result().ok, future.result()
    return future.result().observation.stamp


reset, turn = node.create_client(Reset, "sim_bridge/reset"), node.create_client(Turn, "sim_bridge/turn")
assert reset.wait_for_service(60) and turn.wait_for_service(60)
stamp, home = call(reset, Reset.Request(request_id="first", env_id=-1)), homes(json.loads(statuses[-1].info))
node.destroy_client(reset)
for step in range(int(sys.argv[1])):
    command = Command(port="joint_cmd", env_id=-1, values=array("f", sway(home, step).tobytes()))
    stamp = call(turn, Turn.Request(stamp=stamp, commands=[command]))
call(turn, Turn.Request(stamp=stamp, shutdown=True))
