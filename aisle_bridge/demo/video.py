"""A node that films the start of a run. It has no outputs, so no turn waits for it."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep import Message, Participant

FPS = 15
BLOCK_FRAMES = 32
"""Memory is taken for this many frames at once. numpy asks for huge pages then, which saves most page faults."""


class Video(Participant):
    """Keeps the first `seconds` of all its inputs, and encodes them once the run is over and the cores are free."""

    def __init__(self, seconds: float = 10.0) -> None:
        self.seconds = seconds
        self.frames: defaultdict[int, dict[str, NDArray[np.uint8]]] = defaultdict(dict)
        self.unused: dict[str, list[NDArray[np.uint8]]] = {}

    def on_message(self, name: str, image: Message) -> None:
        if self.run.out and image.time < self.seconds and name not in (frame := self.frames[int(image.time * FPS)]):
            # Keeping the message would keep its camera's depth too, and make the renderer find new memory each time.
            if not self.unused.get(name):
                self.unused[name] = list(np.empty((BLOCK_FRAMES, *image.data.shape), np.uint8))
            frame[name] = self.unused[name].pop()
            np.copyto(frame[name], image.data)

    def on_stop(self) -> None:
        if self.run.out and self.frames:
            from aisle_bridge.video import write_video

            cameras = max(map(len, self.frames.values()))
            whole = (frame for frame in self.frames.values() if len(frame) == cameras)
            write_video(self.run.out / "video.mp4", ([frame[name] for name in sorted(frame)] for frame in whole), FPS)
