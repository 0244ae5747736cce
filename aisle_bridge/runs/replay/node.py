"""Feeds one participant its recorded inputs, with no watchdog, so that a debugger can stop it."""

import copy
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from aisle_bridge.errors import AisleError, suggest
from aisle_bridge.lockstep.endpoint import NodeEndpoint
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.messages import BRIDGE, Watermark, encode_meta
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.compare.turns import compare_marks
from aisle_bridge.runs.project import Project
from aisle_bridge.runs.provenance.code import node_code
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import Turn
from aisle_bridge.runs.replay.rebuild import recorded_project
from aisle_bridge.runs.replay.scene import Replay, outcome
from aisle_bridge.runs.runtime.hosting import Host
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph


class NodeReplay:
    """Imports the recorded class of a node, or else `where`, which is `file.py:Class` or `module:Class`."""

    def __init__(self, recording: Recording, name: str, where: str | None = None) -> None:
        manifest = recording.manifest
        project = recorded_project(recording)
        if name not in project.plan.participants:
            raise AisleError(f"the run has no participant '{name}'; {suggest(name, project.plan.participants)}")
        node = manifest.graph.nodes[name]
        if where and ".py:" in where:
            where = str(Path(where).absolute())
        if not (named := where or node.participant):
            raise AisleError(f"{name} had no class in the run, so name one: --class file.py:Class")
        source = copy.copy(project.source)
        source.path = manifest.graph_file.find(recording.path.parent)
        own = node.model_copy(update={"participant": named, "placement": "embedded", "stack": None})
        graph = project.graph.model_copy(update={"nodes": project.graph.nodes | {name: own}})
        self._recording, self._name, self._project = recording, name, Project.of(source, graph, project.scene)
        self._project.check_classes([name])

    @property
    def needs_scene(self) -> bool:
        """Whether the node takes images of which the recording holds only hashes."""
        manifest, wires = self._recording.manifest, self._project.plan.wires[self._name]
        return not manifest.full_images and any(w.node == BRIDGE and w.port in manifest.camera_ports for w in wires)

    def run(self, loaded: LoadedGraph | None = None) -> dict[str, Any]:
        """Stops at the first output that differs from the recorded one. `loaded` draws the images again."""
        with tempfile.TemporaryDirectory() as scratch:  # for what the node writes, which must not replace the run's
            return self._feed(loaded, Path(scratch))

    def _feed(self, loaded: LoadedGraph | None, out: Path) -> dict[str, Any]:
        recording, name, manifest = self._recording, self._name, self._recording.manifest
        endpoint = NodeEndpoint(self._project.plan, name, manifest.epoch)
        senders = sorted(self._project.plan.senders(name))
        turns: Iterable[tuple[Turn, Watermark | None]]
        turns = Replay(recording, loaded).turns() if loaded else ((turn, None) for turn in recording.turns())
        settings = RunSettings(
            seed=manifest.seed, episodes=manifest.episodes, out=out, full_images=manifest.full_images
        )
        host = Host(self._project, endpoint, encode_meta(manifest.bridge_info), settings)
        matched, difference, error = 0, None, None
        try:
            for turn, opening in turns:
                for sender in senders:
                    if mark := opening if opening and sender == BRIDGE else turn.mark(sender):
                        endpoint.inbox.accept(mark)
                if not endpoint.inbox.ready:
                    break
                sent, recorded = host.work(), turn.mark(name)
                if recorded and (difference := compare_marks(recorded, sent)):
                    break
                matched += 1
        except Fault as fault:
            error = fault.describe()
        finally:
            host.stop()
        edited = node_code(self._project).get(name) != manifest.setup.code.get(name)
        found = outcome(recording, matched, difference) | {"changes": [f"the code of {name}"] if edited else []}
        return found | {"ok": False, "error": error} if error else found
