"""Parses and formats sets of seeds, such as `3,7,10-19`."""

import re
from collections.abc import Iterable
from itertools import groupby

from aisle_bridge.errors import AisleError

MAX_SEEDS = 1_000_000


def parse_seeds(text: str) -> list[int]:
    """Such as `0-999` or `3,7,10-19`. A seed counts once."""
    seeds: set[int] = set()
    for part in text.split(","):
        if not (found := re.fullmatch(r"\s*([0-9]{1,10})\s*(?:-\s*([0-9]{1,10})\s*)?", part)):
            raise AisleError(f"'{part}' is neither a seed nor a range; write seeds as 0-999 or 3,7,10-19")
        first, last = int(found[1]), int(found[2] or found[1])
        if not first <= last < 2**32:
            raise AisleError(f"'{part.strip()}' must rise, and end below 2^32")
        seeds.update(range(first, min(last, first + MAX_SEEDS) + 1))
        if len(seeds) > MAX_SEEDS:
            raise AisleError(f"a campaign takes at most {MAX_SEEDS} seeds")
    return sorted(seeds)


def format_seeds(seeds: Iterable[int]) -> str:
    runs = ([seed for _, seed in run] for _, run in groupby(enumerate(sorted(seeds)), lambda at: at[1] - at[0]))
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
