"""Logging for a process that holds a bridge. It never makes a caller wait, and never grows without bound."""

import atexit
import logging
import threading
import time
from contextlib import suppress
from queue import Full, Queue

from aisle_bridge.intents.clock import wait_until

BURST, LINES_PER_S = 200, 2.0
MAX_CHARACTERS = 4000
EXIT_WAIT_S = 1.0


class BoundedLogHandler(logging.Handler):
    """Passes records to `target` on a thread of its own, so that a full pipe or a paused terminal holds up no stop.

    After a burst it passes a few lines a second, and says how many it left out.
    """

    def __init__(self, target: logging.Handler) -> None:
        super().__init__()
        self._target = target
        self._records: Queue[logging.LogRecord] = Queue(BURST)
        self._allowance, self._counted_at, self._dropped = float(BURST), time.monotonic(), 0
        threading.Thread(target=self._forward, name="log", daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        now = time.monotonic()
        self._allowance, self._counted_at = min(BURST, self._allowance + (now - self._counted_at) * LINES_PER_S), now
        if self._allowance >= 1:
            left_out = f"({self._dropped} earlier lines were left out) " if self._dropped else ""
            text = left_out + self.format(record)[:MAX_CHARACTERS]
            with suppress(Full):
                self._records.put_nowait(logging.LogRecord(record.name, record.levelno, "", 0, text, None, None))
                self._allowance, self._dropped = self._allowance - 1, 0
                return
        self._dropped += 1

    def flush(self) -> None:
        wait_until(lambda: not self._records.unfinished_tasks, EXIT_WAIT_S)

    def _forward(self) -> None:
        while True:
            with suppress(Exception):  # there is nowhere left to report it
                self._target.emit(self._records.get())
            self._records.task_done()


def log_without_waiting(target: logging.Handler, line_format: str = "%(message)s") -> logging.Handler:
    handler = BoundedLogHandler(target)
    logging.basicConfig(format=line_format, handlers=[handler])
    atexit.register(handler.flush)
    return handler
