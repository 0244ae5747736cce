"""Runs one node of a graph as a ROS node of its own: the same class, on the protocol of `msg/Watermark.msg`."""

import argparse
import json
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.lockstep.cdr import Kind, decode, encode
from aisle_bridge.lockstep.endpoint import NodeEndpoint
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.messages import Watermark
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.msg import RunStatus
from aisle_bridge.msg import Watermark as WatermarkMsg
from aisle_bridge.ros.common.lifecycle import LATCHED, ros_process
from aisle_bridge.ros.common.spinner import IDLE_S, Spinner
from aisle_bridge.ros.sim.turns.channels import TAP_TURNS, TURNS, Channel, channels_into, signal
from aisle_bridge.ros.sim.turns.pipes import Pipes
from aisle_bridge.ros.sim.turns.shared_frames import FrameReader
from aisle_bridge.runs.project import Project, graph_path
from aisle_bridge.runs.runtime.hosting import Host, feed_tap, start
from aisle_bridge.runs.runtime.taps import tap_inputs

ACK_TIMEOUT = Duration(seconds=2)


class ParticipantEpoch:
    """A participant's instance, subscriptions and pipes for one run of the bridge."""

    def __init__(self, node: "ParticipantNode", status: Any, undo: ExitStack) -> None:
        project, name = node.project, node.role
        self.epoch, self._node, self._plan = status.turn_epoch, node, project.plan
        self.heard = 0
        if status.plan != self._plan.fingerprint:
            raise Fault(Code.TURN_PLAN_STALE, name, None, 0, f"{project.source.path} is not the bridge's graph")
        run = RunSettings(seed=status.seed, episodes=status.episodes, out=Path(status.out) if status.out else None)
        if run.out:
            run.out.mkdir(parents=True, exist_ok=True)
        if frames := FrameReader.open(status.shared_memory):
            undo.callback(frames.close)
        self._host = None
        if name in self._plan.taps:
            self._tap = start(project, name, None, status.info, run)
            undo.callback(self._tap.on_stop)
        else:
            self._host = Host(project, NodeEndpoint(self._plan, name, self.epoch), status.info, run)
            undo.callback(self._host.stop)
        self._frames, self._silent_channels = frames, channels_into(project, [name])
        wires = self._plan.wires[name]
        self._ports = {node: {wire.port for wire in wires if wire.node == node} for node in self._plan.senders(name)}
        self._pipes, self._subscriptions, self._last_turns = None, {}, dict[str, int]()
        if status.pipes and self._host:
            if not frames:
                cause = "it does not share the bridge's host and user, so its placement must be `external`"
                raise Fault(Code.NODE_FAILED, name, None, 0, cause)
            self._pipes = Pipes(self._plan, status.pipes, self.epoch, name, self._receive_from_pipe, undo)
        self._tapped = Channel(name) in channels_into(project, self._plan.taps)
        for channel in self._silent_channels:
            topic, receive = channel.topic(node.bridge, shared=bool(frames)), partial(self._receive, channel)
            qos = TURNS if self._host else TAP_TURNS
            self._subscriptions[channel] = node.spinner.subscribe(WatermarkMsg, topic, receive, qos, raw=True)
            undo.callback(node.spinner.destroy, self._subscriptions[channel])
        upstream, depths = self._plan.upstream(name), self._plan.depths
        senders = sorted(self._plan.senders(name), key=lambda sender: (sender in upstream, depths[sender]))
        self._senders = [(sender, self._subscriptions.get(Channel(sender))) for sender in senders]
        node.send_signal(Kind.HELLO, self.epoch)

    def wait(self) -> None:
        """Waits for the next turn's inputs on the pipe or on DDS, and takes the turn once all are in."""
        spin, pipes = self._node.spinner.spin, self._pipes
        missing = self._host.endpoint.inbox.missing_marks() if self._host and not self._silent_channels else ()
        if not pipes:
            spin(IDLE_S, [subscription for sender, subscription in self._senders if sender in missing])
        elif missing and pipes.owed <= 0:
            pipes.receive(IDLE_S)
            spin(0)
        else:
            spin(IDLE_S)

    def _receive_from_pipe(self, sender: str, raw: bytes) -> None:
        self._take(*decode(raw, self._ports[sender]))

    def _receive(self, channel: Channel, raw: bytes) -> None:
        self.heard += 1
        try:
            kind, mark, note = decode(raw, self._ports[channel.sender])
        except ValueError:
            return  # a fault that the bridge receives too
        if mark.stamp.epoch != self.epoch:
            return  # likewise, or an earlier run's
        if channel in self._silent_channels:
            self._silent_channels.remove(channel)
            if not self._silent_channels:
                self._node.send_signal(Kind.READY, self.epoch, self._plan.fingerprint)
        if kind == Kind.DATA or (kind == Kind.CLOSE and not (self._pipes and self._pipes.is_copy(raw))):
            self._take(kind, mark, note)

    def _take(self, kind: int, mark: Watermark, note: str) -> None:
        if kind == Kind.DATA and self._pipes and mark.messages:
            # A port that a tap reads too comes both through the pipe and over DDS.
            if mark.stamp.turn <= self._last_turns.get(port := mark.messages[0].port, -1):
                return
            self._last_turns[port] = mark.stamp.turn
        if kind == Kind.DATA and note and self._frames:
            try:
                pictures = self._frames.read_lazily(note, mark.messages) if self._host else self._frames.read(note)
            except ValueError:
                return
            mark = mark._replace(messages=tuple(pictures))
        if not self._host:
            feed_tap(self._tap, tap_inputs(self._plan, self._node.role, mark.sender, mark.messages))
            return
        inbox = self._host.endpoint.inbox
        if kind == Kind.CLOSE:
            inbox.accept(mark)
        else:
            for message in mark.messages:
                inbox.deliver(mark.sender, message)
        if inbox.ready:
            raw = encode(self._host.work())
            if not (self._pipes and self._pipes.send(self._node.role, raw)) or self._tapped:
                self._node.publisher.publish(raw)


