"""Reads the XML of a robot's file, and finds the files that it names."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from aisle_bridge.errors import AisleError

MAX_BYTES = 16 << 20
MAX_LINKS = 500

_COMPANIONS = {
    ".obj": rb"\nmtllib +(.+)",
    ".mtl": rb"\n\s*map_\w+ +(.+)",
    ".gltf": rb'"uri" *: *"(?!data:)([^"]+)"',
    ".dae": rb"<init_from>([^<]+)<",
}


class RobotFileError(AisleError):
    code = "BAD_ROBOT"


def read_xml(path: Path) -> Element:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise RobotFileError(f"{path} is over the limit of {MAX_BYTES >> 20} MiB")
        return ElementTree.parse(path).getroot()
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise RobotFileError(f"{path} is no well-formed XML: {error}") from None


def first_file(candidates: Iterable[Path]) -> Path | None:
    """Symbolic links stay as they are: a mesh's format goes by the link's name, and its materials lie beside it."""
    return next((Path(os.path.normpath(path.absolute())) for path in candidates if path.is_file()), None)


def with_companions(path: Path) -> Iterator[Path]:
    """A mesh file, then the buffers, materials and images that it names in turn."""
    yield path
    if pattern := _COMPANIONS.get(path.suffix.lower()):
        for name in dict.fromkeys(re.findall(pattern, b"\n" + path.read_bytes())):
            companion = path.parent / unquote(os.fsdecode(name.strip()))
            if companion.suffix != path.suffix and companion.is_file():
                yield from with_companions(companion)


def refuse_missing(path: Path, names: Iterable[str], advice: str = "") -> None:
    if missing := list(dict.fromkeys(names)):
        more = f" and {len(missing) - 3} more" if len(missing) > 3 else ""
        raise RobotFileError(f"{path} names files that cannot be found: {', '.join(missing[:3])}{more}{advice}")
