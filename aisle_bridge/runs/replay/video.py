"""Films a scene with each of its colour cameras, whether the run used them or not."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

from aisle_bridge.lockstep.messages import Drawing, Stamp
from aisle_bridge.runs.replay.overview import OverviewCamera
from aisle_bridge.runs.replay.scene import Viewer
from aisle_bridge.sim.scene import Scene

FPS = 15


def colour_ports(scene: Scene) -> list[str]:
    return [name for name, port in scene.contract.ports.items() if port.meta.get("enc") == "rgb8"]


class Film:
    """A video of env 0, with the cameras side by side. A scene without a colour camera is filmed from outside."""

    def __init__(self, scene: Scene, file: Path | BinaryIO, fps: int | Fraction) -> None:
        from aisle_bridge.video import VideoWriter

        self.frames = 0
        self._scene, self._ports, self._video = scene, colour_ports(scene), VideoWriter(file, fps)
        self._overview: OverviewCamera | None = None
        self._drawing: Drawing | None = None

    def add_frame(self) -> None:
        """Films the scene as it is now. The frame before is encoded while this one is drawn."""
        self.frames += 1
        if self._ports:
            self._encode(self._scene.draw(self._ports, 0))
        else:
            self._overview = self._overview or OverviewCamera(self._scene)
            self._video.add([self._overview.render()])

    def close(self) -> None:
        self._encode(None)
        self._video.close()

    def _encode(self, following: Drawing | None) -> None:
        drawing, self._drawing = self._drawing, following
        if drawing:
            self._video.add([drawing()[port].pixels for port in self._ports])


@contextmanager
def filming(scene: Scene, file: Path) -> Iterator[Viewer]:
    def view(stamp: Stamp, step: int) -> None:
        while film.frames * 10**9 <= stamp.sim_time_ns * FPS:
            film.add_frame()

    with closing(Film(scene, file, FPS)) as film:
        yield view
