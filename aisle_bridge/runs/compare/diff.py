"""Where two runs first part, and what is to blame."""

from typing import Any

from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.runs.compare.turns import Difference, compare_marks, compare_openings
from aisle_bridge.runs.recording.manifest import Manifest, changed
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import Turn


def diff(a: Recording, b: Recording) -> dict[str, Any]:
    """Compares the nodes and ports that both runs have, and the scene's state. `ok` means that nothing differs."""
    found = None
    for ours, theirs in zip(a.turns(), b.turns(), strict=False):
        if ours.content() != theirs.content() and (found := _first_in_turn(ours, theirs, a.manifest)):
            break
    if found:
        cause, explanation = _blame(found, a.manifest, b.manifest)
    elif _ending(a) != _ending(b):
        cause, explanation = "ending", f"They agree as far as both go. A {_told(a)}\nB {_told(b)}"
    else:
        cause, explanation = None, f"The runs are the same in all {a.length} turns."
    return {
        "ok": cause is None,
        "cause": cause,
        "explanation": explanation,
        "difference": found and found.describe(),
        "changes": _changes(a.manifest, b.manifest),
        "turns": [a.length, b.length],
    }


def describe(outcome: dict[str, Any]) -> str:
    lines = [f"First difference: {found['message']}"] if (found := outcome["difference"]) else []
    lines.append(outcome["explanation"])
    if outcome["changes"]:
        lines.append(f"Changed between them: {', '.join(outcome['changes'])}")
    return "\n".join(lines)


def _first_in_turn(a: Turn, b: Turn, manifest: Manifest) -> Difference | None:
    """In the order of the flow, so that all inputs of the node that it names were the same."""
    for node in a.senders:
        if (ours := a.mark(node)) and (theirs := b.mark(node)):
            if node == BRIDGE:
                found = compare_openings(ours, a.state, theirs, b.state, manifest.camera_ports)
            else:
                found = compare_marks(ours, theirs)
            if found:
                return found
    return None


def _blame(found: Difference, a: Manifest, b: Manifest) -> tuple[str, str]:
    node = found.node
    if reasons := _reasons(node, a, b):
        return "setup", f"The runs were set up differently, in {', '.join(reasons)}."
    if node != BRIDGE:
        return "nondeterministic_node", (
            f"{node} is nondeterministic: it had the same inputs in both runs, and sent something else. "
            "Look for a wall clock, an unseeded generator, a thread, or a file or module that changed."
        )
    if found.port in a.camera_ports:
        return "rendering", "The rendering differs: the same state of the scene gave another image."
    return "physics", "The physics differs: the same commands led to another state."


def _reasons(node: str, a: Manifest, b: Manifest) -> list[str]:
    """What the node itself was given differently, apart from its messages."""
    parts = changed(a.setup.environment, b.setup.environment)
    scene = changed(a.scene, b.scene, "the scene's ") if "scene" in parts else []
    scene += [part for part in parts if part.startswith("assets/")]
    if node == BRIDGE:
        return scene + changed(a.graph.bridge.model_dump(), b.graph.bridge.model_dump(), "the bridge's ")
    ours, theirs = (
        run.graph.nodes[node].model_dump(by_alias=True, exclude={"placement"}) | {"code": run.setup.code.get(node)}
        for run in (a, b)
    )
    return _settings(a, b) + changed(ours, theirs, f"{node}'s ") + scene


def _settings(a: Manifest, b: Manifest) -> list[str]:
    pairs = {"seed": (a.seed, b.seed), "episodes": (a.episodes, b.episodes)}
    return [f"{name} ({ours}, then {theirs})" for name, (ours, theirs) in pairs.items() if ours != theirs]


def _changes(a: Manifest, b: Manifest) -> list[str]:
    return _settings(a, b) + a.setup.changes(b.setup)


def _ending(run: Recording) -> tuple[int, str, str]:
    """Of a fault only its code, turn and node count, since the rest can hold paths and times."""
    return run.length, run.status, ((run.ending and run.ending.cause) or "").partition(": ")[0]


def _told(run: Recording) -> str:
    cause = f": {run.ending.cause}" if run.ending and run.ending.cause else "."
    return f"has {run.length} turns and is {run.status}{cause}"
