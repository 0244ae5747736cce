"""A camera's pixels: clearing, drawing on, saving and restoring them, and copying them out as images."""

import math
import mmap
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.kernel import inline, subroutine
from aisle_bridge.camera.lanes import (
    WIDTH,
    Lanes,
    as_float,
    as_int,
    load,
    load_halves,
    ramp,
    select,
    splat,
    store,
    store_rgb,
)
from aisle_bridge.camera.layout import TILE_HEIGHT, TILE_WIDTH, Canvas, Floats, Ints, Projection
from aisle_bridge.camera.model import Lens


class OutputImages(NamedTuple):
    """The arrays that a frame is copied into. One that was not asked for has zero rows."""

    rgb: NDArray[np.uint8]
    depth: Floats
    seg: Ints


def new_canvas(lens: Lens, n_links: int) -> Canvas:
    shape = -(-lens.height // TILE_HEIGHT), -(-lens.width // WIDTH) * (WIDTH // TILE_WIDTH), WIDTH
    id_mask = (1 << (n_links >> 8).bit_length()) - 1
    return Canvas(_aligned(shape), _aligned(shape), np.zeros((shape[0], 2), np.int32), id_mask)


def _aligned(shape: tuple[int, int, int]) -> Ints:
    """An array that starts on a page boundary, so that no tile straddles two cache lines."""
    return np.ndarray(shape, np.int32, mmap.mmap(-1, 4 * math.prod(shape), access=mmap.ACCESS_COPY))


@inline
def tile_offsets() -> tuple[Lanes, Lanes]:
    """Each lane's x and y within a tile."""
    return ramp() & (TILE_WIDTH - 1), ramp() >> 2


@inline
def with_segment(inv_depth: Lanes, id_mask: int, seg: int) -> Lanes:
    """An inverse depth as the canvas stores it: its last bits are replaced by the high bits of the segment id."""
    return (as_int(inv_depth) & ~id_mask) | (seg >> 8)


@inline
def put_pixels(canvas: Canvas, at: int, wins: Lanes, inv_depth: Lanes, color: Lanes) -> None:
    inv_depth, color = select(wins, inv_depth, load(canvas.inv_depth, at)), select(wins, color, load(canvas.color, at))
    store(canvas.inv_depth, at, inv_depth)
    store(canvas.color, at, color)


@inline
def _empty(canvas: Canvas, projection: Projection) -> Lanes:
    return with_segment(splat(1 / projection.far), canvas.id_mask, 0)


@subroutine
def clear(canvas: Canvas, projection: Projection, background: int) -> None:
    for at in range(0, canvas.color.size, WIDTH):
        store(canvas.inv_depth, at, _empty(canvas, projection))
        store(canvas.color, at, background)


@subroutine
def save(canvas: Canvas, layer: Canvas) -> None:
    for row in range(len(canvas.touched)):
        _copy_tiles(canvas, layer, row, 0, canvas.color.shape[1] - 1)
        canvas.touched[row, 0], canvas.touched[row, 1] = canvas.color.shape[1], -1


@subroutine
def restore(canvas: Canvas, layer: Canvas) -> None:
    """Undoes all drawing since `save`."""
    for row in range(len(canvas.touched)):
        _copy_tiles(layer, canvas, row, canvas.touched[row, 0], canvas.touched[row, 1])
        canvas.touched[row, 0], canvas.touched[row, 1] = canvas.color.shape[1], -1


@inline
def _copy_tiles(source: Canvas, target: Canvas, row: int, first: int, last: int) -> None:
    for tile in range(first, last + 1):
        at = (row * source.color.shape[1] + tile) * WIDTH
        store(target.inv_depth, at, load(source.inv_depth, at))
        store(target.color, at, load(source.color, at))


@subroutine
def copy_out(canvas: Canvas, projection: Projection, images: OutputImages) -> None:
    """Copies the canvas into the images.

    It writes whole lanes, so a row may run over into the next, and the last row into the image's spare bytes.
    """
    width, empty = projection.width, _empty(canvas, projection)
    for y in range(projection.height):
        start = (y // TILE_HEIGHT) * canvas.color.shape[1] * WIDTH + y % TILE_HEIGHT * TILE_WIDTH
        if len(images.rgb):
            for x in range(0, width, WIDTH):
                store_rgb(images.rgb, 3 * (y * width + x), _pixels(canvas.color, start, x))
        if len(images.depth):
            for x in range(0, width, WIDTH):
                inv_depth = _pixels(canvas.inv_depth, start, x)
                store(images.depth, y * width + x, select(inv_depth > empty, 1 / as_float(inv_depth), 0.0))
        if len(images.seg):
            for x in range(0, width, WIDTH):
                high = _pixels(canvas.inv_depth, start, x) & canvas.id_mask
                store(images.seg, y * width + x, (high << 8) | (_pixels(canvas.color, start, x) >> 24))


@inline
def _pixels(plane: Ints, start: int, x: int) -> Lanes:
    return load_halves(plane, start + x * TILE_HEIGHT, start + x * TILE_HEIGHT + WIDTH)
