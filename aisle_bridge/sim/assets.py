"""Finds the files that a robot description is made of."""

from pathlib import Path
from xml.etree import ElementTree


def robot_files(path: Path) -> dict[str, Path]:
    """The description and each file that it names, by the name that it uses."""
    found, pending, folders = {path.name: path}, [path], [path.parent]
    while pending:
        for element in ElementTree.parse(pending.pop()).iter():
            folders += [path.parent / folder for key, folder in element.attrib.items() if key.endswith("dir")]
            name = element.get("file") or element.get("filename")
            file = name and next((folder / name for folder in folders if (folder / name).is_file()), None)
            if name and file and name not in found:
                found[name] = file
                if element.tag == "include":
                    pending.append(file)
    return found
