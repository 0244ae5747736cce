"""Draws on a thread of its own, so that the second core works on images while the first goes on with the turn."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from numpy.typing import NDArray

from aisle_bridge.lockstep.messages import Drawing, Image, fingerprint

type Job = Callable[[], Mapping[str, NDArray[Any]]]


class BackgroundRenderer:
    """A renderer that is tied to one thread, as OpenGL is, draws at once instead."""

    def __init__(self, threaded: bool) -> None:
        self._pool = ThreadPoolExecutor(1, "cameras") if threaded else None
        self.busy_ns = 0

    def start(self, job: Job) -> Drawing:
        if self._pool:
            return self._pool.submit(self._drawn, job).result
        images = self._drawn(job)
        return lambda: images

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()

    def _drawn(self, job: Job) -> dict[str, Image]:
        began = time.thread_time_ns()
        images = {port: Image(pixels, fingerprint(pixels)) for port, pixels in job().items()}
        self.busy_ns += time.thread_time_ns() - began
        return images
