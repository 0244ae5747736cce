"""`--watch`: notices when a file of the project has been saved.

It looks at the few files that a run has used. Watching folders would take in the runs' own output, and gets no
events on the network and container mounts where projects often lie.
"""

import time
from collections.abc import Iterable
from pathlib import Path

from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.used_files import used_files
from aisle_bridge.runs.user_code import is_installed

POLL_S = 0.05


class FileSaved(BaseException):
    """Ends a run whose code is out of date. Like Ctrl-C, it is no failure, so it is no Exception."""


class ProjectWatcher:
    def __init__(self, graph: Path) -> None:
        self._graph = graph.absolute()
        self._seen: dict[Path, tuple[int, ...] | None] = {}
        self._looked = 0.0
        self._add([self._graph])

    def add_project(self, project: Project, out: Path | None = None) -> None:
        """Also watches the scene, its files, and what the nodes have used so far."""
        used = (self._graph.parent / name for name in used_files(project, out))
        self._add([project.scene.source.path, *project.scene.assets().values(), *used])

    def add_suspects(self, named: Iterable[Path]) -> None:
        """For a project that cannot be loaded: the files that the error names, and the code and YAML near them."""
        folders = {self._graph.parent, *(file.parent for file in named)}
        self._add(
            [*named, *folders, *(file for it in folders for kind in ("py", "y*ml") for file in it.glob(f"*.{kind}"))]
        )

    def check(self, stamp: Stamp, step: int) -> None:
        """A viewer of a run. It raises FileSaved."""
        if (now := time.monotonic()) > self._looked + POLL_S:
            self._looked = now
            if self._versions() != self._seen:
                raise FileSaved

    def wait(self) -> list[Path]:
        """Returns the files that have changed, once they have stopped changing: an editor may save in steps."""
        before = now = self._versions()
        while True:
            time.sleep(POLL_S)
            before, now = now, self._versions()
            if now == before != self._seen:
                changed = [file for file in now if now[file] != self._seen[file]]
                self._seen = {file: version for file, version in now.items() if not file.is_dir()}
                return changed

    def _add(self, files: Iterable[Path]) -> None:
        for file in map(Path.absolute, files):
            if file not in self._seen and (file == self._graph or not is_installed(str(file))):
                self._seen[file] = _version(file)

    def _versions(self) -> dict[Path, tuple[int, ...] | None]:
        return {file: _version(file) for file in self._seen}


def _version(file: Path) -> tuple[int, ...] | None:
    try:
        stat = file.stat()
    except OSError:
        return None
    return stat.st_ino, stat.st_size, stat.st_mtime_ns
