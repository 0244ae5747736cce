"""Nodes in other processes: ours, and a plain rclpy one."""

import copy
import random
import shutil
import signal
import sys
from pathlib import Path
from runpy import run_path

import pytest
from aisle_bridge.msg import RunStatus, Stamp, Watermark
from lockstep.rig import one_node, write_graph
from ros.rig import EMULATED, WAIT, Cell, embedded_digest, native_only

from aisle_bridge.ros.sim.turns.channels import TURNS
from aisle_bridge.runs.recording.reader import Recording

PLAIN = Path(__file__).with_name("plain_participant.py")
CODE = """
import os, pathlib, signal

class Arm(Participant):
    def __init__(self, mishap: str = ""): self.mishap = mishap
    def on_joint_state(self, state):
        if state.stamp.turn == 5: exec(self.mishap)
        self.send("joint_cmd", state.data + np.float32(0.125))

class Eye(Participant):
    echo = 0.0
    def on_echo(self, echo): self.echo = float(echo.data.sum())
    def on_start(self): self.kept = []
    def on_image(self, image):
        self.kept.append(image)  # The oldest is read long after its place in shared memory has been used again.
        seen = self.kept.pop(0) if len(self.kept) > 6 else image
        # Every other one is too large for a pipe.
        self.send("seen", np.full(image.seq % 2 * 999 + 1, seen.data.mean() / 255 + self.echo / 100))

class Hand(Participant):
    seen = 0.0
    def on_seen(self, seen): self.seen = float(seen.data[0])
    def on_oracle(self, oracle): self.seen += float(oracle.data[0]) / 10
    def on_state(self, state): self.send("cmd", state.data + self.seen / 10)

class Relay(Participant):
    def on_cmd(self, cmd): self.send("cmd", cmd.data)

class Log(Participant):
    def on_message(self, name, message):
        with (self.run.out / "log").open("a") as file: print(f"{name}{message.seq}", file=file)

class Tap(Participant):
    frames = 0
    def on_image(self, image):
        self.frames += 1
        (self.run.out / "tap").write_text(str(self.frames))
"""


def loop(folder, episode_s=0.5, **placements):
    """Images, the oracle, a forward chain and an episodic way back."""
    nodes = {
        "eye": {
            "inputs": {"image": "bridge/rgb_overhead", "echo": {"from": "relay/cmd", "episodic": True}},
            "outputs": ["seen"],
        },
        "hand": {
            "inputs": {"seen": "eye/seen", "state": "bridge/joint_state", "oracle": "bridge/oracle_state"},
            "outputs": ["cmd"],
            "verifier": True,
        },
        "relay": {"inputs": {"cmd": "hand/cmd"}, "outputs": ["cmd"]},
    } | ({"tap": {"inputs": {"image": "bridge/rgb_overhead"}}} if "tap" in placements else {})
    for name, node in nodes.items():
        node |= {"class": f"nodes.py:{name.title()}", "placement": placements.get(name, "embedded")}
    graph = {"nodes": nodes, "bridge": {"inputs": {"joint_cmd": "relay/cmd"}}, "episode_s": episode_s}
    return write_graph(folder, graph | {"watchdog": {"turn_s": 60}}, CODE)


@pytest.mark.parametrize(
    ("placement", "shared_memory"),
    [
        ("process", True),
        pytest.param("external", True, marks=native_only),
        pytest.param("process", False, marks=native_only),
    ],
)
def test_mixed_placement_gives_the_embedded_digest_in_each_epoch(cell, tmp_path, placement, shared_memory):
    graph = loop(tmp_path, eye=placement, hand=placement)
    for name in ("eye", "hand"):
        cell.participant(graph, name)
    cell.bridge(graph=graph, episodes=2, seed=4, shared_memory=shared_memory)
    wanted = embedded_digest(graph, episodes=2, seed=4)
    assert cell.summary()["digest"] == wanted
    first = cell.statuses[-1]
    assert bool(first.shared_memory) == shared_memory
    assert bool(first.pipes) == (shared_memory and placement == "process")
    assert all(map(cell.transition, ("deactivate", "cleanup", "configure", "activate")))
    assert cell.summary(after=first.turn_epoch)["digest"] == wanted


