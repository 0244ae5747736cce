"""The live view's Pause, Step and Speed, and the pace that they set."""

import math
import time

import viser

SPEEDS = {"0.1x": 0.1, "0.25x": 0.25, "0.5x": 0.5, "Real time": 1.0, "2x": 2.0, "4x": 4.0, "Fastest": math.inf}
POLL_S = 0.005
"""How long to sleep before asking `is_due` again."""
MAX_LAG_S = 0.25
"""Time that is lost beyond this is not made up for."""
RELOAD_S = 3.0
"""A page that has closed still counts as open for this long, so that reloading it does not end a pause."""


class PaceControls:
    """viser calls the handlers on its own thread. They only set values, which the scene's thread then reads."""

    def __init__(self, server: viser.ViserServer) -> None:
        self.paused = False
        self._server, self._seen_at = server, -math.inf
        self._steps_asked = self._steps_taken = 0
        self._origin: tuple[float, float, float] | None = None
        """The speed, and a simulated time with the wall time at which it was due."""
        self._clock = server.gui.add_text("Time", "", disabled=True)
        self._pause, step = server.gui.add_button("Pause"), server.gui.add_button("Step")
        self._speed = server.gui.add_dropdown("Speed", list(SPEEDS), initial_value="Real time")

        @self._pause.on_click
        async def _(_: object) -> None:
            self.set_paused(not self.paused)

        @step.on_click
        async def _(_: object) -> None:
            self._steps_asked += self.paused
            self.set_paused(True)

    @property
    def watched(self) -> bool:
        """Whether a browser has the page open."""
        if self._server.get_clients():
            self._seen_at = time.monotonic()
        return time.monotonic() - self._seen_at < RELOAD_S

    def set_paused(self, paused: bool) -> None:
        self.paused, self._pause.label = paused, "Play" if paused else "Pause"

    def show_time(self, time_s: float) -> None:
        self._clock.value = f"{round(time_s, 6):.15g} s"

    def restart(self) -> None:
        """Call it when the simulated time has jumped."""
        self._origin = None

    def is_due(self, time_s: float) -> bool:
        """Whether the scene may now go on from this simulated time."""
        if self.paused:
            self.restart()
            stepping = self._steps_taken < self._steps_asked
            self._steps_taken += stepping
            return stepping
        speed, now = SPEEDS[self._speed.value], time.monotonic()
        if self._origin and self._origin[0] == speed and time_s >= self._origin[1]:
            late_s = now - self._origin[2] - (time_s - self._origin[1]) / speed
            if late_s < MAX_LAG_S:
                return late_s >= 0
        self._origin = speed, time_s, now
        return True
