"""The default renderer: colour, depth and segmentation in one pass on the CPU, without OpenGL."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.canvas import Layer, export, new_canvas, restore, snapshot, wipe
from aisle_bridge.camera.draw import draw
from aisle_bridge.camera.geometry import Geometry
from aisle_bridge.camera.layout import Canvas, Optics
from aisle_bridge.camera.model import Frame, Lens, RenderError
from aisle_bridge.camera.packing import pack_model
from aisle_bridge.errors import suggest


@dataclass
class _Camera:
    lens: Lens
    optics: Optics
    canvas: Canvas
    lock: Lock = field(default_factory=Lock)
    still: bytes = b""
    """The poses of the camera and of the fixed links in the last frame."""
    layer: Layer | None = None
    """The fixed links alone, once two frames in a row have had those poses."""


class FastRenderer:
    """A frame depends on nothing but the arguments of `render`. Threads may draw different cameras at once."""

    def __init__(self, geometry: Geometry, lenses: Mapping[str, Lens]) -> None:
        self._n_links = geometry.n_links
        self._model = pack_model(geometry)
        self._background = int.from_bytes(bytes(round(255 * channel) for channel in geometry.background), "little")
        self._cameras = {
            name: _Camera(lens, _optics(lens), new_canvas(lens, self._model)) for name, lens in lenses.items()
        }
        # The order never varies, so a saved layer is just what drawing it again would give. Small things go first,
        # as they tend to hide large ones, such as the ground, whose hidden pixels then need no colour.
        parts = self._model.parts
        order = np.argsort(parts["extent"].max(axis=1), kind="stable")
        blended, fixed = parts["blended"][order], parts["fixed"][order]
        self._fixed, self._moving, self._blended = order[fixed & ~blended], order[~fixed & ~blended], order[blended]
        self._fixed_links = np.unique(parts["link"][self._fixed])

    def render(
        self,
        camera: str,
        pose: NDArray[np.float64],
        link_pos: NDArray[np.float32],
        link_quat: NDArray[np.float32],
        *,
        rgb: bool,
        depth: bool,
        seg: bool,
    ) -> Frame:
        if camera not in self._cameras:
            raise RenderError(f"there is no camera '{camera}'; {suggest(camera, self._cameras)}")
        view, model = self._cameras[camera], self._model
        pose = _checked("the camera's pose", pose, np.float64, (4, 4))
        link_pos = _checked("link_pos", link_pos, np.float32, (self._n_links, 3))
        link_quat = _checked("link_quat", link_quat, np.float32, (self._n_links, 4))
        poses = pose, link_pos, link_quat
        still = b"".join((pose, link_pos.take(self._fixed_links, 0), link_quat.take(self._fixed_links, 0)))
        with view.lock:
            if still == view.still and view.layer:
                restore(view.canvas, view.layer)
            else:
                view.layer = None
                wipe(view.canvas, view.lens, self._background)
                draw(model, view.canvas, view.optics, self._fixed, *poses)
                if still == view.still:
                    view.layer = snapshot(view.canvas)
                view.still = still
            draw(model, view.canvas, view.optics, self._moving, *poses)
            if self._blended.size:
                draw(model, view.canvas, view.optics, self._back_to_front(*poses), *poses)
            return export(view.canvas, view.lens, rgb=rgb, depth=depth, seg=seg)

    def _back_to_front(
        self, pose: NDArray[np.float64], link_pos: NDArray[np.float32], link_quat: NDArray[np.float32]
    ) -> NDArray[np.intp]:
        parts = self._model.parts[self._blended]
        quat, centre = link_quat[parts["link"]], parts["centre"]
        turned = centre + 2 * np.cross(quat[:, 1:], np.cross(quat[:, 1:], centre) + quat[:, :1] * centre)
        distance = np.linalg.norm(turned + link_pos[parts["link"]] - pose[:3, 3], axis=1)
        return self._blended[np.argsort(-distance, kind="stable")]


def _optics(lens: Lens) -> Optics:
    return Optics(lens.width, lens.height, lens.fx, lens.cx, lens.cy, float(lens.near), float(lens.far))


def _checked[T: np.floating](name: str, given: NDArray[T], dtype: type[T], shape: tuple[int, int]) -> NDArray[T]:
    # Always a copy: a read-only or strided array would make numba compile the kernels again.
    array = np.array(given, dtype, order="C")
    if array.shape != shape:
        raise RenderError(f"{name} has shape {array.shape}, not {shape}")
    if not np.isfinite(array).all():
        raise RenderError(f"{name} is not finite in row {np.isfinite(array).all(axis=1).argmin()}")
    return array
