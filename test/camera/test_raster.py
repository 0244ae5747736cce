from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.fast import FastRenderer
from aisle_bridge.camera.geometry import Light
from aisle_bridge.camera.model import Lens, RenderError
from camera.parity import EVERYTHING, looking_at
from camera.shapes import BACKGROUND, at_rest, ball, cast, geometry, mesh, rays, shoot, square

LENS = Lens(64, 48, 60)
rngs = st.integers(0, 2**32).map(np.random.default_rng)
lenses = st.builds(
    Lens, st.integers(1, 150), st.integers(1, 110), st.floats(20, 120), st.floats(0.01, 0.8), st.floats(1.2, 50)
)


def soup(rng, link, **options):
    """Triangles from under a pixel to larger than the room."""
    corners = rng.normal(0, 0.4, (12, 1, 3)) + rng.normal(size=(12, 3, 3)) * 10 ** rng.uniform(-2.2, 0.5, (12, 1, 1))
    return mesh(corners.reshape(-1, 3), np.arange(36).reshape(-1, 3), link, **options)


@given(rngs, lenses, st.sampled_from([3, 255, 256, 5000]))
def test_depth_and_segmentation_are_what_rays_find(rng, lens, n_links):
    scene = geometry(soup(rng, 0, fixed=True), soup(rng, 1, double_sided=True), soup(rng, n_links - 1))
    quats = Rotation.random(n_links, rng=rng).as_quat().astype(np.float32)
    poses = looking_at(np.zeros(3), rng.uniform(0.1, 2), rng), rng.normal(0, 0.1, (n_links, 3)).astype("f4"), quats
    frame = shoot(scene, lens, poses)
    depth, seg, sure = cast(scene, lens, *poses)
    np.testing.assert_array_equal(frame.seg[sure], seg[sure])
    np.testing.assert_allclose(frame.depth[sure], depth[sure], rtol=5e-4)
    np.testing.assert_array_equal(frame.depth == 0, frame.seg == 0)
    np.testing.assert_array_equal((frame.rgb == BACKGROUND).all(axis=2), frame.seg == 0)


@settings(max_examples=40)
@given(rngs, st.integers(0, 4))
def test_a_closed_surface_has_no_holes(rng, subdivisions):
    room = ball(2, subdivisions)
    pose, *links = at_rest(1)
    if rng.random() < 0.8:  # Otherwise edges run through the centres of pixels.
        pose = looking_at(np.zeros(3), rng.uniform(0, 1.2), rng)
    frame = shoot(geometry(replace(room, faces=room.faces[:, ::-1])), Lens(481, 361, 100), (pose, *links))
    assert frame.seg.all()


@settings(max_examples=30)
@given(rngs)
def test_slivers_take_no_colour_from_beyond_their_corners(rng):
    n = 3000
    centres = np.column_stack([rng.uniform(-0.5, 0.5, (n, 2)), np.full(n, -1)])[:, None]
    along, across = rng.normal(size=(2, n, 1, 3)) * (1, 1, 0.1)
    widths = rng.normal(size=(n, 3, 1)) * 10 ** rng.uniform(-6, -2, (n, 1, 1))
    corners = centres + along * rng.uniform(-0.1, 0.1, (n, 3, 1)) + across * widths
    red = rng.integers(0, 2, 3 * n)
    colors = np.column_stack([red, np.ones(3 * n), 1 - red, np.ones(3 * n)])
    scene = geometry(mesh(corners.reshape(-1, 3), np.arange(3 * n).reshape(-1, 3), color=colors))
    frame = shoot(scene, Lens(320, 240, 60))
    r, g, b = frame.rgb[frame.seg > 0].astype(int).T
    assert len(r) > 1000
    assert g.min() >= 254
    assert np.abs(r + b - 255).max() <= 2
    assert np.abs(frame.depth[frame.seg > 0] - 1).max() < 0.06


@pytest.mark.parametrize("distance", [0.15, 0.5, 2.0])
def test_a_simplified_mesh_keeps_its_outline_and_depth(distance):
    lens, radius, (pose, *links) = Lens(640, 480, 55), 0.06, at_rest(1)
    pose[2, 3] = distance
    frame = shoot(geometry(ball(radius, 5)), lens, (pose, *links))
    squares = (rays(lens) ** 2).sum(axis=2)
    chord = distance**2 - squares * (distance**2 - radius**2)
    assert ((frame.seg > 0) & (chord > 0)).sum() / ((frame.seg > 0) | (chord > 0)).sum() > 0.98
    inner = chord > 0.3 * chord.max()
    assert np.abs(frame.depth[inner] - (distance - np.sqrt(chord[inner])) / squares[inner]).max() < 0.002


@pytest.mark.parametrize("color", [(0, 0, 0), (255, 255, 255), (200, 40, 120), (5, 128, 250)])
@pytest.mark.parametrize("half", [0.05, 5])
def test_full_ambient_light_shows_a_surface_in_its_own_colour(color, half):
    frame = shoot(geometry(square(1, half, color=(*np.divide(color, 255), 1))), LENS)
    np.testing.assert_allclose(frame.rgb[24, 32], color, atol=1)


