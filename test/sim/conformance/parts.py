"""Small robots with known masses, and ways to run a scene."""

import numpy as np

from ..rig import urdf, write

G = 9.81


def body(name, mass=1.0, inertia=0.01, at="0 0 0", shape=None):
    moments = inertia if np.ndim(inertia) else [inertia] * 3
    tensor = '<inertia ixx="{}" iyy="{}" izz="{}" ixy="0" ixz="0" iyz="0"/>'.format(*moments)
    inertial = f'<inertial><origin xyz="{at}"/><mass value="{mass}"/>{tensor}</inertial>'
    return f'<link name="{name}">{inertial}{shape or ""}</link>'


def solid(geometry, at="0 0 0", rpy="0 0 0"):
    return f'<collision><origin xyz="{at}" rpy="{rpy}"/><geometry>{geometry}</geometry></collision>'


def hinge(name, parent, child, kind="revolute", axis="0 0 1", xyz="0 0 0", rpy="0 0 0", limit="", more=""):
    limits = f"<limit {limit or 'lower="-30" upper="30"'}/>"
    ends = f'<parent link="{parent}"/><child link="{child}"/><origin xyz="{xyz}" rpy="{rpy}"/><axis xyz="{axis}"/>'
    return f'<joint name="{name}" type="{kind}">{ends}{limits}{more}</joint>'


def chain(path, *links, side_by_side=False):
    """Links l0, l1, ... on joints j0, j1, ..., each from the keywords of `body` and `hinge`."""
    parts = [body("base")]
    for index, keys in enumerate(links):
        own = {key: keys[key] for key in ("mass", "inertia", "at", "shape") if key in keys}
        joint = {"xyz": "0 0 2" if side_by_side or not index else "0 0 0"} | {
            key: keys[key] for key in keys.keys() - own
        }
        parent = "base" if side_by_side or not index else f"l{index - 1}"
        parts += [body(f"l{index}", **own), hinge(f"j{index}", parent, f"l{index}", **joint)]
    return str(urdf(path, *parts))


def mjcf(path, text):
    return str(write(path, f'<mujoco><compiler angle="radian"/>{text}</mujoco>'))


def run(scene, seconds, port="joint_state", **commands):
    """Sends these commands to every env, and returns the first env's port after each step."""
    for name, values in commands.items():
        scene.apply(name, slice(None), np.float32([values]))
    rows = []
    for _ in range(round(seconds / scene.config.dt)):
        scene.step()
        rows.append(scene.read(port)[0])
    return np.array(rows)


def centres(scene, env=0):
    return dict(zip(scene.config.movable, scene.read("poses")[env].reshape(-1, 7)[:, :3], strict=True))
