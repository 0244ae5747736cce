"""The fast renderer draws what Genesis draws, or refuses it by name.

AISLE_ROBOTS lists further URDF or MJCF files to try, as PATH does.
"""

import os
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import genesis as gs
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from aisle_bridge.camera.fast import FastRenderer
from aisle_bridge.camera.model import Lens, RenderError
from aisle_bridge.sim.engines.genesis import runtime as engine
from aisle_bridge.sim.engines.genesis.renderer import GenesisRenderer
from camera.genesis_geometry import extract_geometry
from camera.parity import EVERYTHING, compare, looking_at

LENSES = {"eye": Lens(320, 240, 50)}
ROBOTS = {
    "stl": "urdf/kuka_iiwa/model.urdf",
    "obj": "xml/universal_robots_ur5e/ur5e.xml",
    "dae": "urdf/drones/cf2p.urdf",
    "gltf": "tower/base_pole.urdf",
    "textures": "urdf/3763/mobility.urdf",
    "primitives": "xml/walker.xml",
    "bent_normals": "urdf/simple/two_link_arm.urdf",
}
ROBOTS |= {file: Path(file).resolve() for file in os.environ.get("AISLE_ROBOTS", "").split(os.pathsep) if file}


@contextmanager
def opened(**vis):
    engine.start()
    looks = gs.options.VisOptions(shadow=False, ambient_light=(0.3,) * 3, **vis)
    scene = gs.Scene(vis_options=looks, rigid_options=gs.options.RigidOptions(enable_collision=False))
    # Building takes a step, which would compile a minute's worth of physics that no picture needs.
    scene._sim.step = lambda: None
    try:
        yield scene
    finally:
        scene.destroy()


@pytest.fixture
def new_scene():
    with ExitStack() as stack:
        yield lambda **vis: stack.enter_context(opened(**vis))


def link_poses(scene):
    return scene.rigid_solver.get_links_pos().numpy(), scene.rigid_solver.get_links_quat().numpy()


def both_renderers(scene, n_envs=0):
    genesis = GenesisRenderer(scene, LENSES)
    scene.build(n_envs=n_envs)
    return FastRenderer(extract_geometry(scene), LENSES), genesis


def parities(scene, renderers, entities):
    """Compares two views of these entities."""
    (pos, quat), rng = link_poses(scene), np.random.default_rng(1)
    turns, links = Rotation.from_quat(quat, scalar_first=True), {link.idx for each in entities for link in each.links}
    meshes = [mesh for mesh in extract_geometry(scene).meshes if mesh.link in links]
    points = np.concatenate([turns[mesh.link].apply(mesh.vertices) + pos[mesh.link] for mesh in meshes])
    centre, size = (points.min(axis=0) + points.max(axis=0)) / 2, np.linalg.norm(np.ptp(points, axis=0))
    for _ in range(2):
        pose = looking_at(centre, 0.8 * min(size, 6), rng)
        yield compare(*(renderer.render("eye", pose, pos, quat, **EVERYTHING) for renderer in renderers))


@pytest.fixture(scope="module")
def showroom():
    """The robots, out of each other's sight in one scene, since Genesis takes seconds to set up each renderer."""
    with opened() as scene:
        robots = {}
        for index, (name, file) in enumerate(ROBOTS.items()):
            is_mjcf = str(file).endswith(".xml")
            morph = partial(gs.morphs.MJCF, exclude_ground_plane=True) if is_mjcf else gs.morphs.URDF
            pos = 30 * (index % 3 - 1), 30 * (index // 3 - 1), 0
            robots[name] = scene.add_entity(morph(file=str(file), pos=pos, collision=False))
        yield scene, both_renderers(scene), robots


@pytest.mark.parametrize("name", ROBOTS)
def test_a_robot_looks_as_it_does_in_genesis(showroom, name):
    scene, renderers, robots = showroom
    for parity in parities(scene, renderers, [robots[name]]):
        assert parity.check().iou
        assert parity.color < 5


def test_materials_and_lights_look_as_they_do_in_genesis(new_scene):
    lights = [
        {"type": "directional", "dir": (-1, 0, -1), "color": (1, 0.2, 0.2), "intensity": 3.0},
        {"type": "point", "pos": (1, 0, 2), "color": (0.2, 1, 0.2), "intensity": 10.0},
        {
            "type": "spot",
            "pos": (0, 0, 2),
            "dir": (0, 0, -1),
            "color": (0.2, 0.2, 1),
            "intensity": 15.0,
            "cutoff": 40.0,
        },
    ]
    scene = new_scene(lights=lights)
    surfaces = [
        gs.surfaces.Rough(color=(0.8, 0.2, 0.2)),
        gs.surfaces.Default(color=(0.2, 0.6, 0.2), roughness=0.4),
        gs.surfaces.Default(color=(0.9, 0.7, 0.3), roughness=0.35, metallic=1.0),
        gs.surfaces.Default(color=(0.2, 0.2, 0.9, 0.5)),
        gs.surfaces.Default(color=(0.3, 0.3, 0.3), emissive=(0.4, 0.1, 0.0)),
        gs.surfaces.Default(color=(0.7, 0.7, 0.7), smooth=False),
    ]
    for i, surface in enumerate(surfaces):
        scene.add_entity(gs.morphs.Sphere(radius=0.2, pos=(i % 3 / 2, i // 3 / 2, 0), collision=False), surface=surface)
    scene.add_entity(gs.morphs.Box(size=(1.5, 1, 0.1), pos=(0.5, 0.25, -0.3), collision=False))
    for parity in parities(scene, both_renderers(scene), scene.entities):
        assert len(parity.check().iou) >= 6
        assert parity.color < 2


def test_each_env_is_drawn_alone(new_scene):
    scene = new_scene()
    scene.add_entity(gs.morphs.Plane())
    box = scene.add_entity(gs.morphs.Box(size=(0.3, 0.3, 0.3)))
    renderers = _, genesis = both_renderers(scene, n_envs=2)
    box.set_pos(np.array([(-0.3, 0, 0.3), (0.3, 0, 0.3)]))
    pose = looking_at(np.zeros(3), 2, np.random.default_rng(1))
    for pos, quat in zip(*link_poses(scene), strict=True):
        frames = (renderer.render("eye", pose, pos, quat, **EVERYTHING) for renderer in renderers)
        assert compare(*frames).check().iou.keys() == {1, 2}
    with pytest.raises(RenderError, match="no rendered env has these link poses"):
        genesis.render("eye", pose, pos + 1, quat, **EVERYTHING)


def test_all_that_cannot_be_drawn_is_refused_by_name(new_scene):
    scene, box = new_scene(), gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=(0, 0, 0.3))
    scene.add_entity(box, name="crate")
    scene.add_entity(box, material=gs.materials.SPH.Liquid(sampler="regular"), name="water")
    scene.add_entity(box, material=gs.materials.Kinematic(), name="ghost")
    scene.add_entity(gs.morphs.Drone(file="urdf/drones/cf2x.urdf"), name="quad")
    with pytest.raises(RenderError, match=r"'water' is not.*'ghost' is not.*'quad' has.*renderer: genesis") as refusal:
        extract_geometry(scene)
    assert "crate" not in str(refusal.value)
