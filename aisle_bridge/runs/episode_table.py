"""`episodes.csv`: a row for each episode, with a column for each metric and each drawn value."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from aisle_bridge.errors import one_line
from aisle_bridge.lockstep.outcomes import Episode

EPISODE_TABLE = "episodes.csv"
_COLUMNS = ("seed", "env_id", "goal_id", "status", "failure", "t_end")


def write_episode_table(
    folder: Path, rows: Sequence[tuple[Mapping[str, Any], Episode]], mode: Literal["w", "x"] = "w"
) -> None:
    """Each row is an episode, and the values of the columns that come before its own."""
    leading = list(dict.fromkeys(name for values, _ in rows for name in values))
    metrics = sorted({name for _, episode in rows for name in episode.metrics})
    drawn = list(dict.fromkeys(name for _, episode in rows for name, _ in flattened(episode.drawn)))
    taken = {*leading, *_COLUMNS, *drawn}
    header = [*leading, *_COLUMNS, *(f"metrics.{name}" if name in taken else name for name in metrics), *drawn]
    with (folder / EPISODE_TABLE).open(mode, encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        for values, episode in rows:
            own = [getattr(episode, name) for name in _COLUMNS]
            draws = dict(flattened(episode.drawn))
            row = [*map(values.get, leading), *own, *map(episode.metrics.get, metrics), *map(draws.get, drawn)]
            writer.writerow(map(_cell, row))


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Nested values by names such as `mug.pos[0]`."""
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from flattened(each, f"{name}.{key}" if name else str(key))
    elif isinstance(value, list | tuple):
        for index, each in enumerate(value):
            yield from flattened(each, f"{name}[{index}]")
    else:
        yield name, value


def _cell(value: Any) -> Any:
    """A spreadsheet would run a text that begins like a formula, so such a text gets an apostrophe."""
    if not isinstance(value, str):
        return value
    text = one_line(value)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
