"""The default renderer: colour, depth and segmentation in one pass on the CPU, without OpenGL."""

from collections.abc import Mapping
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.canvas import OutputImages, new_canvas
from aisle_bridge.camera.draw import IGNORE, RESTORE, draw_frame
from aisle_bridge.camera.faces import new_scratch
from aisle_bridge.camera.geometry import Geometry, Look
from aisle_bridge.camera.layout import PackedScene, Projection
from aisle_bridge.camera.model import CameraFrame, Lens, RenderError
from aisle_bridge.camera.packing import pack_scene, with_look
from aisle_bridge.camera.pool import ImagePool
from aisle_bridge.errors import suggest


class _CameraBuffers:
    def __init__(self, lens: Lens, packed: PackedScene, n_links: int) -> None:
        self.projection = Projection(
            lens.width, lens.height, lens.fx, lens.cx, lens.cy, float(lens.near), float(lens.far)
        )
        self.canvas, self.layer = new_canvas(lens, n_links), new_canvas(lens, n_links)
        self.scratch = new_scratch(packed)
        size = lens.height, lens.width
        self.pools = ImagePool((*size, 3), np.uint8), ImagePool(size, np.float32), ImagePool(size, np.int32)
        self.lock = Lock()
        self.still, self.layer_use = b"", IGNORE
        """The last frame's poses of the camera and the fixed links, and whether it saved or restored `layer`."""
        self.look: Look | None = None


class FastRenderer:
    """A frame depends on nothing but the arguments of `render`. Threads may draw different cameras at once."""

    def __init__(self, geometry: Geometry, lenses: Mapping[str, Lens]) -> None:
        self._n_links = geometry.n_links
        self._packed = pack_scene(geometry)
        self._own_look = Look(colors={}, ambient=geometry.ambient, lights=geometry.lights)
        self._looks: WeakKeyDictionary[Look, PackedScene] = WeakKeyDictionary()
        self._cameras = {name: _CameraBuffers(lens, self._packed, geometry.n_links) for name, lens in lenses.items()}
        # Parts are always drawn in one order, so a saved layer equals what drawing it again would give. Small parts go
        # first, since they tend to hide large ones, such as the ground, whose hidden pixels then need no colour.
        parts = self._packed.parts
        order = np.argsort(parts["extent"].max(axis=1), kind="stable")
        blended, fixed = parts["blended"][order], parts["fixed"][order]
        self._fixed, self._blended = order[fixed & ~blended], order[blended]
        self._opaque = np.concatenate([self._fixed, order[~fixed & ~blended]])
        self._is_fixed_link = np.isin(np.arange(geometry.n_links), parts["link"][self._fixed])[:, None]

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
        look: Look | None = None,
    ) -> CameraFrame:
        if camera not in self._cameras:
            raise RenderError(f"there is no camera '{camera}'; {suggest(camera, self._cameras)}")
        view, look = self._cameras[camera], look or self._own_look
        if (packed := self._looks.get(look)) is None:
            packed = self._looks[look] = with_look(self._packed, look)
        pose = _copy("the camera's pose", pose, np.float64, (4, 4))
        link_pos = _copy("link_pos", link_pos, np.float32, (self._n_links, 3))
        link_quat = _copy("link_quat", link_quat, np.float32, (self._n_links, 4))
        poses = pose, link_pos, link_quat
        # Not `take`, which gives up the GIL even for a few rows. The thread then waits for it while a turn runs.
        still = b"".join((pose, *(np.where(self._is_fixed_link, each, 0) for each in (link_pos, link_quat))))
        parts = np.concatenate([self._opaque, self._back_to_front(*poses)]) if self._blended.size else self._opaque
        with view.lock:
            if look is not view.look:
                view.look, view.still = look, b""
                view.scratch = view.scratch._replace(lights=packed.lights.copy())
            images = OutputImages(view.pools[0].take(rgb), view.pools[1].take(depth), view.pools[2].take(seg))
            # The fixed parts are saved once two frames in a row have had the same poses.
            use = min(view.layer_use + 1, RESTORE) if still == view.still and self._fixed.size else IGNORE
            if not draw_frame(
                packed,
                view.projection,
                view.canvas,
                view.scratch,
                view.layer,
                use,
                parts,
                self._fixed.size,
                *poses,
                images,
            ):
                raise RenderError(_describe_bad_pose(*poses))
            view.still, view.layer_use = still, use
        return CameraFrame(images.rgb if rgb else None, images.depth if depth else None, images.seg if seg else None)

    def _back_to_front(
        self, pose: NDArray[np.float64], link_pos: NDArray[np.float32], link_quat: NDArray[np.float32]
    ) -> NDArray[np.intp]:
        parts = self._packed.parts[self._blended]
        quat, centre = link_quat[parts["link"]], parts["centre"]
        turned = centre + 2 * np.cross(quat[:, 1:], np.cross(quat[:, 1:], centre) + quat[:, :1] * centre)
        distance = np.linalg.norm(turned + link_pos[parts["link"]] - pose[:3, 3], axis=1)
        order: NDArray[np.intp] = self._blended[np.argsort(-distance, kind="stable")]
        return order


def _copy[T: np.floating](name: str, given: NDArray[T], dtype: type[T], shape: tuple[int, int]) -> NDArray[T]:
    # A read-only or strided array would make numba compile the kernels again.
    array = np.array(given, dtype, order="C")
    if array.shape != shape:
        raise RenderError(f"{name} has shape {array.shape}, not {shape}")
    return array


def _describe_bad_pose(pose: NDArray[np.float64], link_pos: NDArray[np.float32], link_quat: NDArray[np.float32]) -> str:
    arrays: dict[str, NDArray[np.floating]] = {"the camera's pose": pose, "link_pos": link_pos, "link_quat": link_quat}
    for name, array in arrays.items():
        if not (finite := np.isfinite(array).all(axis=1)).all():
            return f"{name} is not finite in row {finite.argmin()}"
    return f"link_quat is zero in row {link_quat.any(axis=1).argmin()}"
