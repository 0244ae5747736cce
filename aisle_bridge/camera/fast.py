"""The default renderer: colour, depth and segmentation in one pass on the CPU, without OpenGL."""

from collections.abc import Mapping
from contextlib import ExitStack
from itertools import batched
from threading import Lock
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.canvas import OutputImages, new_canvas
from aisle_bridge.camera.draw import IGNORE, RESTORE, FrameJob, draw_frames
from aisle_bridge.camera.faces import new_scratch
from aisle_bridge.camera.geometry import Geometry, Look
from aisle_bridge.camera.layout import PackedScene, Projection
from aisle_bridge.camera.model import CameraFrame, CameraShot, Lens, Renderer, RenderError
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
        self._look: Look | None = None

    def set_look(self, look: Look, packed: PackedScene) -> None:
        if look is not self._look:
            self._look, self.still = look, b""
            self.scratch = self.scratch._replace(lights=packed.lights.copy())


class FastRenderer(Renderer):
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
        return self.render_all({camera: CameraShot(pose, rgb, depth, seg)}, link_pos, link_quat, look)[camera]

    def render_all(
        self,
        shots: Mapping[str, CameraShot],
        link_pos: NDArray[np.float32],
        link_quat: NDArray[np.float32],
        look: Look | None = None,
    ) -> dict[str, CameraFrame]:
        for camera in shots.keys() - self._cameras.keys():
            raise RenderError(f"there is no camera '{camera}'; {suggest(camera, self._cameras)}")
        look = look or self._own_look
        if (packed := self._looks.get(look)) is None:
            packed = self._looks[look] = with_look(self._packed, look)
        links = (
            _copy("link_pos", link_pos, np.float32, (self._n_links, 3)),
            _copy("link_quat", link_quat, np.float32, (self._n_links, 4)),
        )
        # Not `take`, which gives up the GIL even for a few rows. The thread then waits for it while a turn runs.
        fixed_poses = b"".join([np.where(self._is_fixed_link, each, 0) for each in links])
        frames = {}
        for pair in batched(sorted(shots), 2):  # sorted, so that all threads take the locks in one order
            with ExitStack() as locks:
                jobs = []
                for camera in pair:
                    locks.enter_context((buffers := self._cameras[camera]).lock)
                    buffers.set_look(look, packed)
                    jobs.append(self._job(buffers, shots[camera], fixed_poses, *links))
                if (bad := draw_frames(packed, (jobs[0], jobs[-1]), len(jobs), self._fixed.size, *links)) >= 0:
                    raise RenderError(_describe_bad_pose(jobs[bad].pose, *links))
                for camera, job in zip(pair, jobs, strict=True):
                    buffers = self._cameras[camera]
                    buffers.still, buffers.layer_use = job.pose.tobytes() + fixed_poses, job.layer_use
                    frames[camera] = CameraFrame._make(image if len(image) else None for image in job.images)
        return frames

    def _job(
        self,
        buffers: _CameraBuffers,
        shot: CameraShot,
        fixed_poses: bytes,
        link_pos: NDArray[np.float32],
        link_quat: NDArray[np.float32],
    ) -> FrameJob:
        pose, parts = _copy("the camera's pose", shot.pose, np.float64, (4, 4)), self._opaque
        if self._blended.size:
            parts = np.concatenate([parts, self._back_to_front(pose, link_pos, link_quat)])
        # The fixed parts are saved once two frames in a row have had the same poses.
        is_still = pose.tobytes() + fixed_poses == buffers.still and self._fixed.size
        use = min(buffers.layer_use + 1, RESTORE) if is_still else IGNORE
        rgb, depth, seg = buffers.pools
        images = OutputImages(rgb.take(shot.rgb), depth.take(shot.depth), seg.take(shot.seg))
        return FrameJob(buffers.projection, buffers.canvas, buffers.scratch, buffers.layer, use, parts, pose, images)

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
