"""`aisle intent`: the operator's client of a running bridge."""

import getpass
import os
import secrets
import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aisle_bridge.cli.bridge import State
from aisle_bridge.cli.output import JsonFlag, reporting
from aisle_bridge.intents.refusals import BridgeError
from aisle_bridge.intents.state import DEFAULT_PORT, Role, default_state, token_path

if TYPE_CHECKING:
    from aisle_bridge.http.client import Client

app = typer.Typer(help="Ask a running bridge for motion: dry-run, approve, execute.", no_args_is_help=True)

Url = Annotated[str, typer.Option(envvar="AISLE_URL", help="The bridge's address.")]
Port = Annotated[int | None, typer.Option(help="Short for --url http://127.0.0.1:PORT.")]
IntentId = Annotated[str, typer.Argument(metavar="ID", help="The intent id that the dry-run printed.")]
LOCAL = f"http://127.0.0.1:{DEFAULT_PORT}"
DRY_RUN_S = 900
"""The first physics dry-run waits for Genesis to compile its kernels."""


@app.command("dry-run")
def dry_run(
    capability: Annotated[str, typer.Argument(help="walk or run.")],
    state: State,
    x: Annotated[str | None, typer.Option(metavar="NUMBER", help="Forward command.", show_default="0")] = None,
    yaw: Annotated[
        str | None, typer.Option(metavar="NUMBER", help="Turn command, to the left.", show_default="0")
    ] = None,
    duration_ms: Annotated[int | None, typer.Option(show_default="1000 for walk, 800 for run")] = None,
    intent_id: Annotated[str | None, typer.Option("--id", help="The intent id.", show_default="a new one")] = None,
    url: Url = LOCAL,
    port: Port = None,
    as_json: JsonFlag = False,
) -> None:
    """Try a motion without the robot, and store the result as evidence."""
    with reporting(as_json) as report:
        from aisle_bridge.intents.profile import capability_id

        given = {"x": x, "yaw": yaw, "duration_ms": duration_ms}
        intent_id = intent_id or f"{capability}-{secrets.token_hex(3)}"
        submission = {
            "intent_id": intent_id,
            "capability": capability_id(capability),
            "parameters": {name: str(value) for name, value in given.items() if value is not None},
        }
        client = _connect(url, port, state, "access")
        reply = client.post("/api/intents/dry-run", submission | _signature(), DRY_RUN_S)
        text = f"{_describe(reply['dry_run'])}\n{_next('approve', intent_id, client, state)}"
        report.set({"ok": True, "intent_id": intent_id, "dry_run": reply["dry_run"]}, text)


