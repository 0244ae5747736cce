"""How time and memory grow with the number of loose objects, each count in a process of its own.

The boxes stand apart on the floor behind the desk's arm. Memory is what is resident after 20 steps and a frame, less
that of the desk alone.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from resource import RUSAGE_SELF, getrusage

import psutil

from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.scene import Scene

COUNTS = 0, 200, 990


def measure(engine: str, count: int) -> list[float]:
    spots = ([-1 - 0.1 * (index // 30), 0.1 * (index % 30) - 1.5, 0.025] for index in range(count))
    objects = {f"box_{index}": {"box": [0.05] * 3, "pos": spot} for index, spot in enumerate(spots)}
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "scene.yaml").write_text(json.dumps({"extends": "desk", "objects": objects}))
        began = time.perf_counter()
        scene = Scene(SceneFile(path, engine=engine))
    scene.render(["rgb_overhead"], 0)
    built = time.perf_counter()
    for _ in range(20):
        scene.step()
    peak = getrusage(RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return [built - began, (time.perf_counter() - built) / 20, psutil.Process().memory_info().rss / 1e6, peak]


def main() -> None:
    for engine in ("genesis", "mujoco"):
        commands = ([sys.executable, "-m", "benchmark.objects", engine, str(count)] for count in COUNTS)
        outputs = [subprocess.run(command, capture_output=True, text=True, check=True).stdout for command in commands]
        (_, _, base, base_peak), *rows = (json.loads(output.splitlines()[-1]) for output in outputs)
        for count, (build, step, memory, peak) in zip(COUNTS[1:], rows, strict=True):
            times = f"built in {build:.1f} s, {step * 1e3:.1f} ms a step"
            print(
                f"{engine}, {count} objects: {times}, {memory - base:.0f} MB more, {peak - base_peak:.0f} at the peak"
            )
        print(
            f"{engine}: the added memory grows {(rows[1][2] - base) / (rows[0][2] - base):.1f} times (at most 7)",
            flush=True,
        )


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], int(sys.argv[2])))) if sys.argv[1:] else main()
