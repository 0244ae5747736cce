"""Shows a run while it goes on. The view only reads the scene, so the run's result is the same without it."""

import time

import viser

from aisle_bridge.lockstep.messages import Stamp
from aisle_bridge.pages.live.controls import POLL_S, PaceControls
from aisle_bridge.pages.live.scene import SceneView
from aisle_bridge.sim.scene import Scene


class RunView:
    """While a browser has the page open, the run goes at the speed chosen there. Otherwise it goes at full speed."""

    def __init__(self, server: viser.ViserServer, scene: Scene) -> None:
        server.gui.reset()  # Under --watch, an earlier scene may have been shown.
        server.scene.reset()
        self.scene, self._controls = scene, PaceControls(server)
        self._view = SceneView(server, scene, scene.contract.n_envs)
        self._view.send(self._view.env)

    def wait_for_browser(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._controls.watched and time.monotonic() < deadline:
            time.sleep(POLL_S)

    def show(self, stamp: Stamp, step: int) -> None:
        """Call it between two turns. It returns when the next one is due."""
        controls, view, time_s = self._controls, self._view, stamp.sim_time_ns / 1e9
        view.mark_stale()
        while controls.watched:
            if view.is_due():
                view.send(view.env)
                controls.show_time(time_s)
            if controls.is_due(time_s):
                return
            time.sleep(POLL_S)
        if controls.paused:
            controls.set_paused(False)
