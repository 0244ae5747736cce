"""Adds noise and bias to a port. Both follow from the episode's seed and the step alone, so a noisy run repeats."""

from collections.abc import Sequence
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.sim.physics import Doubles
from aisle_bridge.sim.sensors.sensor import ORIENTATION, Column, Spread


class SensorNoise:
    def __init__(self, port: str, columns: Sequence[Column], noise: Spread, bias: Spread) -> None:
        self._key, self._noise, self._bias = (
            crc32(port.encode()),
            _deviations(columns, noise),
            _deviations(columns, bias),
        )
        self._quaternion = [index for index, column in enumerate(columns) if column.quantity == ORIENTATION]
        self._offsets: dict[int, tuple[int, Doubles]] = {}

    def added(self, values: NDArray[Any], seeds: Sequence[int], steps: Sequence[int]) -> Doubles:
        """`seeds` and `steps` hold each env's episode's seed, and the steps since that episode began."""
        noisy = values.astype(float)
        for env, (seed, step) in enumerate(zip(seeds, steps, strict=True)):
            if self._offsets.get(env, (None,))[0] != seed:
                self._offsets[env] = seed, self._bias * self._normal(seed, 0)
            noisy[env] += self._offsets[env][1] + self._noise * self._normal(seed, step + 1)
        if self._quaternion:
            noisy[:, self._quaternion] /= np.linalg.norm(noisy[:, self._quaternion], axis=1, keepdims=True)
        return noisy

    def _normal(self, seed: int, counter: int) -> Doubles:
        return np.random.default_rng((self._key, seed, counter)).standard_normal(len(self._noise))


def _deviations(columns: Sequence[Column], spread: Spread) -> Doubles:
    if isinstance(spread, int | float):
        return np.array([0 if column.quantity == ORIENTATION else spread for column in columns], float)
    # A quaternion's parts change by half of a small angle.
    return np.array([spread.get(each.quantity, 0) / (2 if each.quantity == ORIENTATION else 1) for each in columns])
