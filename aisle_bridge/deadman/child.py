"""Starts one of our modules under any interpreter, and talks to it in JSON messages."""

import importlib
import json
import os
import select
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from aisle_bridge.errors import AisleError

MAX_MESSAGE = 1 << 17
# Appended, so that the interpreter's own libraries come before those that are installed beside this package.
_BOOT = (
    f"import sys; sys.path[:] = [*sys.path[1:], {str(Path(__file__).parents[2])!r}]; import {__name__} as c; c.run()"
)


class ChildChannel:
    """One end of the socket between a parent and its child. Sending never blocks, since the peer may be frozen."""

    def __init__(self, end: socket.socket) -> None:
        end.setblocking(False)
        self._socket = end
        self.open = True

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, **message: Any) -> bool:
        """False if the peer is gone or has stopped reading."""
        try:
            self._socket.send(json.dumps(message).encode())
        except OSError:
            return False
        return True

    def receive(self, timeout_s: float | None = 0) -> list[dict[str, Any]]:
        """Every waiting message. `open` turns false once the peer is gone."""
        messages = []
        if select.select([self], [], [], timeout_s)[0]:
            with suppress(BlockingIOError):
                while self.open:
                    with suppress(ConnectionResetError):  # the peer left messages unread; its own are still to come
                        if data := self._socket.recv(MAX_MESSAGE):
                            messages.append(json.loads(data))
                        self.open = bool(data)
        return messages

    def close(self) -> None:
        self._socket.close()


class ChildProcess:
    """Runs `module.main(channel, options)`. If that raises, its last message is `error`.

    The option `import_hint` says what to do about a missing library. `foreign` means that `python` is not ours.
    """

    def __init__(self, python: str, module: str, options: Mapping[str, Any], *, foreign: bool = False) -> None:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        self.channel = ChildChannel(ours)
        # A sourced ROS 2 would put its own Cyclone DDS and Python packages in place of a foreign interpreter's.
        hidden = ("LD_LIBRARY_PATH", "PYTHONPATH", "PYTHONHOME") if foreign else ()
        with theirs:
            try:
                self.process = subprocess.Popen(
                    [python, "-c", _BOOT, module, str(theirs.fileno()), json.dumps(options)],
                    stdin=subprocess.DEVNULL,
                    stdout=2,
                    pass_fds=[theirs.fileno()],
                    env={name: value for name, value in os.environ.items() if name not in hidden},
                    start_new_session=True,  # Ctrl-C and Ctrl-Z are the parent's to handle
                )
            except OSError as error:
                ours.close()
                raise AisleError(f"Cannot run {python}: {error.strerror}") from error

    def answer(self, timeout_s: float) -> dict[str, Any]:
        """The newest message, once there is one. Raises AisleError."""
        messages = self.channel.receive(timeout_s)
        if not messages:
            raise AisleError(f"it gave no answer in {timeout_s:g} s" if self.channel.open else "its process died")
        if "error" in messages[-1]:
            raise AisleError(messages[-1]["error"])
        return messages[-1]

    def close(self, grace_s: float = 0) -> None:
        """Hangs up, and kills the process if it is still there after `grace_s`."""
        self.channel.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace_s)
        self.process.kill()
        self.process.wait()


def run() -> None:
    module, descriptor, options = sys.argv[1:]
    channel = ChildChannel(socket.socket(fileno=int(descriptor)))
    try:
        importlib.import_module(module).main(channel, json.loads(options))
    except Exception as error:
        cause = str(error) if isinstance(error, AisleError) else f"{type(error).__name__}: {error}"
        if isinstance(error, ImportError) and (hint := json.loads(options).get("import_hint")):
            cause = f"{sys.executable} cannot import {error.name}. {hint}"
        channel.send(error=cause)
    sys.stdout.flush()
    os._exit(0)  # native threads can hang the interpreter's own exit, and the standby waits for this process to go
