"""Finds the boxes in the overhead camera's depth and segmentation."""

import numpy as np

from aisle_bridge.demo.calibration import overhead_camera
from aisle_bridge.lockstep import Message, Participant

TOP_FACE_M = 0.002
"""Points this close to a box's highest are of its top face."""
MIN_PIXELS = 30


class Perception(Participant):
    """Answers a goal from the first frame that shows its box, with the middle of each visible box's top face."""

    def on_start(self) -> None:
        self.camera = overhead_camera(self.info)
        self.wanted: str | None = None

    def on_depth(self, depth: Message) -> None:
        self.depth = depth

    def on_goal(self, goal: Message) -> None:
        self.wanted = goal.meta["target_med"]

    def on_seg(self, seg: Message) -> None:
        if not self.wanted:
            return
        ids, tops = seg.data.ravel(), {}
        for name, own in self.info["segmentation_ids"].items():
            pixels = np.concatenate([np.flatnonzero(ids == each) for each in own])
            if pixels.size >= MIN_PIXELS:
                points = self.camera.points(pixels, self.depth.data)
                face = points[points[:, 2] > points[:, 2].max() - TOP_FACE_M]
                tops[name] = [*(face[:, :2].min(axis=0) + face[:, :2].max(axis=0)) / 2, np.median(face[:, 2])]
        if self.wanted in tops:
            self.send("boxes", list(tops.values()), names=list(tops), target=self.wanted)
            self.wanted = None
