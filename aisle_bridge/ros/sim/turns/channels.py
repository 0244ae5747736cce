"""The topics that carry turns, as `msg/Watermark.msg` describes them."""

from collections.abc import Iterable
from typing import NamedTuple

from rclpy.qos import DurabilityPolicy, QoSProfile

from aisle_bridge.lockstep.cdr import Kind, encode
from aisle_bridge.lockstep.messages import BRIDGE, Stamp, Watermark
from aisle_bridge.runs.project import Project
from aisle_bridge.sim.ports import contract_of

# A topic carries one message a turn, and no turn opens before every participant has finished the last. So a short
# history never drops what a participant needs. Keep-all would let a frozen tap block the sender.
TURNS = QoSProfile(depth=8, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TAP_TURNS = QoSProfile(depth=256, durability=DurabilityPolicy.TRANSIENT_LOCAL)
"""How far a tap may fall behind before it misses messages."""


class Channel(NamedTuple):
    """One topic: it carries a node's watermarks or, if `port` is set, that port's payloads."""

    sender: str
    port: str | None = None

    def topic(self, bridge: str, *, shared: bool = False) -> str:
        """A `shared` port's topic says where in shared memory the payloads are."""
        return (
            f"{bridge}/{'shared' if shared else 'ports'}/{self.port}" if self.port else f"{bridge}/nodes/{self.sender}"
        )


def channels_into(project: Project, nodes: Iterable[str]) -> set[Channel]:
    """The channels that these nodes subscribe to."""
    plan, ports, found = project.plan, contract_of(project.scene.config).ports, set()
    for node in nodes:
        for wire in plan.wires[node]:
            port = ports.get(wire.port) if wire.node == BRIDGE else None
            found.add(Channel(wire.node, wire.port if port and (port.camera or port.oracle) else None))
        if node not in plan.taps:
            found.update(map(Channel, plan.senders(node)))
    return found


def signal(kind: Kind, sender: str, epoch: int, note: str = "") -> bytes:
    """Encodes a HELLO, READY or FAULT, which belong to no turn."""
    return encode(Watermark(Stamp(epoch, 0, 0), sender, (), ()), kind, note)
