"""Reads a scene file, and the files that it names."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from aisle_bridge.errors import suggest
from aisle_bridge.files import CONFIG_DIR, FileError, Location, YamlFile
from aisle_bridge.sim.description.checks import Mistakes, mistakes
from aisle_bridge.sim.description.draws import Draw, Place, read_draw, with_values, written_draws
from aisle_bridge.sim.description.file_checks import file_mistakes
from aisle_bridge.sim.description.parts import FilePart, assembled
from aisle_bridge.sim.description.randomize import realised
from aisle_bridge.sim.description.robot import Description, XacroExpansion
from aisle_bridge.sim.description.robot_file import GENESIS_ASSETS, locate, read_description, recorded_expansion
from aisle_bridge.sim.description.robot_schema import prefix_of
from aisle_bridge.sim.description.schema import EngineName, SceneConfig, place_of
from aisle_bridge.sim.description.source import RobotFileError, with_companions

__all__ = ["GENESIS_ASSETS", "SceneConfig", "SceneFile", "builtin_scenes"]


class SceneFile:
    """A checked scene, and where it came from. `n_envs`, `engine` and `substeps` replace the file's.

    For a scene from a recording, `moved` says where each file that it names is now, and `expansions` takes the
    place of its xacros, so that it runs no code.
    """

    def __init__(
        self,
        path: Path,
        n_envs: int | None = None,
        *,
        engine: EngineName | None = None,
        substeps: int | None = None,
        moved: Mapping[str, str] | None = None,
        expansions: Mapping[str, XacroExpansion] | None = None,
    ) -> None:
        self.source, self._moved, self._recorded = YamlFile(path), moved or {}, expansions
        self.source.data = _extended(self.source)
        match self.source.data:
            case {"embodiment": str(name), "robot": dict(robot)} if "file" not in robot and name in builtin_scenes():
                raise self.error(("robot",), f"supply the robot's file: aisle scene --robot FILE --embodiment {name}")
        changes = {"n_envs": n_envs, "engine": engine, "substeps": substeps}
        given: dict[str, Any] = {key: value for key, value in changes.items() if value}
        config = realised(self._parsed()).model_copy(update=given)
        if config.engine != "genesis":  # so that `--engine` works on every scene
            config = config.model_copy(update={"renderer": "fast", "backend": "cpu"})
        self.config = config
        self.refuse(mistakes(config))

    def error(self, at: Location, cause: str) -> FileError:
        return FileError([self.source.problem(at, "BAD_SCENE", cause)])

    def refuse(self, found: Mistakes) -> None:
        if problems := [self.source.problem(at, "BAD_SCENE", cause) for at, cause in found]:
            raise FileError(problems)

    def path_at(self, at: Place) -> Path:
        """The file that the scene names there."""
        name = self._named[at]
        with self.blaming(at):
            return locate(self._moved.get(name, name), self.source.path.parent)

    def named_files(self) -> dict[str, Path]:
        """Where each file is, by its name as the scene writes it. Those that Genesis ships are left out."""
        own = {at: name for at, name in self._named.items() if not name.startswith(GENESIS_ASSETS)}
        return {name: self.path_at(at).absolute() for at, name in own.items()}

    @cached_property
    def parts(self) -> list[FilePart]:
        """The robots' files and then the objects', which have every joint and link that the scene names."""
        parts = []
        for name, robot in self.config.all_robots.items():
            at, prefix = place_of(name), prefix_of(name)
            parts.append(
                FilePart(owner=at, at=at, description=self._read(at, robot.args, robot.fixed).prefixed(prefix))
            )
            for index, each in enumerate(robot.attach):
                found = self._read(where := (*at, "attach", index), each.args, True).prefixed(prefix + each.prefix)
                parts.append(FilePart(owner=at, at=where, description=found, attachment=each, carrier=prefix + each.to))
        for name, body in self.config.objects.items():
            if body.file:
                found = self._read(at := ("objects", name), body.args, body.fixed).prefixed(f"{name}_")
                parts.append(FilePart(owner=at, at=at, description=found))
        self.refuse(file_mistakes(self.config, parts))
        return parts

    @cached_property
    def robots(self) -> dict[str, Description]:
        """Each robot with its attachments, by name."""
        names = self.config.all_robots
        return {name: assembled([part for part in self.parts if part.owner == place_of(name)]) for name in names}

    @property
    def robot(self) -> Description:
        """The first of them."""
        return next(iter(self.robots.values()))

    @property
    def ignored(self) -> list[str]:
        """A sentence for each thing in those files that the simulation leaves out, or reads other than as written."""
        notes = (
            f"{each.description.files[0].name}: {note}" for each in self.parts for note in each.description.ignored
        )
        return list(dict.fromkeys(notes))

    def assets(self) -> dict[str, Path]:
        """Reads and checks all the files that the scene names. The keys do not depend on where those lie."""
        groups = {at[:2]: list(with_companions(self.path_at(at).absolute())) for at in self._named if at[-1] != "file"}
        groups = {part.at: part.description.files for part in self.parts} | groups
        return {_key((*at, index)): file for at, files in groups.items() for index, file in enumerate(files)}

    def expansions(self) -> dict[str, XacroExpansion]:
        """What each xacro of the scene gave."""
        return {_key(part.at): found for part in self.parts if (found := part.description.expansion)}

    @contextmanager
    def blaming(self, at: Location) -> Iterator[None]:
        try:
            yield
        except RobotFileError as error:
            raise self.error(at, str(error)) from None

    @cached_property
    def _named(self) -> dict[Place, str]:
        return self.config.named_files

    def _read(self, section: Place, args: Mapping[str, str], fixed: bool) -> Description:
        path = self.path_at(at := (*section, "file"))
        with self.blaming(at):
            if self._recorded is None:
                return read_description(path, args, fixed)
            return read_description(path, args, fixed, partial(recorded_expansion, self._recorded.get(_key(section))))

    def _parsed(self) -> SceneConfig:
        draws: dict[Place, Draw] = {}
        for at, written in written_draws(self.source.data):
            try:
                draws[at] = read_draw(at, written)
            except ValueError as error:
                raise self.error(at, str(error)) from None
        # The schema's bounds are intervals, so the two ends of each distribution show whether it keeps within them.
        for end in (min, max) if draws else ():
            self._validated({at: _outermost(end, draw.extremes) for at, draw in draws.items()})
        return self._validated({at: draw.typical for at, draw in draws.items()}).with_draws(draws)

    def _validated(self, values: Mapping[Place, Any]) -> SceneConfig:
        try:
            return SceneConfig.model_validate(with_values(self.source.data, values) if values else self.source.data)
        except ValidationError as error:
            raise FileError(self.source.problems(error)) from None


def builtin_scenes() -> dict[str, Path]:
    return {path.stem: path for path in (CONFIG_DIR / "scenes").glob("*.yaml")}


def _key(at: Place) -> str:
    return "/".join(map(str, at))


def _outermost(end: Any, values: list[Any]) -> Any:
    return [end(column) for column in zip(*values, strict=True)] if isinstance(values[0], list) else end(values)


def _extended(source: YamlFile) -> Any:
    if not isinstance(source.data, dict) or (name := source.data.get("extends")) is None:
        return source.data
    if not (path := builtin_scenes().get(str(name))):
        cause = f"'{name}' is no built-in scene; {suggest(name, builtin_scenes())}"
        raise FileError([source.problem(("extends",), "UNKNOWN_SCENE", cause)])
    base = _extended(YamlFile(path))
    for section in (base["robot"], *base.get("objects", {}).values()):
        if (file := section.get("file")) and not file.startswith(GENESIS_ASSETS):
            section["file"] = str(path.parent / file)
    return _merged(base, source.data)


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(base, dict) or not isinstance(changes, dict) or next(written_draws(base), (True,))[0] == ():
        return changes
    removed = {key for key, value in changes.items() if value is None and key in base}
    merged = base | {key: _merged(base.get(key), value) for key, value in changes.items()}
    return {key: value for key, value in merged.items() if key not in removed}
