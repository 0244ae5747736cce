"""Takes one node through turns without a graph."""

import numpy as np

from aisle_bridge.lockstep.messages import Message, Stamp, encode_meta
from aisle_bridge.lockstep.participant import RunSettings, attach


def message(data=(), env_id=None, **meta):
    return Message(Stamp(1, 0, 0), "", 1, env_id, np.asarray(data), encode_meta(meta))


class Bench:
    def __init__(self, node, info):
        self.node, self.time_ns = node, 0
        attach(node, self, info, RunSettings())
        node.on_start()

    def send(self, port, data, env_id, meta):
        self.sent.setdefault(port, []).append(message(np.array(data), env_id, **meta))

    def turn(self, dt=0.01, **inputs):
        """Hands over a message, or a list of them, for each input, and returns what was sent by port."""
        self.time_ns += round(dt * 1e9)
        self.node.time, self.sent = self.time_ns / 1e9, {}
        for name, given in sorted(inputs.items()):
            for each in given if isinstance(given, list) else [given]:
                self.node.on_message(name, each._replace(stamp=Stamp(1, 0, self.time_ns)))
        self.node.on_turn()
        return self.sent
