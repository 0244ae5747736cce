"""A campaign's throughput with two local workers, against one.

Each run is recorded and journalled as usual. The rate is taken over the later two thirds of the seeds, when every
worker has built its scene. One graph sways the arm without cameras. The other is the demo, whose cameras already draw
on a second core, so two workers need four cores to double it. It is also run with one worker held to one core.
"""

import os
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from aisle_bridge.runs.campaign.driver import Campaign
from aisle_bridge.runs.project import DEMO_GRAPH

SWAY = """
episode_s: 5
nodes:
  sway: {class: "benchmark._nodes:Sway", inputs: {joint_state: bridge/joint_state}, outputs: [joint_cmd]}
bridge: {inputs: {joint_cmd: sway/joint_cmd}}
"""


def seeds_a_second(graph: Path, folder: Path, workers: int, seeds_each: int) -> float:
    finished: list[float] = []
    with closing(Campaign(graph, Path(tempfile.mkdtemp(dir=folder)))) as campaign:
        campaign.run(range(workers * seeds_each), workers=workers, progress=lambda _: finished.append(time.monotonic()))
    warm = finished[len(finished) // 3 - 1 :]
    return (len(warm) - 1) / (warm[-1] - warm[0])


def compare(name: str, rate: Callable[[int], float]) -> float:
    """Returns the rate with two workers."""
    one, two = rate(1), rate(2)
    print(f"{name}: {one:.2f} seeds/s with one worker, {two:.2f} with two = {two / one:.2f} (at least 1.7)")
    return two


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (sway := Path(scratch) / "sway.yaml").write_text(SWAY)
        compare("no cameras", partial(seeds_a_second, sway, Path(scratch), seeds_each=18))
        demo = partial(seeds_a_second, DEMO_GRAPH, Path(scratch), seeds_each=6)
        two = compare("the demo", demo)
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
        one = demo(1)
        print(f"the demo: {one:.2f} seeds/s with one worker on one core; two on all cores = {two / one:.2f}")


if __name__ == "__main__":
    main()
