"""A million turns through two ROS processes, with a reset every thousand. It fails if a turn is lost or the
processes grow.

    tools/ros_colcon.sh benchmark._soak_ros [TURNS]
"""

import sys
from contextlib import closing

import psutil

from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.runs.project import Project
from aisle_bridge.sim.scene import Scene
from benchmark._nodes import chain
from benchmark._ros import participants, serve, workplace

EPISODE, SAMPLES, MAX_GROWTH_MB = 1000, 10, 20


def main(turns: int) -> None:
    samples = []

    def sample(stamp: Stamp) -> None:
        if stamp.turn and not stamp.turn % (turns // SAMPLES):
            processes = psutil.Process(), *psutil.Process().children()
            samples.append(
                [(each.memory_info().rss // 10**6, each.num_fds(), each.num_threads()) for each in processes]
            )
            print(f"turn {stamp.turn}: (MB, descriptors, threads) of each process: {samples[-1]}", flush=True)

    with workplace() as folder:
        graph = chain(folder, 2, episode_s=(EPISODE - 1) / 100, watchdog={"turn_s": 3600})
        with closing(Scene(Project(graph).scene)) as scene:
            options = {"graph": str(graph), "placement": "process", "episodes": turns // EPISODE}
            summary = serve(scene, participants(graph), sample, **options).summary
    assert summary["turns"] == turns + 1, summary
    for (size, *counts), (last_size, *last_counts) in zip(samples[0], samples[-1], strict=True):
        assert last_size - size <= MAX_GROWTH_MB and last_counts == counts
    print(f"{turns} turns and {summary['episodes']} resets in {summary['wall_s']:.0f} s: none lost, and nothing grew")


main(int(sys.argv[1]) if sys.argv[1:] else 10**6)
