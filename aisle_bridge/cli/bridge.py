"""`aisle bridge`: serve the intent bridge, and read its ledger."""

import signal
import sys
import time
from contextlib import closing
from datetime import datetime
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from aisle_bridge.cli import e1
from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.intents.refusals import BridgeError
from aisle_bridge.intents.state import DEFAULT_PORT, default_state, ledger_path, token_path

if TYPE_CHECKING:
    from aisle_bridge.intents.links.interface import Link
    from aisle_bridge.intents.profile import Profile
    from aisle_bridge.intents.settings import Settings

app = typer.Typer(help="Run the intent bridge, and read its ledger.", no_args_is_help=True)

State = Annotated[
    Path,
    typer.Option(
        default_factory=default_state,
        envvar="AISLE_STATE",
        show_default="~/.local/state/aisle_bridge",
        help="The bridge's folder: ledger, tokens and stop latch.",
    ),
]


@app.command()
def serve(
    state: State,
    link: Annotated[str, typer.Option(help="What to drive: mock, sim, dds, sdk, snapshot or ros2.")] = "mock",
    mode: Annotated[
        Literal["read-only", "control-gated"], typer.Option(help="Only control-gated ever writes to the robot.")
    ] = "read-only",
    host: Annotated[str, typer.Option(help="Beyond loopback, all but the stop needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free port.")] = DEFAULT_PORT,
    profile: Annotated[
        Path | None, typer.Option(help="The robot's profile: a file, or e1, e1_sim or ros2.", show_default="the link's")
    ] = None,
    evidence: Annotated[Path | None, typer.Option(help="Also accept MoonRobo's evidence files from here.")] = None,
    snapshot: Annotated[Path | None, typer.Option(help="snapshot link: the telemetry file.")] = None,
    outbox: Annotated[Path | None, typer.Option(help="snapshot link: the command file.")] = None,
    mock_script: Annotated[Path | None, typer.Option(help="mock link: frames and faults to play.")] = None,
    robot: e1.Robot = None,
    domain: e1.Domain = None,
    link_config: e1.LinkConfig = None,
    link_python: e1.LinkPython = None,
    sdk_root: e1.SdkRoot = None,
    policy: e1.Policy = None,
) -> None:
    """Serve the bridge over HTTP until interrupted."""
    with reporting(as_json=False) as report:
        from aisle_bridge.http.server import favour_stops, serving
        from aisle_bridge.intents.logs import log_without_waiting
        from aisle_bridge.intents.profile import find_profile
        from aisle_bridge.intents.settings import Settings, open_bridge

        log_without_waiting("%(asctime)s %(message)s")
        settings = Settings(
            link=link,
            mode=mode,
            state=state,
            profile=find_profile(link, profile),
            evidence=evidence,
            mock_script=mock_script,
            snapshot=snapshot,
            outbox=outbox,
            robot=robot,
            domain=domain,
            link_config=link_config,
            link_python=link_python,
            sdk_root=sdk_root,
            policy=policy,
        )
        with closing(open_bridge(settings, {"ros2": _ros2})) as bridge:
            signals = _queue_signals()  # not before: a link can take a minute to start, and Ctrl-C must end that
            bridge.activate()
            with serving(bridge, settings, host, port) as url:
                favour_stops()
                print(f"Serving {bridge.profile.id} on {url} ({link} link, {mode})", file=sys.stderr)
                print(f"Operator token: {token_path(state, 'operator')}", file=sys.stderr, flush=True)
                if detail := bridge.health().detail:
                    print(detail, file=sys.stderr, flush=True)
                while signals.empty():  # a signal that lands on another thread would not wake a blocked `get`
                    time.sleep(0.01)
        report.set({"ok": True}, "")


@app.command()
def receipts(
    state: State,
    limit: Annotated[int, typer.Option(min=1, max=2**31, help="How many of the newest to list.")] = 20,
    intent: Annotated[str, typer.Option(help="Only this intent id's.")] = "",
    as_json: JsonFlag = False,
) -> None:
    """List receipts, oldest first. The bridge need not be running."""
    with reporting(as_json) as report:
        from aisle_bridge.intents.ledger import LedgerReader

        with closing(LedgerReader(ledger_path(state))) as ledger:
            found = ledger.receipts(limit, intent)[::-1]
        lines = [
            f"{datetime.fromtimestamp(each.started_at_ms / 1000):%Y-%m-%d %H:%M:%S}  {each.status:<18}  "
            f"{each.outcome or each.verdict.code:<23}  {each.intent.capability:<25}  {each.intent.intent_id}"
            for each in found
        ]
        report.set({"ok": True, "receipts": [each.wire() for each in found]}, "\n".join(lines) or "No receipts.")


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.")], state: State, as_json: JsonFlag = False
) -> None:
    """Write every record as a JSON file, in MoonRobo's shapes and layout."""
    with reporting(as_json) as report:
        from aisle_bridge.intents import moonrobo_files
        from aisle_bridge.intents.ledger import LedgerReader

        with closing(LedgerReader(ledger_path(state))) as ledger:
            count = moonrobo_files.export(ledger, folder)
        report.set({"ok": True, "records": count, "folder": str(folder)}, f"Wrote {count} records to {folder}")


def _queue_signals() -> SimpleQueue[int]:
    """Signals only queue, so a second one cannot cut the stop short. Ctrl-Z would leave a motion unsupervised."""
    signals: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
            signal.signal(number, lambda received, _: signals.put(received))
    return signals


def _ros2(profile: "Profile", settings: "Settings") -> "Link":
    try:
        from aisle_bridge.ros.intents.cmd_vel_link import CmdVelLink
    except ImportError as error:
        raise BridgeError("no-ros", f"The ros2 link needs a sourced ROS 2 installation: {error}") from error
    return CmdVelLink(profile, settings.mode)
