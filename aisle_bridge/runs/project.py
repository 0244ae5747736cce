"""A graph file with its scene and its classes, checked before anything is built."""

import copy
import glob
import importlib
import importlib.util
import inspect
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationError, create_model

from aisle_bridge.errors import AisleError, encodable, suggest
from aisle_bridge.files import CONFIG_DIR, Config, FileError, Problem, YamlFile
from aisle_bridge.lockstep.contract import RESET, RESET_DONE
from aisle_bridge.lockstep.episodes import with_episodes
from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.lockstep.participant import Participant
from aisle_bridge.lockstep.plan import Plan
from aisle_bridge.lockstep.rules import violations
from aisle_bridge.lockstep.stack_wiring import with_stack_wired
from aisle_bridge.runs.settings import with_setting
from aisle_bridge.runs.user_code import UserCode
from aisle_bridge.sim.description.scene_file import SceneFile, builtin_scenes
from aisle_bridge.sim.description.schema import EngineName
from aisle_bridge.sim.ports import contract_of

DEMO_GRAPH = CONFIG_DIR / "graphs" / "demo.yaml"
CALLER = "caller"
ENGINES: tuple[EngineName, ...] = ("genesis", "mujoco")
_HOOKS = frozenset({"start", "message", "turn", "stop"})


class Project:
    """A checked graph and scene. A node's code is imported only by `check_classes` and `create`."""

    def __init__(
        self, path: Path, *, engine: EngineName | None = None, substeps: int | None = None, settings: Sequence[str] = ()
    ) -> None:
        """`engine` and `substeps` replace those of the scene file. `settings` are as `--set` takes them."""
        source = YamlFile(path)
        _check_engine(engine)
        graph = source.parse(Graph)
        for setting in settings:
            source.data = with_setting(source.data, graph, setting)
        graph = source.parse(Graph) if settings else graph
        self._refuse(_file_problems(source, graph))
        if not (scene := _find_scene(graph.scene, path.parent)).is_file():
            raise FileError([source.problem(("scene",), "UNKNOWN_SCENE", _no_scene(scene))])
        self._check(source, graph, SceneFile(scene, graph.n_envs, engine=engine, substeps=substeps))

    @classmethod
    def driven(
        cls,
        scene: str | Path,
        observe: Iterable[str] | None = None,
        n_envs: int | None = None,
        *,
        engine: EngineName | None = None,
        only_if_asked: tuple[str, ...] = (),
        **bridge: Any,
    ) -> Self:
        """The graph of a scene, by name or path, whose one node is a caller that holds every command and the reset.

        The caller gets the ports in `observe`, or else every one that is neither a camera's nor the oracle's,
        and whose name does not end in one of `only_if_asked`.
        """
        _check_engine(engine)
        if not (path := _find_scene(str(scene), Path())).is_file():
            raise AisleError(_no_scene(path))
        file = SceneFile(path, n_envs, engine=engine)
        contract = contract_of(file.config)
        if observe is None:
            observe = [name for name, port in contract.ports.items() if not port.camera and not port.oracle]
            observe = [name for name in observe if name in file.config.sensors or not name.endswith(only_if_asked)]
        inputs = {name: f"{BRIDGE}/{name}" for name in (*observe, RESET_DONE)}
        rungs = {contract.ports[name].rung for name in inputs if name in contract.ports}
        outputs = [*contract.commands, RESET]
        graph = {
            "scene": str(path),
            "perception": "L1" if "L1" in rungs else "L0",
            "nodes": {CALLER: {"placement": "service", "inputs": inputs, "outputs": outputs}},
            "bridge": {"inputs": {name: f"{CALLER}/{name}" for name in outputs}, "batched": contract.n_envs > 1}
            | bridge,
        }
        return cls.of(file.source, Graph.model_validate(graph), file)

    @classmethod
    def of(cls, source: YamlFile, graph: Graph, scene: SceneFile) -> Self:
        """For a graph that was made in code. Mistakes are reported in `source`, and classes are found beside it."""
        project = cls.__new__(cls)
        project._check(source, graph, scene)
        return project

    def _check(self, source: YamlFile, graph: Graph, scene: SceneFile) -> None:
        self.source, self.scene = source, scene
        contract = contract_of(scene.config)
        graph = with_stack_wired(graph, contract)
        self._refuse(source.problem(*violation) for violation in violations(graph, contract))
        self.plan = Plan(with_episodes(graph))
        self.graph = self.plan.graph
        ports = contract.ports
        self.camera_ports = [name for name in self.plan.outputs[BRIDGE] if name in ports and ports[name].camera]
        """Those that a node consumes."""
        self.stack = next((node.stack for node in self.graph.nodes.values() if node.stack), None)
        named = {name: (node.participant or "").rpartition(":")[0] for name, node in self.graph.nodes.items()}
        scripts = [self.class_file(name) for name, where in named.items() if where.endswith(".py")]
        packages = [where.partition(".")[0] for where in named.values() if where and not where.endswith(".py")]
        self.code = UserCode([script for script in scripts if script], packages)
        self._created: set[str] = set()

    def check_classes(self, names: Iterable[str]) -> None:
        """Imports these nodes' classes, and raises FileError for all that do not fit the graph."""
        self._refuse(
            problem for name in names if not self.graph.nodes[name].stack for problem in self._class_problems(name)
        )

    def begin_run(self) -> None:
        """After an earlier run, drops the nodes' modules, so that no global or class attribute lives on."""
        if self._created:
            self._created.clear()
            self.code.renew()

    def create(self, name: str) -> Participant:
        """A new instance of a node's class. Making a node for the second time begins another run."""
        if name in self._created:
            self.begin_run()
        self._created.add(name)
        self.code.activate()
        cls = self._import(name)
        return cls(**self._arguments(name, cls))

    def class_file(self, name: str) -> Path | None:
        """Where a node's class is written, if it has one that can be found."""
        where = (self.graph.nodes[name].participant or "").rpartition(":")[0]
        if where.endswith(".py"):
            file = self.source.path.parent / where
            return file.resolve() if file.is_file() else None
        with self.code.active():
            spec = importlib.util.find_spec(where) if where else None
        return Path(spec.origin) if spec and spec.origin else None

    def _class_problems(self, name: str) -> Iterator[Problem]:
        at = ("nodes", name)
        try:
            with self.code.active():
                cls = self._import(name)
                self._arguments(name, cls)
        except (Exception, SystemExit) as error:
            if isinstance(error, ValidationError):
                yield from self.source.problems(error, (*at, "params"))
            else:
                cause = str(error) if isinstance(error, AisleError) else f"{type(error).__name__}: {error}"
                cause += "; save the file as UTF-8" * (isinstance(error, SyntaxError) and "utf-8" in cause.lower())
                yield self.source.problem((*at, "class"), "BAD_CLASS", encodable(cause))
            return
        if cls.on_message is Participant.on_message:
            for wire in self.plan.wires[name]:
                if wire.name in _HOOKS:
                    cause = f"on_{wire.name} is not an input handler, so give this input another name"
                    yield self.source.problem((*at, "inputs", wire.name), "RESERVED_NAME", cause)
                elif not callable(getattr(cls, f"on_{wire.name}", None)):
                    cause = f"{cls.__name__} needs a method on_{wire.name}(self, message)"
                    yield self.source.problem((*at, "inputs", wire.name), "NO_HANDLER", cause)

    def _import(self, name: str) -> type[Participant]:
        where, _, attribute = (self.graph.nodes[name].participant or "").rpartition(":")
        if not where:
            raise AisleError("write a class as file.py:Class or module:Class")
        if not where.endswith(".py"):
            module = importlib.import_module(where)
        elif file := self.class_file(name):
            module = self.code.import_file(file)
        else:
            raise AisleError(f"there is no file {self.source.path.parent / where}")
        classes = {
            key: value
            for key, value in vars(module).items()
            if isinstance(value, type) and issubclass(value, Participant) and value is not Participant
        }
        if attribute not in classes:
            raise AisleError(
                f"{where} has no subclass of Participant named '{attribute}'; {suggest(attribute, classes)}"
            )
        return classes[attribute]

    def _arguments(self, name: str, cls: type[Participant]) -> dict[str, Any]:
        """The node's params, converted to the types of its constructor. Raises ValidationError."""
        given = copy.deepcopy(self.graph.nodes[name].params)  # a node may change what it is given
        parameters = inspect.signature(cls, eval_str=True).parameters.values()
        types: dict[str, Any] = {}
        for parameter in parameters:
            if parameter.kind is parameter.VAR_KEYWORD:
                types = dict.fromkeys(given, (Any, ...)) | types
            elif parameter.kind is not parameter.VAR_POSITIONAL:
                kind = Any if parameter.annotation is parameter.empty else parameter.annotation
                types[parameter.name] = (kind, ... if parameter.default is parameter.empty else None)
        checked = create_model(cls.__name__, __base__=_Params, **types).model_validate(given)
        return {key: getattr(checked, key) for key in given}

    @staticmethod
    def _refuse(problems: Iterable[Problem]) -> None:
        if found := list(problems):
            raise FileError(found)


