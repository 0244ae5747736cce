"""/e1_bridge: the intent bridge as a lifecycle node, served over ROS and HTTP."""

import logging
import shlex
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rclpy.executors import SingleThreadedExecutor

from aisle_bridge.errors import AisleError
from aisle_bridge.http.server import favour_stops, serving
from aisle_bridge.intents.logs import log_without_waiting
from aisle_bridge.intents.refusals import BridgeError, explain
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.settings import BridgeSettings, gather_options, open_bridge
from aisle_bridge.intents.state import token_path
from aisle_bridge.ros.common.lifecycle import ManagedNode, ros_process
from aisle_bridge.ros.intents.parameters import LINK_OPTIONS, PARAMETERS, SETTINGS, name_parameters
from aisle_bridge.ros.intents.services import IntentServices
from aisle_bridge.ros.intents.topics import IntentTopics


class E1Bridge(ManagedNode):
    """Configure opens the link, the ledger and HTTP. Activate allows motion, and deactivate ends it."""

    _bridge: IntentBridge

    def __init__(self, **options: Any) -> None:
        super().__init__("e1_bridge", **options)
        for name, (default, description) in PARAMETERS.items():
            self.declare(name, None if default == "" else default, description)  # None takes a value of any type
        self._intent_services, self._topics = IntentServices(self), IntentTopics(self)

    def configure(self, undo: ExitStack) -> None:
        try:
            settings = self._read_settings()
            self._bridge = bridge = undo.enter_context(closing(open_bridge(settings)))
        except AisleError as error:
            raise AisleError(name_parameters(str(error))) from error
        url = ""
        if self.setting("http"):
            url = undo.enter_context(serving(bridge, settings, self.setting("host"), self.setting("port")))
        undo.enter_context(self._topics.publishing(bridge))
        undo.enter_context(self._intent_services.opened(bridge, url))
        served = f"ROS and {url}" if url else "ROS"
        self.get_logger().info(f"Serving {bridge.profile.id} on {served} ({settings.link} link, {bridge.mode})")
        self.get_logger().info(f"Operator token: {token_path(settings.state, 'operator')}")
        if bridge.health().status.startswith("stop-"):
            self.get_logger().error(name_parameters(bridge.health().detail))

    def activate(self, undo: ExitStack) -> None:
        self._topics.active = True
        undo.callback(setattr, self._topics, "active", False)
        self._bridge.activate()
        undo.callback(self._bridge.deactivate)

    def halt(self) -> None:
        """Ends any motion from any thread, without waiting for a transition that may be under way."""
        if bridge := self._intent_services.bridge:
            bridge.deactivate()

    def destroy_node(self) -> None:
        self.release()
        self._intent_services.close()
        super().destroy_node()

    def _read_settings(self) -> BridgeSettings:
        given = {name: str(value) for name in PARAMETERS if (value := self.setting(name)) not in ("", None)}
        try:
            named = {name: given.get(name) for name in LINK_OPTIONS}
            options = gather_options(named, shlex.split(given.get("link_option", "")))
            common = {name: given[name] for name in SETTINGS if name in given}
            return TypeAdapter(BridgeSettings).validate_python(common | {"options": options})
        except (ValidationError, ValueError) as error:
            raise BridgeError("bad-setting", explain(error)) from error


class NodeLogHandler(logging.Handler):
    """Sends Python's log to a node's logger, and so to /rosout and the launch's log file."""

    def __init__(self, node: ManagedNode) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        message = name_parameters(record.getMessage())
        if record.levelno >= logging.ERROR:  # rclpy fixes a severity for each line of code that logs
            self._logger.error(message)
        else:
            self._logger.warning(message)


def main() -> None:
    with ros_process(), ExitStack() as undo:
        # A closed terminal or Ctrl-Z would otherwise leave a motion unsupervised.
        for number in (signal.SIGHUP, signal.SIGTSTP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
        node, executor = E1Bridge(), SingleThreadedExecutor()
        undo.callback(node.destroy_node)
        undo.callback(log_without_waiting(NodeLogHandler(node)).flush)
        undo.callback(node.release)  # before the log's last lines are sent, since it adds to them
        executor.add_node(node)
        if node.setting("autostart"):
            node.trigger_configure()
            if node.state == "inactive":
                node.trigger_activate()
            if node.state != "active":
                raise AisleError("e1_bridge did not start.")
        favour_stops()
        # Python delivers signals to the main thread only, so it must not be the one that waits inside rclpy.
        spinner = undo.enter_context(ThreadPoolExecutor(1, "executor"))
        ending = threading.Event()
        undo.callback(ending.set)
        undo.callback(node.halt)
        spinning = spinner.submit(_spin, executor, ending)
        while not spinning.done():  # a signal that lands on another thread would not wake a blocked `result`
            time.sleep(0.01)
        spinning.result()


def _spin(executor: SingleThreadedExecutor, ending: threading.Event) -> None:
    while not ending.is_set():
        executor.spin_once(timeout_sec=0.2)
