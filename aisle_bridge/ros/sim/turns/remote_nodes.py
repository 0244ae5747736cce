"""The bridge's end of the turn topics: it serves the nodes that run in other processes."""

import json
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node

from aisle_bridge.lockstep.cdr import Kind, decode, encode, encode_parts
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.messages import BRIDGE, Message, Picture, Watermark
from aisle_bridge.msg import Watermark as WatermarkMsg
from aisle_bridge.ros.common.background_publisher import BackgroundPublisher
from aisle_bridge.ros.common.spinner import IDLE_S, Spinner
from aisle_bridge.ros.sim.parameters import EXITS_VARIABLE
from aisle_bridge.ros.sim.run import RosRun
from aisle_bridge.ros.sim.turns.channels import TURNS, Channel, channels_into, signal
from aisle_bridge.ros.sim.turns.pipes import Pipes, make_pipes
from aisle_bridge.ros.sim.turns.shared_frames import FrameSlot, FrameWriter
from aisle_bridge.runs.project import Project

_NO_PIXELS = np.empty(0, np.uint8)


class RemoteNodes:
    """Publishes the turns of the nodes in this process, and passes the others' watermarks to the session."""

    def __init__(
        self, node: Node, spinner: Spinner, project: Project, placed: Mapping[str, str], shared: bool, undo: ExitStack
    ) -> None:
        names = [name for name, where in placed.items() if where in ("process", "external")]
        self._plan, self._names = project.plan, names
        self._run: RosRun | None = None
        self._ready: set[str] = set()
        channels = {channel for channel in channels_into(project, names) if channel.sender not in names}
        participants = [name for name in names if name in self._plan.participants]
        self._awaited = channels_into(project, participants)
        self._tapped = channels_into(project, set(names).difference(participants))
        self._frames, self._sizes = None, dict[str, int]()
        self.pipes: Pipes | None = None
        self.pipes_address, self._exits_at = "", 0.0
        if shared and names:
            with suppress(OSError):
                self._frames = undo.enter_context(closing(FrameWriter()))
                if {placed[name] for name in participants} == {"process"}:
                    self.pipes_address = make_pipes(self._plan, participants, undo)

        def advertise(channel: Channel, shared: bool = False) -> Any:
            publisher = node.create_publisher(WatermarkMsg, channel.topic("~", shared=shared), TURNS)
            undo.callback(node.destroy_publisher, publisher)
            return publisher

        self._publishers = {channel: advertise(channel) for channel in channels}
        self._slot_publishers = {
            channel: advertise(channel, True) for channel in channels if channel.port and self._frames
        }
        self._inline_ports = {
            sender: {wire.port for name in names for wire in self._plan.wires[name] if wire.node == sender}
            - {channel.port for channel in channels if channel.sender == sender}
            for sender in {channel.sender for channel in channels}
        }
        self._background = undo.enter_context(closing(BackgroundPublisher("images")))
        self.subscriptions = {}
        for name in names:
            topic, receive = Channel(name).topic("~"), partial(self._receive, name, by_dds=True)
            self.subscriptions[name] = spinner.subscribe(WatermarkMsg, topic, receive, TURNS, raw=True)
            undo.callback(spinner.destroy, self.subscriptions[name])

    @property
    def shared_memory(self) -> str:
        return self._frames.address if self._frames else ""

    def join(self, run: RosRun) -> None:
        self._run, self._ready = run, set()
        self._background.flush()
        for channel, publisher in (*self._publishers.items(), *self._slot_publishers.items()):
            publisher.publish(signal(Kind.HELLO, channel.sender, run.session.epoch))
        run.session.forward(self._inline_ports, self._publish)
        run.await_nodes(lambda: set(self._names) - self._ready)
        run.on_end(self._background.flush)
        if self.pipes_address:
            undo = ExitStack()
            run.on_end(undo.close)
            self.pipes = Pipes(self._plan, self.pipes_address, run.session.epoch, BRIDGE, self._receive, undo)

    def check_exits(self, turn: int) -> None:
        """Raises a Fault if launch has seen a participant die."""
        if (now := time.monotonic()) >= self._exits_at and (file := os.environ.get(EXITS_VARIABLE)):
            self._exits_at = now + IDLE_S
            with suppress(OSError):  # launch itself has been killed
                for name, status in map(str.split, Path(file).read_text().splitlines()):
                    raise Fault(Code.NODE_FAILED, name, None, turn, f"participant {name} ended with status {status}")

    def _publish(self, mark: Watermark) -> None:
        inline, apart = [], dict[str, list[Message]]()
        for message in mark.messages:
            if message.port in self._inline_ports[mark.sender]:
                inline.append(message)
            elif mark.sender == BRIDGE and (BRIDGE, message.port) in self._publishers:
                apart.setdefault(message.port, []).append(message)
        for port, messages in apart.items():
            channel = Channel(BRIDGE, port)
            if not isinstance(messages[0], Picture):
                self._publish_state(channel, b"".join(_data(messages)))
            elif channel in self._awaited or not self._background.behind:
                self._background.send(
                    partial(self._publish_pictures, channel, messages, self._announce(channel, messages))
                )
        if publisher := self._publishers.get(Channel(mark.sender)):
            raw = encode(mark._replace(messages=tuple(inline)))
            if not (self.pipes and self.pipes.send(mark.sender, raw)) or (mark.sender, None) in self._tapped:
                publisher.publish(raw)

    def _publish_state(self, channel: Channel, raw: bytes) -> None:
        if self._frames:
            self._publish_on_host(channel, raw)
        if self._publishers[channel].get_subscription_count():
            self._publishers[channel].publish(raw)

    def _publish_on_host(self, channel: Channel, raw: bytes) -> None:
        if not (self.pipes and self.pipes.send_port(str(channel.port), raw)) or channel in self._tapped:
            self._slot_publishers[channel].publish(raw)

    def _announce(self, channel: Channel, pictures: Sequence[Message]) -> FrameSlot | None:
        """Reserves shared memory for pictures that are still being drawn, and tells the nodes on this host where."""
        if not self._frames or not self._slot_publishers[channel].get_subscription_count():
            return None
        port = pictures[0].port
        if port not in self._sizes:
            self._sizes[port] = sum(map(len, _data(pictures)))
        if slot := self._frames.reserve(port, self._sizes[port]):
            blanks = [Message(*picture[:4], _NO_PIXELS, picture.meta_json) for picture in pictures]
            self._publish_on_host(channel, b"".join(_data(blanks, str(slot))))
        return slot

    def _publish_pictures(self, channel: Channel, messages: Sequence[Message], slot: FrameSlot | None) -> None:
        publishers = [self._publishers[channel]]
        if self._frames and slot:
            try:
                self._frames.fill(slot, _data(messages))
            finally:
                self._frames.release(slot)
        elif self._frames:
            publishers.append(self._slot_publishers[channel])
        for publisher in publishers:
            if publisher.get_subscription_count():
                publisher.publish(b"".join(_data(messages)))

    def _receive(self, name: str, raw: bytes, *, by_dds: bool = False) -> None:
        if (run := self._run) and not run.over:
            with run.guarded:
                self._take(run, name, raw, by_dds)

    def _take(self, run: RosRun, name: str, raw: bytes, by_dds: bool) -> None:
        session, tap = run.session, name in self._plan.taps
        turn = session.bridge.stamp.turn
        try:
            kind, mark, note = decode(raw)
        except ValueError as error:
            if tap:
                return
            raise Fault(Code.BAD_PAYLOAD, name, None, turn, str(error)) from None
        if 0 < mark.stamp.epoch < session.epoch and (name not in self._ready or kind != Kind.CLOSE):
            return  # what the topic still holds of an earlier run
        if tap:
            self._ready.add(name)
        elif mark.sender != name:
            raise Fault(Code.UNKNOWN_SENDER, name, None, turn, f"'{mark.sender}' published on this node's topic")
        elif kind == Kind.CLOSE:
            if not (by_dds and self.pipes and self.pipes.is_copy(raw)):
                session.post(mark)
        elif kind == Kind.FAULT:
            raise _reported(name, turn, note)
        elif kind == Kind.READY and mark.stamp.epoch == session.epoch:
            if note not in ("", self._plan.fingerprint):
                raise Fault(Code.TURN_PLAN_STALE, name, None, turn, "it has read another graph than the bridge")
            self._ready.add(name)
        elif kind != Kind.HELLO:
            raise Fault(
                Code.BAD_WATERMARK, name, None, turn, f"kind {kind} with epoch {mark.stamp.epoch} makes no sense"
            )


def _data(messages: Sequence[Message], note: str = "") -> list[bytes | memoryview]:
    return encode_parts(Watermark(messages[0].stamp, BRIDGE, (), (), tuple(messages)), Kind.DATA, note)


def _reported(name: str, turn: int, note: str) -> Fault:
    try:
        told = json.loads(note)
        return Fault(Code(told["code"]), str(told["node"]), told["port"], int(told["turn"]), str(told["detail"]))
    except (ValueError, TypeError, KeyError):
        return Fault(Code.NODE_FAILED, name, None, turn, note)
