"""The demo graph in Genesis, with all four camera streams."""

import json
import subprocess
import sys
from contextlib import ExitStack

import av
import pytest

from aisle_bridge.lockstep.outcomes import EpisodeResult
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.project import DEMO_GRAPH
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph


@pytest.fixture(scope="module")
def stage(desk):
    return LoadedGraph(load(DEMO_GRAPH), desk)


@pytest.fixture(scope="module")
def first(stage):
    return run_on(stage, RunSettings())


def test_an_episode_ends_in_a_valid_result_for_its_goal(first):
    (result,) = map(EpisodeResult.model_validate, first["results"])
    assert (result.status, result.goal_id, result.seed) == ("success", "amoxicillin-0", 0)
    steps = round(first["sim_s"] * 100)
    rates = {"rgb_overhead": 30, "rgb_wrist": 30, "depth_overhead": 15, "seg_overhead": 15}
    # Each camera also gives a frame with the episode's first joint_state.
    assert first["frames"] == {port: 1 + steps * hz // 100 for port, hz in rates.items()}


def test_twenty_delay_schedules_give_one_digest(stage, first):
    assert {run_on(stage, RunSettings(), jitter)["digest"] for jitter in range(20)} == {first["digest"]}


def test_a_busy_machine_gives_the_same_digest(stage, first):
    with ExitStack() as hogs:
        for _ in range(4):
            hogs.callback(hogs.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"])).kill)
        assert run_on(stage, RunSettings())["digest"] == first["digest"]


def test_at_least_48_of_50_seeds_succeed(stage):
    summary = run_on(stage, RunSettings(episodes=50))
    assert summary["ok"] and summary["episodes"] == 50
    assert summary["successes"] >= 48


def test_an_episode_after_a_contact_heavy_one_equals_itself_in_a_new_process(stage, first, tmp_path):
    command = [sys.executable, "-m", "aisle_bridge.cli", "demo", "--seed", "1", "--json", "--out", tmp_path]
    fresh = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    # Seed 0 leaves a box that was squeezed and carried lying in the tray, with the fingers around it.
    assert run_on(stage, RunSettings())["successes"] == 1
    assert run_on(stage, RunSettings(seed=1))["digest"] == fresh["digest"] != first["digest"]
    assert fresh.keys() >= {"ok", "attesting", "turns", "sim_s", "wall_s", "frames", "episodes", "successes"}
    with av.open(tmp_path / "video.mp4") as video:
        frames = list(video.decode(video=0))
    assert len(frames) > 60 and (frames[0].width, frames[0].height) == (640 + 320, 480)
