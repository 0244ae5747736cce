"""sim.launch.py through the `ros2` command, with Genesis."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from intents.manual import blocks, started
from intents.rig import wait_for
from lockstep.rig import one_node, write_graph
from rclpy.utilities import get_rmw_implementation_identifier

from aisle_bridge.files import YamlFile
from aisle_bridge.runs.embedded import run_graph
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.runs.recording.reader import Recording

pytestmark = pytest.mark.skipif(not shutil.which("ros2"), reason="the rclpy wheels have no launch or ros2 command")
LAUNCH = "ros2 launch aisle_bridge sim.launch.py"
ARM = """
import os, signal
class Arm(Participant):
    def __init__(self, mishap: str = ""): self.mishap = mishap
    def on_joint_state(self, state):
        if state.stamp.turn == 5: exec(self.mishap)
        self.send("joint_cmd", state.data + np.float32(0.125))
"""


def launch(command, folder):
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, timeout=400)


def digest_of(command, folder):
    done = launch(f"{command.strip()} out:=run", folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return Recording(folder / "run").ending.digest


@pytest.fixture(scope="module")
def demo_digest():
    return run_graph(DEMO_GRAPH)["digest"]


@pytest.mark.parametrize("more", ["", " shared_memory:=false"])
def test_the_demo_as_processes_has_the_embedded_digest(tmp_path, demo_digest, more):
    assert digest_of(blocks("guides/ros.md")[0].strip() + more, tmp_path) == demo_digest
    assert (tmp_path / "run" / "video.mp4").stat().st_size > 10_000


def test_the_demo_over_a_slow_and_lossy_wire_has_the_embedded_digest(tmp_path, demo_digest):
    isolated = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    if "cyclonedds" not in get_rmw_implementation_identifier():
        pytest.skip("the two hosts are configured for Cyclone DDS")
    if subprocess.run([*isolated, "ip", "tuntap", "add", "mode", "tun"], capture_output=True).returncode:
        pytest.skip("two hosts need network namespaces, `ip` and /dev/net/tun, and one is missing")
    graph, far = YamlFile(DEMO_GRAPH).data, ["perception", "guard"]
    for name in far:
        graph["nodes"][name]["placement"] = "external"
    graph["nodes"]["planner"]["placement"] = "process"
    (path := tmp_path / "graph.yaml").write_text(json.dumps(graph))
    command = [*isolated, sys.executable, Path(__file__).with_name("two_hosts.py"), path, tmp_path / "run", *far]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=550)
    assert done.returncode == 0, done.stdout + done.stderr
    passed, dropped = map(int, done.stdout.splitlines()[-1].split())
    assert passed > 5000 and dropped > 0.04 * passed
    assert Recording(tmp_path / "run").ending.digest == demo_digest


@pytest.mark.parametrize(
    ("mishap", "cause"),
    [
        ("os.kill(os.getpid(), signal.SIGKILL)", "participant arm ended"),
        ("1 / 0", "ZeroDivisionError"),
        ("time.sleep(999)", "arm did not close"),
    ],
)
def test_a_participant_that_dies_or_hangs_fails_the_launch_by_name(tmp_path, mishap, cause):
    graph = one_node(watchdog={"turn_s": 3})
    graph["nodes"]["arm"] |= {"placement": "process", "params": {"mishap": mishap}}
    done = launch(f"{LAUNCH} graph:={write_graph(tmp_path, graph, ARM)} engine:=mujoco out:=run", tmp_path)
    assert done.returncode == 1 and cause in done.stdout + done.stderr
    recording = Recording(tmp_path / "run")
    assert recording.status == "failed" and cause in recording.ending.cause


def test_a_stack_needs_no_graph_and_runs_in_the_current_folder_on_the_chosen_engine(tmp_path):
    (tmp_path / "sway.py").write_text(blocks("guides/ros-stack.md", "python")[0])
    stack = "python3 sway.py --ros-args -p use_sim_time:=true"
    digest = digest_of(f"{LAUNCH} engine:=mujoco episode_s:=2 stack:='{stack}'", tmp_path)
    (tmp_path / "graph.yaml").write_text(json.dumps({"episode_s": 2, "nodes": {"stack": {"stack": stack}}}))
    assert digest == run_graph(tmp_path / "graph.yaml", engine="mujoco")["digest"]


def test_a_bad_graph_fails_the_launch_with_its_line(tmp_path):
    done = launch(f"{LAUNCH} graph:={write_graph(tmp_path, one_node(inputs=['joint_stat']), ARM)}", tmp_path)
    assert done.returncode == 1 and "did you mean 'joint_state'" in done.stdout + done.stderr


def test_ctrl_c_leaves_no_process_and_a_readable_recording(tmp_path):
    with started(
        f"{LAUNCH} graph:=demo placement:=process episodes:=1000 out:=run", tmp_path, "process started"
    ) as run:
        wait_for(lambda: "Turn 0 is open" in (tmp_path / "server.log").read_text(), 300)
        children = psutil.Process(run.pid).children(recursive=True)
    assert len(children) >= 9 and not psutil.wait_procs(children, 20)[1]
    assert Recording(tmp_path / "run").status in ("interrupted", "failed")
