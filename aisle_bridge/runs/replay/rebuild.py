"""Makes a recording's graph and scene again. Of the user's files, only the robot's and the meshes are needed."""

import hashlib
import json
import tempfile
from pathlib import Path

from aisle_bridge.errors import AisleError
from aisle_bridge.files import CONFIG_DIR, FileError
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.bridge_info import EnvHashMismatch
from aisle_bridge.runs.recording.manifest import Setup, changed
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.sim.description.scene_file import SceneFile
from aisle_bridge.sim.description.schema import EngineName
from aisle_bridge.sim.scene import Scene

_PACKAGE_CODE, _ASSETS = "aisle_bridge/", "assets/"
"""How the names of two kinds of parts of `env_hash` begin."""


def recorded_project(recording: Recording, scene: SceneFile | None = None) -> Project:
    """The run's graph with no class and no stack, so that nothing which the recording names can be run."""
    graph = recording.manifest.graph
    nodes = {
        name: node.model_copy(update={"participant": None, "stack": None, "placement": "external"})
        for name, node in graph.nodes.items()
    }
    scene = scene or _parse_scene(recording, None, None)
    return Project.of(scene.source, graph.model_copy(update={"nodes": nodes, "env_hash": None}), scene)


def recorded_scene(
    recording: Recording, scene_file: Path | None = None, n_envs: int | None = None, engine: EngineName | None = None
) -> SceneFile:
    """The run's scene, which never runs a xacro, or else the user's `scene_file` on the run's engine."""
    manifest = recording.manifest
    if scene_file:
        ran_on: EngineName = "mujoco" if manifest.scene.get("engine") == "mujoco" else "genesis"
        return SceneFile(scene_file, n_envs or manifest.n_envs, engine=engine or ran_on)
    for file in locate_scene_files(recording).values():
        if not Path(file).is_file():
            raise AisleError(f"the run's scene needs {file}; say where the scene is now with --scene FILE")
    return _parse_scene(recording, n_envs, engine)


def locate_scene_files(recording: Recording) -> dict[str, str]:
    """Where each file that the run's scene names is now."""
    return {name: str(place.find(recording.path.parent)) for name, place in recording.manifest.scene_files.items()}


def check_environment(recording: Recording, loaded: LoadedGraph, allow_changes: bool = False) -> list[str]:
    """What has changed since the run. Raises EnvHashMismatch if the user's scene or one of its files has."""
    then, now = recording.manifest.setup, Setup.of(loaded)
    code = changed(_parts(then, _PACKAGE_CODE), _parts(now, _PACKAGE_CODE))
    files, scene = edited_files(recording, loaded.scene), []
    if loaded.project.scene.source.path != recording.path and then.environment["scene"] != now.environment["scene"]:
        scene = ["scene"]
    # Other code may hash the same scene differently, and may bring other built-in robots.
    refused = [file for file in files if not Path(file).is_relative_to(CONFIG_DIR)] if code else scene + files
    if refused and not allow_changes:
        raise EnvHashMismatch(
            f"the run's env_hash was {then.env_hash}, and these have changed since: {', '.join(refused)}. "
            "To see whether that changes the run, replay it with --allow-changes"
        )
    return [*scene, *files, *["this package's code"] * bool(code), *then.version_changes(now)]


def edited_files(recording: Recording, scene: Scene) -> list[str]:
    """The robot's files and the meshes whose content is not what the run had."""
    then = set(_parts(recording.manifest.setup, _ASSETS).values())
    now = {str(file): hashlib.sha256(file.read_bytes()).hexdigest() for file in scene.physics.assets.values()}
    # Another release may number the files differently, or find more of them. Only an edit also loses an old content.
    return [file for file, content in now.items() if content not in then] if then - set(now.values()) else []


def _parts(setup: Setup, prefix: str) -> dict[str, str]:
    return {name: digest for name, digest in setup.environment.items() if name.startswith(prefix)}


def _parse_scene(recording: Recording, n_envs: int | None, engine: EngineName | None) -> SceneFile:
    with tempfile.TemporaryDirectory() as folder:
        text = json.dumps(recording.manifest.scene, ensure_ascii=False)
        (path := Path(folder) / "recorded-scene.json").write_text(text, "utf-8")
        try:
            moved, expansions = locate_scene_files(recording), recording.manifest.expansions
            scene = SceneFile(path, n_envs, engine=engine, moved=moved, expansions=expansions)
        except FileError as error:
            causes = "; ".join(problem.message for problem in error.problems)
            raise EnvHashMismatch(f"this release cannot build the run's scene: {causes}") from None
    scene.source.path = recording.path
    return scene
