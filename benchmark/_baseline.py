"""B, the unit of every figure: one pass of a plain Genesis loop that sets targets, steps and reads the joints."""

import statistics
import time
from collections.abc import Callable

import numpy as np

from aisle_bridge.sim.scene import Scene
from benchmark._nodes import sway


def plain_loop(scene: Scene, steps: int = 1000) -> float:
    """Seconds a step on this scene's own Genesis scene, through nothing but Genesis's public calls."""
    config, robot, genesis = scene.config, scene.physics.robot, scene.physics.scene
    scene.reset(dict.fromkeys(range(config.n_envs), 0))
    home = np.float32([joint.home for joint in config.robot.joints.values()])
    if config.n_envs > 1:
        home = np.tile(home, (config.n_envs, 1))
    targets = [sway(home, step) for step in range(steps)]
    began = time.perf_counter()
    for target in targets:
        robot.control_dofs_position(target)
        genesis.step()
        robot.get_dofs_position().numpy(force=True)
    return (time.perf_counter() - began) / steps


def against_baseline(
    scene: Scene, measure: Callable[[], float], rounds: int = 3, steps: int = 1000
) -> tuple[float, float]:
    """The medians of seconds a turn and of its ratio to B, which is measured again before each round."""
    pairs = [(plain_loop(scene, steps), measure()) for _ in range(rounds)]
    return statistics.median(cost for _, cost in pairs), statistics.median(cost / base for base, cost in pairs)


def row(name: str, seconds: float, ratio: float, limit: float | None = None) -> None:
    print(f"{name:<58}{seconds * 1e3:9.3f} ms{ratio:9.2f} B" + (f"   (at most {limit:g})" if limit else ""), flush=True)
