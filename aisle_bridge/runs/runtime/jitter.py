"""Seeded delays and reordering, to show that a result depends on neither."""

import random
import time
from collections import deque

from aisle_bridge.lockstep.inbox import Inbox
from aisle_bridge.lockstep.messages import Message, Watermark

DELAY_CHANCE, MAX_DELAY_S = 0.01, 0.002


class Jitter:
    def __init__(self, seed: int | str) -> None:
        self._rng = random.Random(seed)

    def delay(self) -> None:
        if self._rng.random() < DELAY_CHANCE:
            time.sleep(self._rng.uniform(0, MAX_DELAY_S))

    def scatter(self, mark: Watermark, inbox: Inbox) -> list[Watermark | Message]:
        """A watermark, and apart from it the messages for an inbox, so that either can overtake the other."""
        return [mark._replace(messages=()), *(sent for sent in mark.messages if inbox.consumes(mark.sender, sent.port))]

    def pick[T](self, pending: deque[T]) -> T:
        self.delay()
        index = self._rng.randrange(len(pending))
        pending[index], pending[-1] = pending[-1], pending[index]
        return pending.pop()
