"""A node that films the start of a run. It has no outputs, so no turn waits for it."""

from aisle_bridge.lockstep import Message, Participant

FPS = 15


class Video(Participant):
    """Keeps the first `seconds` of all its inputs, and encodes them once the run is over and the cores are free."""

    def __init__(self, seconds: float = 10.0) -> None:
        self.seconds = seconds
        self.frames: dict[int, dict[str, Message]] = {}

    def on_message(self, name: str, image: Message) -> None:
        if self.run.out and image.time < self.seconds:
            self.frames.setdefault(int(image.time * FPS), {}).setdefault(name, image)

    def on_stop(self) -> None:
        if self.run.out and self.frames:
            from aisle_bridge.video import write_video

            cameras = max(map(len, self.frames.values()))
            whole = [frame for frame in self.frames.values() if len(frame) == cameras]
            write_video(
                self.run.out / "video.mp4", ([frame[name].data for name in sorted(frame)] for frame in whole), FPS
            )
