"""`moonrobo-sdk-e1-bridge`: the intent bridge under the name and arguments that MoonRobo's supervisor starts."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from aisle_bridge.cli.bridge import State, serve_until_signal
from aisle_bridge.cli.output import reporting

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Stand in for MoonRobo's E1 sidecar."""


@app.command()
def serve(
    state: State,
    root: Annotated[Path, typer.Argument(help="The RoboBook: the folder of robot.json.")],
    host: Annotated[str, typer.Argument()],
    port: Annotated[int, typer.Argument(min=0, max=65535)],
    snapshot: Annotated[str, typer.Argument(help="The collector's file.")],
    mode: Annotated[Literal["read-only", "control-gated"], typer.Argument()] = "read-only",
    command: Annotated[str, typer.Argument(help="The writer's file.")] = "",
) -> None:
    """As `aisle bridge serve --link snapshot`, with the RoboBook's profile and evidence files."""
    with reporting(as_json=False) as report:
        from aisle_bridge.intents.moonrobo_files import suite_root
        from aisle_bridge.intents.settings import BridgeSettings, gather_options

        settings = BridgeSettings(
            link="snapshot",
            mode=mode,
            state=state,
            profile=root / "robot.json",
            evidence=suite_root(root),
            options=gather_options({"snapshot": snapshot, "outbox": command}, ()),
        )
        serve_until_signal(settings, host, port)
        report.set({"ok": True}, "")
