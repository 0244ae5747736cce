"""Logging for a process that holds a bridge."""

import atexit
import logging
from logging.handlers import QueueHandler, QueueListener
from queue import SimpleQueue


def log_without_waiting(line_format: str) -> None:
    """Logs to stderr from a thread of its own, so that a full pipe or a paused terminal cannot hold up a stop."""
    records: SimpleQueue[logging.LogRecord] = SimpleQueue()
    logging.basicConfig(format=line_format, handlers=[QueueHandler(records)])
    listener = QueueListener(records, logging.StreamHandler())
    listener.start()
    atexit.register(listener.stop)
