"""An SO-101 for the tests: the file that AISLE_SO101_URDF names, or else a stand-in.

The stand-in has the real one's joint and link names and about its reach. It has boxes for meshes, and no working jaw.
"""

import os

REAL = os.environ.get("AISLE_SO101_URDF")
# Each joint's child link, its origin in its parent, and its axis.
JOINTS = {
    "shoulder_pan": ("shoulder_link", 'xyz="0 0 0.07"', "0 0 1"),
    "shoulder_lift": ("upper_arm_link", 'xyz="0.03 0 0.07"', "0 1 0"),
    "elbow_flex": ("lower_arm_link", 'xyz="0 0 0.15"', "0 1 0"),
    "wrist_flex": ("wrist_link", 'xyz="0.17 0 0"', "0 1 0"),
    "wrist_roll": ("gripper_link", 'xyz="0.07 0 0" rpy="0 -1.5708 0"', "0 0 1"),
    "gripper": ("moving_jaw_so101_v1_link", 'xyz="0.04 0 -0.04"', "0 1 0"),
}


def so101_file(folder):
    if REAL:
        return REAL
    links = ["base_link", *(child for child, _, _ in JOINTS.values())]
    shape = '<geometry><box size="0.03 0.03 0.03"/></geometry>'
    parts = [f'<link name="{name}"><visual>{shape}</visual><collision>{shape}</collision></link>' for name in links]
    for parent, (name, (child, origin, axis)) in zip(links, JOINTS.items(), strict=False):
        ends = f'<parent link="{parent}"/><child link="{child}"/><origin {origin}/><axis xyz="{axis}"/>'
        parts.append(f'<joint name="{name}" type="revolute">{ends}<limit lower="-2" upper="2" effort="10"/></joint>')
    (folder / "so101.urdf").write_text(f'<robot name="stand_in">{"".join(parts)}</robot>')
    return str(folder / "so101.urdf")
