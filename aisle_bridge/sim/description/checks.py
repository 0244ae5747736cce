"""What a scene file can get wrong beyond its schema: by itself, and against its robot's file."""

import math
from collections.abc import Iterator

from aisle_bridge.errors import suggest
from aisle_bridge.files import Location
from aisle_bridge.sim.description.placement import band_of
from aisle_bridge.sim.description.schema import Level, Placement, SceneConfig
from aisle_bridge.sim.description.source import Description
from aisle_bridge.sim.physics import GROUND

type Mistakes = Iterator[tuple[Location, str]]


def mistakes(scene: SceneConfig) -> Mistakes:
    if gripper := scene.robot.gripper:
        for index, name in enumerate(gripper.joints):
            if name not in (joints := scene.robot.joints):
                yield ("robot", "gripper", "joints", index), f"'{name}' is no joint; {suggest(name, joints)}"
        if gripper.open == gripper.closed:
            yield ("robot", "gripper"), "open and closed are the same position"
    yield from _of_objects(scene)
    if scene.placement:
        yield from _of_placement(scene, scene.placement)
    if scene.mobile:
        yield from _of_mobile(scene)
    for name, camera in scene.cameras.items():
        if camera.look_at == camera.pos:
            yield ("cameras", name, "look_at"), "a camera cannot look at its own position"
        if name == "calibration_version":
            yield ("cameras", name), "this name is taken in the calibration"


def misnomers(scene: SceneConfig, robot: Description) -> Mistakes:
    for name in scene.robot.joints:
        if name not in robot.joints:
            cause = f"the robot has no joint '{name}' that turns or slides; {suggest(name, robot.joints)}"
            yield ("robot", "joints", name), cause
    for at, link in scene.named_links.items():
        if link not in robot.links:
            yield at, f"the robot has no link '{link}'; {suggest(link, robot.links)}"
    for name in scene.objects.keys() & {*robot.links, GROUND, "world"}:
        yield ("objects", name), f"'{name}' is taken by the world, its ground or a link of the robot"


def _of_objects(scene: SceneConfig) -> Mistakes:
    for name, body in scene.objects.items():
        at = ("objects", name)
        if sum(map(bool, (body.box, body.sphere, body.cylinder, body.mesh))) != 1:
            yield at, f"{name} needs exactly one of `box`, `sphere`, `cylinder` and `mesh`"
        if body.scale != 1 and not body.mesh:
            yield (*at, "scale"), "only a mesh has a scale"
        if body.pos is None and (body.fixed or body.mesh or any(body.rpy) or not scene.placement):
            yield at, f"{name} needs a `pos`; a `placement` only chooses one for upright, movable, simple shapes"


def _of_placement(scene: SceneConfig, rules: Placement) -> Mistakes:
    boards = [
        name for name, body in scene.objects.items() if body.fixed and body.box and body.pos and not any(body.rpy)
    ]
    levels: dict[Location, Level] = {("placement", "levels", i): level for i, level in enumerate(rules.levels)}
    if rules.drop_off:
        levels["placement", "drop_off"] = Level(board=rules.drop_off)
    for at, level in levels.items():
        if level.board not in boards:
            yield at, f"'{level.board}' is no fixed box without `rpy`; {suggest(level.board, boards)}"
            continue
        band, whole = band_of(scene, level), band_of(scene, Level(board=level.board))
        if not whole.x[0] - 1e-9 <= band.x[0] < band.x[1] <= whole.x[1] + 1e-9:
            yield (*at, "x"), f"this is no band of {level.board}, which spans x {whole.x[0]:g} to {whole.x[1]:g}"
        elif (distance := math.dist((sum(band.x) / 2, sum(band.y) / 2, band.top), scene.robot.pos)) > rules.reach:
            yield at, f"{level.board} is {distance:.3f} m from the robot's base, and its reach is {rules.reach:g} m"
        for index, (x, y) in enumerate(rules.slots or () if level is rules.levels[0] else ()):
            if not (band.x[0] <= x <= band.x[1] and band.y[0] <= y <= band.y[1]):
                yield ("placement", "slots", index), f"({x:g}, {y:g}) is not on {level.board}"
    loose = sum(body.pos is None for body in scene.movable.values())
    if rules.slots is not None and len(rules.slots) < loose:
        yield ("placement", "slots"), f"there are {len(rules.slots)} slots for {loose} objects"


def _of_mobile(scene: SceneConfig) -> Mistakes:
    assert scene.mobile
    if not scene.robot.fixed:
        yield ("robot", "fixed"), "a `mobile` base carries a fixed robot; physics carries a floating one"
    if scene.n_envs > 1:
        yield ("n_envs",), "a `mobile` scene has one env"
    if scene.mobile.scan.angle_min >= scene.mobile.scan.angle_max:
        yield ("mobile", "scan"), "angle_min must be below angle_max"
    for name, body in scene.objects.items():
        if body.fixed and body.mesh:
            yield (
                ("objects", name),
                "`base_scan` cannot see a mesh; build what is fixed from boxes, spheres and cylinders",
            )
