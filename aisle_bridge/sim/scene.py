"""A built scene, as the bridge drives it."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.model import Renderer
from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.messages import Drawing
from aisle_bridge.sim.background_renderer import BackgroundRenderer
from aisle_bridge.sim.bases import MobileBase, floating_state
from aisle_bridge.sim.calibration import rigs_of
from aisle_bridge.sim.description.placement import place
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.physics import Floats, Physics, StepFailed
from aisle_bridge.sim.ports import contract_of

type Engine = Callable[[SceneFile], Physics]


def genesis_engine(file: SceneFile) -> Physics:
    try:
        from aisle_bridge.sim.engines.genesis.physics import GenesisPhysics
    except ModuleNotFoundError as error:
        raise AisleError(f"{error}; a scene needs aisle_bridge installed with its `sim` extra") from error
    return GenesisPhysics(file)


class Scene:
    """Call it from one thread. It lets the engine's exceptions through: a scene that raised one is beyond use."""

    def __init__(self, file: SceneFile, engine: Engine = genesis_engine) -> None:
        self.file = file
        config = self.config = file.config
        self.contract = contract_of(config)
        self.physics = engine(file)
        self.link_names = [link.name for link in self.physics.links]
        self.rigs = rigs_of(config, self.link_names)
        self._objects = [self.link_names.index(name) for name in config.movable]
        self._home = np.array([joint.home for joint in config.robot.joints.values()], np.float32)
        self._targets = np.tile(self._home, (config.n_envs, 1))
        gripper = config.robot.gripper
        self._fingers = [list(config.robot.joints).index(name) for name in gripper.joints] if gripper else []
        self._open, self._stroke = (gripper.open, gripper.open - gripper.closed) if gripper else (0.0, 1.0)
        self._link_poses: tuple[Floats, Floats] | None = None
        self._base = MobileBase(config, self.physics) if config.mobile else None
        self._studio = BackgroundRenderer(threaded=config.renderer == "fast")
        self.reset(dict.fromkeys(range(config.n_envs), 0))
        if self._base:  # a step after a move has kernels of its own, which no turn should wait for
            self._base.command(np.ones(2, np.float32))
            self.step()
            self.step()
            self.reset({0: 0})

    def reset(self, seeds: Mapping[int, int]) -> None:
        layouts = {seed: list(place(self.config, seed).values()) for seed in set(seeds.values())}
        self.physics.reset(list(seeds), self._home, np.array([layouts[seed] for seed in seeds.values()], np.float32))
        if self._base:
            self._base.reset()
        self._targets[list(seeds)] = self._home
        self._retarget = True
        self._refresh()

    def apply(self, port: str, envs: int | slice, values: NDArray[Any]) -> None:
        if self._base and port == "base_cmd":
            self._base.command(values)
            return
        if port == "joint_cmd":
            self._targets[envs] = values
        else:
            self._targets[envs, self._fingers] = self._open - values * self._stroke
        self._retarget = True

    def step(self) -> None:
        if self._base:
            self._base.step()
        self.physics.step(self._targets if self._retarget else None)
        self._retarget = False
        self._refresh()

    def state(self) -> Floats:
        return np.append(self._coordinates, [self._base.pose], axis=1) if self._base else self._coordinates

    def read(self, port: str) -> Floats:
        if port == "joint_state":
            return self._joints
        if port == "gripper_state":
            finger = self._joints[:, self._fingers[0], None]
            values = np.minimum(np.maximum((self._open - finger) / self._stroke, 0), 1)
        elif self._base and port in ("base_pose", "base_scan"):
            values = self._base.read(port, self.link_poses())
        elif port == "base_state":
            values = floating_state(self.physics.base, self.link_poses(), self.physics.link_velocities())
        else:
            values = self.link_poses_xyzw()[:, self._objects].reshape(self.config.n_envs, -1)
        return _frozen(np.ascontiguousarray(values))

    def draw(self, ports: Sequence[str], env: int) -> Drawing:
        pos, quat = self.link_poses()
        return self._studio.start(partial(self._render, self.renderer, ports, pos[env].copy(), quat[env].copy()))

    def render(self, ports: Sequence[str], env: int) -> dict[str, NDArray[Any]]:
        """Draws these camera ports and waits for them."""
        return {port: image.pixels for port, image in self.draw(ports, env)().items()} if ports else {}

    def link_poses(self) -> tuple[Floats, Floats]:
        if self._link_poses is None:
            self._link_poses = self.physics.link_poses()
        return self._link_poses

    def link_poses_xyzw(self) -> Floats:
        """[n_envs, n_links, 7]: a position, then a quaternion."""
        pos, quat = self.link_poses()
        return np.concatenate((pos, quat[..., 1:], quat[..., :1]), axis=-1)

    @cached_property
    def renderer(self) -> Renderer:
        return self.physics.renderer()

    def close(self) -> None:
        self._studio.close()
        self.physics.close()

    def _render(self, renderer: Renderer, ports: Sequence[str], pos: Floats, quat: Floats) -> dict[str, NDArray[Any]]:
        images: dict[str, NDArray[Any]] = {}
        for camera, rig in self.rigs.items():
            wanted = {kind: f"{kind}_{camera}" in ports for kind in ("rgb", "depth", "seg")}
            if any(wanted.values()):
                frame = renderer.render(camera, rig.opengl_pose(pos, quat), pos, quat, **wanted)
                images |= {f"{kind}_{camera}": _frozen(getattr(frame, kind)) for kind in wanted if wanted[kind]}
        return images

    def _refresh(self) -> None:
        self._coordinates = _frozen(self.physics.coordinates())
        if np.count_nonzero(finite := np.isfinite(self._coordinates)) < finite.size:
            raise StepFailed(np.flatnonzero(~finite.all(axis=1)), "the state holds NaN or infinity")
        self._joints, self._link_poses = _frozen(self.physics.joints(self._coordinates)), None


def _frozen[A: NDArray[Any]](array: A) -> A:
    array.setflags(write=False)
    return array
