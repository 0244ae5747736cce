"""The operator's page, and the one route from which it reads all that it shows."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from aisle_bridge.http.guard import PAGE_PATH, bearer
from aisle_bridge.http.messages import send
from aisle_bridge.intents.gate import robot_fault
from aisle_bridge.intents.records import Health, Receipt, TelemetryFrame, WireRecord
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.waiting import WaitingIntent
from aisle_bridge.pages.operator.page import operator_page
from aisle_bridge.tilt import tilt_deg

MAX_WAITING, MAX_RECEIPTS = 20, 20


class OperatorView(WireRecord):
    health: Health
    label: str
    freshness_ms: int
    """The age at which telemetry is too old to move on."""
    telemetry: TelemetryFrame | None = None
    tilt_deg: float | None = None
    fault: str | None = None
    """Why the gate would refuse this robot any motion."""
    is_operator: bool
    """Whether the request carried the operator's token."""
    waiting: list[WaitingIntent]
    more_waiting: bool
    receipts: list[Receipt]


def operator_routes(bridge: IntentBridge) -> APIRouter:
    router, (html, headers) = APIRouter(tags=["operator"]), operator_page()

    @router.get(PAGE_PATH, include_in_schema=False)
    async def page() -> Response:
        return HTMLResponse(html, headers=headers)

    @router.get("/api/operator", response_model=OperatorView)
    def operator_view(request: Request) -> Response:
        """The robot's state, the intents that wait and the newest receipts."""
        waiting, receipts = bridge.waiting.oldest(MAX_WAITING + 1), bridge.ledger.receipts(MAX_RECEIPTS)
        limits, frame = bridge.profile.limits, bridge.frame()  # after the ledger, which may be slow
        fault = robot_fault(frame, limits)
        oriented = frame and frame.imu and any(frame.imu.orientation) and frame.imu.orientation
        view = OperatorView(
            health=bridge.health(),
            label=bridge.profile.label or bridge.profile.id,
            freshness_ms=limits.telemetry_freshness_ms,
            telemetry=frame,
            tilt_deg=tilt_deg(oriented) if oriented else None,
            fault=fault.detail if fault else None,
            is_operator=bridge.operator_token.matches(bearer(request.headers)),
            waiting=waiting[:MAX_WAITING],
            more_waiting=len(waiting) > MAX_WAITING,
            receipts=receipts,
        )
        return send(view)

    return router
