"""Chooses a robot's home: as near as possible to what its file says, with no links inside each other."""

from collections.abc import Iterator, Sequence

import mujoco
import numpy as np

from aisle_bridge.sim.description.robot import Description, clipped
from aisle_bridge.sim.model.home import home_coordinates
from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Doubles

_TOUCHING, _RANDOM_POSES = 0.001, 200


def clear_home(
    model: SceneModel, probe: Probe, robot: Description, driven: Sequence[str]
) -> tuple[dict[str, float], Doubles, bool]:
    """Each joint's home, all coordinates there, and whether some links overlap with every joint at 0 and none there."""
    mj = model.mj
    spans = {name: robot.joints[name].range for name in driven}
    spans |= {
        name: clipped(motor.commands, spans[name])
        for motor in robot.motors
        for name in spans
        if motor.control == "position" and motor.joints == {name: 1}
    }
    low, high = np.array(list(spans.values())).T
    rest = np.array([robot.home.get(name, mj.qpos0[mj.jnt_qposadr[model.joint_ids[name]]]) for name in driven])
    near_low, near_high = np.where(np.isinf(low), rest - np.pi, low), np.where(np.isinf(high), rest + np.pi, high)
    inside = np.array([name in robot.home for name in driven]) | ((low <= rest) & (rest <= high))
    wanted = np.clip(np.where(inside, rest, (near_low + near_high) / 2), low, high)

    def overlaps(qpos: Doubles) -> set[tuple[int, int]]:
        probe.pose(qpos, np.zeros((0, 7)))
        mujoco.mj_collision(probe.mj, probe.data)
        pairs = mj.geom_bodyid[probe.data.contact.geom[probe.data.contact.dist < -_TOUCHING]]
        return {(a, b) for a, b in pairs.tolist() if a and b}

    # `apart` leaves out the pairs that overlap at 0, so those only count if some pose parts them.
    at_zero, best = overlaps(mj.qpos0), None
    for joints in _candidates(wanted, near_low, near_high):
        home = dict(zip(driven, np.clip(joints.round(4), low, high).tolist(), strict=True))
        found = overlaps(qpos := home_coordinates(model, probe, home))
        if best is None or (len(found - at_zero), len(found)) < best[0]:
            best = (len(found - at_zero), len(found)), home, qpos
        if not found:
            break
    assert best
    return best[1], best[2], bool(at_zero) and not best[0][1]


def _candidates(wanted: Doubles, low: Doubles, high: Doubles) -> Iterator[Doubles]:
    """The wanted pose, then poses ever further from it: with one joint changed, with all, and at random."""
    yield wanted
    middle, rng = (low + high) / 2, np.random.default_rng(0)
    for share in (0.25, 0.5, 1):
        yield from wanted + np.diag(share * (middle - wanted))[middle != wanted]
        yield wanted + share * (middle - wanted)
    for share in np.linspace(0.1, 1, _RANDOM_POSES):
        yield wanted + share * (rng.uniform(low, high) - wanted)
