"""Reads a URDF. What contradicts itself is refused by name, or read as its author plainly meant."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from math import inf
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from aisle_bridge.errors import suggest
from aisle_bridge.sim.description.followers import reconciled
from aisle_bridge.sim.description.gazebo import declared_sensors
from aisle_bridge.sim.description.packages import ADVICE, find_asset
from aisle_bridge.sim.description.robot import UNLIMITED, Coupling, Description, JointLimits, MotorSpec, Range, listed
from aisle_bridge.sim.description.source import RobotFileError, refuse_missing
from aisle_bridge.sim.description.urdf_inertia import inertia_of
from aisle_bridge.sim.description.urdf_tree import MOVING, UrdfJoint, end_of, joints_of, number

_NO_RANGE = ((0, 0), (0, -1), (-1, -1), (1, -1))
"""What CAD exporters and PyBullet's files write for a joint without end stops."""
_NOT_SIMULATED = {
    "transmission": "<transmission> is not read: a joint is driven directly, within the limits of its <limit>.",
    "ros2_control": "<ros2_control> is not read: the scene file says how each joint is controlled.",
    "gazebo/plugin": "Gazebo's plugins are not run.",
    "joint/safety_controller": "The soft limits and gains of <safety_controller> are not applied.",
    "mujoco": "<mujoco> is not read in a URDF.",
}
_READ_IN_GAZEBO = ("mu", "mu1", "mu2", "sensor", "plugin", "material", "visual")

type _Notes = dict[str, list[str]]
"""For each sentence with a gap, the names that go into it."""


def read_urdf(root: Element, path: Path, documents: list[Path]) -> Description:
    """`documents` are the files that `root` came from."""
    root.attrib = {"name": root.get("name") or path.stem}
    files = documents + _locate_assets(root, path)
    try:
        return _described(root, files)
    except RobotFileError as error:
        raise RobotFileError(f"{path}: {error}") from None


def _described(root: Element, files: list[Path]) -> Description:
    links = {link.get("name", ""): link for link in root.findall("link")}
    if cause := next(_mistakes(root), None):
        raise RobotFileError(cause)
    joints = joints_of(root)
    moving = sorted((joint for joint in joints if joint.moves), key=lambda joint: list(root).index(joint.element))
    notes: _Notes = defaultdict(list)
    for name, link in links.items():
        if note := inertia_of(link).note:
            notes[note].append(name)
    if weightless := _without_mass(links, joints):
        notes["These links move and have no mass, so each gets that of its shapes filled with water: {}."] = weightless
    couplings = list(filter(None, map(_coupling, moving)))
    limits, mirrored = reconciled({joint.name: _limits(joint, notes) for joint in moving}, couplings)
    motors = [MotorSpec(joints={joint.name: 1}, effort=_effort(joint, notes)) for joint in moving]
    sensors, cameras = declared_sensors(root)
    base = joints[0].parent if joints else next(iter(links))
    return Description(
        kind="urdf",
        xml=tostring(root, encoding="unicode"),
        files=files,
        parents={base: None} | {joint.child: joint.parent for joint in joints},
        joints=limits,
        motors=motors,
        couplings=couplings,
        floats=any(joint.kind == "floating" for joint in joints),
        ignored=[*(note.format(listed(names)) for note, names in notes.items()), *mirrored, *_left_out(root)],
        sensors=sensors,
        cameras=cameras,
    )


def _mistakes(root: Element) -> Iterator[str]:
    links, joints = [link.get("name", "") for link in root.findall("link")], root.findall("joint")
    names = [joint.get("name", "") for joint in joints]
    for kind, found in (("link", links), ("joint", names)):
        for name, count in Counter(found).items():
            if not name or count > 1:
                yield f"{count} {kind}s are named '{name}'" if name else f"a {kind} has no name"
    known, moving = set(links), {joint.get("name", "") for joint in joints if joint.get("type") in MOVING}
    roots = known - {end_of(joint, "child") for joint in joints}
    leaders: dict[str, list[str]] = {}
    for name, joint in zip(names, joints, strict=True):
        if (kind := joint.get("type", "")) not in (kinds := (*MOVING, "fixed", "floating")):
            yield f"joint '{name}' is of type '{kind}', which cannot be simulated; choose from: {', '.join(kinds)}"
        if kind in ("revolute", "prismatic") and joint.find("limit") is None:
            yield f"joint '{name}' is {kind}, so it needs a <limit>"
        for side in ("parent", "child"):
            if (link := end_of(joint, side)) not in known:
                yield f"the {side} of joint '{name}' is '{link}', which is no link; {suggest(link, links)}"
        if kind == "floating" and end_of(joint, "parent") not in roots:
            yield f"joint '{name}' is floating, which only a joint of the root link can be"
        if (mimic := joint.find("mimic")) is not None and name in moving:
            leaders[name] = [mimic.get("joint", "")]
            if mimic.get("joint") not in moving:
                yield f"joint '{name}' mimics '{mimic.get('joint')}', which is no moving joint"
    if len(roots) != 1 or len(joints) != len(links) - 1:
        yield f"its links must form one tree, and its roots are: {', '.join(sorted(roots)[:5]) or 'none'}"
    if loop := _loop({end_of(joint, "child"): [end_of(joint, "parent")] for joint in joints}):
        yield f"its links must form one tree, and these form a loop: {loop}"
    if loop := _loop(leaders):
        yield f"these joints mimic each other, so that none leads: {loop}"


