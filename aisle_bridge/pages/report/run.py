"""A run's report: its verdicts, one timeline with the video and every port, and where its time went."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from aisle_bridge.errors import AisleError
from aisle_bridge.lockstep.outcomes import Episode, count_episodes
from aisle_bridge.pages.report.charts import Charts
from aisle_bridge.pages.report.document import (
    Html,
    Tone,
    banner,
    document,
    facts,
    format_number,
    note,
    payload,
    row,
    section,
    table,
    tag,
)
from aisle_bridge.pages.report.legend import Legend
from aisle_bridge.pages.report.series import series_of
from aisle_bridge.pages.report.timing import timing
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.recording.turns import Turn
from aisle_bridge.runs.replay.playback import check_env

MAX_EPISODES, MAX_METRICS = 1000, 20
"""In the table. Of more episodes, the failures come first."""
VIDEO_ID = "mp4"
_TONES: dict[str, Tone] = {"success": "good", "fail": "bad", "unjudged": "neutral", "unfinished": "neutral"}
_WORDS = {"unjudged": "not judged", "unfinished": "did not finish"}
_CONTROLS = (
    ("back", "\N{SINGLE LEFT-POINTING ANGLE QUOTATION MARK}", "One turn back (left arrow)"),
    ("play", "Play", None),
    ("forward", "\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}", "One turn on (right arrow)"),
    ("in", "+", "Zoom in"),
    ("out", "\N{MINUS SIGN}", "Zoom out"),
    ("all", "All", "Show the whole run"),
)


class Excerpt(NamedTuple):
    """The part of a run that the timeline shows: one env, between two simulated times."""

    env: int = 0
    from_s: float = 0.0
    to_s: float = math.inf

    def within(self, recording: Recording) -> "Excerpt":
        """The same, ending no later than the run. Raises AisleError if the run has no such part."""
        check_env(recording, self.env)
        end_s = _end_s(recording)
        if not 0 <= self.from_s <= min(self.to_s, end_s):
            raise AisleError(
                f"the run lasts from 0 to {end_s:g} s, and has no part from {self.from_s:g} to {self.to_s:g}"
            )
        dt = recording.manifest.bridge_info["dt"]
        return Excerpt(self.env, *(round(round(at / dt) * dt, 9) for at in (self.from_s, min(self.to_s, end_s))))

    def turns(self, recording: Recording) -> Iterator[Turn]:
        turns = dropwhile(lambda turn: turn.stamp.sim_time_ns < round(self.from_s * 1e9), recording.turns())
        return takewhile(lambda turn: turn.stamp.sim_time_ns <= round(self.to_s * 1e9), turns)


class Footage(NamedTuple):
    note: str
    mp4: bytes = b""


def run_page(recording: Recording, excerpt: Excerpt, footage: Footage, legend: Legend) -> bytes:
    manifest, dt = recording.manifest, recording.manifest.bridge_info["dt"]
    shown = [episode for episode in recording.episodes if _overlaps(episode, excerpt)]
    charts = Charts(manifest, series_of(manifest, excerpt.turns(recording), excerpt.env, legend), legend)
    groups = charts.groups(shown)
    failed = [episode.end_s - dt for episode in shown if episode.status == "fail"]
    data = {
        "start": excerpt.from_s,
        "end": excerpt.to_s,
        "first": failed[0] if failed else excerpt.to_s if recording.status == "failed" else excerpt.from_s,
        "dt": dt,
        "episodes": [
            {
                "start": max(episode.start_s, excerpt.from_s),
                "end": min(episode.end_s, excerpt.to_s),
                "tone": _TONES[episode.status],
                "label": f"{episode.goal_id}: {_verdict(episode)}",
            }
            for episode in shown
        ],
        "tables": charts.tables,
        "groups": groups,
    }
    hint = "Point at a plot for its values, click to go there, and drag to zoom."
    thinned = charts.thinned and (
        " This run is long, so the plots keep only the lowest and highest value of each short stretch. "
        "For every value, write a report of a part with --from and --to."
    )
    side = tag("div", _player(footage), note(footage.note), *_episodes(recording, excerpt), id="side")
    body = (
        _outcome(recording, excerpt),
        tag("div", side, tag("div", note(hint, thinned), id="groups"), id="timeline"),
        tag(
            "div", section("Time", *timing(recording)), section("Provenance", _provenance(recording)), class_="summary"
        ),
        bool(footage.mp4) and payload(VIDEO_ID, footage.mp4),
    )
    return document(f"{manifest.title}, seed {manifest.seed}", body, "timeline.js", data, bytes(charts.numbers))


def has_video(page: bytes) -> bool:
    return f'<script type="text/plain" id="{VIDEO_ID}">'.encode() in page


def _outcome(recording: Recording, excerpt: Excerpt) -> Html:
    ending, status, count = recording.ending, recording.status, count_episodes(recording.episodes)
    tone: Tone = "good" if status == "finished" and count.successes == count.episodes > 0 else "neutral"
    labels = Counter(episode.failure for episode in recording.episodes if episode.failure)
    end_s = _end_s(recording)
    return banner(
        "bad" if count.failures or status == "failed" else tone,
        f"{str(count).capitalize()}." if status == "finished" else f"{status.capitalize()}: {count}.",
        bool(labels) and f"Failures: {', '.join(f'{label} ({n})' for label, n in labels.most_common(5))}. ",
        f"{recording.length} turns, {end_s:g} s simulated{f' in {ending.wall_s:.2f} s' if ending else ''}. ",
        not recording.manifest.attesting and "The run was not in lockstep, so it may not repeat. ",
        recording.manifest.n_envs > 1 and f"The timeline shows env {excerpt.env}; --env chooses another. ",
        excerpt[1:] != (0, end_s) and f"The timeline shows {excerpt.from_s:g} s to {excerpt.to_s:g} s. ",
        tag("pre", ending.cause) if ending and ending.cause else None,
    )


def _player(footage: Footage) -> Html:
    buttons = [tag("button", text, id=name, title=hint, aria_label=hint) for name, text, hint in _CONTROLS]
    return tag(
        "div",
        bool(footage.mp4) and tag("video", muted="", playsinline="", preload="auto"),
        tag("div", tag("div", id="span"), id="strip"),
        Html('<input type="range" id="seek" aria-label="Time">'),
        tag("div", *buttons[:3], tag("output", id="clock"), *buttons[3:], id="controls"),
        tag("div", id="episode"),
        id="player",
    )


def _episodes(recording: Recording, excerpt: Excerpt) -> Iterator[Html]:
    episodes: Sequence[Episode] = recording.episodes
    if len(episodes) > MAX_EPISODES:
        yield note(f"{MAX_EPISODES} of {len(episodes)} episodes, failures first.")
        episodes = sorted(episodes, key=lambda episode: episode.status != "fail")[:MAX_EPISODES]
    metrics = list(dict.fromkeys(name for episode in episodes for name in episode.metrics))[:MAX_METRICS]
    envs = recording.manifest.n_envs > 1

    def episode_row(episode: Episode) -> Html:
        cells = tag("span", _verdict(episode), class_="verdict"), episode.goal_id, episode.seed
        link = {"data_start": episode.start_s, "data_end": episode.end_s, "tabindex": 0}
        return row(
            *cells,
            *[episode.env_id] * envs,
            f"{episode.t_end:g} s",
            *(format_number(episode.metrics.get(name)) for name in metrics),
            class_=_TONES[episode.status],
            **(link if _overlaps(episode, excerpt) else {}),
        )

    if episodes:
        heads = ("Verdict", "Goal", "Seed", *["Env"] * envs, "After", *metrics)
        yield table("episodes", heads, map(episode_row, episodes))


def _provenance(recording: Recording) -> Html:
    manifest = recording.manifest
    return facts(
        {
            "Started": manifest.started,
            "Graph": manifest.graph_file.absolute,
            "Engine": manifest.bridge_info.get("engine", "genesis"),
            "Embodiment": manifest.bridge_info.get("embodiment"),
            "Envs": manifest.n_envs,
            "Digest": recording.ending.digest if recording.ending else "unknown",
            "env_hash": manifest.setup.env_hash,
            "Versions": ", ".join(f"{name} {version}" for name, version in manifest.setup.versions.items()),
        }
    )


def _verdict(episode: Episode) -> str:
    return episode.failure or _WORDS.get(episode.status, episode.status)


def _overlaps(episode: Episode, excerpt: Excerpt) -> bool:
    return episode.env_id == excerpt.env and episode.start_s <= excerpt.to_s and episode.end_s >= excerpt.from_s


def _end_s(recording: Recording) -> float:
    return recording.last.sim_time_ns / 1e9 if recording.last else 0.0
