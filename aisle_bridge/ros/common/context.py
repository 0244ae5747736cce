"""A ROS context apart from the process's default one."""

from contextlib import ExitStack

from rclpy.context import Context


def own_context(undo: ExitStack) -> Context:
    """It takes no command-line arguments and handles no signals. `undo` shuts it down."""
    context = Context()
    context.init(args=[])
    undo.callback(context.try_shutdown)
    return context
