"""Builds a scene file in Genesis."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import genesis as gs
import numpy as np

from aisle_bridge.camera.geometry import Geometry
from aisle_bridge.camera.model import Renderer
from aisle_bridge.errors import suggest
from aisle_bridge.sim import engine
from aisle_bridge.sim.assets import robot_files
from aisle_bridge.sim.calibration import lenses_of
from aisle_bridge.sim.config import Object, SceneFile, Vector
from aisle_bridge.sim.genesis_renderer import GenesisRenderer
from aisle_bridge.sim.geometry import extract_geometry
from aisle_bridge.sim.physics import GROUND, Floats, Link, StepFailed
from aisle_bridge.sim.placement import place



class GenesisPhysics:
    def __init__(self, file: SceneFile) -> None:
        config = self._config = file.config
        engine.start()
        self.version, self.backend = gs.__version__, gs.backend.name
        self.assets: Mapping[str, Path] = robot_files(file.robot_path)
        self.scene = gs.Scene(
            sim_options=gs.options.SimOptions(dt=config.dt, substeps=config.substeps, gravity=config.gravity),
            # Without this, Genesis drops the pairs that touch in the all-zero pose, in which the Franka folds up.
            rigid_options=gs.options.RigidOptions(enable_neutral_collision=True),
            vis_options=gs.options.VisOptions(ambient_light=(config.ambient_light,) * 3),
            show_viewer=False,
        )
        ground = self.scene.add_entity(gs.morphs.Plane())
        self.robot = self.scene.add_entity(_robot_morph(file))
        centres = place(config, 0)
        bodies = {name: self._add(body, body.pos or centres[name]) for name, body in config.objects.items()}
        self._genesis_cameras = GenesisRenderer(self.scene, lenses_of(config)) if config.renderer == "genesis" else None
        joints = self._find_joints(file)
        self._batched = config.n_envs > 1
        self.scene.build(n_envs=config.n_envs if self._batched else 0)

        self._solver = self.scene.rigid_solver
        self._dofs = _compact([joint.dof_start for joint in joints])
        self._qs = _compact([joint.q_start for joint in joints])
        self._object_qs = [bodies[name].q_start + axis for name in config.movable for axis in range(3)]
        self._set_gains(joints)
        self.joint_limits = np.column_stack([end.numpy(force=True) for end in self._solver.get_dofs_limit(self._dofs)])
        names = {body.base_link_idx: name for name, body in ({GROUND: ground} | bodies).items()}
        self.links: Sequence[Link] = [
            Link(names.get(link.idx, link.name), link.parent_idx, link.is_fixed) for link in self._solver.links
        ]
        self.base: int = self.robot.base_link_idx
        self._rest = self.coordinates()[0]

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
        self.scene.sim.step()
        # Genesis would only report a failed step in the next one, after its state had been published.
        try:
            self.scene.sim.check_errno()
        except gs.GenesisException as error:
            raise StepFailed(np.flatnonzero(self.scene.get_error_envs_mask().numpy(force=True)), str(error)) from error

    def coordinates(self) -> Floats:
        return self._rows(self._solver.get_qpos())

    def joints(self, coordinates: Floats) -> Floats:
        return np.ascontiguousarray(coordinates[:, self._qs])

    def link_poses(self) -> tuple[Floats, Floats]:
        return self._rows(self._solver.get_links_pos()), self._rows(self._solver.get_links_quat())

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

    def _add(self, body: Object, centre: Vector) -> Any:
        return self.scene.add_entity(
            gs.morphs.Box(size=body.box, pos=centre, fixed=body.fixed),
            material=gs.materials.Rigid(rho=body.density, friction=body.friction),
            surface=gs.surfaces.Default(color=body.color),
        )

    def _find_joints(self, file: SceneFile) -> list[Any]:
        """By name, since an importer may reorder them."""
        known = {joint.name: joint for joint in self.robot.joints if joint.n_dofs == 1}
        for name in file.config.robot.joints:
            if name not in known:
                raise file.error(("robot", "joints", name), f"the robot has no joint '{name}'; {suggest(name, known)}")
        return [known[name] for name in file.config.robot.joints]

    def _set_gains(self, joints: list[Any]) -> None:
        for joint, wanted in zip(joints, self._config.robot.joints.values(), strict=True):
            if wanted.kp is not None:
                self._solver.set_dofs_kp([wanted.kp], [joint.dof_start])
            if wanted.kv is not None:
                self._solver.set_dofs_kv([wanted.kv], [joint.dof_start])
            if wanted.armature is not None:
                self._solver.set_dofs_armature([wanted.armature], [joint.dof_start])


def _robot_morph(file: SceneFile) -> Any:
    path, robot = file.robot_path, file.config.robot
    if path.suffix == ".xml":
        return gs.morphs.MJCF(file=str(path), pos=robot.pos, align=False)
    return gs.morphs.URDF(file=str(path), pos=robot.pos, fixed=robot.fixed, align=False)


def _compact(indices: list[int]) -> slice | list[int]:
    """A slice where one will do: Genesis and numpy both take it faster."""
    run = range(indices[0], indices[-1] + 1)
    return slice(run.start, run.stop) if indices == list(run) else indices
