"""The motion of a run's joints and objects, by name, and where it parts from another run's."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.sim.scene import Scene

JOINT_TOLERANCE, POSITION_TOLERANCE, ANGLE_TOLERANCE = 0.01, 0.005, 0.05
"""Two runs part when a joint (rad or m), a position (m) or an orientation (rad) differs by more."""


class Trajectories:
    """`add` is a viewer of a run. Set `episodes` when the run has ended."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._port = scene, scene.contract.first_state
        self.dt = scene.contract.dt_ns / 1e9
        self.joint_names: list[str] = list(scene.contract.ports[self._port].meta["names"])
        self._links = [scene.link_names.index(name) for name in scene.config.movable if name in scene.link_names]
        if not scene.physics.links[scene.physics.base].fixed:
            self._links.append(scene.physics.base)
        self.body_names = [scene.link_names[index] for index in self._links]
        self.episodes: list[Episode] = []
        self._turns: list[tuple[int, NDArray[Any], NDArray[Any]]] = []

    def add(self, stamp: Stamp, step: int) -> None:
        poses = self._scene.link_poses_xyzw()[:, self._links]
        self._turns.append((stamp.sim_time_ns, self._scene.read(self._port), poses))

    def of(self, episode: Episode) -> tuple[NDArray[Any], NDArray[Any]]:
        """Its joints and its bodies' poses, with a row for each step."""
        turns = self._turns[episode.first_turn - 1 : episode.last_turn]  # turn 0 has no state
        steps = {time: (joints, poses) for time, joints, poses in turns}.values()  # another env's reset takes no time
        joints, poses = (np.array([step[part][episode.env_id] for step in steps], float) for part in (0, 1))
        return joints, poses


def deviations(ours: Trajectories, theirs: Trajectories) -> list[dict[str, Any]]:
    """For each joint and body, the episode in which the runs are furthest apart. Those that part first come first.

    Episodes are paired by env and seed, and compared as far as both go. Times count from the episode's start.
    """
    worst: dict[str, dict[str, Any]] = {}
    partners = {(episode.env_id, episode.seed): episode for episode in reversed(theirs.episodes)}
    for episode in ours.episodes:
        if not (partner := partners.pop((episode.env_id, episode.seed), None)):
            continue
        for name, unit, tolerance, gap in _gaps(ours, ours.of(episode), theirs.of(partner)):
            if name not in worst or gap.max() > worst[name]["largest"]:
                beyond = np.flatnonzero(gap > tolerance)
                worst[name] = {
                    "name": name,
                    "unit": unit,
                    "tolerance": tolerance,
                    "seed": episode.seed,
                    "parts_at_s": round(int(beyond[0]) * ours.dt, 9) if beyond.size else None,
                    "largest": float(gap.max()),
                    "largest_at_s": round(int(gap.argmax()) * ours.dt, 9),
                }
    return sorted(
        worst.values(), key=lambda it: (it["parts_at_s"] is None, it["parts_at_s"], -it["largest"] / it["tolerance"])
    )


def _gaps(
    names: Trajectories, ours: tuple[NDArray[Any], NDArray[Any]], theirs: tuple[NDArray[Any], NDArray[Any]]
) -> list[tuple[str, str, float, NDArray[Any]]]:
    if not (steps := min(len(ours[0]), len(theirs[0]))):
        return []
    joints, a, b = abs(ours[0][:steps] - theirs[0][:steps]), ours[1][:steps], theirs[1][:steps]
    distances = np.linalg.norm(a[..., :3] - b[..., :3], axis=-1)
    # A quaternion and its negative are one orientation. The chord stays exact at small angles, unlike an arccos.
    chords = np.minimum(*(np.linalg.norm(a[..., 3:] + sign * b[..., 3:], axis=-1) for sign in (-1, 1)))
    angles = 4 * np.arcsin(chords / 2)
    gaps = [(name, "rad or m", JOINT_TOLERANCE, joints[:, at]) for at, name in enumerate(names.joint_names)]
    for at, name in enumerate(names.body_names):
        gaps.append((f"{name}'s position", "m", POSITION_TOLERANCE, distances[:, at]))
        gaps.append((f"{name}'s orientation", "rad", ANGLE_TOLERANCE, angles[:, at]))
    return gaps
