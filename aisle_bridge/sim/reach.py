"""Checks, once a scene is built, that its arm can get to where it would begin each grasp."""

import math
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.description.checks import Mistakes
from aisle_bridge.sim.description.placement import place
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.physics import Floats

_DOWN = Rotation.from_euler("x", math.pi)


def unreachable(scene: SceneConfig, robot: Any, home: Floats, seed: int = 0) -> Mistakes:
    """`home` is the robot's own coordinates. One search from there keeps Genesis off its global random generator."""
    rules, tool = scene.placement, scene.robot.tool
    if not rules or not tool or scene.mobile or not scene.robot.fixed:
        return
    upright = rules.pregrasp_tilt < math.pi
    quat = (_DOWN * Rotation.from_euler("xyz", tool.rpy).inv()).as_quat(scalar_first=True)
    rows, envs = ((1, -1), [0]) if scene.n_envs > 1 else ((-1,), None)
    for name, (x, y, z) in place(scene, seed).items():
        if scene.objects[name].pos:
            continue
        target = x, y, z + rules.pregrasp
        _, error = robot.inverse_kinematics(
            robot.get_link(tool.link),
            pos=np.reshape(target, rows),
            quat=quat.reshape(rows),
            local_point=tool.pos,
            init_qpos=home.reshape(rows),
            rot_mask=[upright] * 3,
            max_samples=1,
            max_solver_iters=100,
            return_error=True,
            envs_idx=envs,
        )
        miss, tilt = np.linalg.norm(error.numpy(force=True).reshape(2, 3), axis=1)
        if not (miss <= rules.pregrasp_miss and tilt <= rules.pregrasp_tilt):
            where = f"({', '.join(f'{axis:.3f}' for axis in target)})"
            cause = f"the tool stays {miss:.3f} m and {tilt:.2f} rad from the pre-grasp of {name} at {where}"
            yield ("placement",), cause
