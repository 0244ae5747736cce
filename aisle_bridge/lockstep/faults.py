"""Violations of the turn protocol. Each one ends the run before physics is touched."""

from enum import StrEnum

from aisle_bridge.errors import AisleError, encodable


class Code(StrEnum):
    UNSTAMPED = "UNSTAMPED"
    WRONG_EPOCH = "WRONG_EPOCH"
    WRONG_SIM_TIME = "WRONG_SIM_TIME"
    STALE_TURN = "STALE_TURN"
    FUTURE_TURN = "FUTURE_TURN"
    BAD_SEQ = "BAD_SEQ"
    BAD_WATERMARK = "BAD_WATERMARK"
    DUPLICATE_WATERMARK = "DUPLICATE_WATERMARK"
    EARLY_WATERMARK = "EARLY_WATERMARK"
    UNKNOWN_SENDER = "UNKNOWN_SENDER"
    UNKNOWN_PORT = "UNKNOWN_PORT"
    EXCESS_DATA = "EXCESS_DATA"
    TURN_UNFINISHED = "TURN_UNFINISHED"
    OUTSIDE_TURN = "OUTSIDE_TURN"
    NO_FIRST_RESET = "NO_FIRST_RESET"
    BAD_PAYLOAD = "BAD_PAYLOAD"
    BAD_ENV = "BAD_ENV"
    BAD_COMMAND = "BAD_COMMAND"
    BAD_RESET = "BAD_RESET"
    BAD_RESULT = "BAD_RESULT"
    NODE_FAILED = "NODE_FAILED"
    BRIDGE_FAILED = "BRIDGE_FAILED"
    RECORDING_FAILED = "RECORDING_FAILED"
    TURN_PLAN_STALE = "TURN_PLAN_STALE"
    WATCHDOG = "WATCHDOG"


class Fault(AisleError):
    """Names the node at fault, the port where one is involved, and the turn."""

    def __init__(self, code: Code, node: str, port: str | None, turn: int, detail: str) -> None:
        port, detail = port and encodable(str(port)), encodable(detail)
        super().__init__(f"{code} in turn {turn} at {f'{node}/{port}' if port else node}: {detail}")
        self.code, self.node, self.port, self.turn, self.detail = code, node, port, turn, detail

    def describe(self) -> dict[str, str | int | None]:
        return {"code": self.code, "node": self.node, "port": self.port, "turn": self.turn, "message": str(self)}
