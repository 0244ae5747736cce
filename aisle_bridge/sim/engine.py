"""Starts Genesis, which can be done once in a process."""

import genesis as gs


def start() -> None:
    """Initialises Genesis on the CPU, unless that is done."""
    if gs.backend is None:
        gs.init(backend=gs.cpu, seed=0, logging_level="warning")
