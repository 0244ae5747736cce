"""An emulated E1 and bridges to it, all on loopback."""

import json
import os
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from functools import cache

import psutil
from intents.rig import AISLE, ROOT, STRICT, Rig, announced_url, client, launch, wait_for

from aisle_bridge.e1.driver.config import link_python
from aisle_bridge.e1.driver.network import LOOPBACK
from aisle_bridge.e1.walker import POLICY_VARIABLE
from aisle_bridge.intents.links.interface import LinkSetup
from aisle_bridge.intents.links.registry import find_link
from aisle_bridge.intents.records import RequestInfo

POLICY = os.environ.get(POLICY_VARIABLE)
NO_POLICY = f"the vendor's walking policy is not ours to ship: set {POLICY_VARIABLE} to its policy_walk.onnx"
# A loaded machine can stall any process for longer than the real limits. The benchmark keeps those.
HEARTBEAT_S = FRESHNESS_S = 0.8
LIMITS = {
    "heartbeat_ms": int(HEARTBEAT_S * 1000),
    "telemetry_freshness_ms": int(FRESHNESS_S * 1000),
    "high_control_max_x_abs": 2.0,
    "high_control_max_yaw_abs": 2.0,
    "high_control_max_duration_ms": 10**8,
}
PROFILE = STRICT.model_copy(update={"limits": STRICT.limits.model_copy(update=LIMITS)})


@cache
def has_cyclonedds():
    return subprocess.run([link_python(), "-E", "-c", "import cyclonedds"], capture_output=True).returncode == 0


def aisle(*arguments):
    return subprocess.run([*AISLE, *map(str, arguments)], capture_output=True, text=True, cwd=ROOT, timeout=120)


def moves(sample):
    return bool(sample["x"] or sample["yaw"])


class Wire:
    """The samples that a robot logs as JSON lines."""

    def __init__(self, path):
        path.touch()
        self._stream, self._partial, self._lines = path.open(), "", []

    def read(self):
        *lines, self._partial = (self._partial + self._stream.read()).split("\n")
        self._lines += map(json.loads, lines)
        return self._lines

    def forget(self):
        self.read().clear()

    def commands(self):
        return [line for line in self.read() if "x" in line]

    def await_motion(self):
        return wait_for(lambda: next(filter(moves, self.commands()), None))

    def await_rest(self, zeros=20):
        """The motion's samples, and the zeros after the first one. Fails if motion follows a zero."""

        def split():
            commands = self.commands()
            first = next((index for index, each in enumerate(commands) if moves(each)), len(commands))
            end = next((index for index in range(first, len(commands)) if not moves(commands[index])), len(commands))
            return len(commands) - end >= zeros and (commands[first:end], commands[end:])

        motion, rest = wait_for(split)
        assert not any(map(moves, rest)), "a motion sample followed a zero"
        return motion, rest

    def close(self):
        self._stream.close()


class Emulator:
    def __init__(self, folder, domain, *options):
        self.domain, self.wire = domain, Wire(folder / "wire.jsonl")
        command = [*AISLE, "e1", "emulate", "--domain", domain, "--log", folder / "wire.jsonl", *options]
        pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.process = subprocess.Popen(list(map(str, command)), **pipes, text=True, bufsize=1, cwd=ROOT)
        self._expect("Emulating")

    def switch(self, line):
        print(line, file=self.process.stdin)
        self._expect("Switched")

    def close(self):
        with self.process:
            self.process.terminate()
        self.wire.close()

    def _expect(self, start):
        seen = []
        for line in self.process.stderr:
            if line.startswith(start):
                return
            seen.append(line)
        raise AssertionError("".join(seen))


def link_options(folder, domain, handshake_pause_ms=0):
    config = folder / "link.yaml"
    config.write_text(f"handshake_pause_ms: {handshake_pause_ms}\n")
    return {"robot": LOOPBACK, "domain": domain, "link_config": config}


@contextmanager
def bridge(folder, link="dds", mode="control-gated", profile=PROFILE, **options):
    """A bridge in this process."""
    state, kind = folder / "state", find_link(link)
    rig = Rig(state, mode, kind.open(profile, LinkSetup(mode, state, kind.Options(**options))))
    try:
        yield rig
    finally:
        rig.close()


def prepare(rig, intent):
    """Waits for the robot to be ready for the intent, and approves it."""
    wait_for(lambda: rig.bridge.evaluate(intent, RequestInfo()).error.code == "missing-dry-run")
    return rig.prepare(intent)


def owner(bridge_pid=None):
    """The link process that holds the claim."""
    children = psutil.Process(bridge_pid).children()
    return next(each for each in children if any("aisle-e1" in held.laddr for held in each.net_connections("unix")))


class Served:
    """A real `aisle bridge serve` on the dds link."""

    def __init__(self, folder, profile=PROFILE, **options):
        (folder / "profile.json").write_text(profile.model_dump_json())
        options |= {"link": "dds", "mode": "control-gated", "state": folder / "state"}
        flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]
        self._undo = ExitStack()
        self.process = self._undo.enter_context(launch(*flags, "--profile", folder / "profile.json"))
        self._undo.callback(self._end)
        self.http = self._undo.enter_context(client(announced_url(self.process)))
        self.links = psutil.Process(self.process.pid).children()
        self._operator = {"Authorization": f"Bearer {(folder / 'state/operator.token').read_text().strip()}"}

    def post(self, path, body=None):
        return self.http.post(f"/api/{path}", json=body or {}, headers=self._operator, timeout=300).json()

    def execute(self, intent):
        body = {"intent_id": intent.intent_id, "capability": intent.capability, "parameters": intent.parameters}
        wait_for(lambda: self.post("intents/dry-run", body).get("dry_run") or time.sleep(0.05))
        self.post("intents/approve", body)
        return self.post("intents/execute", body)["receipt"]

    def ended(self, intent_id):
        def receipt():
            found = self.http.get("/api/intents", params={"intent_id": intent_id}).json()["execution"]
            return found["outcome"] != "running" and found

        return wait_for(receipt)

    def close(self):
        self._undo.close()

    def _end(self):
        with suppress(psutil.NoSuchProcess):
            psutil.Process(self.process.pid).resume()
        self.process.terminate()
