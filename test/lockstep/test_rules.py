"""Each mistake in a graph file is reported with its code, on the line marked `#!`."""

import json

import pytest
from typer.testing import CliRunner

from aisle_bridge.cli.main import app
from lockstep.rig import write_graph

CODE = """
class Any(Participant):
    def __init__(self, gain: float = 1.0): pass
    def on_message(self, name, message): pass

class Deaf(Participant): pass
"""
VALID = """\
nodes:
  plan:
    class: nodes.py:Any
    params: {gain: 2}
    inputs:
      state: bridge/joint_state
      echo: {from: arm/cmd, episodic: true}
    outputs: [goal]
  arm:
    class: nodes.py:Any
    inputs:
      goal: plan/goal
    outputs: [cmd]
  log:
    class: nodes.py:Any
    inputs: {cmd: arm/cmd}
bridge:
  inputs:
    joint_cmd: arm/cmd
"""
MISTAKES = [
    ("CLOCK_CYCLE", "{from: arm/cmd, episodic: true}", "arm/cmd #!", "wait for each other"),
    (
        "EPISODIC_NOT_A_BACK_EDGE",
        "goal: plan/goal",
        "goal: plan/goal\n      old: {from: plan/goal, episodic: true} #!",
        "drop `episodic`",
    ),
    ("ORACLE_LEAK", "bridge/joint_state", "bridge/oracle_state #!", "verifier: true"),
    ("PERCEPTION_RUNG", "bridge/joint_state", "bridge/seg_overhead #!", "perception: L1"),
    ("UNKNOWN_PORT", "bridge/joint_state", "bridge/joint_states #!", "did you mean 'joint_state'"),
    ("UNKNOWN_PORT", "joint_cmd: arm/cmd", "joint_cmds: arm/cmd #!", "did you mean 'joint_cmd'"),
    ("UNKNOWN_NODE", "plan/goal", "plann/goal #!", "did you mean 'plan'"),
    ("CLOCK_PATH_INCOMPLETE", "[goal]", "[goal, spare] #!", "nothing consumes plan/spare"),
    ("CLOCK_SOURCE_INVALID", "joint_cmd: arm/cmd", "joint_cmd: {from: arm/cmd, episodic: true} #!", "in the same turn"),
    ("CLOCK_SOURCE_INVALID", "joint_cmd: arm/cmd", "episode_result: arm/cmd #!", "verifier"),
    ("DUPLICATE_PORT", "[goal]", "[goal, goal] #!", "twice"),
    ("RESERVED_NAME", "  log:", "  episodes: #!", "built-in"),
    ("NODE_KIND", "  log:\n    class: nodes.py:Any", "  log: #!", "needs a `class`"),
    (
        "NO_HANDLER",
        "nodes.py:Any\n    inputs: {cmd: arm/cmd}",
        "nodes.py:Deaf\n    inputs: {cmd: arm/cmd} #!",
        "on_cmd",
    ),
    ("BAD_CLASS", "nodes.py:Any\n    inputs: {", "nodes.py:Anny #!\n    inputs: {", "did you mean 'Any'"),
    ("BAD_CLASS", "nodes.py:Any\n    inputs: {", "gone.py:Any #!\n    inputs: {", "there is no file"),
    ("INVALID_VALUE", "{gain: 2}", "{gain: high} #!", "number"),
    ("INVALID_VALUE", "{gain: 2}", "{gian: 2} #!", "did you mean 'gain'"),
    ("INVALID_VALUE", "nodes:", "perception: '' #!\nnodes:", "L0"),
    ("INVALID_VALUE", "    outputs: [cmd]", "    output: [cmd] #!", "did you mean 'outputs'"),
    ("UNKNOWN_SCENE", "nodes:", "scene: dsk #!\nnodes:", "desk"),
    ("UNREADABLE", "joint_cmd: arm/cmd", "joint_cmd: arm/cmd\n    joint_cmd: plan/goal #!", "duplicate key"),
]


def check(folder, text):
    result = CliRunner().invoke(app, ["check", str(write_graph(folder, text, CODE)), "--json"])
    return result.exit_code, json.loads(result.stdout)


def test_a_valid_graph_is_sorted_into_participants_and_taps(tmp_path):
    assert check(tmp_path, VALID) == (
        0,
        {"ok": True, "participants": ["episodes", "plan", "arm"], "taps": ["log"], "ignored": []},
    )


@pytest.mark.parametrize(("code", "old", "new", "hint"), MISTAKES, ids=[f"{each[0]}: {each[3]}" for each in MISTAKES])
def test_a_mistake_is_placed_and_explained(tmp_path, code, old, new, hint):
    text = VALID.replace(old, new)
    status, report = check(tmp_path, text)
    (problem,) = report["error"]["problems"]
    assert (status, problem["code"]) == (1, code)
    assert hint in problem["message"]
    # A cycle can be opened at either of its edges.
    assert "#!" in (line := text.splitlines()[problem["line"] - 1]) or (code, line.strip()) == (
        "CLOCK_CYCLE",
        "goal: plan/goal",
    )


def test_a_refusal_must_reach_the_node_that_asked(tmp_path):
    text = VALID.replace("goal: plan/goal", "reset: plan/goal").replace("[cmd]", "[cmd, reset_refused]")
    assert [each["code"] for each in check(tmp_path, text)[1]["error"]["problems"]] == ["REFUSAL_UNROUTED"]
