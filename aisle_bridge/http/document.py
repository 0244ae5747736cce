"""Health and telemetry in the protocol document's form: bare objects, camelCase, ISO 8601 and nulls."""

from datetime import UTC, datetime, timedelta
from typing import Any

from pydantic.alias_generators import to_camel

from aisle_bridge.intents.records import TelemetryFrame
from aisle_bridge.intents.service import IntentBridge


def health_document(bridge: IntentBridge) -> dict[str, Any]:
    health = bridge.health()
    age_ms = health.last_telemetry_age_ms
    heard = None if age_ms is None else _iso(bridge.clock.wall_ms() - age_ms)
    return _camel(health.model_dump()) | {"startedAt": _iso(bridge.started_at_ms), "lastTelemetryAt": heard}


def frame_document(frame: TelemetryFrame) -> dict[str, Any]:
    return _camel(frame.model_dump(exclude={"captured_at_ms"})) | {
        "capturedAt": _iso(frame.captured_at_ms),
        "imu": _camel(frame.imu.model_dump()) if frame.imu else None,
        "operatorInput": frame.operator_input or None,
    }


def _camel(data: dict[str, Any]) -> dict[str, Any]:
    return {to_camel(key): value for key, value in data.items()}


def _iso(epoch_ms: int) -> str | None:
    try:
        moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(milliseconds=epoch_ms)
    except OverflowError:
        return None
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
