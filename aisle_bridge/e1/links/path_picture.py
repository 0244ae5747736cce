"""Draws a predicted path from above, as SVG."""

import math
from collections.abc import Sequence

PIXELS, MARGIN_M, GRID_M = 480, 0.4, 0.25
WALKED, STOPPING, ESTIMATE = "#1565c0", "#d84315", "#666"

type Point = Sequence[float]


def draw_path(poses: Sequence[Point], stopped: int, estimate: Sequence[Point]) -> str:
    """Each pose is metres forward, metres left and a heading, and `stopped` is an index. Forward is up the page."""
    points = [*poses, *estimate]
    (back, front), (right, left) = ((min(p[axis] for p in points), max(p[axis] for p in points)) for axis in (0, 1))
    scale = PIXELS / (max(front - back, left - right) + 2 * MARGIN_M)

    def place(point: Point) -> tuple[float, float]:
        across, up = point[1] - (left + right) / 2, point[0] - (front + back) / 2
        return round(PIXELS / 2 - across * scale, 1), round(PIXELS / 2 - up * scale, 1)

    def line(part: Sequence[Point], colour: str, more: str = 'stroke-width="3"') -> str:
        listed = " ".join("{},{}".format(*place(point)) for point in part)
        return f'<polyline points="{listed}" fill="none" stroke="{colour}" {more}/>'

    def robot(pose: Point, colour: str) -> str:
        turn = "translate({},{}) ".format(*place(pose)) + f"rotate({-math.degrees(pose[2]):.1f})"
        return f'<path d="M0,-12 L9,9 L0,4 L-9,9 Z" fill="{colour}" transform="{turn}"/>'

    cell, (origin_x, origin_y) = round(GRID_M * scale, 2), place((0, 0))
    legend = (
        (WALKED, "commanded"),
        (STOPPING, "after the stop"),
        (ESTIMATE, f"kinematic estimate; a square is {GRID_M} m"),
    )
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{PIXELS}" height="{PIXELS}" font-family="sans-serif">',
            f'<pattern id="grid" x="{origin_x}" y="{origin_y}" width="{cell}" height="{cell}"',
            ' patternUnits="userSpaceOnUse">',
            f'<rect width="{cell}" height="{cell}" fill="#fff" stroke="#ddd"/></pattern>',
            '<rect width="100%" height="100%" fill="url(#grid)"/>',
            line(estimate, ESTIMATE, 'stroke-dasharray="5"'),
            line(poses[: stopped + 1], WALKED),
            line(poses[stopped:], STOPPING),
            robot(poses[0], WALKED),
            robot(poses[-1], STOPPING),
            *(
                f'<text x="8" y="{20 + 17 * row}" font-size="13" fill="{colour}">{text}</text>'
                for row, (colour, text) in enumerate(legend)
            ),
            "</svg>\n",
        ]
    )
