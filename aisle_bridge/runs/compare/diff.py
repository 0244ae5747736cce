"""Where two runs first part, and what is to blame."""

from typing import Any

from aisle_bridge.errors import one_line
from aisle_bridge.lockstep.messages import BRIDGE, Watermark
from aisle_bridge.lockstep.outcomes import count_episodes
from aisle_bridge.runs.compare.turns import Difference, compare_marks, compare_openings
from aisle_bridge.runs.recording.manifest import Manifest, changed
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import Turn
from aisle_bridge.runs.summary import indented


def diff(a: Recording, b: Recording) -> dict[str, Any]:
    """`ok` means that nothing differs.

    It compares the scene's state, the nodes and ports that both runs have, and all that the bridge got, whichever
    node sent it.
    """
    found, blame, same_wiring = None, None, a.manifest.graph.bridge == b.manifest.graph.bridge
    for ours, theirs in zip(a.turns(), b.turns(), strict=False):
        if same_wiring and ours.content() == theirs.content():
            continue
        if found := _first_in_turn(ours, theirs, a.manifest):
            blame = _blame(found, a, b, (ours, theirs))
        elif found := _first_in_bridge_inputs(a, ours, b, theirs):
            senders = (run.manifest.graph.bridge.inputs.get(found.port or "") for run in (a, b))
            names = " and then by ".join(edge.source if edge else "no node" for edge in senders)
            blame = "setup", f"The runs were set up differently: the bridge's {found.port} is sent by {names}."
        if blame:
            break
    cause, explanation = blame or _compare_endings(a, b)
    return {
        "ok": cause is None,
        "cause": cause,
        "explanation": explanation,
        "difference": found and found.describe(),
        "changes": [*_settings(a.manifest, b.manifest), *a.manifest.setup.changes(b.manifest.setup), *_files(a, b)],
        "turns": [a.length, b.length],
        "verdicts": [str(count_episodes(run.episodes)) for run in (a, b)],
    }


def describe(outcome: dict[str, Any]) -> str:
    lines = [f"First difference: {one_line(found['message'])}"] if (found := outcome["difference"]) else []
    lines.append(indented(outcome["explanation"]))
    if len(set(outcome["verdicts"])) > 1:
        lines.append("Verdicts: {}, then {}".format(*outcome["verdicts"]))
    if outcome["changes"]:
        lines.append(f"Changed between them: {one_line(', '.join(outcome['changes']))}")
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


def _first_in_bridge_inputs(a: Recording, ours: Turn, b: Recording, theirs: Turn) -> Difference | None:
    """By the names of the bridge's inputs, which stay the same when a node or its port is renamed."""
    sent = a.bridge_inputs(ours), b.bridge_inputs(theirs)
    wired = a.manifest.graph.bridge.inputs, b.manifest.graph.bridge.inputs
    # An input whose sender did not close the turn is left to the comparison of the endings.
    unsent = {name for inputs, got in zip(wired, sent, strict=True) for name in inputs if name not in got}
    names = tuple(sorted({*wired[0], *wired[1]} - unsent))
    one, other = (
        Watermark(
            ours.stamp, BRIDGE, names, (), tuple(m._replace(port=name) for name in names for m in got.get(name, ()))
        )
        for got in sent
    )
    return compare_marks(one, other)


def _compare_endings(a: Recording, b: Recording) -> tuple[str | None, str]:
    if _ending(a) != _ending(b):
        return "ending", f"They agree as far as both go. A {_told(a)}\nB {_told(b)}"
    if not a.length:
        return "ending", f"Neither holds a turn to compare. A {_told(a)}"
    if (ours := _outcomes(a)) != (theirs := _outcomes(b)):
        first = next((pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]), None)
        return "setup", "The scene moved the same, but the episodes count differently" + (
            ": {}, then {}.".format(*first) if first else "."
        )
    alone = sorted(a.manifest.graph.nodes.keys() ^ b.manifest.graph.nodes.keys())
    passed_over = f" Only one of them has {', '.join(alone)}, so these were not compared with each other." * bool(alone)
    return None, f"The runs are the same in all {a.length} turns.{passed_over}"


def _blame(found: Difference, a: Recording, b: Recording, turns: tuple[Turn, Turn]) -> tuple[str, str]:
    node = found.node
    if reasons := _reasons(node, a.manifest, b.manifest) + ([] if node == BRIDGE else _files(a, b)):
        return "setup", f"The runs were set up differently, in {', '.join(reasons)}."
    if node == BRIDGE:
        if found.port in a.manifest.camera_ports:
            return "rendering", "The rendering differs: the same state of the scene gave another image."
        return "physics", "The physics differs: the same commands led to another state."
    cause = f"{node} is nondeterministic: it had the same inputs in both runs, and sent something else"
    if a.manifest.graph.nodes[node].stack:
        marks = filter(None, (turn.mark(node) for turn in turns))
        topics = (m.meta.get("topic") for mark in marks for m in mark.messages if m.port == found.port)
        return "nondeterministic_node", (
            f"{cause} on {next(filter(None, topics), found.port)} in turn {found.turn}. "
            "Look for a wall-clock timer, a node without use_sim_time, or a race between two of its nodes."
        )
    return "nondeterministic_node", f"{cause}. Look for a wall clock, an unseeded generator, a thread or a `set`."


def _reasons(node: str, a: Manifest, b: Manifest) -> list[str]:
    """What the node itself was given differently, apart from its messages."""
    parts = changed(a.setup.environment, b.setup.environment)
    scene = changed(a.scene, b.scene, "the scene's ") if "scene" in parts else []
    scene += [part for part in parts if part.startswith("assets/")]
    if node == BRIDGE:
        schedule = ["the release, which changed when cameras give their first frame"] * (a.first_frame != b.first_frame)
        return scene + changed(a.graph.bridge.model_dump(), b.graph.bridge.model_dump(), "the bridge's ") + schedule
    ours, theirs = (
        run.graph.nodes[node].model_dump(by_alias=True, exclude={"placement"}) | {"code": run.setup.code.get(node)}
        for run in (a, b)
    )
    return _settings(a, b) + changed(ours, theirs, f"{node}'s ") + scene


def _settings(a: Manifest, b: Manifest) -> list[str]:
    handovers = [f"{run.followed.at_s:g} s" if run.followed else "none" for run in (a, b)]
    pairs = {"seed": (a.seed, b.seed), "episodes": (a.episodes, b.episodes), "--from": handovers}
    return [f"{name} ({ours}, then {theirs})" for name, (ours, theirs) in pairs.items() if ours != theirs]


def _files(a: Recording, b: Recording) -> list[str]:
    """The modules and files that both runs used, with other content."""
    ours, theirs = (run.ending.files if run.ending else {} for run in (a, b))
    return [f"the file {name}" for name in sorted(ours.keys() & theirs.keys()) if ours[name] != theirs[name]]


def _outcomes(run: Recording) -> list[str]:
    return [episode.failure or episode.status for episode in run.episodes]


def _ending(run: Recording) -> tuple[int, str, str]:
    """Of a fault only its code, turn and node count, since the rest can hold paths and times."""
    return run.length, run.status, ((run.ending and run.ending.cause) or "").partition(": ")[0]


def _told(run: Recording) -> str:
    cause = f": {run.ending.cause}" if run.ending and run.ending.cause else "."
    return f"has {run.length} turns and is {run.status}{cause}"
