"""Follows two geoms through one step of an engine, to find where they met."""

from typing import NamedTuple

import mujoco
import numpy as np

from aisle_bridge.sim.model.probe import Probe
from aisle_bridge.sim.physics import Doubles

_OVERLAP = 0.001
"""How far two bodies are left inside each other, so that the engine finds their contact."""


class Way(NamedTuple):
    """Where a geom's link began the step, how far it moved, and the rotation vector of its turn, in its own axes."""

    geom: int
    pos: Doubles
    quat: Doubles
    shift: Doubles
    turn: Doubles


class GeomSweep:
    def __init__(self, probe: Probe, first: Way, second: Way) -> None:
        self._probe, self._ways, mj = probe, (first, second), probe.mj
        self._travel = mujoco.mju_dist3(first.shift, second.shift) + 1e-9
        """The most by which their distance can shrink."""
        for geom, _, _, _, turn in self._ways:
            own = 0 if mj.geom_type[geom] == mujoco.mjtGeom.mjGEOM_SPHERE else mj.geom_rbound[geom]
            self._travel += mujoco.mju_norm3(turn) * (own + mujoco.mju_norm3(mj.geom_pos[geom]))

    def distance(self, share: float) -> float:
        mj, data, turned = self._probe.mj, self._probe.data, np.empty(4)
        for geom, pos, quat, shift, turn in self._ways:
            link_quat = quat.copy()
            mujoco.mju_quatIntegrate(link_quat, turn, share)
            link_pos, own = pos + share * shift, (mj.geom_pos[geom], mj.geom_quat[geom])
            mujoco.mju_mulPose(data.geom_xpos[geom], turned, link_pos, link_quat, *own)
            mujoco.mju_quat2Mat(data.geom_xmat[geom], turned)
        return self._probe.distance(self._ways[0].geom, self._ways[1].geom, self._travel)

    def impact(self, allowed: float) -> float | None:
        """The share of the step at which they have just met, if later they close in by more than is allowed."""
        gap, overlap = self.distance(0), min(_OVERLAP, allowed / 3)
        # Bodies that touch already may go a little deeper, so that a body which tips over gets its second contact.
        touching = min(gap, max(min(gap, 0) - overlap, -allowed))
        too_deep, share, clear = min(gap - overlap, -allowed), 0.0, 0.0
        while gap >= too_deep:
            if share == 1:
                return None
            clear = share if gap >= touching else clear
            share = min(share + max((gap - too_deep) / self._travel, allowed / 2 / self._travel, 0.001), 1)
            gap = self.distance(share)
        while (share - clear) * self._travel > overlap / 8:
            middle = (clear + share) / 2
            clear, share = (middle, share) if self.distance(middle) >= touching else (clear, middle)
        return share
