"""--set, --from, delayed inputs, --watch, and the reader of arrays."""

import json
import signal

import numpy as np
import pytest

from aisle_bridge.runs.embedded import run_graph
from aisle_bridge.runs.recording.arrays import read_episodes
from aisle_bridge.runs.recording.reader import Recording
from runs.rig import aisle, project, record, start, wait_until
from runs.study import study

pytestmark = pytest.mark.usefixtures("kinematic")


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("arm.gian=2", "did you mean 'gain'"),
        ("amr.gain=2", "did you mean 'arm'"),
        ("arm.gain=fast", "valid number"),
        ("gain=2", "NODE.PARAM=VALUE"),
        ("arm.queue=[1,", "read as YAML"),
        ("bridge.joint_cmd.delay_s=-1", "greater than or equal to 0"),
        ("bridge.episode_result.delay_s=1", "cannot be delayed"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, setting, cause):
    assert cause in aisle("check", study(tmp_path), "--set", setting)["error"]["message"]


def test_a_setting_gives_the_run_of_a_graph_that_has_it(tmp_path):
    written = run_graph(study(tmp_path / "a", params={"gain": 0.5}))["digest"]
    graph = study(tmp_path / "b")
    assert aisle("run", graph, "--set", "arm.gain=0.5", "--out", tmp_path / "run")["digest"] == written
    assert run_graph(graph)["digest"] != written


def test_a_run_from_a_recording_follows_it_to_the_bit_and_then_hands_over(tmp_path):
    graph = study(tmp_path, act="self.targets[0] = self.gain * (count := getattr(self, 'n', 0) + 1); self.n = count")
    aisle("run", graph, "--seed", 4, "--out", first := tmp_path / "first")
    second = tmp_path / "second"
    later = "run", graph, "--from", first, "--at", 0.1, "--out"
    assert aisle(*later, tmp_path / "same")["digest"] == Recording(first).ending.digest
    assert aisle(*later, second, "--set", "arm.gain=-1")["from"]["disagreed_s"] == 0.01
    ((a,), (b,)) = (read_episodes(run) for run in (first, second))
    assert b.seed == 4 and b["joint_cmd"].data[:, 0].tolist()[7:11] == [8, 9, -10, -11]
    assert a["joint_state"].data[:10].tobytes() == b["joint_state"].data[:10].tobytes()
    assert aisle("replay", second)["ok"]
    assert "lasts 0.21 s" in aisle("run", graph, "--from", first, "--at", 3)["error"]["message"]


@pytest.mark.parametrize("where", ["arm.joint_state", "bridge.joint_cmd"])
def test_a_delay_shifts_a_controller_by_that_much_simulated_time_in_each_episode(tmp_path, where):
    graph = study(tmp_path, "self.targets[0] = 1", judge=None)

    def run(name, *options):
        summary = aisle("run", graph, "--episodes", 2, "--out", tmp_path / name, *options)
        return summary["digest"], [each["joint_state"].data[:, 0] for each in read_episodes(tmp_path / name)]

    (_, (prompt, _)), (digest, delayed) = run("prompt"), run("late", *(late := ("--set", f"{where}.delay_s=0.05")))
    for angles in delayed:
        assert not angles[:6].any() and angles[5:].tolist() == prompt[:-5].tolist()
    assert run("jittered", *late, "--jitter", 1)[0] == digest
    assert aisle("replay", tmp_path / "late")["ok"]


def test_the_reader_gives_each_episode_its_own_rows(tmp_path):
    graph = project(tmp_path, graph={"n_envs": 2}, judge=False)
    episodes = list(read_episodes(record(graph, episodes=2)[1].path))
    assert [(each.env_id, each.seed, each.status) for each in episodes] == [(n % 2, n, "unjudged") for n in range(4)]
    for each in episodes:
        assert each["joint_state"].data.shape == (50, 9)
        assert each["joint_state"].time == pytest.approx(np.arange(1, 51) / 100)
        assert (each["joint_cmd"].data == each["pilot/wish"].data).all()
        assert [meta["seed"] for meta in each["reset_done"].meta] == [each.seed]
    with pytest.raises(KeyError, match="did you mean 'joint_state'"):
        episodes[0]["joint_states"]


def test_the_reader_splits_batched_rows_and_gives_images_only_if_they_were_kept(tmp_path):
    act = "return self.send('joint_cmd', self.targets + np.arange(2)[:, None], env_id=-1)"
    graph = study(tmp_path / "batched", judge=None, act=act, n_envs=2)
    content = json.loads(graph.read_text())
    graph.write_text(json.dumps(content | {"bridge": content["bridge"] | {"batched": True}}))
    a, b = read_episodes(record(graph)[1].path)
    assert (b["joint_cmd"].data - a["joint_cmd"].data) == pytest.approx(np.ones((40, 9)))

    graph = project(tmp_path)
    (episode,) = read_episodes(record(graph, "full", full_images=True)[1].path, ["rgb_overhead", "joint_state"])
    assert episode["rgb_overhead"].data.shape[1:] == (48, 64, 3)
    assert episode["rgb_overhead"].time[0] == episode["joint_state"].time[0]
    with pytest.raises(KeyError, match="--full-images"):
        read_episodes(record(graph, "hashed")[1].path, ["rgb_overhead"])


def test_watch_runs_the_new_code_survives_a_mistake_and_drops_a_run_that_is_out_of_date(tmp_path):
    def save(text):
        (tmp_path / "goal.py").write_text(text)

    def answer():
        return json.loads(watching.stdout.readline())

    graph = study(
        tmp_path,
        "self.targets[0] = goal.ANGLE",
        "goal.JUDGED and self.verdict(True, angle=angle)",
        top="import goal",
        episode_s=10**6,
    )
    with start("run", graph, "--watch", "--out", tmp_path / "out") as watching:
        try:
            assert "No module named 'goal'" in answer()["error"]["message"]
            save("ANGLE, JUDGED = 1, True")
            assert round(answer()["results"][0]["metrics"]["angle"]) == 1
            save("ANGLE, JUDGED = 1 +")
            assert "SyntaxError" in answer()["error"]["message"]
            save("ANGLE, JUDGED = 1, False")
            wait_until((tmp_path / "out/run-2/run.mcap").exists)
            save("ANGLE, JUDGED = 2, True")
            assert round(answer()["results"][0]["metrics"]["angle"]) == 2
        finally:
            watching.send_signal(signal.SIGTERM)
    assert (watching.returncode, Recording(tmp_path / "out/run-2").status) == (0, "interrupted")
