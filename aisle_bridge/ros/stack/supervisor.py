"""A program that runs a stack's command, and ends every process of it once its own input closes.

The input is a pipe from the bridge, so it also closes when the bridge is killed. It imports only the standard library.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
ESCALATION = ((signal.SIGINT, 5.0), (signal.SIGTERM, 2.0), (signal.SIGKILL, 0.1))
"""Each signal, and how long the processes get to end before the next."""


def descendants(pid: int) -> list[int]:
    found = [pid]
    for parent in found:
        with suppress(FileNotFoundError, ProcessLookupError):
            for thread in Path(f"/proc/{parent}/task").iterdir():
                with suppress(FileNotFoundError, ProcessLookupError):
                    found += map(int, (thread / "children").read_bytes().split())
    return found[1:]


def _stop_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    while True:  # until the main thread finds no child left
        for number, seconds in ESCALATION:
            for pid in descendants(os.getpid()):
                with suppress(ProcessLookupError, PermissionError):
                    os.kill(pid, number)
            time.sleep(seconds)


def main(command: str) -> None:
    # A process whose parent ends becomes our child and not init's, so that even a daemon stays a descendant.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    shell = os.posix_spawnp(
        "bash",
        ["bash", "-c", f"set -m; {command}"],  # or what is started with & would ignore SIGINT
        os.environ,
        file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
        setpgroup=0,
        setsigdef=[signal.SIGINT, signal.SIGTERM, signal.SIGPIPE],
    )
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    with suppress(ChildProcessError):
        while True:
            pid, status = os.wait()
            # The wording is that of `ros2 launch`, so that the bridge reads both reports in one way.
            if not (code := os.waitstatus_to_exitcode(status)):
                print(f"[stack]: process has finished cleanly [pid {pid}]", flush=True)
            elif pid == shell:
                print(f"[stack]: process has died [pid {pid}, exit code {code}, cmd {command!r}].", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
