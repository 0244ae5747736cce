"""Starts a node that is a ROS 2 stack. All that needs ROS is in `ros/stack`, and is imported only for such a node."""

import pkgutil
from typing import Any, Protocol

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.runtime.hosting import TurnWorker

_STACK_HOST = "aisle_bridge.ros.stack.host:StackHost"


class StackWorker(TurnWorker, Protocol):
    def start(self) -> None:
        """Runs the stack's command, and waits until it is ready."""

    def stop(self) -> None: ...

    def report(self) -> dict[str, Any]:
        """Its `node`, whether it is `attestable`, and `notes` for the user."""


def stack_host(name: str) -> Any:
    """The class that is called with a session and the node's name. Raises AisleError if ROS is missing."""
    try:
        return pkgutil.resolve_name(_STACK_HOST)
    except ImportError as error:
        advice = "source ROS 2, and use its Python (docs/install.md)"
        raise AisleError(f"{name} is a ROS 2 stack, which this Python cannot run ({error}): {advice}") from None
