"""Saves Genesis's kernels as they are compiled, and compiles them once for processes that start together.

Quadrants, Genesis's compiler, saves kernels only when a process ends in good order, and a campaign's workers are
killed. It has no hook for a finished compile, so one of its private methods is wrapped, which runs once a kernel.
"""

import fcntl
import os
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import quadrants
from quadrants.lang import impl
from quadrants.lang.kernel import Kernel
from xxhash import xxh3_64_hexdigest

SAVE_EVERY_S, REPORT_EVERY_S, SAVE_TIMEOUT_S = 1.0, 3.0, 30


@contextmanager
def compiling_once(scene: str) -> Iterator[None]:
    """Wraps the start of Genesis and the build of a scene. `scene` is any text that tells scenes apart.

    A process sees only the kernels that were saved before its Genesis started. So if nobody has built this scene
    yet, one process goes first and the others wait here.
    """
    saver = _kernel_saver()
    folder = Path(os.environ.get("QD_OFFLINE_CACHE_FILE_PATH") or impl.default_cfg().offline_cache_file_path)
    marker = folder / "aisle_bridge" / xxh3_64_hexdigest(f"{quadrants.__version__} {scene}".encode())
    with ExitStack() as turn:
        with suppress(OSError):  # Nothing can be shared through a cache that cannot be written.
            marker.parent.mkdir(parents=True, exist_ok=True)
            fcntl.flock(file := turn.enter_context(marker.open("a")), fcntl.LOCK_EX)
            if marker.stat().st_size:
                turn.close()
            else:
                turn.push(lambda error, *_: None if error else print("built", file=file, flush=True))
        saver.building = True
        try:
            yield
        finally:
            saver.building = False
            saver.save()


class _KernelSaver:
    def __init__(self) -> None:
        self.building = False
        """A build compiles many small kernels, which are saved together."""
        self._count, self._total_s, self._saved_s, self._reported_s = 0, 0.0, 0.0, 0.0

    def watch_first_launch(self, kernel: Any) -> None:
        """A kernel is compiled between now and the end of its first launch."""
        began = time.monotonic()

        def launch(*arguments: Any, **options: Any) -> Any:
            del kernel.launch_kernel
            kernel.fe_ll_cache_observations.cache_hit = False
            result = kernel.launch_kernel(*arguments, **options)
            if not kernel.fe_ll_cache_observations.cache_hit:
                self._compiled(time.monotonic() - began)
            return result

        kernel.launch_kernel = launch

    def save(self) -> None:
        """Saving frees the kernels that are in use, so a copy of this process does it."""
        if self._saved_s == self._total_s or not (program := impl.get_runtime()._prog):
            return
        self._saved_s = self._total_s
        with warnings.catch_warnings(action="ignore"), suppress(OSError):  # The copy needs none of our threads.
            if child := os.fork():
                os.waitpid(child, 0)
                return
            try:
                os.setsid()  # Killed halfway, it would leave the cache locked.
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(SAVE_TIMEOUT_S)
                program.dump_cache_data_to_disk()
            finally:
                os._exit(0)

    def _compiled(self, seconds: float) -> None:
        self._count, self._total_s = self._count + 1, self._total_s + seconds
        if not self.building or self._total_s > self._saved_s + SAVE_EVERY_S:
            self.save()
        if self._total_s > self._reported_s + REPORT_EVERY_S:
            self._reported_s = self._total_s
            done = f"{self._count} in {self._total_s:.0f} s"
            print(f"Compiling Genesis's kernels, once, for a minute or two: {done}", file=sys.stderr, flush=True)


@cache
def _kernel_saver() -> _KernelSaver:
    saver, load_saved = _KernelSaver(), Kernel._try_load_fastcache

    def load_or_watch(kernel: Any, *arguments: Any) -> Any:
        if (saved := load_saved(kernel, *arguments)) is None:
            saver.watch_first_launch(kernel)
        return saved

    Kernel._try_load_fastcache = load_or_watch
    return saver
