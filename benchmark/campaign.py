"""A campaign's throughput: seeds that share a scene against one at a time, and two local workers against one.

The rate is taken over the later two thirds of the seeds, when every worker has built its scenes, and without the
recheck. One graph sways the arm for 5 s without cameras. The other is the demo, whose cameras already draw on a second
core, so two workers need four cores to double it. It is also run with one worker held to one core.
"""

import os
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import Any

from aisle_bridge.runs.campaign.driver import Campaign
from aisle_bridge.runs.campaign.scheduler import MAX_ENVS
from aisle_bridge.runs.embedded import load
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.sim.scene import Scene
from benchmark._baseline import plain_loop
from benchmark._nodes import chain

STEPS = 500


def seeds_a_second(
    graph: Path, folder: Path, seeds_each: int, workers: int = 1, engine: Any = None, **options: Any
) -> float:
    finished: list[float] = []
    with closing(Campaign(graph, Path(tempfile.mkdtemp(dir=folder)), engine)) as campaign:
        options |= {"workers": workers, "recheck": 0, "progress": lambda _: finished.append(time.monotonic())}
        campaign.run(range(workers * seeds_each), **options)
    warm = finished[len(finished) // 3 - 1 :]
    return (len(warm) - 1) / (warm[-1] - warm[0])


def main(folder: Path) -> None:
    sway = chain(folder, 1, episode_s=STEPS / 100)
    with closing(Scene(load(sway).scene)) as scene:
        plain = 1 / plain_loop(scene) / STEPS
    one = seeds_a_second(sway, folder, 18, batch=1)
    rates = {
        "Genesis, one seed at a time": one,
        f"Genesis, {MAX_ENVS} seeds in a scene": seeds_a_second(sway, folder, 3 * MAX_ENVS, batch=MAX_ENVS),
        "MuJoCo": seeds_a_second(sway, folder, 60, engine="mujoco"),
    }
    print(f"no cameras, one worker; a plain Genesis loop would do {plain:.2f} seeds/s")
    for name, rate in rates.items():
        print(f"  {name:<32}{rate:6.2f} seeds/s = {rate / one:.2f} times the first, {plain / rate:.2f} B a turn")
    print(f"no cameras: two workers against one = {seeds_a_second(sway, folder, 18, 2, batch=1) / one:.2f}")
    one, two = (seeds_a_second(DEMO_GRAPH, folder, 6, workers) for workers in (1, 2))
    print(f"the demo: {one:.2f} seeds/s with one worker; two against one = {two / one:.2f}")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    print(f"the demo: two workers against one on one core = {two / seeds_a_second(DEMO_GRAPH, folder, 6):.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
