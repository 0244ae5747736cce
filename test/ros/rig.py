"""A /sim_bridge on the engine double and its clients, over real DDS."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from itertools import count

import pytest
import rclpy
from aisle_bridge.msg import RunStatus
from aisle_bridge.srv import GetTurn, Reset, Turn
from doubles import KinematicPhysics
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from lockstep.rig import load_on_double
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.ros.sim.sim_bridge import SimBridge
from aisle_bridge.runs.embedded import run_on

WAIT = 120
EMULATED = "QEMU_LD_PREFIX" in os.environ
native_only = pytest.mark.skipif(EMULATED, reason="a slow variant of another test: an emulated process starts in 10 s")
BRIDGE = [
    sys.executable,
    "-c",
    "import doubles, aisle_bridge.ros.sim.sim_bridge as it; it.main(doubles.KinematicPhysics)",
]
PARTICIPANT = [sys.executable, "-c", "import aisle_bridge.ros.sim.turns.participant as it; it.main()"]
_NAMESPACES = (f"/cell_{os.getpid()}_{number}" for number in count())


def embedded_digest(graph, **settings):
    summary = run_on(load_on_double(graph), RunSettings(**settings))
    assert summary["ok"], summary
    return summary["digest"]


class Cell:
    """A namespace of its own, with a client node that spins on the test's thread whenever the test waits."""

    def __init__(self, context, folder):
        self.namespace, self.context, self.folder = next(_NAMESPACES), context, folder
        self.undo, self.crashes, self._clients = ExitStack(), [], {}
        self.node = rclpy.create_node("tester", namespace=self.namespace, context=context)
        self.executor = SingleThreadedExecutor(context=context)
        self.executor.add_node(self.node)
        self.undo.callback(self.node.destroy_node)
        self.undo.callback(self.executor.shutdown)
        self.statuses = self.listen(RunStatus, "sim_bridge/status", LATCHED)

    def bridge(self, physics=KinematicPhysics, **parameters):
        """Starts one on a thread."""
        overrides = [Parameter(name, value=value) for name, value in self._parameters(parameters).items()]
        node = SimBridge(physics, context=self.context, namespace=self.namespace, parameter_overrides=overrides)

        def serve():
            try:
                node.serve()
            except Exception as error:
                self.crashes.append(error)

        thread = threading.Thread(target=serve, daemon=True)
        self.undo.callback(node.destroy_node)
        self.undo.callback(thread.join, WAIT)
        self.undo.callback(setattr, node, "done", True)
        thread.start()
        return node

    def bridge_process(self, prefix=(), **parameters):
        values = self._parameters({"exit_on_end": True} | parameters)
        return self.start([*prefix, *BRIDGE], *(f"{name}:={json.dumps(value)}" for name, value in values.items()))

    def participant(self, graph, name, prefix=()):
        return self.start([*prefix, *PARTICIPANT, str(graph), name])

    def start(self, command, *parameters):
        arguments = [
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
            *(part for each in parameters for part in ("-p", each)),
        ]
        process = self.undo.enter_context(subprocess.Popen([*command, *arguments], cwd=self.folder))
        self.undo.callback(process.send_signal, signal.SIGKILL)
        return process

    def _parameters(self, given):
        given = {name: str(value) if isinstance(value, os.PathLike) else value for name, value in given.items()}
        return {"autostart": True, "out": str(self.folder / f"out{next(_NAMESPACES)}")} | given

    def until(self, condition):
        deadline = time.monotonic() + WAIT
        while not (found := condition()):
            assert not self.crashes and time.monotonic() < deadline, self.crashes or "timed out"
            self.executor.spin_once(0.02)
        return found

    def spin_for(self, seconds):
        """To show that nothing happens."""
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def listen(self, kind, topic, qos=1000):
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos)
        return heard

    def status(self, *states, after=0):
        return self.until(
            lambda: next(
                (each for each in self.statuses[-1:] if each.state in states and each.turn_epoch > after), None
            )
        )

    def summary(self, after=0):
        return json.loads(
            self.until(lambda: [each.summary for each in self.statuses if each.summary and each.turn_epoch > after])[0]
        )

    def call(self, kind, name, **fields):
        future = self.ask(kind, name, **fields)
        self.until(future.done)
        return future.result()

    def ask(self, kind, name, **fields):
        client = self._clients.get(name) or self._clients.setdefault(name, self.node.create_client(kind, name))
        self.until(client.service_is_ready)
        return client.call_async(kind.Request(**fields))

    def transition(self, label):
        return self.call(ChangeState, "sim_bridge/change_state", transition=Transition(label=label)).success

    def state(self):
        return self.call(GetState, "sim_bridge/get_state").current_state.label

    def reset(self, request_id, **fields):
        return self.call(Reset, "sim_bridge/reset", request_id=request_id, **fields)

    def turn(self, stamp, *commands, **fields):
        return self.call(Turn, "sim_bridge/turn", stamp=stamp, commands=commands, **fields)

    def open_turn(self):
        return self.call(GetTurn, "sim_bridge/get_turn")
