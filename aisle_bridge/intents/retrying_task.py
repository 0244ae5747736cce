"""Work that must get done, but that the caller cannot wait for or fail on."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future

from aisle_bridge.intents.clock import wait_until

CLOSE_WAIT_S = 10
log = logging.getLogger(__name__)


class RetryingTask:
    """Runs `work` on a thread of its own when asked, and again every `retry_s` until it stops raising."""

    def __init__(self, name: str, work: Callable[[], None], retry_s: float = 0.25) -> None:
        self._name, self._work, self._retry_s = name, work, retry_s
        self._changed = threading.Condition()
        self._next: Future[bool] | None = None
        self._closed = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)
        self._thread.start()

    def request(self) -> Future[bool]:
        """Resolves to whether the next attempt, which begins after this call, succeeded."""
        with self._changed:
            asked = self._next or Future()
            if self._closed and not self._next:
                asked.set_result(False)
            else:
                self._next = asked
                self._changed.notify()
            return asked

    def close(self) -> None:
        """Makes a last attempt if work is left."""
        with self._changed:
            self._closed = True
            self._changed.notify()
        wait_until(lambda: not self._thread.is_alive(), CLOSE_WAIT_S, poll_s=0.0005)

    def _run(self) -> None:
        failing = closed = False
        while not closed:
            if failing:
                wait_until(self._is_wanted, self._retry_s)
            with self._changed:
                if not failing:
                    self._changed.wait_for(self._is_wanted)
                asked, self._next, closed = self._next, None, self._closed
            if asked or failing:
                failing = not self._attempt(quietly=failing)
            if asked:
                asked.set_result(not failing)

    def _is_wanted(self) -> bool:
        return self._next is not None or self._closed

    def _attempt(self, quietly: bool) -> bool:
        try:
            self._work()
        except Exception as error:
            if not quietly:
                log.error("%s failed and will be retried: %s", self._name, error)
            return False
        return True