def test_a_ball_is_shaded_smoothly_and_brightest_towards_the_sun():
    pose, *links = at_rest(1)
    pose[2, 3] = 1
    scene = geometry(ball(0.4, 2), lights=(Light(radiance=(2, 2, 2), direction=(-1, 0, -1)),), ambient=0.2)
    row = shoot(scene, Lens(320, 240, 60), (pose, *links)).rgb[120, 90:210, 0].astype(int)
    assert row[-1] > row[0] + 60
    assert np.abs(np.diff(row)).max() <= 3


def test_the_ground_has_its_true_depth_out_to_the_far_plane():
    lens, ground = Lens(640, 480, 55), mesh([(-500, -1, 500), (500, -1, 500), (0, -1, -500)], [(0, 1, 2)])
    true = -1 / rays(lens)[..., 1]
    expected = np.where((true > 0) & (true < lens.far), true, 0)
    np.testing.assert_allclose(shoot(geometry(ground), lens).depth, expected, atol=1e-4)


def test_a_texture_is_upright_and_in_perspective():
    colors = np.uint8([[(255, 0, 0, 255), (0, 255, 0, 255)], [(0, 0, 255, 255), (255, 255, 0, 255)]])
    texture = colors.repeat(50, axis=0).repeat(75, axis=1)
    wall = square(1, texture=texture, uvs=np.float32([(0, 1), (1, 1), (1, 0), (0, 0)]))
    wall.vertices[1:3, 2] = -4
    lens = Lens(200, 200, 90)
    frame = shoot(geometry(wall), lens)
    x, y, _ = np.moveaxis(rays(lens) * frame.depth[..., None], 2, 0)
    clear = (frame.seg > 0) & (np.abs(np.abs(x) - 0.5) < 0.35) & (np.abs(np.abs(y) - 0.5) < 0.35)
    expected = colors[(y[clear] < 0).astype(int), (x[clear] > 0).astype(int), :3]
    assert len(np.unique(expected, axis=0)) == 4
    np.testing.assert_allclose(frame.rgb[clear], expected, atol=2)


def test_a_distant_texture_fades_to_its_mean():
    texture = np.full((64, 64, 4), 255, np.uint8)
    texture[::2, :, :3] = 0
    wall = square(1, texture=texture, uvs=np.float32([(0, 9), (9, 9), (9, 0), (0, 0)]))
    np.testing.assert_allclose(shoot(geometry(wall), LENS).rgb, 128, atol=3)


def test_panes_show_what_is_behind_them_from_either_side():
    red, blue = (square(0.1 * k, link=k, color=(1 - k, 0, k, 0.5), double_sided=True) for k in (0, 1))
    pose, *links = at_rest(2)
    pose[2, 3] = 1
    front = shoot(geometry(red, blue), LENS, (pose, *links))
    back = shoot(geometry(red, blue), LENS, (np.diag([-1, 1, -1, 1]) @ pose, *links))
    np.testing.assert_allclose(front.rgb[24, 32], np.add((128, 0, 64), np.divide(BACKGROUND, 4)), atol=2)
    np.testing.assert_allclose(back.rgb[24, 32], np.add((64, 0, 128), np.divide(BACKGROUND, 4)), atol=2)
    assert (front.seg[24, 32], back.seg[24, 32]) == (1, 2)


def test_an_empty_scene_is_all_background():
    frame = shoot(geometry(), LENS)
    assert (frame.rgb == BACKGROUND).all()
    assert not frame.depth.any()
    assert not frame.seg.any()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"link": -1}, "belongs to link -1"),
        ({"vertices": np.full((4, 3), np.nan, np.float32)}, "not finite"),
        ({"faces": np.int32([(0, 1, 4)])}, "a vertex that it lacks"),
    ],
)
def test_a_broken_mesh_is_refused(change, cause):
    with pytest.raises(RenderError, match=cause):
        FastRenderer(geometry(square(1), replace(square(1), **change)), {})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"camera": "eyes"}, "did you mean 'eye'"),
        ({"pose": np.eye(3)}, "pose has shape"),
        ({"link_pos": np.zeros((1, 3))}, r"link_pos has shape \(1, 3\), not \(2, 3\)"),
        ({"link_pos": [(0, 0, 0), (0, np.nan, 0)]}, "link_pos is not finite in row 1"),
        ({"link_quat": [(1, 0, 0, 0), (0, 0, 0, 0)]}, "link_quat is zero in row 1"),
    ],
)
def test_a_bad_request_is_refused(change, cause):
    request = dict(zip(("camera", "pose", "link_pos", "link_quat"), ("eye", *at_rest(2)), strict=True))
    with pytest.raises(RenderError, match=cause):
        FastRenderer(geometry(square(1, link=1)), {"eye": LENS}).render(**request | change, **EVERYTHING)
