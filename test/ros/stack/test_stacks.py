"""Ordinary rclpy nodes as a graph's stack, over real DDS, on the engine double."""

import gc
import json
import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import rclpy
from ament_index_python import get_packages_with_prefixes
from intents.manual import blocks
from intents.rig import wait_for
from intents.ros_rig import ros_context
from lockstep.rig import HOME, load_on_double, write_graph
from rclpy.utilities import get_rmw_implementation_identifier
from ros.loopback import RECEIVE_BUFFER, reserve_domain
from ros.rig import EMULATED, Cell, native_only
from std_msgs.msg import Empty

from aisle_bridge.files import FileError
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.compare.determinism import check_determinism
from aisle_bridge.runs.embedded import run_on
from aisle_bridge.runs.recording.reader import Recording

NODES = f"{sys.executable} {Path(__file__).with_name('nodes.py')}"
needs_an_engine = pytest.mark.skipif(EMULATED, reason="under emulation there is no engine but the double")
on_fast_dds = pytest.mark.skipif("fastrtps" not in get_rmw_implementation_identifier(), reason="this is not Fast DDS")


def stack_graph(folder, stack, episode_s=0.4, **more):
    return write_graph(folder, {"nodes": {"team": {"stack": stack}}, "episode_s": episode_s} | more)


def run_stack(folder, stack, episodes=1, viewers=(), **more):
    """The summary, the scene as the run left it, and what the nodes noted."""
    loaded = load_on_double(stack_graph(folder, stack, **more))
    (notes := folder / "notes.jsonl").write_text("")
    gc.disable()
    try:
        shown = [lambda *_, view=view: view(loaded.scene) for view in viewers]
        summary = run_on(loaded, RunSettings(episodes=episodes), viewers=shown)
        # Cyclone DDS aborts in a process that has piled up 1,024 files.
        assert not [each for each in Path("/proc/self/fd").iterdir() if each.resolve().name == "syscall"]
    finally:
        gc.enable()
    wait_for(lambda: not survivors(folder), 30 if EMULATED else 0)  # qemu lets no process adopt orphans
    return summary, loaded.scene, [json.loads(line) for line in notes.read_text().splitlines()]


def survivors(folder):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


def test_a_timer_pipeline_that_stalls_skips_no_cycle_and_repeats_also_under_sim_bridge(tmp_path, cell):
    summary, scene, notes = run_stack(tmp_path, f"{NODES} estimator & LATE_S=2 {NODES} controller")
    assert summary["ok"] and summary["stack"]["attestable"] and not summary["attesting"], summary
    assert [(note["cycle"], note["estimates"]) for note in notes] == [(n / 100, n) for n in range(2, 41, 2)]
    joints = scene.read("joint_state")[0]
    assert joints[0] > 0.2 and joints[1:] == pytest.approx(HOME[1:])

    remap = f"--ros-args -r __ns:={cell.namespace}"
    cell.bridge(stack=f"cd {tmp_path}; {NODES} estimator {remap} & {NODES} controller {remap}", episode_s=0.4)
    assert cell.summary()["digest"] == summary["digest"]


@on_fast_dds
def test_no_cycle_is_lost_when_processes_meet_late(tmp_path):
    _, _, notes = run_stack(tmp_path, f"{NODES} estimator & {NODES} pause controller", episode_s=0.1)
    assert [note["estimates"] for note in notes] == [2, 4, 6, 8, 10]


@on_fast_dds
@native_only
def test_no_cycle_is_lost_under_a_bridge_that_has_had_many_topics(tmp_path, monkeypatch):
    with ExitStack() as held:
        monkeypatch.setenv("ROS_DOMAIN_ID", str(reserve_domain(held)))  # where no other test has left a node
        cell = Cell(held.enter_context(ros_context()), tmp_path)
        held.enter_context(cell.undo)
        for _ in range(20):
            gone = rclpy.create_node("gone", context=cell.context)
            for number in range(150):
                gone.create_subscription(Empty, f"gone_{number}", print, 1)
            gone.destroy_node()
        cell.bridge(stack=f"cd {tmp_path}; {NODES} controller --ros-args -r __ns:={cell.namespace}", episode_s=0.1)
        summary = cell.summary()
    assert summary["stack"]["attestable"], summary
    assert summary["digest"] == run_stack(tmp_path, f"{NODES} controller", episode_s=0.1)[0]["digest"]


