"""Exports runs as ROS 2 bags, with the topics that `/sim_bridge` publishes live."""

from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from aisle_bridge.camera.geometry import Vec3
from aisle_bridge.frames import optical_frame
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE
from aisle_bridge.runs.export.bag_file import BagFile
from aisle_bridge.runs.export.commands import command_message
from aisle_bridge.runs.export.shapes import display_urdf, marker_fields, plain_shapes
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import Turn
from aisle_bridge.runs.replay.playback import Playback, SceneCache, check_env, values_for_env
from aisle_bridge.runs.replay.video import colour_ports
from aisle_bridge.sim.physics import Floats
from aisle_bridge.sim.sensors.builtin.joints import JointPositions
from aisle_bridge.sim.sensors.builtin.mobile import BasePose, BaseScan
from aisle_bridge.sim.sensors.builtin.odometry import WheelOdometry
from aisle_bridge.sim.sensors.lidar import Lidar
from aisle_bridge.sim.sensors.pose import LinkPose
from aisle_bridge.topics import TF_TYPE, SceneTopics, StateTopic, header_fields, robot_topic, urdf_of
from aisle_bridge.video import encode_jpeg

NODE, JPEG_QUALITY = "sim_bridge", 85
_MARKERS_TYPE = "visualization_msgs/msg/MarkerArray"
_FROM_POSITIONS = JointPositions, Lidar, LinkPose, BasePose, BaseScan, WheelOdometry
"""The sensors whose readings follow from the recorded state, which holds no velocities or forces."""


def export_rosbags(
    recordings: Iterable[tuple[str, Recording]], scenes: SceneCache, folder: Path, final: Path, env: int = 0
) -> dict[str, Any]:
    """Writes each bag at its relative path below `folder`. `final` is where that folder will be moved to."""
    counts: Counter[str] = Counter()
    for name, recording in recordings:
        check_env(recording, env)
        playback = scenes.playback(recording)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with closing(BagFile(folder / name)) as bag:
            export = _BagExport(playback, env, bag)
            export.write_scene(folder / name, final / name)
            export.write_turns()
        counts.update(bag.counts)
    return {"topics": dict(sorted(counts.items()))}


class _BagExport:
    def __init__(self, playback: Playback, env: int, bag: BagFile) -> None:
        self._playback, self._scene, self._env, self._bag = playback, playback.scene, env, bag
        self._recorded = playback.recorded_sensors()
        self._readings: dict[str, Floats] = {}
        self._topics, self._shapes = SceneTopics(self._scene, self._read), plain_shapes(self._scene)
        cameras, ports = colour_ports(self._scene), self._scene.contract.ports
        # A camera's info goes with each of its colour images, so that a subscriber can pair the two by their stamps.
        every = list(self._topics.cameras(f"{NODE}/"))
        self._cameras = {
            image.image_port: (image, next(it for it in every if it.name == f"{NODE}/{camera}/camera_info"), camera)
            for image in every
            if image.image_port in cameras and (camera := ports[image.image_port].camera)
        }
        self._colors: Mapping[int, Vec3] = {}

    def write_scene(self, folder: Path, final: Path) -> None:
        """Writes the latched messages."""
        scene, tree = self._scene, self._topics.tree
        self._playback.show(self._playback.first_turn, self._env)
        for robot in scene.config.all_robots:
            urdf = urdf_of(scene.file, robot) or display_urdf(scene, robot, self._shapes, tree, folder, final)
            self._bag.write(
                robot_topic(robot, "robot_description"), "std_msgs/msg/String", 0, {"data": urdf}, latched=True
            )
        self._bag.write("tf_static", TF_TYPE, 0, self._topics.tf_static(0), latched=True)
        self._write(self._topics.tf, 0)  # Foxglove shows a marker only if its frame is known at the marker's stamp.
        constant = (shape for shape in self._shapes if shape.link not in self._episode_colors())
        self._bag.write(f"{NODE}/markers", _MARKERS_TYPE, 0, marker_fields(constant, tree, {}), latched=True)

    def write_turns(self) -> None:
        recording, contract = self._playback.recording, self._scene.contract
        topics, step, now_ns = [self._topics.tf, *self._topics.sensors()], 0, 0
        for turn in recording.turns():
            before_ns, now_ns = now_ns, turn.stamp.sim_time_ns
            if turn.stamp.turn:
                self._take_in(turn)
            if now_ns > before_ns:
                step += 1
                self._write_images(
                    [port for port, (it, *_) in self._cameras.items() if it.due(step, contract.dt_ns)], now_ns
                )
                for topic in topics:
                    if topic.due(step, contract.dt_ns):
                        self._write(topic, now_ns)
            elif recording.manifest.n_envs == 1:
                step = 0  # as the bridge restarts its rate schedule after a reset
            commands = self._playback.commands(turn)
            for port, env, values, _ in commands.motions:
                if env in (self._env, ALL_ENVS):
                    own = values[self._env] if env == ALL_ENVS else values
                    topic_name, kind, fields = command_message(self._scene, port, now_ns, own.tolist())
                    self._bag.write(topic_name, kind, now_ns, fields)
            if any(reset.env == self._env for reset in commands.resets):
                self._readings.clear()
                self._topics.begin_episode()

    def _take_in(self, turn: Turn) -> None:
        self._playback.show(turn, self._env)
        for message in mark.messages if (mark := turn.mark(BRIDGE)) else ():
            values = values_for_env(message, self._env, self._playback.recording.manifest.n_envs)
            if message.port in self._recorded and values is not None:
                self._readings[message.port] = values
        if (colors := self._episode_colors()) != self._colors:
            # These have a topic of their own, since a viewer that seeks or joins late gets only a topic's last message.
            self._colors, painted = colors, (shape for shape in self._shapes if shape.link in colors)
            fields = marker_fields(painted, self._topics.tree, colors)
            self._bag.write(f"{NODE}/episode_markers", _MARKERS_TYPE, turn.stamp.sim_time_ns, fields, latched=True)

    def _read(self, port: str) -> Floats | None:
        if port in self._recorded:
            return self._readings.get(port)
        return self._scene.read(port)[0] if isinstance(self._scene.sensors.get(port), _FROM_POSITIONS) else None

    def _episode_colors(self) -> Mapping[int, Vec3]:
        return look.colors if (look := self._scene.physics.look(0)) else {}

    def _write(self, topic: StateTopic, time_ns: int) -> None:
        if topic.fields and (fields := topic.fields(time_ns)):
            self._bag.write(topic.name, topic.type, time_ns, fields)

    def _write_images(self, ports: list[str], time_ns: int) -> None:
        for port, pixels in self._scene.render(ports, 0).items():
            image, info, camera = self._cameras[port]
            data = np.frombuffer(encode_jpeg(pixels, JPEG_QUALITY), np.uint8)
            fields = {"header": header_fields(time_ns, optical_frame(camera)), "format": "jpeg", "data": data}
            self._bag.write(f"{image.name}/compressed", "sensor_msgs/msg/CompressedImage", time_ns, fields)
            self._write(info, time_ns)
