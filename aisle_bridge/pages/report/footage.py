"""A report's video, drawn from the recorded state."""

import math
from contextlib import closing
from fractions import Fraction
from io import BytesIO

from aisle_bridge.pages.report.run import Excerpt, Footage
from aisle_bridge.runs.replay.playback import Playback, one_turn_per_step
from aisle_bridge.runs.replay.rebuild import edited_files
from aisle_bridge.runs.replay.video import Film

MAX_FPS, MAX_FRAMES = 25, 1500
"""A long run gets fewer frames a second, so that the page stays small."""


def footage(playback: Playback, excerpt: Excerpt) -> Footage:
    dt_ns, start_ns = playback.scene.contract.dt_ns, round(excerpt.from_s * 1e9)
    period_s = max(1 / MAX_FPS, (excerpt.to_s - excerpt.from_s) / MAX_FRAMES)
    period_ns = dt_ns * math.ceil(round(period_s * 1e9) / dt_ns)
    fps = Fraction(10**9, period_ns)
    with closing(Film(playback.scene, file := BytesIO(), fps)) as film:
        for turn in one_turn_per_step(excerpt.turns(playback.recording)):
            # The last frame may come early, so that the video reaches the end.
            due = turn.stamp.sim_time_ns - start_ns >= film.frames * period_ns
            if due or turn.stamp.sim_time_ns == round(excerpt.to_s * 1e9):
                playback.show(turn, excerpt.env)
                film.add_frame()
    note = f"Drawn from the recorded state, at {float(fps):.3g} frames a second."
    if edited := edited_files(playback.recording, playback.scene):
        note += f" It may differ from what the run saw, since these have changed: {', '.join(edited)}."
    return Footage(note, file.getvalue())
