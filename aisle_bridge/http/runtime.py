"""What a supervisor is told: the sidecar manifest, the plan, and the plan as a script.

The bridge is one process. It starts and supervises whatever its link needs.
"""

import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse

from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.settings import BridgeSettings

AISLE = (sys.executable, "-m", "aisle_bridge.cli")
PACKAGE_ROOT = Path(__file__).parents[2]
PROCESS_ID = "bridge-sidecar"
SCRIPT = """#!/bin/sh
# Starts the intent bridge, waits until it answers, and stops it when this script is stopped.
set -eu
cd {cwd}
{command} &
bridge=$!
trap 'kill -TERM "$bridge" 2>/dev/null && wait "$bridge" || :' EXIT
trap 'exit 0' INT TERM HUP
tries=0
until {probe} 2>/dev/null | grep -q '"health"'; do
    tries=$((tries + 1))
    if [ "$tries" -ge 100 ] || ! kill -0 "$bridge" 2>/dev/null; then
        echo "The bridge did not start." >&2
        exit 1
    fi
    sleep 0.1
done
wait "$bridge"
"""


@dataclass(frozen=True)
class BridgeRuntime:
    bridge: IntentBridge
    settings: BridgeSettings
    host: str
    port: int

    @property
    def url(self) -> str:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"

    @property
    def command(self) -> list[str]:
        return [*AISLE, "bridge", "serve", *self.settings.arguments(), "--host", self.host, "--port", str(self.port)]

    def manifest(self) -> dict[str, Any]:
        """The command that starts this bridge, and its routes."""
        bridge, health = self.bridge, self.bridge.health()
        sidecar = {
            "sidecar_id": f"{health.robot_id}:{health.bridge_id}",
            "bridge_id": health.bridge_id,
            "robot_id": health.robot_id,
            "protocol_version": 1,
            "contract_path": "/contract",
            "health_path": "/health",
            "telemetry_path": "/telemetry/latest",
            "execute_path": "/intents/execute",
        }
        spec: dict[str, Any] = {"kind": bridge.link.kind, "transport": "LocalHttp", "command": self.command, "env": {}}
        writes = bridge.mode == "control-gated" and not bridge.link.cannot_command
        ready = writes and health.status == "ok" and not health.stop_latched
        status = {"state": "Launchable", "ready_for_execution": ready, "detail": health.detail or bridge.mode}
        return {
            "spec": sidecar | spec | {"mode": bridge.mode, "supervision": "Manual"},
            "status": sidecar | status | {"command_path": sys.executable, "command_available": True},
            "runtime": self._runtime()
            | {"command_path": _absolute(self.settings.options.get("outbox")), "processes": [self._process()]},
        }

    def plan(self) -> dict[str, Any]:
        """The steps that start and stop the bridge, and how far they have come."""
        health = self.bridge.health()
        ready, health_url = health.status == "ok", f"{self.url}/health"
        issues = [] if ready else [{"code": health.status, "path": "/health", "message": health.detail}]
        process = self._process() | {
            "state": "ReadyForHealthProbe",
            "command_path": sys.executable,
            "command_resolution": "absolute",
            "command_available": True,
            "output_ready": True,
            "health_url": health_url,
            "detail": "Running.",
        }
        steps: list[tuple[str, str, str, Sequence[str], str]] = [
            (
                "ValidateManifest",
                "Complete",
                str(self.settings.profile or self.bridge.link.default_profile),
                [],
                "Load the robot's profile.",
            ),
            ("StartProcess", "Complete", self.url, self.command, "Start the bridge."),
            ("ProbeHealth", "Complete" if ready else "Blocked", health_url, [], "Wait for fresh telemetry."),
            ("StopProcess", "Pending", self.url, [], "Send SIGTERM, which ends any motion first."),
        ]
        keys = ("action", "state", "target", "command", "detail")
        return self._runtime() | {
            "status": "bridge-ready" if ready else "blocked",
            "ready": ready,
            "snapshot_ready": health.last_telemetry_age_ms is not None,
            "processes": [process],
            "issues": issues,
            "steps": [
                {"index": index, "process_id": PROCESS_ID, **dict(zip(keys, step, strict=True))}
                for index, step in enumerate(steps)
            ],
        }

    def script(self) -> str:
        """A POSIX script that runs the bridge in the foreground."""
        probe = [*AISLE, "intent", "status", "--json", "--url", self.url, "--state", _absolute(self.settings.state)]
        return SCRIPT.format(
            cwd=shlex.quote(str(PACKAGE_ROOT)), command=shlex.join(self.command), probe=shlex.join(probe)
        )

    def routes(self) -> APIRouter:
        router = APIRouter(prefix="/api", tags=["runtime"])
        router.get("/bridge/sidecar")(self.manifest)
        router.get("/runtime/supervisor")(self.plan)
        router.get("/runtime/supervisor/script", response_class=PlainTextResponse)(self.script)
        return router

    def _runtime(self) -> dict[str, Any]:
        profile = self.bridge.profile
        return {
            "runtime_id": f"{profile.id}:{profile.bridge.id}:runtime",
            "robot_id": profile.id,
            "bridge_id": profile.bridge.id,
            "snapshot_path": _absolute(self.settings.options.get("snapshot")),
            "bridge_base_url": self.url,
        }

    def _process(self) -> dict[str, Any]:
        return {
            "process_id": PROCESS_ID,
            "role": "BridgeSidecar",
            "command": self.command,
            "env": {},
            "cwd": str(PACKAGE_ROOT),
            "output_path": "",
            "health_path": "/health",
            "depends_on": [],
            "supervision": "Manual",
        }


def _absolute(path: Path | str | None) -> str:
    return str(Path(path).absolute()) if path else ""