def _loop(edges: dict[str, list[str]]) -> str:
    try:
        TopologicalSorter(edges).prepare()
    except CycleError as error:
        return listed(error.args[1][1:])
    return ""


def _limits(joint: UrdfJoint, notes: _Notes) -> JointLimits:
    limit, owner = joint.element.find("limit"), f"joint '{joint.name}'"
    for key in ("damping", "friction"):
        if (value := number(joint.element.find("dynamics"), key, 0, owner)) < 0:
            raise RobotFileError(f"{owner} has the {key} {value:g}, which would push it on")
    span = number(limit, "lower", 0, owner), number(limit, "upper", 0, owner)
    if joint.kind == "continuous":
        span = UNLIMITED
    elif span in _NO_RANGE:
        notes["These joints have a range of no width, which is read as no limit: {}."].append(joint.name)
        span = UNLIMITED
    elif span[0] >= span[1]:
        advice = "swap them" if span[0] > span[1] else "a joint that does not move is of type 'fixed'"
        raise RobotFileError(f"{owner} has the lower limit {span[0]:g} and the upper limit {span[1]:g}; {advice}")
    return JointLimits(slides=joint.kind == "prismatic", range=span, speed=_positive(joint, "velocity", notes))


def _effort(joint: UrdfJoint, notes: _Notes) -> Range:
    most = _positive(joint, "effort", notes)
    return -most, most


def _positive(joint: UrdfJoint, key: str, notes: _Notes) -> float:
    value = number(joint.element.find("limit"), key, inf, f"joint '{joint.name}'")
    if value in (0, -1):
        notes[f"These joints have the {key} limit 0 or -1, which is read as none: {{}}."].append(joint.name)
        return inf
    if value < 0:
        notes[f"These joints have a negative {key} limit, whose size is taken: {{}}."].append(joint.name)
    return abs(value)


def _coupling(joint: UrdfJoint) -> Coupling | None:
    if (mimic := joint.element.find("mimic")) is None:
        return None
    owner = f"joint '{joint.name}'"
    return Coupling(
        joint.name, mimic.attrib["joint"], number(mimic, "multiplier", 1, owner), number(mimic, "offset", 0, owner)
    )


def _without_mass(links: dict[str, Element], joints: list[UrdfJoint]) -> list[str]:
    """The links that a joint moves and that have no mass, nor has any link that is fixed to them."""
    masses = {name: inertia_of(link).mass for name, link in links.items()}
    for joint in reversed(joints):
        masses[joint.parent] += 0 if joint.moves else masses[joint.child]
    return [joint.child for joint in joints if joint.moves and not masses[joint.child]]


def _left_out(root: Element) -> Iterator[str]:
    yield from (sentence for where, sentence in _NOT_SIMULATED.items() if root.find(where) is not None)
    if tags := sorted({child.tag for child in root.iterfind("gazebo/*")} - {*_READ_IN_GAZEBO}):
        yield f"These settings for Gazebo are not read: {listed(tags, 8)}."
    if tags := sorted({child.tag for child in root.iterfind("link/contact/*")} - {"lateral_friction"}):
        yield f"These settings for PyBullet are not read: {listed(tags, 8)}."


def _locate_assets(root: Element, path: Path) -> list[Path]:
    elements = (*root.iterfind("link//*[@filename]"), *root.iterfind("material/*[@filename]"))
    named = [(element, element.attrib["filename"]) for element in elements]
    found = {uri: find_asset(uri, path) for uri in dict.fromkeys(uri for _, uri in named)}
    missing = [uri for uri, file in found.items() if not file]
    refuse_missing(path, missing, f". {ADVICE}" if any("package://" in uri or "$(" in uri for uri in missing) else "")
    for element, uri in named:
        element.set("filename", str(found[uri]))
    return [file for file in found.values() if file]
