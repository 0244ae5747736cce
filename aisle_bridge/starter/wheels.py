"""Recognises the wheels and the casters of a robot that rolls."""

from collections.abc import Sequence
from typing import NamedTuple

from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.model.self_collision import weld_groups
from aisle_bridge.sim.model.wheels import wheel_shape
from aisle_bridge.sim.physics import Doubles


class Running(NamedTuple):
    left: list[str]
    right: list[str]
    swivels: list[str]
    """The joints of casters, which should turn freely."""
    skids: list[str]
    """Links without a friction of their own that stand in for casters, and should slide."""

    @property
    def wheels(self) -> list[str]:
        return [*self.left, *self.right]


def running_gear(model: SceneModel, probe: Probe, driven: Sequence[str], corners: list[Doubles]) -> Running | None:
    """A wheel turns without end about the base's Y axis, hangs on the base, and reaches the ground."""
    mj, groups = model.mj, weld_groups(model.mj)
    floor = min(points[:, 2].min() for points in corners[1:])
    endless = {name: model.joint_ids[name] for name in driven if not mj.jnt_limited[model.joint_ids[name]]}
    left, right, radii = list[str](), list[str](), []
    for name, joint in endless.items():
        base = mj.body_rootid[mj.jnt_bodyid[joint]]
        along, sideways, radius = wheel_shape(model, probe, joint, base)
        on_base = groups[mj.body_parentid[mj.jnt_bodyid[joint]]] == base
        if (
            on_base
            and abs(along) > 0.9
            and abs(sideways) > 1e-3
            and probe.data.xanchor[joint, 2] - 1.2 * radius < floor
        ):
            (left if sideways > 0 else right).append(name)
            radii.append(radius)
    if not left or not right:
        return None
    low = [
        body
        for body in range(1, mj.nbody)
        if model.geoms(range(body, body + 1)).size and corners[body][:, 2].min() < floor + min(radii) / 4
    ]
    rolling = set()
    for body in low:
        while body:
            rolling.add(body)
            body = mj.body_parentid[body]
    swivels = [name for name, joint in endless.items() if mj.jnt_bodyid[joint] in rolling and name not in left + right]
    skids = [
        model.links[body].name
        for body in low
        if groups[body] == mj.body_rootid[body] and not mj.geom_priority[model.geoms(range(body, body + 1))].any()
    ]
    return Running(left, right, swivels, skids)
