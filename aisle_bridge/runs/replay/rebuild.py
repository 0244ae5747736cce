"""Makes a recording's graph and scene again. Of the user's files, only the robot's and the meshes are needed."""

import json
import tempfile
from pathlib import Path

from aisle_bridge.errors import AisleError
from aisle_bridge.files import FileError
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.bridge_info import EnvHashMismatch
from aisle_bridge.runs.recording.manifest import Setup, changed
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.description.scene_file import SceneFile

_NOT_REPLAYED = ("graph", "nodes/")
"""The parts of `env_hash` that a replay takes from the recording, or does not run."""


def recorded_project(recording: Recording, scene_file: Path | None = None) -> Project:
    """Every node is external and has no class, so that nothing which the file names can be imported."""
    graph = recording.manifest.graph
    nodes = {
        name: node.model_copy(update={"participant": None, "ros": None, "placement": "external"})
        for name, node in graph.nodes.items()
    }
    scene = SceneFile(scene_file, recording.manifest.n_envs) if scene_file else _recorded_scene(recording)
    return Project.of(scene.source, graph.model_copy(update={"nodes": nodes, "env_hash": None}), scene)


def project_to_build(recording: Recording, scene_file: Path | None = None) -> Project:
    """The same, once it is clear that the files which the recording names are there and are safe to load."""
    project = recorded_project(recording, scene_file)
    if not scene_file:
        for file in _scene_files(recording).values():
            if not Path(file).is_file():
                raise AisleError(f"the run's scene needs {file}; say where the scene is now with --scene FILE")
    return project


def check_environment(recording: Recording, stage: LoadedGraph, allow_changes: bool = False) -> list[str]:
    """What has changed since the run. Raises EnvHashMismatch if any of that is part of `env_hash`."""
    then, now = recording.manifest.setup, Setup.of(stage)
    assets = {f"assets/{name}": str(file) for name, file in stage.scene.physics.assets.items()}
    parts = [assets.get(part, part) for part in changed(_replayed(then), _replayed(now))]
    if parts and not allow_changes:
        raise EnvHashMismatch(
            f"the run's env_hash was {then.env_hash}, and these have changed since: {', '.join(parts)}. "
            "To see whether that changes the run, replay it with --allow-changes"
        )
    return [*parts, *then.version_changes(now)]


def _replayed(setup: Setup) -> dict[str, str]:
    return {name: digest for name, digest in setup.environment.items() if not name.startswith(_NOT_REPLAYED)}


def _recorded_scene(recording: Recording) -> SceneFile:
    with tempfile.TemporaryDirectory() as folder:
        text = json.dumps(recording.manifest.scene, ensure_ascii=False)
        (path := Path(folder) / "recorded-scene.json").write_text(text, "utf-8")
        try:
            scene = SceneFile(path, moved=_scene_files(recording), allow_xacro=False)
        except FileError as error:
            causes = "; ".join(problem.message for problem in error.problems)
            raise EnvHashMismatch(f"this release cannot build the run's scene: {causes}") from None
    scene.source.path = recording.path
    return scene


def _scene_files(recording: Recording) -> dict[str, str]:
    return {name: str(place.find(recording.path.parent)) for name, place in recording.manifest.scene_files.items()}
