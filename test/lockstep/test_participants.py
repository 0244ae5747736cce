"""Users' classes in an embedded run, on the engine double."""

import json
import sys

import numpy as np
import pytest

from aisle_bridge.lockstep.messages import Picture, Stamp, Watermark
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import run_on
from aisle_bridge.runs.runtime.taps import Tap
from lockstep.rig import HOME, load_on_double, one_node, run, write_graph


def notes(folder):
    """What the classes in this folder have put in their module's NOTES."""
    return next(
        module for module in list(sys.modules.values()) if getattr(module, "__file__", "") == str(folder / "nodes.py")
    ).NOTES


def in_turn_5(statement):
    return f"""
class Arm(Participant):
    def on_joint_state(self, state):
        if state.stamp.turn == 5:
            {statement}
    def on_turn(self):
        if self.time == 0 and not hasattr(self, "begun"):
            self.begun = self.send("reset", [0, 0], request_id="first")
"""


@pytest.mark.parametrize(
    ("statement", "code", "port", "cause"),
    [
        ("self.send('joint_cmd', HOME[:7])", "BAD_COMMAND", "joint_cmd", "takes 9 value(s)"),
        ("self.send('joint_cmd', [np.nan] * 9)", "BAD_COMMAND", "joint_cmd", "NaN"),
        ("self.send('joint_cmd', [1e300] * 9)", "BAD_COMMAND", "joint_cmd", "infinity"),
        ("self.send('joint_cmd', [np.nan] * 9); self.send('joint_cmd', HOME)", "BAD_COMMAND", "joint_cmd", "NaN"),
        ("self.send('joint_cmd', HOME); self.send('gripper_cmd', [1.01])", "BAD_COMMAND", "gripper_cmd", "[0, 1]"),
        ("self.send('joint_cmd', HOME, env_id=1)", "BAD_ENV", "joint_cmd", "envs 0 to 0"),
        ("self.send('joint_cmd', 'up')", "BAD_PAYLOAD", "joint_cmd", "must be numbers"),
        ("self.send('joint_cmd', HOME, why=object())", "BAD_PAYLOAD", "joint_cmd", "JSON"),
        ("self.send('joint_command', HOME)", "UNKNOWN_PORT", "joint_command", "did you mean 'joint_cmd'"),
        ("self.send('reset', [1, 0])", "BAD_RESET", "reset", "request_id"),
        ("self.send('reset', [1, 2], request_id='a')", "BAD_RESET", "reset", "mode 2"),
        ("self.send('reset', [-1, 0], request_id='a')", "BAD_RESET", "reset", "seed"),
        ("[self.send('reset', [1, 0], request_id=name) for name in 'ab']", "BAD_RESET", "reset", "twice"),
        ("1 / 0", "NODE_FAILED", "joint_state", "ZeroDivisionError"),
        ("raise SystemExit", "NODE_FAILED", "joint_state", "SystemExit"),
        ("state.data[0] = 1", "NODE_FAILED", "joint_state", "read-only"),
        ("time.sleep(60)", "WATCHDOG", None, "arm did not close the turn within 1 s"),
    ],
)
def test_a_bad_turn_ends_the_run_with_no_step(tmp_path, statement, code, port, cause):
    graph = one_node(
        outputs=("gripper_cmd", "joint_cmd", "reset"), watchdog={"turn_s": 1} if code == "WATCHDOG" else {}
    )
    summary, loaded = run(tmp_path, graph, in_turn_5(statement))
    error = summary["error"]
    assert (summary["ok"], error["code"], error["node"], error["port"], error["turn"]) == (False, code, "arm", port, 5)
    assert cause in error["message"]
    assert loaded.scene.physics.steps == 4


def test_the_last_command_wins_and_the_rest_are_counted_until_a_reset(tmp_path):
    code = """
NOTES = []
class Arm(Participant):
    def on_joint_state(self, state):
        NOTES.append((state.meta["dropped"], float(state.data[0])))
        for target in (3, 2, 1):
            self.send("joint_cmd", [target, *HOME[1:]])
"""
    run(tmp_path, one_node(episode_s=0.03), code, episodes=2)
    assert notes(tmp_path) == [(0, 0), (2, pytest.approx(0.1)), (4, pytest.approx(0.19))] * 2


def test_the_gripper_overrides_the_fingers_and_targets_persist(tmp_path):
    code = (
        in_turn_5("self.send('gripper_cmd', [1]); self.send('joint_cmd', [1] * 9)")
        + "        if self.time > 2: self.shutdown()"
    )
    summary, loaded = run(tmp_path, one_node(outputs=("gripper_cmd", "joint_cmd", "reset")), code)
    assert np.allclose(loaded.scene.read("joint_state"), [1] * 7 + [0, 0], atol=1e-5)
    assert loaded.scene.physics.steps == round(summary["sim_s"] * 100) == 201


