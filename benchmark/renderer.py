"""The fast renderer, against B and against Genesis's own cameras.

Desk: the arm sweeps over the shelf, and its poses are kept at 30 Hz. Each is drawn as the demo asks: both cameras in
colour, the overhead one with depth and segmentation every other time, and each image hashed once. Start-up is the
import, the construction and the first frame, with the kernels cached.

Crowd: a scene that the renderer was not tuned on. A Go2 of 400,000 triangles stands among 100 boxes, spheres,
cylinders and ducks, which all move between frames. Colour, depth and segmentation at 1280x720, from a camera that
stands and from one that moves. Genesis draws the same with one `camera.render` and its shadows off, its fastest way.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any

import genesis as gs
import numpy as np
from aisle_bridge.sim.engines.genesis.geometry import extract_geometry
from xxhash import xxh3_64_intdigest

from aisle_bridge.camera.model import Lens, Renderer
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


def new_renderer(scene: gs.Scene, lenses: dict[str, Lens]) -> Renderer:
    from aisle_bridge.camera.fast import FastRenderer

    return FastRenderer(extract_geometry(scene), lenses)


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
    renderer = new_renderer(scene.physics.scene, lenses_of(scene.config))
    both(frames[0])
    print(f"{'desk: start-up (over 5 s means that it compiled)':<58}{time.perf_counter() - began:9.3f} s")
    jobs = {name: partial(draw, name) for name in scene.rigs} | {"both, on two threads": both}
    for name, job in jobs.items():
        row(f"desk: {name}", *against_baseline(scene, partial(seconds_each, job, frames)))


def crowd() -> None:
    rng, lens, shapes = np.random.default_rng(0), Lens(1280, 720, 60), gs.morphs
    scene = gs.Scene(vis_options=gs.options.VisOptions(shadow=False))
    scene.add_entity(shapes.Plane())
    scene.add_entity(shapes.URDF(file="urdf/go2/urdf/go2.urdf", pos=(0, 0, 0.45), collision=False))
    kinds = [
        partial(shapes.Box, size=(0.1, 0.14, 0.12)),
        partial(shapes.Sphere, radius=0.07),
        partial(shapes.Cylinder, radius=0.05, height=0.16),
        partial(shapes.Mesh, file="meshes/duck.obj", scale=0.04),
    ]
    for i in range(100):
        morph = kinds[i % 4](pos=(*rng.uniform(-1.2, 1.2, 2), 0.1), collision=False)
        scene.add_entity(morph, surface=gs.surfaces.Default(color=tuple(rng.uniform(0.1, 1, 3))))
    camera = scene.add_camera(res=(lens.width, lens.height), fov=lens.fov_deg, near=lens.near, far=lens.far)
    scene._sim.step = lambda: None  # Building takes a step, which would compile physics for a minute.
    scene.build()
    renderer, solver, rest = new_renderer(scene, {"eye": lens}), scene.rigid_solver, scene.rigid_solver.get_qpos()

    def fast(frame: Any) -> None:
        renderer.render("eye", *frame, rgb=True, depth=True, seg=True)

    def genesis(_: Any) -> None:
        camera.render(rgb=True, depth=True, segmentation=True)

    for name, speed in {"stands": 0.0, "moves": 0.1}.items():
        frames, slow = [], []
        for i in range(4):
            solver.set_qpos(rest.numpy() + rng.uniform(0, 0.02, len(rest)))
            camera.set_pose(pos=(1.6, -1.2 + speed * i, 1.3), lookat=(0, 0, 0), up=(0, 0, 1))
            frames.append((camera.transform.copy(), solver.get_links_pos().numpy(), solver.get_links_quat().numpy()))
            slow.append(seconds_each(genesis, [None]))
        ours, theirs = statistics.median(seconds_each(fast, frames) for _ in range(9)), statistics.median(slow[1:])
        label = f"crowd: the camera {name} (Genesis: {theirs * 1e3:.0f} ms)"
        print(f"{label:<58}{ours * 1e3:9.3f} ms{theirs / ours:9.0f} times as fast   (at least 30)", flush=True)
    scene.destroy()


def main() -> None:
    with closing(Scene(SceneFile(builtin_scenes()["desk"]))) as scene, ThreadPoolExecutor(1) as helper:
        desk(scene, helper)
    crowd()


if __name__ == "__main__":
    main()
