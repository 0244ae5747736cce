"""The fast renderer, against B and against Genesis's own cameras.

Desk: the arm sweeps over the shelf, and its poses are kept at 30 Hz. Each is drawn as the demo asks: both cameras in
colour, the overhead one with depth and segmentation every other time, and each image hashed once. Start-up is the
import, the construction and the first frame, with the kernels cached.

Crowd: a scene that the renderer was not tuned on. A Go2 of 400,000 triangles stands among 100 boxes, spheres,
cylinders and ducks, which all move between frames. Colour, depth and segmentation at 1280x720, from a camera that
stands and from one that moves. Genesis draws the same as `renderer: genesis` does, with its shadows off.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

from aisle_bridge.camera.model import Renderer
from aisle_bridge.sim.calibration import lenses_of
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.scene import Scene
from benchmark._baseline import against_baseline, row

WAYPOINTS = [
    (0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04, 0.04),
    (0.3, 0.1, 0, -2.0, 0, 2.1, 1.1, 0.04, 0.04),
    (0.3, 0.35, 0, -2.2, 0, 2.55, 1.1, 0.02, 0.02),
    (-0.2, -0.1, 0, -1.5, 0, 1.4, 0.6, 0.02, 0.02),
    (-0.9, 0.2, 0, -2.0, 0, 2.2, -0.1, 0.02, 0.02),
]


def seconds_each(draw: Callable[[Any], object], frames: Sequence[Any]) -> float:
    began = time.perf_counter()
    for frame in frames:
        draw(frame)
    return (time.perf_counter() - began) / len(frames)


def new_renderer(scene: Scene) -> Renderer:
    from aisle_bridge.camera.fast import FastRenderer

    return FastRenderer(scene.physics.geometry(), lenses_of(scene.config))


def sweep(scene: Scene) -> list[Any]:
    frames = []
    for step, targets in enumerate(np.concatenate(np.linspace(WAYPOINTS[:-1], WAYPOINTS[1:], 120, axis=1))):
        scene.apply("joint_cmd", 0, targets)
        scene.step()
        if step % 3 == 0:
            pos, quat = (poses[0].copy() for poses in scene.link_poses())
            frames.append(({name: rig.opengl_pose(pos, quat) for name, rig in scene.rigs.items()}, pos, quat, step % 2))
    return frames


def desk(scene: Scene, helper: ThreadPoolExecutor) -> None:
    def draw(camera: str, frame: Any) -> None:
        poses, pos, quat, odd = frame
        full = camera == "overhead" and not odd
        for image in renderer.render(camera, poses[camera], pos, quat, rgb=True, depth=full, seg=full):
            if image is not None:
                xxh3_64_intdigest(image)

    def both(frame: Any) -> None:
        wrist = helper.submit(draw, "wrist", frame)
        draw("overhead", frame)
        wrist.result()

    frames, began = sweep(scene), time.perf_counter()
    renderer = new_renderer(scene)
    both(frames[0])
    print(f"{'desk: start-up (over 5 s means that it compiled)':<58}{time.perf_counter() - began:9.3f} s")
    jobs = {name: partial(draw, name) for name in scene.rigs} | {"both, on two threads": both}
    for name, job in jobs.items():
        row(f"desk: {name}", *against_baseline(scene, partial(seconds_each, job, frames)))


def crowd(folder: Path) -> None:
    rng = np.random.default_rng(0)
    kinds = [{"box": [0.1, 0.14, 0.12]}, {"sphere": 0.07}, {"cylinder": [0.05, 0.16]}]
    kinds += [{"mesh": "genesis://meshes/duck.obj", "scale": 0.04}]
    anywhere = {"pos": {"uniform": [[-1.2, -1.2, 0.15], [1.2, 1.2, 0.2]]}}
    objects = {f"thing_{i}": kinds[i % 4] | anywhere | {"color": rng.uniform(0.1, 1, 3).tolist()} for i in range(100)}
    robot = {
        "file": "genesis://urdf/go2/urdf/go2.urdf",
        "fixed": False,
        "pos": [0, 0, 0.45],
        "joints": {"FL_hip_joint": {}},
    }
    eye = {"resolution": [1280, 720], "fov_deg": 60, "pos": [1.6, -1.2, 1.3], "look_at": [0, 0, 0], "rates": {"rgb": 1}}
    keys = {"robot": robot, "objects": objects, "cameras": {"eye": eye}, "renderer": "genesis"}
    (folder / "scene.yaml").write_text(json.dumps(keys))
    with closing(Scene(SceneFile(folder / "scene.yaml"))) as scene:
        scene.physics.engine.scene.visualizer.context.shadow = False
        fast, theirs = (partial(_everything, each) for each in (new_renderer(scene), scene.renderer))
        for name, speed in {"stands": 0.0, "moves": 0.1}.items():
            frames, slow = [], []
            for seed in range(4):
                scene.reset({0: seed})
                pos, quat = (poses[0] for poses in scene.link_poses())
                pose = scene.rigs["eye"].opengl_pose(pos, quat)
                pose[1, 3] += speed * seed
                frames.append((pose, pos, quat))
                slow.append(seconds_each(theirs, frames[-1:]))
            ours, other = statistics.median(seconds_each(fast, frames) for _ in range(9)), statistics.median(slow[1:])
            label = f"crowd: the camera {name} (Genesis: {other * 1e3:.0f} ms)"
            print(f"{label:<58}{ours * 1e3:9.3f} ms{other / ours:9.0f} times as fast   (at least 30)", flush=True)


def _everything(renderer: Renderer, frame: Any) -> None:
    renderer.render("eye", *frame, rgb=True, depth=True, seg=True)


def main() -> None:
    with closing(Scene(SceneFile(builtin_scenes()["desk"]))) as scene, ThreadPoolExecutor(1) as helper:
        desk(scene, helper)
    with tempfile.TemporaryDirectory() as folder:
        crowd(Path(folder))


if __name__ == "__main__":
    main()
