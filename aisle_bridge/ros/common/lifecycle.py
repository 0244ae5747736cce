"""A base class for lifecycle nodes whose failed transitions are logged and not fatal, and a clean process exit."""

import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.signals import SignalHandlerOptions

from aisle_bridge.errors import AisleError
from aisle_bridge.runs.runtime.interrupts import interrupt

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class ManagedNode(LifecycleNode):
    """Subclasses write `configure` and `activate`, and push the undoing of each step on the stack they are given.

    Cleanup, deactivate, shutdown and a transition that fails halfway unwind those stacks in reverse.
    """

    def __init__(self, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._configured, self._activated = ExitStack(), ExitStack()
        self._settings: set[str] = set()
        self.add_on_set_parameters_callback(self._refuse_late_settings)
        # rclpy raises out of the executor when a request names an illegal transition by its id.
        self._change_state = self._service_change_state.callback
        self._service_change_state.callback = self._change_state_if_legal

    def configure(self, undo: ExitStack) -> None:
        """Validates the parameters and creates what the node needs."""
        raise NotImplementedError

    def activate(self, undo: ExitStack) -> None:
        """Enables what `configure` created."""
        raise NotImplementedError

    @property
    def state(self) -> str:
        """The lifecycle state's label, such as "unconfigured", "inactive" or "active"."""
        return str(self._state_machine.current_state[1])

    def declare(self, name: str, default: Any, description: str, *, live: bool = False) -> None:
        """Declares a parameter that `configure` reads. Unless it is `live`, it can change only while unconfigured."""
        descriptor = ParameterDescriptor(description=description, dynamic_typing=default is None or live)
        self.declare_parameter(name, default, descriptor)
        if not live:
            self._settings.add(name)

    def setting(self, name: str) -> Any:
        return self.get_parameter(name).value

    def release(self) -> None:
        """Undoes activate, then configure."""
        with self._configured:
            self._activated.close()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("configure", lambda: self._enter(self.configure, self._configured))

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("activate", lambda: self._enter(self.activate, self._activated))

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("deactivate", self._activated.close)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("cleanup", self._configured.close)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._attempt("shutdown", self.release)

    @staticmethod
    def _enter(step: Callable[[ExitStack], None], kept: ExitStack) -> None:
        with ExitStack() as undo:
            step(undo)
            kept.push(undo.pop_all())

    def _attempt(self, name: str, step: Callable[[], None]) -> TransitionCallbackReturn:
        try:
            step()
        except Exception as error:
            cause = str(error) if isinstance(error, AisleError) else traceback.format_exc()
            self.get_logger().error(f"{name} failed: {cause}")
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _change_state_if_legal(self, request: Any, response: Any) -> Any:
        legal = dict(transition[:2] for transition in self._state_machine.available_transitions)
        wanted = request.transition
        if wanted.label in legal.values() if wanted.label else wanted.id in legal:
            return self._change_state(request, response)
        self.get_logger().error(
            f"transition {wanted.label or wanted.id} is illegal while {self.state}; legal: {', '.join(legal.values())}"
        )
        response.success = False
        return response

    def _refuse_late_settings(self, parameters: list[Any]) -> SetParametersResult:
        late = [parameter.name for parameter in parameters if parameter.name in self._settings]
        if late and self.state != "unconfigured":
            return SetParametersResult(successful=False, reason=f"{late[0]} is read at configure: clean up first")
        return SetParametersResult(successful=True)


@contextmanager
def ros_process() -> Iterator[None]:
    """Initialises rclpy for a node's process.

    The first SIGINT or SIGTERM raises KeyboardInterrupt in the body, whose `finally` blocks can still publish. Later
    ones are ignored: Ctrl-C under launch arrives twice. An AisleError is printed, and the process exits with 1.
    """
    signals = (signal.SIGINT, signal.SIGTERM)

    def interrupt_once(*_: object) -> None:
        for number in signals:
            signal.signal(number, signal.SIG_IGN)
        interrupt()

    for number in signals:
        signal.signal(number, interrupt_once)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        with suppress(KeyboardInterrupt):
            yield
    except AisleError as error:
        sys.exit(f"error: {error}")
    finally:
        rclpy.try_shutdown()
