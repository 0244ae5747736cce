"""Tells the formats apart by their contents, and expands xacro."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import ExpatError

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.patching import replaced
from aisle_bridge.sim.description.packages import ADVICE, find_asset, find_package
from aisle_bridge.sim.description.robot import Description
from aisle_bridge.sim.description.source import MAX_LINKS, RobotFileError, read_xml, with_companions
from aisle_bridge.sim.description.urdf import read_urdf

GENESIS_ASSETS = "genesis://"


def locate(name: str, folder: Path) -> Path:
    """A file by its path from a folder, by `package://`, or by `genesis://` for one that Genesis ships."""
    if name.startswith("package://"):
        if found := find_asset(name, folder / "scene.yaml"):
            return found
        raise RobotFileError(f"{name} cannot be found. {ADVICE}")
    if not name.startswith(GENESIS_ASSETS):
        path = folder / Path(name.replace("\\", "/")).expanduser()
    elif (genesis := find_spec("genesis")) and genesis.origin:
        path = Path(genesis.origin).parent / "assets" / name.removeprefix(GENESIS_ASSETS)
    else:
        advice = "`pip install --no-deps genesis-world` brings its files alone, without torch"
        raise AisleError(f"{name} comes with Genesis, which is not installed; {advice}")
    if not path.is_file():
        neighbours = [file.name for file in path.parent.glob(f"*{path.suffix}") if file.is_file()][:100]
        raise RobotFileError(f"there is no file {path}" + (f"; {suggest(path.name, neighbours)}" if neighbours else ""))
    return path


def read_description(path: Path, args: Mapping[str, str], fixed: bool | None = None) -> Description:
    """Raises RobotFileError."""
    try:
        found = _read(path, args, fixed)
    except RecursionError:
        raise RobotFileError(f"{path} is nested more than {sys.getrecursionlimit() // 2} levels deep") from None
    if len(found.links) > MAX_LINKS:
        raise RobotFileError(f"{path} has {len(found.links)} links, and the limit is {MAX_LINKS}")
    files = [each for file in dict.fromkeys(found.files) for each in with_companions(file)]
    return replace(found, files=list(dict.fromkeys(files)))


def runs_code(path: Path) -> bool:
    """Whether reading this robot file could run code, as a xacro can, whatever its name ends in."""
    return _is_xacro(path, read_xml(path))


def _is_xacro(path: Path, root: Element) -> bool:
    return path.suffix.lower() == ".xacro" or any("xacro" in element.tag for element in root.iter())


def _read(path: Path, args: Mapping[str, str], fixed: bool | None) -> Description:
    root, documents = read_xml(path), [path]
    if _is_xacro(path, root):
        root, documents = _expand(path, args)
    elif args:
        raise RobotFileError(f"{path} is no xacro, so it takes no arguments")
    if root.tag == "robot":
        return read_urdf(root, path, documents)
    if root.tag == "mujoco":
        from aisle_bridge.sim.description.mjcf import read_mjcf

        return read_mjcf(root, path, fixed)
    raise RobotFileError(f"{path} starts with <{root.tag}>; a URDF starts with <robot>, and an MJCF with <mujoco>")


def _expand(path: Path, args: Mapping[str, str]) -> tuple[Element, list[Path]]:
    import xacro
    from xacro import substitution_args

    # xacro has no hook for `$(find ...)`, which it hands to ROS's index of installed packages.
    find = partial(find_package, near=path)
    try:
        with (
            replaced(substitution_args, "_eval_find", find),
            replaced(substitution_args, "_eval_dict", substitution_args._eval_dict | {"find": find}),
        ):
            document = xacro.process_file(str(path), mappings=dict(args))
    except (xacro.XacroException, RobotFileError, ExpatError, UnicodeError) as error:
        raise RobotFileError(f"{[path, *xacro.filestack][-1]}: {' '.join(str(error).split())}") from None
    documents = [path, *map(Path, xacro.all_includes)]
    texts = b"".join(document.read_bytes() for document in documents)
    if unused := [name for name in args if name.encode() not in texts]:
        raise RobotFileError(f"{path} takes no argument '{unused[0]}'")
    return ElementTree.fromstring(document.toxml()), documents
