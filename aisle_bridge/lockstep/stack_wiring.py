"""Wires a node that is a ROS 2 stack, so that naming its command is a whole graph."""

from aisle_bridge.lockstep.contract import RESET_DONE, Contract
from aisle_bridge.lockstep.graph import Edge, Graph
from aisle_bridge.lockstep.messages import BRIDGE


def stack_inputs(contract: Contract) -> dict[str, Edge]:
    ports = {"joint_state": contract.first_state, RESET_DONE: RESET_DONE}
    return {name: Edge.model_validate(f"{BRIDGE}/{port}") for name, port in ports.items()}


def with_stack_wired(graph: Graph, contract: Contract) -> Graph:
    """A stack that lists no outputs sends every command that no other node does. Wiring twice changes nothing."""
    nodes, wired = dict(graph.nodes), dict(graph.bridge.inputs)
    for name, node in graph.nodes.items():
        if node.stack:
            free = [] if node.outputs else [port for port in contract.commands if port not in wired]
            wired |= {port: Edge.model_validate(f"{name}/{port}") for port in free}
            inputs = node.inputs or stack_inputs(contract)
            nodes[name] = node.model_copy(update={"inputs": inputs, "outputs": node.outputs or free})
    return graph.model_copy(update={"nodes": nodes, "bridge": graph.bridge.model_copy(update={"inputs": wired})})
