"""What a scene file can get wrong about the robots' and objects' files that it names."""

from collections import Counter
from collections.abc import Mapping, Sequence

from aisle_bridge.errors import suggest
from aisle_bridge.sim.description.checks import Mistakes
from aisle_bridge.sim.description.draws import Place
from aisle_bridge.sim.description.motor_choice import motor_of
from aisle_bridge.sim.description.parts import FilePart, assembled
from aisle_bridge.sim.description.robot import JointLimits
from aisle_bridge.sim.description.robot_schema import Robot, prefix_of
from aisle_bridge.sim.description.schema import SceneConfig, place_of
from aisle_bridge.sim.physics import GROUND


def file_mistakes(scene: SceneConfig, parts: Sequence[FilePart]) -> Mistakes:
    if clashes := list(_name_clashes(scene, parts)):
        yield from clashes
        return
    links = [link for part in parts for link in part.description.links]
    for name, robot in scene.all_robots.items():
        yield from _of_robot(scene, name, robot, [part for part in parts if part.owner == place_of(name)])
    for at, link in scene.named_links.items():
        choices = [*links, *scene.objects, GROUND] if at[-1] == "mount" else links
        if link not in choices:
            yield at, f"the robot has no link '{link}'; {suggest(link, choices)}"
    for part in (part for part in parts if part.owner[0] == "objects"):
        joints = _unprefixed(part.description.joints, part.description.prefix)
        for name, joint in scene.objects[str(part.owner[1])].joints.items():
            yield from _of_joint(scene, (*part.owner, "joints", name), joint.home, joints, "object")


def _name_clashes(scene: SceneConfig, parts: Sequence[FilePart]) -> Mistakes:
    links, joints = Counter([GROUND]), Counter[str]()
    for part in parts:
        for kind, seen, names in (("link", links, part.description.links), ("joint", joints, part.description.joints)):
            seen.update(name for name in names if name != "world")
            if clash := next((name for name in names if seen[name] > 1), None):
                advice = "; give it a `prefix`" if part.attachment else ""
                yield part.at, f"the scene already has a {kind} named '{clash}'{advice}"
    for name in scene.objects.keys() & {*links, "world"}:
        yield ("objects", name), f"'{name}' is taken by the world, its ground or a link of the robot"


def _of_robot(scene: SceneConfig, name: str, robot: Robot, parts: Sequence[FilePart]) -> Mistakes:
    at, prefix = place_of(name), prefix_of(name)
    for index, part in enumerate(parts[1:], 1):
        links = _unprefixed(assembled(parts[:index]).parents, prefix)
        if part.attachment and (link := part.attachment.to) not in links:
            yield (*part.at, "to"), f"the robot has no link '{link}'; {suggest(link, links)}"
    whole = assembled(parts)
    joints = _unprefixed(whole.joints, prefix)
    for joint_name, joint in robot.driven.items():
        where = (*at, "joints", joint_name) if joint_name in robot.joints else (*at, "drive")
        yield from _of_joint(scene, where, joint.home, joints, "robot", joint_name)
        try:
            if joint_name in joints:
                motor = motor_of(prefix + joint_name, joint, whole, 1 if joint_name in robot.wheels else None)
                if robot.gripper and joint_name in robot.gripper.joints and motor.control != "position":
                    yield where, f"{joint_name} is a joint of the `gripper`, so it needs position control"
        except ValueError as error:
            yield where, str(error)


def _of_joint(
    scene: SceneConfig, at: Place, home: float, joints: Mapping[str, JointLimits], owner: str, name: str = ""
) -> Mistakes:
    name = name or str(at[-1])
    if name not in joints:
        yield at, f"the {owner} has no joint '{name}' that turns or slides; {suggest(name, joints)}"
        return
    (low, high), draw = joints[name].range, scene.draws.get((*at, "home"))
    for value in draw.extremes if draw else [home]:
        if not low - 1e-4 <= value <= high + 1e-4:
            yield at, f"{name}'s home {value:g} is outside [{low:g}, {high:g}]"


def _unprefixed[T](named: Mapping[str, T], prefix: str) -> dict[str, T]:
    return {name.removeprefix(prefix): value for name, value in named.items()}
