"""Every use of Genesis's private parts. Each has a test that fails when Genesis changes what it relies on."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import genesis as gs
import numpy as np
import torch
from genesis.engine.state_change import untracked_launches
from genesis.utils import mjcf
from genesis.utils.misc import qd_to_torch
from numpy.typing import NDArray

from aisle_bridge.patching import replaced

RANK = 16.0
"""More than any friction. Genesis takes the larger of two, so adding this for each step of priority lets that win."""

type ParsedModel = tuple[list[Any], list[Any], list[Any], list[Any]]


def parsed_model(mj: Any, geoms: NDArray[np.intp]) -> ParsedModel:
    """Links, joints, geoms and equalities as Genesis's MJCF importer lists them, from a model that is compiled already.

    Its public way in takes a file, and reads that with defaults of its own.
    """
    links, joints = mjcf.parse_links(mj, 1.0)
    shapes: list[Any] = [[] for _ in links]
    for geom in geoms:
        found = mjcf.parse_geom(mj, int(geom), 1.0, gs.surfaces.Default(), "")
        shapes[mj.geom_bodyid[geom]] += [shape for shape in found if "mesh" in shape]
    for signature in mj.exclude_signature.tolist():
        if shapes[a := signature >> 16] and shapes[b := signature & 0xFFFF]:
            links[a].setdefault("contact_exclusions", []).append(links[b]["name"])
    return links, joints, shapes, mjcf.parse_equalities(mj, 1.0)


def add_parsed(scene: gs.Scene, parsed: ParsedModel, **options: Any) -> Any:
    """Adds what `parsed_model` gave as one entity."""
    with replaced(mjcf, "parse_xml", lambda *_: parsed):
        return scene.add_entity(gs.morphs.MJCF(file="<mujoco/>", **options))


def always_scaling_masses(scene: gs.Scene) -> AbstractContextManager[None]:
    """Left to itself, Genesis decides by the bodies whether to scale masses, and compiles anew for each choice."""
    return replaced(scene.rigid_solver, "_jacobi_mass_spread_bound", lambda: math.inf)


def view(array: Any) -> Any:
    """One of the solver's arrays with the env axis first: in numpy on the CPU, and in torch on a GPU.

    Its getters and setters take five times as long. What is written here, Genesis does not notice until the next step.
    """
    tensor = qd_to_torch(array, transpose=True, copy=False)
    return tensor.numpy() if gs.backend == gs.cpu else tensor


def stepper(scene: gs.Scene) -> Callable[[], None]:
    """One step of the rigid solver, without the timers, sensors and recorders that `Scene.step` attends to."""
    solver = scene.rigid_solver

    def step() -> None:
        # Genesis expects subnormal floats to be flushed to zero, and a node in this thread expects them not to be.
        torch.set_flush_denormal(True)
        try:
            with untracked_launches():
                solver.changelog.refresh_states()
                solver.substep()
        finally:
            torch.set_flush_denormal(False)

    return step


def strip_ranks_from_contacts(scene: gs.Scene) -> None:
    """Takes RANK out of each contact's friction again, between finding the contacts and solving them."""
    collider = scene.rigid_solver.collider
    detect, friction = collider.detection, view(collider.collider_state.contact_data.friction)
    remainder = np.fmod if gs.backend == gs.cpu else torch.fmod

    def detection(*args: Any, **options: Any) -> None:
        detect(*args, **options)
        remainder(friction, RANK, out=friction)

    collider.detection = detection


def error_flags(scene: gs.Scene) -> Any:
    """Not zero for each env whose last step failed. `check_errno` says why, and takes ten times as long to ask."""
    return view(scene.rigid_solver._errno)
