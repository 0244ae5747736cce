"""`aisle bridge`: serve the intent bridge, and read its ledger."""

import logging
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
from aisle_bridge.intents.state import DEFAULT_PORT, default_state, ledger_path, token_path

if TYPE_CHECKING:
    from aisle_bridge.intents.settings import BridgeSettings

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
    link: Annotated[
        str, typer.Option(help="What to drive: mock, sim, dds, sdk, snapshot, ros2, or a link that you have installed.")
    ] = "mock",
    mode: Annotated[
        Literal["read-only", "control-gated"] | None,
        typer.Option(help="Only control-gated ever writes to the robot.", show_default="the profile's, read-only"),
    ] = None,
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
    link_config: e1.LinkConfigFile = None,
    link_python: e1.LinkPython = None,
    sdk_root: e1.SdkRoot = None,
    sdk_release: e1.SdkRelease = None,
    policy: e1.Policy = None,
    link_option: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="An option of the link. It can be repeated.")
    ] = None,
) -> None:
    """Serve the bridge over HTTP until interrupted."""
    with reporting(as_json=False) as report:
        from aisle_bridge.intents.settings import BridgeSettings, gather_options

        named = {
            "mock_script": mock_script,
            "snapshot": snapshot,
            "outbox": outbox,
            "robot": robot,
            "domain": domain,
            "link_config": link_config,
            "link_python": link_python,
            "sdk_root": sdk_root,
            "sdk_release": sdk_release,
            "policy": policy,
        }
        options = gather_options(named, link_option or ())
        settings = BridgeSettings(
            link=link, mode=mode, state=state, profile=profile, evidence=evidence, options=options
        )
        serve_until_signal(settings, host, port)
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
    """Write every record as a JSON file, in MoonRobo's shapes and layout. It also reads a damaged ledger."""
    with reporting(as_json) as report:
        from aisle_bridge.intents import moonrobo_files

        count, damage = moonrobo_files.export(ledger_path(state), folder)
        if damage:
            print(f"warning: The ledger is damaged ({damage}), so records may be missing.", file=sys.stderr)
        data = {"ok": True, "records": count, "folder": str(folder), "damage": damage}
        report.set(data, f"Wrote {count} records to {folder}")


def serve_until_signal(settings: "BridgeSettings", host: str, port: int) -> None:
    from aisle_bridge.http.server import favour_stops, serving
    from aisle_bridge.intents.logs import log_without_waiting
    from aisle_bridge.intents.settings import open_bridge

    log_without_waiting(logging.StreamHandler(), "%(asctime)s %(message)s")
    with closing(open_bridge(settings)) as bridge:
        signals = _queue_signals()  # not before: a link can take a minute to start, and Ctrl-C must end that
        bridge.activate()
        with serving(bridge, settings, host, port) as url:
            favour_stops()
            print(f"Serving {bridge.profile.id} on {url} ({settings.link} link, {bridge.mode})", file=sys.stderr)
            token = token_path(settings.state, "operator")
            print(f"Open that address in a browser to approve. Operator token: {token}", file=sys.stderr, flush=True)
            if detail := bridge.health().detail:
                print(detail, file=sys.stderr, flush=True)
            while signals.empty():  # a signal that lands on another thread would not wake a blocked `get`
                time.sleep(0.01)


def _queue_signals() -> SimpleQueue[int]:
    """Signals only queue, so a second one cannot cut the stop short. Ctrl-Z would leave a motion unsupervised."""
    signals: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP):
        if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:
            signal.signal(number, lambda received, _: signals.put(received))
    return signals
