"""The rules that a graph must meet before it runs."""

from collections.abc import Iterator
from graphlib import CycleError
from typing import NamedTuple

from aisle_bridge.errors import suggest
from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET, RESET_DONE, RESET_REFUSED, Contract
from aisle_bridge.lockstep.episodes import EPISODES, with_episodes
from aisle_bridge.lockstep.graph import Edge, Graph, Node
from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.lockstep.plan import Plan, Wire
from aisle_bridge.lockstep.stack_wiring import stack_inputs


class RuleViolation(NamedTuple):
    at: tuple[str | int, ...]
    """Where in the graph file."""
    code: str
    message: str


def violations(graph: Graph, contract: Contract) -> list[RuleViolation]:
    """Every mistake in a graph. The flow of messages is checked only once every name is known."""
    found = [
        *_node_rules(graph),
        *_stack_rules(graph, contract),
        *_bridge_rules(graph, contract),
        *_edge_rules(graph, contract),
    ]
    if found:
        return found
    plan = Plan(with_episodes(graph))
    return [*_flow_rules(plan), *_delay_rules(plan, contract)]


def _node_rules(graph: Graph) -> Iterator[RuleViolation]:
    reserved = {BRIDGE} if RESET in graph.bridge.inputs else {BRIDGE, EPISODES}
    for name, node in graph.nodes.items():
        if name in reserved:
            yield RuleViolation(("nodes", name), "RESERVED_NAME", f"'{name}' is the name of a built-in node")
        if cause := _kind_conflict(node):
            yield RuleViolation(("nodes", name), "NODE_KIND", f"{name} {cause}")
        if len(set(node.outputs)) < len(node.outputs):
            yield RuleViolation(("nodes", name, "outputs"), "DUPLICATE_PORT", f"{name} lists an output twice")
    for name in [name for name, node in graph.nodes.items() if node.placement == "service"][1:]:
        yield RuleViolation(("nodes", name, "placement"), "NODE_KIND", "only one node can be behind the turn service")


def _stack_rules(graph: Graph, contract: Contract) -> Iterator[RuleViolation]:
    for index, name in enumerate(name for name, node in graph.nodes.items() if node.stack):
        if index:
            yield RuleViolation(("nodes", name), "NODE_KIND", "a graph can have only one stack")
        if contract.n_envs > 1:
            yield RuleViolation(("nodes", name), "NODE_KIND", "a stack needs a scene with one env")
        if graph.nodes[name].inputs != stack_inputs(contract):
            cause = f"{name} is a stack, which gets the sensors that it subscribes to, so it takes no `inputs`"
            yield RuleViolation(("nodes", name, "inputs"), "NODE_KIND", cause)


def _kind_conflict(node: Node) -> str | None:
    if node.stack:
        if node.participant or node.params or node.verifier or node.placement != "embedded":
            return "is a stack, so it takes no `class`, `params`, `verifier` or `placement`"
        return None
    if node.ros:
        return None
    if node.placement == "service" and (node.participant or not node.outputs):
        return "is behind the turn service, so it needs `outputs` and takes no `class`"
    elif node.placement in ("embedded", "process") and not node.participant:
        return "needs a `class`, a `stack`, or `placement: external` or `service`"
    return None


def _bridge_rules(graph: Graph, contract: Contract) -> Iterator[RuleViolation]:
    for name, edge in graph.bridge.inputs.items():
        at = (BRIDGE, "inputs", name)
        if name not in contract.inputs:
            yield RuleViolation(
                at, "UNKNOWN_PORT", f"the bridge has no input '{name}'; {suggest(name, contract.inputs)}"
            )
        if edge.episodic or edge.node == BRIDGE:
            yield RuleViolation(
                at, "CLOCK_SOURCE_INVALID", f"{name} must come from a node of the graph, in the same turn"
            )
        elif name == EPISODE_RESULT and edge.node in graph.nodes and not graph.nodes[edge.node].verifier:
            yield RuleViolation(
                at, "CLOCK_SOURCE_INVALID", f"results come from a verifier: give {edge.node} `verifier: true`"
            )
    for index, env in enumerate(graph.bridge.camera_envs or ()):
        if env >= contract.n_envs:
            yield RuleViolation((BRIDGE, "camera_envs", index), "UNKNOWN_ENV", f"the scene has no env {env}")


