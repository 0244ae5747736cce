"""Workers on this machine, one process each."""

import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait

from aisle_bridge.runs.campaign.jobs import JobEnded, SeedJob, SeedReport
from aisle_bridge.runs.campaign.worker import SeedWorker
from aisle_bridge.runs.runtime.subprocesses import python_call


class LocalPool:
    """A worker starts with its first job, and a lost one is replaced with the next."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._processes: dict[Connection, subprocess.Popen[bytes]] = {}
        self._busy: dict[Connection, SeedJob] = {}

    def offer(self, job: SeedJob) -> bool:
        if len(self._busy) >= self.size:
            return False
        pipe = next((pipe for pipe in self._processes if pipe not in self._busy), None)
        if pipe and job.new_process:
            self._end(pipe)
        if not pipe or job.new_process:
            pipe = self._spawn()
        self._busy[pipe] = job
        with suppress(ConnectionError):  # `collect` finds the loss
            pipe.send(job)
        return True

    def collect(self) -> Iterator[tuple[SeedJob, SeedReport | JobEnded]]:
        ready = wait(list(self._busy))
        for pipe in [pipe for pipe in self._busy if pipe in ready]:
            try:
                news = pipe.recv()
            except (EOFError, ConnectionError):
                news = JobEnded()
                self._end(pipe)
            yield self._busy.pop(pipe) if isinstance(news, JobEnded) else self._busy[pipe], news

    def close(self) -> None:
        for pipe in list(self._processes):
            self._end(pipe)

    def _spawn(self) -> Connection:
        ours, theirs = Pipe()
        with theirs:
            command = python_call(serve_jobs, theirs.fileno())
            self._processes[ours] = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=[theirs.fileno()])
        return ours

    def _end(self, pipe: Connection) -> None:
        process = self._processes.pop(pipe)
        process.kill()
        process.wait()
        pipe.close()


def serve_jobs(descriptor: str) -> None:
    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the campaign too, which ends its workers.
    os.set_inheritable(int(descriptor), False)  # A program that a node starts must not hide this worker's death.
    worker = SeedWorker()
    with Connection(int(descriptor)) as pipe, suppress(EOFError, ConnectionError):
        while True:
            for news in worker.run(pipe.recv()):
                pipe.send(news)
