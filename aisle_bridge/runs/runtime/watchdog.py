"""Interrupts a node that hangs in the bridge's own process."""

import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from aisle_bridge.lockstep.faults import Fault

POLL_S = 0.1
GRACE_S = 10.0
"""How long a node that ignores the interruption, in native code for one, has before the process exits."""
_SIGNAL = signal.SIGURG  # ignored by default, so a late one is harmless


class HandlerTimeout(BaseException):
    """Raised inside the handler that hangs. It is no Exception, so that the user's code does not swallow it."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


@contextmanager
def interrupting(overdue: Callable[[], Fault | None]) -> Iterator[None]:
    """Polls `overdue` from a thread, and raises HandlerTimeout in the main thread while it returns a fault.

    Python can only interrupt its main thread. In another, an overdue turn fails when its node returns.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    done, main = threading.Event(), threading.get_ident()

    def interrupt(*_: object) -> None:
        if fault := overdue():
            raise HandlerTimeout(fault)

    def poll() -> None:
        stuck_s = 0.0
        while not done.wait(POLL_S):
            if not (fault := overdue()):
                stuck_s = 0.0
            elif (stuck_s := stuck_s + POLL_S) < GRACE_S:
                signal.pthread_kill(main, _SIGNAL)
            else:
                print(f"error: {fault}, and it cannot be interrupted", file=sys.stderr, flush=True)
                os._exit(1)

    previous = signal.signal(_SIGNAL, interrupt)
    thread = threading.Thread(target=poll, name="watchdog", daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
        signal.signal(_SIGNAL, previous)