@native_only
def test_a_tap_hears_what_goes_through_the_pipes_once(cell, tmp_path):
    graph = one_node()
    graph["nodes"]["log"] = {"class": "nodes.py:Log", "inputs": {"a": "bridge/joint_state", "b": "arm/joint_cmd"}}
    path = write_graph(tmp_path, graph, CODE)
    cell.participant(path, "arm")
    tap = cell.participant(path, "log")
    cell.until(lambda: cell.node.count_subscribers(f"{cell.namespace}/sim_bridge/status") == 3)
    cell.bridge(graph=path, placement="process", out=tmp_path / "run", real_time_factor=0.2, exit_on_end=True)
    assert cell.summary()["digest"] == embedded_digest(path) and tap.wait(WAIT) == 0
    heard = (tmp_path / "run" / "log").read_text().split()
    assert sorted(heard) == sorted(f"{name}{seq}" for name in "ab" for seq in range(1, 21))


@native_only
def test_any_order_of_starting_delivers_turn_0(cell, tmp_path):
    graph = loop(tmp_path, 0.1, eye="external", hand="external", relay="external")
    wanted, rng = embedded_digest(graph), random.Random(0)
    for _ in range(4):
        each = Cell(cell.context, tmp_path)
        with each.undo:
            processes = []
            for name in rng.sample(["bridge", "eye", "hand", "relay"], 4):
                processes.append(
                    each.bridge_process(graph=graph) if name == "bridge" else each.participant(graph, name)
                )
                each.spin_for(rng.choice([0, 0, 0.1, 1]))
            assert [process.wait(WAIT) for process in processes] == [0] * 4
            assert recorded_digest(tmp_path) == wanted


def recorded_digest(folder):
    """Of the one run below a folder, which is then removed."""
    (out,) = folder.glob("out/*")
    digest = Recording(out).ending.digest
    shutil.rmtree(out)
    return digest


@pytest.mark.parametrize("number", [signal.SIGKILL] if EMULATED else [signal.SIGSTOP, signal.SIGKILL, 0])
def test_a_frozen_or_killed_tap_changes_nothing(cell, tmp_path, number):
    graph = loop(tmp_path, 3, tap="external")
    tap = cell.participant(graph, "tap")
    cell.until(lambda: cell.node.count_subscribers(f"{cell.namespace}/sim_bridge/status") == 2)
    cell.bridge(graph=graph, out=tmp_path / "run", real_time_factor=2.0, shared_memory=not number)
    cell.until((tmp_path / "run" / "tap").exists)
    tap.send_signal(number)
    assert cell.summary()["digest"] == embedded_digest(loop(tmp_path, 3))


@pytest.mark.parametrize(
    ("mishap", "code", "cause"),
    [
        ("1 / 0", "NODE_FAILED", "ZeroDivisionError"),
        pytest.param("os.kill(os.getpid(), signal.SIGKILL)", "WATCHDOG", "arm did not close", marks=native_only),
    ],
)
def test_a_participant_that_fails_or_dies_is_named(cell, tmp_path, mishap, code, cause):
    graph = one_node(watchdog={"turn_s": 3})
    graph["nodes"]["arm"] |= {"placement": "process", "params": {"mishap": mishap}}
    arm = cell.participant(path := write_graph(tmp_path, graph, CODE), "arm")
    cell.bridge(graph=path)
    error = cell.summary()["error"]
    assert (error["code"], error["node"], error["turn"]) == (code, "arm", 5) and cause in error["message"]
    assert arm.wait(WAIT) != 0


