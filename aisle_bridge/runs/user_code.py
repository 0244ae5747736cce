"""Imports the code of one project apart from every other's, and afresh for each run.

Each source file is read once. The same bytes are hashed and compiled, so the code that ran is the code that was
hashed. Installed libraries are imported as usual, and stay.
"""

import ast
import importlib
import importlib.util
import os
import sys
import sysconfig
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any

_SYSTEM_FOLDERS = (f"{sysconfig.get_path('stdlib')}/", "/dev/", "/etc/", "/proc/", "/sys/", "/usr/lib/", "/usr/share/")
_NEVER_RELOADED = frozenset({"__main__", __name__.partition(".")[0]})
_WRITING = os.O_WRONLY | os.O_RDWR

_lock = threading.RLock()
_active: "UserCode | None" = None


def is_installed(path: str) -> bool:
    """Whether a file belongs to the system, to Python or to an installed library."""
    return path.startswith(_SYSTEM_FOLDERS) or "/site-packages/" in path or "/dist-packages/" in path


@dataclass
class RunImports:
    """The copy of a project's modules that one run has, and the files that the run has used."""

    modules: dict[str, ModuleType] = field(default_factory=dict)
    """Filled while they are out of `sys.modules`."""
    imported: set[Path] = field(default_factory=set)
    read: set[Path] = field(default_factory=set)
    written: set[Path] = field(default_factory=set)
    since_ns: int = field(default_factory=time.time_ns)


class UserCode:
    """`scripts` are the files, and `packages` the top-level modules, that a graph names as its nodes' classes.

    The project's modules are in `sys.modules` only while it is active. One project is active at a time.
    """

    def __init__(self, scripts: Sequence[Path], packages: Sequence[str]) -> None:
        self._scripts, self._packages = scripts, frozenset(packages) - _NEVER_RELOADED
        self._folders = list(dict.fromkeys(str(script.parent) for script in scripts))
        self._sources: dict[Path, bytes] = {}
        self._compiled: dict[str, CodeType] = {}
        self._syntax: dict[Path, ast.AST] = {}
        self._imported_names: dict[Path, list[str]] = {}
        self._own: set[str] = set()
        """The top-level names of the modules that it has imported."""
        self._reloadable: set[str] = set()
        """The full names of those modules. A package with native code is left out: it cannot be loaded twice."""
        self._native: set[str] = set()
        self._hidden: dict[str, ModuleType] = {}
        self._added_folders: list[str] = []
        self.run = RunImports()

    def source(self, file: Path) -> bytes:
        if file not in self._sources:
            self._sources[file] = file.read_bytes()
        return self._sources[file]

    def syntax(self, file: Path) -> ast.AST:
        if file not in self._syntax:
            try:
                self._syntax[file] = ast.parse(self.source(file))
            except SyntaxError:  # whoever imports it will say so
                self._syntax[file] = ast.parse("")
        return self._syntax[file]

    def imported_names(self, file: Path) -> list[str]:
        """The top-level modules that a file's import statements name."""
        if file not in self._imported_names:
            names = self._imported_names[file] = []
            for statement in ast.walk(self.syntax(file)):
                if isinstance(statement, ast.Import):
                    names += (alias.name.partition(".")[0] for alias in statement.names)
                elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
                    names.append(statement.module.partition(".")[0])
        return self._imported_names[file]

    def import_file(self, file: Path) -> ModuleType:
        """Imports a script under a name of its own, and lets it import its neighbours."""
        name = f"aisle_user_{file.stem.replace('.', '_')}_{abs(hash(file)):x}"
        with self.active(), _lock:
            if getattr(getattr(sys.modules.get(name), "__loader__", None), "owner", None) is not self:
                spec = importlib.util.spec_from_file_location(name, file, loader=_Loader(self, name, str(file)))
                assert spec and spec.loader
                module = sys.modules[name] = importlib.util.module_from_spec(spec)
                self._own.add(name)
                self._reloadable.add(name)
                try:
                    spec.loader.exec_module(module)
                except BaseException:
                    del sys.modules[name]
                    raise
            return sys.modules[name]

    def renew(self) -> None:
        """Forgets the modules, so that the next import gives new globals and new classes."""
        with _lock:
            self.resume(RunImports())

    def resume(self, run: RunImports) -> None:
        """Swaps in another run's modules. It is quick enough for runs that take turns in one process."""
        if _active is self and run is not self.run:
            loaded = sys.modules
            self.run.modules = {name: loaded.pop(name) for name in self._reloadable if name in loaded}
            loaded.update(run.modules)
        self.run = run

    def activate(self) -> None:
        _switch(self)

    @contextmanager
    def active(self) -> Iterator[None]:
        previous = _switch(self)
        try:
            yield
        finally:
            _switch(previous)

    def compile(self, path: str) -> CodeType:
        self.run.imported.add(Path(path))
        if path not in self._compiled:
            self._compiled[path] = compile(self.source(Path(path)), path, "exec", dont_inherit=True)
        return self._compiled[path]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        """Python's import hook. It gives the project's own modules a loader that compiles the hashed bytes."""
        top = name.partition(".")[0]
        if top != name and top not in self._own:
            return None
        spec = _usual_spec(name, path, target)
        if top == name:
            if spec and not self._is_users(name, spec):
                return spec
            if not (spec := self._neighbour(name) or spec):
                return None
            self._own.add(name)
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(self, name, spec.origin)
        elif spec and spec.origin and spec.origin.endswith(tuple(EXTENSION_SUFFIXES)):
            self._native.add(top)
            self._reloadable = {each for each in self._reloadable if each.partition(".")[0] != top}
        if spec and top not in self._native:
            self._reloadable.add(name)
        return spec

    def note_open(self, file: Any, flags: int, frame: FrameType | None) -> None:
        """Notes a file if the project's code opened it, by itself or through a library, but not by an import."""
        while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
            if frame.f_code.co_filename in self._compiled:
                (self.run.written if flags & _WRITING else self.run.read).add(Path(os.fsdecode(file)).absolute())
                return
            frame = frame.f_back

    def _is_users(self, name: str, spec: ModuleSpec) -> bool:
        where = spec.origin if spec.has_location else next(iter(spec.submodule_search_locations or ()), None)
        return name in self._packages or bool(where and name not in _NEVER_RELOADED and not is_installed(where))

    def _neighbour(self, name: str) -> ModuleSpec | None:
        found = [spec for folder in self._folders if (spec := PathFinder.find_spec(name, [folder])) and spec.origin]
        if len({self.source(Path(str(spec.origin))) for spec in found}) > 1:
            raise ImportError(f"'{name}' is both {found[0].origin} and {found[1].origin}; rename one of them")
        return found[0] if found else None

    def _enter(self) -> None:
        """Hides any module of the calling program that would stand in for one of the project's."""
        importlib.invalidate_caches()
        self._added_folders = [folder for folder in self._folders if folder not in sys.path]
        sys.path += self._added_folders
        names = {*self._packages, *(file.stem for folder in self._folders for file in Path(folder).glob("*.py"))}
        names.update(name for script in self._scripts for name in self.imported_names(script))
        loaded = {name: spec for name in names if (spec := getattr(sys.modules.get(name), "__spec__", None))}
        users = {name for name, spec in loaded.items() if self._is_users(name, spec) and _usual_spec(name)}
        self._hidden = _take_modules(users | self._own)
        sys.modules.update(self.run.modules)
        sys.meta_path.insert(0, self)
        _watch_opens()

    def _leave(self) -> None:
        sys.meta_path.remove(self)
        modules = self.run.modules = _take_modules(self._own)
        sys.modules.update(self._hidden)
        # A script's name is its own, so it may stay: what a node has made can then still be pickled.
        sys.modules.update({name: module for name, module in modules.items() if name.startswith("aisle_user_")})
        sys.path[:] = [folder for folder in sys.path if folder not in self._added_folders]


