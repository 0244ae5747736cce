"""Finds ROS packages with or without ROS."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from aisle_bridge.sim.description.source import RobotFileError, first_file, read_xml

ADVICE = "Source the workspace that has the package, or put the folder that holds it in ROS_PACKAGE_PATH"
_LEVELS_OF_A_WORKSPACE = 4


def package_folders(name: str, near: Path) -> Iterator[Path]:
    """Where a package may be: around the file that names it, beside it, or installed."""
    above = near.absolute().parents
    for level, folder in enumerate(above):
        if _is_named(folder, name):
            yield folder
        yield from _below(folder, name)
        if level < _LEVELS_OF_A_WORKSPACE:  # a clone's folder is named after its repository, not after the package
            yield from (file.parent for file in sorted(folder.glob("*/package.xml")) if _is_named(file.parent, name))
    yield from (folder / "share" / name for folder in _search_path("AMENT_PREFIX_PATH"))
    for folder in _search_path("ROS_PACKAGE_PATH"):
        yield from [folder] if folder.name == name else _below(folder, name)


def find_package(name: str, near: Path) -> str:
    if folder := next((folder for folder in package_folders(name, near) if folder.is_dir()), None):
        return str(folder)
    raise RobotFileError(f"the package '{name}' cannot be found. {ADVICE}")


def find_asset(uri: str, near: Path) -> Path | None:
    uri = uri.strip().replace("\\", "/")
    uri = re.sub(r"^(file://)?\$\(find +([^ )]+) *\)", r"package://\2", uri)
    if not uri.startswith("package://"):
        path = uri.removeprefix("file://")
        return first_file((near.parent / path, near.absolute().parent.parent / path))
    name, _, inside = uri.removeprefix("package://").partition("/")
    # A download or a CAD export has often lost the package's name, and kept its layout.
    folders = (*package_folders(name, near), *near.absolute().parents[:2])
    return first_file(folder / inside.lstrip("/") for folder in folders)


def _below(folder: Path, name: str) -> Iterator[Path]:
    """colcon installs a package into NAME/share/NAME, so there the folder NAME is not yet the package."""
    installed = folder / name / "share" / name
    yield installed if installed.is_dir() else folder / name


def _is_named(folder: Path, name: str) -> bool:
    manifest = folder / "package.xml"
    return manifest.is_file() and name.encode() in manifest.read_bytes() and _name_in(manifest) == name


def _name_in(manifest: Path) -> str:
    return read_xml(manifest).findtext("name", "").strip()


def _search_path(variable: str) -> list[Path]:
    return [Path(folder) for folder in os.environ.get(variable, "").split(os.pathsep) if folder]
