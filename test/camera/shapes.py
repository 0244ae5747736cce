"""Small scenes that need no Genesis, and a ray caster that says what a camera should see in them."""

import numpy as np
import trimesh
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.fast import FastRenderer
from aisle_bridge.camera.geometry import Geometry, Mesh
from camera.parity import EVERYTHING

BACKGROUND = (10, 20, 30)


def mesh(vertices, faces, link=0, color=(1, 1, 1, 1), fixed=False, normals=(0, 0, 1), **material):
    n = len(vertices)
    return Mesh(
        link=link,
        fixed=fixed,
        vertices=np.array(vertices, np.float32),
        normals=np.full((n, 3), normals, np.float32),
        colors=np.full((n, 4), color, np.float32),
        faces=np.array(faces, np.int32),
        **material,
    )


def square(depth, half=1.0, **options):
    """It faces a camera at the origin. Its corners run anticlockwise from the bottom left."""
    corners = [(x * half, y * half, -depth) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return mesh(corners, [(0, 1, 2), (0, 2, 3)], **options)


def ball(radius, subdivisions=3, **options):
    shape = trimesh.creation.icosphere(subdivisions, radius)
    return mesh(shape.vertices, shape.faces, normals=shape.vertices / radius, **options)


def geometry(*meshes, lights=(), ambient=1.0):
    """By default, each surface shows its own colour."""
    return Geometry(
        n_links=max((m.link for m in meshes), default=0) + 1,
        meshes=meshes,
        lights=lights,
        ambient=(ambient,) * 3,
        background=tuple(channel / 255 for channel in BACKGROUND),
    )


def at_rest(n_links):
    """The camera's pose and the links', all at the origin."""
    return np.eye(4), np.zeros((n_links, 3), np.float32), np.tile(np.float32([1, 0, 0, 0]), (n_links, 1))


def shoot(scene, lens, poses=None):
    return FastRenderer(scene, {"eye": lens}).render("eye", *(poses or at_rest(scene.n_links)), **EVERYTHING)


def rays(lens):
    """Through each pixel's centre, in the camera's frame, one metre deep."""
    y, x = np.mgrid[: lens.height, : lens.width]
    return np.dstack([(x - lens.cx) / lens.fx, (lens.cy - y) / lens.fy, -np.ones(x.shape)])


def cast(scene, lens, pose, link_pos, link_quat):
    """Depth, segmentation, and where neither hangs on rounding."""
    ray = rays(lens)
    depth, seg, sure = np.full(ray.shape[:2], np.inf), np.zeros(ray.shape[:2], int), np.ones(ray.shape[:2], bool)
    for part in scene.meshes:
        turn = Rotation.from_quat(link_quat[part.link], scalar_first=True)
        seen = (turn.apply(part.vertices.astype(float)) + link_pos[part.link] - pose[:3, 3]) @ pose[:3, :3]
        for corners in seen[part.faces]:
            if np.linalg.det(corners) >= 0 and not part.double_sided:
                continue
            inverse = np.linalg.inv(corners)
            weights = ray @ inverse
            hit = 1 / weights.sum(axis=2)
            pixels_inside = (weights / np.linalg.norm(inverse[:2], axis=0) * lens.fx).min(axis=2)
            tied = [np.isclose(hit, other, rtol=1e-3) for other in (depth, lens.near, lens.far)]
            sure &= (pixels_inside < -0.02) | ((pixels_inside > 0.02) & ~np.any(tied, axis=0))
            wins = (pixels_inside > 0) & (hit > lens.near) & (hit < np.minimum(depth, lens.far))
            depth[wins], seg[wins] = hit[wins], part.link + 1
    return np.where(seg > 0, depth, 0), seg, sure
