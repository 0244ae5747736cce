"""A scene's physics: its model in an engine, under its motors. All of this is the same for every engine."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from aisle_bridge.camera.geometry import Geometry, Look
from aisle_bridge.camera.model import Renderer
from aisle_bridge.sim.assembly import SceneAssembly
from aisle_bridge.sim.calibration import lenses_of, mounts_of
from aisle_bridge.sim.description.draws import Place
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import place_of
from aisle_bridge.sim.engines.registry import engine_class
from aisle_bridge.sim.link_motion import LinkMotion
from aisle_bridge.sim.model.appearance import geometry_of, look_of
from aisle_bridge.sim.model.episodes import EpisodeStart
from aisle_bridge.sim.model.rays import RayCaster
from aisle_bridge.sim.model.robots import scene_joint
from aisle_bridge.sim.physics import Contacts, Doubles, Floats, Mount, PressedThrough, StepFailed
from aisle_bridge.sim.tunnelling import TunnellingGuard


class ScenePhysics:
    """The protocol `Physics` describes its methods."""

    def __init__(self, file: SceneFile) -> None:
        config = self._config = file.config
        assembly = SceneAssembly(file)
        model, home = assembly.model, assembly.home
        self.model, self.assets, self.robots, self.motors = model, assembly.assets, assembly.robots, assembly.motors
        self._probe, self._starts, self.substeps = assembly.probe, assembly.starts, assembly.substeps
        self.links, self.mounts = model.links, mounts_of(config, model.body_ids)
        first = next(iter(self.robots.values()))
        self.base, self.joint_limits = first.base, np.array([joint.limits for joint in first.joints], np.float32)
        self.object_links = {name: model.owners["objects", name] for name in config.objects}
        filed = [part.description for part in file.parts if part.owner[0] == "objects"]
        self.object_joints = [scene_joint(model, name, name) for part in filed for name in part.joints]
        self.targets, self.feedforward = self.motors.targets, self.motors.feedforward
        self._step_s = config.dt / self.substeps
        self.engine = engine_class(config.engine)(model, self._step_s, home.qpos)
        self.version, self.backend = self.engine.version, self.engine.backend
        self._placed = np.tile(home.placed, (config.n_envs, 1, 1))
        self._guard = TunnellingGuard(model, self._probe, self.engine, self._step_s)
        self._velocity_before_turn = np.zeros_like(self.engine.qvel)
        self._motion = LinkMotion(model, self.engine)
        self._looks: list[Look | None] = [None] * config.n_envs
        self._link_poses: tuple[Floats, Floats] | None = None
        self._contacts: Contacts | None = None
        self._forget()

    def reset(self, seeds: Mapping[int, int]) -> dict[int, Mapping[Place, Any]]:
        by_seed = {seed: self._starts.of(seed) for seed in set(seeds.values())}
        self.start(list(seeds), [by_seed[seed] for seed in seeds.values()])
        return {env: by_seed[seed].drawn for env, seed in seeds.items()}

    def first_state(self, seed: int) -> EpisodeStart:
        return self._starts.of(seed)

    def start(self, envs: Sequence[int], starts: Sequence[EpisodeStart]) -> None:
        """Resets these envs to states that `first_state` gave, or to changed ones."""
        qpos = np.array([start.qpos for start in starts])
        self.engine.reset(envs, qpos)
        if self._placed.size:
            self._placed[envs] = [start.placed for start in starts]
            self.engine.place(envs, self._placed[envs])
        if self._config.draws:
            self._apply_draws(envs, starts)
        self.motors.reset(envs, starts, qpos)
        self._guard.remember(envs)
        self._velocity_before_turn[envs] = 0
        self._forget()

    def step(self) -> None:
        engine, motors = self.engine, self.motors
        self._velocity_before_turn[:] = engine.qvel
        for _ in range(self.substeps):
            motors.update(engine.qpos, engine.qvel, self._step_s)
            engine.step(motors.force, motors.damping)
            self._guard.check()
        self._forget()
        if np.count_nonzero(finite := np.isfinite(self._coordinates)) < finite.size:
            raise StepFailed(np.flatnonzero(~finite.all(axis=1)), "the state holds NaN or infinity")
        if failures := self._guard.failures:
            self._guard.failures = {}
            raise PressedThrough(list(failures), next(iter(failures.values())))

    def show(self, coordinates: NDArray[Any]) -> None:
        for env, row in enumerate(np.asarray(coordinates, float)):
            self.engine.move(env, row)
        self._guard.remember(range(len(coordinates)))
        self._forget()

    def move_base(self, pos: ArrayLike, quat: ArrayLike) -> None:
        self._placed[0] = self._with_base_at(pos, quat)
        self.engine.place([0], self._placed)
        self._guard.remember([0])
        self._forget()

    def base_clearance(self, pos: ArrayLike, quat: ArrayLike, most: float) -> float:
        self._probe.pose(self.engine.qpos[0], self._with_base_at(pos, quat))
        return min((gap for gap, _, _ in self._probe.gaps(*self._base_and_obstacles, most)), default=most)

    def lowest_point(self, qpos: Doubles) -> float:
        """The height of the first robot's lowest point, at these coordinates."""
        self._probe.pose(qpos, self._placed[0])
        geoms = self.model.geoms(self.model.owners[place_of(next(iter(self.robots)))])
        return min(self._probe.distance(0, geom, math.inf) for geom in geoms.tolist())

    def coordinates(self) -> Floats:
        return self._coordinates

    def velocities(self) -> Doubles:
        return self.engine.qvel

    def efforts(self) -> Doubles:
        return self.motors.efforts(self.engine.qvel)

    def link_poses(self) -> tuple[Floats, Floats]:
        if self._link_poses is None:
            self._link_poses = self.engine.link_pos.astype(np.float32), self.engine.link_quat.astype(np.float32)
        return self._link_poses

    def link_velocities(self) -> tuple[Floats, Floats]:
        both = self._motion.velocities().astype(np.float32)
        return both[..., :3], both[..., 3:]

    def imu(self, mount: Mount) -> Callable[[], Doubles]:
        return self._motion.imu(mount, self._velocity_before_turn, self._config.dt)

    def wrench(self, mount: Mount) -> Callable[[], Doubles]:
        return self._motion.wrench(mount, self.motors.velocity_before, self._step_s, self.contacts)

    def contacts(self) -> Contacts:
        if self._contacts is None:
            self._contacts = self.engine.contacts()
        return self._contacts

    def contact_points(self, env: int) -> Doubles:
        self._probe.pose(self.engine.qpos[env], self._placed[env])
        return self._probe.contact_points()

    def ranges(self, mount: Mount, directions: Doubles, most: float, sees: Literal["all", "objects"]) -> Doubles:
        states = zip(self.engine.qpos, self._placed, strict=True)
        return np.array([self._rays.ranges(qpos, placed, mount, directions, most, sees) for qpos, placed in states])

    def geometry(self) -> Geometry:
        return self._geometry

    def look(self, env: int) -> Look | None:
        return self._looks[env]

    def renderer(self) -> Renderer:
        if own := self.engine.own_renderer():
            return own
        from aisle_bridge.camera.fast import FastRenderer

        return FastRenderer(self.geometry(), lenses_of(self._config))

    def close(self) -> None:
        self.engine.close()

    def _apply_draws(self, envs: Sequence[int], starts: Sequence[EpisodeStart]) -> None:
        model, mj = self.model, self.model.mj
        masses = {at: model.owners[at[:2]] for at in self._config.draws if at[-1] == "mass"}
        frictions = {at: model.geoms(model.owners[at[:2]]) for at in self._config.draws if at[-1] == "friction"}
        if masses:
            totals = {at: mj.body_mass[bodies].sum() for at, bodies in masses.items()}
            factors = [
                [start.drawn[at] / totals[at] for at, bodies in masses.items() for _ in bodies] for start in starts
            ]
            links = np.concatenate(list(masses.values()))
            self.engine.scale_masses(envs, links, np.array(factors))
            self._motion.mass_factors[np.ix_(envs, links)] = factors
        if frictions:
            values = [[start.drawn[at] for at, geoms in frictions.items() for _ in geoms] for start in starts]
            self.engine.set_frictions(envs, np.concatenate(list(frictions.values())), np.array(values, float))
        for env, start in zip(envs, starts, strict=True):
            self._looks[env] = look_of(model, start.config)

    def _with_base_at(self, pos: ArrayLike, quat: ArrayLike) -> Doubles:
        """Every link of the robot that hangs from the world moves with its base."""
        mj, placed, moved = self.model.mj, self._placed[0].copy(), np.concatenate((pos, quat), dtype=float)
        for top, offset in self._from_base.items():
            row = placed[mj.body_mocapid[top]]
            mujoco.mju_mulPose(row[:3], row[3:], moved[:3], moved[3:], offset[:3], offset[3:])
        return np.asarray(placed)

    def _forget(self) -> None:
        """Drops what was worked out from the engine's earlier state."""
        self._coordinates = self.engine.qpos.astype(np.float32)
        self._coordinates.setflags(write=False)
        self._link_poses = self._contacts = None

    @cached_property
    def _geometry(self) -> Geometry:
        return geometry_of(self.model)

    @cached_property
    def _from_base(self) -> dict[int, Doubles]:
        return self.model.tops_from(("robot",), self.model.top_frame(self.base))

    @cached_property
    def _base_and_obstacles(self) -> tuple[np.ndarray, np.ndarray]:
        model, mj = self.model, self.model.mj
        fixed = np.array([link.fixed for link in self.links])[mj.geom_bodyid] & model.collides
        return model.geoms(model.owners["robot",]), np.flatnonzero(fixed & ~model.is_terrain)

    @cached_property
    def _rays(self) -> RayCaster:
        return RayCaster(self.model)
