"""A report's video, which a replay draws."""

from io import BytesIO

from aisle_bridge.pages.report.page import Video
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.replay.rebuild import check_environment
from aisle_bridge.runs.replay.scene import Replay
from aisle_bridge.runs.replay.video import filming
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph

MAX_VIDEO_S = 120
"""A longer run is sped up, so that the page stays small."""


def footage(recording: Recording, stage: LoadedGraph) -> Video:
    """Raises an AisleError unless the replay matches, since a video of another run would mislead."""
    check_environment(recording, stage)
    speed = 1 + (recording.last.sim_time_ns if recording.last else 0) // (MAX_VIDEO_S * 10**9)
    with filming(stage.scene, file := BytesIO(), speed) as viewer:
        turns = sum(1 for _ in Replay(recording, stage, [viewer]).turns())
    pace = f", at {speed} times the speed" if speed > 1 else ""
    return Video(f"Drawn by a replay that matched all {turns} turns to the bit{pace}.", file.getvalue(), speed)
