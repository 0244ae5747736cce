"""The standard topics on which a robot takes commands, in free-run mode and from a stack."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState

from aisle_bridge.ros.common.spinner import Spinner
from aisle_bridge.ros.common.targets import RobotTargets

QUEUE = 100

type CommandHandler = Callable[[str, Any], Sequence[str] | None]
"""Takes the topic's full name and a message. It may return the joints that the message gave a target."""


def type_name(kind: type) -> str:
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


class CommandTopic:
    """A subscription that takes on the type and the QoS of its publishers, so that any usual choice of theirs works."""

    def __init__(self, node: Node, spinner: Spinner, name: str, kinds: Sequence[type], handler: CommandHandler) -> None:
        self.name: str = node.resolve_topic_name(name)
        self._node, self._spinner, self._kinds, self._handler = node, spinner, kinds, handler
        self._choice: tuple[type, bool, bool] | None = None
        self.subscription: Any = None
        self.adapt()

    def adapt(self) -> None:
        """Subscribes anew if the publishers that are known now need that. Call it between two spins."""
        offers = self._node.get_publishers_info_by_topic(self.name)
        if self._choice and not offers:
            return
        types = {offer.topic_type for offer in offers}
        kind = next((kind for kind in self._kinds if type_name(kind) in types), self._kinds[0])
        lossy = any(offer.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers)
        latched = {offer.qos_profile.durability for offer in offers} == {DurabilityPolicy.TRANSIENT_LOCAL}
        if (kind, lossy, latched) != self._choice:
            self.close()
            self._choice = kind, lossy, latched
            qos = QoSProfile(
                depth=QUEUE,
                reliability=ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE,
                durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
            )
            self.subscription = self._spinner.subscribe(kind, self.name, self._receive, qos)

    def close(self) -> None:
        if self.subscription:
            self._spinner.destroy(self.subscription)
            self.subscription = None

    def _receive(self, message: Any) -> None:
        self._handler(self.name, message)


def joint_handler(targets: RobotTargets) -> Callable[[str, Any], list[str]]:
    def command(topic: str, state: Any) -> list[str]:
        return targets.command_joints(
            topic, state.name, position=state.position, velocity=state.velocity, effort=state.effort
        )

    return command


def standard_commands(targets: RobotTargets) -> Iterator[tuple[str, str, Sequence[type], CommandHandler]]:
    """For each topic: the command port that it feeds, its name, the types that it takes and its handler."""

    def drive(topic: str, message: Any) -> None:
        twist = getattr(message, "twist", message)
        targets.set_base(topic, twist.linear.x, twist.angular.z)

    yield targets.port("joint_cmd"), targets.topic("joint_commands"), [JointState], joint_handler(targets)
    yield targets.port("base_cmd"), targets.topic("cmd_vel"), [Twist, TwistStamped], drive
