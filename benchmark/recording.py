"""What recording costs a turn.

The demo, with all four camera streams and without its video tap, is run in turns with and without recording. The time
is from turn 0 to the last turn. The main thread's CPU time is given too, since load disturbs it less.
"""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from benchmark._baseline import plain_loop, row

ROUNDS = 7


def cost(folder: Path) -> None:
    def turn(out: Path | None) -> tuple[float, float]:
        began = time.thread_time()
        summary = run_on(loaded, RunSettings(out=out), taps=False)
        return summary["wall_s"] / summary["turns"], (time.thread_time() - began) / summary["turns"]

    with closing(LoadedGraph(load(DEMO_GRAPH))) as loaded:
        turn(None)
        rounds = [
            (plain_loop(loaded.scene), *turn(None), *turn(out := Path(tempfile.mkdtemp(dir=folder))))
            for _ in range(ROUNDS)
        ]
    base, plain, plain_cpu, recorded, recorded_cpu = map(statistics.median, zip(*rounds, strict=True))
    row("the demo, not recorded", plain, plain / base)
    row("the demo, recorded", recorded, recorded / base, 4.5)
    print(
        f"recording adds {recorded / plain - 1:.1%} to a turn (at most 10%), and {(recorded_cpu - plain_cpu) * 1e6:.0f}"
        f" µs of the main thread's CPU; an episode takes {(out / 'run.mcap').stat().st_size / 1e3:.0f} kB"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        cost(Path(scratch))


if __name__ == "__main__":
    main()
