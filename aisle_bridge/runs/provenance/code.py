"""Hashes the nodes' code before a run, so that an edit between two runs is not taken for nondeterminism."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from aisle_bridge.runs.project import Project
from aisle_bridge.runs.user_code import UserCode


def node_code(project: Project) -> dict[str, str]:
    """A SHA-256 for each node with a class, but for external ones, which may be on another machine."""
    return code_of(project, [name for name, node in project.graph.nodes.items() if node.placement != "external"])


def code_of(project: Project, names: Iterable[str]) -> dict[str, str]:
    """A SHA-256 for each of these nodes whose class can be found."""
    hashes = {}
    for name in names:
        if file := project.class_file(name):
            is_script = ".py:" in (project.graph.nodes[name].participant or "")
            files = _with_neighbours(project.code, file) if is_script else [file]
            hashes[name] = hashlib.sha256(b"\0".join(map(project.code.source, files))).hexdigest()
    return hashes


def _with_neighbours(code: UserCode, script: Path) -> list[Path]:
    """A script, and the modules and packages beside it that it imports, directly or not."""
    folder, found = script.parent, [script]
    for file in found:
        for name in code.imported_names(file):
            neighbours = [*folder.glob(f"{name}.py"), *sorted(folder.glob(f"{name}/**/*.py"))]
            found += [each for each in neighbours if each not in found]
    return found
