import re
import subprocess
import sys

from runs.rig import aisle, project

USERS_TESTS = """
def test_a_seed_that_succeeds(run_graph):
    assert run_graph("graph.yaml", seed=1)["successes"] == 1

def test_a_seed_that_fails(run_graph):
    assert run_graph("graph.yaml", seed=3)["successes"] == 1

def test_a_fault_cannot_be_overlooked(run_graph):
    run_graph("bad/graph.yaml")
"""


def test_a_users_test_runs_a_graph_and_a_failure_says_how_to_replay_it(tmp_path, kinematic):
    project(tmp_path)
    project(tmp_path / "bad", quirk="raise")
    (tmp_path / "test_user.py").write_text(USERS_TESTS)
    only_ours = [f"-pno:{name}" for name in ("hypothesispytest", "schemathesis", "xdist", "anyio")]
    command = [sys.executable, "-m", "pytest", *only_ours, tmp_path, "--basetemp", tmp_path / "temp"]
    output = subprocess.run(command, cwd=tmp_path / "bad", capture_output=True, text=True, timeout=120).stdout

    assert "2 failed, 1 passed" in output
    assert "NODE_FAILED in turn 20 at pilot" in output
    replays = [aisle("replay", run) for run in re.findall(r"aisle replay (\S+)", output)]
    assert [(replay["ok"], replay["status"]) for replay in replays] == [(True, "finished"), (True, "failed")]
