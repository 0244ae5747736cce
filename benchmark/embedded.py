"""Graphs in one process, as `aisle run` runs them: recorded, and timed from turn 0 to the last turn."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.project import DEMO_GRAPH, Project
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.scene import Scene
from benchmark._baseline import against_baseline, plain_loop, plain_mujoco, row, timed_mujoco
from benchmark._nodes import chain

FIRST_TURN = """
from aisle_bridge.runs.embedded import LoadedGraph, RunSettings, load, run_on
from aisle_bridge.runs.project import DEMO_GRAPH
run_on(LoadedGraph(load(DEMO_GRAPH)), RunSettings(), progress=lambda _: (print(flush=True), exit()))
"""
TEN_MINUTES = 90
"""In episodes of the demo, at least."""


def per_turn(loaded: LoadedGraph, folder: Path, episodes: int = 1) -> float:
    summary = run_on(loaded, RunSettings(seed=100, episodes=episodes, out=Path(tempfile.mkdtemp(dir=folder))))
    assert summary["ok"], summary
    return summary["wall_s"] / summary["turns"]


def memory(loaded: LoadedGraph, folder: Path) -> None:
    sizes = {}

    def sample(summary: dict) -> None:
        sizes[int(summary["sim_s"] // 60) + 1] = psutil.Process().memory_info().rss // 10**6

    summary = run_on(loaded, RunSettings(episodes=TEN_MINUTES, out=Path(tempfile.mkdtemp(dir=folder))), progress=sample)
    print(f"MB after each of the demo's {summary['sim_s'] / 60:.1f} simulated minutes (under 2500):", *sizes.values())


def start_up() -> float:
    """Seconds until a new process has committed the demo's turn 0."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", FIRST_TURN], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        return time.perf_counter() - began


def genesis_cameras(folder: Path, fast: float) -> None:
    """The four streams alone, without the demo's nodes."""
    (folder / "scene.yaml").write_text("{extends: desk, renderer: genesis}")
    ports = ["rgb_overhead", "rgb_wrist", "depth_overhead", "seg_overhead"]
    with closing(Scene(Project.driven(folder / "scene.yaml").scene)) as scene:

        def turn() -> float:
            began, dt_ns = time.perf_counter(), scene.contract.dt_ns
            for step in range(1, 21):
                scene.step()
                scene.render([name for name in ports if scene.contract.ports[name].due(step, dt_ns)], 0)
            return (time.perf_counter() - began) / 20

        scene.render(ports, 0)
        cost, ratio = against_baseline(scene, turn, 1)
    row(f"Genesis's own cameras: {cost / fast:.0f} times the demo", cost, ratio)


def mujoco_cameras() -> float:
    command, variables = [sys.executable, "-m", "benchmark._mujoco_cameras"], os.environ | {"MUJOCO_GL": "egl"}
    return float(subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout)


def main(folder: Path) -> None:
    print(
        f"from the process's start to the demo's turn 0: {min(start_up() for _ in range(3)):.1f} s with kernels cached"
    )
    with closing(LoadedGraph(load(DEMO_GRAPH))) as demo:
        row("B: a plain Genesis loop", plain_loop(demo.scene), 1)
        row("a plain MuJoCo loop", *against_baseline(demo.scene, lambda: timed_mujoco(*plain_mujoco(), 5000)))
        for length, limit in ((1, 1.0), (8, None), (32, None)):
            measure = partial(per_turn, LoadedGraph(load(chain(folder, length)), demo.scene), folder)
            row(f"{length} participant(s), no cameras", *against_baseline(demo.scene, measure, 5), limit)
        with closing(LoadedGraph(load(chain(folder, 1), engine="mujoco"))) as quick:
            row("1 participant on MuJoCo", *against_baseline(demo.scene, partial(per_turn, quick, folder, 4), 5), 0.4)
        cost, ratio = against_baseline(demo.scene, partial(per_turn, demo, folder, 2), 7)
        row(f"the demo, four camera streams: {0.01 / cost:.1f}x real time (at least 11)", cost, ratio)
        with closing(LoadedGraph(load(DEMO_GRAPH, engine="mujoco"))) as quick:
            on_mujoco, ratio = against_baseline(demo.scene, partial(per_turn, quick, folder, 2), 7)
        row(f"the same on MuJoCo: {0.01 / on_mujoco:.1f}x real time (at least 15)", on_mujoco, ratio)
        own, ratio = against_baseline(demo.scene, mujoco_cameras, 1)
        row(f"MuJoCo's own cameras: {own / on_mujoco:.0f} times that (at least 30)", own, ratio)
        memory(demo, folder)
    genesis_cameras(folder, cost)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
