"""The page itself. Every value from the recording is escaped, and its policy forbids any request."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from pathlib import Path
from typing import NamedTuple

from aisle_bridge.pages.report.plots import plot
from aisle_bridge.pages.report.series import Series, series_of
from aisle_bridge.runs.recording.reader import Recording

MAX_VERDICTS = 1000
"""Of more, the failures come first."""
_STYLE, _SCRIPT = (Path(__file__).with_suffix(suffix).read_text() for suffix in (".css", ".js"))


class Video(NamedTuple):
    note: str
    mp4: bytes = b""
    speed: int = 1


def page(recording: Recording, video: Video) -> str:
    manifest, series = recording.manifest, series_of(recording)
    end_s = recording.last.sim_time_ns / 1e9 if recording.last else 0.0
    style, script = (b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (_STYLE, _SCRIPT))
    policy = f"default-src 'none'; media-src data:; style-src 'sha256-{style}'; script-src 'sha256-{script}'"
    title = escape(f"{manifest.name}, seed {manifest.seed}")
    parts = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<title>{title}</title><style>{_STYLE}</style><h1>{title}</h1>",
        *_outcome(recording, end_s),
        *_video(video, end_s),
        *_motion(series, manifest.joints, end_s),
        *_work(series, end_s),
        *_provenance(recording),
        f"<script>{_SCRIPT}</script></html>",
    )
    return "\n".join(parts)


def _outcome(recording: Recording, end_s: float) -> Iterator[str]:
    ending, status = recording.ending, recording.status
    results = ending.results if ending else []
    counted = [result for result in results if result.verifier == "oracle"]
    successes = sum(result.status == "success" for result in counted)
    good = status == "finished" and successes == len(counted)
    verdict = f", {successes} of {len(counted)} episodes succeeded" if counted else ""
    yield f'<p id="outcome"><b class="{"good" if good else "bad"}">{status.capitalize()}{verdict}.</b>'
    yield f"{recording.length} turns, {end_s:g} s simulated{f' in {ending.wall_s:.2f} s' if ending else ''}."
    yield "</p>" if recording.manifest.attesting else '<b class="bad">This run is not attesting.</b></p>'
    if ending and ending.cause:
        yield f"<pre>{escape(ending.cause)}</pre>"
    if not results:
        return
    yield "<h2>Verdicts</h2>"
    if len(results) > MAX_VERDICTS:
        yield f"<p>{MAX_VERDICTS} of {len(results)}, failures first.</p>"
        results = sorted(results, key=lambda result: not result.failure)[:MAX_VERDICTS]
    rows = ((r.goal_id, r.seed, r.env_id, r.failure or r.status, f"{r.t_end:g} s", r.verifier) for r in results)
    yield _table("verdicts", ("Goal", "Seed", "Env", "Verdict", "After", "Verifier"), rows)


def _video(video: Video, end_s: float) -> Iterator[str]:
    yield "<h2>Video</h2>"
    if video.mp4:
        source = f"data:video/mp4;base64,{b64encode(video.mp4).decode()}"
        yield f'<video controls muted data-seconds="{end_s / video.speed}" src="{source}"></video>'
    yield f"<p>{escape(video.note)}</p>"


def _motion(series: Series, joints: Sequence[str], end_s: float) -> Iterator[str]:
    commands = dict(series.commands)
    targets = commands.pop("joint_cmd", {})
    yield '<h2>Joints and commands</h2><p>Of env 0: <b class="measured">measured</b> and'
    yield '<b class="commanded">commanded</b>.</p><div class="plots" id="motion">'
    for index, name in enumerate(joints):
        yield plot(name, {"commanded": targets.get(index, []), "measured": series.joints.get(index, [])}, end_s)
    for port, traces in commands.items():
        for index, trace in traces.items():
            yield plot(f"{port}[{index}]" if len(traces) > 1 else port, {"commanded": trace}, end_s)
    yield "</div>"


def _work(series: Series, end_s: float) -> Iterator[str]:
    everyone = sum(work.total_ns for work in series.work.values()) or 1
    rows = (
        (
            node,
            f"{work.total_ns / work.turns / 1e6:.3f} ms",
            f"{work.longest_ns / 1e6:.3f} ms in turn {work.longest_turn}",
            f"{work.total_ns / everyone:.0%}",
        )
        for node, work in series.work.items()
    )
    yield "<h2>Time per turn</h2>"
    yield _table("work", ("Participant", "Mean", "Longest", "Share"), rows)
    yield '<div class="plots">'
    yield from (plot(f"{node}, ms", {"measured": trace}, end_s) for node, trace in series.work_ms.items())
    yield "</div>"


def _provenance(recording: Recording) -> Iterator[str]:
    manifest = recording.manifest
    facts = {
        "Started": manifest.started,
        "Graph": manifest.graph_file.absolute,
        "Embodiment": manifest.bridge_info.get("embodiment"),
        "Envs": manifest.n_envs,
        "Digest": recording.ending.digest if recording.ending else "unknown",
        "env_hash": manifest.setup.env_hash,
        "Versions": ", ".join(f"{name} {version}" for name, version in manifest.setup.versions.items()),
    }
    yield "<h2>Provenance</h2><table>"
    yield from (f"<tr><th>{name}<td>{escape(str(value))}" for name, value in facts.items())
    yield "</table>"


def _table(name: str, heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{escape(str(cell))}" for cell in row) for row in rows)
    return f'<table id="{name}"><thead><tr>{"".join(f"<th>{head}" for head in heads)}<tbody>{body}</table>'
