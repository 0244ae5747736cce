"""Bridges for tests: in this process on a mock link, or as a real `aisle bridge serve`."""

import json
import re
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import httpx

from aisle_bridge.http.server import serving
from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.links.mock import MockLink, MockScript
from aisle_bridge.intents.profile import load_profile
from aisle_bridge.intents.records import Call, Intent, Requester
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.settings import Settings

ROOT = Path(__file__).parents[2]
AISLE = [sys.executable, "-m", "aisle_bridge.cli"]
ROBOT, WALK = "noetix-e1-lab-01", "control.high.walk"
OPERATOR = Requester(kind="operator", id="test")
STRICT = load_profile()
# A loaded test machine can stall any thread, so only the tests of the heartbeat keep its real limit.
PATIENT = {"heartbeat_ms": 10**9, "high_control_max_duration_ms": 10**8}
PROFILE = STRICT.model_copy(update={"limits": STRICT.limits.model_copy(update=PATIENT)})
ENDLESS = 10**8


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still false after {seconds} s"
        time.sleep(0.002)
    return result


def walk(intent_id="a", capability=WALK, robot_id=ROBOT, **parameters):
    given = {name: str(value) for name, value in ({"x": 0.1, "duration_ms": ENDLESS} | parameters).items()}
    return Intent(intent_id=intent_id, robot_id=robot_id, capability=capability, parameters=given)


def envelope(operation, intent=None, **more):
    """A request as MoonRobo's stock client writes it."""
    fields = {"request_id": "r", "bridge_id": "sdk-e1", "robot_id": ROBOT, "issued_at_ms": "0", "parameters": {}}
    return fields | {"operation": operation} | ({"intent": intent.wire()} if intent else {}) | more


def code(answer):
    return answer.error.code if answer.error else "ok"


class SteppedClock(Clock):
    ahead_s = wall_ahead_s = 0

    def now(self):
        return super().now() + self.ahead_s

    def wall_ms(self):
        return super().wall_ms() + int((self.ahead_s + self.wall_ahead_s) * 1000)


class Rig:
    def __init__(self, state, mode="control-gated", link=None, **options):
        self.state, self.mode, self.options = state, mode, options
        self.link, self.clock, self._undo = link or MockLink(PROFILE), SteppedClock(), ExitStack()
        self.restart()

    def restart(self):
        self.close()
        self.bridge = IntentBridge(self.link, self.state, self.mode, clock=self.clock, **self.options)
        self._undo.callback(self.bridge.close)
        self.bridge.activate()
        self.token = (self.state / "operator.token").read_text().strip()

    def serve(self):
        url = self._undo.enter_context(serving(self.bridge, Settings(state=self.state), "127.0.0.1", 0))
        return self._undo.enter_context(client(url))

    def close(self):
        self._undo.close()

    def script(self, **faults):
        self.link.script = MockScript(**faults)

    def prepare(self, intent):
        assert code(self.bridge.dry_run(intent, Call())) == "ok"
        assert code(self.bridge.approve(intent, Call(), self.token)) == "ok"
        return intent

    def execute(self, intent, **call):
        return self.bridge.execute(intent, Call(**call))

    def stop(self):
        return self.bridge.stop(OPERATOR, Call())

    def release(self):
        return self.bridge.release(OPERATOR, self.token)

    def ended(self, intent_id="a"):
        wait_for(lambda: self.bridge.execution(intent_id).outcome != "running" and not self.bridge.health().moving)
        return self.bridge.execution(intent_id)

    @property
    def commands(self):
        return [command["command"] for command in list(self.link.commands)]


def client(url):
    return closing(httpx.Client(base_url=str(url), trust_env=False, timeout=30, verify=False))


def write_profile(path, **limits):
    path.write_text(PROFILE.model_copy(update={"limits": PROFILE.limits.model_copy(update=limits)}).model_dump_json())
    return path


def announced_url(process):
    line = process.stderr.readline()
    found = re.search(r"http://\S+", line)
    assert found, line + process.stderr.read()
    return found.group()


def launch(*options):
    command = [*AISLE, "bridge", "serve", "--port", "0", *map(str, options)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT)


def snapshot(**changes):
    motors = [
        {"motor_id": index, "position": index / 10, "velocity": 0.5, "torque": 2.0, "error": 0, "temperature": 40}
        for index in range(24)
    ]
    fields = {"frame_id": "f1", "captured_at_ms": str(time.time_ns() // 10**6), "mode": 1, "telemetry_age_ms": 0}
    return json.dumps(fields | {"joints": motors, "errors": []} | changes)
