"""What a scene file can get wrong beyond its schema, without looking at the files that it names."""

import math
from collections import Counter
from collections.abc import Iterator

from aisle_bridge.errors import suggest
from aisle_bridge.files import Location
from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET, RESET_DONE
from aisle_bridge.sim.description.draws import Place, name_of
from aisle_bridge.sim.description.object_schema import SHAPES, Level, Object, Placement
from aisle_bridge.sim.description.placement import band_of
from aisle_bridge.sim.description.robot_schema import Robot
from aisle_bridge.sim.description.schema import SceneConfig, place_of
from aisle_bridge.sim.ports import actuators_of, builtin_sensors, camera_ports

type Mistakes = Iterator[tuple[Location, str]]


def mistakes(scene: SceneConfig) -> Mistakes:
    if not scene.all_robots:
        yield (), "a scene needs a `robot`, or `robots`"
        return
    for name, robot in scene.all_robots.items():
        yield from _of_robot(place_of(name), robot)
    for name, body in scene.objects.items():
        yield from _of_object(name, body, scene)
    if len(fields := [name for name, body in scene.objects.items() if body.heightfield]) > 1:
        yield ("objects", fields[1]), f"a scene has one heightfield at most, and {fields[0]} is one"
    if scene.placement:
        yield from _of_placement(scene, scene.placement)
    if scene.mobile:
        yield from _of_mobile(scene)
    yield from _of_cameras(scene)
    yield from _of_port_names(scene)
    yield from _of_draws(scene)
    if not any(scene.light.direction):
        yield ("light", "direction"), "the direction 0, 0, 0 points nowhere"


def _of_robot(at: Place, robot: Robot) -> Mistakes:
    if gripper := robot.gripper:
        for index, name in enumerate(gripper.joints):
            if name not in (joints := robot.joints):
                yield (*at, "gripper", "joints", index), f"'{name}' is no joint; {suggest(name, joints)}"
        if gripper.open == gripper.closed:
            yield (*at, "gripper"), "open and closed are the same position"
    if robot.drive and robot.fixed:
        yield (*at, "drive"), "wheels cannot move a robot that is bolted down; set `fixed: false`"
    for name, count in Counter(robot.wheels).items():
        if count > 1:
            yield (*at, "drive"), f"the wheel '{name}' is named {count} times"


def _of_object(name: str, body: Object, scene: SceneConfig) -> Mistakes:
    at = ("objects", name)
    if sum(getattr(body, shape) is not None for shape in SHAPES) != 1:
        yield at, f"{name} needs exactly one of {', '.join(f'`{shape}`' for shape in SHAPES)}"
    if body.scale != 1 and not body.mesh:
        yield (*at, "scale"), "only a mesh has a scale"
    if (body.joints or body.args) and not body.file:
        yield at, "only an object from a `file` has `joints` or `args`"
    if body.density and (body.mass or body.file):
        yield (*at, "density"), "a `density` has no use beside a `mass` or a `file`"
    if field := body.heightfield:
        if not body.fixed or any(body.rpy):
            yield at, "a heightfield must be `fixed`, and has no `rpy`"
        if (field.image is None) == (field.rows is None):
            yield (*at, "heightfield"), "a heightfield needs either an `image` or `rows`"
        elif field.rows is not None and not (
            len(field.rows) > 1 and {*map(len, field.rows)} == {max(len(field.rows[0]), 2)}
        ):
            yield (*at, "heightfield", "rows"), "there must be two rows or more, all with the same two numbers or more"
    if body.pos is None and (body.fixed or not body.size or any(body.rpy) or not scene.placement):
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
    if not scene.unnamed_robot:
        yield ("mobile",), "a `mobile` base carries the `robot`, and this scene has only `robots`"
    elif not scene.robot.fixed:
        yield ("robot", "fixed"), "a `mobile` base carries a fixed robot; physics carries a floating one"
    if scene.n_envs > 1:
        yield ("n_envs",), "a `mobile` scene has one env"
    if scene.mobile.scan.angle_min >= scene.mobile.scan.angle_max:
        yield ("mobile", "scan"), "angle_min must be below angle_max"


def _of_cameras(scene: SceneConfig) -> Mistakes:
    for name, camera in scene.cameras.items():
        if camera.look_at == camera.pos:
            yield ("cameras", name, "look_at"), "a camera cannot look at its own position"
        if camera.look_at and any(camera.rpy):
            yield ("cameras", name, "rpy"), "a camera has either `look_at` or `rpy`"
        if name == "calibration_version":
            yield ("cameras", name), "this name is taken in the calibration"


def _of_port_names(scene: SceneConfig) -> Mistakes:
    own = [name for name, _ in (*builtin_sensors(scene), *camera_ports(scene))]
    taken = Counter([*own, *actuators_of(scene), *scene.sensors, RESET, RESET_DONE, EPISODE_RESULT])
    for name, count in taken.items():
        if count > 1:
            yield ("sensors", name) if name in scene.sensors else ("robots",), f"two ports would be named '{name}'"


def _of_draws(scene: SceneConfig) -> Mistakes:
    rules = scene.placement
    boards = {level.board for level in rules.levels} | {rules.drop_off} if rules else set()
    for at in scene.draws:
        if scene.renderer == "genesis" and ("color" in at[2:] or at[0] in ("light", "ambient_light")):
            yield at, f"{name_of(at)} cannot be drawn with `renderer: genesis`"
        if at[0] == "objects" and at[2] in ("pos", "rpy"):
            if scene.objects[str(at[1])].heightfield or at[1] in boards:
                yield at, "a heightfield, or a board of `placement`, stays where it is"
        elif at[0] == "objects" and at[2] == "mass" and (body := scene.objects[str(at[1])]).fixed and not body.file:
            yield at, "a fixed object's mass has no effect"
