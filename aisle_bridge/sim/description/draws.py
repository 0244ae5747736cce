"""Values of a scene file that each episode draws anew, such as `mass: {uniform: [0.2, 0.4]}`."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

from pydantic import BaseModel

from aisle_bridge.errors import suggest

type Place = tuple[str | int, ...]
"""The keys that lead to a value in a scene file."""

KINDS = {"uniform": "[low, high]", "normal": "[mean, standard deviation]", "choice": "[value, value, ...]"}
_ANY, _POSITIVE, _SHARE = (-math.inf, math.inf), (1e-9, math.inf), (0.0, 1.0)
_OF_A_ROBOT = {"pos": _ANY, "rpy": _ANY, "joints.*.home": _ANY, "joints.*.kp": _POSITIVE, "joints.*.kv": _POSITIVE}
DRAWABLE = {
    **{f"robot.{key}": bounds for key, bounds in _OF_A_ROBOT.items()},
    **{f"robots.*.{key}": bounds for key, bounds in _OF_A_ROBOT.items()},
    **dict.fromkeys(("objects.*.pos", "objects.*.rpy", "objects.*.joints.*.home"), _ANY),
    "objects.*.mass": _POSITIVE,
    "objects.*.friction": (0.0, 5.0),
    "objects.*.color": _SHARE,
    **dict.fromkeys(("cameras.*.pos", "cameras.*.rpy", "cameras.*.look_at", "light.direction"), _ANY),
    "light.intensity": _POSITIVE,
    "ambient_light": _SHARE,
}
"""Each key that can be drawn, with the bounds at which a normal distribution is cut off."""


@dataclass(frozen=True)
class Draw:
    """`values` are a distribution's two parameters, or the choices. Each is a number or a list of numbers."""

    kind: str
    values: list[Any]
    bounds: tuple[float, float] = _ANY

    @property
    def extremes(self) -> list[Any]:
        """Values that must all be valid for its key."""
        return self.values[:1] if self.kind == "normal" else self.values

    @property
    def typical(self) -> Any:
        if self.kind != "uniform":
            return self.values[0]
        low, high = self.values
        return [(a + b) / 2 for a, b in zip(low, high, strict=True)] if isinstance(low, list) else (low + high) / 2

    def sample(self, rng: Random) -> Any:
        if self.kind == "choice":
            return self.values[int(rng.random() * len(self.values))]
        first, second = self.values
        if not isinstance(first, list):
            return self._number(rng, first, second)
        seconds = second if isinstance(second, list) else [second] * len(first)
        return [self._number(rng, *pair) for pair in zip(first, seconds, strict=True)]

    def as_written(self) -> dict[str, Any]:
        return {self.kind: self.values}

    def _number(self, rng: Random, first: float, second: float) -> float:
        if self.kind == "uniform":
            return rng.uniform(first, second)
        low, high = self.bounds
        tries = (rng.normalvariate(first, second) for _ in range(1000))
        return next((value for value in tries if low <= value <= high), first)


def written_draws(data: Any, at: Place = ()) -> Iterator[tuple[Place, dict[str, Any]]]:
    """Each mapping in a scene file's data that has the look of a distribution."""
    named = isinstance(data, dict) and any(not isinstance(data.get(kind), dict | None) for kind in KINDS)
    if named or (isinstance(data, dict) and data and _bounds_at(at)):
        yield at, data
    elif isinstance(data, dict | list):
        for key, value in data.items() if isinstance(data, dict) else enumerate(data):
            if isinstance(value, dict | list):
                yield from written_draws(value, (*at, key))


def read_draw(at: Place, written: dict[str, Any]) -> Draw:
    """Raises ValueError."""
    if not (bounds := _bounds_at(at)):
        nearby = [pattern for pattern in DRAWABLE if at[:1] == (pattern.split(".")[0],)]
        raise ValueError(f"{name_of(at)} cannot be drawn; these can: {', '.join(nearby or DRAWABLE)}")
    (kind, values), *others = written.items()
    if others:
        raise ValueError(f"a drawn value has one key, which is one of: {', '.join(KINDS)}")
    if kind not in KINDS:
        raise ValueError(f"'{kind}' is no distribution; {suggest(kind, KINDS)}")
    form = KINDS[kind]
    if not isinstance(values, list) or not values or (kind != "choice" and len(values) != 2):
        raise ValueError(f"write it as {{{kind}: {form}}}")
    rows = [value if isinstance(value, list) else [value] for value in values]
    if not all(type(number) in (int, float) and abs(number) < 1e30 for row in rows for number in row):
        raise ValueError(f"{form} must hold numbers, or lists of numbers")
    shapes = [len(value) if isinstance(value, list) else None for value in values]
    if len(set(shapes)) > 1 and not (kind == "normal" and shapes[1] is None):
        raise ValueError(f"the entries of {form} must be of one length")
    if kind == "uniform" and any(low > high for low, high in zip(*rows, strict=True)):
        raise ValueError(f"the low end {values[0]} lies above the high end {values[1]}")
    if kind == "normal" and min(rows[1], default=0) < 0:
        raise ValueError("a standard deviation cannot be negative")
    return Draw(kind, values, bounds)


def drawn(at: Place, draw: Draw, seed: int, attempt: int = 0) -> Any:
    """Each place has a generator of its own, so adding a draw to a scene leaves the others as they were."""
    return draw.sample(Random(f"{seed} {name_of(at)} {attempt}"))


def name_of(at: Place) -> str:
    return ".".join(map(str, at))


def put(data: Any, at: Place, value: Any) -> Any:
    return with_values(data, {at: value})


def with_values(data: Any, values: Mapping[Place, Any]) -> Any:
    """A copy of plain data, or of a section of a scene, with other values at these places."""
    if () in values:
        return values[()]
    below: dict[Any, dict[Place, Any]] = {}
    for (key, *rest), value in values.items():
        below.setdefault(key, {})[tuple(rest)] = value
    if isinstance(data, BaseModel):
        fields = {field.alias or name: name for name, field in type(data).model_fields.items()}
        changes = {fields[key]: with_values(getattr(data, fields[key]), inner) for key, inner in below.items()}
        return data.model_copy(update={key: _as_field(value) for key, value in changes.items()})
    if isinstance(data, dict):
        return data | {key: with_values(data.get(key), inner) for key, inner in below.items()}
    return [with_values(each, below[index]) if index in below else each for index, each in enumerate(data)]


def _as_field(value: Any) -> Any:
    """A section holds a vector or a colour as a tuple."""
    return tuple(value) if isinstance(value, list) and all(isinstance(each, int | float) for each in value) else value


def _bounds_at(at: Place) -> tuple[float, float] | None:
    keys = at[:-1] if at and isinstance(at[-1], int) else at
    return next((bounds for pattern, bounds in DRAWABLE.items() if _matches(pattern, keys)), None)


def _matches(pattern: str, keys: Place) -> bool:
    parts = pattern.split(".")
    return len(parts) == len(keys) and all(part in ("*", key) for part, key in zip(parts, keys, strict=True))
