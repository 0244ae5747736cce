"""The baselines: plain loops that set targets, step and read the joints, through nothing but an engine's public calls.

Each has a scene of its own, with the desk's Panda, boards and boxes and the engine's default settings. One pass of the
Genesis loop is B, the unit of most figures.
"""

import logging
import statistics
import time
from collections.abc import Callable
from functools import cache
from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.description.placement import place
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.scene import Scene
from benchmark._nodes import sway

DESK = SceneFile(builtin_scenes()["desk"])
PANDA = str(DESK.path_at(("robot", "file")))
HOME = np.float32([joint.home for joint in DESK.config.robot.joints.values()])
CENTRES = {name: body.pos for name, body in DESK.config.objects.items()} | place(DESK.config, 0)


def plain_genesis(n_envs: int = 1, backend: str = "cpu", add: Callable[[Any, Any], Any] | None = None) -> Any:
    """A built scene, its robot, and what `add` returned for those two before the build."""
    import genesis as gs

    from aisle_bridge.sim.engines.genesis import runtime

    runtime.start(backend)
    logging.getLogger("genesis").setLevel(logging.ERROR)
    scene = gs.Scene(sim_options=gs.options.SimOptions(dt=DESK.config.dt), show_viewer=False)
    scene.add_entity(gs.morphs.Plane())
    robot = scene.add_entity(gs.morphs.MJCF(file=PANDA))
    for name, body in DESK.config.objects.items():
        material = gs.materials.Rigid(rho=250, friction=body.friction)
        scene.add_entity(gs.morphs.Box(size=body.box, pos=CENTRES[name], fixed=body.fixed), material=material)
    added = add and add(scene, robot)
    scene.build(n_envs=n_envs if n_envs > 1 else 0)
    robot.set_dofs_kp([2000, 2000], [7, 8])
    robot.set_dofs_kv([100, 100], [7, 8])
    return scene, robot, added


@cache
def _warm_genesis(n_envs: int, backend: str) -> Any:
    genesis, robot, _ = plain_genesis(n_envs, backend)
    timed_genesis(genesis, robot, 3)  # loads the kernels
    return genesis, robot


def plain_loop(scene: Scene, steps: int = 1000) -> float:
    """Seconds a step of plain Genesis, with as many envs as this scene has and on its back end."""
    return timed_genesis(*_warm_genesis(scene.config.n_envs, scene.config.backend), steps)


def timed_genesis(genesis: Any, robot: Any, steps: int, read: Callable[[int], object] = int) -> float:
    import torch

    home = np.tile(HOME, (genesis.n_envs, 1)) if genesis.n_envs else HOME
    genesis.reset()
    robot.set_qpos(home)
    targets = [sway(home, step) for step in range(steps)]
    torch.set_flush_denormal(True)  # as Genesis leaves it for its own users
    began = time.perf_counter()
    for step, target in enumerate(targets):
        robot.control_dofs_position(target)
        genesis.step()
        robot.get_dofs_position().numpy(force=True)
        read(step)
    seconds = time.perf_counter() - began
    torch.set_flush_denormal(False)
    return seconds / steps


def plain_mujoco() -> tuple[Any, Any]:
    spec = mujoco.MjSpec.from_file(PANDA)
    spec.option.timestep, spec.option.integrator = DESK.config.dt, mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_PLANE, size=(5, 5, 1))
    for name, body in DESK.config.objects.items():
        added = spec.worldbody.add_body(pos=CENTRES[name])
        added.add_geom(type=mujoco.mjtGeom.mjGEOM_BOX, size=np.divide(body.box, 2), density=250)
        if not body.fixed:
            added.add_freejoint()
    spec.worldbody.add_camera(name="overhead", pos=(0.55, 0, 1.2), fovy=55)
    spec.body("hand").add_camera(name="wrist", pos=(0, 0, 0.05), quat=(0, 1, 0, 0), fovy=70)
    model = spec.compile()
    data = mujoco.MjData(model)
    data.qpos[:9], data.ctrl[:] = HOME, (*HOME[:7], 255)
    return model, data


def timed_mujoco(model: Any, data: Any, steps: int, read: Callable[[int], object] = int) -> float:
    targets = [sway(HOME[:7], step) for step in range(steps)]
    began = time.perf_counter()
    for step, target in enumerate(targets):
        data.ctrl[:7] = target
        mujoco.mj_step(model, data)
        data.qpos[:9].copy()
        read(step)
    return (time.perf_counter() - began) / steps


def against_baseline(
    scene: Scene, measure: Callable[[], float], rounds: int = 3, steps: int = 1000
) -> tuple[float, float]:
    """The medians of seconds a turn and of its ratio to B, which is measured again before each round."""
    pairs = [(plain_loop(scene, steps), measure()) for _ in range(rounds)]
    return statistics.median(cost for _, cost in pairs), statistics.median(cost / base for base, cost in pairs)


def row(name: str, seconds: float, ratio: float, limit: float | None = None) -> None:
    print(f"{name:<58}{seconds * 1e3:9.3f} ms{ratio:9.2f} B" + (f"   (at most {limit:g})" if limit else ""), flush=True)
