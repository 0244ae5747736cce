"""Films a replay with each of the scene's colour cameras, whether the run used them or not."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import BinaryIO

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.messages import Drawing, Stamp
from aisle_bridge.runs.replay.scene import Viewer
from aisle_bridge.sim.scene import Scene

FPS = 15


@contextmanager
def filming(scene: Scene, file: Path | BinaryIO, speed: int = 1) -> Iterator[Viewer]:
    """A viewer of env 0, whose video shows `speed` simulated seconds in one."""
    from aisle_bridge.video import VideoWriter

    ports = [name for name, port in scene.contract.ports.items() if port.meta.get("enc") == "rgb8"]
    if not ports:
        raise AisleError("the scene has no colour camera to film with")
    drawings: list[Drawing] = []

    def encode(keep: int) -> None:
        while len(drawings) > keep:
            images = drawings.pop(0)()
            video.add([images[port].pixels for port in ports])

    def view(stamp: Stamp, step: int) -> None:
        while (video.frames + len(drawings)) * speed * 10**9 <= stamp.sim_time_ns * FPS:
            drawings.append(scene.draw(ports, 0))
            encode(keep=1)

    with closing(VideoWriter(file, FPS)) as video:
        yield view
        encode(keep=0)