@app.command()
def approve(
    intent_id: IntentId,
    state: State,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    note: Annotated[str, typer.Option(help="Stored with the approval.")] = "",
    url: Url = LOCAL,
    port: Port = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a dry-run, and approve exactly that. Needs the operator's token."""
    with reporting(as_json) as report:
        client = _connect(url, port, state, "operator")
        shown, health = _stored(client, intent_id, "dry_run"), client.get("/health")["health"]
        print(f"{_describe(shown)}\nBridge:   {health['link']} link, {health['mode']}", file=sys.stderr)
        if not yes:
            print("Approve this motion? [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise BridgeError("not-approved", "Not approved. Answer y, or pass --yes.")
        reply = client.post("/api/intents/approve", _submission(shown) | {"note": note})
        text = f"{reply['message']}\n{_next('execute', intent_id, client, state)}"
        report.set({"ok": True, "intent_id": intent_id, "approval": reply["approval"]}, text)


@app.command()
def execute(intent_id: IntentId, state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Run an approved motion, and wait for its end. Ctrl-C is an emergency stop."""
    with reporting(as_json) as report:
        client = _connect(url, port, state, "access")
        submission, repeated = _submission(_stored(client, intent_id, "approval", "dry_run")), False
        try:
            reply = client.post("/api/intents/execute", submission)
            receipt, repeated = reply["receipt"], reply.get("repeated", False)
            while receipt["outcome"] == "running":
                time.sleep(0.02)
                receipt = _stored(client, intent_id, "execution")
        except KeyboardInterrupt:
            raise BridgeError("emergency-stop", client.post("/api/runtime/emergency-stop", {})["message"]) from None
        text = receipt.get("bridge_error") or f"Completed after {receipt['moved_ms']} ms."
        data = {"ok": receipt["outcome"] == "completed", "repeated": repeated, "receipt": receipt}
        report.set(data, f"Already dispatched, so nothing moved now. {text}" if repeated else text)


@app.command()
def stop(state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Stop the robot, and latch. Needs no token."""
    with reporting(as_json) as report:
        reply = _connect(url, port, state, None).post("/api/runtime/emergency-stop", {})
        report.set({"ok": True, "persisted": reply["persisted"], "receipt": reply["receipt"]}, reply["message"])


@app.command()
def release(state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Release the emergency stop. Needs the operator's token."""
    with reporting(as_json) as report:
        reply = _connect(url, port, state, "operator").post("/api/runtime/release", _signature())
        report.set({"ok": True, "receipt": reply["receipt"]}, reply["message"])


@app.command()
def status(state: State, url: Url = LOCAL, port: Port = None, as_json: JsonFlag = False) -> None:
    """Show the bridge's health. Fails unless the link is up and fresh."""
    with reporting(as_json) as report:
        health = _connect(url, port, state, "access").get("/health")["health"]
        text = "{robot_id}: {status} ({link} link, {mode}) {detail}".format_map(health).strip()
        report.set({"ok": health["status"] == "ok", "health": health}, text)


def _connect(url: str, port: int | None, state: Path, role: Role | None) -> "Client":
    from aisle_bridge.http.client import Client

    token = os.environ.get("AISLE_TOKEN", "") if role else ""
    if role and not token:
        with suppress(OSError):  # the bridge says so if it needs one
            token = token_path(state, role).read_text()
    return Client(url if port is None else f"http://127.0.0.1:{port}", token.strip())


def _next(step: str, intent_id: str, client: "Client", state: Path) -> str:
    """The next command, for the same bridge."""
    words = ["aisle", "intent", step]
    words += ["--url", client.url] * (client.url != os.environ.get("AISLE_URL", LOCAL))
    words += ["--state", str(state)] * (state != Path(os.environ.get("AISLE_STATE") or default_state()))
    return f"Next: {shlex.join([*words, *['--'] * intent_id.startswith('-'), intent_id])}"


def _stored(client: "Client", intent_id: str, *kinds: str) -> dict[str, Any]:
    records = client.get("/api/intents", intent_id=intent_id)
    for kind in kinds:
        if kind in records:
            return dict(records[kind])
    raise BridgeError("missing-dry-run", f"'{intent_id}' has no dry-run.")


def _submission(evidence: dict[str, Any]) -> dict[str, Any]:
    """Repeats the values that were shown, so that nothing stored since can take their place."""
    return {**evidence["intent"], "dry_run_receipt_id": evidence["dry_run_receipt_id"], **_signature()}


def _signature() -> dict[str, Any]:
    try:
        return {"requester": {"kind": "operator", "id": getpass.getuser()}}
    except (OSError, KeyError):
        return {"requester": {"kind": "operator", "id": str(os.getuid())}}


def _describe(dry_run: dict[str, Any]) -> str:
    intent = dry_run["intent"]
    parameters = " ".join(f"{name}={value}" for name, value in intent["parameters"].items())
    lines = [
        f"Intent:   {intent['intent_id']}, asked by {intent['requested_by']['kind']} {intent['requested_by']['id']}",
        f"Robot:    {intent['robot_id']}",
        f"Motion:   {intent['capability']} {parameters}",
        f"Dry-run:  {dry_run['summary']}",
    ]
    return "\n".join(lines + [f"See:      {path}" for path in dry_run["artifact_paths"]])
