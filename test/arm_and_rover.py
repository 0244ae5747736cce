"""Two small URDFs with the fixed frames that published robots have."""

import json

INERTIAL = '<inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01"/></inertial>'


def link(name, shape=None):
    body = f"{INERTIAL}<collision><geometry>{shape}</geometry></collision>" if shape else ""
    return f'<link name="{name}">{body}</link>'


def joint(kind, parent, child, xyz="0 0 0", rpy="0 0 0", axis="0 1 0"):
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
    return f'<joint name="{child}_joint" type="{kind}">{ends}</joint>'


BALL = '<sphere radius="0.05"/>'
ARM = [
    *(link(name) for name in ("world", "base_link", "flange", "tool0")),
    *(link(name, BALL) for name in ("pedestal", "upper")),
    joint("fixed", "world", "base_link", "0 0 0.2"),
    joint("fixed", "base_link", "pedestal", rpy="0 0 3"),
    joint("continuous", "pedestal", "upper", "0 0 0.3"),
    joint("fixed", "upper", "flange", "0.2 0 0", "0 1 0"),
    joint("fixed", "flange", "tool0", rpy="1 0 1"),
]
ROVER = [
    *(link(name) for name in ("base_footprint", "base_scan")),
    link("base_link", '<box size="0.3 0.1 0.02"/>'),
    *(link(name, BALL) for name in ("left", "right", "front", "back")),
    joint("fixed", "base_footprint", "base_link", "0 0 0.05"),
    joint("fixed", "base_link", "base_scan", "0 0 0.2"),
    joint("continuous", "base_link", "left", "0 0.15 0"),
    joint("continuous", "base_link", "right", "0 -0.15 0"),
    joint("fixed", "base_link", "front", "0.2 0 0.002"),
    joint("fixed", "base_link", "back", "-0.2 0 0.002"),
]
DRIVEN = {
    "file": "rover.urdf",
    "fixed": False,
    "drive": {"left": ["left_joint"], "right": ["right_joint"]},
    "friction": {"front": 0, "back": 0},
}


def write_scene(folder, config, **urdfs):
    for name, parts in ({"arm": ARM, "rover": ROVER} | urdfs).items():
        (folder / f"{name}.urdf").write_text(f'<robot name="{name}">{"".join(parts)}</robot>')
    (folder / "scene.yaml").write_text(json.dumps(config | {"engine": "mujoco"}))
    return folder / "scene.yaml"
