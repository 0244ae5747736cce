"""Random histories through any front doors, against a model of when the robot may move."""

import os

from hypothesis import event
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from intents.rig import envelope, walk

SCALE = int(os.environ.get("AISLE_TEST_SCALE", "1"))
"""Multiplies the number of random cases, for a longer run than CI has time for."""


class Newest:
    """Stands for the newest rig's bridge, so that one server outlives every restart."""

    def __init__(self, rig):
        self.rigs = [rig]

    def __getattr__(self, name):
        return getattr(self.rigs[-1].bridge, name)


class HostDoor:
    def __init__(self, http):
        self.http = http

    def ask(self, step, intent=None, token=""):
        path = {"stop": "runtime/emergency-stop", "release": "runtime/release"}.get(step, f"intents/{step}")
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return self.http.post(f"/api/{path}", json=intent.wire() if intent else {}, headers=headers).is_success


class SidecarDoor(HostDoor):
    def ask(self, step, intent=None, token=""):
        if step in ("approve", "release"):
            return super().ask(step, intent, token)
        path, operation = {
            "dry-run": ("/intents/dry-run", "DryRunIntent"),
            "execute": ("/intents/execute", "ExecuteIntent"),
            "stop": ("/emergency/stop", "EmergencyStop"),
        }[step]
        return self.http.post(path, json=envelope(operation, intent)).json()["status"] == "Accepted"


doors = st.integers(0, 2)
requests = st.tuples(st.sampled_from("abc"), st.sampled_from([0.1, 0.2]))


class Histories(RuleBasedStateMachine):
    """Motions never end by themselves here, and time passes in steps that are far from every lifetime."""

    def __init__(self, rig, doors):
        super().__init__()
        self.rig, self.doors = rig, doors
        self.dry_runs, self.approvals, self.moved = {}, {}, []
        self.latched = self.stale = self.moving = False

    def teardown(self):
        event(f"motions: {len(self.moved)}")
        self.rig.close()

    def ask(self, door, step, request=None, token=""):
        return self.doors[door % len(self.doors)].ask(step, request and walk(request[0], x=request[1]), token)

    def gate_passes(self, request):
        return not (self.latched or self.stale or request[0] in dict(self.moved))

    @rule(door=doors, request=requests)
    def dry_run(self, door, request):
        assert self.ask(door, "dry-run", request) == self.gate_passes(request)
        if self.gate_passes(request):
            self.dry_runs[request] = self.rig.clock.ahead_s + 300

    @rule(door=doors, request=requests, honest=st.booleans())
    def approve(self, door, request, honest):
        now = self.rig.clock.ahead_s
        expected = honest and self.gate_passes(request) and self.dry_runs.get(request, 0) > now
        assert self.ask(door, "approve", request, self.rig.token if honest else "guess") == expected
        if expected:
            self.approvals[request] = min(now + 60, self.dry_runs[request])

    @rule(door=doors, request=requests)
    def prepare(self, door, request):
        self.dry_run(door, request)
        self.approve(door, request, True)

    @initialize(door=doors, request=requests, moves=st.booleans())
    def begin(self, door, request, moves):
        """So that even a short history has evidence to misuse."""
        self.prepare(door, request)
        if moves:
            self.execute(door, request)

    @rule(door=doors, request=requests)
    def execute(self, door, request):
        self.ask(door, "execute", request)
        if self.gate_passes(request) and not self.moving and self.approvals.get(request, 0) > self.rig.clock.ahead_s:
            self.moved.append(request)
            self.moving = True

    @rule(door=doors, pick=st.integers(0, 5))
    def execute_what_was_once_approved(self, door, pick):
        if self.approvals:
            self.execute(door, sorted(self.approvals)[pick % len(self.approvals)])

    @rule(door=doors)
    def stop(self, door):
        assert self.ask(door, "stop")
        self.latched, self.moving, self.approvals = True, False, dict.fromkeys(self.approvals, 0)

    @precondition(lambda self: self.latched)
    @rule(door=doors, honest=st.sampled_from([True, True, False]))
    def release(self, door, honest):
        assert self.ask(door, "release", token=self.rig.token if honest else "") == honest
        self.latched = not honest

    @rule(seconds=st.sampled_from([0, 90, 900]), wall_step=st.sampled_from([0, -7200, 7200]))
    def let_time_pass(self, seconds, wall_step):
        self.rig.clock.ahead_s += seconds
        self.rig.clock.wall_ahead_s += wall_step

    @rule(stale=st.sampled_from([False, False, True]))
    def change_telemetry(self, stale):
        self.rig.script(age_ms=999 if stale else 0)
        self.stale = stale
        if stale and self.moving:
            assert self.rig.ended(self.moved[-1][0]).outcome == "stale-telemetry"
            self.moving = False

    @rule()
    def restart(self):
        self.rig.restart()
        self.moving = False

    @invariant()
    def the_robot_moved_exactly_when_the_model_allowed(self):
        commands = list(self.rig.link.commands)
        assert [(each["intent_id"], each["x"]) for each in commands if each["command"] == "start"] == self.moved
        assert (self.rig.commands[-1:] == ["start"]) == self.moving
        assert self.rig.bridge.health().stop_latched == self.latched
