"""Both renderers on the desk scene."""

from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.fast import FastRenderer
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.scene import Scene
from camera.parity import EVERYTHING, compare, looking_at

PORTS = ["rgb_overhead", "depth_overhead", "seg_overhead", "rgb_wrist"]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """The desk with `renderer: genesis`."""
    path = tmp_path_factory.mktemp("scene") / "desk.yaml"
    path.write_text(builtin_scenes()["desk"].read_text() + "\nrenderer: genesis\n")
    with closing(Scene(SceneFile(path))) as scene:
        yield scene


@pytest.fixture(scope="module")
def fast(scene):
    return FastRenderer(scene.physics.geometry(), {name: rig.lens for name, rig in scene.rigs.items()})


@pytest.fixture
def frames(scene, fast, monkeypatch):
    """Draws the scene as it stands with each renderer, without shadows."""
    monkeypatch.setattr(scene.physics.engine.scene.visualizer.context, "shadow", False)

    def draw(camera, pose=None):
        pos, quat = (poses[0] for poses in scene.physics.link_poses())
        pose = scene.rigs[camera].opengl_pose(pos, quat) if pose is None else pose
        return [renderer.render(camera, pose, pos, quat, **EVERYTHING) for renderer in (fast, scene.renderer)]

    return draw


def scatter(scene, rng):
    """Bends the arm over the shelf and tosses the boxes into the air."""
    arm = np.add((0, -0.2, 0, -1.9, 0, 1.8, 0.8), rng.uniform(-0.6, 0.6, 7))
    places = rng.uniform((0.3, -0.3, 0.15), (0.8, 0.3, 0.6), (5, 3))
    boxes = np.hstack([places, Rotation.random(5, rng=rng).as_quat()])
    scene.show(np.r_[arm, rng.uniform(0, 0.04, 2), boxes.ravel()][None])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("camera", ["overhead", "wrist"])
def test_the_renderers_agree_on_random_poses(scene, frames, camera, seed):
    scatter(scene, np.random.default_rng(seed))
    parity = compare(*frames(camera)).check()
    assert len(parity.iou) >= (8 if camera == "overhead" else 1)
    assert parity.color < 3


@pytest.mark.parametrize("seed", range(3))
def test_the_renderers_agree_from_anywhere(scene, frames, seed):
    rng = np.random.default_rng(seed)
    scatter(scene, rng)
    parity = compare(*frames("overhead", looking_at((0.4, 0, 0.3), rng.uniform(0.6, 2), rng))).check()
    assert len(parity.iou) >= 6
    assert parity.color < 3


@pytest.mark.parametrize("name", ["upper_board", "link6"])
def test_the_renderers_agree_where_the_near_plane_cuts_a_body(scene, frames, name):
    scene.reset({0: 0})
    pose = looking_at(scene.link_poses()[0][0, scene.link_names.index(name)], 0.25, np.random.default_rng(1))
    afar, _ = frames("wrist", pose)
    seg, near = afar.seg[120, 160], scene.rigs["wrist"].lens.near
    pose[:3, 3] -= (afar.depth[120, 160] - near) * pose[:3, 2]
    fast, genesis = frames("wrist", pose)
    assert seg in compare(fast, genesis).check().iou
    assert near <= fast.depth[fast.seg == seg].min() < 1.01 * near


def test_the_renderers_agree_on_the_texture_of_the_ground(scene, frames):
    fast, genesis = frames("wrist", looking_at((3, 3, 0), 2, np.random.default_rng(0)))
    assert fast.rgb[..., 2].std() > 10
    assert np.corrcoef(fast.rgb[..., 2].ravel(), genesis.rgb[..., 2].ravel())[0, 1] > 0.995
    # The squares lie in the same places, but lighting them at the ground's corners makes them a little darker.
    assert compare(fast, genesis).check().color < 3


@pytest.mark.parametrize("fixture", ["scene", "desk"], ids=["genesis", "fast"])
def test_the_first_frame_after_a_reset_shows_the_new_scene(request, fixture):
    scene = request.getfixturevalue(fixture)
    rig, shown = scene.rigs["overhead"], []
    for seed in (1, 2):
        scene.step()
        scene.render(PORTS, 0)
        scene.reset({0: seed})
        images = scene.render(PORTS, 0)
        for name in scene.config.movable:
            link = scene.link_names.index(name)
            x, y, z, _ = np.linalg.solve(rig.mount, [*scene.link_poses()[0][0, link], 1])
            pixel = round(rig.lens.cy + rig.lens.fy * y / z), round(rig.lens.cx + rig.lens.fx * x / z)
            assert images["seg_overhead"][pixel] == link + 1
            assert 0 < z - images["depth_overhead"][pixel] < 0.07
            color = images["rgb_overhead"][pixel]
            assert color.argmax() == np.argmax(scene.config.objects[name].color)
        shown.append(images["rgb_wrist"])
    assert shown[0].shape == (240, 320, 3)
    assert (shown[0] != shown[1]).mean() > 0.01
