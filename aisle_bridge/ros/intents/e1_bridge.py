"""/e1_bridge: the intent bridge as a lifecycle node, with ROS services and HTTP as its two front doors."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import fields
from typing import Any

from pydantic import TypeAdapter, ValidationError
from rclpy.executors import SingleThreadedExecutor

from aisle_bridge.http.server import favour_stops, serving
from aisle_bridge.intents.logs import log_without_waiting
from aisle_bridge.intents.profile import find_profile
from aisle_bridge.intents.refusals import BridgeError, explain
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.settings import Settings, open_bridge
from aisle_bridge.intents.state import DEFAULT_PORT, token_path
from aisle_bridge.ros.common.lifecycle import ManagedNode, ros_process
from aisle_bridge.ros.intents.cmd_vel_link import CmdVelLink
from aisle_bridge.ros.intents.services import IntentServices
from aisle_bridge.ros.intents.topics import IntentTopics


class E1Bridge(ManagedNode):
    """Configure opens the link, the ledger and HTTP. Activate allows motion, and deactivate ends it."""

    _bridge: IntentBridge

    def __init__(self, **options: Any) -> None:
        super().__init__("e1_bridge", **options)
        for field in fields(Settings):
            default = field.default if isinstance(field.default, str | int | float) else None
            self.declare(field.name, default, f"As `aisle bridge serve --{field.name.replace('_', '-')}`.")
        self.declare("http", True, "Serve the HTTP API as well.")
        self.declare("host", "127.0.0.1", "Where HTTP listens. Beyond loopback, all but the stop needs a token.")
        self.declare("port", DEFAULT_PORT, "The HTTP port. 0 picks a free one.")
        self.declare("autostart", False, "Configure and activate at start.")
        self._front_door, self._topics = IntentServices(self), IntentTopics(self)

    def configure(self, undo: ExitStack) -> None:
        settings = self._read_settings()
        links = {"ros2": lambda profile, settings: CmdVelLink(profile, settings.mode)}
        self._bridge = bridge = undo.enter_context(closing(open_bridge(settings, links)))
        url = ""
        if self.setting("http"):
            url = undo.enter_context(serving(bridge, settings, self.setting("host"), self.setting("port")))
        undo.enter_context(self._topics.publishing(bridge))
        undo.enter_context(self._front_door.opened(bridge, url))
        doors = f"ROS and {url}" if url else "ROS"
        self.get_logger().info(f"Serving {bridge.profile.id} on {doors} ({settings.link} link, {settings.mode})")
        self.get_logger().info(f"Operator token: {token_path(settings.state, 'operator')}")

    def activate(self, undo: ExitStack) -> None:
        self._topics.active = True
        undo.callback(setattr, self._topics, "active", False)
        self._bridge.activate()
        undo.callback(self._bridge.deactivate)

    def halt(self) -> None:
        """Ends any motion from any thread, without waiting for a transition that may be under way."""
        if bridge := self._front_door.bridge:
            bridge.deactivate()

    def destroy_node(self) -> None:
        self.release()
        self._front_door.close()
        super().destroy_node()

    def _read_settings(self) -> Settings:
        """An empty parameter is one that was not given."""
        values = {field.name: self.setting(field.name) for field in fields(Settings)}
        given = {name: value for name, value in values.items() if value not in ("", None)}
        given["profile"] = find_profile(values["link"], values["profile"] and str(values["profile"]))
        try:
            return TypeAdapter(Settings).validate_python(given)
        except ValidationError as error:
            raise BridgeError("bad-setting", explain(error)) from error


def main() -> None:
    log_without_waiting("%(message)s")
    with ros_process(), ExitStack() as undo:
        # A closed terminal or Ctrl-Z would otherwise leave a motion unsupervised.
        for number in (signal.SIGHUP, signal.SIGTSTP):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
        node, executor = E1Bridge(), SingleThreadedExecutor()
        undo.callback(node.destroy_node)
        executor.add_node(node)
        if node.setting("autostart"):
            node.trigger_configure()
            if node.state == "inactive":
                node.trigger_activate()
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
