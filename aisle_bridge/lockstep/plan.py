"""Who waits for whom in a turn, derived from a valid graph."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from graphlib import TopologicalSorter
from typing import NamedTuple

from aisle_bridge.lockstep.contract import RESET_DONE
from aisle_bridge.lockstep.graph import Edge, Graph
from aisle_bridge.lockstep.messages import BRIDGE, encode_meta


class Wire(NamedTuple):
    """One input of a node."""

    name: str
    node: str
    port: str
    episodic: bool = False
    delay_ns: int = 0


def _wire(name: str, edge: Edge) -> Wire:
    return Wire(name, edge.node, edge.port, edge.episodic, round(edge.delay_s * 1e9))


def _handling_order(wire: Wire) -> tuple[bool, str]:
    """A node clears its state on `reset_done`, so that comes before the first inputs of the new episode."""
    return RESET_DONE not in (wire.name, wire.port), wire.name


class Plan:
    """A participant is a node whose output can reach the bridge. Any other node is a tap, which only listens."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        inputs = {BRIDGE: graph.bridge.inputs} | {name: node.inputs for name, node in graph.nodes.items()}
        self.wires: Mapping[str, tuple[Wire, ...]] = {
            node: tuple(sorted((_wire(name, edge) for name, edge in edges.items()), key=_handling_order))
            for node, edges in inputs.items()
        }
        """Each node's inputs in the order in which it handles them, the bridge's included."""
        scene_ports = {wire.port for wires in self.wires.values() for wire in wires if wire.node == BRIDGE}
        self.outputs: Mapping[str, tuple[str, ...]] = {BRIDGE: tuple(sorted(scene_ports))} | {
            name: tuple(sorted(node.outputs)) for name, node in graph.nodes.items()
        }
        """Each node's outputs in lexical order. The bridge has those that some node consumes."""
        self.participants = self._ancestors_of_bridge()
        self.taps = tuple(sorted(graph.nodes.keys() - set(self.participants)))

    def upstream(self, node: str) -> frozenset[str]:
        """Whose watermarks release a node. One with no forward input waits for the bridge's."""
        return frozenset({wire.node for wire in self.wires[node] if not wire.episodic} or {BRIDGE})

    def senders(self, node: str) -> frozenset[str]:
        """Whose watermarks a node listens to."""
        return self.upstream(node) | {wire.node for wire in self.wires[node]}

    @cached_property
    def depths(self) -> Mapping[str, int]:
        """Forward hops from the bridge. Raises graphlib.CycleError."""
        upstream = {node: self.upstream(node) for node in self.graph.nodes}
        depths: dict[str, int] = {}
        for node in TopologicalSorter({node: sorted(above) for node, above in upstream.items()}).static_order():
            depths[node] = 1 + max((depths[above] for above in upstream.get(node, ())), default=-1)
        return depths

    @cached_property
    def ancestors(self) -> Mapping[str, frozenset[str]]:
        """Who has always closed a turn by the time that a node begins it."""
        found = {BRIDGE: frozenset[str]()}
        for node in sorted(self.graph.nodes, key=self.depths.__getitem__):
            found[node] = self.upstream(node).union(*(found[above] for above in self.upstream(node)))
        return found

    @cached_property
    def flow(self) -> tuple[str, ...]:
        """The participants, each after its forward senders."""
        return tuple(sorted(self.participants, key=self.depths.__getitem__))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all in the graph that can change a result, and so not of placement, budgets or paths."""
        nodes = {"__all__": {"placement"}}
        kept = self.graph.model_dump(
            mode="json", exclude={"scene": True, "watchdog": True, "env_hash": True, "nodes": nodes}
        )
        return hashlib.sha256(encode_meta(kept).encode()).hexdigest()

    def _ancestors_of_bridge(self) -> tuple[str, ...]:
        found, pending = {BRIDGE}, [BRIDGE]
        while pending:
            new = {wire.node for wire in self.wires[pending.pop()]} - found
            found |= new
            pending.extend(new)
        return tuple(sorted(found - {BRIDGE}))
