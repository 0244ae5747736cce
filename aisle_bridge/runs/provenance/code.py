"""Hashes the nodes' code, so that an edit between two runs is not taken for nondeterminism, or missed by a resume."""

import ast
import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from aisle_bridge.runs.project import Project


def node_code(project: Project) -> dict[str, str]:
    """A SHA-256 for each node with a class, but for external ones, which may be on another machine."""
    return code_of(project, [name for name, node in project.graph.nodes.items() if node.placement != "external"])


def code_of(project: Project, names: Iterable[str]) -> dict[str, str]:
    """A SHA-256 for each of these nodes whose class can be found."""
    hashes = {}
    for name in names:
        if file := project.class_file(name):
            files = _with_neighbours(file) if ".py:" in (project.graph.nodes[name].participant or "") else [file]
            hashes[name] = hashlib.sha256(b"\0".join(each.read_bytes() for each in files)).hexdigest()
    return hashes


def _with_neighbours(script: Path) -> list[Path]:
    """A script, and the modules and packages beside it that it imports, directly or not."""
    folder, found = script.parent, [script]
    for file in found:
        for name in _imported(file):
            neighbours = [*folder.glob(f"{name}.py"), *sorted(folder.glob(f"{name}/**/*.py"))]
            found += [each for each in neighbours if each not in found]
    return found


def _imported(file: Path) -> Iterator[str]:
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError:  # whoever imports it will say so
        return
    for statement in ast.walk(tree):
        if isinstance(statement, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and statement.module and not statement.level:
            yield statement.module.partition(".")[0]
