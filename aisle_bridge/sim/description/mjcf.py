"""Reads an MJCF into one document, and bolts down or frees its base."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, tostring

import mujoco

from aisle_bridge.sim.description import mjcf_contents
from aisle_bridge.sim.description.followers import reconciled
from aisle_bridge.sim.description.robot import WORLD_LINK, Description
from aisle_bridge.sim.description.source import RobotFileError, first_file, read_xml, refuse_missing

MAX_INCLUDES = 200
FRICTION_NOT_GIVEN = 1.0000001
"""Stands in for MuJoCo's default of 1, to tell it from a friction of 1 that the file gives."""


def read_mjcf(root: Element, path: Path, fixed: bool | None) -> Description:
    """The base is the top body above the first joint that turns or slides. `fixed=None` leaves it as it is."""
    documents = [path]
    origins = dict(_inline(root, path, documents))
    files = documents + _locate_assets(root, path, origins)
    _name_everything(root)
    _mark_default_friction(root)
    _gather_world_geoms(root)
    try:
        return _described(root, files, fixed)
    except (ValueError, RobotFileError) as error:
        raise RobotFileError(f"{path}: {' '.join(str(error).split())}") from None


def spec_for_physics(xml: str) -> Any:
    """Without the geoms that only show, whose meshes take most of the time to load, unless masses come from them."""
    spec = mujoco.MjSpec.from_string(xml)
    if spec.compiler.inertiafromgeom != mujoco.mjtInertiaFromGeom.mjINERTIAFROMGEOM_TRUE:
        spec.discard_visual()
    return spec


def _described(root: Element, files: list[Path], fixed: bool | None) -> Description:
    model = spec_for_physics(tostring(root, encoding="unicode")).compile()
    joints, couplings = mjcf_contents.joints(model), mjcf_contents.couplings(model)
    base = model.body(model.body_rootid[model.joint(next(iter(joints))).bodyid[0]]) if joints else None
    if not base and model.nbody > 1:
        base = model.body(1)
    floats = bool(base and base.jntnum[0] and model.jnt_type[base.jntadr[0]] == mujoco.mjtJoint.mjJNT_FREE)
    if base and fixed is floats:
        _switch_base(root, base.name, model.joint(base.jntadr[0]).name if floats else None)
    # A keyframe would no longer fit a changed base, and the scene has motors and sensors of its own.
    root[:] = [child for child in root if child.tag not in ("keyframe", "actuator", "sensor")]
    limits, mirrored = reconciled(joints, couplings)
    motors, unread = mjcf_contents.motors(model, limits)
    sensors, cameras = mjcf_contents.declared_sensors(model)
    names: list[Any] = [None, *(model.body(index).name for index in range(1, model.nbody))]
    return Description(
        kind="mjcf",
        xml=tostring(root, encoding="unicode"),
        files=files,
        parents={name: names[parent] for name, parent in zip(names[1:], model.body_parentid[1:], strict=True)},
        joints=limits,
        motors=motors,
        couplings=couplings,
        floats=floats,
        ignored=[*mirrored, *unread, *mjcf_contents.left_out(model)],
        home=mjcf_contents.home(model),
        sensors=sensors,
        cameras=cameras,
    )


def _switch_base(root: Element, base: str, free_joint: str | None) -> None:
    body = next((body for body in root.iter("body") if body.get("name") == base), None)
    if body is None:
        raise RobotFileError(f"its base is generated, so `fixed` can only be {str(not free_joint).lower()}")
    if free_joint:
        body[:] = [child for child in body if not (child.tag.endswith("joint") and child.get("name") == free_joint)]
    elif body.find("joint") is None:
        body.insert(0, Element("freejoint"))
    else:
        raise RobotFileError(f"its base '{base}' has joints to the world, so `fixed` can only be true")


def _mark_default_friction(root: Element) -> None:
    geoms = root.findall("default/geom")
    if not any("friction" in geom.attrib for geom in geoms):
        if (default := root.find("default")) is None:
            root.insert(0, default := Element("default"))
        if (geom := default.find("geom")) is None:
            default.insert(0, geom := Element("geom"))
        geom.set("friction", str(FRICTION_NOT_GIVEN))


def _gather_world_geoms(root: Element) -> None:
    """Removes the floor, since the scene has one, and puts the world's other geoms on a link."""
    geoms, floors = [], set()
    for world in root.findall("worldbody"):
        for geom in world.findall("geom"):
            world.remove(geom)
            if geom.get("type") == "plane" or "floor" in (geom.get("name"), geom.get("class")):
                floors.add(geom.get("name"))
            else:
                geoms.append(geom)
    if geoms:
        SubElement(SubElement(root, "worldbody"), "body", name=WORLD_LINK).extend(geoms)
    named = {geom.get("name"): geom for geom in root.iter("geom")}
    for contact in root.findall("contact"):
        for pair in contact.findall("pair"):
            if len(ends := {pair.get("geom1"), pair.get("geom2")} - floors) < 2:
                contact.remove(pair)
                # Such a geom often collides through its pair alone. This bit lets it meet the scene, and not the robot.
                for geom in (named[name] for name in ends if name in named):
                    geom.set("contype", str(1 << 30 | int(geom.get("contype", 1))))


def _inline(parent: Element, path: Path, documents: list[Path]) -> Iterator[tuple[Element, Path]]:
    """Replaces each include by its contents, and yields the file that each element came from."""
    children = []
    for child in parent:
        if child.tag != "include":
            children.append(child)
            yield child, path
            yield from _inline(child, path, documents)
            continue
        name = child.get("file", "")
        file = first_file((documents[0].parent / name, path.parent / name))
        refuse_missing(path, [] if file else [name])
        assert file
        if len(documents) > MAX_INCLUDES:
            raise RobotFileError(f"{path} includes itself, or more than {MAX_INCLUDES} files")
        documents.append(file)
        yield from _inline(included := read_xml(file), file, documents)
        children += included
    parent[:] = children


def _locate_assets(root: Element, path: Path, origins: dict[Element, Path]) -> list[Path]:
    settings = {key: value for compiler in root.findall("compiler") for key, value in compiler.items()}
    found, missing = [], []
    for element in root.iter():
        folder = settings.get("texturedir" if element.tag == "texture" else "meshdir", settings.get("assetdir", ""))
        for key, name in element.items():
            if key.startswith("file") and name:
                places = (path.parent / folder, origins[element].parent / folder, origins[element].parent, path.parent)
                if file := first_file(place / name.replace("\\", "/") for place in places):
                    element.set(key, str(file))
                    found.append(file)
                else:
                    missing.append(name)
    refuse_missing(path, missing)
    return found


def _name_everything(root: Element) -> None:
    for index, body in enumerate(root.iterfind("worldbody//body")):
        name = body.attrib.setdefault("name", f"body{index + 1}")
        for number, joint in enumerate(child for child in body if child.tag.endswith("joint")):
            joint.attrib.setdefault("name", f"{name}_joint{number + 1}")
