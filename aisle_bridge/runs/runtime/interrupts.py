"""Lets a write to the recording finish before Ctrl-C or SIGTERM ends the run.

A signal mask would not do: another thread would take the signal, and Python would still raise in the main one.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _State(threading.local):
    holding = pending = False


_state = _State()


def interrupt(*_: object) -> None:
    """A signal handler. It raises KeyboardInterrupt, now or at the end of `uninterrupted`."""
    if not _state.holding:
        raise KeyboardInterrupt
    _state.pending = True


@contextmanager
def handling_ctrl_c() -> Iterator[None]:
    """Replaces Python's own handler of Ctrl-C, which could cut a write short. A program's own handler stays."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


@contextmanager
def uninterrupted() -> Iterator[None]:
    _state.holding, _state.pending = True, False
    try:
        yield
    finally:
        _state.holding = False
    if _state.pending:
        raise KeyboardInterrupt
