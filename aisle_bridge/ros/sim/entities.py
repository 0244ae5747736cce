"""Selects a scene's links and objects by the filters of `simulation_interfaces`."""

import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation
from simulation_interfaces.msg import Bounds, EntityCategory

from aisle_bridge.sim.physics import GROUND
from aisle_bridge.sim.scene import Scene

# The standard asks for POSIX expressions. Python's differ in lacking these classes.
_POSIX_CLASSES = {
    "alpha": "A-Za-z",
    "digit": "0-9",
    "alnum": "A-Za-z0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "space": r"\s",
}


class EntityIndex:
    """No entity has a tag. An entity's extent is the box around its shapes, along its own axes."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene

    def select(self, filters: Any) -> list[str]:
        """Raises ValueError for a malformed filter."""
        try:
            pattern = re.compile(re.sub(r"\[:(\w+):\]", lambda found: _POSIX_CLASSES[found[1]], filters.filter))
        except (re.error, KeyError) as error:
            raise ValueError(f"the filter is no regular expression that can be used: {error}") from None
        categories = {each.category for each in filters.categories}
        return [
            name
            for name, inside in zip(self._scene.link_names, self._overlapping(filters.bounds), strict=True)
            if inside and pattern.search(name) and not filters.tags.tags
            if not categories or self._category(name) in categories
        ]

    def _category(self, name: str) -> int:
        body = self._scene.config.objects.get(name)
        if name == GROUND or (body and body.fixed):
            return int(EntityCategory.CATEGORY_STATIC_OBJECT)
        return int(EntityCategory.CATEGORY_DYNAMIC_OBJECT if body else EntityCategory.CATEGORY_ROBOT)

    def _overlapping(self, bounds: Any) -> NDArray[np.bool_]:
        poses = self._scene.link_poses_xyzw()[0]
        if bounds.type == Bounds.TYPE_EMPTY:
            return np.ones(len(poses), bool)
        if len(bounds.points) != 2:
            raise ValueError(f"a sphere or a box has 2 points, and these bounds have {len(bounds.points)}")
        first, second = np.array([(point.x, point.y, point.z) for point in bounds.points])
        (low, high), turns = self._extents, Rotation.from_quat(poses[:, 3:])
        if bounds.type == Bounds.TYPE_SPHERE:
            centres = turns.inv().apply(first - poses[:, :3])
            return np.asarray(np.linalg.norm(centres - np.clip(centres, low, high), axis=1) <= second[0])
        centres = poses[:, :3] + turns.apply((low + high) / 2)
        halves = np.einsum("nij,nj->ni", np.abs(turns.as_matrix()), (high - low) / 2)
        return np.asarray((np.abs(centres - (first + second) / 2) <= halves + np.abs(first - second) / 2).all(axis=1))

    @cached_property
    def _extents(self) -> NDArray[np.float64]:
        corners: list[list[NDArray[Any]]] = [[] for _ in self._scene.link_names]
        for mesh in self._scene.physics.geometry().meshes:
            corners[mesh.link] += mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
        return np.array([[pick(each or [np.zeros(3)], axis=0) for each in corners] for pick in (np.min, np.max)])
