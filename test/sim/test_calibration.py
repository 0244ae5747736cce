import copy
from functools import reduce
from operator import getitem

import numpy as np
import pytest
from doubles import KinematicPhysics
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from aisle_bridge.cli import egl
from aisle_bridge.demo.calibration import overhead_camera
from aisle_bridge.errors import AisleError
from aisle_bridge.sim.description.randomize import realised
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.description.schema import Randomize
from aisle_bridge.sim.scene import Scene

from .rig import built, info_of, scene_file

TOGGLES = ["lighting", "textures", "friction_jitter", "camera_jitter"]
DESK = SceneFile(builtin_scenes()["desk"]).config
JITTERED = f"extends: desk\nrandomize: {{seed: 7, {', '.join(f'{name}: true' for name in TOGGLES)}}}\n"


def pixel_of(point, camera, pose):
    x, y, z = Rotation.from_quat(pose["quat_xyzw"]).inv().apply(np.subtract(point, pose["pos"]))
    lens = camera["intrinsics"]
    return lens["fx"] * x / z + lens["cx"], lens["fy"] * y / z + lens["cy"], z


def announced(folder, text):
    return info_of(Scene(scene_file(folder, text), KinematicPhysics), folder / "scene.yaml")


@pytest.fixture(scope="module")
def nominal(tmp_path_factory):
    return announced(tmp_path_factory.mktemp("nominal"), "extends: desk")


def test_the_nominal_block_field_for_field(nominal):
    overhead, wrist = pytest.approx(461.035710, abs=1e-6), pytest.approx(171.377761, abs=1e-6)
    assert nominal["calibration"] == {
        "calibration_version": 1,
        "overhead": {
            "resolution": [640, 480],
            "fov_deg": 55,
            "intrinsics": {"fx": overhead, "fy": overhead, "cx": 319.5, "cy": 239.5},
            "cam_to_base": {"pos": [0.55, 0, 1.2], "quat_xyzw": [1, 0, 0, 0]},
            "depth_scale_m": 1,
        },
        "wrist": {
            "resolution": [320, 240],
            "fov_deg": 70,
            "intrinsics": {"fx": wrist, "fy": wrist, "cx": 159.5, "cy": 119.5},
            "cam_to_ee": {"pos": [0, 0, 0.05], "quat_xyzw": [0, 0, 0, 1]},
        },
    }


@pytest.mark.parametrize(
    ("pos", "quat", "pixel"),
    [
        ([0.55, 0, 1.2], (1, 0, 0, 0), (240.01, 418.35, 1.16)),
        ([0.56, -0.015, 1.21], (0.957054, 0.289773, -0.002586, -0.008541), (154.92, 344.84, 1.1654)),
    ],
)
def test_a_moved_camera_has_the_worked_out_pose(tmp_path, pos, quat, pixel):
    camera = announced(tmp_path, f"extends: desk\ncameras: {{overhead: {{pos: {pos}}}}}")["calibration"]["overhead"]
    pose = camera["cam_to_base"]
    assert pose["pos"] == pos
    assert np.multiply(pose["quat_xyzw"], np.sign(pose["quat_xyzw"][0])) == pytest.approx(quat, abs=1e-6)
    assert pixel_of((0.35, -0.45, 0.04), camera, pose) == pytest.approx(pixel, abs=0.005)


@pytest.mark.parametrize("renderer", ["fast", "genesis"])
def test_a_jittered_scene_is_drawn_as_its_calibration_says(tmp_path, renderer, nominal):
    if renderer == "genesis" and not egl.devices():
        pytest.skip("Genesis's renderer needs an EGL device, and this machine has none")
    wrist = "cameras: {wrist: {rates: {depth: 30, seg: 30}}}\n"
    with built(tmp_path, f"{JITTERED}{wrist}renderer: {renderer}") as scene:
        info = info_of(scene, tmp_path / "scene.yaml")
        images = scene.render([f"{kind}_{camera}" for kind in ("depth", "seg") for camera in scene.rigs], 0)
        poses = dict(zip(scene.link_names, scene.link_poses_xyzw()[0], strict=True))
        segment = {name: index + 1 for index, name in enumerate(scene.link_names)}
        friction = scene.physics.model.mj.geom_friction[scene.physics.model.mj.geom_bodyid == segment["ibuprofen"] - 1]
        assert friction[0, 0] == scene.config.objects["ibuprofen"].friction != 0.8
        assert scene.physics.geometry().ambient == scene.config.ambient_light != (0.5, 0.5, 0.5)
    block, unmoved = copy.deepcopy(info["calibration"]), nominal["calibration"]
    pose, block["overhead"]["cam_to_base"] = block["overhead"]["cam_to_base"], unmoved["overhead"]["cam_to_base"]
    assert block == unmoved
    assert pose["pos"] == list(scene.config.cameras["overhead"].pos) != [0.55, 0, 1.2]
    assert pixel_of((0.55, 0, 0.2), block["overhead"], pose)[:2] == pytest.approx((319.5, 239.5))

    # The tray's pixels, taken back through the calibration, must fill its top face and no more.
    tray = overhead_camera(info).points(
        np.flatnonzero(images["seg_overhead"] == segment["tray"]), images["depth_overhead"]
    )
    top = tray[tray[:, 2] > 0.0395]
    assert top.min(axis=0) == pytest.approx((0.25, -0.59, 0.04), abs=6e-4)
    assert top.max(axis=0) == pytest.approx((0.45, -0.31, 0.04), abs=6e-4)

    point = np.add(poses["ibuprofen"][:3], (0, 0, 0.045))
    in_hand = Rotation.from_quat(poses["hand"][3:]).inv().apply(point - poses["hand"][:3])
    u, v, depth = pixel_of(in_hand, block["wrist"], block["wrist"]["cam_to_ee"])
    assert images["seg_wrist"][round(v), round(u)] == segment["ibuprofen"]
    assert images["depth_wrist"][round(v), round(u)] == pytest.approx(depth, abs=1e-3)


