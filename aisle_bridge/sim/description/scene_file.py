"""Reads a scene file, and the files that it names."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from aisle_bridge.errors import suggest
from aisle_bridge.files import CONFIG_DIR, FileError, Location, YamlFile
from aisle_bridge.sim.description.checks import Mistakes, misnomers, mistakes
from aisle_bridge.sim.description.randomize import realised
from aisle_bridge.sim.description.robot_file import GENESIS_ASSETS, locate, read_description
from aisle_bridge.sim.description.schema import EngineName, Object, SceneConfig
from aisle_bridge.sim.description.source import Description, RobotFileError, with_companions

__all__ = ["GENESIS_ASSETS", "Object", "SceneConfig", "SceneFile", "builtin_scenes"]


class SceneFile:
    """A checked scene, and where it came from. `n_envs`, `engine` and `substeps` replace the file's."""

    def __init__(
        self, path: Path, n_envs: int | None = None, *, engine: EngineName | None = None, substeps: int | None = None
    ) -> None:
        self.source = YamlFile(path)
        self.source.data = _extended(self.source)
        match self.source.data:
            case {"embodiment": str(name), "robot": dict(robot)} if "file" not in robot and name in builtin_scenes():
                raise self.error(("robot",), f"supply the robot's file: aisle scene --robot FILE --embodiment {name}")
        changes = {"n_envs": n_envs, "engine": engine, "substeps": substeps}
        given = {key: value for key, value in changes.items() if value}
        self.config = realised(self.source.parse(SceneConfig)).model_copy(update=given)
        self.refuse(mistakes(self.config))

    def error(self, at: Location, cause: str) -> FileError:
        return FileError([self.source.problem(at, "BAD_SCENE", cause)])

    def refuse(self, found: Mistakes) -> None:
        if problems := [self.source.problem(at, "BAD_SCENE", cause) for at, cause in found]:
            raise FileError(problems)

    @property
    def robot_path(self) -> Path:
        with self._blaming("robot", "file"):
            return locate(self.config.robot.file, self.source.path.parent)

    @cached_property
    def robot(self) -> Description:
        """The robot's file, which has every joint and link that the scene names."""
        robot = self.config.robot
        with self._blaming("robot", "file"):
            description = read_description(self.robot_path, robot.args, robot.fixed)
        self.refuse(misnomers(self.config, description))
        return description

    def mesh(self, name: str) -> Path:
        with self._blaming("objects", name, "mesh"):
            return locate(self.config.objects[name].mesh or "", self.source.path.parent).absolute()

    def assets(self) -> dict[str, Path]:
        """Reads and checks all the files that the scene names. The keys do not depend on where those lie."""
        groups = {"robot": self.robot.files} | {
            f"objects/{name}": list(with_companions(self.mesh(name)))
            for name, body in self.config.objects.items()
            if body.mesh
        }
        return {f"{group}/{index}": file for group, files in groups.items() for index, file in enumerate(files)}

    @contextmanager
    def _blaming(self, *at: str) -> Iterator[None]:
        try:
            yield
        except RobotFileError as error:
            raise self.error(at, str(error)) from None


def builtin_scenes() -> dict[str, Path]:
    return {path.stem: path for path in (CONFIG_DIR / "scenes").glob("*.yaml")}


def _extended(source: YamlFile) -> Any:
    if not isinstance(source.data, dict) or (name := source.data.get("extends")) is None:
        return source.data
    if not (path := builtin_scenes().get(str(name))):
        cause = f"'{name}' is no built-in scene; {suggest(name, builtin_scenes())}"
        raise FileError([source.problem(("extends",), "UNKNOWN_SCENE", cause)])
    base = _extended(YamlFile(path))
    if (file := base["robot"].get("file")) and not file.startswith(GENESIS_ASSETS):
        base["robot"]["file"] = str(path.parent / file)
    return _merged(base, source.data)


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(changes, dict):
        return changes
    removed = {key for key, value in changes.items() if value is None and key in base}
    merged = base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if key not in removed}
