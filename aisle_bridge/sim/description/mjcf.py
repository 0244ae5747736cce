"""Reads an MJCF, and bolts down or frees its base."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

import mujoco

from aisle_bridge.sim.description.source import Description, RobotFileError, first_file, read_xml, refuse_missing

MAX_INCLUDES = 200
_JOINT = mujoco.mjtJoint
_SIZES = {_JOINT.mjJNT_FREE: 7, _JOINT.mjJNT_BALL: 4}


def read_mjcf(root: Element, path: Path, fixed: bool | None) -> Description:
    """The base is the top body above the first joint that turns or slides. `fixed=None` leaves it as it is."""
    documents = [path]
    origins = dict(_inline(root, path, documents))
    files = documents + _locate_assets(root, path, origins)
    _name_everything(root)
    try:
        spec = mujoco.MjSpec.from_string(tostring(root, encoding="unicode"))
    except ValueError as error:
        raise RobotFileError(f"{path}: {' '.join(str(error).split())}") from None
    joints = [joint for joint in spec.joints if joint.type not in _SIZES]
    base = _top(joints[0].parent) if joints else None
    free = [joint.name for joint in base.joints if joint.type == _JOINT.mjJNT_FREE] if base else []
    if base and fixed is bool(free):
        body = next((body for body in root.iter("body") if body.get("name") == base.name), None)
        if body is None:
            raise RobotFileError(f"{path}: its base is generated, so `fixed` can only be {str(not fixed).lower()}")
        kept = [child for child in body if not (child.tag.endswith("joint") and child.get("name") in free)]
        body[:] = kept if fixed else [Element("freejoint"), *kept]
    # A keyframe would no longer fit a changed base.
    root[:] = [child for child in root if child.tag != "keyframe"]
    return Description(
        kind="mjcf",
        xml=tostring(root, encoding="unicode"),
        files=files,
        links=[body.name for body in spec.bodies[1:]],
        joints=[joint.name for joint in joints],
        floats=bool(free),
        home=_home(spec),
    )


def _inline(parent: Element, path: Path, documents: list[Path]) -> Iterator[tuple[Element, Path]]:
    """Replaces each include by its contents, which Genesis only does at the top level. Yields where each came from."""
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


def _top(body: Any) -> Any:
    while body.parent.name != "world":
        body = body.parent
    return body


def _home(spec: Any) -> dict[str, float]:
    key = spec.key("home")
    *starts, size = accumulate((_SIZES.get(joint.type, 1) for joint in spec.joints), initial=0)
    if not key or len(key.qpos) != size:
        return {}
    return {joint.name: key.qpos[start] for joint, start in zip(spec.joints, starts, strict=True)}
