"""Free-run mode: plain commands on plain topics, and the newest before a step wins. Nothing repeats."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import Twist
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from aisle_bridge.lockstep.commands import TELEPORT, command_values
from aisle_bridge.lockstep.messages import ALL_ENVS
from aisle_bridge.ros.common.joints import targets
from aisle_bridge.ros.common.spinner import Spinner
from aisle_bridge.ros.sim.run import RosRun
from aisle_bridge.ros.sim.turns.services import reset_outputs
from aisle_bridge.runs.runtime.caller import Output
from aisle_bridge.sim.scene import Scene


class FreeRun:
    """Every env gets the same commands. A bad one is logged and dropped."""

    def __init__(self, node: Node, spinner: Spinner, scene: Scene, undo: ExitStack) -> None:
        self._log, self._scene = node.get_logger(), scene
        self._held: dict[str, float] = {}
        self._newest: dict[str, Output] = {}
        topics: dict[str, tuple[type, str, Callable[[Any], Sequence[float]]]] = {
            "joint_cmd": (
                JointState,
                "~/joint_cmd",
                lambda message: targets(message.name, message.position, self._held),
            ),
            "gripper_cmd": (Float64, "~/gripper_cmd", lambda message: [message.data]),
            "base_cmd": (Twist, "cmd_vel", lambda message: [message.linear.x, message.angular.z]),
        }
        for port in scene.contract.commands:
            kind, topic, read = topics[port]
            undo.callback(spinner.destroy, spinner.subscribe(kind, topic, partial(self._receive, port, read), 1))

    def join(self, run: RosRun) -> None:
        self._held = {name: joint.home for name, joint in self._scene.config.robot.joints.items()}
        self._newest.clear()
        run.free_run = partial(self._outputs, run)

    def _outputs(self, run: RosRun) -> list[Output]:
        if run.session.bridge.stamp.turn == 0:
            return reset_outputs("free-run", run.session.settings.seed, TELEPORT, ALL_ENVS, self._scene.contract.n_envs)
        outputs, self._newest = list(self._newest.values()), {}
        return outputs

    def _receive(self, port: str, read: Callable[[Any], Sequence[float]], message: Any) -> None:
        contract, gripper = self._scene.contract, self._scene.config.robot.gripper
        try:
            values = command_values(contract.commands[port], np.array(read(message)))
        except ValueError as error:
            self._log.warning(f"a {port} was dropped: {error}", throttle_duration_sec=1)
            return
        self._newest[port] = Output(port, np.tile(values, (contract.n_envs, 1)), ALL_ENVS)
        if port == "joint_cmd" and self._held:
            self._held = dict(zip(self._held, values.tolist(), strict=True))
        elif port == "gripper_cmd" and gripper:  # or the next joint_cmd that leaves the fingers out would undo it
            self._held |= dict.fromkeys(
                gripper.joints, gripper.open - float(values[0]) * (gripper.open - gripper.closed)
            )
