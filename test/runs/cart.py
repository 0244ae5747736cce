"""A project on MuJoCo whose every picture and reading can be worked out by hand.

A blue cart slides along x towards a wall, under a camera that looks straight down. Each episode paints a die red or
green. A driver moves the cart at a steady speed, and a judge looks where it is after 0.8 s.
"""

import json
import math

import numpy as np

WALL_X, HEIGHT, WIDTH, EPISODE_S = 1.0, 64, 96, 0.8
FOCAL = HEIGHT / 2 / math.tan(math.radians(45) / 2)

LINK = """<link name="{}"><inertial><mass value="1"/><inertia ixx="0.01" iyy="0.01" izz="0.01" ixy="0" ixz="0" iyz="0"/>
</inertial><visual><geometry><box size="{}"/></geometry>
<material name="{}"><color rgba="{} 1"/></material></visual></link>"""
URDF = f"""<robot name="cart">
{LINK.format("rail", "0.05 0.05 0.05", "grey", "0.5 0.5 0.5")}{LINK.format("cart", "0.2 0.2 0.2", "blue", "0 0 1")}
<joint name="slide" type="prismatic"><parent link="rail"/><child link="cart"/><origin xyz="0 0 0.2"/><axis xyz="1 0 0"/>
<limit lower="-0.8" upper="0.8" effort="1000" velocity="10"/></joint></robot>"""
SCENE = {
    "engine": "mujoco",
    "robot": {"file": "cart.urdf", "joints": {"slide": {"kp": 2000, "kv": 90}}},
    "objects": {
        "wall": {"box": [0.1, 1, 0.6], "pos": [WALL_X + 0.05, 0, 0.3], "fixed": True, "color": [0.6, 0.6, 0.6]},
        "die": {"box": [0.2, 0.2, 0.2], "pos": [-0.5, 0.4, 0.1], "color": {"choice": [[1, 0, 0], [0, 1, 0]]}},
    },
    "cameras": {
        "top": {
            "pos": [0, 0, 2.3],
            "look_at": [0, 0, 0],
            "resolution": [WIDTH, HEIGHT],
            "fov_deg": 45,
            "rates": {"rgb": 20},
        }
    },
    "sensors": {
        "scan": {"type": "lidar", "mount": "cart", "hz": 20, "n": 5, "angle_min": -0.2, "angle_max": 0.2},
        "imu": {"type": "imu", "mount": "cart"},
    },
}
NODES = f"""
import time
from aisle_bridge.lockstep import Participant

class Driver(Participant):
    def __init__(self, speed: float = 0.5, work_s: float = 0, goals: bool = False):
        self.speed, self.work_s, self.goals, self.episodes = speed, work_s, goals, {{}}

    def on_reset_done(self, done):
        self.episodes[done.env_id] = self.time, done.meta["seed"]
        if self.goals:
            self.send("goal", env_id=done.env_id, task=f"<i>Drive</i> on seed {{done.meta['seed']}}")

    def on_joint_state(self, state):
        began, seed = self.episodes[state.env_id]
        self.send("joint_cmd", [(-1 if seed % 4 == 3 else 1) * self.speed * (self.time - began)], env_id=state.env_id)
        until = time.thread_time() + self.work_s
        while time.thread_time() < until:
            pass

    def on_scan(self, scan): ...
    def on_imu(self, imu): ...
    def on_joint_velocity(self, velocity): ...

class Judge(Participant):
    def __init__(self, wait_s: float = 0):
        self.wait_s, self.began = wait_s, {{}}

    def on_goal(self, goal): ...
    def on_poses(self, poses): ...

    def on_reset_done(self, done):
        self.began[done.env_id] = self.time

    def on_joint_state(self, state):
        time.sleep(self.wait_s)
        if abs(self.time - self.began[state.env_id] - {EPISODE_S}) < 1e-6:
            x = float(state.data[0])
            verdict = {{"status": "success"}} if x > 0.2 else {{"status": "fail", "failure": "<b>short</b>"}}
            self.send("episode_result", env_id=state.env_id, metrics={{"x_m": x}}, **verdict)
"""


def cart_project(folder, *, judge=True, scene=None, **graph):
    """Returns the graph's file. The driver goes the wrong way on one seed in four: 3, 7, 11 and so on."""
    folder.mkdir(exist_ok=True)
    for name, text in {"cart.urdf": URDF, "scene.yaml": json.dumps(SCENE | (scene or {})), "cart.py": NODES}.items():
        (folder / name).write_text(text)
    inputs = {port: f"bridge/{port}" for port in ("joint_state", "reset_done")}
    sensors = {port: f"bridge/{port}" for port in ("imu", "joint_velocity", "scan")}
    nodes = {"driver": {"class": "cart.py:Driver", "inputs": inputs | sensors, "outputs": ["joint_cmd"]}}
    wired = {"joint_cmd": "driver/joint_cmd"}
    if judge:
        nodes["driver"] |= {"params": {"goals": True}, "outputs": ["goal", "joint_cmd"]}
        inputs |= {"goal": "driver/goal", "poses": "bridge/poses"}
        nodes["judge"] = {"class": "cart.py:Judge", "verifier": True, "inputs": inputs, "outputs": ["episode_result"]}
        wired["episode_result"] = "judge/episode_result"
    content = {"scene": "scene.yaml", "episode_s": 1, "nodes": nodes, "bridge": {"inputs": wired}} | graph
    (path := folder / "graph.yaml").write_text(json.dumps(content))
    return path


def cart_x(image):
    """Where the camera's image shows the cart, in metres. Its top face is 2 m from the camera."""
    red, green, blue = np.moveaxis(np.asarray(image, int)[..., :3], -1, 0)
    columns = np.nonzero((blue > 2 * red + 40) & (blue > 2 * green + 40))[1]
    return (columns.mean() - (WIDTH - 1) / 2) * 2 / FOCAL


def die_color(image):
    """[1, 0, 0] or [0, 1, 0]."""
    pixel = np.asarray(image)[round(HEIGHT / 2 - 0.4 * FOCAL / 2.1), round(WIDTH / 2 - 0.5 * FOCAL / 2.1), :3]
    return [int(channel == pixel.max()) for channel in pixel]
