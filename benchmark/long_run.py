"""The peak resident size of `aisle replay` and `aisle diff`, for runs of six simulated minutes and of one hour.

They use the tests' kinematic engine, so that Genesis's gigabyte hides no growth. The commands run side by side.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmark import TESTS

KINEMATIC = os.environ | {"PYTHONPATH": f"{TESTS / 'runs' / 'without_genesis'}:{TESTS}"}
GRAPH = """
episode_s: 6
nodes:
  pilot: {class: "runs.nodes:Pilot", inputs: {state: bridge/joint_state}, outputs: [wish]}
bridge: {inputs: {joint_cmd: pilot/wish}}
"""


def aisle(*arguments: object) -> tuple[float, float]:
    """A command's peak in MB, and its CPU seconds."""
    command = [sys.executable, "-m", "aisle_bridge.cli", *map(str, arguments), "--json"]
    with subprocess.Popen(command, env=KINEMATIC, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        answer = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    if not answer["ok"]:
        raise RuntimeError(answer)
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def measure(graph: Path, minutes: int) -> list[tuple[float, float]]:
    run = graph.with_name(f"{minutes}-minutes")
    recording = aisle("run", graph, "--episodes", 10 * minutes, "--out", run)
    with ThreadPoolExecutor() as pool:
        return [recording, *pool.map(lambda words: aisle(*words), (["replay", run], ["diff", run, run]))]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        (graph := Path(scratch) / "graph.yaml").write_text(GRAPH)
        short, long = pool.map(measure, (graph, graph), (6, 60))
    for name, (less, _), (more, seconds) in zip(("run", "replay", "diff"), short, long, strict=True):
        print(
            f"{name:<7}{less:6.1f} MB for 6 min,{more:6.1f} MB for 1 h = {more / less:.2f}, in {seconds:.0f} s of CPU"
        )


if __name__ == "__main__":
    main()
