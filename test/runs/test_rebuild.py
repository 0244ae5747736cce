"""Building a recording's scene again: after files have moved or changed, and without running what it names."""

import json

import av
import pytest

from aisle_bridge.lockstep.stack import Stack
from runs.cart import SCENE, URDF, cart_project
from runs.rig import aisle, forge, record


def edited(recording, path, change):
    manifest = recording.manifest.model_copy(deep=True)
    change(manifest)
    return forge(recording, path, lambda *_: None, manifest)


def test_a_robot_is_found_when_it_moves_with_the_run_and_named_when_it_does_not(tmp_path):
    record(cart_project(tmp_path / "work"))
    checkout = (tmp_path / "work").rename(tmp_path / "checkout")
    assert aisle("replay", checkout / "run")["ok"]

    apart = (checkout / "run").rename(tmp_path / "apart")
    assert str(tmp_path / "work" / "cart.urdf") in aisle("replay", apart)["error"]["message"]
    assert str(tmp_path / "work" / "cart.urdf") in aisle("report", apart)["note"]
    assert aisle("replay", apart, "--scene", checkout / "scene.yaml")["changes"] == []
    assert aisle("report", apart, "--scene", checkout / "scene.yaml")["video"]


def test_an_edited_robot_or_scene_is_refused_by_name(tmp_path):
    _, run = record(cart_project(tmp_path))
    objects = SCENE["objects"] | {"ball": {"sphere": 0.1, "pos": [0, -0.5, 0.1]}}
    (other := tmp_path / "other.yaml").write_text(json.dumps(SCENE | {"objects": objects}))
    assert "have changed since: scene." in aisle("replay", run.path, "--scene", other)["error"]["message"]
    assert "other joints or objects" in aisle("report", run.path, "--scene", other)["note"]

    (robot := tmp_path / "cart.urdf").write_text(URDF.replace('effort="1000"', 'effort="1"'))
    error = aisle("replay", run.path)["error"]
    assert error["code"] == "ENV_HASH_MISMATCH"
    assert f"have changed since: {robot}." in error["message"]
    replayed = aisle("replay", run.path, "--allow-changes")
    assert (replayed["ok"], replayed["changes"]) == (False, [str(robot)])
    assert str(robot) in aisle("report", run.path)["note"]


def test_replay_goes_ahead_when_only_this_packages_code_has_changed(tmp_path):
    def by_another_release(manifest):
        parts = manifest.setup.environment
        parts |= {"aisle_bridge/sim/scene.py": "00", "aisle_bridge/sim/gone.py": "00", "scene": "00"}
        parts["assets/elsewhere"] = parts.pop("assets/robot/0")

    older = edited(record(cart_project(tmp_path))[1], tmp_path / "older.mcap", by_another_release)
    replayed = aisle("replay", older)
    assert (replayed["ok"], replayed["changes"]) == (True, ["this package's code"])
    (tmp_path / "cart.urdf").write_text(URDF.replace('effort="1000"', 'effort="1"'))
    assert aisle("replay", older)["error"]["code"] == "ENV_HASH_MISMATCH"


@pytest.mark.parametrize("file", ["cart.urdf", "trolley.urdf"])
def test_a_xacro_is_read_from_the_recording_and_only_runs_when_the_user_names_the_scene(tmp_path, monkeypatch, file):
    trolley = {"trolley": {"file": "trolley.urdf", "pos": [0, -1, 0], "fixed": True}}
    graph = cart_project(work := tmp_path / "work", scene={"objects": SCENE["objects"] | trolley})
    (work / "trolley.urdf").write_text(URDF)
    (work / "body.urdf").write_text(URDF)
    include = '<xacro:include filename="body.urdf"/>'
    (work / file).write_text(f'<robot name="cart" xmlns:xacro="http://www.ros.org/wiki/xacro">{include}</robot>')
    edited(record(graph)[1], work / "run" / "older.mcap", lambda manifest: manifest.expansions.clear())
    moved = work.rename(tmp_path / "moved")
    assert aisle("replay", moved / "run" / "older.mcap", "--scene", moved / "scene.yaml")["ok"]

    monkeypatch.setattr("xacro.process_file", lambda *_, **__: pytest.fail("the xacro was run"))
    replayed = aisle("replay", moved / "run")
    assert (replayed["ok"], replayed["changes"]) == (True, [])
    assert aisle("report", moved / "run")["video"]
    export = "export", "--format", "lerobot", "--out", tmp_path / "dataset"
    for command in (["replay"], ["report"], export):
        assert "can run code" in json.dumps(aisle(*command, moved / "run" / "older.mcap"))
    (moved / "body.urdf").write_text(URDF.replace('effort="1000"', 'effort="1"'))
    assert "has changed since the run" in aisle("replay", moved / "run", "--allow-changes")["error"]["message"]


def test_a_stacks_command_is_never_started(tmp_path):
    def as_a_stack(manifest):
        stack = Stack.model_validate(f"touch {tmp_path / 'started'}")
        nodes = manifest.graph.nodes
        nodes["driver"] = nodes["driver"].model_copy(update={"participant": None, "params": {}, "stack": stack})

    run = edited(record(cart_project(tmp_path, judge=False))[1], tmp_path / "stack.mcap", as_a_stack)
    assert aisle("replay", run)["ok"]
    assert aisle("report", run)["video"]
    assert "had no class" in aisle("replay", run, "--node", "driver")["error"]["message"]
    assert aisle("replay", run, "--node", "driver", "--class", f"{tmp_path}/cart.py:Driver")["ok"]
    assert not (tmp_path / "started").exists()


def test_a_scene_without_a_camera_is_filmed_from_outside(tmp_path):
    _, run = record(cart_project(tmp_path, scene={"cameras": {}}))
    assert aisle("replay", run.path, "--video", tmp_path / "run.mp4")["ok"]
    with av.open(tmp_path / "run.mp4") as video:
        first, *_, last = (frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode())
    assert (abs(first - last).max(axis=2) > 60).mean() > 0.01
