"""Steps a scene's model in Genesis, all envs at once."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import genesis as gs
import mujoco
import numpy as np
import torch
from numpy.typing import NDArray

from aisle_bridge.camera.model import Renderer
from aisle_bridge.sim.calibration import lenses_of
from aisle_bridge.sim.engines.engine import Engine
from aisle_bridge.sim.engines.genesis import patches, runtime
from aisle_bridge.sim.engines.genesis.entities import add_model, ranked_frictions, solid_geoms
from aisle_bridge.sim.engines.genesis.kernel_cache import compiling_once
from aisle_bridge.sim.engines.genesis.passive import OtherForces, has_other_forces
from aisle_bridge.sim.engines.genesis.renderer import GenesisRenderer
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Contacts, Doubles, Indices, StepFailed


class GenesisEngine(Engine):
    def __init__(self, model: SceneModel, step: float, qpos: Doubles) -> None:
        super().__init__(model, step, qpos)
        with compiling_once(model.config.model_dump_json()):
            self._build(model, step, qpos)

    def _build(self, model: SceneModel, step: float, qpos: Doubles) -> None:
        config, mj = model.config, model.mj
        runtime.start(config.backend)
        self.version, self.backend, self._mj = gs.__version__, gs.backend.name, mj
        light = gs.options.vis.DirectionalLight(
            dir=config.light.direction, color=(1, 1, 1), intensity=config.light.intensity
        )
        self.scene = gs.Scene(
            sim_options=gs.options.SimOptions(dt=step, substeps=1, gravity=tuple(mj.opt.gravity)),
            rigid_options=_rigid_options(model),
            vis_options=gs.options.VisOptions(ambient_light=config.ambient_light, lights=[light]),
            show_viewer=False,
        )
        self._other_forces = OtherForces(mj) if has_other_forces(mj) else None
        add_model(self.scene, model, qpos, with_springs=not self._other_forces)
        self._cameras = GenesisRenderer(self.scene, lenses_of(config)) if config.renderer == "genesis" else None
        with patches.always_scaling_masses(self.scene), patches.untouched_zeros():
            self.scene.build(n_envs=config.n_envs)
        patches.release_zeros(self.scene)

        solver = self._solver = self.scene.rigid_solver
        self._geoms, self._movable = solid_geoms(model), np.flatnonzero(mj.body_mocapid >= 0)
        terrain = np.flatnonzero(mj.geom_type == mujoco.mjtGeom.mjGEOM_HFIELD)[:1]
        self._links = np.concatenate((np.arange(mj.nbody), mj.geom_bodyid[terrain]))
        """The model's link for each of Genesis's."""
        self._geoms = np.concatenate((self._geoms, terrain))
        self._frictions = ranked_frictions(mj, self._geoms, mj.geom_friction[self._geoms, 0])
        patches.view(solver.dyn_info.geoms.friction)[:] = _for_solver(self._frictions)
        self.stepper, self._errors = patches.Stepper(self.scene), patches.error_flags(self.scene)
        dofs, links = solver.dyn_state.dofs, solver.dyn_state.links
        self._force, self._damping = patches.view(dofs.ctrl_force), patches.view(solver.dyn_info.dofs.damping)
        state = solver.qpos, dofs.vel, links.pos, links.quat
        mirrors = self.qpos, self.qvel, self.link_pos, self.link_quat
        self._mirrors = [
            (own, patches.view(array)[:, : own.shape[1]]) for own, array in zip(mirrors, state, strict=True)
        ]
        self._fresh = np.ones(config.n_envs, bool)
        """The envs that have taken no step since their reset, and so have no contacts."""

    def reset(self, envs: Sequence[int], qpos: Doubles) -> None:
        # This restores the contact caches and the solver's warm start too, which setting positions would leave.
        self.scene.reset(envs_idx=list(envs))
        self._solver.set_qpos(qpos, envs_idx=list(envs))
        self._fresh[envs] = True
        self._settle()

    def move(self, env: int, qpos: Doubles) -> None:
        self._solver.set_qpos(qpos[None], envs_idx=[env])
        self._settle()

    def place(self, envs: Sequence[int], poses: Doubles) -> None:
        self._solver.set_base_links_pos(poses[..., :3], self._movable.tolist(), list(envs))
        self._solver.set_base_links_quat(poses[..., 3:], self._movable.tolist(), list(envs))
        self._settle()

    def scale_masses(self, envs: Sequence[int], links: Indices, factors: Doubles) -> None:
        inertias = self._mj.body_inertia[links][:, :, None] * np.eye(3) * factors[:, :, None, None]
        self._solver.set_links_mass(self._mj.body_mass[links] * factors, links.tolist(), list(envs))
        self._solver.set_links_inertia(inertias, links.tolist(), list(envs))
        self._settle()

    def set_frictions(self, envs: Sequence[int], geoms: Indices, values: Doubles) -> None:
        own = [self._geoms.tolist().index(geom) for geom in geoms]
        ratios = ranked_frictions(self._mj, geoms, values) / self._frictions[own]
        self._solver.set_geoms_friction_ratio(ratios, own, list(envs))
        self._settle()

    def step(self, force: Doubles, damping: Doubles) -> None:
        if self._other_forces:
            force = force + self._other_forces.at(self.qpos, self.qvel)
        self._force[:], self._damping[:] = _for_solver(force), _for_solver(damping)
        self.stepper()
        self._fresh[:] = False
        self._publish()
        if self._errors.any():
            try:
                self.scene.sim.check_errno()
            except gs.GenesisException as error:
                raise StepFailed(np.flatnonzero(_on_host(self._errors)), str(error)) from error

    def contacts(self) -> Contacts:
        order, count, *columns = map(_on_host, self._contact_views)
        envs, ranks = np.nonzero(np.arange(count.max()) < (count * ~self._fresh)[:, None])
        first, second, position, force = (column[envs, order[envs, ranks]] for column in columns)
        return Contacts(
            envs, self._links[np.column_stack((first, second))], position.astype(float), force.astype(float)
        )

    def own_renderer(self) -> Renderer | None:
        return self._cameras

    def close(self) -> None:
        self.stepper.launches = []  # they hold addresses that are about to be freed
        self.scene.destroy()

    @cached_property
    def _contact_views(self) -> list[Any]:
        state = self._solver.collider.collider_state
        data = state.contact_data
        arrays = state.contact_sort_idx, state.n_contacts, data.link_a_idx, data.link_b_idx, data.pos, data.force
        return [patches.view(array) for array in arrays]

    def _settle(self) -> None:
        """Brings just the changed envs' links up to date.

        Left to the next step, that would be done for every env, by a kernel that rounds differently.
        """
        self.stepper.launches = []
        self._solver.get_links_pos()
        self._solver.get_links_ang()
        self._publish()

    def _publish(self) -> None:
        for own, solvers in self._mirrors:
            own[:] = _on_host(solvers)


def _rigid_options(model: SceneModel) -> Any:
    mj = model.mj
    elliptic, dimensions = mj.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC, mj.geom_condim[model.collides].max()
    return gs.options.RigidOptions(
        enable_neutral_collision=True,  # the model's own exclusions decide
        max_collision_pairs=max(150, 6 * mj.ntree + 2 * mj.nbody, int(model.collides.sum())),
        sparse_solve=model.config.backend == "cpu",
        constraint_timeconst=None,
        batch_dofs_info=True,
        batch_links_info=True,
        friction_cone=gs.friction_cone.elliptic if elliptic else gs.friction_cone.pyramidal,
        impratio=mj.opt.impratio,
        noslip_iterations=0 if elliptic else mj.opt.noslip_iterations,
        enable_torsional_friction=bool(dimensions > 3),
        enable_rolling_friction=bool(dimensions > 4),
    )


def _for_solver(values: Doubles) -> Any:
    return values if gs.backend == gs.cpu else torch.from_numpy(values.astype(np.float32)).to(gs.device)


def _on_host(array: Any) -> NDArray[Any]:
    return array if isinstance(array, np.ndarray) else np.asarray(array.numpy(force=True))
