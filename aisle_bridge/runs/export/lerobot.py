"""Exports the episodes of runs as a LeRobot dataset, for imitation learning."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from aisle_bridge.errors import AisleError, encodable
from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.runs.export.lerobot_files import Feature, Frame, LeRobotWriter
from aisle_bridge.runs.export.sampling import EpisodeSampler, SampledEpisode
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.replay.playback import SceneCache
from aisle_bridge.runs.replay.video import colour_ports
from aisle_bridge.sim.scene import Scene

USUAL_FPS = range(30, 9, -1)
"""The default is the first of these that divides the scene's rate of steps."""


def export_lerobot(
    recordings: Iterable[Recording],
    scenes: SceneCache,
    folder: Path,
    *,
    only_successes: bool = False,
    fps: int | None = None,
    task: str | None = None,
) -> dict[str, Any]:
    """Episodes that did not finish are left out. `task` replaces the text that each episode's goal gave."""
    writer, left_out = None, 0
    with ExitStack() as undo:
        for recording in recordings:
            episodes = [episode for episode in recording.episodes if _is_wanted(episode, only_successes)]
            left_out += len(recording.episodes) - len(episodes)
            if not episodes:
                continue
            playback = scenes.playback(recording)
            scene, name = playback.scene, recording.manifest.title
            fps = _checked_fps(scene, fps)
            with closing(EpisodeSampler(playback, episodes, fps)) as sampler:
                vectors = _vectors(sampler)
                features = _features(scene, vectors)
                if not writer:
                    robot_type = recording.manifest.bridge_info["embodiment"]
                    writer = undo.enter_context(closing(LeRobotWriter(folder, fps, features, robot_type)))
                if features != writer.features:
                    raise AisleError(f"{recording.path} has other joints, sensors or cameras than the runs before it")
                for sampled in sampler.episodes:
                    episode, text = sampled.episode, encodable(task or sampled.task or name)
                    extra = {"seed": episode.seed, "outcome": episode.failure or episode.status}
                    writer.add_episode(_frames(scene, sampler, sampled, vectors), text, extra)
        if not writer or not fps:
            raise AisleError(f"there is nothing to export: no episode {'succeeded' if only_successes else 'finished'}")
        writer.finish()
    return {"episodes": writer.episodes, "left_out": left_out, "frames": writer.frames, "fps": fps}


def _is_wanted(episode: Episode, only_successes: bool) -> bool:
    finished = episode.status != "unfinished" and episode.last_turn >= episode.first_turn
    return finished and (episode.status == "success" or not only_successes)


def _checked_fps(scene: Scene, fps: int | None) -> int:
    steps_per_s, remainder = divmod(10**9, scene.contract.dt_ns)
    even = (rate for rate in USUAL_FPS if not remainder and not steps_per_s % rate)
    if not 1 <= (fps := fps or next(even, min(USUAL_FPS[0], steps_per_s))) <= steps_per_s:
        raise AisleError(f"the scene takes {steps_per_s} steps a second, so it has no {fps} frames in one")
    return fps


def _vectors(sampler: EpisodeSampler) -> dict[str, Sequence[str]]:
    """The features that are rows of numbers, each with the ports that it joins."""
    sensors = {f"observation.{'environment_state' if port == 'poses' else port}": [port] for port in sampler.sensors}
    vectors = {"observation.state": sampler.states, **sensors, "action": sampler.commands}
    return {key: ports for key, ports in vectors.items() if ports}


def _features(scene: Scene, vectors: dict[str, Sequence[str]]) -> dict[str, Feature]:
    features = {}
    for key, ports in vectors.items():
        names = [column.name for port in ports for column in scene.columns(port)]
        if len(set(names)) < len(names):  # as with two robots of one kind
            names = [f"{port}.{column.name}" for port in ports for column in scene.columns(port)]
        features[key] = Feature("float32", (len(names),), names)
    for key, port in _cameras(scene).items():
        features[key] = Feature.video(*(scene.contract.ports[port].meta[side] for side in "hw"))
    return features | {"next.done": Feature("bool"), "next.success": Feature("bool")}


def _cameras(scene: Scene) -> dict[str, str]:
    return {f"observation.images.{scene.contract.ports[port].camera}": port for port in colour_ports(scene)}


def _frames(
    scene: Scene, sampler: EpisodeSampler, sampled: SampledEpisode, vectors: dict[str, Sequence[str]]
) -> Iterator[Frame]:
    cameras = _cameras(scene)
    # A ray that hit nothing has an infinite range, which would ruin the feature's statistics.
    reach = {name: port.meta.get("range_max", 0) for name, port in scene.contract.ports.items()}
    # Looking one frame ahead lets the next images be drawn while these are encoded.
    for frame, following in pairwise(chain(sampler.frames(sampled), [None])):
        assert frame
        values = {port: np.nan_to_num(row, posinf=reach.get(port, 0), neginf=0) for port, row in frame.values.items()}
        images, done = frame.drawing(), following is None
        yield {
            **{key: np.concatenate([values[port] for port in ports]) for key, ports in vectors.items()},
            **{key: images[port].pixels for key, port in cameras.items()},
            "next.done": done,
            "next.success": done and sampled.episode.status == "success",
        }
