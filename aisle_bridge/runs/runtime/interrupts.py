"""Lets a write to the recording finish before Ctrl-C or SIGTERM ends the run.

A signal mask would not do: another thread would take the signal, and Python would still raise in the main one.
"""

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
def uninterrupted() -> Iterator[None]:
    _state.holding, _state.pending = True, False
    try:
        yield
    finally:
        _state.holding = False
    if _state.pending:
        raise KeyboardInterrupt
