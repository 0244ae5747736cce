"""Bridges for tests: in this process on a mock link, or as a real `aisle bridge serve`."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from types import SimpleNamespace

import httpx

from aisle_bridge.http.server import serving
from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.gate import parse_motion
from aisle_bridge.intents.links.mock import MockLink, MockScript
from aisle_bridge.intents.one_time_codes import issue_code
from aisle_bridge.intents.profile import load_profile
from aisle_bridge.intents.records import Intent, Requester, RequestInfo
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.settings import BridgeSettings

ROOT = Path(__file__).parents[2]
AISLE = [sys.executable, "-m", "aisle_bridge.cli"]
ROBOT, WALK = "noetix-e1-lab-01", "control.high.walk"
OPERATOR = Requester(kind="operator", id="test")
STRICT = load_profile("e1")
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
        url = self._undo.enter_context(serving(self.bridge, BridgeSettings(state=self.state), "127.0.0.1", 0))
        return self._undo.enter_context(client(url))

    def close(self):
        self._undo.close()

    def script(self, **faults):
        self.link.script = MockScript(**faults)

    def prepare(self, intent):
        assert code(self.bridge.dry_run(intent, RequestInfo())) == "ok"
        assert code(self.bridge.approve(intent, RequestInfo(), self.token)) == "ok"
        return intent

    def issue_code(self, intent=None):
        return issue_code(self.bridge.operator_token, self.clock, intent and parse_motion(intent))

    def execute(self, intent, **call):
        return self.bridge.execute(intent, RequestInfo(**call))

    def stop(self):
        return self.bridge.stop(OPERATOR, RequestInfo())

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
    said = ""
    for line in process.stderr:
        if found := re.search(r"^Serving .* (http://\S+)", line):
            return found[1]
        said += line
    raise AssertionError(said)


def launch(*options, prefix=()):
    command = [*prefix, *AISLE, "bridge", "serve", "--port", "0", *map(str, options)]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=ROOT)


def run_scenario(name, folder, *wrapper):
    command = [*wrapper, sys.executable, "-m", "intents.disasters", name, folder]
    environment = {"PYTHONPATH": f"{ROOT}:test", "PATH": os.defpath}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


@contextmanager
def collecting(path, frozen=False):
    """Rewrites a snapshot as MoonRobo's collector does. Yields its fields to change, and whether they are `frozen`."""
    collector, over = SimpleNamespace(frozen=frozen, changes={}, orientation=[0, 0, 0, 1]), threading.Event()
    rate = 0.0

    def write():
        nonlocal rate
        rate += 1e-6 * (not collector.frozen)
        imu = {"orientation": collector.orientation, "angular_velocity": [rate] * 3, "linear_acceleration": [0, 0, 9.8]}
        path.with_suffix(".tmp").write_text(snapshot(frame_id=f"f{time.time_ns()}", imu=imu, **collector.changes))
        path.with_suffix(".tmp").replace(path)

    def repeat():
        while not over.wait(0.03):
            write()

    write()
    (thread := threading.Thread(target=repeat)).start()
    try:
        yield collector
    finally:
        over.set()
        thread.join()


def snapshot(**changes):
    motors = [
        {"motor_id": index, "position": index / 10, "velocity": 0.5, "torque": 2.0, "error": 0, "temperature": 40}
        for index in range(24)
    ]
    fields = {"frame_id": "f1", "captured_at_ms": str(time.time_ns() // 10**6), "mode": 1, "telemetry_age_ms": 0}
    return json.dumps(fields | {"joints": motors, "errors": []} | changes)
