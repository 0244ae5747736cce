"""Tests of the difference between two controllers that were run on the same seeds."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

ALPHA = 0.05


class PairedTest(NamedTuple):
    p: float
    """How likely two equal controllers are to give a difference at least this large."""
    interval: tuple[float, float] | None
    """The 95% interval of B's mean minus A's."""


def rate_difference(a: Sequence[float], b: Sequence[float]) -> PairedTest:
    """For outcomes of 0 and 1: McNemar's mid-p test, and the Bonett-Price interval.

    Only the seeds that flipped say which is better. The exact test would call equal controllers different far less
    often than 5% of the time, and so miss real differences.
    """
    steps = np.subtract(b, a)
    gained, lost, pairs = int((steps > 0).sum()), int((steps < 0).sum()), len(steps)
    flips, fewer = stats.binom(gained + lost, 0.5), min(gained, lost)
    up, down = (gained + 1) / (pairs + 2), (lost + 1) / (pairs + 2)
    low, high = stats.norm.interval(1 - ALPHA, up - down, math.sqrt((up + down - (up - down) ** 2) / (pairs + 2)))
    return PairedTest(
        min(float(2 * flips.cdf(fewer) - flips.pmf(fewer)), 1), (max(float(low), -1), min(float(high), 1))
    )


def mean_difference(a: Sequence[float], b: Sequence[float]) -> PairedTest:
    """The paired t-test. It is undefined if every seed has the same difference, and a sign test then stands in."""
    steps = np.subtract(b, a)
    if np.ptp(steps) <= 1e-12 * abs(steps[0]):
        step = float(steps[0])
        return PairedTest(0.5 ** (len(steps) - 1) if step else 1.0, (step, step) if len(steps) > 1 else None)
    scale = float(abs(steps).max())  # the squares of very large or small metrics would leave the range of a float
    result = stats.ttest_1samp(steps / scale, 0)
    low, high = result.confidence_interval(1 - ALPHA)
    return PairedTest(float(result.pvalue), (float(low) * scale, float(high) * scale))


def holm(p_values: Sequence[float]) -> list[float]:
    """Raises each p, so that the chance of any false alarm among all the measures stays at ALPHA."""
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(p_values[index] * (len(p_values) - rank), 1))
    return adjusted
