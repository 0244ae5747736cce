import json
from contextlib import closing

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aisle_bridge.demo.box_detector import BoxDetector
from aisle_bridge.demo.reset import ResetService
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session

from .bench import Bench, message

HOME = np.float32([0, -0.785, 0, -2.356, 0, 1.571, 0.785, 0.04, 0.04])
HEIGHTS = np.array([0.1, 0.09, 0.11, 0.085, 0.095])


def with_behavioral_resets(folder, scene="desk"):
    """The demo, less the wrist camera, which none of its nodes looks through."""
    text = DEMO_GRAPH.read_text().replace("reset_mode: 0", "reset_mode: 1").replace("wrist: bridge/rgb_wrist", "")
    (folder / "graph.yaml").write_text(text.replace("scene: desk", f"scene: {scene}"))
    return load(folder / "graph.yaml")


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """On MuJoCo and with few frames, which is much quicker."""
    folder, cameras = tmp_path_factory.mktemp("demo"), {"overhead": {"rates": {"rgb": 3, "depth": 3, "seg": 3}}}
    (folder / "scene.yaml").write_text(json.dumps({"extends": "desk", "engine": "mujoco", "cameras": cameras}))
    with closing(LoadedGraph(with_behavioral_resets(folder, "scene.yaml"))) as loaded:
        yield loaded


def restocked(desk):
    """By the true poses: every box stands square on a board, and the arm is at home."""
    x, y, z, *_, w = desk.read("oracle_state").reshape(-1, 7).T
    floor = z - HEIGHTS / 2
    shelved = (abs(floor - 0.06) < 0.002) & (x < 0.46) | (abs(floor - 0.33) < 0.002)
    square = 2 * np.arccos(abs(w).clip(0, 1)) < np.radians(6)
    return (shelved & square & (abs(y) < 0.33)).all() and abs(desk.read("joint_state") - HOME).max() < 0.03


def arrange(desk, boxes, joints=HOME):
    """Seed 0's shelf, with these boxes at (x, y, z, rotation vector) instead."""
    desk.reset({0: 0})
    coordinates = desk.state()[0].copy()
    coordinates[:9] = joints
    for box, (*centre, turn) in boxes.items():
        coordinates[9 + 7 * box : 16 + 7 * box] = *centre, *Rotation.from_rotvec(turn).as_quat(scalar_first=True)
    desk.show(coordinates[None])
    desk.apply("joint_cmd", 0, joints)
    desk.step()


def reset_by_arm(loaded):
    """Runs the service alone on the scene as it is, and returns what it sends when the arm is done."""
    desk, service = loaded.scene, Bench(ResetService(), json.loads(loaded.info))
    inputs = {"reset": message([1, 1], request_id="r")}
    for step in range(8000):
        if step % 50 == 0:
            frames = desk.render(["rgb_overhead", "depth_overhead"], 0)
            inputs |= {"color": message(frames["rgb_overhead"]), "depth": message(frames["depth_overhead"])}
        sent, inputs = service.turn(joint_state=message(desk.read("joint_state")[0]), **inputs), {}
        if "joint_cmd" not in sent:
            return sent
        desk.apply("joint_cmd", 0, sent["joint_cmd"][0].data)
        desk.step()
    pytest.fail("the reset did not end")


def good_resets(loaded, seeds):
    """How many seeds are reset without a fallback, and succeed in the episodes before and after."""
    good, desk = 0, loaded.scene
    for seed in range(seeds):
        replies, violations = [], []

        def watch(mark, replies=replies, violations=violations):
            replies += [(each.meta, restocked(desk)) for each in mark.messages if each.port == "reset_done"]
            violations += [each.meta for each in mark.messages if each.port == "violation"]

        with Session(loaded, RunSettings(seed=seed, episodes=2)) as session:
            session.forward(["reset_service", "guard"], watch)
            session.host(loaded.project.graph.nodes)
            session.start()
            while not session.finished:
                session.commit()
        (reply, truly), summary = replies[1], session.summary()
        print(f"seed {seed}: {reply}, {summary['successes']} of 2 episodes succeeded")
        assert truly and not violations
        assert (reply["mode"], summary["episodes"], session.bridge.resets) == (1, 2, 1 + reply["fallback"])
        good += not reply["fallback"] and summary["successes"] == 2
    print(f"{good} of {seeds} without a fallback")
    return good


def test_at_least_17_of_20_seeds_are_reset_without_a_fallback_and_their_next_episode_succeeds(loaded):
    assert good_resets(loaded, 20) >= 17


def test_it_works_on_genesis_too(tmp_path, desk):
    assert good_resets(LoadedGraph(with_behavioral_resets(tmp_path), desk), 2) == 2


def test_two_crooked_boxes_take_two_attempts_from_any_pose_of_the_arm(loaded):
    twisted = HOME + np.float32([0.5, 0.2, 0.6, 0.3, -0.8, 0.5, 0, -0.04, -0.04])
    arrange(loaded.scene, {0: (0.31, -0.39, 0.09, (0, 0, 0.5)), 4: (0.39, -0.5, 0.0875, (0, 0, -1.3))}, twisted)
    reply = reset_by_arm(loaded)["reset_done"][0].meta
    assert (reply["fallback"], reply["behavioral_attempts"]) == (False, 2)
    assert restocked(loaded.scene)


def test_a_toppled_box_is_left_to_the_teleport(loaded):
    arrange(loaded.scene, {0: (0.35, -0.45, 0.06, (np.pi / 2, 0, 0))})
    assert list(reset_by_arm(loaded)) == ["teleport"]


def test_sight_measures_each_box_and_tells_their_colours_apart(loaded):
    arrange(desk := loaded.scene, {2: (0.37, -0.43, 0.095, (0, 0, 0.6))})
    frames = desk.render(["rgb_overhead", "depth_overhead"], 0)
    sight = BoxDetector(json.loads(loaded.info), ["tray", "lower_board", "upper_board"])
    seen = sight.standing(frames["rgb_overhead"], frames["depth_overhead"])
    assert (len(seen), seen[0].on, seen[0].box.yaw) == (5, "tray", pytest.approx(0.6, abs=0.05))
    for body, pose in zip(desk.config.movable.values(), desk.read("poses").reshape(-1, 7), strict=True):
        found = min(seen, key=lambda each: abs(each.box.top - pose[:3])[:2].sum())
        assert found.box.top == pytest.approx(pose[:3] + np.array([0, 0, body.box[2] / 2]), abs=0.002)
        assert found.box.size == pytest.approx(body.box, abs=0.005)
        assert sum(map(found.resembles, seen)) == 1
