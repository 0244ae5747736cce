"""A small project on disk, and the commands as a user runs them."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from typer.testing import CliRunner

from aisle_bridge.cli.main import app
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_on
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.writer import RecordingFile
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph

HERE = Path(__file__).parent
SMALL_CAMERAS = {"overhead": {"resolution": [64, 48]}, "wrist": {"resolution": [32, 24]}}
AISLE = [sys.executable, "-m", "aisle_bridge.cli"]


def project(folder, *, scene=None, graph=None, judge=True, **pilot):
    """Writes a graph in which a pilot steers through a relay, and a judge ends the episode after 0.3 s."""
    folder.mkdir(exist_ok=True)
    shutil.copy(HERE / "nodes.py", folder)
    (folder / "scene.yaml").write_text(json.dumps({"extends": "desk", "cameras": SMALL_CAMERAS} | (scene or {})))
    nodes = {
        "pilot": {
            "class": "nodes.py:Pilot",
            "params": pilot,
            "inputs": {"state": "bridge/joint_state", "done": "bridge/reset_done"},
            "outputs": ["wish", "note"],
        },
        "relay": {
            "class": "nodes.py:Relay",
            "inputs": {"wish": "pilot/wish", "note": "pilot/note"},
            "outputs": ["joint_cmd"],
        },
    }
    wired = {"joint_cmd": "relay/joint_cmd"}
    if judge:
        inputs = {"image": "bridge/rgb_overhead"}
        nodes["judge"] = {"class": "nodes.py:Judge", "verifier": True, "inputs": inputs, "outputs": ["episode_result"]}
        wired["episode_result"] = "judge/episode_result"
    content = {"scene": "scene.yaml", "episode_s": 0.5, "nodes": nodes, "bridge": {"inputs": wired}}
    (path := folder / "graph.yaml").write_text(json.dumps(content | (graph or {})))
    return path


def record(graph, name="run", *, jitter=None, scene=None, **settings):
    """Runs a graph into a folder beside it. Returns the summary and the recording."""
    loaded, out = LoadedGraph(load(graph), scene), run_folder(graph.parent / name, "")
    summary = run_on(loaded, RunSettings(out=out, **settings), jitter)
    if not scene:
        loaded.close()
    return summary, Recording(out)


def aisle(*arguments):
    """The JSON that a command prints. Its exit status must agree with it."""
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    answer = json.loads(done.stdout)
    assert done.exit_code == (0 if answer["ok"] else 1)
    return answer


def aisle_text(*arguments):
    return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False).output


def start(*arguments):
    return subprocess.Popen([*AISLE, *map(str, arguments), "--json"], stdout=subprocess.PIPE, text=True)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def forge(recording, path, change, manifest=None):
    """Writes a copy whose hash chain is in order, after `change(turn, marks by sender, state)` has had its way."""
    with closing(RecordingFile(path, manifest or recording.manifest)) as file:
        for turn in recording.turns():
            marks, state = {sender: turn.mark(sender) for sender in turn.senders}, turn.state.copy()
            change(turn.stamp.turn, marks, state)
            file.add(turn.stamp, state, turn.joints(len(recording.manifest.joints)), list(marks.values()))
        file.finish(recording.ending)
    return path


def nudge(marks, sender, port, index, by=0.01):
    def nudged(message):
        data = message.data.copy()
        data[index] += by
        return message._replace(data=data)

    mark = marks[sender]
    marks[sender] = mark._replace(messages=tuple(nudged(m) if m.port == port else m for m in mark.messages))
