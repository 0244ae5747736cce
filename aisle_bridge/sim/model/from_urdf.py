"""Builds a URDF's links as bodies, with the masses, shapes and joints that it gives and nothing more."""

from collections import defaultdict
from collections.abc import Collection
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import mujoco
import numpy as np

from aisle_bridge.sim.description.gazebo import frictions
from aisle_bridge.sim.description.robot import WORLD_LINK, Description
from aisle_bridge.sim.description.urdf_inertia import inertia_of
from aisle_bridge.sim.description.urdf_tree import UrdfJoint, joints_of, number
from aisle_bridge.sim.model.geoms import SOLREF, Body, GeomAdder, Spec, give_friction
from aisle_bridge.sim.model.mesh_files import load_meshes, triangles_of
from aisle_bridge.sim.model.urdf_shapes import shapes_of
from aisle_bridge.sim.transforms import Transform, wxyz

_RIGID = (0.99, 0.9999, 0.001, 0.5, 2)
"""The impedance of end stops and mimic joints, which a URDF means to hold exactly."""
_WATER, _LEAST_MASS, _LEAST_INERTIA = 1000, 1e-6, 1e-10


def urdf_spec(description: Description, fixed: bool, concave: Collection[str], for_rays: bool) -> Spec:
    """Its names are the file's own."""
    return _UrdfBuilder(description, concave, for_rays).built(fixed)


class _UrdfBuilder:
    def __init__(self, description: Description, concave: Collection[str], for_rays: bool) -> None:
        root = ElementTree.fromstring(description.xml)
        self._description, self._concave, self._frictions = description, concave, frictions(root)
        self._links = {link.attrib["name"]: link for link in root.findall("link")}
        self._order = {name: index for index, name in enumerate(self._links)}
        self._children: dict[str, list[UrdfJoint]] = defaultdict(list)
        for joint in joints_of(root):
            self._children[joint.parent].append(joint)
        self._spec = mujoco.MjSpec()
        self._spec.compiler.degree = False
        self._geoms = GeomAdder(self._spec, for_rays)

    def built(self, fixed: bool) -> Spec:
        prefix = self._description.prefix
        root = self._description.links[0].removeprefix(prefix)
        joints = self._children[root]
        tops = [(joint.child, joint.origin, not fixed) for joint in joints if joint.kind == "floating"]
        bare = not any(self._links[root].findall(tag) for tag in ("visual", "collision"))
        only_the_world = root == "world" and [joint.kind for joint in joints] == ["fixed"]
        if bare and only_the_world and np.allclose(joints[0].origin, np.eye(4)):
            tops = [(joints[0].child, np.eye(4), not fixed)]
        elif not (bare and tops and len(tops) == len(joints)):
            tops.insert(0, (root, np.eye(4), not fixed and not tops))
        # A stack, since a chain of 500 links is deeper than Python recurses.
        pending = [(self._spec.worldbody, name, frame, free, None) for name, frame, free in reversed(tops)]
        self._add_trees(pending)  # type: ignore[arg-type]
        for tie in self._description.couplings:
            names = {"name1": tie.follower.removeprefix(prefix), "name2": tie.leader.removeprefix(prefix)}
            equality = self._spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, objtype=mujoco.mjtObj.mjOBJ_JOINT, **names)
            equality.data[:5], equality.solref, equality.solimp = (tie.offset, tie.ratio, 0, 0, 0), SOLREF, _RIGID
        return self._spec

    def _add_trees(self, pending: list[tuple[Body, str, Transform, bool, UrdfJoint | None]]) -> None:
        """Links that are fixed to each other hang side by side, which gives coordinates the order of recordings."""
        while pending:
            parent, name, frame, free, joint = pending.pop()
            group, moving = [(name, np.eye(4))], []
            for link, offset in group:
                for each in self._children[link]:
                    if each.kind == "fixed":
                        group.append((each.child, offset @ each.origin))
                    elif each.moves:
                        moving.append((each, offset @ each.origin))
            weightless = (free or joint is not None) and not any(
                inertia_of(self._links[link]).mass for link, _ in group
            )
            body = self._add_link(parent, name, frame, weightless)
            for link, offset in group[1:]:
                self._add_link(body, link, offset, weightless)
            if free:
                body.add_freejoint()
            elif joint:
                self._add_joint(body, joint)
            if (free or joint) and not body.mass and (body.explicitinertial or not body.geoms):
                body.explicitinertial, body.mass, body.inertia, body.ipos = (
                    True,
                    _LEAST_MASS,
                    [_LEAST_INERTIA] * 3,
                    [0] * 3,
                )
            moving.sort(key=lambda pair: self._order[pair[0].child], reverse=True)
            pending += [(body, each.child, origin, False, each) for each, origin in moving]

    def _add_link(self, parent: Body, name: str, frame: Transform, weightless: bool) -> Body:
        link = self._links[name]
        body = parent.add_body(name=WORLD_LINK if name == "world" else name, pos=frame[:3, 3], quat=wxyz(frame))
        if not weightless:
            inertia = inertia_of(link)
            body.explicitinertial, body.mass, body.inertia = True, inertia.mass, inertia.moments
            body.ipos, body.iquat = inertia.frame[:3, 3], wxyz(inertia.frame)
        self._add_shapes(body, link)
        return body

    def _add_shapes(self, body: Body, link: Element) -> None:
        name = link.attrib["name"]
        for shape in shapes_of(link, "collision"):
            if shape.kind == "mesh":
                vertices, faces = triangles_of(load_meshes(shape.file, shape.size))
                geoms = self._geoms.mesh(
                    body, vertices, faces, "always" if name in self._concave else "never", shape.frame
                )
            else:
                geoms = [self._geoms.primitive(body, shape.kind, shape.size, shape.frame)]
            for geom in geoms:
                geom.density = _WATER
                give_friction(geom, self._frictions.get(name))

    def _add_joint(self, body: Body, joint: UrdfJoint) -> None:
        kind = mujoco.mjtJoint.mjJNT_SLIDE if joint.kind == "prismatic" else mujoco.mjtJoint.mjJNT_HINGE
        added = body.add_joint(name=joint.name, type=kind, axis=joint.axis)
        dynamics, owner = joint.element.find("dynamics"), f"joint '{joint.name}'"
        added.damping[0], added.frictionloss = (number(dynamics, key, 0, owner) for key in ("damping", "friction"))
        added.solref_limit = added.solref_friction = SOLREF
        added.solimp_limit = added.solimp_friction = _RIGID
