"""Builds a scene file in Genesis."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from unittest.mock import patch

import genesis as gs
import numpy as np
from genesis.utils.misc import qd_to_numpy

from aisle_bridge.camera.geometry import Geometry
from aisle_bridge.camera.model import Renderer
from aisle_bridge.sim.calibration import lenses_of
from aisle_bridge.sim.description.checks import Mistakes
from aisle_bridge.sim.description.placement import place
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.engines.genesis import runtime as engine
from aisle_bridge.sim.engines.genesis.geometry import extract_geometry
from aisle_bridge.sim.engines.genesis.morphs import add_object, add_robot, holds_position, mimics
from aisle_bridge.sim.engines.genesis.renderer import GenesisRenderer
from aisle_bridge.sim.physics import GROUND, Floats, SceneLink, StepFailed
from aisle_bridge.sim.reach import unreachable


class GenesisPhysics:
    def __init__(self, file: SceneFile) -> None:
        config = self._config = file.config
        robot, centres = config.robot, place(config, 0)
        self.assets: Mapping[str, Path] = file.assets()
        engine.start(config.backend)
        self.version, self.backend = gs.__version__, gs.backend.name
        self.scene = gs.Scene(
            sim_options=gs.options.SimOptions(dt=config.dt, substeps=config.substeps, gravity=config.gravity),
            rigid_options=gs.options.RigidOptions(
                enable_self_collision=robot.self_collision != "none",
                enable_neutral_collision=robot.self_collision == "all",
                max_collision_pairs=max(150, 6 * len(centres) + 2 * len(file.robot.links)),
                sparse_solve=config.backend == "cpu",
            ),
            vis_options=gs.options.VisOptions(ambient_light=config.ambient_light),
            show_viewer=False,
        )
        ground = self.scene.add_entity(gs.morphs.Plane())
        self.robot = add_robot(
            self.scene,
            file.robot,
            fixed=robot.fixed,
            pos=robot.pos,
            rpy=robot.rpy,
            keep=config.named_links.values(),
            concave=robot.concave,
        )
        bodies = {
            name: add_object(self.scene, body, body.pos or centres[name], file.mesh(name) if body.mesh else None)
            for name, body in config.objects.items()
        }
        self._genesis_cameras = GenesisRenderer(self.scene, lenses_of(config)) if config.renderer == "genesis" else None
        joints = [self.robot.get_joint(name) for name in robot.joints]  # an importer may have reordered them
        file.refuse(self._joint_mistakes(joints))
        self._batched = config.n_envs > 1
        # Left to itself, Genesis picks `sparse_solve` and its mass scaling by the bodies, and compiles each pick anew.
        with patch.object(self.scene.rigid_solver, "_jacobi_mass_spread_bound", lambda: math.inf):
            self.scene.build(n_envs=config.n_envs if self._batched else 0)

        self._solver = self.scene.rigid_solver
        self._dofs = _compact([joint.dof_start for joint in joints])
        self._qs = _compact([joint.q_start for joint in joints])
        self._object_qs = [bodies[name].q_start + axis for name in config.movable for axis in range(3)]
        self._set_gains(joints)
        self.joint_limits = np.column_stack([end.numpy(force=True) for end in self._solver.get_dofs_limit(self._dofs)])
        names = {body.base_link_idx: name for name, body in ({GROUND: ground} | bodies).items()}
        carried = range(self.robot.link_start, self.robot.link_end) if config.mobile else ()
        self.links: Sequence[SceneLink] = [
            SceneLink(names.get(link.idx, link.name), link.parent_idx, link.is_fixed and link.idx not in carried)
            for link in self._solver.links
        ]
        self.base: int = joints[0].link.idx
        while self.links[self.base].parent >= 0:
            self.base = self.links[self.base].parent
        self._rest = self._at_home(self.coordinates()[0])
        file.refuse(unreachable(config, self.robot, self._rest[self.robot.q_start : self.robot.q_end]))

    def reset(self, envs: Sequence[int], joints: Floats, objects: Floats) -> None:
        chosen = list(envs) if self._batched else None
        # This restores the contact caches and the solver's warm start too, which setting positions would leave.
        self.scene.reset(envs_idx=chosen)
        coordinates = np.tile(self._rest, (len(envs), 1))
        coordinates[:, self._qs] = joints
        coordinates[:, self._object_qs] = objects.reshape(len(envs), -1)
        self._solver.set_qpos(coordinates if self._batched else coordinates[0], envs_idx=chosen)
        # Reading them brings only these envs' links up to date. Left to the next step, that would be done for every
        # env, by a kernel that rounds differently, and one env's reset would change the last bits of the others.
        self.link_poses()

    def step(self, targets: Floats | None) -> None:
        if targets is not None:
            self._solver.control_dofs_position(targets if self._batched else targets[0], self._dofs)
        engine.step(self.scene)
        # Genesis would only report a failed step in the next one, after its state had been published.
        try:
            self.scene.sim.check_errno()
        except gs.GenesisException as error:
            raise StepFailed(np.flatnonzero(self.scene.get_error_envs_mask().numpy(force=True)), str(error)) from error

    def move_base(self, pos: Floats, quat: Floats) -> None:
        self._solver.set_base_links_pos(pos, self.base)
        self._solver.set_base_links_quat(quat, self.base)

    def coordinates(self) -> Floats:
        return _snapshot(self._solver.qpos)

    def joints(self, coordinates: Floats) -> Floats:
        return np.ascontiguousarray(coordinates[:, self._qs])

    def link_poses(self) -> tuple[Floats, Floats]:
        links = self._solver.dyn_state.links
        return _snapshot(links.pos), _snapshot(links.quat)

    def link_velocities(self) -> tuple[Floats, Floats]:
        return self._rows(self._solver.get_links_vel()), self._rows(self._solver.get_links_ang())

    def geometry(self) -> Geometry:
        return self._geometry

    def renderer(self) -> Renderer:
        if self._genesis_cameras:
            return self._genesis_cameras
        from aisle_bridge.camera.fast import FastRenderer

        return FastRenderer(self._geometry, lenses_of(self._config))

    def close(self) -> None:
        self.scene.destroy()

    @cached_property
    def _geometry(self) -> Geometry:
        return extract_geometry(self.scene)

    def _rows(self, tensor: Any) -> Floats:
        array = tensor.numpy(force=True)
        return np.ascontiguousarray(array if self._batched else array[None])

    def _joint_mistakes(self, joints: list[Any]) -> Mistakes:
        for joint, (name, wanted) in zip(joints, self._config.robot.joints.items(), strict=True):
            low, high = joint.desc.dofs_limit[0]
            if not low - 1e-4 <= wanted.home <= high + 1e-4:
                yield ("robot", "joints", name), f"{name}'s home {wanted.home:g} is outside [{low:g}, {high:g}]"
            if not holds_position(joint) and None in (wanted.kp, wanted.kv):
                yield (
                    ("robot", "joints", name),
                    f"the robot file has no position actuator for {name}; give `kp` and `kv`",
                )

    def _at_home(self, built: Floats) -> Floats:
        """Joints that mimic others start where those put them."""
        home, driven = built.copy(), self._config.robot.joints
        home[self._qs] = [joint.home for joint in driven.values()]
        followers = {name: mimic for name, mimic in mimics(self.robot).items() if name not in driven and mimic[0]}
        for name, (leader, terms) in [*followers.items()] * 3:  # a follower can lead another
            own, led = self.robot.get_joint(name).q_start, self.robot.get_joint(leader).q_start
            home[own] = built[own] + np.polyval(terms[::-1], home[led] - built[led])
        return home

    def _set_gains(self, joints: list[Any]) -> None:
        for joint, wanted in zip(joints, self._config.robot.joints.values(), strict=True):
            if wanted.kp is not None:
                self._solver.set_dofs_kp([wanted.kp], [joint.dof_start])
            if wanted.kv is not None:
                self._solver.set_dofs_kv([wanted.kv], [joint.dof_start])
            if wanted.armature is not None:
                self._solver.set_dofs_armature([wanted.armature], [joint.dof_start])
            if wanted.damping is not None:
                self._solver.set_dofs_damping([wanted.damping], [joint.dof_start])


def _snapshot(array: Any) -> Floats:
    """One of the solver's arrays, with a row for each env. Its getters use torch, and take five times as long."""
    return np.array(qd_to_numpy(array, transpose=True), order="C")


def _compact(indices: list[int]) -> slice | list[int]:
    """A slice where one will do: Genesis and numpy both take it faster."""
    run = range(indices[0], indices[-1] + 1)
    return slice(run.start, run.stop) if indices == list(run) else indices
