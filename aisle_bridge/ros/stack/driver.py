"""The ROS node that a stack talks to. It stands in for the drivers of a real robot."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String, UInt32
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory

from aisle_bridge.errors import suggest
from aisle_bridge.lockstep.faults import Code
from aisle_bridge.lockstep.stack import Stack
from aisle_bridge.ros.common.command_topics import CommandHandler, CommandTopic, standard_commands
from aisle_bridge.ros.common.lifecycle import LATCHED
from aisle_bridge.ros.common.messages import message_class, to_message
from aisle_bridge.ros.common.ros_time import RosTime, time_message
from aisle_bridge.ros.common.spinner import Spinner
from aisle_bridge.ros.common.targets import RobotTargets
from aisle_bridge.ros.stack import hardware
from aisle_bridge.ros.stack.actions import TurnActionServer
from aisle_bridge.ros.stack.command import StackError
from aisle_bridge.ros.stack.motions import RobotMotions
from aisle_bridge.ros.stack.ros_graph import RosGraph
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.topics import IMAGE_TYPE, TF_TYPE, SceneTopics, StateTopic, image_fields

ACTIONS = {"FollowJointTrajectory": "follow_joint_trajectory", "GripperCommand": "gripper_cmd"}


class SimRobotNode:
    """The topics and actions for one start of a stack. What the stack publishes itself is left to it."""

    def __init__(self, node: Node, loaded: LoadedGraph, name: str, config: Stack, ros_time: RosTime) -> None:
        scene, graph = loaded.scene, loaded.project.graph
        self.node, self.spinner = node, Spinner(node)
        self._scene, self._config, self._ros_time = scene, config, ros_time
        self._ports, self._default_names = graph.nodes[name].outputs, set[str]()
        self.robots = [
            RobotMotions(scene, RobotTargets(scene, robot, config.cmd_vel_timeout_s), self._now_ns)
            for robot in scene.config.all_robots
        ]
        self._topics = SceneTopics(scene)
        self._topics.left_out = self._topics.tree.hidden_from_a_stack(graph.perception)
        self._clock = node.create_publisher(Clock, "/clock", 10)
        self._resets = self._advertise(UInt32, "reset_done", 10)
        self.states: list[tuple[StateTopic, Any]] = []
        """Each topic with its publisher, in the order of publishing."""
        topics = [self._topics.tf, *self._topics.sensors(), *self._topics.cameras()]
        self._latched = {"tf_static": self._name("tf_static")}
        self._commands: list[CommandTopic] = []
        self._hardware: dict[str, hardware.HardwareStates] = {}
        for robot in (each.targets for each in self.robots):
            states, default = hardware.HardwareStates(), robot.topic("robot_description")
            joint_states = next(topic for topic in topics if topic.name == robot.topic("joint_states"))
            topics.append(states.topic(joint_states, robot.topic(hardware.STATES)))
            self._latched[default] = self._name(default)
            reader = CommandTopic(
                node, self.spinner, self._latched[default] or default, [String], states.read_description
            )
            self._commands.append(reader)
            self._hardware[reader.name] = states
        for topic in topics:
            if any(port.rung in (None, graph.perception) for port in topic.ports):
                depth = 100 if topic.type == TF_TYPE else 10
                if publisher := self._advertise(message_class(topic.type), topic.name, depth):
                    self.states.append((topic, publisher))
        self._servers: dict[str, TurnActionServer] = {}
        self._commanded: list[str] = []
        for motions in self.robots:
            self._take_commands(motions)
        for unknown in config.remap.keys() - self._default_names:
            raise StackError(
                f"`remap` names '{unknown}', which the robot lacks; {suggest(unknown, self._default_names)}"
            )

    def count_readers(self) -> int:
        """Of the clock and the robot's state. It changes when a node comes or goes."""
        return sum(each.get_subscription_count() for each in (self._clock, *(out for _, out in self.states)))

    def unread_descriptions(self) -> list[str]:
        """The `robot_description` topics on which nothing has come yet."""
        return [topic for topic, states in self._hardware.items() if not states.described]

    def image_sizes(self) -> dict[str, int]:
        """The bytes in one image, for each image topic that has a subscriber."""
        read = [
            (out.topic_name, topic) for topic, out in self.states if topic.image_port and out.get_subscription_count()
        ]
        metas = {name: self._scene.contract.ports[topic.image_port].meta for name, topic in read}
        return {name: meta["h"] * meta["w"] * (3 if meta["enc"] == "rgb8" else 4) for name, meta in metas.items()}

    def publish_clock(self, time_ns: int) -> None:
        self._clock.publish(Clock(clock=time_message(time_ns)))

    def publish_reset(self, seed: int) -> None:
        self._topics.begin_episode()
        if self._resets:
            self._resets.publish(UInt32(data=seed))

    def publish_states(self, wanted: Callable[[StateTopic], bool]) -> Iterator[None]:
        """Publishes each wanted topic that has a subscriber, and yields after each."""
        due = [(topic, out) for topic, out in self.states if out.get_subscription_count() and wanted(topic)]
        ports, now_ns = [topic.image_port for topic, _ in due if topic.image_port], self._now_ns()
        drawing = self._scene.draw(ports, 0) if ports else dict
        for topic, publisher in due:
            if topic.fields:
                publisher.publish(to_message(topic.type, topic.fields(now_ns) or {}))
            else:
                camera = str(self._scene.contract.ports[topic.image_port].camera)
                publisher.publish(
                    to_message(IMAGE_TYPE, image_fields(now_ns, camera, drawing()[topic.image_port].pixels))
                )
            yield

    def receive_commands(self) -> list[str]:
        """Takes all that has come on the command topics, and returns the topic of each message."""
        self.spinner.drain([topic.subscription for topic in self._commands])
        commanded, self._commanded = self._commanded, []
        return commanded

    def serve_actions(self) -> list[str]:
        """Answers the requests that have come, and returns their actions."""
        return [name for name, server in self._servers.items() if self.spinner.drain(server.services)]

    def adapt(self, graph: RosGraph) -> None:
        """Fits the topics and actions to what the stack has."""
        for topic in self._commands:
            topic.adapt()
        for name, kind in graph.actions(ACTIONS, served=False):
            if not any(end.topic.startswith(f"{name}/_action/") for end in graph.ours):
                self._serve(self._owner(name), kind, name)
        for end in graph.unpaired():
            if end.publishes and end.topic.endswith("/joint_trajectory") and end.type.endswith("/JointTrajectory"):
                self._subscribe(end.topic, [JointTrajectory], self._owner(end.topic).follow)
        self._leave_to(graph)

    def publish_latched(self, graph: RosGraph) -> None:
        """Call it once the stack's nodes are known: ros2_control takes the first `robot_description` that it gets."""
        if name := self._latched["tf_static"]:
            self.node.create_publisher(TFMessage, name, LATCHED).publish(
                to_message(TF_TYPE, self._topics.tf_static(self._now_ns()))
            )
        for default, urdf in self._topics.descriptions():
            if (name := self._latched[default]) and not graph.publishers(name):
                self.node.create_publisher(String, name, LATCHED).publish(String(data=urdf))

    def _leave_to(self, graph: RosGraph) -> None:
        tree, broadcasters = self._topics.tree, graph.nodes_that_publish(TF_TYPE)
        if any(
            end.publishes and end.topic.endswith("/robot_description") and end.node in broadcasters
            for end in graph.ends
        ):
            self._topics.left_out |= tree.robot_frames  # a robot_state_publisher
        if broadcasters & graph.nodes_that_publish("nav_msgs/msg/Odometry"):
            self._topics.left_out |= set(tree.bases.values())  # a drive controller, or a filter
        controlled = any(
            topic.name.endswith(hardware.STATES) and graph.subscribers(publisher.topic_name)
            for topic, publisher in self.states
        )
        for topic, publisher in list(self.states):
            # A stack may publish some joints' states and read the others' from us, unless it has the hardware's topic.
            shared = topic.type == TF_TYPE or (topic.name.endswith("joint_states") and not controlled)
            if graph.publishers(publisher.topic_name) and not shared:
                self.states.remove((topic, publisher))
                self.node.destroy_publisher(publisher)

    def _take_commands(self, motions: RobotMotions) -> None:
        robot = motions.targets

        def overriding(handler: CommandHandler, topic: str, message: Any) -> None:
            if joints := handler(topic, message):
                motions.stop(joints, f"a command on {topic} took over one of its joints")

        for port, default, kinds, handler in standard_commands(motions.targets):
            also = [robot.topic(hardware.COMMANDS)] if port == robot.port("joint_cmd") else []
            for name in map(self._name, (default, *also)):
                if name and port in self._ports:
                    self._subscribe(name, kinds, partial(overriding, handler))
        if (name := self._name(robot.topic("joint_trajectory"))) and robot.port("joint_cmd") in self._ports:
            self._subscribe(name, [JointTrajectory], motions.follow)
        for kind, default in ACTIONS.items():
            if name := self._name(robot.topic(default)):
                self._serve(motions, kind, name)

    def _subscribe(self, name: str, kinds: Any, handler: CommandHandler) -> None:
        def receive(topic: str, message: Any) -> None:
            self._commanded.append(topic)
            try:
                handler(topic, message)
            except ValueError as error:
                raise StackError(f"a bad message on {topic}: {error}", Code.BAD_COMMAND) from None

        if all(topic.name != name for topic in self._commands):
            self._commands.append(CommandTopic(self.node, self.spinner, name, kinds, receive))

    def _serve(self, motions: RobotMotions, kind: str, name: str) -> None:
        gripper = kind == "GripperCommand"
        port = motions.targets.port("gripper_cmd" if gripper else "joint_cmd")
        if name not in self._servers and port in self._ports and find_spec("control_msgs"):
            from control_msgs import action

            start = motions.start_gripper_goal if gripper else motions.start_trajectory_goal
            self._servers[name] = TurnActionServer(
                self.node, self.spinner, getattr(action, kind), name, start, self._now_ns
            )

    def _owner(self, name: str) -> RobotMotions:
        """The robot in whose namespace a topic or action lies, or else the first."""
        return next((each for each in self.robots if f"/{each.targets.robot}/" in name), self.robots[0])

    def _advertise(self, kind: type, default: str, depth: int) -> Any:
        return (name := self._name(default)) and self.node.create_publisher(kind, name, depth)

    def _name(self, default: str) -> str | None:
        """A topic's full name after `remap`, or None if that turns it off."""
        self._default_names |= {default, f"/{default}"} & {default, *self._config.remap}
        remap = self._config.remap
        name = remap.get(default, remap.get(f"/{default}", default))
        return name and str(self.node.resolve_topic_name(name))

    def _now_ns(self) -> int:
        return self._ros_time.now_ns
