"""Runs several seeds as the envs of one scene, which costs Genesis far less than a scene for each.

Each seed is a whole run of its own, with its own bridge, nodes and modules. Its bridge sees one env as if it were a
scene with one env, so the digest and the recording are those of `aisle run --seed N`.
"""

import copy
import pickle
import random
import sys
from collections import deque
from collections.abc import Generator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.commands import TurnCommands
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.provenance.bridge_info import environment_files
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.runs.runtime.watchdog import interrupting
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.physics import PressedThrough
from aisle_bridge.sim.scene import Scene


class SceneBatch:
    """A scene with several envs. It reads each port once a step for all of them."""

    def __init__(self, loaded: LoadedGraph, envs: int) -> None:
        """Raises AisleError if the scene's files have changed since `loaded` was built from them."""
        project, config = loaded.project, loaded.project.scene.config
        file = SceneFile(project.scene.source.path, envs, engine=config.engine)
        same = file.config.model_copy(update={"n_envs": 1}) == config
        if not same or environment_files(project, loaded.scene) != loaded.environment:
            raise AisleError("the scene has been edited")
        self.scene = Scene(file)
        self.isolated = True
        """False once the nodes have been seen to use a global random generator, which all seeds would share."""
        self.readings: dict[str, NDArray[Any]] = {}
        self._running: list[_EnvSession] = []

    def run(
        self, loaded: LoadedGraph, runs: Sequence[RunSettings], *, only_failures: bool
    ) -> Generator[tuple[Session, Fault | None]]:
        """Yields each run as it ends, unless its physics failed. `loaded` is the graph with its scene of one env."""
        waiting, generators = deque(runs), _global_generators()
        free = list(range(self.scene.contract.n_envs))
        with loaded.project.code.active(), interrupting(self._overdue_handler):
            try:
                while waiting or self._running:
                    while waiting and free:
                        own = copy.copy(loaded)
                        own.scene = cast(Scene, _OneEnv(self, env := free.pop(), loaded.scene))
                        self._running.append(session := _EnvSession(own, waiting.popleft(), env))
                        session.only_failures = only_failures
                    for session in [session for session in self._running if not session.run_until_step()]:
                        if _global_generators() != generators:
                            self.isolated = False
                            raise AisleError("the nodes use a global random generator")
                        self._running.remove(session)
                        free.append(session.env)
                        yield session, session.fault
                    if self._running:
                        free += self._step()
            finally:
                while self._running:
                    self._running.pop().end(AisleError("the shared scene was given up"))

    def close(self) -> None:
        self.scene.close()

    def _step(self) -> list[int]:
        """Drops the runs whose physics has failed, and returns their envs."""
        self.readings = {}
        try:
            self.scene.step()
        except PressedThrough as error:
            self.scene.reset(dict.fromkeys(error.envs, 0))
            failed = [session for session in self._running if session.env in error.envs]
            for session in failed:
                self._running.remove(session)
                session.end(error)
            return [session.env for session in failed]
        return []

    def _overdue_handler(self) -> Fault | None:
        return next(filter(None, (session.overdue_handler() for session in self._running)), None)


class _OneEnv:
    """One env of the batch, with the verbs of a scene that has no cameras. `alone` is such a scene."""

    def __init__(self, batch: SceneBatch, env: int, alone: Scene) -> None:
        self.config, self.contract = alone.config, alone.contract
        self._batch, self._scene, self._env, self._row = batch, batch.scene, env, slice(env, env + 1)

    def reset(self, seeds: Mapping[int, int]) -> Mapping[int, Mapping[str, Any]]:
        drawn = self._scene.reset({self._env: seeds[0]})
        self._batch.readings = {}
        return {0: drawn[self._env]} if drawn and self._env in drawn else {}

    def apply(self, port: str, envs: int | slice, values: NDArray[Any]) -> None:
        self._scene.apply(port, self._row if isinstance(envs, slice) else self._env, values)

    def step(self) -> None:
        """The batch has already stepped."""

    def state(self) -> NDArray[Any]:
        return self._scene.state()[self._row]

    def read(self, port: str) -> NDArray[Any]:
        readings = self._batch.readings
        if port not in readings:
            readings[port] = self._scene.read(port)
        return readings[port][self._row]


class _EnvSession(Session):
    """A run that pauses in the middle of each commit, where its scene would step."""

    def __init__(self, loaded: LoadedGraph, settings: RunSettings, env: int) -> None:
        super().__init__(loaded, settings)
        self.env, self.fault = env, cast(Fault | None, None)
        self._code = loaded.project.code
        self._imports = self._code.run
        self._commands: TurnCommands | None = None

    def run_until_step(self) -> bool:
        """Takes turns until it needs the next step. False if the run has ended instead."""
        bridge, commands = self.bridge, self._commands
        try:
            if commands:
                self._code.resume(self._imports)
                self._open(bridge.open_turn(commands))
            else:
                self._begin()
            while (commands := bridge.close_turn()) and commands.resets:
                self._open(bridge.open_turn(commands))
        except Fault as fault:
            self.fault = fault
        else:
            if commands:
                self._commands = commands
                return True
            self.finished = True
        self.end(self.fault)
        return False

    def end(self, error: Exception | None) -> None:
        self._code.resume(self._imports)
        try:
            self.__exit__(error and type(error), error, None)
        except Fault as fault:  # from a node's `on_stop`
            self.fault = fault

    def _begin(self) -> None:
        self._code.renew()
        self.__enter__()
        self._imports = self._code.run
        self.host(name for name in self.plan.graph.nodes if name not in self.plan.taps)
        self.start()

    def _claim_process(self, undo: ExitStack) -> None:
        """The batch does this once for all its runs."""

    def _cpu_s(self) -> None:
        """The process's time cannot be told apart from that of the other runs."""


def _global_generators() -> bytes:
    torch = sys.modules.get("torch")
    return pickle.dumps((random.getstate(), np.random.get_state(), torch and torch.get_rng_state().numpy().tobytes()))