def _edge_rules(graph: Graph, contract: Contract) -> Iterator[RuleViolation]:
    outputs = {name: node.outputs for name, node in graph.nodes.items()} | {BRIDGE: [*contract.ports, RESET_DONE]}
    edges: list[tuple[tuple[str, ...], Edge, bool]] = [
        (("nodes", consumer, "inputs", name), edge, node.verifier)
        for consumer, node in graph.nodes.items()
        for name, edge in node.inputs.items()
    ]
    edges += [((BRIDGE, "inputs", name), edge, False) for name, edge in graph.bridge.inputs.items()]
    for at, edge, verifier in edges:
        if edge.node not in outputs:
            yield RuleViolation(at, "UNKNOWN_NODE", f"there is no node '{edge.node}'; {suggest(edge.node, outputs)}")
        elif edge.port not in outputs[edge.node]:
            hint = suggest(edge.port, outputs[edge.node])
            yield RuleViolation(at, "UNKNOWN_PORT", f"{edge.node} has no output '{edge.port}'; {hint}")
        elif edge.node == BRIDGE and (port := contract.ports.get(edge.port)):
            if port.oracle and not verifier:
                yield RuleViolation(at, "ORACLE_LEAK", f"only a node with `verifier: true` may consume {edge.port}")
            if port.rung not in (None, graph.perception):
                needs = f"{edge.port} needs `perception: {port.rung}`, and this graph is at {graph.perception}"
                yield RuleViolation(at, "PERCEPTION_RUNG", needs)


def _flow_rules(plan: Plan) -> Iterator[RuleViolation]:
    try:
        depths = plan.depths
    except CycleError as error:
        cycle = error.args[1]
        closing = next(wire for wire in plan.wires[cycle[1]] if wire.node == cycle[0] and not wire.episodic)
        cause = f"{' -> '.join(cycle)} wait for each other; mark the input that closes the loop `episodic: true`"
        yield RuleViolation(("nodes", cycle[1], "inputs", closing.name), "CLOCK_CYCLE", cause)
        return
    consumers: dict[tuple[str, str], set[str]] = {}
    for name, wires in plan.wires.items():
        for wire in wires:
            consumers.setdefault((wire.node, wire.port), set()).add(name)
            if wire.episodic and depths[wire.node] < depths[name]:
                cause = f"{wire.node} runs before {name}, so {wire.name} would only be delayed; drop `episodic`"
                yield RuleViolation(("nodes", name, "inputs", wire.name), "EPISODIC_NOT_A_BACK_EDGE", cause)
    for name, node in plan.graph.nodes.items():
        for index, port in enumerate(node.outputs):
            at = ("nodes", name, "outputs", index)
            heard = consumers.get((name, port), set())
            request = node.inputs.get(RESET)
            if port == RESET_REFUSED and request and request.node not in heard:
                yield RuleViolation(
                    at, "REFUSAL_UNROUTED", f"{request.node} asks for resets, so wire {port} back to it"
                )
            elif not heard:
                yield RuleViolation(at, "CLOCK_PATH_INCOMPLETE", f"nothing consumes {name}/{port}")
            elif name in plan.taps:
                cause = f"{name}/{port} never reaches the bridge, which makes {name} a tap, and taps cannot send"
                yield RuleViolation(at, "CLOCK_PATH_INCOMPLETE", cause)


def _delay_rules(plan: Plan, contract: Contract) -> Iterator[RuleViolation]:
    for name, wires in plan.wires.items():
        for wire in wires:
            if wire.delay_ns and (cause := _delay_conflict(plan, contract, name, wire)):
                at = (BRIDGE,) if name == BRIDGE else ("nodes", name)
                yield RuleViolation((*at, "inputs", wire.name), "BAD_DELAY", f"{wire.name} {cause}")


def _delay_conflict(plan: Plan, contract: Contract, name: str, wire: Wire) -> str | None:
    if name == BRIDGE:
        return None if wire.name in contract.commands else "cannot be delayed; only the bridge's motion commands can"
    if name in plan.taps:
        return f"cannot be delayed, since {name} is a tap and has no turns"
    if contract.n_envs > 1 and plan.graph.bridge.batched:
        return "cannot be delayed in a batched graph, where a message spans several episodes; delay the bridge's input"
    if contract.n_envs > 1 and not any((other.node, other.port) == (BRIDGE, RESET_DONE) for other in plan.wires[name]):
        return f"is delayed, so with several envs {name} also needs {BRIDGE}/{RESET_DONE}, to know which env was reset"
    return None
