"""Genesis's own cameras behind the renderer interface: shadows and GPUs, but they need OpenGL."""

from collections.abc import Mapping

import genesis as gs
import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.geometry import Look
from aisle_bridge.camera.model import CameraFrame, Lens, Renderer, RenderError
from aisle_bridge.errors import suggest


class GenesisRenderer(Renderer):
    """Make it before `scene.build()`. It draws the scene as it stands: the link poses only say which env."""

    def __init__(self, scene: gs.Scene, lenses: Mapping[str, Lens]) -> None:
        if scene.options.vis.segmentation_level == "entity":
            raise RenderError("segmentation is by link, so the scene's segmentation_level cannot be 'entity'")
        self._scene = scene
        self._cameras = {
            name: scene.add_camera(res=(lens.width, lens.height), fov=lens.fov_deg, near=lens.near, far=lens.far)
            for name, lens in lenses.items()
        }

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
        view, rasterizer = self._cameras[camera], self._scene.visualizer.rasterizer
        env = self._env_at(link_pos, link_quat)
        view.set_pose(transform=pose)
        rasterizer.update_scene()
        # Depth gets its own pass: the colour pass is multisampled, and its depth is not that of the pixel's centre.
        colors, *_ = rasterizer.render_camera(view, rgb, False, False, split_envs=False, env_idx=env)
        _, depths, ids, _ = rasterizer.render_camera(view, False, depth, seg, split_envs=False, env_idx=env)
        return CameraFrame(
            np.array(colors, order="C") if rgb else None,
            np.where(depths < view.far * (1 - 1e-3), depths, 0).astype(np.float32, order="C") if depth else None,
            np.ascontiguousarray(self._segment_ids()[ids]) if seg else None,
        )

    def _env_at(self, link_pos: NDArray[np.float32], link_quat: NDArray[np.float32]) -> int | None:
        """The place, among the rendered envs, of one whose links stand as given. None if the scene is not batched."""
        if not self._scene.n_envs:
            return None
        solver, rendered = self._scene.rigid_solver, self._scene.options.vis.rendered_envs_idx
        pos, quat = solver.get_links_pos(envs_idx=rendered), solver.get_links_quat(envs_idx=rendered)
        (found,) = (
            (pos.cpu().numpy() == link_pos).all((1, 2)) & (quat.cpu().numpy() == link_quat).all((1, 2))
        ).nonzero()
        if not found.size:
            raise RenderError("Genesis draws the scene as it stands, and no rendered env has these link poses")
        return int(found[0])

    def _segment_ids(self) -> NDArray[np.int32]:
        keys = self._scene.segmentation_idx_dict
        ids = np.zeros(max(keys) + 1, np.int32)
        for index, key in keys.items():
            ids[index] = getattr(key, "link", -1) + 1
        return ids
