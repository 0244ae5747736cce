"""Where each link of our E1 body is, for a robot that reports only its joints and its IMU."""

from collections.abc import Iterator, Mapping, Sequence
from xml.etree import ElementTree

from scipy.spatial.transform import Rotation

from aisle_bridge.files import CONFIG_DIR
from aisle_bridge.sim.description.urdf_tree import joints_of, link_frames

URDF = CONFIG_DIR / "robots" / "e1.urdf"
FLOOR, PELVIS = "floor", "pelvis"
ANKLE_HEIGHT_M = 0.061


class Skeleton:
    def __init__(self) -> None:
        self._joints = joints_of(ElementTree.parse(URDF).getroot())

    def poses(
        self, angles: Mapping[str, float], orientation: Sequence[float]
    ) -> Iterator[tuple[str, str, list[float]]]:
        """Each parent, child and the child's position and xyzw quaternion. The lower foot is put on the floor."""
        frames, lean = link_frames(self._joints, angles), Rotation.from_quat(orientation)
        for joint in self._joints:
            turn = Rotation.from_matrix(frames[joint.parent][:3, :3].T @ frames[joint.child][:3, :3])
            yield joint.parent, joint.child, [*joint.origin[:3, 3].tolist(), *turn.as_quat().tolist()]
        lowest = lean.apply([frame[:3, 3] for frame in frames.values()])[:, 2].min()
        yield FLOOR, PELVIS, [0.0, 0.0, float(ANKLE_HEIGHT_M - lowest), *lean.as_quat().tolist()]
