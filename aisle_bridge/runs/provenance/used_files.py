"""Hashes the modules that a run's nodes imported and the files that they read, such as weights.

Python reports each file that it opens. A native library, such as ONNX Runtime, opens files unseen, so the nodes'
parameters and source code are also searched for the names of files.
"""

import ast
import glob
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_128

from aisle_bridge.runs.project import Project
from aisle_bridge.runs.user_code import UserCode, is_installed

VERSIONED = {"genesis", "mujoco", "numba", "numpy", "quadrants", "scipy", "torch"}
"""The libraries that a recording names by version, so that their files need no hash."""
_MODELS = {".bin", ".ckpt", ".engine", ".gguf", ".h5", ".mjcf", ".onnx", ".pb", ".pt", ".pth", ".safetensors", ".so"}
_MODELS |= {".tflite", ".urdf", ".xml"}
_LOGS = {"", ".csv", ".jsonl", ".log", ".mp4", ".txt"}
"""A parameter that names such a file more likely names an output."""
_LARGE_BYTES = 1 << 20


def used_files(project: Project, out: Path | None) -> dict[str, str]:
    """By path, which is relative to the graph's folder for a file inside it."""
    code, run, folder = project.code, project.code.run, _folder(project)
    hashes = {file: xxh3_128(code.source(file)).hexdigest() for file in list(run.imported)}
    data = {file for file in list(run.read) if not is_installed(str(file))}
    data.update(_listed(project), _named_by_settings(project), _named_in_code(code, frozenset(run.imported), folder))
    for file in data - run.written - hashes.keys():
        # A file that changed during the run is one of its outputs.
        is_input = os.path.isfile(file) and file.stat().st_ctime_ns < run.since_ns  # noqa: PTH113 it never raises
        if is_input and not (out and file.is_relative_to(out.absolute())) and (found := hash_file(file)):
            hashes[file] = found
    hashes |= _libraries(code, frozenset(run.imported))
    return dict(sorted((_key(file, folder), found) for file, found in hashes.items()))


def scene_files(project: Project) -> dict[str, str]:
    """The same for the robot's file and the meshes."""
    files = project.scene.assets().values()
    return {_key(file.absolute(), _folder(project)): found for file in files if (found := hash_file(file))}


def changed_files(project: Project, hashes: Mapping[str, str]) -> list[str]:
    """Those of an earlier run's files that are different or gone now."""
    return [name for name, found in hashes.items() if hash_file(_folder(project) / name) != found]


def hash_file(file: Path) -> str | None:
    try:
        stat = file.stat()
        if stat.st_size < _LARGE_BYTES:
            return xxh3_128(file.read_bytes()).hexdigest()
        return _hash_large(file, (stat.st_ino, stat.st_size, stat.st_ctime_ns))
    except OSError:
        return None


@lru_cache(maxsize=1024)
def _hash_large(file: Path, version: tuple[int, ...]) -> str:
    hasher = xxh3_128()
    with file.open("rb") as stream:
        while block := stream.read(_LARGE_BYTES):
            hasher.update(block)
    return hasher.hexdigest()


def _folder(project: Project) -> Path:
    return project.source.path.parent.resolve()


def _key(file: Path, folder: Path) -> str:
    return str(file.relative_to(folder) if file.is_relative_to(folder) else file)


def _listed(project: Project) -> Iterator[Path]:
    for node in project.graph.nodes.values():
        for pattern in node.files:
            yield from listed_files(pattern, _folder(project))


def listed_files(pattern: str, folder: Path) -> Iterator[Path]:
    """The files that an entry of a node's `files` stands for."""
    for name in glob.glob(os.path.expanduser(pattern), root_dir=folder, recursive=True):  # noqa: PTH111, PTH207
        path = folder / name
        yield from (file for file in path.rglob("*") if "__pycache__" not in file.parts) if path.is_dir() else [path]


def _named_by_settings(project: Project) -> Iterator[Path]:
    for node in project.graph.nodes.values():
        words = [word.rpartition("=")[2].strip("'\"") for word in node.stack.command.split()] if node.stack else []
        for text in filter(None, (*_strings(node.params), *words)):
            for path in (_folder(project) / text, Path(text).absolute()):
                if os.path.isdir(path):  # noqa: PTH112 it never raises
                    yield from (file for file in path.glob("*") if file.suffix in _MODELS)
                elif path.suffix not in _LOGS:
                    yield path


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _strings(each)


@lru_cache(maxsize=8)
def _named_in_code(code: UserCode, modules: frozenset[Path], folder: Path) -> set[Path]:
    """Code often joins a model's name to a folder, so the name is also looked for two levels down."""
    found = set()
    for module in modules:
        texts = (node.value for node in ast.walk(code.syntax(module)) if isinstance(node, ast.Constant))
        for name in {text for text in texts if isinstance(text, str) and Path(text).suffix in _MODELS}:
            found |= {Path(name).absolute(), folder / name, module.parent / name}
            for depth in ("*/", "*/*/") if name.isprintable() and len(name) < 200 else ():
                found.update(module.parent.glob(depth + glob.escape(Path(name).name)))
    return found


@lru_cache(maxsize=8)
def _libraries(code: UserCode, modules: frozenset[Path]) -> dict[Path, str]:
    """The loaded files of the libraries that these modules import directly."""
    names = {name for module in modules for name in code.imported_names(module)}
    names -= {*sys.stdlib_module_names, *VERSIONED, __name__.partition(".")[0]}
    files: Iterable[Any] = (
        getattr(module, "__dict__", {}).get("__file__")
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] in names
    )
    paths = {Path(file) for file in files if isinstance(file, str)} - modules
    return {path: found for path in paths if (found := hash_file(path))}
