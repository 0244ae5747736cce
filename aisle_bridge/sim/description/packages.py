"""Finds ROS packages with or without ROS."""

import os
from collections.abc import Iterator
from pathlib import Path

from aisle_bridge.sim.description.source import RobotFileError, first_file, read_xml

ADVICE = "Source the workspace that has the package, or put the folder that holds it in ROS_PACKAGE_PATH"


def package_folders(name: str, near: Path) -> Iterator[Path]:
    """Where a package may be: around the file that names it, beside it, or installed."""
    above = near.absolute().parents
    for folder in above:
        if (manifest := folder / "package.xml").is_file() and read_xml(manifest).findtext("name", "").strip() == name:
            yield folder
        yield folder / name
    yield from (folder / "share" / name for folder in _search_path("AMENT_PREFIX_PATH"))
    for folder in _search_path("ROS_PACKAGE_PATH"):
        yield folder if folder.name == name else folder / name


def find_package(name: str, near: Path) -> str:
    if folder := next((folder for folder in package_folders(name, near) if folder.is_dir()), None):
        return str(folder)
    raise RobotFileError(f"the package '{name}' cannot be found. {ADVICE}")


def find_asset(uri: str, near: Path) -> Path | None:
    uri = uri.strip().replace("\\", "/")
    if not uri.startswith("package://"):
        path = uri.removeprefix("file://")
        return first_file((near.parent / path, near.absolute().parent.parent / path))
    name, _, inside = uri.removeprefix("package://").partition("/")
    # A download or a CAD export has often lost the package's name, and kept its layout.
    folders = (*package_folders(name, near), *near.absolute().parents[:2])
    return first_file(folder / inside.lstrip("/") for folder in folders)


def _search_path(variable: str) -> list[Path]:
    return [Path(folder) for folder in os.environ.get(variable, "").split(os.pathsep) if folder]
