"""`aisle export --format lerobot`. LeRobot needs its own torch, so only LEROBOT_PYTHON loads a dataset with it."""

import json
import os
import subprocess

import av
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from aisle_bridge.runs.export import lerobot_files, statistics
from runs.cart import WALL_X, cart_project, cart_x, die_color
from runs.rig import aisle, record

CAMERA = "observation.images.top"
LOAD = """
import json, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
dataset = LeRobotDataset("local/cart", root=sys.argv[1])
frame = dataset[len(dataset) - 1]
print(json.dumps({key: value if key == "task" else value.tolist() for key, value in frame.items()}))
"""


def episodes_of(root):
    """Each episode's row, its columns as arrays and its images, found as the dataset's metadata says."""
    info = json.loads((root / "meta/info.json").read_text())
    for row in pa.concat_tables(map(parquet.read_table, sorted(root.glob("meta/episodes/*/*")))).to_pylist():

        def place(part, row=row):
            return {key: row[f"{part}/{key}"] for key in ("chunk_index", "file_index")}

        own = [("index", ">=", row["dataset_from_index"]), ("index", "<", row["dataset_to_index"])]
        table = parquet.read_table(root / info["data_path"].format(**place("data")), filters=own)
        start, end = (row[f"videos/{CAMERA}/{side}_timestamp"] - 1e-4 for side in ("from", "to"))
        with av.open(root / info["video_path"].format(video_key=CAMERA, **place(f"videos/{CAMERA}"))) as video:
            images = [frame.to_ndarray(format="rgb24") for frame in video.decode() if start < frame.time < end]
        yield row, {key: np.array(values) for key, values in table.to_pydict().items()}, images


@pytest.mark.parametrize("n_envs", [1, 3], ids=["one env", "three envs"])
def test_states_actions_readings_and_images_of_a_frame_belong_together(tmp_path, monkeypatch, n_envs):
    monkeypatch.setattr(lerobot_files, "FRAMES_PER_FILE", 30)
    monkeypatch.setattr(lerobot_files, "FRAMES_PER_GROUP", 8)
    _, run = record(cart_project(tmp_path, n_envs=n_envs), seed=1, episodes=6 // n_envs)
    done = aisle("export", run.path, "--format", "lerobot", "--out", root := tmp_path / "dataset")
    assert (done["episodes"], done["frames"], done["fps"]) == (6, 6 * 21, 25)
    assert len(list(root.glob("data/*/*"))) == 3

    states = []
    for (row, columns, images), episode in zip(episodes_of(root), run.episodes, strict=True):
        time, x, speed = columns["timestamp"], columns["observation.state"], -0.5 if episode.seed == 3 else 0.5
        assert (row["seed"], row["tasks"]) == (episode.seed, [f"<i>Drive</i> on seed {episode.seed}"])
        assert time == pytest.approx(np.arange(21) / 25)
        assert columns["action"] == pytest.approx(speed * time, abs=1e-6)
        assert x[-1] == pytest.approx(episode.metrics["x_m"])
        assert [cart_x(image) for image in images] == pytest.approx(x, abs=0.025)
        assert die_color(images[0]) == episode.drawn["objects.die.color"]
        assert columns["observation.scan"][:, 2] == pytest.approx(WALL_X - x, abs=0.03)
        assert columns["observation.joint_velocity"][[0, -1]] == pytest.approx([0, speed], abs=0.01)
        assert "observation.environment_state" not in columns  # which only the judge read
        assert columns["next.done"].tolist() == [False] * 20 + [True]
        assert columns["next.success"].sum() == (episode.seed != 3)
        states += x.tolist()
    found = json.loads((root / "meta/stats.json").read_text())["observation.state"]
    assert [found[key][0] for key in ("mean", "std", "q90", "count")] == pytest.approx(
        [np.mean(states), np.std(states), np.quantile(states, 0.9), len(states)]
    )


def test_a_campaign_gives_its_successes_once_it_keeps_them(tmp_path):
    def export(keep):
        options = "--seeds", "2-4", "--workers", 1, "--recheck", 0, "--keep", keep, "--out", tmp_path / keep
        aisle("campaign", cart_project(tmp_path), *options)
        return aisle("export", tmp_path / keep, "--format", "lerobot", "--successes", "--task", "Go", "--out", root)

    root = tmp_path / "dataset"
    assert "--keep all" in export("failures")["error"]["message"]
    assert export("all")["ok"]
    assert [(row["seed"], row["tasks"]) for row, _, _ in episodes_of(root)] == [(2, ["Go"]), (4, ["Go"])]
    assert "is not empty" in aisle("export", tmp_path / "all", "--format", "lerobot", "--out", root)["error"]["message"]


@pytest.mark.parametrize(("option", "cause"), [("--successes", "no episode succeeded"), ("--fps=101", "100 steps")])
def test_a_refused_export_leaves_nothing(tmp_path, option, cause):
    _, run = record(cart_project(tmp_path), seed=3)
    assert (
        cause in aisle("export", run.path, "--format", "lerobot", option, "--out", tmp_path / "a")["error"]["message"]
    )
    assert not any((tmp_path / "a").iterdir())


@pytest.mark.skipif("LEROBOT_PYTHON" not in os.environ, reason="set LEROBOT_PYTHON to a Python with lerobot[dataset]")
def test_lerobot_itself_loads_the_dataset(tmp_path, monkeypatch):
    monkeypatch.setattr(lerobot_files, "FRAMES_PER_FILE", 30)
    _, run = record(cart_project(tmp_path), episodes=4)
    aisle("export", run.path, "--format", "lerobot", "--out", tmp_path / "dataset")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path)}
    frame = json.loads(
        subprocess.check_output([offline["LEROBOT_PYTHON"], "-c", LOAD, tmp_path / "dataset"], env=offline)
    )
    assert (frame["task"], frame["episode_index"]) == ("<i>Drive</i> on seed 3", 3)
    assert frame["action"] == pytest.approx(-0.4)
    assert cart_x(np.moveaxis(frame[CAMERA], 0, -1) * 255) == pytest.approx(frame["observation.state"], abs=0.025)


@given(st.lists(st.integers(1, 20_000), min_size=1, max_size=5), st.sampled_from([0, 1e4]))
def test_running_statistics_are_those_of_all_rows(sizes, offset):
    rng, running = np.random.default_rng(0), statistics.RunningStatistics(2)
    batches = [offset + index + rng.random((size, 2)) for index, size in enumerate(sizes)]
    for batch in batches:
        running.add(batch)
    rows, found = np.concatenate(batches), running.summary()
    for name in ("min", "max", "mean", "std"):
        assert found[name] == pytest.approx(getattr(rows, name)(axis=0), rel=1e-9)
    for name, share in statistics.QUANTILES.items():
        assert (rows < found[name]).mean(axis=0) == pytest.approx([share] * 2, abs=0.02 + 1 / len(rows))
