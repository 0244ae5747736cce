"""The statistics by which LeRobot normalises a feature, in memory that does not grow with the number of rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
SAMPLE_ROWS, SAMPLE_VALUES = 20_000, 2_000_000


class RunningStatistics:
    """Of each column. The quantiles are those of a uniform sample, once there are too many rows to keep."""

    def __init__(self, width: int) -> None:
        self._count, self._mean, self._squares = 0, np.zeros(width), np.zeros(width)
        self._low, self._high = np.full(width, np.inf), np.full(width, -np.inf)
        self._sample = np.empty((max(min(SAMPLE_ROWS, SAMPLE_VALUES // width), 100), width), np.float32)
        self._random = np.random.default_rng(0)

    def add(self, rows: NDArray[Any]) -> None:
        rows = rows.astype(np.float64)
        numbers = np.arange(self._count, self._count + len(rows))
        places = np.where(numbers < len(self._sample), numbers, self._random.integers(numbers + 1))  # a reservoir
        self._sample[places[places < len(self._sample)]] = rows[places < len(self._sample)]

        # Chan's update, which loses no digits when the mean is far larger than the spread.
        shift, total = rows.mean(axis=0) - self._mean, self._count + len(rows)
        self._squares += rows.var(axis=0) * len(rows) + shift**2 * self._count * len(rows) / total
        self._mean += shift * len(rows) / total
        self._count = total
        self._low, self._high = np.minimum(self._low, rows.min(axis=0)), np.maximum(self._high, rows.max(axis=0))

    def summary(self) -> dict[str, NDArray[np.float64]]:
        quantiles = np.quantile(self._sample[: self._count], list(QUANTILES.values()), axis=0).astype(np.float64)
        spread = {"min": self._low, "max": self._high, "mean": self._mean, "std": np.sqrt(self._squares / self._count)}
        return spread | dict(zip(QUANTILES, quantiles, strict=True))
