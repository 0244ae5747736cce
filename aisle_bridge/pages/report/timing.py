"""Where a run's time went."""

from collections import Counter
from collections.abc import Iterator, Mapping

from aisle_bridge.pages.report.document import Html, note, row, table
from aisle_bridge.pages.report.rates import bar
from aisle_bridge.runs.recording.reader import Recording

_LABELS = {"physics": "Physics and sensors", "drawing": "Drawing the cameras", "recording": "Recording"}
_REST = "Passing messages, and all else"


def timing(recording: Recording) -> Iterator[Html]:
    if not (cpu_s := recording.ending and recording.ending.cpu_s):
        yield note(
            "This recording holds no CPU times: its run was killed, or an older release wrote it. "
            "The timeline has each participant's wall time per turn."
        )
        return
    assert recording.ending
    parts = _parts(cpu_s)
    total = parts.total() or 1.0
    rows = (
        row(
            name,
            f"{spent:.3f} s",
            f"{spent / recording.length * 1e3:.3f} ms",
            f"{spent / total:.1%}",
            bar(spent / total),
        )
        for name, spent in parts.most_common()
    )
    yield table("time", ("Part", "CPU time", "Per turn", "Share", ""), rows)
    yield note(
        f"{total:.2f} s of CPU time in {recording.ending.wall_s:.2f} s of wall time, in the bridge's process. "
        "Cameras and taps have threads of their own, and a tap's time includes its work after the last turn. "
        "Waiting is not counted, and nor is a node in another process."
    )


def _parts(cpu_s: Mapping[str, float]) -> Counter[str]:
    parts = {
        _LABELS.get(name, name.replace("nodes/", "Node ")): spent for name, spent in cpu_s.items() if name != "total"
    }
    return Counter({**parts, _REST: max(cpu_s["total"] - sum(parts.values()), 0)})
