"""Cuts a recording into episodes of frames at a fixed rate: what the robot sensed, and what it was told in answer."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE, Drawing
from aisle_bridge.lockstep.outcomes import Episode
from aisle_bridge.runs.recording.turns import Turn
from aisle_bridge.runs.replay.playback import Playback
from aisle_bridge.runs.replay.row_file import RowFile
from aisle_bridge.runs.replay.video import colour_ports
from aisle_bridge.sim.sensors.builtin.joints import JointPositions

GOAL_PORT, TASK_KEY = "goal", "task"
"""A node names an episode's task with `self.send("goal", task="...")`."""


class SampledFrame(NamedTuple):
    values: dict[str, NDArray[Any]]
    """By port."""
    drawing: Drawing


@dataclass
class SampledEpisode:
    episode: Episode
    first_row: int
    length: int = 0
    task: str | None = None


class EpisodeSampler:
    """Reads the recording once, into a temporary file. The episodes of many envs overlap in it, and are sorted so."""

    def __init__(self, playback: Playback, episodes: Sequence[Episode], fps: int) -> None:
        self._playback, self._fps = playback, fps
        scene, graph = playback.scene, playback.recording.manifest.graph
        commands = scene.contract.commands
        read = playback.recorded_sensors(of_verifiers=False)
        self.states = [name for name, sensor in scene.sensors.items() if isinstance(sensor, JointPositions)]
        self.sensors = [name for name in scene.sensors if name in read - {*self.states}]
        """The other ports that a node read. What only a verifier saw is no observation: a policy will not have it."""
        self.commands = [name for name in commands if name in graph.bridge.inputs]

        sizes = {name: scene.read(name).shape[1] for name in (*self.states, *self.sensors)}
        sizes |= {name: commands[name].size for name in self.commands}
        ends = list(accumulate(sizes.values(), initial=0))
        self._columns = {name: slice(start, end) for name, start, end in zip(sizes, ends, ends[1:], strict=False)}
        self._held = np.full((playback.recording.manifest.n_envs, ends[-1]), np.nan)
        """For each env, the latest value of each of those ports. NaN where there has been none since its reset."""
        self._tasks: dict[int, str] = {}
        self._goal_senders = [name for name, node in graph.nodes.items() if GOAL_PORT in node.outputs]

        room = (math.floor((episode.end_s - episode.start_s) * fps) + 2 for episode in episodes)
        self.episodes = list(map(SampledEpisode, episodes, accumulate(room, initial=0)))
        self._rows = RowFile(1 + ends[-1] + scene.state().shape[1])
        self._spool()

    def frames(self, sampled: SampledEpisode) -> Iterator[SampledFrame]:
        scene, width, cameras = self._playback.scene, self._held.shape[1], colour_ports(self._playback.scene)
        for index in range(sampled.first_row, sampled.first_row + sampled.length):
            turn, held, state = np.split(self._rows.read(index), (1, 1 + width))
            self._playback.show_state(int(turn[0]), state, sampled.episode.env_id)
            values = {
                name: self._unsent_value(name) if np.isnan(held[columns]).all() else held[columns]
                for name, columns in self._columns.items()
            }
            yield SampledFrame(values, scene.draw(cameras, 0) if cameras else dict)

    def close(self) -> None:
        self._rows.close()

    def _unsent_value(self, port: str) -> NDArray[Any]:
        """For a port that has had no message in this episode yet."""
        scene = self._playback.scene
        return np.asarray(
            scene.actuators[port].initial(scene.physics) if port in self.commands else scene.read(port)[0]
        )

    def _spool(self) -> None:
        half_step_s = self._playback.scene.contract.dt_ns / 2e9
        waiting, running = deque(sorted(self.episodes, key=lambda each: each.episode.first_turn)), []
        for turn in self._playback.recording.turns():
            number, now_s = turn.stamp.turn, turn.stamp.sim_time_ns / 1e9
            while waiting and waiting[0].episode.first_turn <= number:
                running.append(waiting.popleft())
            running = [each for each in running if each.episode.last_turn >= number]
            if not running and not waiting:
                return
            commands = self._playback.commands(turn)
            self._hold_messages(turn)
            for port, env, values, _ in commands.motions:
                self._held[slice(None) if env == ALL_ENVS else env, self._columns[port]] = values
            for each in running:
                if now_s > each.episode.start_s + each.length / self._fps - half_step_s:
                    env = each.episode.env_id
                    row = np.concatenate(((number,), self._held[env], turn.state[env]))
                    self._rows.write(each.first_row + each.length, row)
                    each.length, each.task = each.length + 1, self._tasks.get(env)
            for reset in commands.resets:
                self._held[reset.env] = np.nan

    def _hold_messages(self, turn: Turn) -> None:
        for message in mark.messages if (mark := turn.mark(BRIDGE)) else ():
            if message.port in self._columns:
                envs = slice(None) if message.env_id == ALL_ENVS else message.env_id or 0
                self._held[envs, self._columns[message.port]] = message.data
        for sender in self._goal_senders:
            for message in mark.messages if (mark := turn.mark(sender)) else ():
                if message.port == GOAL_PORT and isinstance(task := message.meta.get(TASK_KEY), str):
                    every = message.env_id in (None, ALL_ENVS)
                    self._tasks |= dict.fromkeys(range(len(self._held)) if every else [message.env_id or 0], task)