class ParticipantNode(Node):
    """Takes part in each run that the bridge starts, with a new instance of its class, until the bridge exits."""

    def __init__(self, project: Project, role: str, bridge: str = "sim_bridge") -> None:
        classes = [name for name, node in project.graph.nodes.items() if node.participant]
        if role not in classes:
            raise AisleError(f"{project.source.path} has no node '{role}' with a class; {suggest(role, classes)}")
        project.check_classes([role])
        super().__init__(role)
        self.project, self.role, self.bridge = project, role, bridge
        self.spinner = Spinner(self, background_period_s=IDLE_S)
        self.publisher = self.create_publisher(WatermarkMsg, Channel(role).topic(bridge), TURNS)
        self._status = RunStatus()
        self.create_subscription(RunStatus, f"{bridge}/status", partial(setattr, self, "_status"), LATCHED)

    def send_signal(self, kind: Kind, epoch: int, note: str = "") -> None:
        self.publisher.publish(signal(kind, self.role, epoch, note))

    def serve(self) -> None:
        # A participant cannot enter a run that has begun. A tap can.
        open_states = (
            RunStatus.STARTING,
            *((RunStatus.RUNNING, RunStatus.PAUSED) * (self.role in self.project.plan.taps)),
        )
        joined = 0
        while not self._status.exiting:
            if self._status.state in open_states and self._status.turn_epoch != joined:
                joined = self._status.turn_epoch
                self._take_part(self._status)
            else:
                self.spinner.spin(IDLE_S)

    def _take_part(self, status: Any) -> None:
        epoch = status.turn_epoch
        try:
            with ExitStack() as undo:
                member, spin = ParticipantEpoch(self, status, undo), self.spinner.spin
                while self._status.turn_epoch == epoch and self._status.state < RunStatus.FINISHED:
                    member.wait()
                heard = -1
                while self.role in self.project.plan.taps and heard != (heard := member.heard):
                    spin(IDLE_S)  # what a tap has not caught up with
        except Fault as fault:
            self._report_fault(epoch, json.dumps(fault.describe() | {"detail": fault.detail}))
            raise
        except KeyboardInterrupt:
            self._report_fault(epoch, "it was interrupted")
            raise

    def _report_fault(self, epoch: int, note: str) -> None:
        self.send_signal(Kind.FAULT, epoch, note)
        with suppress(Exception):
            self.publisher.wait_for_all_acked(ACK_TIMEOUT)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs one node of a graph in this process.")
    parser.add_argument("graph", help="the graph file that the bridge runs, or a copy of it")
    parser.add_argument("node", help="the node's name in the graph")
    parser.add_argument("--bridge", default="sim_bridge", help="the bridge's ROS name (default: %(default)s)")
    with ros_process():
        given = parser.parse_args(remove_ros_args(sys.argv)[1:])
        node = ParticipantNode(Project(graph_path(given.graph)), given.node, given.bridge)
        try:
            node.serve()
        finally:
            node.destroy_node()
