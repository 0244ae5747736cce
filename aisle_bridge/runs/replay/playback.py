"""Poses a scene as a recording says, without stepping it. So it shows what happened, whatever today's physics does."""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.commands import TurnCommands, read_commands
from aisle_bridge.lockstep.contract import RESET
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE, Message
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import Turn
from aisle_bridge.runs.replay.rebuild import edited_files, locate_scene_files, recorded_scene
from aisle_bridge.sim.scene import Scene


class Playback:
    """Shows any env of a run in `scene`, which is the run's scene with one env."""

    def __init__(self, recording: Recording, scene: Scene) -> None:
        if recording.length < 2:
            raise AisleError(f"the run in {recording.path} ended before its scene had a state")
        self.first_turn = next(islice(recording.turns(), 1, None))
        """The first that has a state."""
        if self.first_turn.state.shape[1] != scene.state().shape[1]:
            raise AisleError(f"the scene has other joints or objects than the run in {recording.path} had")
        self.recording, self.scene = recording, scene
        self._contract = replace(scene.contract, n_envs=recording.manifest.n_envs)
        self._last_reset: tuple[int, int] | None = None

    def recorded_sensors(self, *, of_verifiers: bool = True) -> set[str]:
        """The ports that some node read, but for cameras. The recording has no reading of any other."""
        nodes = (node for node in self.recording.manifest.graph.nodes.values() if of_verifiers or not node.verifier)
        edges = (edge for node in nodes for edge in node.inputs.values())
        return {edge.port for edge in edges if edge.node == BRIDGE and edge.port in self.scene.sensors}

    def commands(self, turn: Turn, inputs: Iterable[str] | None = None) -> TurnCommands:
        """What was sent to the bridge in a turn, on these inputs or on all. A turn that it refused has none."""
        sent = self.recording.bridge_inputs(turn, self._contract.inputs if inputs is None else inputs)
        try:
            return read_commands(self._contract, [(name, name, some) for name, some in sent.items() if some])
        except Fault:
            return TurnCommands([], [], [])

    def show(self, turn: Turn, env: int = 0) -> None:
        """Takes any turn but turn 0, which comes before the first reset."""
        self.show_state(turn.stamp.turn, turn.state[env], env)

    def show_state(self, turn: int, state: NDArray[Any], env: int = 0) -> None:
        # A state holds no colours, lights or poses of cameras. A reset with the episode's seed draws those again.
        resets = self._resets[env]
        if (index := bisect_left(resets, (turn, 0)) - 1) >= 0 and (env, index) != self._last_reset:
            self._last_reset = env, index
            self.scene.reset({0: resets[index][1]})
        self.scene.show(state[None])

    @cached_property
    def _resets(self) -> dict[int, list[tuple[int, int]]]:
        """For each env, the turns that asked for a reset, with its seed."""
        resets = defaultdict(list)
        for turn in self.recording.turns():
            for reset in self.commands(turn, [RESET]).resets:
                resets[reset.env].append((turn.stamp.turn, reset.seed))
        return resets


class SceneCache:
    """Keeps the last scene that it built, since the runs of a campaign share one. `scene_file` replaces theirs."""

    def __init__(self, scene_file: Path | None = None) -> None:
        self._scene_file, self._key = scene_file, ""
        self._scene: Scene | None = None
        self.edited: list[str] = []
        """The files of the scenes so far that have changed since their runs."""

    def playback(self, recording: Recording) -> Playback:
        key = json.dumps([recording.manifest.scene, locate_scene_files(recording)])
        if not self._scene or key != self._key:
            self.close()
            # A state means the same on both engines, and MuJoCo starts sooner. But only Genesis has its own renderer.
            needs_genesis = recording.manifest.scene.get("renderer") == "genesis"
            file = recorded_scene(recording, self._scene_file, 1, "genesis" if needs_genesis else "mujoco")
            self._scene, self._key = Scene(file), key
            self.edited += [file for file in edited_files(recording, self._scene) if file not in self.edited]
        return Playback(recording, self._scene)

    def close(self) -> None:
        if self._scene:
            self._scene.close()
            self._scene = None


def one_turn_per_step(turns: Iterable[Turn]) -> Iterator[Turn]:
    """One turn for each simulated time. A reset takes no time, and of the turns around it this is the later one."""
    held = None
    for turn in turns:
        if held and held.stamp.sim_time_ns < turn.stamp.sim_time_ns:
            yield held
        held = turn if turn.stamp.turn else None
    if held:
        yield held


def values_for_env(message: Message, env: int, n_envs: int) -> NDArray[Any] | None:
    """What a message says of this env, or None if it is another env's."""
    data = message.data
    if message.env_id == ALL_ENVS and data.size and not data.size % n_envs:
        values: NDArray[Any] = data[env] if data.ndim > 1 and len(data) == n_envs else data.reshape(n_envs, -1)[env]
        return values
    return data if message.env_id in (None, ALL_ENVS, env) else None


def check_env(recording: Recording, env: int) -> None:
    if not 0 <= env < (n_envs := recording.manifest.n_envs):
        raise AisleError(f"the run has no env {env}; its envs are 0 to {n_envs - 1}")
