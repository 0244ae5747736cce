"""Holds a frame of the fast renderer against Genesis's."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter, minimum_filter

EVERYTHING = {"rgb": True, "depth": True, "seg": True}


class Parity(NamedTuple):
    depth: float
    """The share of the pixels away from edges whose depths are within 2 mm."""
    iou: dict[int, float]
    """For each id of over 500 pixels in either frame."""
    color: float
    """The mean difference of a channel away from edges, in levels."""

    def check(self):
        assert self.depth >= 0.99
        assert {seg: iou for seg, iou in self.iou.items() if iou < 0.97} == {}
        return self


def compare(fast, genesis):
    steps = maximum_filter(genesis.depth, 3) - minimum_filter(genesis.depth, 3)
    inner = (maximum_filter(genesis.seg, 3) == minimum_filter(genesis.seg, 3)) & (steps < 0.05 * genesis.depth)
    iou = {}
    for seg in np.union1d(fast.seg, genesis.seg):
        ours, theirs = fast.seg == seg, genesis.seg == seg
        if seg and max(ours.sum(), theirs.sum()) > 500:
            iou[int(seg)] = (ours & theirs).sum() / (ours | theirs).sum()
    close = np.abs(fast.depth - genesis.depth)[inner] <= 0.002
    return Parity(close.mean(), iou, np.abs(fast.rgb.astype(int) - genesis.rgb)[inner].mean())


def looking_at(target, distance, rng):
    """A camera's pose at a random place above a point, with a random roll."""
    back = rng.normal(size=3)
    back[2] = abs(back[2]) + 0.3
    back /= np.linalg.norm(back)
    right = np.cross(rng.normal(size=3), back)
    right /= np.linalg.norm(right)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(back, right), back, target + distance * back])
    return pose
