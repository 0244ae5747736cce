"""A stack's processes and their threads, as Linux shows them in /proc."""

import ctypes
import fcntl
import os
import re
import struct
import time
from contextlib import suppress
from pathlib import Path

DDS_THREAD = re.compile(r"dds\..*|dq\..*|recv(UC|MC)?|tev.*|(rx|tx|net)-\d+")
"""The names that Fast DDS, Cyclone DDS and Zenoh give their threads."""
_FAST_DDS_THREAD, _SHARED_MEMORY_THREAD = re.compile(r"dds\..*"), re.compile(r"dds\.shm\..*")
# nanosleep and clock_nanosleep on x86-64, then on Arm and RISC-V. Neither pair blocks under the other's numbering.
_SLEEP_CALLS = (b"35 ", b"230 ", b"101 ", b"115 ")
_PIDFD_OPEN = 434  # many builds of Python lack os.pidfd_open
_PIDFD_GET_INFO, _PIDFD_INFO_EXIT, _PIDFD_INFO = 0xC040FF0B, 8, struct.Struct("Q52xi")


class WatchedThread:
    """Its methods raise ProcessLookupError once it has ended. It keeps its files open, since each turn reads them."""

    def __init__(self, pid: int, tid: int) -> None:
        self.pid, self.tid, self._files = pid, tid, list[int]()
        for name in ("stat", "syscall"):
            try:
                self._files.append(os.open(f"/proc/{pid}/task/{tid}/{name}", os.O_RDONLY))
            except PermissionError:  # a program with capabilities keeps its system calls to itself
                self._files.append(os.open(os.devnull, os.O_RDONLY))

    def close(self) -> None:
        while self._files:
            os.close(self._files.pop())

    __del__ = close

    @property
    def name(self) -> str:
        return os.pread(self._files[0], 80, 0).partition(b"(")[2].rpartition(b")")[0].decode(errors="replace")

    def awake(self) -> bool:
        """Whether it runs, waits for a core or the disk, or is stopped in a debugger."""
        stat = os.pread(self._files[0], 80, 0)
        return stat[stat.rindex(b")") + 2] not in b"SZX"

    def in_sleep_call(self) -> bool:
        """Whether it waits for the wall clock in `sleep`, as opposed to waiting for a message."""
        try:
            return os.pread(self._files[1], 4, 0).startswith(_SLEEP_CALLS)
        except PermissionError:
            return False


class WatchedProcess:
    def __init__(self, pid: int) -> None:
        self.pid, self.argv = pid, list[str]()
        self.threads: dict[int, WatchedThread] = {}
        self.uses_ros = False
        self.fast_dds_since: float | None = None
        """When it was first seen to run Fast DDS, if it does."""
        self._status: int | None = None
        self._pidfd: int = ctypes.CDLL(None).syscall(_PIDFD_OPEN, pid, 0)

    def close(self) -> None:
        for thread in self.threads.values():
            thread.close()
        self._close_pidfd()

    def _close_pidfd(self) -> None:
        if self._pidfd >= 0:
            os.close(self._pidfd)
            self._pidfd = -1

    __del__ = _close_pidfd

    def __str__(self) -> str:
        words = [Path(word).name if word.startswith("/") else word for word in self.argv[:6]]
        return f"`{' '.join(words).partition(' --ros-args')[0][:120]}` (pid {self.pid})"

    def refresh(self) -> None:
        """Reads its command line, which an exec changes, and finds its threads. Raises OSError if it has ended."""
        self.argv = os.fsdecode(Path(f"/proc/{self.pid}/cmdline").read_bytes()).split("\0")[:-1] or self.argv
        self.threads = threads_of(self.pid, self.threads)
        state, *_, status = Path(f"/proc/{self.pid}/stat").read_bytes().rpartition(b")")[2].split()
        if state == b"Z" and len(self.threads) == 1:
            self._status = int(status)
            raise ProcessLookupError
        self.uses_ros = self.uses_ros or bool(dds_threads(self.threads))
        if self.uses_ros and not self.fast_dds_since and dds_threads(self.threads, _FAST_DDS_THREAD):
            self.fast_dds_since = time.monotonic()

    def runs(self, *programs: str) -> bool:
        """Whether it is one of these programs, or an interpreter that was given one."""
        return any(Path(word).name in programs for word in self.argv[:5])

    @property
    def is_node(self) -> bool:
        """Whether it holds ROS nodes, and is no tool that only watches or starts others."""
        return self.uses_ros and not self.runs("ros2", "rviz2", "rqt")

    @property
    def uses_shared_memory(self) -> bool:
        """Whether Fast DDS carries its messages that way."""
        return bool(dds_threads(self.threads, _SHARED_MEMORY_THREAD))

    def main_thread_sleeps(self) -> bool:
        with suppress(KeyError, ProcessLookupError):
            return not self.threads[self.pid].awake()
        return False

    def exit_code(self) -> int | None:
        """How it ended. Before Linux 6.15 that is None once its parent has collected it."""
        with suppress(OSError, ValueError):
            request = _PIDFD_INFO.pack(_PIDFD_INFO_EXIT, 0)
            found, status = _PIDFD_INFO.unpack(fcntl.ioctl(self._pidfd, _PIDFD_GET_INFO, request))
            self._status = status if found & _PIDFD_INFO_EXIT else self._status
        return None if self._status is None else os.waitstatus_to_exitcode(self._status)


def threads_of(pid: int, known: dict[int, WatchedThread]) -> dict[int, WatchedThread]:
    threads = {}
    for tid in map(int, os.listdir(f"/proc/{pid}/task")):  # noqa: PTH208
        with suppress(FileNotFoundError, ProcessLookupError):
            threads[tid] = known.get(tid) or WatchedThread(pid, tid)
    return threads


def dds_threads(threads: dict[int, WatchedThread], names: re.Pattern[str] = DDS_THREAD) -> list[WatchedThread]:
    found = []
    for thread in threads.values():
        with suppress(ProcessLookupError):
            if names.fullmatch(thread.name):
                found.append(thread)
    return found


def cpu_clock(pid: int, *, thread: bool = False) -> int:
    """The id that `clock_getcpuclockid` gives: of any process, or of a thread of this one."""
    return ~pid << 3 | (6 if thread else 2)


def cpu_times(clocks: list[int]) -> list[int]:
    """Raises OSError if one of the processes has ended."""
    return [*map(time.clock_gettime_ns, clocks)]
