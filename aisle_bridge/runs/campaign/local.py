"""Workers on this machine, one process each."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

from aisle_bridge.runs.campaign.worker import CampaignRefused, GraphChoice, SeedReport, attempt

_WORKER = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(sys.argv[1])"


class LocalPool:
    """A worker starts with its first seed, and a lost one is replaced with the next."""

    def __init__(self, graph: GraphChoice, size: int) -> None:
        self._graph, self._size = graph, size
        self._processes: dict[Connection, subprocess.Popen[bytes]] = {}
        self._busy: dict[Connection, int] = {}

    @property
    def idle(self) -> int:
        return self._size - len(self._busy)

    def submit(self, seed: int, folder: Path) -> None:
        pipe = next((pipe for pipe in self._processes if pipe not in self._busy), None) or self._spawn()
        self._busy[pipe] = seed
        with suppress(ConnectionError):  # `collect` finds the loss
            pipe.send((self._graph, seed, folder))

    def collect(self) -> Iterator[tuple[int, SeedReport | CampaignRefused | None]]:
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
        # multiprocessing would run the program's main script again, and with it any unguarded call of a campaign.
        ours, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-c", _WORKER, str(theirs.fileno()), *sys.path]
            self._processes[ours] = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        return ours

    def _end(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.wait()
        pipe.close()


def serve(descriptor: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the campaign too, which ends its workers.
    os.set_inheritable(int(descriptor), False)  # A program that a node starts must not hide this worker's death.
    with Connection(int(descriptor)) as pipe, suppress(EOFError, ConnectionError):
        while True:
            pipe.send(attempt(*pipe.recv()))
