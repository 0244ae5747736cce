"""Trajectories against the closed forms of their polynomials."""

import numpy as np
import pytest

from aisle_bridge.ros.stack.trajectory import JointSpline, Waypoint

REST = Waypoint(0, [0], [0], [0])


@pytest.mark.parametrize(
    ("derivatives", "shape"),
    [(0, lambda s: s), (1, lambda s: 3 * s**2 - 2 * s**3), (2, lambda s: 10 * s**3 - 15 * s**4 + 6 * s**5)],
    ids=["linear", "cubic", "quintic"],
)
def test_a_segment_matches_the_derivatives_that_its_points_give(derivatives, shape):
    spline = JointSpline(REST, [Waypoint(2, [3], *[[0]] * derivatives)])
    for seconds in np.linspace(0, 2.5, 11):
        assert spline.at(seconds)[0] == pytest.approx(3 * shape(min(seconds / 2, 1)))


def test_a_random_trajectory_passes_through_its_points_at_their_speeds():
    rng = np.random.default_rng(0)
    points = [Waypoint(at, *rng.normal(size=(2, 1))) for at in np.cumsum(rng.uniform(0.01, 1, 20))]
    spline = JointSpline(REST, points)
    for point in points[:-1]:
        for seconds in (point.seconds - 1e-9, point.seconds):
            assert [spline.at(seconds, order)[0] for order in (0, 1)] == pytest.approx(np.ravel(point[1:3]), abs=1e-3)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        ([Waypoint(1, [1, 2])], "2 positions for 1 joint"),
        ([Waypoint(1, [np.nan])], "NaN"),
        ([Waypoint(1, [1]), Waypoint(1, [2])], "point 1 is not after"),
    ],
)
def test_a_bad_trajectory_is_refused(points, cause):
    with pytest.raises(ValueError, match=cause):
        JointSpline(REST, points)
