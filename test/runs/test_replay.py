import json
import shutil

import av
import pytest
from doubles import KinematicPhysics

from runs.rig import aisle, aisle_text, forge, nudge, project, record

pytestmark = pytest.mark.usefixtures("kinematic")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"scene": {"extends": "mobile"}},
        {"scene": {"randomize": {"lighting": True, "textures": True, "friction_jitter": True, "camera_jitter": True}}},
        {"graph": {"n_envs": 3}},
        {"quirk": "random"},
    ],
    ids=["desk", "mobile", "randomised", "three envs", "a nondeterministic node"],
)
def test_a_replay_matches_every_turn_after_the_users_files_are_gone(tmp_path, options):
    summary, run = record(project(tmp_path / "work", **options), episodes=2, jitter=2)
    moved = shutil.move(run.path, tmp_path / "last-night.mcap")
    shutil.rmtree(tmp_path / "work")
    replayed = aisle("replay", moved)
    assert summary["ok"]
    assert (replayed["ok"], replayed["turns"], replayed["digest"]) == (True, summary["turns"], summary["digest"])
    assert replayed["changes"] == []


@pytest.mark.parametrize(("quirk", "code"), [("raise", "NODE_FAILED"), ("nan", "BAD_COMMAND")])
def test_a_failed_run_replays_up_to_its_failure(tmp_path, quirk, code):
    _, run = record(project(tmp_path, quirk=quirk))
    replayed = aisle("replay", run.path)
    assert (replayed["ok"], replayed["status"], replayed["turns"]) == (True, "failed", 21)
    assert replayed["cause"].startswith(f"{code} in turn 20")


def test_a_changed_command_shows_in_the_state_that_it_leads_to(tmp_path):
    _, run = record(project(tmp_path))
    forged = forge(run, tmp_path / "forged.mcap", lambda n, marks, _: n == 12 and nudge(marks, "relay", "joint_cmd", 4))
    replayed = aisle("replay", forged)
    found = replayed["difference"]
    assert (replayed["ok"], replayed["turns"]) == (False, 13)
    assert (found["turn"], found["node"], found["port"], found["element"]) == (13, "bridge", "joint_state", "[4]")
    assert "turn 13 (0.12 s), bridge/joint_state, [4]" in aisle_text("replay", forged)


def test_one_bit_of_an_object_that_no_node_watches_is_found(tmp_path):
    def flip(turn, marks, state):
        state.view("u8")[:, -1:] ^= turn == 9

    found = aisle("replay", forge(record(project(tmp_path))[1], tmp_path / "forged.mcap", flip))["difference"]
    assert (found["turn"], found["port"], found["element"]) == (9, "state", "[23]")


def test_opening_a_recording_runs_no_code_that_it_names(tmp_path, monkeypatch):
    _, run = record(project(tmp_path))
    (package := tmp_path / "tripwire").mkdir()
    (package / "__init__.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    manifest = run.manifest.model_copy(deep=True)
    for name in ("judge", "pilot"):
        manifest.graph.nodes[name] = manifest.graph.nodes[name].model_copy(update={"participant": "tripwire.inner:X"})
    forged = forge(run, tmp_path / "forged.mcap", lambda *_: None, manifest)

    for command in (["replay"], ["replay", "--node", "relay"], ["report"], ["diff", forged]):
        assert aisle(*command, forged)["ok"]
    assert not (tmp_path / "ran").exists()
    assert not aisle("replay", forged, "--node", "pilot")["ok"]
    assert (tmp_path / "ran").exists()


def test_a_replay_films_cameras_that_the_run_never_used(tmp_path):
    _, run = record(project(tmp_path, judge=False, graph={"episode_s": 2}))
    video = tmp_path / "films" / "run.mp4"
    assert aisle("replay", run.path, "--video", video)["ok"]
    with av.open(video) as container:
        frames = list(container.decode())
    assert (len(frames), frames[0].width, frames[0].height) == (31, 96, 48)
    assert "is not written over" in aisle("replay", run.path, "--video", video)["error"]["message"]


@pytest.mark.parametrize(
    ("node", "full_images", "needs_scene"),
    [("pilot", False, False), ("episodes", False, False), ("judge", True, False), ("judge", False, True)],
)
def test_one_participant_replays_alone(tmp_path, kinematic, node, full_images, needs_scene):
    summary, run = record(project(tmp_path), seed=5, full_images=full_images, jitter=1)
    built = []
    kinematic.ScenePhysics = lambda file: built.append(file) or KinematicPhysics(file)
    log = run.path.with_name("pilot.log").read_text()
    replayed = aisle("replay", run.path, "--node", node)
    assert run.path.with_name("pilot.log").read_text() == log
    assert (replayed["ok"], replayed["turns"], bool(built)) == (True, summary["turns"], needs_scene)


def test_a_crash_recurs_in_its_node_and_a_fix_can_be_tried(tmp_path, monkeypatch):
    _, run = record(project(tmp_path, quirk="raise"))
    error = aisle("replay", run.path, "--node", "pilot")["error"]
    assert (error["code"], error["turn"]) == ("NODE_FAILED", 20)

    monkeypatch.chdir(tmp_path)
    (tmp_path / "fixed.py").write_text((tmp_path / "nodes.py").read_text().replace("raise RuntimeError", "str"))
    fixed = aisle("replay", "run", "--node", "pilot", "--class", "fixed.py:Pilot")
    assert (fixed["ok"], fixed["turns"], fixed["changes"]) == (True, 21, ["the code of pilot"])


def test_a_node_that_now_answers_differently_is_stopped_there(tmp_path):
    _, run = record(project(tmp_path, quirk="random"))
    found = aisle("replay", run.path, "--node", "pilot")["difference"]
    assert (found["turn"], found["port"], found["element"]) == (20, "wish", "[2]")
    assert "did you mean 'pilot'" in json.dumps(aisle("replay", run.path, "--node", "pilto"))
