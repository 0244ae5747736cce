"""Ordinary rclpy nodes, which know nothing of this package. Run as `nodes.py NAME...`, they share one process."""

import json
import math
import os
import random
import socket
import threading
import time
from pathlib import Path

import rclpy
from geometry_msgs.msg import TwistStamped
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState, LaserScan
from std_msgs.msg import Float64, String
from tf2_msgs.msg import TFMessage
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def note(**fields):
    with Path("notes.jsonl").open("a") as file:
        print(json.dumps(fields), file=file)


def seconds(node):
    return node.get_clock().now().nanoseconds / 1e9


def stall():
    """Differently in each run, and for longer than a control period."""
    if os.environ.get("STALLS") == "0":
        return
    if random.random() < 0.1:
        end = time.monotonic() + random.uniform(0, 0.03)
        while time.monotonic() < end:
            pass
    elif random.random() < 0.1:
        time.sleep(random.uniform(0, 0.03))


def on_first_state(node, act):
    first = [True]
    node.create_subscription(JointState, "joint_states", lambda _: first and first.pop() and act(), 10)


def estimator(node):
    out = node.create_publisher(Float64, "estimate", 10)

    def on_state(state):
        stall()
        out.publish(Float64(data=state.position[0]))

    node.create_subscription(JointState, "joint_states", on_state, qos_profile_sensor_data)


def controller(node):
    out, estimates = node.create_publisher(JointState, "joint_commands", 10), [0.0]
    node.create_subscription(Float64, "estimate", lambda message: estimates.append(message.data), 10)

    def cycle():
        stall()
        note(cycle=seconds(node), estimates=len(estimates) - 1, pid=os.getpid())
        out.publish(JointState(name=["joint1"], position=[0.5 * estimates[-1] + math.sin(seconds(node))]))

    node.create_timer(0.02, cycle)


def pause(node):
    """The process has been discovered, but as if an announcement were lost, its next nodes appear only later."""
    threading.Event().wait(2.5)


def describer(node):
    node.create_publisher(String, "robot_description", LATCHED).publish(String(data="<robot name='own'/>"))
    on_first_state(node, lambda: note(descriptions=node.count_publishers("robot_description")))


def spawner(node):
    """Stands in for ros2_control: it waits for a first state, and its description is slow to reach the bridge."""
    urdf = "<robot><ros2_control><joint name='joint1'><state_interface name='position'/></joint></ros2_control></robot>"
    out = node.create_publisher(String, "robot_description", LATCHED)

    def on_state(state):
        note(position=state.position[0], has_effort=math.isfinite(state.effort[0]))
        os._exit(0)

    node.create_subscription(JointState, "robot_joint_states", on_state, qos_profile_sensor_data)
    threading.Timer(4, out.publish, [String(data=urdf)]).start()


def overflow_a_socket(node):
    """One of the domain's ports that DDS leaves free."""
    node.full = socket.socket(type=socket.SOCK_DGRAM)
    node.full.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
    node.full.bind(address := ("127.0.0.1", 7400 + 250 * node.context.get_domain_id() + 248))
    for _ in range(20):
        node.full.sendto(bytes(1000), address)


def late_overflow(node):
    on_first_state(node, lambda: overflow_a_socket(node))


def watcher(node):
    def on_image(image):
        note(image=image.header.stamp.nanosec, size=len(image.data))

    def on_tf(message):
        note(frames=[each.child_frame_id for each in message.transforms])

    node.create_subscription(Image, "overhead/image_raw", on_image, qos_profile_sensor_data)
    node.create_subscription(CameraInfo, "overhead/camera_info", lambda info: note(width=info.width), 10)
    node.create_subscription(TFMessage, "tf", on_tf, 100)


def rover(node):
    out = node.create_publisher(TwistStamped, "base/drive", qos_profile_sensor_data)

    def on_scan(scan):
        if seconds(node) < 0.05:
            command = TwistStamped()
            command.twist.linear.x = -0.5
            out.publish(command)

    node.create_subscription(LaserScan, "scan", on_scan, qos_profile_sensor_data)


