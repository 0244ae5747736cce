"""A state machine of the ways in which a motion and a bridge can end. The bridge is a process that is really killed.

Its invariant: the robot is at rest within the stated time of any ending. Where no stop can reach the robot, the bridge
says so, and the robot is at rest as soon as one can. Each link brings a `Robot` that tells what the robot really does.
"""

import json
import multiprocessing
import os
import random
import time
from collections import Counter
from contextlib import closing

from aisle_bridge.intents.clock import Clock
from aisle_bridge.intents.links.mock import load_script
from aisle_bridge.intents.records import RequestInfo
from aisle_bridge.intents.refusals import BridgeError
from aisle_bridge.intents.settings import BridgeSettings, open_bridge
from intents.rig import OPERATOR, code, snapshot, wait_for, walk

STATED_S = 0.1
SLACK_S = 20.0 if "QEMU_LD_PREFIX" in os.environ else 3.0
"""For a loaded machine. Motions here never end by themselves, and benchmark/ measures the real times."""
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["intents.endings"])


class Robot:
    link, options = "", {}
    rests_without_bridge = True
    stops_can_fail = True

    def is_moving(self, ask):
        raise NotImplementedError

    def block_stops(self, blocked):
        raise NotImplementedError


class MockRobot(Robot):
    link, rests_without_bridge = "mock", False

    def __init__(self, folder):
        self._log, self.options = folder / "commands", {"mock_script": folder / "mock.yaml"}
        self._log.touch()
        self.block_stops(False)

    def is_moving(self, ask):
        return '"start"' in "".join(self._log.read_text().splitlines()[-1:])

    def block_stops(self, blocked):
        self.options["mock_script"].write_text("log: commands\n" + "fail: {stop: cable}" * blocked)


class SnapshotRobot(Robot):
    link = "snapshot"

    def __init__(self, folder):
        self._folder, self.options = folder, {"snapshot": folder / "snapshot", "outbox": folder / "outbox"}
        (folder / "snapshot").write_text(snapshot())

    def is_moving(self, ask):
        return json.loads((self._folder / "outbox").read_text())["action"] == "WALK"

    def block_stops(self, blocked):
        """Takes away the spare stop, and the names under which a new one is written."""
        (self._folder / ".outbox.stop").unlink(missing_ok=True)
        for name in (".outbox.new", ".outbox.watchdog"):
            (self._folder / name).mkdir() if blocked else (self._folder / name).rmdir()


def host(pipe, settings, wall_step_ms):
    """The bridge's process. It calls each function that it is sent, and closes the bridge when it is sent None."""
    Clock.wall_ms = lambda clock: time.time_ns() // 10**6 + wall_step_ms.value
    try:
        bridge = open_bridge(settings)
    except BridgeError as error:
        return pipe.send(error.code)
    with closing(bridge):
        bridge.activate()
        pipe.send("ok")
        while asked := pipe.recv():
            pipe.send(asked[0](bridge, *asked[1:]))


def request(bridge, step, intent=None):
    token = bridge.operator_token.secret.decode()
    if step in ("stop", "release"):
        return code(getattr(bridge, step)(OPERATOR, token if step == "release" else RequestInfo()))
    intent = intent.model_copy(update={"robot_id": bridge.profile.id})
    return code(getattr(bridge, step)(intent, RequestInfo(), *[token] * (step == "approve")))


def status(bridge):
    return bridge.health().status


def reload_script(bridge, options):
    if "mock_script" in options:
        bridge.link.script = load_script(options["mock_script"])


