"""Hands robots and objects to Genesis."""

import math
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import genesis as gs
from genesis.engine.entities.rigid_entity.description import RigidEntityDescription
from scipy.spatial.transform import Rotation

from aisle_bridge.sim.description.schema import Object, Vector
from aisle_bridge.sim.description.source import Description, RobotFileError


def add_robot(
    scene: gs.Scene,
    robot: Description,
    *,
    fixed: bool,
    pos: Vector = (0, 0, 0),
    rpy: Vector = (0, 0, 0),
    keep: Iterable[str] = (),
    concave: Collection[str] = (),
) -> Any:
    """Links on fixed joints are merged into their parents, but for those in `keep`."""
    common = {"file": robot.xml, "pos": pos, "quat": _quat(rpy), "align": False}
    common["decompose_object_error_threshold"] = math.inf
    if robot.kind == "mjcf":
        morph = gs.morphs.MJCF(**common, exclude_ground_plane=True)
    else:
        morph = gs.morphs.URDF(**common, fixed=fixed, links_to_keep=tuple(keep))
    resolve = RigidEntityDescription._resolve_link

    def resolve_link(entity: Any, link: Any, joints: Any, geoms: Any, *rest: Any) -> None:
        for geom in geoms if link["name"] in concave else ():
            geom["decompose_error_threshold"] = gs.EPS
        resolve(entity, link, joints, geoms, *rest)

    # Genesis's own option splits every link or none, and one link can take a minute.
    with patch.object(RigidEntityDescription, "_resolve_link", resolve_link):
        return _load(scene, robot.files[0], morph)


def add_object(scene: gs.Scene, body: Object, pos: Vector, mesh: Path | None) -> Any:
    common = {"pos": pos, "quat": _quat(body.rpy), "fixed": body.fixed}
    looks = {
        "material": gs.materials.Rigid(rho=body.density, friction=body.friction),
        "surface": gs.surfaces.Default(color=body.paint),
    }
    if mesh:
        # Aligned, a link's frame would be the mesh's centre of mass and principal axes, not the one it was drawn in.
        return _load(scene, mesh, gs.morphs.Mesh(file=str(mesh), scale=body.scale, align=False, **common), **looks)
    if body.sphere:
        morph = gs.morphs.Sphere(radius=body.sphere, **common)
    elif body.cylinder:
        morph = gs.morphs.Cylinder(radius=body.cylinder[0], height=body.cylinder[1], **common)
    else:
        morph = gs.morphs.Box(size=body.box, **common)
    return scene.add_entity(morph, **looks)


def holds_position(joint: Any) -> bool:
    """Whether its actuator is a PD controller. An MJCF's motor would take a target for a torque."""
    gain, (offset, stiffness, _) = joint.desc.dofs_act_gain[0], joint.desc.dofs_act_bias[0]
    return bool(gain > 0 and offset == 0 and abs(gain + stiffness) < 1e-6 * gain)


def mimics(robot: Any) -> dict[str, tuple[str | None, list[float]]]:
    """For each joint that follows another, that one and the coefficients of the polynomial, from the constant up."""
    links = [equality.desc for equality in robot.equalities if equality.type == gs.EQUALITY_TYPE.JOINT]
    return {link.objs_name[0]: (link.objs_name[1], link.data[:5].tolist()) for link in links}


def _load(scene: gs.Scene, path: Path, morph: Any, **looks: Any) -> Any:
    try:
        return scene.add_entity(morph, **looks)
    except Exception as error:  # its importers let through whatever their libraries raise for a broken file
        cause = " ".join(str(error).replace(morph.file, path.name).split())
        raise RobotFileError(f"Genesis cannot load {path}: {type(error).__name__}: {cause}") from error


def _quat(rpy: Vector) -> tuple[float, ...]:
    return tuple(Rotation.from_euler("xyz", rpy).as_quat(scalar_first=True).tolist())
