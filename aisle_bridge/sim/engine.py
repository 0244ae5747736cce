"""Starts Genesis, which can be done once in a process."""

import logging
import sys

import genesis as gs

# Warnings about things that every scene here sets right: it goes home before stepping and gives fingers their gains.
_HARMLESS = ("Approximating tendon by joint actuator", "Neutral robot position", "Constraint solver time constant")


def start() -> None:
    """Initialises Genesis on the CPU, unless that is done. It logs warnings, to stderr."""
    if gs.backend is not None:
        return
    gs.init(backend=gs.cpu, seed=0, logging_level="warning", theme="dark" if sys.stderr.isatty() else "raw")
    logger = logging.getLogger("genesis")
    logger.addFilter(lambda record: not any(text in record.getMessage() for text in _HARMLESS))
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.setStream(sys.stderr)
