import json
from itertools import combinations

import jsonschema_rs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aisle_bridge.files import YamlFile
from aisle_bridge.sim.description.draws import Draw, drawn
from aisle_bridge.sim.description.placement import PlacementError
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.starter.schemas import scene_schema

from .rig import built, pendulum, play, write

BALL = {"sphere": 0.1, "pos": {"uniform": [[-0.5, -0.5, 0.1], [0.5, 0.5, 0.1]]}}
EYE = {"resolution": [33, 33], "fov_deg": 20, "pos": [3, 0, {"uniform": [1, 2]}], "look_at": [3, 0, 0]}
SCENE = {
    "engine": "mujoco",
    "robot": {"file": "r.urdf", "pos": [0, 0, 0.05], "joints": {"elbow": {"home": {"normal": [0, 5]}}}},
    "objects": {f"ball{index}": BALL for index in range(6)}
    | {"post": {"cylinder": [0.1, 1], "fixed": True, "pos": [{"uniform": [-0.5, 0.5]}, 0, 0.4]}}
    | {"mat": {"box": [1, 1, 0.2], "pos": [3, 0, 0.1], "fixed": True, "color": {"choice": [[1, 0, 0], [0, 0, 1]]}}},
    "cameras": {"eye": EYE | {"rates": {"rgb": 10, "depth": 10}}},
    "light": {"intensity": {"uniform": [0.5, 2.5]}},
}


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    pendulum((folder := tmp_path_factory.mktemp("draws")) / "r.urdf")
    with built(folder, json.dumps(SCENE)) as scene:
        yield scene


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (Draw("uniform", [2, 5]), stats.uniform(2, 3)),
        (Draw("normal", [1, 0.3]), stats.norm(1, 0.3)),
        (Draw("normal", [0.1, 1], (0, 1)), stats.truncnorm(-0.1, 0.9, 0.1, 1)),
    ],
)
def test_a_draw_follows_its_distribution_whatever_another_place_draws(draw, law):
    own, other = ([drawn((place,), draw, seed) for seed in range(1000)] for place in "ab")
    assert stats.kstest(own, law.cdf).pvalue > 0.01 and abs(np.corrcoef(own, other)[0, 1]) < 0.1


@given(st.integers(0, 2**32 - 1))
def test_nothing_starts_inside_anything_and_the_record_is_what_happened(scene, seed):
    values = scene.reset({0: seed})[0]
    balls, post = scene.read("poses").reshape(6, 7)[:, :3], scene.link_poses()[0][0, scene.link_names.index("post")]
    assert balls == pytest.approx(np.array([values[f"objects.ball{index}.pos"] for index in range(6)]), abs=1e-6)
    assert post[0] == pytest.approx(values["objects.post.pos.0"], abs=1e-6) and abs(post[0]) > 0.148
    assert min(np.linalg.norm(a[:2] - b[:2]) for a, b in combinations([*balls, post], 2)) > 0.198
    assert np.linalg.norm(np.maximum(abs(balls[:, :2]) - 0.05, 0), axis=1).min() > 0.098
    assert -1 <= values["robot.joints.elbow.home"] == pytest.approx(scene.read("joint_state")[0, 0], abs=1e-6)


def test_adding_a_draw_leaves_the_others_as_they_were(scene):
    more = SCENE | {"ambient_light": {"uniform": [[0, 0, 0], [1, 1, 1]]}}
    more["objects"] = {"first": {"sphere": 0.1, "pos": [9, 0, {"uniform": [1, 2]}]}} | SCENE["objects"]
    with built(scene.file.source.path.parent / "more", json.dumps(more).replace("r.urdf", "../r.urdf")) as other:
        for seed in range(5):
            assert scene.reset({0: seed})[0].items() < other.reset({0: seed})[0].items()


def test_pictures_show_each_episodes_colour_light_and_camera(scene):
    brightness = {}
    for seed in range(8):
        values = scene.reset({0: seed})[0]
        images = scene.render(["rgb_eye", "depth_eye"], 0)
        assert images["depth_eye"][16, 16] == pytest.approx(values["cameras.eye.pose"][2] - 0.2, abs=1e-4)
        assert images["rgb_eye"][16, 16].argmax() == np.argmax(values["objects.mat.color"])
        brightness[values["light.intensity"]] = int(images["rgb_eye"][16, 16].max())
    assert [brightness[key] for key in sorted(brightness)] == sorted(brightness.values()) and len(
        {*brightness.values()}
    ) > 4


def test_a_controller_without_true_poses_learns_only_of_the_cameras_draws(scene):
    _, heard = play(
        scene.file.source.path.parent, scene, "scene.yaml", ["reset_done", "rgb_eye"], None, 0.1, perception="L2"
    )
    assert heard["reset_done"][0].meta["drawn"].keys() == {"cameras.eye.pos.2", "cameras.eye.pose"}


def test_a_dump_of_the_scene_means_the_same_and_fits_the_schema(scene):
    again = SceneFile(write(scene.file.source.path.with_name("dump.json"), scene.config.model_dump_json()))
    assert again.config.draws == scene.config.draws and again.config.model_dump() == scene.config.model_dump()
    jsonschema_rs.validate(scene_schema(), YamlFile(scene.file.source.path).data)


def test_objects_that_cannot_fit_are_named(tmp_path):
    pendulum(tmp_path / "r.urdf")
    objects = {name: {"sphere": 1, "pos": [5, {"uniform": [0, 1]}, 1]} for name in ("one", "two")}
    refusal = pytest.raises(PlacementError, match=r"seed 0 finds no room for objects\.two: .* at last one")
    with refusal, built(tmp_path, json.dumps(SCENE | {"objects": objects})):
        pass