class _Loader(SourceFileLoader):
    """It uses no `.pyc`, which goes by a file's size and time in seconds, and so can miss a quick edit."""

    def __init__(self, code: UserCode, name: str, path: str) -> None:
        super().__init__(name, path)
        self.owner = code

    def get_code(self, fullname: str) -> CodeType:
        return self.owner.compile(self.path)


def _switch(code: UserCode | None) -> UserCode | None:
    global _active
    with _lock:
        previous = _active
        if code is not previous:
            if previous:
                previous._leave()
            _active = None
            if code:
                code._enter()
            _active = code
        return previous


def _usual_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
    finders = (finder for finder in list(sys.meta_path) if not isinstance(finder, UserCode))
    return next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)


def _take_modules(tops: set[str]) -> dict[str, ModuleType]:
    """Removes these packages from `sys.modules`. One with native code stays, since that cannot be loaded twice."""
    found = (
        {name: module for name, module in list(sys.modules.items()) if name.partition(".")[0] in tops} if tops else {}
    )
    files = {name: str(getattr(module, "__file__", "")) for name, module in found.items()}
    native = {name.partition(".")[0] for name, file in files.items() if file.endswith(tuple(EXTENSION_SUFFIXES))}
    return {name: sys.modules.pop(name) for name in found if name.partition(".")[0] not in native}


@cache
def _watch_opens() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (code := _active) and isinstance(arguments[0], str | bytes | os.PathLike):
            code.note_open(arguments[0], arguments[2], sys._getframe().f_back)

    sys.addaudithook(hook)
