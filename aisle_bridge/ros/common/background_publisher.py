"""Does slow publishing on a thread of its own, in order."""

import threading
from collections.abc import Callable
from queue import SimpleQueue

BACKLOG = 8


class BackgroundPublisher:
    """Runs publishing jobs in order. An exception in one is raised by the next `send`."""

    def __init__(self, name: str) -> None:
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._error: Exception | None = None
        self._thread = threading.Thread(target=self._serve, name=name, daemon=True)
        self._thread.start()

    @property
    def behind(self) -> bool:
        """Whether the queue is so long that optional jobs should be skipped."""
        return self._jobs.qsize() >= BACKLOG

    def send(self, job: Callable[[], None]) -> None:
        if self._error:
            raise self._error
        self._jobs.put(job)

    def flush(self) -> None:
        done = threading.Event()
        self._jobs.put(done.set)
        done.wait()

    def close(self) -> None:
        self._jobs.put(None)
        self._thread.join()

    def _serve(self) -> None:
        while job := self._jobs.get():
            try:
                job()
            except Exception as error:
                self._error = error
