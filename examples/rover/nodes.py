"""Crosses the room by lidar and wheel odometry."""

import numpy as np

from aisle_bridge.lockstep import Message, Participant


class Pilot(Participant):
    """Steers into the direction that is free for longest and leads across the room."""

    def on_reset_done(self, done: Message) -> None:
        self.yaw = self.last_choice = 0.0

    def on_odom(self, odom: Message) -> None:
        self.yaw = odom.data[2]

    def on_scan(self, scan: Message) -> None:
        angles = np.linspace(scan.meta["angle_min"], scan.meta["angle_max"], scan.meta["n"])
        ranges, between = np.minimum(scan.data, 9), angles - angles[:, None]
        ahead, aside = ranges * np.cos(between), ranges * np.sin(between)
        free = np.where((ahead > 0) & (abs(aside) < 0.23), ahead, 9).min(axis=1)
        bearing = angles + self.yaw
        best = np.argmax(2 * np.minimum(free, 1) + np.cos(bearing) + 0.4 * np.cos(bearing - self.last_choice))
        self.last_choice = bearing[best]
        speed = 0.7 * np.clip(free[len(free) // 2] - 0.2, 0, 0.5) / 0.5 * max(np.cos(angles[best]), 0) ** 4
        self.send("base_cmd", [speed, np.clip(4 * angles[best], -2, 2)])


class Judge(Participant):
    def on_bumper(self, force: Message) -> None:
        if force.data.any():
            self.send("episode_result", status="fail", failure="collision")

    def on_base_state(self, state: Message) -> None:
        if state.data[0] > 2.2:
            self.send("episode_result", status="success")
