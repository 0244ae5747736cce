"""Finds the moment when a stack has nothing left to do: every thread of its processes waits for a message.

A look reads the processes' CPU times, then each thread's state, then the times again. If all threads slept and no
time has changed, there was an instant at which all slept together. On loopback a message has woken its receiver by
the time the send returns, so no message is under way then either.
"""

import os
import resource
import time
from contextlib import suppress
from pathlib import Path

from aisle_bridge.ros.stack.processes import (
    WatchedProcess,
    WatchedThread,
    cpu_clock,
    cpu_times,
    dds_threads,
    threads_of,
)
from aisle_bridge.ros.stack.supervisor import descendants

SLEEP_LIMIT_S = 1.0
"""A thread in `sleep` counts as busy for this long. After that it is taken for a loop on wall time, and ignored."""
SPIN_S = 0.003
"""A longer wait sleeps between its looks, and leaves the core to the stack."""


class IdleWatch:
    """Watches the descendants of one process, and the DDS threads of this one."""

    def __init__(self, root: int) -> None:
        self.processes: dict[int, WatchedProcess] = {}
        self.ended: list[WatchedProcess] = []
        """The processes that have ended, until the owner takes them."""
        self.wall_loops: set[WatchedThread] = set()
        """The threads that do nothing but sleep on the wall clock."""
        self._root = root
        self._own: dict[int, WatchedThread] = {}
        self._threads: list[WatchedThread] = []
        self._clocks: list[int] = []
        self._last_busy: WatchedThread | None = None
        self._idle_times: dict[int, int] = {}
        self._sleeping_since: dict[WatchedThread, float] = {}
        self._last_pid = b""
        self._loadavg = Path("/proc/loadavg").open("rb", buffering=0)  # noqa: SIM115
        # Each thread takes two open files, and a large stack has more threads than the usual soft limit allows for.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    def close(self) -> None:
        """Closes each thread's files now. Left to the garbage collector they pile up, and at 1,024 DDS aborts."""
        self._loadavg.close()
        for process in (*self.processes.values(), *self.ended):
            process.close()
        for thread in (*self._own.values(), *self._threads, *filter(None, [self._last_busy])):
            thread.close()

    def wait(self, limit_s: float) -> str | None:
        """Returns None once the stack is idle or, after `limit_s`, the name of what is still busy."""
        began = time.monotonic()
        while not self._look():
            if (waited := time.monotonic() - began) > limit_s:
                busy = self._last_busy
                return str(self.processes.get(busy.pid, "DDS") if busy else "the stack")
            if waited < SPIN_S:
                os.sched_yield()
            else:
                time.sleep(min(waited / 20, 0.005))
        return None

    def scan(self) -> None:
        """Finds the processes and threads anew."""
        self._last_pid, known, self.processes = self._newest_pid(), self.processes, {}
        for pid in [*known, *descendants(self._root)]:
            if pid not in self.processes:
                with suppress(FileNotFoundError, ProcessLookupError):
                    process = known.get(pid) or WatchedProcess(pid)
                    process.refresh()
                    self.processes[pid] = process
        for process in (each for pid, each in known.items() if pid not in self.processes):
            process.threads = {}
            self.ended.append(process)
        self._own = threads_of(os.getpid(), self._own)
        own, root = dds_threads(self._own), threads_of(self._root, {})
        self._threads = [*own, *(each for process in self.processes.values() for each in process.threads.values())]
        self._threads += root.values()
        self._clocks = [*map(cpu_clock, self.processes), *(cpu_clock(each.tid, thread=True) for each in own)]
        self._sleeping_since = {each: at for each, at in self._sleeping_since.items() if each in self._threads}

    def _look(self) -> bool:
        try:
            if self._last_busy and self._last_busy.awake():
                return False
            if self._newest_pid() != self._last_pid:
                self.scan()
            times = cpu_times(self._clocks)
            for thread in self._threads:
                if thread.awake():
                    self._last_busy = thread
                    return False
            ran = [self.processes[pid] for pid, ns in zip(self.processes, times) if self._idle_times.get(pid) != ns]  # noqa: B905
            sleeps = {thread: thread.in_sleep_call() for process in ran for thread in process.threads.values()}
            if cpu_times(self._clocks) != times or self._newest_pid() != self._last_pid:
                return False
        except OSError:  # a thread has ended
            self._last_busy = None
            self.scan()
            return False
        self._idle_times = dict(zip(self.processes, times))  # noqa: B905
        return not self._sleeps_in_a_callback(sleeps)

    def _sleeps_in_a_callback(self, sleeps: dict[WatchedThread, bool]) -> bool:
        now = time.monotonic()
        for thread, sleeping in sleeps.items():
            if sleeping:
                self._sleeping_since.setdefault(thread, now)
            elif thread in self._sleeping_since:
                del self._sleeping_since[thread]
        self.wall_loops = {thread for thread, since in self._sleeping_since.items() if now - since > SLEEP_LIMIT_S}
        for thread in self._sleeping_since.keys() - self.wall_loops:
            self._last_busy = thread
            return True
        return False

    def _newest_pid(self) -> bytes:
        """It changes whenever anyone on this host starts a process or a thread."""
        return os.pread(self._loadavg.fileno(), 128, 0).rpartition(b" ")[2]
