"""Starts a stack's command, notices when a process of it fails, and stops them all."""

import re
import subprocess
import sys
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.faults import Code
from aisle_bridge.ros.stack import supervisor
from aisle_bridge.ros.stack.idle import IdleWatch

QUOTED_LINES = 15
_DIED = re.compile(r"\[([^\]]+)\]: process has died \[pid \d+, exit code (-?\d+), cmd (.*)\]")
_FINISHED = re.compile(r"process has finished cleanly \[pid (\d+)\]")
_CRASHED = re.compile(r"Traceback \(most recent|terminate called|\[ros2run\]: |Segmentation fault")
"""What Python, C++, `ros2 run` and Bash print when a program fails."""


class StackError(AisleError):
    """The stack cannot go on. The host turns this into the run's fault, with the node and the turn."""

    def __init__(self, cause: str, code: Code = Code.NODE_FAILED) -> None:
        super().__init__(cause)
        self.fault_code = code


class RunningCommand:
    """A shell command with all its descendants. Their output is appended to `log`."""

    def __init__(self, command: str, folder: Path, environment: Mapping[str, str], log: Path) -> None:
        self._log = log
        with log.open("ab") as output:
            self._output = log.open("rb")
            self._output.seek(output.tell())
            self._supervisor = subprocess.Popen(
                [sys.executable, "-I", "-S", supervisor.__file__, command],
                cwd=folder,
                env={**environment, "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                process_group=0,  # Ctrl-C goes to the bridge, which then stops the stack in order
            )
        self._last_lines: deque[str] = deque(maxlen=QUOTED_LINES)
        self._finished_cleanly: set[int] = set()
        self._status_unknown: dict[int, str] = {}
        self._partial_line, self._saw_crash = b"", False
        self.watch = IdleWatch(self._supervisor.pid)

    @property
    def ended(self) -> bool:
        """Whether none of its processes is left."""
        return self._supervisor.poll() is not None

    def finished(self) -> bool:
        """For a command that is meant to end: whether it has. Raises StackError if it failed."""
        ended = self.ended
        self._read_output()
        return ended

    def check(self) -> None:
        """Raises StackError if one of its processes has failed."""
        ended, self.watch.ended = self.watch.ended, []
        self._read_output()
        for process in ended:
            if process.is_node or (process.runs("ros2") and process.runs("run")):
                if code := process.exit_code():
                    raise self.error(f"the process {process} ended with status {code}")
                if code is None and self._saw_crash and process.pid not in self._finished_cleanly:
                    raise self.error(f"the process {process} ended after a crash was printed")
                if code is None:
                    self._status_unknown[process.pid] = str(process)

    def unexplained_exits(self) -> list[str]:
        """The nodes' processes that have ended without anybody saying how."""
        return [name for pid, name in self._status_unknown.items() if pid not in self._finished_cleanly]

    def error(self, cause: str, code: Code = Code.NODE_FAILED) -> StackError:
        """An error that quotes the end of the output."""
        quoted = "".join(f"\n  {line[:300]}" for line in self._last_lines)
        return StackError(f"{cause}. The end of {self._log}:{quoted}" if quoted else cause, code)

    def stop(self) -> None:
        self._supervisor.communicate()
        self._output.close()
        self.watch.close()

    def _read_output(self) -> None:
        *lines, self._partial_line = (self._partial_line + self._output.read()).split(b"\n")
        text = [line.decode(errors="replace") for line in lines]
        self._last_lines += text
        for line in text:
            self._finished_cleanly.update(map(int, _FINISHED.findall(line)))
            self._saw_crash |= bool(_CRASHED.search(line))
            if died := _DIED.search(line):
                name = f"the command {died[3]}" if died[1] == "stack" else f"the process {died[1]}"
                raise self.error(f"{name} ended with status {died[2]}")
