"""Puts a scene's ground, robots and objects together, and compiles them into one MuJoCo model."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import mujoco
import numpy as np

from aisle_bridge.sim.description.draws import Place
from aisle_bridge.sim.description.parts import FilePart
from aisle_bridge.sim.description.robot import WORLD_LINK
from aisle_bridge.sim.description.robot_schema import Robot, prefix_of
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import name_in, place_of, section_of
from aisle_bridge.sim.description.source import RobotFileError
from aisle_bridge.sim.model.from_mjcf import mjcf_spec
from aisle_bridge.sim.model.from_urdf import urdf_spec
from aisle_bridge.sim.model.geoms import Body, GeomAdder, Spec, give_friction
from aisle_bridge.sim.model.objects import add_object_geoms
from aisle_bridge.sim.model.self_collision import excluded_pairs
from aisle_bridge.sim.transforms import pose, wxyz

_OPTIONS_OF_A_FILE = ("cone", "impratio", "noslip_iterations", "density", "viscosity", "wind")
_ARENA_BYTES, _ARENA_BYTES_PER_OBJECT = 16 << 20, 1 << 20


class ModelCompiler:
    """`bodies` and `joints` are by their names in the scene. Each has its `id` once `compile` has returned."""

    def __init__(self, file: SceneFile) -> None:
        self.file, self.config = file, file.config
        self.bodies: dict[str, Body] = {}
        self.joints: dict[str, Any] = {}
        self.file_step = math.inf
        """The shortest time step that one of the robots' MJCF files is written for."""
        self._spec = mujoco.MjSpec()
        self._for_rays = bool(self.config.mobile) or any(each.casts_rays for each in self.config.sensors.values())
        self._members: dict[Place, list[Body]] = {}

    def compile(self) -> Any:
        geoms, simple = GeomAdder(self._spec, self._for_rays), {}
        geoms.primitive(self._spec.worldbody, "plane", (0, 0, 1))
        filed = {part.owner: part for part in self.file.parts if part.owner[0] == "objects"}
        for part in self.file.parts:
            if part.owner not in filed:
                self._add_part(part)
        for name in self.config.objects:
            if part_of_object := filed.get(("objects", name)):
                self._add_part(part_of_object)
            else:
                simple[name] = self._add_bare_body(name)
        self._exclude_pairs()
        # Their shapes come last, since objects that each episode spreads out may all be at one spot until then.
        for name, body in simple.items():
            if not self.config.objects[name].fixed:
                body.add_freejoint()
            add_object_geoms(geoms, body, self.file, name)
        return self._compiled()

    def owners(self) -> dict[Place, range]:
        """The bodies of each robot and object, by its section of the scene file."""
        spans = {owner: [body.id for body in bodies] for owner, bodies in self._members.items()}
        return {owner: range(min(ids), max(ids) + 1) for owner, ids in spans.items()}

    def _add_part(self, part: FilePart) -> None:
        spec, prefix = self._spec_of(part), part.description.prefix
        if not (tops := spec.worldbody.bodies):
            raise self.file.error((*part.at, "file"), f"{part.description.files[0]} has no body")
        bodies = {prefix + body.name: body for body in spec.bodies[1:]}
        if part.owner[0] == "objects":
            bodies = {name_in(part.owner): next(filter(_is_free, tops), tops[0])} | bodies
        if prefix + WORLD_LINK in bodies:
            bodies.setdefault(prefix + "world", bodies[prefix + WORLD_LINK])
        self._give_frictions(part.owner, bodies)
        if part.attachment:
            # A URDF's link `world` is left out if it adds nothing, and the robot's first body then stands in for it.
            parent = self.bodies.get(part.carrier) or self._members[part.owner][0]
        else:
            parent = self._spec.worldbody
            self._let_move(part.owner, tops)
        placed = part.attachment or section_of(self.config, part.owner)
        frame = parent.add_frame(pos=placed.pos, quat=wxyz(pose((0, 0, 0), placed.rpy)))
        self._members.setdefault(part.owner, []).extend(spec.bodies[1:])
        self.joints |= {prefix + joint.name: joint for joint in spec.joints}
        self.bodies |= bodies
        spec.option = self._spec.option
        # Meshes, materials and classes of two files may share names, so MuJoCo gets a prefix of its own for each.
        self._spec.attach(spec, prefix=f"{len(self.bodies)}/", frame=frame)

    def _spec_of(self, part: FilePart) -> Spec:
        description, section = part.description, section_of(self.config, part.owner)
        named = (
            {prefix_of(name_in(part.owner)) + link for link in section.concave} if isinstance(section, Robot) else set()
        )
        concave = {link.removeprefix(description.prefix) for link in named & description.parents.keys()}
        with self._blaming((*part.at, "file")):
            if description.kind == "urdf":
                return urdf_spec(description, section.fixed or bool(part.attachment), concave, self._for_rays)
            spec = mjcf_spec(description, concave)
        if isinstance(section, Robot):
            self._take_options(spec, part)
        return spec

    def _give_frictions(self, owner: Place, bodies: dict[str, Body]) -> None:
        section = section_of(self.config, owner)
        for name, body in bodies.items():
            is_robot = isinstance(section, Robot)
            given = section.friction.get(name.removeprefix(prefix_of(name_in(owner)))) if is_robot else section.friction
            for geom in body.geoms:
                give_friction(geom, given)

    def _add_bare_body(self, name: str) -> Body:
        config = self.config.objects[name]
        body = self._spec.worldbody.add_body(name=f"object/{len(self._members)}", pos=config.pos or (0, 0, 0))
        if any(config.rpy):
            body.quat = wxyz(pose((0, 0, 0), config.rpy))
        self.bodies[name], self._members["objects", name] = body, [body]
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

    def _take_options(self, spec: Spec, part: FilePart) -> None:
        option, default = spec.option, mujoco.MjSpec().option
        self.file_step = min(self.file_step, option.timestep)
        for key in _OPTIONS_OF_A_FILE:
            if np.any(getattr(option, key) != getattr(default, key)):
                setattr(self._spec.option, key, getattr(option, key))
        if part is self.file.parts[0]:
            weightless = option.disableflags & int(mujoco.mjtDisableBit.mjDSBL_GRAVITY)
            self._spec.option.gravity = option.gravity * (not weightless)

    def _exclude_pairs(self) -> None:
        model, owners = self._compiled(), self.owners()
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

    @contextmanager
    def _blaming(self, at: Place) -> Iterator[None]:
        with self.file.blaming(at):
            try:
                yield
            except ValueError as error:
                raise RobotFileError(f"it cannot be built: {' '.join(str(error).split())}") from error


def _places(at: Place) -> list[Place]:
    return [at, *((*at, axis) for axis in range(3))]


def _is_free(body: Body) -> bool:
    return any(joint.type == mujoco.mjtJoint.mjJNT_FREE for joint in body.joints)
