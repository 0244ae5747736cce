"""What recording costs a turn, and what replay and diff need for a long run.

Cost: the demo, with all four camera streams and without its video tap, is run in turns with and without recording.
The time is from turn 0 to the last turn. The main thread's CPU time is given too, since load disturbs it less.

Memory: the peak resident size of `aisle replay` and `aisle diff`, for a run and for one ten times as long. They use
the tests' kinematic engine, so that Genesis's gigabyte hides no growth. The runs last 36 s and 6 min of simulated
time, or with `--hour` 6 min and 1 h.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.runs.stage import Stage
from benchmark._baseline import plain_loop, row

ROUNDS = 7
TESTS = Path(__file__).parents[1] / "test"
KINEMATIC = os.environ | {"PYTHONPATH": f"{TESTS / 'runs' / 'without_genesis'}:{TESTS}"}
GRAPH = """
episode_s: 6
nodes:
  pilot: {class: "runs.nodes:Pilot", inputs: {state: bridge/joint_state}, outputs: [wish]}
bridge: {inputs: {joint_cmd: pilot/wish}}
"""


def aisle(*arguments: object) -> tuple[dict, float, float]:
    """A command's JSON, its peak in MB and its CPU seconds."""
    command = [sys.executable, "-m", "aisle_bridge.cli", *map(str, arguments), "--json"]
    with subprocess.Popen(command, env=KINEMATIC, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        answer = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    if not answer["ok"]:
        raise RuntimeError(answer)
    return answer, usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def memory(folder: Path, episodes: int) -> None:
    (graph := folder / "graph.yaml").write_text(GRAPH)
    peaks: dict[str, list[float]] = {"replay": [], "diff": []}
    for count in (episodes, 10 * episodes):
        run = folder / f"run-{count}"
        summary = aisle("run", graph, "--episodes", count, "--out", run)[0]
        for name, runs in (("replay", [run]), ("diff", [run, run])):
            _, peak, seconds = aisle(name, *runs)
            peaks[name].append(peak)
            print(f"{name} of {summary['sim_s']:.0f} s: {peak:.1f} MB at the peak, {seconds:.1f} s of CPU", flush=True)
    for name, (short, long) in peaks.items():
        print(f"{name}: ten times the run takes {long / short:.2f} times the memory (target 1)")


def cost(folder: Path) -> None:
    def turn(out: Path | None) -> tuple[float, float]:
        began = time.thread_time()
        summary = run_on(stage, RunSettings(out=out), taps=False)
        return summary["wall_s"] / summary["turns"], (time.thread_time() - began) / summary["turns"]

    with closing(Stage(load(DEMO_GRAPH))) as stage:
        turn(None)
        rounds = [
            (plain_loop(stage.scene), *turn(None), *turn(out := Path(tempfile.mkdtemp(dir=folder))))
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
        # A child's peak starts from its parent's size, so this comes before Genesis is loaded.
        memory(Path(scratch), 60 if "--hour" in sys.argv else 6)
        cost(Path(scratch))


if __name__ == "__main__":
    main()
