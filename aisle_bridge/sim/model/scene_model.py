"""Puts a scene's ground, robots and objects together into one compiled model."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.description.draws import Place
from aisle_bridge.sim.description.parts import Part
from aisle_bridge.sim.description.robot import WORLD_LINK
from aisle_bridge.sim.description.robot_schema import Robot, prefix_of
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import SceneConfig, place_of
from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.model.from_mjcf import mjcf_spec
from aisle_bridge.sim.model.from_urdf import urdf_spec
from aisle_bridge.sim.model.geoms import Body, GeomAdder, Spec, give_friction
from aisle_bridge.sim.model.objects import add_object_geoms
from aisle_bridge.sim.model.self_collision import excluded_pairs
from aisle_bridge.sim.physics import GROUND, Doubles, SceneLink
from aisle_bridge.sim.transforms import Transform, from_wxyz, pose, wxyz

_OPTIONS_OF_A_FILE = ("cone", "impratio", "noslip_iterations", "density", "viscosity", "wind")
_ARENA_BYTES, _ARENA_BYTES_PER_OBJECT = 16 << 20, 1 << 20


class SceneModel:
    """A link's index is its body's in `mj`. The first is the world, which carries the ground."""

    def __init__(self, file: SceneFile) -> None:
        self.file, self.config = file, file.config
        self._spec = mujoco.MjSpec()
        self._for_rays = bool(self.config.mobile) or any(each.casts_rays for each in self.config.sensors.values())
        self._geoms = GeomAdder(self._spec, self._for_rays)
        self._geoms.primitive(self._spec.worldbody, "plane", (0, 0, 1))
        self._bodies: dict[str, Body] = {}
        self._joints: dict[str, Any] = {}
        self._members: dict[Place, list[Body]] = {}
        self.file_step = math.inf
        """The shortest time step that one of the MJCF files is written for."""
        for index, part in enumerate(file.parts):
            if part.owner[0] != "objects":
                self._add_part(index, part)
        filed = {part.owner: (index, part) for index, part in enumerate(file.parts) if part.owner[0] == "objects"}
        later = {}
        for name in self.config.objects:
            if (at := ("objects", name)) in filed:
                self._add_part(*filed[at])
            else:
                later[name] = self._add_bare_body(name)
        self._exclude_pairs()
        # Their shapes come last, since objects that each episode spreads out may all be at one spot until then.
        for name, body in later.items():
            if not self.config.objects[name].fixed:
                body.add_freejoint()
            add_object_geoms(self._geoms, body, file, name)
        self.mj = self._compiled()

        self.body_ids = {GROUND: 0, "world": 0} | {name: body.id for name, body in self._bodies.items()}
        self.joint_ids = {name: joint.id for name, joint in self._joints.items()}
        self.owners = self._owners()
        """The bodies of each robot and object, by its section of the scene file."""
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

    def bodies_from(self, link: int) -> list[int]:
        """The fewest bodies whose subtrees hold just this link and all that it carries."""
        carried = {link}
        for body in range(link + 1, self.mj.nbody):
            if self.links[body].parent in carried:
                carried.add(body)
        return [body for body in sorted(carried) if self.mj.body_parentid[body] not in carried]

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

    def _add_part(self, index: int, part: Part) -> None:
        description, prefix = part.description, part.description.prefix
        section = section_of(self.config, part.owner)
        concave = {self._own_name(part, link) for link in section.concave} if isinstance(section, Robot) else set()
        with self._blaming((*part.at, "file")):
            if description.kind == "urdf":
                spec = urdf_spec(description, section.fixed or bool(part.attachment), concave, self._for_rays)
            else:
                spec = mjcf_spec(description, concave)
                self._take_options(spec, part)
        bodies = {prefix + body.name: body for body in spec.bodies[1:]}
        self._joints |= {prefix + joint.name: joint for joint in spec.joints}
        tops = spec.worldbody.bodies
        if not tops:
            raise self.file.error((*part.at, "file"), f"{description.files[0]} has no body")
        if part.owner[0] == "objects":
            main = next((top for top in tops if _is_free(top)), tops[0])
            bodies = {str(part.owner[1]): main} | bodies
        if prefix + WORLD_LINK in bodies:
            bodies.setdefault(prefix + "world", bodies[prefix + WORLD_LINK])
        if not part.attachment:
            self._let_move(part.owner, tops)
        given = (
            {prefix_of(name_in(part.owner)) + link: value for link, value in section.friction.items()}
            if isinstance(section, Robot)
            else dict.fromkeys(bodies, section.friction)
        )
        for name, body in bodies.items():
            for geom in body.geoms if name in given else ():
                give_friction(geom, given[name])
        placed = part.attachment or section
        parent = (
            self._bodies.get(part.carrier) or self._members[part.owner][0] if part.attachment else self._spec.worldbody
        )
        frame = parent.add_frame(pos=placed.pos or (0, 0, 0), quat=wxyz(pose((0, 0, 0), placed.rpy)))
        self._members.setdefault(part.owner, []).extend(spec.bodies[1:])
        self._bodies |= bodies
        spec.option = self._spec.option
        self._spec.attach(spec, prefix=f"{index}/", frame=frame)

    def _add_bare_body(self, name: str) -> Body:
        config = self.config.objects[name]
        body = self._spec.worldbody.add_body(name=f"object/{len(self._members)}", pos=config.pos or (0, 0, 0))
        if any(config.rpy):
            body.quat = wxyz(pose((0, 0, 0), config.rpy))
        self._bodies[name], self._members["objects", name] = body, [body]
        if config.fixed:
            self._let_move(("objects", name), [body])
        return body

    def _let_move(self, owner: Place, tops: list[Body]) -> None:
        """A fixed body that a draw or a mobile base will put elsewhere has to be marked."""
        drawn = next((at for key in ("pos", "rpy") for at in _places((*owner, key)) if at in self.config.draws), None)
        if not drawn and not (self.config.mobile and owner == ("robot",)):
            return
        for top in tops:
            if top.joints and not _is_free(top):
                cause = f"its link '{top.name}' has a joint to the world, so it cannot be moved; put it on a base link"
                raise self.file.error(drawn or ("mobile",), cause)
            top.mocap = not top.joints

    def _take_options(self, spec: Spec, part: Part) -> None:
        if part.owner[0] == "objects":
            return
        option, default = spec.option, mujoco.MjSpec().option
        self.file_step = min(self.file_step, option.timestep)
        for key in _OPTIONS_OF_A_FILE:
            if np.any(getattr(option, key) != getattr(default, key)):
                setattr(self._spec.option, key, getattr(option, key))
        if part is self.file.parts[0]:
            weightless = option.disableflags & int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
            self._spec.option.gravity = option.gravity * (not weightless)

    def _exclude_pairs(self) -> None:
        model, owners = self._compiled(), self._owners()
        rules = {
            bodies: getattr(section_of(self.config, owner), "self_collision", "apart")
            for owner, bodies in owners.items()
            if len(bodies) > 1
        }
        known = {(signature >> 16, signature & 0xFFFF) for signature in model.exclude_signature.tolist()}
        for a, b in excluded_pairs(model, rules):
            if (a, b) not in known:
                self._spec.add_exclude(bodyname1=model.body(a).name, bodyname2=model.body(b).name)

    def _compiled(self) -> Any:
        self._spec.memory = _ARENA_BYTES + _ARENA_BYTES_PER_OBJECT * len(self.config.movable)
        if self.config.gravity is not None:
            self._spec.option.gravity = self.config.gravity
        with self._blaming(place_of(next(iter(self.config.all_robots)))):
            return self._spec.compile()

    def _owners(self) -> dict[Place, range]:
        spans = {owner: [body.id for body in bodies] for owner, bodies in self._members.items()}
        return {owner: range(min(ids), max(ids) + 1) for owner, ids in spans.items()}

    def _apply_changes(self) -> None:
        """On the compiled model, where every angle is in radians."""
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
            parent = (int(mj.body_parentid[body]) and self.body_ids.get(parents.get(names[body]) or "")) or int(
                mj.body_parentid[body]
            )
            welded = not mj.body_jntnum[body] and not (body in mobile and not parent)
            links.append(SceneLink(names[body], parent or -1, welded and links[mj.body_parentid[body]].fixed, welded))
        return links

    def _own_name(self, part: Part, link: str) -> str:
        """The name in a part's file of a link that the part's robot's section names."""
        name = prefix_of(name_in(part.owner)) + link
        return name.removeprefix(part.description.prefix) if name in part.description.parents else ""

    @contextmanager
    def _blaming(self, at: Place) -> Iterator[None]:
        with self.file.blaming(at):
            try:
                yield
            except ValueError as error:
                raise RobotFileError(f"it cannot be built: {' '.join(str(error).split())}") from error


def section_of(scene: SceneConfig, owner: Place) -> Any:
    """The robot or the object at that place."""
    return scene.objects[name_in(owner)] if owner[0] == "objects" else scene.all_robots[name_in(owner)]


def name_in(owner: Place) -> str:
    return str(owner[1]) if len(owner) > 1 else ""


def _places(at: Place) -> list[Place]:
    return [at, *((*at, axis) for axis in range(3))]


def _is_free(body: Body) -> bool:
    return any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in body.joints)
