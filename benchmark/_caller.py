"""TURNS EXECUTOR: a controller in rclpy that sways the arm through the turn service.

With `stock` it uses rclpy's executor, and with `bare` a wait set of its own, as a client in a compiled language does.
"""

import json
import sys
from array import array

import rclpy
from aisle_bridge.msg import Command, RunStatus
from aisle_bridge.srv import Reset, Turn
from rclpy.executors import SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation

from aisle_bridge.ros.common.lifecycle import LATCHED
from benchmark._nodes import homes, sway

rclpy.init()
node, executor = rclpy.create_node("caller", start_parameter_services=False), SingleThreadedExecutor()
executor.add_node(node)
statuses = [RunStatus()]
listening = node.create_subscription(RunStatus, "sim_bridge/status", statuses.append, LATCHED)
while statuses[-1].state != RunStatus.RUNNING:
    executor.spin_once()
node.destroy_subscription(listening)


waiting = rclpy_implementation.WaitSet(0, 0, 0, 1, 0, 0, node.context.handle)


def bare(client, request):
    client.handle.send_request(request)
    response = None
    while response is None:
        waiting.clear_entities()
        waiting.add_client(client.handle)
        waiting.wait(10**9)
        response = client.handle.take_response(client.srv_type.Response)[1]
    return response


def stock(client, request):
    future = client.call_async(request)
    while not future.done():  # Jazzy's spin_until_future_complete gets slower with every call
        executor.spin_once()
    return future.result()


def call(client, request):
    response = (bare if sys.argv[2] == "bare" else stock)(client, request)
    assert response.ok, response
    return response.observation.stamp


reset, turn = node.create_client(Reset, "sim_bridge/reset"), node.create_client(Turn, "sim_bridge/turn")
assert reset.wait_for_service(60) and turn.wait_for_service(60)
stamp, home = call(reset, Reset.Request(request_id="first", env_id=-1)), homes(json.loads(statuses[-1].info))
node.destroy_client(reset)
for step in range(int(sys.argv[1])):
    command = Command(port="joint_cmd", env_id=-1, values=array("f", sway(home, step).tobytes()))
    stamp = call(turn, Turn.Request(stamp=stamp, commands=[command]))
call(turn, Turn.Request(stamp=stamp, shutdown=True))
