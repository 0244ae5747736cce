"""The process that keeps an E1's body in real time, for the emulator and the `sim` link."""

import time
from collections.abc import Mapping
from typing import Any

from aisle_bridge.deadman.child import ChildChannel
from aisle_bridge.e1.emulation.body import E1Body
from aisle_bridge.e1.emulation.gait import PERIOD_S

MAX_LAG_S = 0.1
"""On a machine that is too slow, time beyond this is dropped and not made up for."""


def main(channel: ChildChannel, options: Mapping[str, Any]) -> None:
    body = E1Body(options["policy"])
    order: Mapping[str, Any] = {"x": 0, "yaw": 0, "limp": False}
    due = time.monotonic()
    while channel.open:
        for message in channel.receive():
            if order["limp"] and not message["limp"]:
                body.stand()
            order = message
        if order["limp"]:
            body.sag()
        else:
            body.walk(order["x"], order["yaw"])
        channel.send(state=body.state())
        due = max(due + PERIOD_S, time.monotonic() - MAX_LAG_S)
        time.sleep(max(0, due - time.monotonic()))
    body.close()
