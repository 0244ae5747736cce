"""The `cuda` back end: whether it repeats, and many envs against a plain batched Genesis loop on the same GPU.

To show that it repeats, 64 envs swing their arms into the boxes twice, and must end on the same bits.
"""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from aisle_bridge.runs.embedded import load
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.scene import Scene
from benchmark._baseline import plain_loop, row
from benchmark._nodes import chain
from benchmark.envs import embedded

INTO_THE_BOXES = np.float32([-0.2, 0.5, 0, -2.5, 0, 2.6, 0.8, 0, 0])


def repeats(scene_file: Path) -> None:
    with closing(Scene(SceneFile(scene_file, 64))) as scene:
        ends = []
        for _ in range(2):
            scene.reset({env: env for env in range(64)})
            start = scene.read("poses")
            scene.apply("joint_cmd", slice(None), INTO_THE_BOXES)
            for _ in range(150):
                scene.step()
            ends.append(scene.state())
        hit = np.count_nonzero(abs(scene.read("poses") - start).max(axis=1) > 0.01)
    print(
        f"{(ends[0] == ends[1]).all(axis=1).sum()} of 64 envs repeat to the bit, and in {hit} a box was hit", flush=True
    )


def main(folder: Path) -> None:
    (scene_file := folder / "scene.yaml").write_text("{extends: desk, backend: cuda}")
    repeats(scene_file)
    for n_envs in (1024, 16384):
        began = time.perf_counter()
        with closing(LoadedGraph(load(chain(folder, 1, n_envs, scene="scene.yaml", episode_s=1000)))) as loaded:
            print(f"{n_envs} envs are built in {time.perf_counter() - began:.0f} s")
            rounds = [(plain_loop(loaded.scene, 50), embedded(loaded, 50)) for _ in range(3)]
        plain, ours = map(statistics.median, zip(*rounds, strict=True))
        row(f"{n_envs} envs, plain Genesis loop", plain, 1)
        row(f"{n_envs} envs, embedded", ours, ours / plain)


if __name__ == "__main__":
    if torch.cuda.is_available():
        with tempfile.TemporaryDirectory() as scratch:
            main(Path(scratch))
    else:
        print("Skipped: this machine has no CUDA device.")
