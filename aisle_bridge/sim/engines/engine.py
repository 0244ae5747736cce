"""The few verbs that an engine needs. It knows no motors, sensors, files or seeds."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from aisle_bridge.camera.model import Renderer
from aisle_bridge.sim.model.scene_model import SceneModel
from aisle_bridge.sim.physics import Contacts, Doubles, Indices


class Engine(ABC):
    """Its arrays have the layout of the model, with a leading env axis. Each verb leaves them up to date.

    What happens in one env never changes a bit of another.
    """

    version: str
    backend: str

    def __init__(self, model: SceneModel, step: float, qpos: Doubles) -> None:
        """`step` is in seconds, and `qpos` is a state in which no objects overlap."""
        mj, n_envs = model.mj, model.config.n_envs
        self.qpos, self.qvel = np.zeros((n_envs, mj.nq)), np.zeros((n_envs, mj.nv))
        self.link_pos, self.link_quat = np.zeros((n_envs, mj.nbody, 3)), np.zeros((n_envs, mj.nbody, 4))

    @abstractmethod
    def reset(self, envs: Sequence[int], qpos: Doubles) -> None:
        """Forgets all of these envs' past, and puts them at rest at these coordinates."""

    @abstractmethod
    def move(self, env: int, qpos: Doubles) -> None:
        """Changes an env's coordinates, and keeps its velocities."""

    @abstractmethod
    def place(self, envs: Sequence[int], poses: Doubles) -> None:
        """Gives each of the model's mocap bodies a position and a wxyz quaternion."""

    @abstractmethod
    def scale_masses(self, envs: Sequence[int], links: Indices, factors: Doubles) -> None:
        """Makes these links' masses and inertias that many times the model's."""

    @abstractmethod
    def set_frictions(self, envs: Sequence[int], geoms: Indices, values: Doubles) -> None: ...

    @abstractmethod
    def step(self, force: Doubles, damping: Doubles) -> None:
        """Applies `force - damping * velocity`, with the velocity at the step's end. Raises StepFailed."""

    @abstractmethod
    def contacts(self) -> Contacts: ...

    def own_renderer(self) -> Renderer | None:
        """The engine's cameras, if the scene asks for them."""
        return None

    @abstractmethod
    def close(self) -> None: ...
