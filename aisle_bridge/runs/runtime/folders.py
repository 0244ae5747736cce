"""Where a run's files go."""

import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

from aisle_bridge.errors import AisleError

DEFAULT_PARENT = Path("out")


def run_folder(wanted: Path | None, name: str) -> Path:
    """An empty folder: the one asked for, or a new one. No run writes over another's files."""
    if wanted is None:
        DEFAULT_PARENT.mkdir(exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (folder := DEFAULT_PARENT / f"{name}-{number}").mkdir()
                return folder
    assert wanted
    wanted.mkdir(parents=True, exist_ok=True)
    if any(wanted.iterdir()):
        raise AisleError(f"{wanted} is not empty, and a run never writes over files; name a new folder")
    return wanted


def empty_folder(folder: Path) -> Path:
    """Makes one of a campaign's own folders, and removes what an unfinished attempt left in it."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
