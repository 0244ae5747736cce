"""A loaded graph and its built scene, reused from one run to the next."""

from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.bridge_info import bridge_info, environment_files
from aisle_bridge.runs.provenance.code import node_code
from aisle_bridge.sim.scene import Scene


class LoadedGraph:
    """Builds the graph's scene, unless it is given one that was built from the same scene file."""

    def __init__(self, project: Project, scene: Scene | None = None, *, free_run: bool = False) -> None:
        self.project, self.scene = project, scene or Scene(project.scene)
        self.environment, self.code = environment_files(project, self.scene), node_code(project)
        self.info = bridge_info(project, self.scene, self.environment, free_run=free_run)
        # Drawing each consumed camera once means that no turn pays for loading its kernels.
        self.scene.render(project.camera_ports, 0)

    def close(self) -> None:
        self.scene.close()
