"""The one model of a scene that both engines simulate, and what the scene file calls its parts."""

import math
from functools import cached_property

import mujoco
import numpy as np

from aisle_bridge.sim.description.draws import Place
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import name_in, section_of
from aisle_bridge.sim.model.compiler import ModelCompiler
from aisle_bridge.sim.physics import GROUND, Doubles, SceneLink
from aisle_bridge.sim.transforms import Transform, from_wxyz, wxyz


class SceneModel:
    """`mj` is MuJoCo's model. A link's index is its body's there. The first is the world, which carries the ground."""

    def __init__(self, file: SceneFile) -> None:
        self.file, self.config, compiler = file, file.config, ModelCompiler(file)
        self.mj = compiler.compile()
        self.body_ids = {GROUND: 0, "world": 0} | {name: body.id for name, body in compiler.bodies.items()}
        self.joint_ids = {name: joint.id for name, joint in compiler.joints.items()}
        self.owners, self.file_step = compiler.owners(), compiler.file_step
        self._apply_changes()
        self.links = self._links()

    def top_frame(self, body: int) -> Transform:
        """Where the scene file puts a body that hangs from the world."""
        return from_wxyz(self.mj.body_pos[body], self.mj.body_quat[body])

    def tops_from(self, owner: Place, frame: Transform) -> dict[int, Doubles]:
        """Those of its bodies that hang from the world, each with its position and wxyz quaternion in that frame."""
        tops = [body for body in self.owners[owner] if not self.mj.body_parentid[body]]
        frames = {top: np.linalg.inv(frame) @ self.top_frame(top) for top in tops}
        return {top: np.concatenate((own[:3, 3], wxyz(own))) for top, own in frames.items()}

    def geoms(self, bodies: range) -> np.ndarray:
        """Those that collide."""
        mj = self.mj
        return np.flatnonzero((mj.geom_bodyid >= bodies.start) & (mj.geom_bodyid < bodies.stop) & self.collides)

    @cached_property
    def collides(self) -> np.ndarray:
        return np.asarray((self.mj.geom_contype | self.mj.geom_conaffinity) != 0)

    @property
    def is_terrain(self) -> np.ndarray:
        """For each geom, whether it is the ground or a heightfield."""
        return np.asarray(self.mj.geom_type <= int(mujoco.mjtGeom.mjGEOM_HFIELD))

    def _apply_changes(self) -> None:
        """The ranges as they were reconciled, and the scene's damping, armature and masses."""
        mj = self.mj
        for part in self.file.parts:
            for name, limits in part.description.joints.items():
                if math.isfinite(limits.range[0]) or math.isfinite(limits.range[1]):
                    mj.jnt_limited[self.joint_ids[name]], mj.jnt_range[self.joint_ids[name]] = True, limits.range
        for owner, bodies in self.owners.items():
            section = section_of(self.config, owner)
            for name, joint in section.joints.items():
                dof = mj.jnt_dofadr[self.joint_ids[prefix_of(name_in(owner)) + name]]
                for key, table in (("damping", mj.dof_damping), ("armature", mj.dof_armature)):
                    if (value := getattr(joint, key, None)) is not None:
                        table[dof] = value
            if (mass := getattr(section, "mass", None)) and (total := mj.body_mass[bodies].sum()):
                mj.body_mass[bodies] *= mass / total
                mj.body_inertia[bodies] *= mass / total
        mujoco.mj_setConst(mj, mujoco.MjData(mj))

    def _links(self) -> list[SceneLink]:
        mj, names = self.mj, {body: name for name, body in reversed(self.body_ids.items())}
        parents = {link: parent for part in self.file.parts for link, parent in part.description.parents.items()}
        mobile = self.owners["robot",] if self.config.mobile else ()
        links = [SceneLink(GROUND, -1, True, True)]
        for body in range(1, mj.nbody):
            # A URDF's link hangs from the link that its file says, also where its body hangs from one further up.
            if parent := int(mj.body_parentid[body]):
                parent = self.body_ids.get(parents.get(names[body]) or "") or parent
            welded = not mj.body_jntnum[body] and not (body in mobile and not parent)
            links.append(SceneLink(names[body], parent or -1, welded and links[mj.body_parentid[body]].fixed, welded))
        return links
