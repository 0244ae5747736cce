"""Reads a URDF, and refuses by name what Genesis would stumble over."""

from collections import Counter
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

from aisle_bridge.errors import suggest
from aisle_bridge.sim.description.packages import ADVICE, find_asset
from aisle_bridge.sim.description.source import Description, RobotFileError, refuse_missing

_MOVING = ("revolute", "continuous", "prismatic")


def read_urdf(root: Element, path: Path, documents: list[Path]) -> Description:
    """`documents` are the files that `root` came from. A floating base comes out fixed: the engine frees it."""
    root[:] = [child for child in root if child.tag in ("link", "joint", "material")]
    root.attrib = {"name": root.get("name") or path.stem}
    links, joints = [link.get("name", "") for link in root.findall("link")], root.findall("joint")
    if cause := next(_mistakes(links, joints), None):
        raise RobotFileError(f"{path}: {cause}")
    (base,) = set(links) - {_end(joint, "child") for joint in joints}
    free = [joint for joint in joints if joint.get("type") == "floating" and _end(joint, "parent") == base]
    for joint in free:
        joint.set("type", "fixed")
    for joint in joints:
        _complete(joint)
    return Description(
        kind="urdf",
        files=documents + _locate_assets(root, path),
        xml=tostring(root, encoding="unicode"),
        links=links,
        joints=[joint.attrib["name"] for joint in joints if joint.get("type") in _MOVING],
        floats=bool(free),
    )


def _end(joint: Element, side: str) -> str:
    end = joint.find(side)
    return "" if end is None else end.get("link", "")


def _mistakes(links: list[str], joints: list[Element]) -> Iterator[str]:
    names = [joint.get("name", "") for joint in joints]
    for kind, found in (("link", links), ("joint", names)):
        for name, count in Counter(found).items():
            if not name or count > 1:
                yield f"{count} {kind}s are named '{name}'" if name else f"a {kind} has no name"
    known, moving = set(links), {joint.get("name", "") for joint in joints if joint.get("type") in _MOVING}
    for name, joint in zip(names, joints, strict=True):
        if (kind := joint.get("type", "")) not in (kinds := (*_MOVING, "fixed", "floating")):
            yield f"joint '{name}' is of type '{kind}', which cannot be simulated; choose from: {', '.join(kinds)}"
        if kind in ("revolute", "prismatic") and joint.find("limit") is None:
            yield f"joint '{name}' is {kind}, so it needs a <limit>"
        for side in ("parent", "child"):
            if (link := _end(joint, side)) not in known:
                yield f"the {side} of joint '{name}' is '{link}', which is no link; {suggest(link, links)}"
        if (mimic := joint.find("mimic")) is not None and name in moving and mimic.get("joint") not in moving:
            yield f"joint '{name}' mimics '{mimic.get('joint')}', which is no moving joint"
    roots = known - {_end(joint, "child") for joint in joints}
    if len(roots) != 1 or len(joints) != len(links) - 1:
        yield f"its links must form one tree, and its roots are: {', '.join(sorted(roots)[:5]) or 'none'}"
    try:
        TopologicalSorter({_end(joint, "child"): [_end(joint, "parent")] for joint in joints}).prepare()
    except CycleError as error:
        yield f"its links must form one tree, and these form a loop: {', '.join(error.args[1][1:6])}"


def _complete(joint: Element) -> None:
    """Fills in what other readers of URDF do without, and drops what they ignore."""
    if joint.get("type") not in _MOVING:
        joint[:] = [child for child in joint if child.tag in ("parent", "child", "origin")]
        return
    if joint.find("axis") is None:
        SubElement(joint, "axis", xyz="1 0 0")
    if (limit := joint.find("limit")) is not None:
        limit.attrib = {"effort": "0", "velocity": "0"} | limit.attrib  # Genesis reads an effort of 0 as no limit


def _locate_assets(root: Element, path: Path) -> list[Path]:
    named = [(element, element.attrib["filename"]) for element in root.iterfind(".//*[@filename]")]
    found = {uri: find_asset(uri, path) for uri in dict.fromkeys(uri for _, uri in named)}
    missing = [uri for uri, file in found.items() if not file]
    refuse_missing(path, missing, f". {ADVICE}" if any("package://" in uri for uri in missing) else "")
    for element, uri in named:
        element.set("filename", str(found[uri]))
    return [file for file in found.values() if file]
