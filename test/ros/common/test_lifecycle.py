"""ManagedNode and ros_process, driven through the lifecycle and parameter services."""

import signal
import subprocess
import sys
from itertools import count

import pytest
import rclpy
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from aisle_bridge.errors import AisleError
from aisle_bridge.ros.common.lifecycle import ManagedNode

WAIT = 60
NAMES = (f"lamp_{number}" for number in count())


class Lamp(ManagedNode):
    """Notes each step and each undoing in `events`, and raises what `faults` holds for one."""

    def __init__(self, **options):
        super().__init__(next(NAMES), **options)
        self.declare("colour", "red", "The colour of the bulb.")
        self.declare_parameter("brightness", 1.0)
        self.events, self.faults = [], {}

    def configure(self, undo):
        self.take(undo, "plug", f"{self.setting('colour')} bulb", "shade")

    def activate(self, undo):
        self.take(undo, "switch", "light")

    def take(self, undo, *steps):
        for step in steps:
            self.note(f"+{step}")
            undo.callback(self.note, f"-{step}")

    def note(self, event):
        if event in self.faults:
            raise self.faults.pop(event)
        self.events.append(event)


CONFIGURE, CLEANUP = ["+plug", "+red bulb", "+shade"], ["-shade", "-red bulb", "-plug"]
ACTIVATE, DEACTIVATE = ["+switch", "+light"], ["-light", "-switch"]


class Operator:
    """A lamp's client. Both spin on the test's thread, so an exception that would end the node fails the test."""

    def __init__(self, lamp):
        self.node = rclpy.create_node(f"{lamp.get_name()}_operator", context=lamp.context)
        self.executor = SingleThreadedExecutor(context=lamp.context)
        self.executor.add_node(lamp)
        self.executor.add_node(self.node)
        services = {ChangeState: "change_state", GetState: "get_state", SetParameters: "set_parameters"}
        self.clients = {
            kind: self.node.create_client(kind, f"{lamp.get_name()}/{name}") for kind, name in services.items()
        }

    def call(self, kind, **fields):
        assert self.clients[kind].wait_for_service(WAIT)
        reply = self.clients[kind].call_async(kind.Request(**fields))
        self.executor.spin_until_future_complete(reply, WAIT)
        assert reply.done()
        return reply.result()

    def change(self, *transitions):
        """Requests transitions by label or id, and says whether all succeeded."""
        wanted = (Transition(label=each) if isinstance(each, str) else Transition(id=each) for each in transitions)
        return all(self.call(ChangeState, transition=transition).success for transition in wanted)

    def state(self):
        return self.call(GetState).current_state.label

    def set(self, name, value):
        return self.call(SetParameters, parameters=[Parameter(name, value=value).to_parameter_msg()]).results[0]


@pytest.fixture(scope="module")
def context():
    context = rclpy.Context()
    context.init()
    yield context
    context.shutdown()


@pytest.fixture
def lamp(context):
    lamp = Lamp(context=context)
    yield lamp
    lamp.destroy_node()


@pytest.fixture
def operator(lamp):
    operator = Operator(lamp)
    yield operator
    operator.executor.shutdown()
    operator.node.destroy_node()


def test_the_cycle_repeats_and_undoes_in_reverse(lamp, operator):
    for _ in range(3):
        assert operator.change("configure", Transition.TRANSITION_ACTIVATE)
        assert operator.state() == lamp.state == "active"
        assert operator.change("deactivate", "activate", Transition.TRANSITION_DEACTIVATE, "cleanup")
        assert operator.state() == lamp.state == "unconfigured"
    assert lamp.events == (CONFIGURE + (ACTIVATE + DEACTIVATE) * 2 + CLEANUP) * 3


@pytest.mark.parametrize("transition", [Transition.TRANSITION_ACTIVATE, 0, 255, "activate", "dance"])
def test_an_illegal_transition_is_refused_with_the_legal_ones(lamp, operator, capfd, transition):
    assert not operator.change(transition)
    assert (
        f"transition {transition} is illegal while unconfigured; legal: configure, shutdown" in capfd.readouterr().err
    )
    assert lamp.events == []
    assert operator.change("configure")


@pytest.mark.parametrize(("fault", "traced"), [(AisleError, False), (KeyError, True)])
def test_a_failed_configure_unwinds_logs_its_cause_and_can_be_retried(lamp, operator, capfd, fault, traced):
    lamp.faults["+shade"] = fault("no shade fits")  # as a parameter, its traceback would keep the lamp in the domain
    assert not operator.change("configure")
    assert operator.state() == "unconfigured"
    assert lamp.events == ["+plug", "+red bulb", "-red bulb", "-plug"]
    log = capfd.readouterr().err
    assert "configure failed" in log
    assert "no shade fits" in log
    assert ("Traceback" in log) == traced
    assert operator.change("configure", "activate")


def test_a_failed_activate_keeps_what_configure_made(lamp, operator):
    lamp.faults["+light"] = AisleError("no power")
    assert operator.change("configure")
    assert not operator.change("activate")
    assert operator.state() == "inactive"
    assert lamp.events == [*CONFIGURE, "+switch", "-switch"]
    assert operator.change("activate")


def test_shutdown_undoes_everything(lamp, operator):
    assert operator.change("configure", "activate", "shutdown")
    assert operator.state() == "finalized"
    assert lamp.events == CONFIGURE + ACTIVATE + DEACTIVATE + CLEANUP


def test_a_setting_changes_only_while_unconfigured(lamp, operator):
    for transition in ("configure", "activate", "deactivate"):
        assert operator.change(transition)
        refusal = operator.set("colour", "blue")
        assert not refusal.successful
        assert "colour is read at configure" in refusal.reason
        assert lamp.setting("colour") == "red"
        assert operator.set("brightness", 0.5).successful
    assert operator.change("cleanup")
    assert operator.set("colour", "blue").successful
    assert operator.change("configure")
    assert "+blue bulb" in lamp.events


PROCESS = """
import os, signal, rclpy
from aisle_bridge.errors import AisleError
from aisle_bridge.ros.common.lifecycle import ros_process

with ros_process():
    try:
        {body}
    finally:
        os.kill(os.getpid(), signal.SIGINT if {again} else 0)
        print("can publish:", rclpy.ok())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_process_cleanly_even_if_another_follows(number):
    script = PROCESS.format(body=f"signal.raise_signal({number:d}); print('not interrupted')", again=True)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=WAIT)
    assert (done.returncode, done.stdout) == (0, "can publish: True\n"), done.stderr


def test_an_error_ends_the_process_with_its_cause():
    script = PROCESS.format(body="raise AisleError('no power')", again=False)
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=WAIT)
    assert done.returncode == 1
    assert done.stderr.endswith("error: no power\n")
    assert "Traceback" not in done.stderr
