"""Tells the formats apart by their contents, and expands xacro."""

import hashlib
import os
import sys
from collections.abc import Callable, Iterable, Mapping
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
from aisle_bridge.sim.description.robot import Description, XacroExpansion
from aisle_bridge.sim.description.source import MAX_LINKS, RobotFileError, read_xml, with_companions
from aisle_bridge.sim.description.urdf import read_urdf

GENESIS_ASSETS = "genesis://"

type XacroExpander = Callable[[Path, Mapping[str, str]], XacroExpansion]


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


def read_description(
    path: Path, args: Mapping[str, str], fixed: bool | None = None, expand: XacroExpander | None = None
) -> Description:
    """`expand` is called for a xacro, in place of running it. Raises RobotFileError."""
    try:
        found = _read(path, args, fixed, expand or _expand)
    except RecursionError:
        raise RobotFileError(f"{path} is nested more than {sys.getrecursionlimit() // 2} levels deep") from None
    if len(found.links) > MAX_LINKS:
        raise RobotFileError(f"{path} has {len(found.links)} links, and the limit is {MAX_LINKS}")
    files = [each for file in dict.fromkeys(found.files) for each in with_companions(file)]
    return replace(found, files=list(dict.fromkeys(files)))


def recorded_expansion(recorded: XacroExpansion | None, path: Path, args: Mapping[str, str]) -> XacroExpansion:
    """For `read_description`, when a recording names the file. A xacro can run code, so it is never expanded then."""
    if recorded and recorded.documents == _hashes(path, _documents(path, recorded)):
        return recorded
    cause = "has changed since the run" if recorded else "is not in the recording"
    raise RobotFileError(f"{path} is a xacro that {cause}. It can run code, so name the scene yourself: --scene FILE")


def _read(path: Path, args: Mapping[str, str], fixed: bool | None, expand: XacroExpander) -> Description:
    root = read_xml(path)
    if path.suffix.lower() == ".xacro" or any("xacro" in element.tag for element in root.iter()):
        expansion = expand(path, args)
        try:
            root = ElementTree.fromstring(expansion.xml)
        except ElementTree.ParseError as error:
            raise RobotFileError(f"{path} gave no well-formed XML: {error}") from None
        return replace(_read_root(root, path, _documents(path, expansion), fixed), expansion=expansion)
    if args:
        raise RobotFileError(f"{path} is no xacro, so it takes no arguments")
    return _read_root(root, path, [path], fixed)


def _read_root(root: Element, path: Path, documents: list[Path], fixed: bool | None) -> Description:
    if root.tag == "robot":
        return read_urdf(root, path, documents)
    if root.tag == "mujoco":
        from aisle_bridge.sim.description.mjcf import read_mjcf

        return read_mjcf(root, path, fixed)
    raise RobotFileError(f"{path} starts with <{root.tag}>; a URDF starts with <robot>, and an MJCF with <mujoco>")


def _expand(path: Path, args: Mapping[str, str]) -> XacroExpansion:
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
    return XacroExpansion(document.toxml(), _hashes(path, documents))


def _hashes(path: Path, documents: Iterable[Path]) -> dict[str, str]:
    folder = path.parent.resolve()
    return {
        os.path.relpath(file.parent.resolve() / file.name, folder): hashlib.sha256(file.read_bytes()).hexdigest()
        for file in documents
        if file.is_file()
    }


def _documents(path: Path, expansion: XacroExpansion) -> list[Path]:
    included = (name for name in expansion.documents if name != path.name)
    return [path, *(Path(os.path.normpath(path.parent.resolve() / name)) for name in included)]
