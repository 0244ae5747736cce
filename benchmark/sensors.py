"""What each sensor adds to a turn with one controller, on the desk and on the desk among 100 more objects.

A turn is timed with the sensor read by the controller, and right before and after without it; the figure is the median
of those ratios. Then the reading alone is timed against Genesis's own sensor of that kind on a plain Genesis desk, as
what that adds to a step.
"""

import json
import statistics
import tempfile
import time
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.scene import Scene
from benchmark._baseline import plain_genesis, timed_genesis
from benchmark._nodes import Sway

SENSORS = {
    "imu": {"type": "imu", "mount": "hand"},
    "lidar": {"type": "lidar", "mount": "link0", "pos": [0, 0, 0.1], "n": 360, "hz": 10},
    "contact": {"type": "contact", "mount": "ibuprofen"},
    "wrench": {"type": "wrench", "mount": "hand"},
    "pose": {"type": "pose", "mount": "hand"},
}
READS = {"imu and both joint ports": ["imu", "joint_velocity", "joint_effort"]} | {name: [name] for name in SENSORS}
LIMITS = {"imu and both joint ports": 10, "lidar": 15}
CLUTTER = {
    f"clutter_{index}": {"box": [0.1, 0.1, 0.3], "pos": [-1 - 0.3 * (index // 10), 0.3 * (index % 10) - 1.4, 0.15]}
    | {"fixed": index % 10 > 0}
    for index in range(100)
}


class Reader(Sway):
    def on_message(self, name: str, message: Any) -> None:
        if name == "joint_state":
            self.on_joint_state(message)


def graph(folder: Path, ports: list[str]) -> Path:
    inputs = {port: f"bridge/{port}" for port in ("joint_state", *ports)}
    node = {"class": "benchmark.sensors:Reader", "inputs": inputs, "outputs": ["joint_cmd"]}
    keys = {"scene": "scene.yaml", "episode_s": 3, "nodes": {"node": node}}
    (folder / "graph.yaml").write_text(json.dumps(keys | {"bridge": {"inputs": {"joint_cmd": "node/joint_cmd"}}}))
    return folder / "graph.yaml"


def turn(loaded: LoadedGraph) -> float:
    summary = run_on(loaded, RunSettings())
    assert summary["ok"], summary
    return summary["wall_s"] / summary["turns"]


def added_to_a_turn(folder: Path, engine: str, size: str) -> None:
    objects = CLUTTER if size == "large" else {}
    (folder / "scene.yaml").write_text(
        json.dumps({"extends": "desk", "engine": engine, "sensors": SENSORS, "objects": objects})
    )
    with closing(LoadedGraph(load(graph(folder, [])))) as bare:
        print(f"{engine}, {size} scene: a turn takes {min(turn(bare), turn(bare)) * 1e3:.3f} ms, and with")
        for name, ports in READS.items():
            reading = LoadedGraph(load(graph(folder, ports)), bare.scene)
            times = [turn(each) for each in (bare, reading) * 5 + (bare,)]
            ratio = statistics.median(2 * times[at] / (times[at - 1] + times[at + 1]) for at in range(1, 10, 2))
            limit = f"   (under {LIMITS[name]})" if name in LIMITS and engine == "genesis" else ""
            print(f"  {name:<28}{100 * (ratio - 1):6.0f} % more{limit}", flush=True)
        if (engine, size) == ("genesis", "small"):
            against_genesis(bare.scene)


def against_genesis(scene: Scene) -> None:
    import genesis as gs

    def add(name: str, _: Any, robot: Any) -> Any:
        if name == "lidar":
            ring = gs.sensors.SphericalPattern(angles=(np.linspace(-180, 179, 360).tolist(), [0.0]))
            return robot.add_sensor(gs.sensors.Lidar(pattern=ring, pos_offset=(0, 0, 0.1), max_range=10))
        return robot.get_link("hand").add_sensor(gs.sensors.IMU() if name == "imu" else gs.sensors.ContactForce())

    bare = plain_genesis()
    for name, every in (("imu", 1), ("lidar", 10), ("contact", 1)):
        genesis, robot, sensor = plain_genesis(add=partial(add, name))

        def read(step: int, sensor: Any = sensor, every: int = every) -> None:
            if step % every == 0:
                sensor.read()

        costs = [timed_genesis(genesis, robot, 300, read) - timed_genesis(*bare[:2], 300) for _ in range(4)]
        theirs, ours = statistics.median(costs[1:]), 0.0
        for _ in range(300):
            scene.step()
            began = time.perf_counter()
            scene.read(name)
            ours += (time.perf_counter() - began) / 300 / every
        times = f"{ours * 1e6:.0f} µs a step, and Genesis's own {theirs * 1e6:.0f} µs"
        print(f"  {name}: {times}: {theirs / ours:.1f} times as fast (at least 2)")
        genesis.destroy()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for each in ("genesis", "mujoco"):
            for scale in ("small", "large"):
                added_to_a_turn(Path(scratch), each, scale)
