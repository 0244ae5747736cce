"""The option `--view`, which serves a run or a replay in 3D."""

import sys
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aisle_bridge.cli.output import needing_extra

if TYPE_CHECKING:
    from aisle_bridge.pages.live.run import RunView
    from aisle_bridge.runs.replay.playback import Playback
    from aisle_bridge.runs.replay.scene import Viewer
    from aisle_bridge.sim.scene import Scene

ViewFlag = Annotated[bool, typer.Option("--view", help="Show it in 3D, in a browser on this machine.")]

BROWSER_WAIT_S = 20


class ViewOption:
    """The live view of one command. Unless it is `wanted`, its methods do nothing."""

    def __init__(self, wanted: bool) -> None:
        self._wanted, self._undo = wanted, ExitStack()
        self._server: Any = None
        self._view: RunView | None = None

    def start(self, title: str) -> None:
        """Call it before the scene is built, so that the page can load meanwhile."""
        if self._wanted and not self._server:
            with needing_extra("view", "--view"):
                from aisle_bridge.pages.live.server import serving_view
            self._server = self._undo.enter_context(serving_view(title))
            print(f"View at http://{self._server.get_host()}:{self._server.get_port()}/", file=sys.stderr, flush=True)

    def viewers(self, scene: "Scene") -> list["Viewer"]:
        """What shows the next run of this scene."""
        if not self._server:
            return []
        from aisle_bridge.pages.live.run import RunView

        is_first = self._view is None
        if not self._view or self._view.scene is not scene:
            self._view = RunView(self._server, scene)
        if is_first and not self._server.get_clients():
            print(f"The run starts when that page is open, or in {BROWSER_WAIT_S} s without it.", file=sys.stderr)
            self._view.wait_for_browser(BROWSER_WAIT_S)
        return [self._view.show]

    def play(self, playback: "Playback") -> None:
        from aisle_bridge.cli.progress import stopping_on_signals
        from aisle_bridge.pages.live.recording import RecordingView

        with suppress(KeyboardInterrupt), stopping_on_signals():
            view = RecordingView(self._server, playback)
            print("Showing the recorded states. End with Ctrl-C, or on the page.", file=sys.stderr, flush=True)
            view.play()

    def close(self) -> None:
        self._undo.close()
