"""Turns under ROS, recorded, with each participant in a process of its own.

The turn service's caller is `_caller.py`. Its many-env rows are against a plain loop of as many envs. The built-in node
that runs episodes stays in the bridge, as it does under launch.
"""

import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.runs.project import DEMO_GRAPH, Project
from aisle_bridge.sim.scene import Scene
from benchmark._baseline import against_baseline, row
from benchmark._nodes import chain
from benchmark._ros import participants, serve, workplace

IDLE_S = 10


def called(scene: Scene, folder: Path, turns: int, executor: str = "bare") -> float:
    (file := folder / "scene.yaml").write_text(f"{{extends: desk, n_envs: {scene.config.n_envs}}}")
    return serve(scene, [["-m", "benchmark._caller", str(turns), executor]], scene=str(file)).turn_s


def as_processes(scene: Scene, graph: Path, **parameters: object) -> float:
    return serve(scene, participants(graph), graph=str(graph), placement="process", **parameters).turn_s


def idle(scene: Scene, folder: Path) -> None:
    """A pace that leaves IDLE_S between two turns."""
    samples = []

    def sample(stamp: Stamp) -> None:
        processes = psutil.Process(), *psutil.Process().children()
        samples.append((time.monotonic(), [sum(each.cpu_times()[:2]) for each in processes]))

    graph = chain(folder, 1, episode_s=0.02, watchdog={"turn_s": 2 * IDLE_S})
    serve(scene, participants(graph), sample, graph=str(graph), placement="process", real_time_factor=0.01 / IDLE_S)
    (began, before), (ended, after) = samples[-2:]
    bridge, *_, participant = ((end - start) / (ended - began) for start, end in zip(before, after, strict=True))
    print(f"idle, of one core: the bridge {bridge:.1%}, a participant {participant:.1%} (under 2%)")


def main(folder: Path) -> None:
    with closing(Scene(Project(DEMO_GRAPH).scene)) as scene:
        row("turn service, no cameras", *against_baseline(scene, partial(called, scene, folder, 2000)), 2)
        row("the same, from rclpy's executor", *against_baseline(scene, partial(called, scene, folder, 2000, "stock")))
        for length, limit in ((1, 2.2), (8, 6), (16, None), (32, None)):
            measure = partial(as_processes, scene, chain(folder, length))
            row(f"{length} participant(s), no cameras", *against_baseline(scene, measure, 3 if limit else 1), limit)
            row("the same, all over DDS", *against_baseline(scene, partial(measure, shared_memory=False), 1))
        for name, options, limit in (
            ("the demo, four camera streams", {}, 8),
            ("the same, all over DDS", {"shared_memory": False}, None),
        ):
            cost, ratio = against_baseline(
                scene, partial(as_processes, scene, DEMO_GRAPH, seed=100, episodes=2, **options)
            )
            row(f"{name}: {0.01 / cost:.1f}x real time", cost, ratio, limit)
        idle(scene, folder)
    for n_envs, turns in ((64, 200), (1024, 20)):
        with closing(Scene(Project.driven("desk", n_envs=n_envs).scene)) as scene:
            measure = partial(called, scene, folder, turns)
            row(f"turn service, {n_envs} envs", *against_baseline(scene, measure, steps=turns), 1.3)


if __name__ == "__main__":
    with workplace() as scratch:
        main(scratch)