@native_only
def test_a_participant_with_another_graph_or_none_at_all_is_named(cell, tmp_path):
    graph = write_graph(tmp_path, one_node(watchdog={"start_s": 0.5}), CODE)
    cell.bridge(graph=graph, placement="external")
    assert "arm did not join within 0.5 s" in cell.summary()["error"]["message"]
    other = Cell(cell.context, tmp_path)
    with other.undo:
        (tmp_path / "copy").mkdir()
        other.participant(write_graph(tmp_path / "copy", one_node(episode_s=9), CODE), "arm")
        other.bridge(graph=write_graph(tmp_path, one_node(), CODE), placement="external")
        assert other.summary()["error"].items() >= {"code": "TURN_PLAN_STALE", "node": "arm"}.items()


def test_a_plain_rclpy_program_gives_the_digest_of_the_class(cell, tmp_path):
    graph = write_graph(tmp_path, one_node(), CODE)
    arm = cell.start([sys.executable, PLAIN])
    cell.bridge(graph=graph, placement="external", exit_on_end=True, episodes=2)
    assert cell.summary()["digest"] == embedded_digest(graph, episodes=2)
    assert arm.wait(WAIT) == 0


def edited(edit):
    def breach(mark):
        mark = copy.deepcopy(mark)
        edit(mark)
        return [mark]

    return breach


BREACHES = {
    "WATCHDOG": lambda mark: [],
    "UNSTAMPED": edited(lambda mark: setattr(mark.stamp, "turn_epoch", 0)),
    "WRONG_EPOCH": edited(lambda mark: setattr(mark.stamp, "turn_epoch", 1)),
    "STALE_TURN": edited(lambda mark: setattr(mark.stamp, "turn_id", 4)),
    "FUTURE_TURN": edited(lambda mark: setattr(mark.stamp, "turn_id", 6)),
    "UNKNOWN_SENDER": edited(lambda mark: setattr(mark, "sender", "episodes")),
    "BAD_PAYLOAD": edited(lambda mark: setattr(mark.payloads[0], "dtype", "object")),
    "NODE_FAILED": lambda mark: [Watermark(kind=Watermark.FAULT, stamp=mark.stamp, sender="arm", note="no map")],
}


@pytest.mark.parametrize("code", BREACHES)
def test_a_breach_on_the_wire_fails_with_no_step(cell, tmp_path, code):
    graph = write_graph(tmp_path, one_node(watchdog={"turn_s": 2 if code == "WATCHDOG" else 60}), CODE)
    run_path(str(PLAIN))["Arm"](cell.node, BREACHES[code])
    cell.bridge(graph=graph, placement="external")
    summary = cell.summary()
    assert summary["error"].items() >= {"code": code, "node": "arm", "turn": 5}.items()
    assert summary["sim_s"] == 0.04


def test_a_second_watermark_fails_with_no_step(cell, tmp_path):
    graph = one_node(watchdog={"turn_s": 60})
    graph["nodes"]["mute"] = {"placement": "external", "inputs": {"cmd": "arm/joint_cmd"}, "outputs": ["grip"]}
    graph["nodes"]["arm"]["placement"] = "external"
    graph["bridge"]["inputs"]["gripper_cmd"] = "mute/grip"
    cell.bridge(graph=write_graph(tmp_path, graph, CODE))
    epoch = cell.status(RunStatus.STARTING).turn_epoch
    arm, mute = (cell.node.create_publisher(Watermark, f"sim_bridge/nodes/{name}", TURNS) for name in ("arm", "mute"))
    stamp = Stamp(turn_epoch=epoch)
    arm.publish(Watermark(kind=Watermark.READY, stamp=stamp, sender="arm"))
    mute.publish(Watermark(kind=Watermark.READY, stamp=stamp, sender="mute"))
    cell.status(RunStatus.RUNNING)
    for _ in range(2):
        arm.publish(Watermark(stamp=stamp, sender="arm", closed_outputs=["joint_cmd"], emitted_counts=[0]))
    summary = cell.summary()
    assert summary["error"].items() >= {"code": "DUPLICATE_WATERMARK", "node": "arm", "turn": 0}.items()
    assert summary["turns"] == 1
