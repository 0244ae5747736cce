"""Unmodified ROS 2 software as a stack: how fast it runs, and how many different digests its runs give.

Each stack moves the desk's arm on MuJoCo for EPISODE_S, in lockstep and paced by the wall clock. Every other run has a
busy process on each core beside it. The speed is the median of the runs without them. `RUNS=10` asks for more runs.
"""

import json
import os
import statistics
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

from ament_index_python import get_packages_with_prefixes

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from benchmark._ros import workplace

EPISODE_S = 5
RUNS = int(os.environ.get("RUNS", 2))
STACKS = Path(__file__).parents[1] / "test" / "ros" / "stack"
NODES = f"{sys.executable} {STACKS / 'nodes.py'}"


def compare(name: str, command: str, folder: Path, *, target: int | None = None, scene: str = "desk") -> None:
    found = []
    for paced in (False, True):
        graph = {
            "scene": scene,
            "episode_s": EPISODE_S,
            "nodes": {"team": {"stack": {"command": command, "paced": paced}}},
        }
        (path := folder / "graph.yaml").write_text(json.dumps(graph))
        with closing(LoadedGraph(load(path, engine="mujoco"))) as loaded:
            found.append([run(loaded, busy=bool(index % 2)) for index in range(RUNS)])
    speed = statistics.median(each["sim_s"] / each["wall_s"] for each in found[0][::2])
    lockstep, paced = (len({each["digest"] for each in runs}) for runs in found)
    limit = f" (at least {target})" if target else ""
    print(
        f"{name:<44}{speed:5.1f}x real time{limit}; digests in {RUNS} runs: {lockstep}, or {paced} if paced", flush=True
    )


def run(loaded: LoadedGraph, *, busy: bool) -> dict:
    with ExitStack() as load_ends:
        for _ in range((os.cpu_count() or 1) * busy):
            process = load_ends.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            load_ends.callback(process.kill)
        summary = run_on(loaded, RunSettings())
    assert summary["ok"], summary
    return summary


def main(folder: Path) -> None:
    pipeline = f"{NODES} estimator & {NODES} controller"
    compare("two rclpy processes", f"export STALLS=0; {pipeline}", folder, target=3)
    compare("the same, stalling at random", pipeline, folder)
    if "joint_state_topic_hardware_interface" in get_packages_with_prefixes():
        compare("ros2_control, goals in a row", f"ros2 launch {STACKS / 'control.launch.py'}", folder, target=2)
    else:
        print("Skipped ros2_control: joint_state_topic_hardware_interface is not installed.")


if __name__ == "__main__":
    with workplace() as scratch:
        main(scratch)
