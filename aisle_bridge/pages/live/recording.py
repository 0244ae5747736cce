"""Plays a recording in the live view, from its recorded states, with a slider to go to any moment."""

import time
from contextlib import closing

import numpy as np
import viser

from aisle_bridge.pages.live.controls import POLL_S, PaceControls
from aisle_bridge.pages.live.scene import SceneView
from aisle_bridge.runs.replay.playback import Playback, one_turn_per_step
from aisle_bridge.runs.replay.row_file import RowFile

MAX_STEPS_AT_ONCE = 50
"""At the fastest speed, this many steps pass in each POLL_S."""


class RecordingView:
    def __init__(self, server: viser.ViserServer, playback: Playback) -> None:
        recording = playback.recording
        assert recording.last
        self._playback, self._n_envs = playback, recording.manifest.n_envs
        self._dt = playback.scene.contract.dt_ns / 1e9
        self._last = round(recording.last.sim_time_ns / 1e9 / self._dt)
        self._sought: list[int] = []
        self._done = False
        self._controls = PaceControls(server)
        self._slider = server.gui.add_slider("Seek (s)", 0.0, max(self._last, 1) * self._dt, self._dt, 0.0)
        done = server.gui.add_button("End the replay", color="gray")
        self._view = SceneView(server, playback.scene, self._n_envs)

        @self._slider.on_update
        async def _(event: viser.GuiEvent[viser.GuiSliderHandle[float]]) -> None:
            if event.client:  # and not this class, which moves the slider along
                self._controls.set_paused(True)
                self._sought.append(round(self._slider.value / self._dt))

        @done.on_click
        async def _(_: object) -> None:
            self._done = True

    def play(self) -> None:
        """Plays in a loop, until the person ends it."""
        controls, view, step = self._controls, self._view, 0
        with closing(self._spool()) as states:
            while not self._done:
                before = step
                for _ in range(MAX_STEPS_AT_ONCE if controls.watched else 0):
                    if controls.is_due(step * self._dt):
                        step = (step + 1) % (self._last + 1)
                while self._sought:
                    step = min(max(self._sought.pop(0), 0), self._last)
                if step != before:
                    view.mark_stale()
                if view.is_due():
                    row = states.read(step * self._n_envs + (env := view.env))
                    self._playback.show_state(int(row[0]), row[1:], env)
                    view.send(0)
                    controls.show_time(step * self._dt)
                    if not self._sought:
                        self._slider.value = round(step * self._dt, 9)
                time.sleep(POLL_S)

    def _spool(self) -> RowFile:
        """A row for each step and env: the turn's number, then the env's state."""
        states = RowFile(1 + self._playback.scene.state().shape[1])
        for step, turn in enumerate(one_turn_per_step(self._playback.recording.turns())):
            states.write(step * self._n_envs, np.insert(turn.state, 0, turn.stamp.turn, axis=1))
        return states
