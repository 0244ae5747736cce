"""Graphs in one process, as `aisle run` runs them: recorded, and timed from turn 0 to the last turn."""

import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path

import psutil

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.runs.stage import Stage
from benchmark._baseline import against_baseline, plain_loop, row
from benchmark._nodes import chain

TEN_MINUTES = 90
"""In episodes of the demo, at least."""


def per_turn(stage: Stage, folder: Path, episodes: int = 1) -> float:
    summary = run_on(stage, RunSettings(seed=100, episodes=episodes, out=Path(tempfile.mkdtemp(dir=folder))))
    assert summary["ok"], summary
    return summary["wall_s"] / summary["turns"]


def memory(stage: Stage, folder: Path) -> None:
    sizes = {}

    def sample(summary: dict) -> None:
        sizes[int(summary["sim_s"] // 60) + 1] = psutil.Process().memory_info().rss // 10**6

    summary = run_on(stage, RunSettings(episodes=TEN_MINUTES, out=Path(tempfile.mkdtemp(dir=folder))), progress=sample)
    print(f"MB after each of the demo's {summary['sim_s'] / 60:.1f} simulated minutes (under 2500):", *sizes.values())


def main(folder: Path) -> None:
    with closing(Stage(load(DEMO_GRAPH))) as demo:
        print(f"process start to turn 0: {time.time() - psutil.Process().create_time():.1f} s (at most 10, if cached)")
        row("B: a plain Genesis loop", plain_loop(demo.scene), 1)
        for length, limit in ((1, 1.4), (8, None), (32, None)):
            measure = partial(per_turn, Stage(load(chain(folder, length)), demo.scene), folder)
            row(f"{length} participant(s), no cameras", *against_baseline(demo.scene, measure, 5), limit)
        cost, ratio = against_baseline(demo.scene, partial(per_turn, demo, folder, 2), 7)
        row(f"the demo, four camera streams: {0.01 / cost:.1f}x real time", cost, ratio, 4.5)
        memory(demo, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