def _drawn(scene):
    boxes = scene.movable.values()
    return {
        "lighting": np.array(scene.ambient_light),
        "textures": np.array([box.color for box in boxes]),
        "friction_jitter": np.array([box.friction for box in boxes]),
        "camera_jitter": np.array(scene.cameras["overhead"].pos),
    }


@given(st.integers(0, 2**32), st.sets(st.sampled_from(TOGGLES)))
def test_each_toggle_changes_its_own_values_within_their_range(seed, chosen):
    def vary(toggles):
        return realised(DESK.model_copy(update={"randomize": Randomize(seed=seed, **dict.fromkeys(toggles, True))}))

    scene = vary(chosen)
    plain, some, every = _drawn(DESK), _drawn(scene), _drawn(vary(TOGGLES))
    for name in TOGGLES:
        assert (some[name] == (every if name in chosen else plain)[name]).all()
        assert (every[name] != plain[name]).all()
    assert (abs(every["lighting"] - 0.55) <= 0.25).all()
    assert (abs(every["textures"] / plain["textures"] - 1) <= 0.2).all() and every["textures"].max() <= 1
    assert (abs(every["friction_jitter"] / 0.8 - 1) <= 0.1).all()
    assert (abs(every["camera_jitter"] - plain["camera_jitter"]) <= 0.02).all()
    assert (scene.objects["tray"], scene.cameras["wrist"]) == (DESK.objects["tray"], DESK.cameras["wrist"])
    assert realised(scene) == scene, "a recorded scene must not be randomised a second time"


def test_the_consumer_accepts_any_jitter(tmp_path):
    texts = (f"extends: desk\nrandomize: {{seed: {seed}, camera_jitter: true}}" for seed in range(10))
    assert len({overhead_camera(announced(tmp_path, text)).cam_to_base.pos for text in texts}) == 10


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        ("calibration", None, "absent or malformed"),
        ("calibration.calibration_version", 2, "absent or malformed"),
        ("calibration.overhead.intrinsics.fx", float("nan"), "absent or malformed"),
        ("calibration.wrist", {}, "absent or malformed"),
        ("calibration.overhead.cam_to_base.quat_xyzw", [1.000002, 0, 0, 0], "unit length"),
        ("calibration.overhead.resolution", [320, 240], "nominal"),
        ("calibration.overhead.fov_deg", 55.001, "nominal"),
        ("calibration.overhead.intrinsics.cx", 320, "nominal"),
        ("calibration.overhead.depth_scale_m", 0.001, "nominal"),
        ("calibration.wrist.intrinsics.fy", 171.3778, "nominal"),
        ("calibration.wrist.cam_to_ee.pos", [0, 0, float(np.float32(0.05))], "wrist mount"),
        ("calibration.overhead.cam_to_base.pos", [0.55, 0, 1.221], "0.02 m"),
        ("calibration.overhead.cam_to_base.quat_xyzw", [np.cos(0.01), np.sin(0.01), 0, 0], "1 degree"),
        ("calibration.overhead.cam_to_base.pos", [0.551, 0, 1.2], "1 degree"),
    ],
)
def test_the_consumer_refuses_a_block_that_is_off(nominal, path, value, cause):
    info, (*sections, key) = copy.deepcopy(nominal), path.split(".")
    reduce(getitem, sections, info)[key] = value
    with pytest.raises(AisleError, match=cause):
        overhead_camera(info)
