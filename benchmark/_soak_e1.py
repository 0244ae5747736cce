"""Intents and stops on the emulated E1, for half an hour. It fails if a motion goes astray or a process grows.

    .venv/bin/python -m benchmark._soak_e1 [MINUTES]

A real `aisle bridge serve --link dds` gets one walk after another, each with values of its own. Every other one is cut
short by an emergency stop and a release. Each is also asked for before its approval and again after its end, which must
move nothing. The emulator's log must show just that walk and then zeros, and the ledger a true receipt of each.

Memory, descriptors and threads are read after each walk. A leak raises their floor, so the least values of the run's
last quarter are compared with those of its second. The heartbeat is the tests', which a busy machine does not miss.
With AISLE_E1_POLICY, the dry-runs are simulated and their worker is watched too. The log takes 10 MB a minute in /tmp.
"""

import random
import sys
import tempfile
import threading
import time
from collections import Counter, deque
from contextlib import ExitStack, closing
from itertools import groupby
from pathlib import Path

import psutil
from e1.rig import POLICY, Emulator, Served, link_options
from intents.rig import wait_for, walk
from ros.loopback import reserve_domain

from aisle_bridge.intents.ledger import LedgerReader
from aisle_bridge.intents.state import ledger_path

ALLOWED = {"MB": 5, "descriptors": 0, "threads": 0}
"""How far each floor may rise. SQLite's cache alone takes 2 MB as the ledger fills."""

type Usage = dict[tuple[str, str], float]


def cycle(served: Served, emulator: Emulator, number: int) -> tuple[str, bool]:
    """One walk: its outcome, and whether the emulator saw it."""
    stopped, axes = number % 2, (round(random.uniform(0.05, 0.25), 4), round(random.uniform(-0.5, 0.5), 4))
    duration_ms = 5000 if stopped else random.randint(50, 300)
    intent = walk(f"soak-{number}", x=axes[0], yaw=axes[1], duration_ms=duration_ms)
    emulator.wire.forget()
    assert "dispatch_path" not in served.post("intents/execute", intent.wire())
    served.execute(intent)
    served.http.get("/telemetry/latest").raise_for_status()
    if stopped:
        emulator.wire.await_motion()
        assert served.post("runtime/emergency-stop")["persisted"]
    outcome = served.ended(intent.intent_id)["outcome"]
    assert outcome == ("emergency-stop" if stopped else "completed"), f"{intent.intent_id} ended as {outcome}"
    assert served.post("runtime/release")["receipt"]["status"] == "Executed"
    assert served.post("intents/execute", intent.wire())["repeated"]
    settled = time.monotonic() + 0.03
    wait_for(lambda: any(each["sent_s"] > settled for each in emulator.wire.commands()[-1:]))
    held = [stick for stick, _ in groupby((each["x"], each["yaw"]) for each in emulator.wire.commands())]
    assert held[-1] == (0, 0) and [each for each in held if any(each)] in ([], [axes]), f"{intent.intent_id}: {held}"
    return outcome, axes in held


def usage(served: Served, emulator: Emulator) -> Usage:
    bridge = psutil.Process(served.process.pid)
    groups = {
        "bridge": [bridge],
        "its children": bridge.children(),
        "emulator": psutil.Process(emulator.process.pid).children(),
    }
    return {
        (name, unit): sum(values)
        for name, group in groups.items()
        for unit, *values in zip(
            ALLOWED,
            *((each.memory_info().rss / 1e6, each.num_fds(), each.num_threads()) for each in group),
            strict=True,
        )
    }


def floor(samples: list[Usage]) -> Usage:
    return {key: min(sample[key] for sample in samples) for key in samples[0]}


def growth(samples: list[Usage]) -> list[str]:
    quarter = len(samples) // 4
    early, late = floor(samples[quarter : 2 * quarter]), floor(samples[-quarter:])
    return [
        f"{name}: {early[name, unit]:.0f} to {value:.0f} {unit}"
        for (name, unit), value in late.items()
        if value - early[name, unit] > ALLOWED[unit]
    ]


def describe(found: Usage) -> str:
    return "; ".join(
        f"{name} " + ", ".join(f"{found[key]:.{int(key[1] == 'MB')}f} {key[1]}" for key in keys)
        for name, keys in groupby(found, lambda key: key[0])
    )


def main(minutes: float) -> None:
    with ExitStack() as undo:
        folder = Path(undo.enter_context(tempfile.TemporaryDirectory()))
        emulator = undo.enter_context(closing(Emulator(folder, reserve_domain(undo))))
        options = link_options(folder, emulator.domain) | ({"policy": POLICY} if POLICY else {})
        served = undo.enter_context(closing(Served(folder, **options)))
        threading.Thread(target=deque, args=(served.process.stderr, 0), daemon=True).start()  # reads its log away
        results, samples, shown = [cycle(served, emulator, 0)], [], 0
        began = shown_at = time.monotonic()
        while (now := time.monotonic()) < began + minutes * 60 or len(samples) < 4:
            results.append(cycle(served, emulator, len(results)))
            samples.append(usage(served, emulator))
            if now - shown_at > minutes * 6:
                print(f"{(now - began) / 60:4.1f} min, {len(results)} walks: {describe(floor(samples[shown:]))}")
                shown, shown_at = len(samples), now
        replaced = set(psutil.Process(served.process.pid).children()) != set(served.links)
        with closing(LedgerReader(ledger_path(folder / "state"))) as ledger:
            stored = sum(kind == "execution" for _, kind, *_ in ledger.rows())
    outcomes, seen = Counter(outcome for outcome, _ in results), sum(seen for _, seen in results)
    print(f"{len(results)} walks, {seen} seen on the wire, {stored} in the ledger: {dict(outcomes)}")
    faults = growth(samples) + ["a walk was lost"] * (not len(results) == seen == stored)
    if faults := faults + ["a link process was replaced"] * replaced:
        sys.exit(f"FAILED: {'; '.join(faults)}")
    print("Memory, descriptors and threads stayed flat.")


if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    main(float(sys.argv[1]) if sys.argv[1:] else 30)