class _Params(
    Config,
    validate_default=False,
    arbitrary_types_allowed=True,
    protected_namespaces=(),
    use_attribute_docstrings=False,
):
    pass


def graph_path(name: str) -> Path:
    """A graph file or, where there is no such file, the built-in graph of that name."""
    path, builtin = Path(name).expanduser(), DEMO_GRAPH.with_name(f"{Path(name).name}.yaml")
    return builtin if name == builtin.stem and builtin.is_file() and not path.is_file() else path


def _file_problems(source: YamlFile, graph: Graph) -> Iterator[Problem]:
    """Mistakes that stop a graph from running, but do not stop its recording from being replayed."""
    for name, node in graph.nodes.items():
        if node.ros is not None:
            cause = f"`ros` is gone: give {name} only `stack: ros2 run PACKAGE EXECUTABLE` (docs/guides/ros-stack.md)"
            yield source.problem(("nodes", name, "ros"), "NODE_KIND", cause)
        for index, pattern in enumerate(node.files):
            if not glob.glob(str(Path(pattern).expanduser()), root_dir=source.path.parent, recursive=True):  # noqa: PTH207
                yield source.problem(("nodes", name, "files", index), "NO_FILE", f"no file matches '{pattern}'")
        for port, edge in node.inputs.items():
            if edge.delay_s and not node.participant and node.placement != "service":
                cause = f"{name} has no class to hold {port} back for it; delay the bridge's input instead"
                yield source.problem(("nodes", name, "inputs", port), "BAD_DELAY", cause)


def _check_engine(engine: str | None) -> None:
    if engine is not None and engine not in ENGINES:
        raise AisleError(f"there is no engine '{engine}'; {suggest(engine, ENGINES)}")


def _find_scene(name: str, folder: Path) -> Path:
    return builtin_scenes().get(name) or folder / Path(name).expanduser()


def _no_scene(path: Path) -> str:
    return f"there is no scene file {path}; the built-in scenes are: {', '.join(sorted(builtin_scenes()))}"


def graph_title(file: Path) -> str:
    """The file's name, or its folder's if it is just `graph`, as in most projects."""
    return (file.stem == "graph" and file.resolve().parent.name) or file.stem
