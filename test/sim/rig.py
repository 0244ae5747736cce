"""Small files for the scene tests, and a node that plays a script."""

import json
from collections import defaultdict
from contextlib import closing
from textwrap import dedent

import trimesh
from doubles import KinematicPhysics

from aisle_bridge.lockstep import Participant
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.embedded import load, run_session
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.scene import Scene

INERTIA = '<inertial><mass value="0.5"/><inertia ixx="1e-3" iyy="1e-3" izz="1e-3" ixy="0" ixz="0" iyz="0"/></inertial>'
LIMIT = '<limit lower="-1" upper="1" effort="50" velocity="5"/>'


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(dedent(text).lstrip(), encoding="utf-8")
    return path


def scene_file(folder, text):
    return SceneFile(write(folder / "scene.yaml", text))


def built(folder, text):
    return closing(Scene(scene_file(folder, text)))


def block(path, extents=(0.1, 0.1, 0.2)):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(extents).export(path)
    return path


def link(name, mesh=None):
    shape = f'<mesh filename="{mesh}"/>' if mesh else '<box size="0.1 0.1 0.1"/>'
    parts = "".join(f"<{part}><geometry>{shape}</geometry></{part}>" for part in ("visual", "collision"))
    return f'<link name="{name}">{INERTIA}{parts}</link>'


def joint(name, parent, child, kind="revolute", more=LIMIT, xyz="0 0 0.25"):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}"/><axis xyz="0 1 0"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{more}</joint>'


def urdf(path, *parts):
    return write(path, f'<robot name="r" xmlns:xacro="http://www.ros.org/wiki/xacro">{"".join(parts)}</robot>')


def pendulum(path, mesh=None):
    return urdf(path, link("base", mesh), link("arm"), joint("elbow", "base", "arm"))


def info_of(scene, name="desk", observe=None):
    return json.loads(LoadedGraph(Project.driven(name, observe), scene).info)


def on_double(project):
    return closing(LoadedGraph(project, Scene(project.scene, KinematicPhysics)))


class Script(Participant):
    """Sends `commands[turn]`, a list of (port, values)."""

    def __init__(self, commands: dict[int, list]):
        self.commands, self.turn = commands, 0

    def on_message(self, name, message):
        pass

    def on_turn(self):
        for port, values in self.commands.get(self.turn, ()):
            self.send(port, values)
        self.turn += 1


def play(folder, scene, name, observe, commands=None, seconds=1.0, episodes=1, jitter=None, perception="L0"):
    """Runs a Script on a built scene, and returns the run's summary and what the script heard."""
    ports = list(scene.contract.commands)
    node = {"class": f"{__name__}:Script", "params": {"commands": commands or {}}, "outputs": ports}
    graph = {
        "scene": name,
        "perception": perception,
        "episode_s": seconds,
        "nodes": {"script": node | {"inputs": {port: f"bridge/{port}" for port in observe}}},
        "bridge": {"inputs": {port: f"script/{port}" for port in ports}},
    }
    project = load(write(folder / "graph.yaml", json.dumps(graph)))
    session, heard = Session(LoadedGraph(project, scene), RunSettings(episodes=episodes), jitter), defaultdict(list)
    session.forward(["bridge"], lambda mark: [heard[message.port].append(message) for message in mark.messages])
    summary = run_session(session)
    assert summary["ok"], summary
    return summary, heard