def three_points():
    points = [JointTrajectoryPoint(positions=[at]) for at in (0.2, 0.1, 0.4)]
    for index, point in enumerate(points, 1):
        point.time_from_start.nanosec = index * 10**8
    return JointTrajectory(joint_names=["joint1"], points=points)


def planner(node):
    out = node.create_publisher(JointTrajectory, "arm_controller/joint_trajectory", 10)
    on_first_state(node, lambda: out.publish(three_points()))


def mover(node):
    from control_msgs.action import FollowJointTrajectory, GripperCommand

    arm = ActionClient(node, FollowJointTrajectory, "arm_controller/follow_joint_trajectory")
    hand, grip, wrong = ActionClient(node, GripperCommand, "gripper_cmd"), GripperCommand.Goal(), three_points()
    grip.command.position, wrong.joint_names = 0.01, ["joint11"]
    goals = [(arm, FollowJointTrajectory.Goal(trajectory=each)) for each in (three_points(), wrong)] + [(hand, grip)]
    send_in_a_row(node, goals)


def swinger(node):
    from control_msgs.action import FollowJointTrajectory

    arm, goals = ActionClient(node, FollowJointTrajectory, "arm_controller/follow_joint_trajectory"), []
    for angle in (0.5, -0.3, 0.2):
        point = JointTrajectoryPoint(positions=[angle, -0.785, 0.0, -2.356, angle, 1.571, 0.785], velocities=[0.0] * 7)
        point.time_from_start.sec, point.time_from_start.nanosec = 1, 5 * 10**8
        trajectory = JointTrajectory(joint_names=[f"joint{number}" for number in range(1, 8)], points=[point])
        goals.append((arm, FollowJointTrajectory.Goal(trajectory=trajectory)))
    send_in_a_row(node, goals)


def send_in_a_row(node, goals):
    """Sends each goal when the last has ended, as MoveIt does."""

    def send():
        client, goal = goals.pop(0)
        client.send_goal_async(goal).add_done_callback(
            lambda sent: sent.result().get_result_async().add_done_callback(ended)
        )

    def ended(future):
        note(status=future.result().status, result=str(future.result().result), at=seconds(node))
        if goals:
            send()

    on_first_state(node, send)


def wall_timer(node):
    out = node.create_publisher(JointState, "joint_commands", 10)
    node.create_timer(0.1, lambda: out.publish(JointState(name=["joint1"], position=[0.1])), clock=rclpy.clock.Clock())


def gambler(node):
    out = node.create_publisher(JointState, "joint_commands", 10)
    node.create_timer(0.05, lambda: out.publish(JointState(name=["joint1"], position=[random.random()])))


def crasher(node):
    on_first_state(node, lambda: 1 / 0)


def spinner(node):
    on_first_state(node, lambda: any(iter(int, 1)))


def misnamer(node):
    out = node.create_publisher(JointState, "joint_commands", 10)
    on_first_state(node, lambda: out.publish(JointState(name=["joint_1"], position=[0.1])))


def latched_reader(node):
    node.create_subscription(JointState, "joint_states", print, LATCHED)


def stranger(node):
    node.create_subscription(JointState, "arm/states", print, 10)


if __name__ == "__main__":
    rclpy.init()
    executor = SingleThreadedExecutor()
    if "LATE_S" in os.environ:  # It has joined DDS, but as if discovery were slow, shows nothing yet.
        unseen = rclpy.create_node("unseen", enable_rosout=False, start_parameter_services=False)
        for publisher in list(unseen.publishers):
            unseen.destroy_publisher(publisher)
        threading.Event().wait(float(os.environ["LATE_S"]))
    for name in rclpy.utilities.remove_ros_args()[1:]:
        node = rclpy.create_node(name, parameter_overrides=[Parameter("use_sim_time", value=True)])
        globals()[name](node)
        executor.add_node(node)
    executor.spin()