class Endings:
    def __init__(self, folder, robot, profile):
        self.robot, self.profile, self.state = robot, profile, folder / "state"
        self.wall_step_ms, self.done = PROCESSES.RawValue("q"), Counter()
        self.process = self.mode = None
        self.blocked = self.walking = self.stop_owed = self.needs_bridge = False
        self.void, self.spare = [], None
        self.start("control-gated")

    def run(self, seed, rounds):
        """Each round shuffles every rule, so that a short run still draws them all."""
        self.chance = chance = random.Random(seed)
        endings = [self.stop, self.time_out, self.terminate, self.kill, self.kill]
        try:
            for _ in range(rounds):
                for ending in chance.sample(endings, len(endings)):
                    self.walk(brief=ending == self.time_out)
                    before = [self.step_clock, *[self.block_stops] * (ending != self.time_out)]
                    after = [self.step_clock, self.restart, self.damage_ledger, self.unblock_stops, self.misuse]
                    for rule in [*self._some(before), ending, *self._some([*after, self.restart, self.kill])]:
                        if rule() is not False:
                            self.done[rule.__name__] += 1
                        self.check()
            self.walk(brief=True)
        finally:
            self.kill()
        return self.done

    def check(self):
        self.needs_bridge |= self.blocked  # the dead-man process ends with its bridge, even if its stop failed
        unreachable = self.blocked or (self.needs_bridge and self.mode != "control-gated")
        if self.walking:
            return
        if not (unreachable and self.stop_owed):
            wait_for(lambda: not self.robot.is_moving(self.ask), STATED_S + SLACK_S)
            self.stop_owed = False
        elif self.mode and self.robot.is_moving(self.ask):
            assert self.ask(status) in ("stop-undelivered", "stop-owed")
            assert self.ask(request, "release") != "ok"

    def walk(self, brief):
        self.unblock_stops()
        if self.mode != "control-gated":
            self.terminate()
            self.start("control-gated")
        self.check()
        wait_for(lambda: self.ask(request, "release") == "ok")
        self.misuse()
        intent, self.spare = walk(f"{self.done['walk']}", **{"duration_ms": 200} if brief else {}), None
        for each in (spare := walk(f"spare-{intent.intent_id}"), intent):
            wait_for(lambda each=each: self.ask(request, "dry_run", each) == "ok" or time.sleep(0.02))
            assert self.ask(request, "approve", each) == "ok"
        assert self.ask(request, "execute", intent) == "ok"
        if not brief:
            wait_for(lambda: self.robot.is_moving(self.ask))
        self.void.append(intent)
        self.walking, self.spare, self.needs_bridge = True, spare, not self.robot.rests_without_bridge
        self.done["walk"] += 1

    def misuse(self):
        """Tries the approvals that were used, or were given before a stop, a crash or damage."""
        for intent in self.void[-4:] if self.mode else ():
            self.ask(request, "execute", intent)
            assert not self.ask(is_commanded)

    def stop(self):
        self.ask(request, "stop")
        self._end(voids=True)

    def time_out(self):
        time.sleep(0.2)
        self._end(voids=False)
        wait_for(lambda: not self.ask(is_commanded), STATED_S + SLACK_S)

    def terminate(self):
        if not self.mode:
            return False
        self.pipe.send(None)
        self.process.join()
        assert self.process.exitcode == 0
        self.mode = None
        self._end(voids=False)

    def kill(self):
        if not self.mode:
            return False
        self.process.kill()
        self.process.join()
        self.mode = None
        self._end(voids=True)

    def restart(self):
        self.terminate()
        self.start(mode := self.chance.choice(["read-only", "control-gated"]))
        self.done[mode] += 1

    def damage_ledger(self):
        if self.mode:
            self.chance.choice([self.kill, self.terminate])()
        ledger, kind = self.state / "ledger.sqlite", self.chance.choice(["log", "empty", "page", "bit"])
        data = bytearray(ledger.read_bytes())
        if kind == "log" and (self.state / "ledger.sqlite-wal").exists():
            (self.state / "ledger.sqlite-wal").unlink()
        elif kind == "empty" or not data:
            ledger.write_bytes(b"")
        else:
            at = self.chance.randrange(len(data))
            data[at] ^= 1 << self.chance.randrange(8)
            if kind == "page":
                data[at // 4096 * 4096 : (at // 4096 + 1) * 4096] = bytes(4096)
            ledger.write_bytes(data)
        self._end(voids=True)

    def step_clock(self):
        self.wall_step_ms.value += self.chance.choice([-7_200_000, -10_000, 10_000])

    def block_stops(self):
        return self._set_blocked(True) if self.robot.stops_can_fail else False

    def unblock_stops(self):
        return self._set_blocked(False) if self.blocked else False

    def start(self, mode):
        robot, (self.pipe, theirs) = self.robot, PROCESSES.Pipe()
        settings = BridgeSettings(
            link=robot.link, mode=mode, state=self.state, profile=self.profile, options=robot.options
        )
        self.process = PROCESSES.Process(target=host, args=(theirs, settings, self.wall_step_ms))
        self.process.start()
        theirs.close()
        if (result := self.pipe.recv()) == "ok":
            self.mode = mode
            return
        self.process.join()
        if result == "bad-setting" and robot.link == "sdk":  # it has no read-only mode
            return
        assert result in ("ledger-damaged", "ledger-format")
        if mode == "control-gated" and not self.blocked:
            wait_for(lambda: not robot.is_moving(self.ask), STATED_S + SLACK_S)
        for file in self.state.glob("ledger.sqlite*"):
            file.unlink()
        self.start(mode)

    def ask(self, *call):
        """The result of a function of the bridge, or None if there is no bridge."""
        if self.mode:
            self.pipe.send(call)
            return self.pipe.recv()

    def _set_blocked(self, blocked):
        self.robot.block_stops(blocked)
        self.ask(reload_script, self.robot.options)
        self.blocked = blocked

    def _end(self, voids):
        self.stop_owed, self.walking = self.stop_owed or self.walking, False
        if voids and self.spare:
            self.void.append(self.spare)
            self.spare = None

    def _some(self, rules):
        return self.chance.sample(rules, self.chance.randint(0, min(4, len(rules))))


def is_commanded(bridge):
    return bridge.health().moving


def assert_every_rule_was_drawn(done, robot):
    rules = {
        "walk",
        "stop",
        "time_out",
        "terminate",
        "kill",
        "read-only",
        "control-gated",
        "damage_ledger",
        "step_clock",
    }
    assert rules | ({"block_stops"} if robot.stops_can_fail else set()) <= set(done)
