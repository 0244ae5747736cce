"""Starts Genesis, which can be done once in a process."""

import logging
import os
import sys

import genesis as gs
import torch

from aisle_bridge.errors import AisleError
from aisle_bridge.sim.description.schema import Backend

# Advice about options that are the scene file's to decide, or that it does not have.
_HARMLESS = (
    "Constraint solver time constant",
    "Neutral robot position",
    "free joint has non-zero",
    "Joint limit ignored",
    "Failed to parse actuator",
    "dubious",
    "Moving link",
    "contain many faces",
)
_said: set[str] = set()


class BackendError(AisleError):
    code = "NO_BACKEND"


def start(backend: Backend = "cpu") -> None:
    """Initialises Genesis on that back end and no other, unless that is done. It logs warnings, to stderr."""
    if gs.backend is not None:
        if gs.backend.name != backend:
            raise BackendError(f"this process runs Genesis on {gs.backend.name}, so it cannot also run on {backend}")
        return
    if os.environ.get(switch := f"QD_ENABLE_{backend.upper()}") == "0":
        raise BackendError(f"the back end {backend} is switched off by {switch}=0")
    try:
        gs.init(
            backend=getattr(gs, backend),
            use_deterministic_algorithms=True,
            seed=0,
            logging_level="warning",
            theme="dark" if sys.stderr.isatty() else "raw",
        )
    except gs.GenesisException as error:
        cause = error.__cause__ or error
        raise BackendError(f"the back end {backend} cannot be used here, and no other is tried: {cause}") from error
    # Genesis makes this thread flush subnormal floats to zero, and a node here would compute other bits than elsewhere.
    torch.set_flush_denormal(False)
    logger = logging.getLogger("genesis")
    logger.addFilter(_is_news)
    for handler in logger.handlers:
        if isinstance(handler, logging.StreamHandler):
            handler.setStream(sys.stderr)


def stop() -> None:
    """Ends Genesis in this process, which is when it saves the kernels that it has compiled."""
    gs.destroy()


def _is_news(record: logging.LogRecord) -> bool:
    message = record.getMessage()
    news = message not in _said and not any(text in message for text in _HARMLESS)
    _said.add(message)
    return news
