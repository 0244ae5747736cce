"""Free-run mode: the scene steps by the wall clock, and takes plain commands from plain topics. Nothing repeats."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from aisle_bridge.lockstep.commands import TELEPORT
from aisle_bridge.lockstep.messages import ALL_ENVS
from aisle_bridge.ros.common.command_topics import CommandHandler, CommandTopic, joint_handler, standard_commands
from aisle_bridge.ros.common.spinner import Spinner
from aisle_bridge.ros.common.targets import RobotTargets
from aisle_bridge.ros.sim.run import RosRun
from aisle_bridge.ros.sim.turns.services import reset_outputs
from aisle_bridge.runs.runtime.caller import Output
from aisle_bridge.sim.scene import Scene

ADAPT_S = 0.2
"""How often the subscriptions look for publishers of another type or QoS."""


class FreeRun:
    """The newest command before a step wins, and every env gets it. A bad one is logged and dropped."""

    def __init__(self, node: Node, spinner: Spinner, scene: Scene, cmd_vel_timeout_s: float, undo: ExitStack) -> None:
        self._log, self._contract, self._adapt_at = node.get_logger(), scene.contract, 0.0
        self._robots = [RobotTargets(scene, robot, cmd_vel_timeout_s) for robot in scene.config.all_robots]
        self._topics = [
            CommandTopic(node, spinner, name, kinds, partial(self._receive, handler))
            for targets in self._robots
            for port, name, kinds, handler in (*standard_commands(targets), *_port_commands(targets))
            if port in scene.contract.commands
        ]
        for topic in self._topics:
            undo.callback(topic.close)

    def join(self, run: RosRun) -> None:
        for targets in self._robots:
            targets.reset()
        run.free_run = partial(self._outputs, run)

    def _outputs(self, run: RosRun) -> list[Output]:
        stamp, n_envs = run.session.bridge.stamp, self._contract.n_envs
        if stamp.turn == 0:
            return reset_outputs("free-run", run.session.settings.seed, TELEPORT, ALL_ENVS, n_envs)
        if (now := time.monotonic()) >= self._adapt_at:
            self._adapt_at = now + ADAPT_S
            for topic in self._topics:
                topic.adapt()
        return [
            Output(port, np.tile(new, (n_envs, 1)), ALL_ENVS)
            for targets in self._robots
            for port, (new, _) in targets.take(stamp.sim_time_ns).items()
        ]

    def _receive(self, handler: CommandHandler, topic: str, message: Any) -> None:
        try:
            handler(topic, message)
        except ValueError as error:
            self._log.warning(f"a message on {topic} was dropped: {error}", throttle_duration_sec=1)


def _port_commands(targets: RobotTargets) -> Iterator[tuple[str, str, Sequence[type], CommandHandler]]:
    """The topics below the bridge's name, which are called after their ports."""
    joints, gripper = map(targets.port, ("joint_cmd", "gripper_cmd"))
    yield joints, f"~/{joints}", [JointState], joint_handler(targets)
    yield gripper, f"~/{gripper}", [Float64], lambda topic, message: targets.set_gripper(topic, message.data)
