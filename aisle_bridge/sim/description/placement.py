"""Where a seed puts the movable objects."""

import math
import random
from typing import NamedTuple

from aisle_bridge.errors import AisleError
from aisle_bridge.sim.description.object_schema import Level, Placement
from aisle_bridge.sim.description.schema import SceneConfig
from aisle_bridge.sim.description.values import Vector

TRIES_PER_OBJECT, LAYOUT_TRIES = 1000, 64


class PlacementError(AisleError):
    code = "NO_PLACEMENT"


class Band(NamedTuple):
    x: tuple[float, float]
    y: tuple[float, float]
    top: float


class _Spot(NamedTuple):
    level: int
    centre: Vector
    size: Vector


def place(scene: SceneConfig, seed: int) -> dict[str, Vector]:
    """The centre of each movable object, in the scene's order. They all stand upright."""
    centres = {name: body.pos for name, body in scene.movable.items() if body.pos}
    sizes = {name: body.size for name, body in scene.movable.items() if body.size and not body.pos}
    if (rules := scene.placement) and sizes:
        bands = [band_of(scene, level) for level in rules.levels]
        centres |= _slots(rules, bands[0], sizes, seed) if rules.slots else _layout(scene, rules, bands, sizes, seed)
    return {name: centres[name] for name in scene.movable}


def band_of(scene: SceneConfig, level: Level) -> Band:
    board = scene.objects[level.board]
    assert board.pos and board.box
    (x, y, z), (length, width, height) = board.pos, board.box
    return Band(level.x or (x - length / 2, x + length / 2), (y - width / 2, y + width / 2), z + height / 2)


def _slots(rules: Placement, band: Band, sizes: dict[str, Vector], seed: int) -> dict[str, Vector]:
    rng, slots = random.Random(seed), list(rules.slots or ())
    rng.shuffle(slots)
    dx, dy = (rng.uniform(-rules.slot_jitter, rules.slot_jitter) for _ in range(2))
    return {name: (x + dx, y + dy, band.top + sizes[name][2] / 2) for name, (x, y) in zip(sizes, slots, strict=False)}


def _layout(
    scene: SceneConfig, rules: Placement, bands: list[Band], sizes: dict[str, Vector], seed: int
) -> dict[str, Vector]:
    rng = random.Random(seed)
    for _ in range(LAYOUT_TRIES):
        spots: dict[str, _Spot] = {}
        for name, size in sizes.items():
            if not (spot := _find_spot(scene.robot.pos, rules, bands, size, list(spots.values()), rng)):
                break
            spots[name] = spot
        else:
            return {name: spot.centre for name, spot in spots.items()}
    raise PlacementError(f"seed {seed} finds no room within reach for '{name}' on the placement's levels")


def _find_spot(
    base: Vector, rules: Placement, bands: list[Band], size: Vector, taken: list[_Spot], rng: random.Random
) -> _Spot | None:
    for _ in range(TRIES_PER_OBJECT):
        level = rng.randrange(len(bands))
        band = bands[level]
        spans = [
            (low + rules.margin + edge / 2, high - rules.margin - edge / 2)
            for (low, high), edge in ((band.x, size[0]), (band.y, size[1]))
        ]
        # An exact fit counts as a fit, whichever way the sums above were rounded.
        if any(low > high + 1e-9 for low, high in spans):
            continue
        x, y = (rng.uniform(*span) for span in spans)
        spot = _Spot(level, (x, y, band.top + size[2] / 2), size)
        reachable = math.dist(base, (x, y, spot.centre[2] + rules.pregrasp)) <= rules.reach_share * rules.reach
        if reachable and not any(_crowds(spot, other, rules.gap) for other in taken):
            return spot
    return None


def _crowds(a: _Spot, b: _Spot, gap: float) -> bool:
    return a.level == b.level and all(
        abs(a.centre[i] - b.centre[i]) < (a.size[i] + b.size[i]) / 2 + gap for i in (0, 1)
    )
