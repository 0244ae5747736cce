"""Checks, once a scene is built, that its arm can get to where it would begin each grasp."""

import math
from collections.abc import Mapping

from aisle_bridge.sim.description.checks import Mistakes
from aisle_bridge.sim.description.placement import place
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.info import robots_info
from aisle_bridge.sim.kinematics import Kinematics
from aisle_bridge.sim.physics import SceneRobot

_DOWN = (1, 0, 0, 0)


def unreachable(scene: SceneConfig, robots: Mapping[str, SceneRobot], seed: int = 0) -> Mistakes:
    rules, travels = (
        scene.placement,
        any(at[0].startswith("robot") and {"pos", "rpy"} & {*at} for at in scene.draws if isinstance(at[0], str)),
    )
    if not rules or not scene.robot.tool or scene.mobile or not scene.robot.fixed or travels:
        return
    arm = Kinematics({"robots": robots_info(scene, robots)})
    for name, (x, y, z) in place(scene, seed).items():
        if scene.objects[name].pos:
            continue
        target = x, y, z + rules.pregrasp
        _, _, miss, tilt = arm.solve(target, _DOWN if rules.pregrasp_tilt < math.pi else None, tolerance=1e-3, tries=2)
        if not (miss <= rules.pregrasp_miss and tilt <= rules.pregrasp_tilt):
            where = f"({', '.join(f'{axis:.3f}' for axis in target)})"
            cause = f"the tool stays {miss:.3f} m and {tilt:.2f} rad from the pre-grasp of {name} at {where}"
            yield ("placement",), cause
