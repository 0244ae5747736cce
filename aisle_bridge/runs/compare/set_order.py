"""Finds a node that repeats within one process and not from one to the next.

The usual cause is the order of a `set` of strings, which follows the process's hash seed. So each node is fed its
recorded inputs in new processes with other hash seeds. That needs no scene, which makes it quick.
"""

import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.episodes import EPISODES_CLASS
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.replay.node import NodeReplay
from aisle_bridge.runs.runtime.subprocesses import python_call

HASH_SEEDS = range(1, 8)
"""A set of two strings has the same order under all of these less than once in a hundred times."""


def first_difference_elsewhere(recording: Recording) -> dict[str, Any] | None:
    """The `difference` and its `explanation`, if a node sends something else in another process."""
    with ThreadPoolExecutor(min(len(os.sched_getaffinity(0)), 4)) as pool:
        for found in pool.map(partial(_feed_in_process, recording.path), HASH_SEEDS):
            if found:
                pool.shutdown(cancel_futures=True)
                return found
    return None


def _feed_in_process(recording: Path, hash_seed: int) -> dict[str, Any] | None:
    with tempfile.NamedTemporaryFile("r") as answer:
        command, env = python_call(feed_nodes, recording, answer.name), os.environ | {"PYTHONHASHSEED": str(hash_seed)}
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, errors="replace")
        if done.returncode:
            raise AisleError(f"the nodes could not be run in another process:\n{done.stderr.rstrip()}")
        found: dict[str, Any] | None = json.load(answer)
    if found:
        found["explanation"] += f" To see it again, run with PYTHONHASHSEED={hash_seed} and with another."
    return found


def feed_nodes(path: str, answer: str) -> None:
    recording, found = Recording(path), None
    nodes = recording.manifest.graph.nodes
    for name in next(recording.turns()).senders:
        if name not in nodes or nodes[name].participant in (None, EPISODES_CLASS):
            continue
        if not (outcome := NodeReplay(recording, name).run())["ok"]:
            what = f"failed ({outcome['error']['message']})" if outcome.get("error") else "sent something else"
            explanation = (
                f"{name} is nondeterministic: in another process it had the same inputs, and {what}. "
                "Look for a loop over a `set`, a `hash()` or an `id()`, or a global that it shares with another node."
            )
            found = {"difference": outcome["difference"], "explanation": explanation}
            break
    Path(answer).write_text(json.dumps(found))
