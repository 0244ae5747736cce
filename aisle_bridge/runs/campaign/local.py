"""Workers on this machine, one process each."""

import multiprocessing
import signal
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

from aisle_bridge.runs.campaign.worker import Answer, Refusal, attempt


class LocalPool:
    """A worker starts with its first seed, and a lost one is replaced with the next."""

    def __init__(self, graph: Path, size: int) -> None:
        self._graph, self._size = graph, size
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, int] = {}

    @property
    def idle(self) -> int:
        return self._size - len(self._busy)

    def submit(self, seed: int, folder: Path) -> None:
        pipe = next((pipe for pipe in self._processes if pipe not in self._busy), None) or self._spawn()
        self._busy[pipe] = seed
        with suppress(ConnectionError):  # `collect` finds the loss
            pipe.send((seed, folder))

    def collect(self) -> Iterator[tuple[int, Answer | Refusal | None]]:
        ready = wait(list(self._busy))
        for pipe in [pipe for pipe in self._busy if pipe in ready]:
            try:
                answer = pipe.recv()
            except (EOFError, ConnectionError):
                answer = None
                self._end(pipe)
            yield self._busy.pop(pipe), answer

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)

    def _spawn(self) -> Connection:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(self._graph, theirs))
        process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def _end(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.join()
        pipe.close()


def _serve(graph: Path, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the campaign too, which ends its workers.
    with suppress(EOFError, ConnectionError):
        while True:
            pipe.send(attempt(graph, *pipe.recv()))
