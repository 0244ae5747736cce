"""A frame depends on the arguments of `render` alone."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aisle_bridge.camera.fast import FastRenderer
from aisle_bridge.camera.geometry import Light, Look
from aisle_bridge.camera.model import CameraShot, Lens
from camera.parity import EVERYTHING, looking_at
from camera.shapes import at_rest, ball, geometry, square

LENSES = {"wide": Lens(163, 121, 70, near=0.25), "narrow": Lens(40, 30, 30)}
TEXTURE = np.random.default_rng(0).integers(0, 256, (16, 16, 4), np.uint8) | np.uint8([0, 0, 0, 255])
SCENE = geometry(
    square(0.3, 3, fixed=True, texture=TEXTURE, uvs=np.float32([(0, 5), (5, 5), (5, 0), (0, 0)])),
    ball(0.2, 3, link=1, fixed=True, color=(1, 0.5, 0, 1)),
    ball(0.2, 3, link=2, roughness=0.4),
    ball(0.15, 0, link=3, metallic=1.0, roughness=0.3),
    ball(0.25, 1, link=4, color=(0, 1, 1, 0.5)),
    lights=(Light(radiance=(3, 3, 3), direction=(-1, -1, -1)),),
    ambient=0.3,
)
SHOTS = list(product(LENSES, range(2), range(2), range(4)))
"""A camera, and a seed each for its pose, the fixed links and the others."""


def arguments(camera, view, fixed, moving):
    _, pos, quat = at_rest(5)
    pos[1] = np.random.default_rng(fixed).normal(0, 0.2, 3)
    pos[2:] = np.random.default_rng(10 + moving).normal(0, 0.3, (3, 3))
    return camera, looking_at(np.zeros(3), 0.7 + view, np.random.default_rng(view)), pos, quat


def content(frame):
    return [None if image is None else image.tobytes() for image in frame]


@pytest.fixture(scope="module")
def first_frames():
    frames = {shot: content(FastRenderer(SCENE, LENSES).render(*arguments(*shot), **EVERYTHING)) for shot in SHOTS}
    assert len({rgb for rgb, _, _ in frames.values()}) == len(SHOTS)
    return frames


@pytest.fixture(scope="module")
def renderer():
    return FastRenderer(SCENE, LENSES)


runs = st.tuples(
    st.sampled_from(SHOTS), st.lists(st.tuples(st.integers(0, 3), st.tuples(*[st.booleans()] * 3)), max_size=5)
)


@given(st.lists(runs, max_size=6))
def test_a_frame_is_the_same_whatever_was_drawn_before(renderer, first_frames, history):
    for (*still, _), steps in history:
        for moving, (rgb, depth, seg) in steps:
            frame = renderer.render(*arguments(*still, moving), rgb=rgb, depth=depth, seg=seg)
            expected = zip(first_frames[*still, moving], (rgb, depth, seg), strict=True)
            assert content(frame) == [image if wanted else None for image, wanted in expected]


def test_a_frame_is_the_same_with_another_cameras_as_alone(renderer, first_frames):
    for moving in range(4):
        views = {"wide": 0, "narrow": 1}
        shots = {name: CameraShot(arguments(name, view, 0, 0)[1], True, True, True) for name, view in views.items()}
        frames = renderer.render_all(shots, *arguments("", 0, 0, moving)[2:])
        for name, view in views.items():
            assert content(frames[name]) == first_frames[name, view, 0, moving]


def test_a_frame_is_the_same_whichever_thread_draws_it(renderer, first_frames):
    shots = [shot for pair in zip(SHOTS, reversed(SHOTS), strict=True) for shot in pair] * 20
    with ThreadPoolExecutor(4) as pool:
        frames = pool.map(lambda shot: content(renderer.render(*arguments(*shot), **EVERYTHING)), shots)
    assert list(frames) == [first_frames[shot] for shot in shots]


@pytest.mark.parametrize("hold", [lambda image: image, lambda image: image[1:].ravel(), memoryview])
def test_an_image_stays_as_it_is_while_anything_holds_it(renderer, hold):
    held = list(map(hold, renderer.render(*arguments(*SHOTS[0]), **EVERYTHING)))
    before = content(held)
    for shot in SHOTS[1:]:
        renderer.render(*arguments(*shot), **EVERYTHING)
    assert content(held) == before


def test_writing_on_an_image_changes_no_later_frame(renderer, first_frames):
    for _ in range(4):
        frame = renderer.render(*arguments(*SHOTS[0]), **EVERYTHING)
        assert content(frame) == first_frames[SHOTS[0]]
        for image in frame:
            image.fill(7)


def test_a_look_gives_the_frame_of_a_scene_that_was_built_so(renderer, first_frames):
    lamps = Light(radiance=(2, 1, 1), position=(0, 0, 1)), Light(radiance=(1, 1, 1), direction=(0, 1, -1))
    look = Look(
        colors={0: (0.5, 1, 0.5), 1: (0, 0, 1), 3: (1, 0, 0), 4: (1, 0, 1)}, ambient=(0.1, 0.2, 0.3), lights=lamps
    )
    meshes = [replace(mesh, colors=mesh.colors.copy()) for mesh in SCENE.meshes]
    for link, color in look.colors.items():
        meshes[link].colors[:, :3] = color
    built = FastRenderer(replace(SCENE, meshes=meshes, ambient=look.ambient, lights=lamps), LENSES)
    for shot in SHOTS[:8]:
        painted = renderer.render(*arguments(*shot), **EVERYTHING, look=look)
        assert np.abs(painted.rgb.astype(int) - built.render(*arguments(*shot), **EVERYTHING).rgb).max() <= 1
        assert content(painted)[0] != first_frames[shot][0]
        for _ in range(3):  # so that the fixed parts are saved and restored
            assert content(renderer.render(*arguments(*shot), **EVERYTHING)) == first_frames[shot]
