"""A built scene, as the bridge drives it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.geometry import Look
from aisle_bridge.camera.model import CameraFrame, CameraShot, Renderer
from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.messages import Drawing
from aisle_bridge.sim.actuators.mobile_base import MobileBase
from aisle_bridge.sim.background_renderer import BackgroundRenderer
from aisle_bridge.sim.calibration import Rig, rigs_of
from aisle_bridge.sim.description.draws import Place, name_of, with_values
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.noise import SensorNoise
from aisle_bridge.sim.physics import Floats, Physics, PressedThrough
from aisle_bridge.sim.ports import actuators_of, contract_of, sensors_of
from aisle_bridge.sim.sensors.sensor import Column, Reader
from aisle_bridge.sim.stateful import Stateful

type PhysicsFactory = Callable[[SceneFile], Physics]


def build_physics(file: SceneFile) -> Physics:
    try:
        from aisle_bridge.sim.dynamics import ScenePhysics

        return ScenePhysics(file)
    except ModuleNotFoundError as error:
        extra = {"genesis": "`sim` extra, or with `mujoco` for `--engine mujoco`", "mujoco": "`mujoco` extra"}
        raise AisleError(
            f"{error}; this scene needs aisle_bridge installed with its {extra[file.config.engine]}"
        ) from error


class Scene:
    """Call it from one thread. After an exception of the engine, other than PressedThrough, it is beyond use."""

    def __init__(self, file: SceneFile, physics: PhysicsFactory = build_physics) -> None:
        self.file, self.config = file, file.config
        config = file.config
        self.physics = physics(file)
        self.link_names = [link.name for link in self.physics.links]
        self.sensors, self.actuators = sensors_of(config), actuators_of(config)
        contract = contract_of(config)
        commands = {
            name: replace(port, usual=self.actuators[name].usual(self.physics))
            for name, port in contract.commands.items()
        }
        self.contract = replace(contract, commands=commands)
        self.rigs = rigs_of(config, self.physics.mounts)
        """Where the scene file has the cameras. `rigs_in` has an episode's draws."""
        self._rigs = [self.rigs] * config.n_envs
        self._seeds, self._began, self._steps = [0] * config.n_envs, [0] * config.n_envs, 0
        self._background = BackgroundRenderer(threaded=config.renderer == "fast")

        self.physics.reset(everywhere := dict.fromkeys(range(config.n_envs), 0))
        self._readers = {name: self._reader(name) for name in self.sensors}
        self._handlers = {name: actuator.handler(self.physics) for name, actuator in self.actuators.items()}
        self._before_step = _stateful(self._handlers.values())
        self._after_step = _stateful(self._readers.values())
        self._base = next((each for each in self._before_step if isinstance(each, MobileBase)), None)
        if self._base:  # a step after a move has kernels of its own, which no turn should wait for
            self._base.move(self._base.pose)
        self.physics.step()
        self.reset(everywhere)

    def reset(self, seeds: Mapping[int, int]) -> dict[int, dict[str, Any]]:
        drawn = self.physics.reset(seeds)
        for each in (*self._before_step, *self._after_step):
            each.reset(list(seeds))
        for env, seed in seeds.items():
            self._seeds[env], self._began[env] = seed, self._steps
        return {env: self._noted(env, values) for env, values in drawn.items() if values}

    def apply(self, port: str, envs: int | slice, values: NDArray[Any]) -> None:
        self._handlers[port](envs, values)

    def step(self) -> None:
        for each in self._before_step:
            each.advance()
        try:
            self.physics.step()
        except PressedThrough:
            self._count_step()
            raise
        self._count_step()

    def show(self, state: NDArray[Any]) -> None:
        """In place of a step, takes on what `state` once returned. Velocities, efforts and contacts do not follow."""
        if self._base:
            state, (x, y, yaw) = state[:, :-3], state[0, -3:].tolist()
            self._base.move((x, y, yaw))
        self.physics.show(state)
        self._count_step()

    def state(self) -> Floats:
        coordinates = self.physics.coordinates()
        return np.append(coordinates, [self._base.pose], axis=1) if self._base else coordinates

    def read(self, port: str) -> Floats:
        return _frozen(np.ascontiguousarray(self._readers[port](), np.float32))

    def columns(self, port: str) -> Sequence[Column]:
        """The name and the unit of each number of a reading or a command."""
        return (self.sensors.get(port) or self.actuators[port]).columns(self.physics)

    def rigs_in(self, env: int) -> Mapping[str, Rig]:
        return self._rigs[env]

    def draw(self, ports: Sequence[str], env: int) -> Drawing:
        pos, quat = self.link_poses()
        view = self._rigs[env], self.physics.look(env), pos[env].copy(), quat[env].copy()
        return self._background.start(partial(_render, self.renderer, ports, *view))

    def render(self, ports: Sequence[str], env: int) -> dict[str, NDArray[Any]]:
        """Draws these camera ports and waits for them."""
        return {port: image.pixels for port, image in self.draw(ports, env)().items()} if ports else {}

    @property
    def drawing_ns(self) -> int:
        """The processor time that drawing has taken."""
        return self._background.busy_ns

    def link_poses(self) -> tuple[Floats, Floats]:
        return self.physics.link_poses()

    def link_poses_xyzw(self) -> Floats:
        """[n_envs, n_links, 7]: a position, then a quaternion."""
        pos, quat = self.link_poses()
        return np.concatenate((pos, quat[..., 1:], quat[..., :1]), axis=-1)

    @cached_property
    def renderer(self) -> Renderer:
        return self.physics.renderer()

    def close(self) -> None:
        self._background.close()
        self.physics.close()

    def _count_step(self) -> None:
        self._steps += 1
        for each in self._after_step:
            each.advance()

    def _reader(self, port: str) -> Reader:
        exact, errors = self.sensors[port].reader(self.physics), self.sensors[port].errors()
        if not any(errors):
            return exact
        noise = SensorNoise(port, self.columns(port), *errors)
        return lambda: noise.added(exact(), self._seeds, [self._steps - began for began in self._began])

    def _noted(self, env: int, values: Mapping[Place, Any]) -> dict[str, Any]:
        """An episode's draws by name, with the pose that they give each camera that they move."""
        named = {name_of(at): value for at, value in values.items()}
        if moves := {at: value for at, value in values.items() if at[0] == "cameras"}:
            rigs = self._rigs[env] = rigs_of(with_values(self.config, moves), self.physics.mounts)
            for name in dict.fromkeys(str(at[1]) for at in moves):
                named[f"cameras.{name}.pose"] = [*rigs[name].mount[:3, 3].tolist(), *rigs[name].quat_xyzw]
        return named


def _render(
    renderer: Renderer, ports: Sequence[str], rigs: Mapping[str, Rig], look: Look | None, pos: Floats, quat: Floats
) -> dict[str, NDArray[Any]]:
    shots = {
        camera: CameraShot(rig.opengl_pose(pos, quat), *wanted)
        for camera, rig in rigs.items()
        if any(wanted := [f"{kind}_{camera}" in ports for kind in CameraFrame._fields])
    }
    return {
        port: _frozen(image)
        for camera, frame in renderer.render_all(shots, pos, quat, look).items()
        for kind, image in frame._asdict().items()
        if (port := f"{kind}_{camera}") in ports
    }


def _stateful(candidates: Iterable[object]) -> list[Stateful]:
    return [each for each in candidates if isinstance(each, Stateful)]


def _frozen[A: NDArray[Any]](array: A) -> A:
    array.setflags(write=False)
    return array