def test_images_and_a_trajectory_and_no_true_poses_beyond_the_rung(tmp_path):
    if not EMULATED and int(Path("/proc/sys/net/core/rmem_max").read_text()) < RECEIVE_BUFFER:
        pytest.skip(f"an image fits in a socket's buffer only with net.core.rmem_max at {RECEIVE_BUFFER} or more")
    targets = []
    summary, _, notes = run_stack(
        tmp_path,
        f"{NODES} watcher planner",
        perception="L2",
        viewers=[lambda scene: targets.append(scene.physics.targets[0, 0])],
    )
    assert summary["ok"] and not summary["stack"]["notes"], summary
    steps = [1, *(step for step in range(2, 41) if step * 3 // 10 > (step - 1) * 3 // 10)]
    assert [note for note in notes if "image" in note] == [{"image": n * 10**7, "size": 640 * 480 * 3} for n in steps]
    assert {note["width"] for note in notes if "width" in note} == {640}
    assert {frame for note in notes for frame in note.get("frames", ())} == {"hand"}
    assert targets[1:42:5] == pytest.approx([0, 0.1, 0.2, 0.15, 0.1, 0.25, 0.4, 0.4], abs=1e-6)


def test_a_remapped_stamped_twist_drives_until_it_times_out(tmp_path):
    stack = {"command": f"{NODES} rover", "remap": {"cmd_vel": "base/drive"}, "cmd_vel_timeout_s": 0.2}
    summary, scene, _ = run_stack(tmp_path, stack, scene="mobile")
    assert summary["ok"], summary
    assert scene.read("base_pose")[0] == pytest.approx([-0.5 * 0.2, 0, 0], abs=1e-6)


def test_goals_are_served_one_after_another_in_simulated_time(tmp_path):
    pytest.importorskip("control_msgs", reason="the rclpy wheels have no control_msgs")
    summary, scene, (moved, refused, gripped) = run_stack(tmp_path, f"{NODES} mover", episode_s=2)
    assert summary["ok"], summary
    assert [moved["status"], refused["status"], gripped["status"]] == [4, 6, 4]
    assert 0.3 < moved["at"] == refused["at"] < gripped["at"]
    assert "did you mean 'joint1'" in refused["result"] and "reached_goal=True" in gripped["result"]
    assert scene.read("joint_state")[0, [0, 7, 8]] == pytest.approx([0.4, 0.01, 0.01], abs=1e-4)


def test_stock_ros2_control_takes_goals_in_a_row_and_repeats(tmp_path):
    if "joint_state_topic_hardware_interface" not in get_packages_with_prefixes():
        pytest.skip("ros2_control's topic-based hardware is not installed")
    command = f"ros2 launch {Path(__file__).with_name('control.launch.py')}"
    (first, scene, notes), (second, _, again) = (run_stack(tmp_path, command, episode_s=3.8) for _ in range(2))
    assert first["ok"] and first["stack"] == second["stack"] and not first["stack"]["notes"], first
    assert [note["status"] for note in notes] == [4, 4] and 1003 < notes[1]["at"] < 1003.8
    assert (first["digest"], notes) == (second["digest"], again)
    assert scene.read("joint_state")[0, 0] == pytest.approx(-0.25, abs=0.1)


def test_the_hardware_gets_no_state_before_its_description_has_been_read(tmp_path):
    summary, _, notes = run_stack(tmp_path, f"{NODES} spawner & {NODES} estimator", episode_s=0.1)
    assert summary["ok"] and notes == [{"position": HOME[0], "has_effort": False}], summary


@needs_an_engine
def test_the_manuals_example_attests_by_running_again(tmp_path):
    page = "guides/ros-stack.md"
    (tmp_path / "sway.py").write_text(blocks(page, "python")[0])
    (tmp_path / "graph.yaml").write_text(blocks(page, "yaml")[0])
    script = f"{blocks(page)[0].strip()} --json > checked.json"
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, check=True, timeout=300)
    assert json.loads((tmp_path / "checked.json").read_text())["attesting"]


@needs_an_engine
def test_a_campaigns_seed_is_the_fixtures_run_and_is_repeated(tmp_path, run_graph):
    graph = stack_graph(tmp_path, f"{NODES} estimator controller", 0.1)
    command = ["aisle", "campaign", graph, "--seeds=1", "--engine=mujoco", "--min-success=0", "--keep=all", "--out=all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "Running 1 seed(s) again" in done.stdout + done.stderr, done
    (kept,) = (tmp_path / "all").rglob("stack.log")
    assert Recording(kept.parent).ending.digest == run_graph(graph, seed=1, engine="mujoco")["digest"]


def test_runs_that_differ_are_named_by_their_first_topic_and_turn(tmp_path):
    loaded = load_on_double(stack_graph(tmp_path, f"{NODES} gambler", 0.1))
    outcome = check_determinism(loaded, RunSettings(out=tmp_path / "check"))
    assert not outcome["attesting"] and "on /joint_commands in turn 6." in outcome["explanation"], outcome


@pytest.mark.parametrize("restart", [False, True])
def test_a_stack_lives_on_between_episodes_unless_it_is_restarted(tmp_path, restart):
    stack = {"command": f"{NODES} estimator controller", "restart": restart}
    summary, _, notes = run_stack(tmp_path, stack, episodes=2, episode_s=0.1)
    assert summary["ok"] and summary["stack"]["attestable"], summary
    second = range(1, 12, 2) if restart else range(12, 21, 2)  # a new start is shown one state as its clock is set
    assert [note["estimates"] for note in notes] == [2, 4, 6, 8, 10, *second]
    assert len({note["pid"] for note in notes}) == 1 + restart


def test_a_command_from_a_wall_timer_is_reported_with_its_topic(tmp_path):
    summary, *_ = run_stack(tmp_path, f"{NODES} wall_timer")
    assert (
        summary["ok"] and not summary["stack"]["attestable"] and "/joint_commands" in summary["stack"]["late_commands"]
    )


@native_only
@pytest.mark.parametrize(("node", "doubts"), [("overflow_a_socket", 0), ("late_overflow", 1)])
def test_dropped_packets_are_a_doubt_only_once_the_stack_is_up(tmp_path, node, doubts):
    summary, *_ = run_stack(tmp_path, f"{NODES} estimator controller {node}", episode_s=0.1)
    assert ["Linux dropped" in note for note in summary["stack"]["notes"]] == [True] * doubts, summary


def test_a_paced_stack_takes_real_time_and_never_attests(tmp_path):
    summary, scene, _ = run_stack(tmp_path, {"command": f"{NODES} wall_timer", "paced": True}, episode_s=1)
    assert summary["ok"] and summary["wall_s"] > 0.85 and not summary["stack"]["attestable"]
    assert scene.read("joint_state")[0, 0] == pytest.approx(0.1, abs=0.01)


def test_a_node_that_the_command_did_not_start_is_a_doubt_and_is_not_taken_for_the_stack(tmp_path, cell, monkeypatch):
    monkeypatch.setattr("aisle_bridge.topics.urdf_of", lambda *_: "<robot name='ours'/>")
    silence = "read -t 4 <> <(:)"  # `sleep` would count as work
    stack = {"command": f"{silence}; {NODES} describer", "domain": int(os.environ["ROS_DOMAIN_ID"])}
    cell.start([*NODES.split(), "estimator"])
    cell.until(lambda: cell.node.count_publishers(f"{cell.namespace}/estimate"))
    loaded = load_on_double(stack_graph(tmp_path, stack, 0.1))
    summary = run_on(loaded, RunSettings())
    assert summary["ok"] and not summary["stack"]["attestable"], summary
    assert "cannot be watched" in summary["stack"]["notes"][0]
    assert json.loads((tmp_path / "notes.jsonl").read_text()) == {"descriptions": 1}


@pytest.mark.parametrize(
    ("stack", "causes"),
    [
        ("no_such_program", ["status 127", "no_such_program: command not found"]),
        (f"{NODES} crasher & sleep 100", ["nodes.py crasher", "ZeroDivisionError"]),
        (f"{NODES} spinner", ["nodes.py spinner", "did not come to rest"]),
        (f"{NODES} misnamer", ["/joint_commands", "did you mean 'joint1'"]),
        (f"{NODES} latched_reader", ["QoS mismatch on /joint_states", "/latched_reader"]),
        (f"{NODES} stranger", ["/stranger subscribes to /arm/states", "remap"]),
        ({"command": "true", "remap": {"joint_state": "a"}}, ["did you mean 'joint_states'"]),
    ],
    ids=["missing", "dies", "never sleeps", "bad joint", "qos", "wrong topic", "bad remap"],
)
def test_a_fault_names_the_process_or_topic(tmp_path, monkeypatch, stack, causes):
    monkeypatch.setattr("aisle_bridge.ros.stack.bring_up.LATE_START_S", 3 if EMULATED else 1)
    summary, *_ = run_stack(tmp_path, stack, watchdog={"turn_s": 2})
    assert summary["error"]["node"] == "team" and all(cause in summary["error"]["message"] for cause in causes), summary


def test_no_process_outlives_a_bridge_that_is_killed(tmp_path):
    if EMULATED:
        pytest.skip("qemu lets no process adopt orphans")
    graph = stack_graph(tmp_path, "setsid sleep 1000 & touch started; sleep 1000")
    code = f"from lockstep.rig import *; import pathlib; run_on(load_on_double(pathlib.Path('{graph}')), RunSettings())"
    with subprocess.Popen([sys.executable, "-c", code]) as bridge:
        wait_for(lambda: (tmp_path / "started").exists() or bridge.poll(), 100)
        assert len(survivors(tmp_path)) > 1
        bridge.send_signal(signal.SIGKILL)
    wait_for(lambda: not survivors(tmp_path), 20)


def test_the_old_kind_of_ros_node_is_refused_with_the_upgrade_step(tmp_path):
    with pytest.raises(FileError, match="stack: ros2 run"):
        load_on_double(write_graph(tmp_path, {"nodes": {"old": {"ros": {"subscribes": "a", "publishes": "b"}}}}))
