"""A camera's pixels: making, wiping and restoring them, and copying them out as a frame."""

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.kernel import kernel
from aisle_bridge.camera.lanes import WIDTH, load, select, store, store_rgb
from aisle_bridge.camera.layout import N_PROJECTED, Canvas, Floats, Ints, Model
from aisle_bridge.camera.model import Frame, Lens

type Layer = tuple[Floats, Ints, Ints]
"""A copy of a canvas's nearness, color and seg."""


def new_canvas(lens: Lens, model: Model) -> Canvas:
    shape = lens.height, lens.width + -lens.width % WIDTH
    return Canvas(
        nearness=np.empty(shape, np.float32),
        color=np.empty(shape, np.int32),
        seg=np.empty(shape, np.int32),
        touched=np.zeros((lens.height, 2), np.int32),
        projected=np.empty((N_PROJECTED, model.levels["n_vertices"].max(initial=0) + WIDTH), np.float32),
        facing=np.empty(model.levels["n_faces"].max(initial=0), np.int32),
    )


def wipe(canvas: Canvas, lens: Lens, background: int) -> None:
    canvas.nearness.fill(1 / lens.far)
    canvas.color.fill(background)
    canvas.seg.fill(0)


def snapshot(canvas: Canvas) -> Layer:
    canvas.touched[:] = canvas.color.shape[1], -1
    return canvas.nearness.copy(), canvas.color.copy(), canvas.seg.copy()


@kernel
def restore(canvas: Canvas, layer: Layer) -> None:
    """Undoes all drawing since the snapshot."""
    height, stride = canvas.color.shape
    for y in range(height):
        for at in range(y * stride + (canvas.touched[y, 0] & -WIDTH), y * stride + canvas.touched[y, 1] + 1, WIDTH):
            store(canvas.nearness, at, load(layer[0], at))
            store(canvas.color, at, load(layer[1], at))
            store(canvas.seg, at, load(layer[2], at))
        canvas.touched[y, 0], canvas.touched[y, 1] = stride, -1


def export(canvas: Canvas, lens: Lens, *, rgb: bool, depth: bool, seg: bool) -> Frame:
    """New arrays, which share no memory with the canvas."""
    height, width = lens.height, lens.width
    colors = depths = None
    # The kernels write whole lanes, so each row runs over into the next, and the last into spare room.
    if rgb:
        colors = np.empty((height * width + WIDTH, 3), np.uint8)
        _export_rgb(canvas.color, width, colors)
        colors = colors[:-WIDTH].reshape(height, width, 3)
    if depth:
        depths = np.empty(height * width + WIDTH, np.float32)
        _export_depth(canvas.nearness, 1 / lens.far, width, depths)
        depths = depths[:-WIDTH].reshape(height, width)
    return Frame(colors, depths, canvas.seg[:, :width].copy() if seg else None)


@kernel
def _export_rgb(color: Ints, width: int, out: NDArray[np.uint8]) -> None:
    height, stride = color.shape
    for y in range(height):
        for x in range(0, width, WIDTH):
            store_rgb(out, 3 * (y * width + x), load(color, y * stride + x))


@kernel
def _export_depth(nearness: Floats, empty: float, width: int, out: Floats) -> None:
    height, stride = nearness.shape
    for y in range(height):
        for x in range(0, width, WIDTH):
            value = load(nearness, y * stride + x)
            store(out, y * width + x, select(value > empty, 1 / value, 0.0))