def test_ports_keep_their_rates_and_a_reset_restarts_them(tmp_path):
    code = """
NOTES = {}
class Arm(Participant):
    def on_message(self, name, message):
        NOTES.setdefault(name, []).append((message.stamp.turn, message.seq))
"""
    inputs = ("poses", "reset_done", "rgb_wrist", "joint_state")
    summary, _ = run(tmp_path, one_node(inputs, episode_s=0.11), code, episodes=2)
    turns = {name: [turn for turn, _ in found] for name, found in notes(tmp_path).items()}
    assert turns == {
        "reset_done": [1, 13],
        "poses": [1, 8, 13, 20],
        "rgb_wrist": [2, 5, 8, 11, 14, 17, 20, 23],
        "joint_state": [*range(2, 13), *range(14, 25)],
    }
    assert all([seq for _, seq in found] == list(range(1, len(found) + 1)) for found in notes(tmp_path).values())
    assert summary["frames"] == {"rgb_wrist": 8}


def test_reset_done_is_handled_before_the_inputs_whose_names_sort_first(tmp_path):
    code = """
class Arm(Participant):
    def on_reset_done(self, done):
        self.plan = []
    def on_poses(self, poses):
        self.plan.append(poses)
"""
    assert run(tmp_path, one_node(["poses", "reset_done"]), code, episodes=2)[0]["ok"]


@pytest.mark.parametrize("habit", ["1 / 0", "time.sleep(0.01)", "self.send('x')"])
def test_a_tap_changes_nothing(tmp_path, habit):
    code = f"""
class Arm(Participant):
    def on_joint_state(self, state):
        self.send("joint_cmd", state.data + 0.1)
class Tap(Participant):
    def on_state(self, state):
        {habit}
"""
    graph = one_node()
    alone, _ = run(tmp_path, graph, code)
    graph["nodes"]["tap"] = {"class": "nodes.py:Tap", "inputs": {"state": "bridge/joint_state"}}
    tapped, _ = run(tmp_path, graph, code)
    assert tapped["ok"] and tapped["digest"] == alone["digest"]


def test_the_digest_covers_images(tmp_path):
    code = "class Arm(Participant):\n    def on_rgb_wrist(self, image): pass"
    first, loaded = run(tmp_path, one_node(["rgb_wrist"]), code)
    assert run_on(loaded, RunSettings())["digest"] == first["digest"]
    render = loaded.scene.physics.render
    loaded.scene.physics.render = lambda *pose, **kinds: (frame := render(*pose, **kinds))._replace(rgb=frame.rgb + 1)
    assert run_on(loaded, RunSettings())["digest"] != first["digest"]


def test_a_simulator_exception_is_never_caught(tmp_path):
    loaded = load_on_double(write_graph(tmp_path, one_node(()), "class Arm(Participant): pass"))
    loaded.scene.physics.step = lambda: 1 / 0
    with pytest.raises(ZeroDivisionError):
        run_on(loaded, RunSettings())


def test_a_pinned_environment_must_match(tmp_path):
    code = "class Arm(Participant): pass"
    found = json.loads(load_on_double(write_graph(tmp_path, one_node(()), code)).info)["env_hash"]
    assert run(tmp_path, one_node((), env_hash=found), code)[0]["ok"]
    with pytest.raises(Exception, match=f"pins env_hash {found}"):
        run(tmp_path, one_node((), env_hash=found, episode_s=1), code)


def test_home_is_where_a_reset_leaves_the_arm(tmp_path):
    _, loaded = run(tmp_path, one_node(()), "class Arm(Participant): pass")
    assert np.allclose(loaded.scene.read("joint_state"), HOME)


def test_a_tap_does_not_make_a_turn_wait_for_its_pictures(tmp_path):
    graph = one_node()
    graph["nodes"]["film"] = {"class": "nodes.py:Film", "inputs": {"image": "bridge/rgb_wrist"}}
    code = "class Arm(Participant):\n def on_joint_state(self, _): pass\n"
    code += "class Film(Participant):\n def on_image(self, _): pass"
    loaded, reads = load_on_double(write_graph(tmp_path, graph, code)), []
    tap = Tap(loaded.project, "film", loaded.info, RunSettings())
    for turn in range(1, 6):
        drawing = loaded.scene.draw(["rgb_wrist"], 0)
        stamp = Stamp(1, turn, 0)
        picture = Picture.of(stamp, "rgb_wrist", turn, 0, lambda: reads.append(turn) or drawing(), "")  # noqa: B023
        tap.offer(Watermark(stamp, "bridge", ("rgb_wrist",), (1,), (picture,)))
    tap.stop()
    assert reads == [1]
