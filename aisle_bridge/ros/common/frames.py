"""Transforms as ROS messages."""

from collections.abc import Iterable, Sequence
from typing import Any

from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from tf2_msgs.msg import TFMessage

from aisle_bridge.frames import FrameTree
from aisle_bridge.lockstep.contract import Port
from aisle_bridge.ros.common.ros_time import header
from aisle_bridge.ros.common.state_topics import StateTopic
from aisle_bridge.sim.scene import Scene

TF_RATE = Port(hz=50)


def transform(time_ns: int, parent: str, child: str, pose: Sequence[float]) -> Any:
    """`pose` is a position, then a quaternion xyzw."""
    x, y, z, qx, qy, qz, qw = pose
    moved = Transform(translation=Vector3(x=x, y=y, z=z), rotation=Quaternion(x=qx, y=qy, z=qz, w=qw))
    return TransformStamped(header=header(time_ns, parent), child_frame_id=child, transform=moved)


class SceneFrames:
    """A scene's TF messages, without the frames in `left_out`."""

    def __init__(self, scene: Scene) -> None:
        self.tree, self.left_out = FrameTree(scene), set[str]()
        self._scene = scene

    def topic(self) -> StateTopic:
        return StateTopic("tf", TFMessage, [TF_RATE], self._moving)

    def static(self, time_ns: int) -> Any:
        return self._message(time_ns, self.tree.static)

    def _moving(self, time_ns: int) -> Any:
        poses = self.tree.relative(self._scene.link_poses_xyzw()[0]).tolist()
        return self._message(time_ns, [(*edge, pose) for edge, pose in zip(self.tree.edges, poses, strict=True)])

    def _message(self, time_ns: int, edges: Iterable[tuple[str, str, Sequence[float]]]) -> Any:
        return TFMessage(transforms=[transform(time_ns, *edge) for edge in edges if edge[1] not in self.left_out])
