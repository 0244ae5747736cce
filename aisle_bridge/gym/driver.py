"""Takes the turns of a scene's envs on behalf of a learner, through the caller that the turn service uses too."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from numpy.typing import ArrayLike, NDArray

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.gym.tasks import Outcome, Task
from aisle_bridge.lockstep.commands import TELEPORT
from aisle_bridge.lockstep.contract import RESET, RESET_DONE, Port
from aisle_bridge.lockstep.graph import MAX_ENVS
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.project import CALLER, Project
from aisle_bridge.runs.runtime.caller import Caller, CallRefused, Output
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.sim.description.schema import EngineName
from aisle_bridge.sim.scene import PhysicsFactory, Scene

_PIXEL_RANGES = {"rgb8": (0, 255), "depth32f": (0, np.inf), "seg_i32": (0, 2**31 - 1)}
_ONLY_IF_ASKED = ("joint_velocity", "joint_effort", "tool_pose")
"""Left out of the default observation, whose shape a trained policy relies on."""


class SceneDriver:
    """Resets and steps the envs of one scene. An observation is the latest value of each port in `observe`."""

    def __init__(
        self,
        n_envs: int,
        scene: str | Path = "desk",
        observe: Iterable[str] | None = None,
        task: type[Task] = Task,
        turns_per_step: int = 1,
        engine: EngineName | PhysicsFactory | None = None,
    ) -> None:
        if not 1 <= n_envs <= MAX_ENVS:
            raise AisleError(f"num_envs is {n_envs}, and must be from 1 to {MAX_ENVS}")
        if turns_per_step < 1:
            raise AisleError(f"turns_per_step is {turns_per_step}, and must be 1 or more")
        ports = [observe] if isinstance(observe, str) else observe
        named = None if callable(engine) else engine
        project = Project.driven(scene, ports, n_envs, engine=named, only_if_asked=_ONLY_IF_ASKED, batched=True)
        self.scene = Scene(project.scene, engine) if callable(engine) else Scene(project.scene)
        self._loaded, self._n_envs, self._turns_per_step = LoadedGraph(project, self.scene), n_envs, turns_per_step
        self.info: dict[str, Any] = json.loads(self._loaded.info)
        self.step_s = turns_per_step * self.scene.config.dt
        self._task, self._closed = task(self.info), False
        self._turns: tuple[Session, Caller] | None = None

        contract, names = self.scene.contract, [name for name in project.plan.outputs[BRIDGE] if name != RESET_DONE]
        self._readable = {name for name, port in contract.ports.items() if not port.camera}
        self._states = [name for name in names if name in self._readable]
        self._cameras = [name for name in names if name not in self._readable]
        samples = {name: self.scene.read(name)[0] for name in self._states} | self.scene.render(self._cameras, 0)
        self._latest = {name: np.zeros((n_envs, *value.shape), value.dtype) for name, value in samples.items()}
        boxes = {name: _space(name, contract.ports[name], value) for name, value in samples.items()}
        self.observation_space = spaces.Dict(boxes | self._task.goal_spaces)
        self._columns, self.action_space = _actions(self.scene)

    def begin(self) -> None:
        """Opens turn 0 of a new run, in which every env must be reset. The ports' schedule starts over."""
        session = Session(self._loaded, RunSettings())
        self._turns = session, Caller(session, CALLER)
        session.start()

    def reset(self, seeds: Mapping[int, int]) -> None:
        self._turn([Output(RESET, [seed, TELEPORT], env, {"request_id": CALLER}) for env, seed in seeds.items()])
        # The turn after a reset has neither joints nor images, and a step to get them would move the other envs.
        envs = list(seeds)
        for name in self._states:
            self._latest[name][envs] = self.scene.read(name)[envs]
        for env, seed in seeds.items():
            self._task.reset(env, seed)
            for name, image in self.scene.render(self._cameras, env).items():
                self._latest[name][env] = image

    def step(self, actions: ArrayLike) -> Outcome:
        """Raises ValueError for a bad action, which changes nothing."""
        rows, shape = np.asarray(actions), (self._n_envs, *self.action_space.shape)
        if rows.shape != shape:
            raise ValueError(f"an action is {shape[1]} numbers for each of {shape[0]} env(s), not {rows.shape}")
        outputs, fresh = [Output(port, rows[:, columns], ALL_ENVS) for port, columns in self._columns.items()], {}
        for _ in range(self._turns_per_step):
            session, caller = self._turn(outputs)
            fresh.update({(name, message.env_id): message for name, message in caller.inputs})
            outputs = []
        outcome = self._task.judge(self._read, session.bridge.stamp.sim_time_ns / 1e9)
        for (name, env), message in fresh.items():
            self._latest[name][... if env == ALL_ENVS else env] = message.data
        return outcome

    def observe(self, envs: int | slice) -> dict[str, Any]:
        return {name: values[envs].copy() for name, values in (self._latest | self._task.goals).items()}

    def picture(self, env: int) -> NDArray[np.uint8]:
        """What the scene's first colour camera sees now."""
        ports = self.scene.contract.ports
        if not (name := next((name for name in ports if ports[name].meta.get("enc") == "rgb8"), None)):
            raise AisleError("the scene has no colour camera to render with")
        return self.scene.render([name], env)[name].copy()

    @property
    def digest(self) -> str:
        """The digest of the run since the last reset of all envs."""
        return self._running()[0].bridge.digest.hex()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._loaded.close()

    def _read(self, port: str) -> NDArray[Any]:
        if port not in self._readable:
            raise AisleError(f"a task cannot read '{port}'; {suggest(port, self._readable)}")
        return self.scene.read(port)

    def _running(self) -> tuple[Session, Caller]:
        if self._closed:
            raise ClosedEnvironmentError("the environment is closed")
        if not self._turns:
            raise ResetNeeded("reset every env first")
        return self._turns

    def _turn(self, outputs: list[Output]) -> tuple[Session, Caller]:
        session, caller = turns = self._running()
        try:
            caller.close(session.bridge.stamp, outputs)
        except CallRefused as refusal:
            raise ValueError(str(refusal)) from None
        self._turns = None  # a run whose step raises is over
        session.commit()
        self._turns = turns
        return turns


def _space(name: str, port: Port, sample: NDArray[Any]) -> spaces.Space[Any]:
    of_readings = (0, 1) if name.endswith("gripper_state") else (-np.inf, np.inf)
    low, high = _PIXEL_RANGES[port.meta["enc"]] if port.camera else of_readings
    return spaces.Box(low, high, sample.shape, sample.dtype)


def _actions(scene: Scene) -> tuple[dict[str, slice], spaces.Box]:
    """Each command port's part of an action, less those whose joints another port already commands."""
    columns: dict[str, slice] = {}
    limits = np.empty((0, 2))
    for name, port in scene.contract.commands.items():
        robot = scene.actuators[name].config
        only_wheels = name.endswith("joint_cmd") and robot.joints.keys() <= {*robot.wheels}
        if not name.endswith("gripper_cmd") and not only_wheels:
            own = port.usual or [(port.low, port.high)] * port.size
            columns[name], limits = slice(len(limits), len(limits) + port.size), np.vstack((limits, own))
    low, high = limits.astype(np.float32).T
    return columns, spaces.Box(low, high)
