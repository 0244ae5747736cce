"""The 3D part of the live view: links, cameras with their images, lidar points and contacts."""

import math
import time
from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from urllib.parse import quote

import numpy as np
import viser
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.geometry import Vec3
from aisle_bridge.pages.live.meshes import add_mesh
from aisle_bridge.pages.live.scans import scan_points
from aisle_bridge.pages.report.document import tag
from aisle_bridge.runs.replay.overview import LENS, viewpoint
from aisle_bridge.runs.replay.video import colour_ports
from aisle_bridge.sim.physics import GROUND
from aisle_bridge.sim.scene import Scene
from aisle_bridge.video import encode_jpeg

MAX_HZ, MAX_SHARE = 30, 0.25
"""The most updates in a second, and the largest share of the time that they may take."""
MAX_IMAGE_WIDTH, JPEG_QUALITY = 640, 75
LIDAR_COLOR, CONTACT_COLOR = (230, 30, 30), (255, 150, 0)


class SceneView:
    """`n_envs` is how many envs the person can choose from."""

    def __init__(self, server: viser.ViserServer, scene: Scene, n_envs: int) -> None:
        self._server, self._scene = server, scene
        gui, api = server.gui, server.scene
        gui.main_panel.dock_right()
        self._env = gui.add_number("Env", 0, min=0, max=max(n_envs - 1, 1), step=1, visible=n_envs > 1)
        self._n_envs, self._stale, self._due_at = n_envs, True, 0.0
        self._follow = gui.add_checkbox("Follow robot", True)
        api.configure_default_lights(cast_shadow=False)  # Without a GPU, shadows take most of a browser's frame.
        self._world = api.add_frame("/world", show_axes=False)
        api.add_grid("/world/grid", infinite_grid=True, fade_distance=30.0, position=(0, 0, -1e-3))
        self._names = [f"/world/links/{quote(name, safe='')}" for name in scene.link_names]
        self._links = [api.add_frame(name, show_axes=False) for name in self._names]
        self._poses = np.full((len(self._links), 7), np.nan)
        self._colors: Mapping[int, Vec3] | None = None
        self._origin = scene.link_poses()[0][0, scene.physics.base] * (1, 1, 0)

        eye, aim = viewpoint(scene)
        start = server.initial_camera
        start.position, start.look_at, start.fov = eye, aim, math.radians(LENS.fov_deg)
        size = float(np.linalg.norm(eye - aim))
        self._cameras = {
            name: api.add_camera_frustum(
                f"/world/cameras/{name}",
                math.radians(rig.lens.fov_deg),
                rig.lens.width / rig.lens.height,
                scale=size / 50,
                thickness=1.5,
                thickness_units="screen",
            )
            for name, rig in scene.rigs.items()
        }
        self._points = {
            name: (
                gui.add_checkbox(name, True),
                api.add_point_cloud(
                    f"/world/{name}",
                    np.zeros((0, 3)),
                    color,
                    point_size=size / scale,
                    point_shape="circle",
                    precision="float32",
                ),
            )
            for name, color, scale in (("Lidar", LIDAR_COLOR, 150), ("Contacts", CONTACT_COLOR, 120))
        }
        self._counts = gui.add_text("Points", "", disabled=True)
        self._images = {port: gui.add_html("") for port in colour_ports(scene)}
        for control in (self._env, self._follow, *(box for box, _ in self._points.values())):
            control.on_update(lambda _: self.mark_stale())

    @property
    def env(self) -> int:
        """The one that the person chose."""
        return min(max(int(self._env.value), 0), self._n_envs - 1)

    def mark_stale(self) -> None:
        self._stale = True

    def is_due(self) -> bool:
        return self._stale and time.monotonic() >= self._due_at

    def send(self, env: int) -> None:
        """Queues this env of the scene as it is now. A browser that is behind gets only the latest of each value."""
        began, self._stale = time.monotonic(), False
        scene = self._scene
        images = scene.render(list(self._images), env)
        with self._server.atomic():
            self._send_meshes(look.colors if (look := scene.physics.look(env)) else {})
            self._send_poses(env)
            self._send_points(env)
        for port, pixels in images.items():
            self._images[port].content = _figure(port, pixels)
        self._due_at = began + max(1 / MAX_HZ, (time.monotonic() - began) / MAX_SHARE)

    def _send_meshes(self, colors: Mapping[int, Vec3]) -> None:
        """Sends all meshes at first, and later those of each link for which an episode has drawn another colour."""
        sent, self._colors = self._colors, colors
        for index, mesh in enumerate(self._scene.physics.geometry().meshes if colors != sent else ()):
            color = colors.get(mesh.link)
            is_new = sent is None or color != sent.get(mesh.link)
            if is_new and mesh.faces.size and self._scene.link_names[mesh.link] != GROUND:
                painted = np.where((1, 1, 1, 0), np.array((*color, 1), "f4"), mesh.colors) if color else mesh.colors
                add_mesh(self._server.scene, f"{self._names[mesh.link]}/{index}", replace(mesh, colors=painted))

    def _send_poses(self, env: int) -> None:
        pos, quat = (poses[env] for poses in self._scene.link_poses())
        poses = np.hstack((pos, quat))
        for index in np.flatnonzero((poses != self._poses).any(axis=1)):
            self._links[index].position, self._links[index].wxyz = pos[index], quat[index]
        self._poses = poses
        if self._follow.value:
            self._world.position = self._origin - pos[self._scene.physics.base] * (1, 1, 0)
        for name, rig in self._scene.rigs_in(env).items():
            pose = rig.opengl_pose(pos, quat)
            optical = Rotation.from_matrix(pose[:3, :3] * (1, -1, -1))
            self._cameras[name].position, self._cameras[name].wxyz = pose[:3, 3], optical.as_quat(scalar_first=True)

    def _send_points(self, env: int) -> None:
        sources: dict[str, Callable[[int], ArrayLike]] = {
            "Lidar": partial(scan_points, self._scene),
            "Contacts": self._scene.physics.contact_points,
        }
        for name, (box, cloud) in self._points.items():
            cloud.points = np.asarray(sources[name](env) if box.value else (), np.float32).reshape(-1, 3)
        lidar, contacts = (len(cloud.points) for _, cloud in self._points.values())
        self._counts.value = f"{lidar} lidar, {contacts} contact"


def _figure(port: str, pixels: NDArray[np.uint8]) -> str:
    """viser's own image control drops an image while a slow browser still loads it, which logs an error there."""
    (height, width, _), stride = pixels.shape, math.ceil(pixels.shape[1] / MAX_IMAGE_WIDTH)
    source = f"data:image/jpeg;base64,{b64encode(encode_jpeg(pixels[::stride, ::stride], JPEG_QUALITY)).decode()}"
    image = tag("img", src=source, alt=port, decoding="sync", style=f"width: 100%; aspect-ratio: {width} / {height}")
    return str(tag("div", port, image, style="padding: 0 0.7em; font-size: 0.875em"))
