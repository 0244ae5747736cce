"""A ROS client of /e1_bridge, and a robot for the ros2 link, for the tests in test/ros."""

import threading
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import rclpy
from aisle_bridge.msg import Intent
from aisle_bridge.srv import ApproveIntent, GetHealth, GetReceipt, ReleaseStop, SubmitIntent
from rclpy.executors import SingleThreadedExecutor
from std_srvs.srv import SetBool, Trigger

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.gate import parse_motion
from aisle_bridge.intents.one_time_codes import issue_code
from aisle_bridge.intents.state import Token
from aisle_bridge.ros.intents.messages import read_intent
from intents.rig import ENDLESS

WAIT = 60
NAMES = (f"e1_test_{number}" for number in count())
SERVICES = {
    "evaluate": SubmitIntent,
    "dry_run": SubmitIntent,
    "approve": ApproveIntent,
    "execute": SubmitIntent,
    "emergency_stop": Trigger,
    "release": ReleaseStop,
    "get_receipt": GetReceipt,
    "get_health": GetHealth,
    "observe": SetBool,
}


@contextmanager
def ros_context():
    context = rclpy.Context()
    context.init()
    try:
        yield context
    finally:
        context.shutdown()


@contextmanager
def spinning(node):
    """Spins a node on a thread, then destroys it. An exception that ends the thread fails the test."""
    executor, over, failures = SingleThreadedExecutor(context=node.context), threading.Event(), []
    executor.add_node(node)

    def spin():
        try:
            while not over.is_set():
                executor.spin_once(0.05)
        except Exception as error:
            failures.append(error)

    thread = threading.Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield node
    finally:
        over.set()
        thread.join()
        node.destroy_node()
        executor.shutdown()
    assert not failures


def plain_node(context):
    return rclpy.create_node(next(NAMES), context=context, start_parameter_services=False, enable_rosout=False)


def intent(intent_id="a", **fields):
    return Intent(**{"intent_id": intent_id, "capability": "walk", "x": 0.1, "duration_ms": ENDLESS} | fields)


def operator_code(state, asked=None):
    """What `aisle intent code` prints for an intent message, or for None to release the stop."""
    motion = parse_motion(read_intent(asked, "robot")) if asked else None
    return issue_code(Token.load(Path(state), "operator"), Clock(), motion)


class Caller:
    def __init__(self, node, server):
        self.node, self.server, self._clients = node, server, {}

    def send(self, name, kind=None, **fields):
        kind = kind or SERVICES[name]
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, f"{self.server}/{name}")
            assert self._clients[name].wait_for_service(WAIT)
        return self._clients[name].call_async(kind.Request(**fields))

    def __call__(self, name, kind=None, **fields):
        reply, answered = self.send(name, kind, **fields), threading.Event()
        reply.add_done_callback(lambda _: answered.set())
        assert answered.wait(WAIT)
        return reply.result()

    def listen(self, kind, topic):
        """The list that the topic's messages are added to from now on."""
        heard, topic = [], topic if topic.startswith("/") else f"{self.server}/{topic}"
        self.node.create_subscription(kind, topic, heard.append, 100)
        return heard


class RosDoor:
    def __init__(self, call, rigs):
        self.call, self.rigs = call, rigs

    def ask(self, step, asked=None, token=""):
        rig, fields = self.rigs[-1], {}
        if step in ("approve", "release"):
            fields["operator_code"] = rig.issue_code(asked) if token == rig.token else token
        if asked:
            fields["intent"] = intent(asked.intent_id, x=float(asked.parameters["x"]))
        return self.call({"stop": "emergency_stop", "dry-run": "dry_run"}.get(step, step), **fields).success
