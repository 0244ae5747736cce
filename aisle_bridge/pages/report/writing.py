"""Writes reports to their files."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from aisle_bridge.errors import AisleError
from aisle_bridge.pages.report.campaign import campaign_page, comparison_page
from aisle_bridge.pages.report.footage import footage
from aisle_bridge.pages.report.legend import Legend
from aisle_bridge.pages.report.run import Excerpt, Footage, has_video, run_page
from aisle_bridge.pages.report.variants import Links, Variant, succeeded
from aisle_bridge.runs.campaign.results import read_campaign
from aisle_bridge.runs.campaign.sweep import campaign_folders
from aisle_bridge.runs.compare.campaigns import compare
from aisle_bridge.runs.recording.reader import Recording
from aisle_bridge.runs.replay.playback import SceneCache

REPORT = "report.html"
WHOLE_RUN = Excerpt()


def write_run_report(
    recording: Recording, scenes: SceneCache, video: bool, excerpt: Excerpt = WHOLE_RUN, out: Path | None = None
) -> dict[str, Any]:
    """Without `out` it goes beside the recording. If the scene cannot be built, it lacks its video and its units."""
    shown, film = excerpt.within(recording), Footage("No video was asked for.")
    legend = Legend.without_scene(recording.manifest)
    try:
        playback = scenes.playback(recording)
        legend = Legend.of(playback.scene)
        film = footage(playback, shown) if video else film
    except AisleError as error:
        film = Footage(f"There is no video{'' if legend.columns else ', and the plots have no units'}: {error}.")
    if not out:
        out = recording.path.with_name(_file_name(recording, excerpt))
        if not film.mp4 and out.is_file() and has_video(out.read_bytes()):
            out = out.with_stem(f"{out.stem}-no-video")
    _replace(out, run_page(recording, shown, film, legend))
    return {"ok": True, "report": str(out), "video": bool(film.mp4), "note": film.note}


def write_campaign_report(
    folder: Path, scenes: SceneCache, video: bool, max_pages: int, out: Path | None = None
) -> dict[str, Any]:
    """Of a campaign or a sweep. Up to `max_pages` of its kept runs get a report of their own."""
    variants = [Variant(each.resolve().name, read_campaign(each)) for each in campaign_folders(folder)]
    out = out or folder / REPORT
    links, note = _link_runs(_kept(variants), out, scenes, video, max_pages)
    _replace(out, campaign_page(folder.resolve().name, variants, links))
    return {"ok": True, "report": str(out), "note": note}


def write_comparison_report(
    a: Path, b: Path, scenes: SceneCache, video: bool, max_pages: int, out: Path | None = None
) -> dict[str, Any]:
    names = [a.resolve().name, b.resolve().name]
    first, second = (
        Variant(f"{side} ({name})", read_campaign(folder))
        for side, name, folder in zip("AB", names, (a, b), strict=True)
    )
    comparison, out = compare(first.results, second.results), out or b / f"report-against-{names[0]}.html"
    flipped = [flip[side] for flip in comparison["flipped"] for side in ("recording_b", "recording_a") if flip[side]]
    links, note = _link_runs([*flipped, *_kept([second, first])], out, scenes, video, max_pages)
    _replace(out, comparison_page(first, second, comparison, links))
    return {"ok": True, "report": str(out), "note": note}


def _file_name(recording: Recording, excerpt: Excerpt) -> str:
    """A report of a part of the run does not replace that of the whole."""
    parts = (
        recording.path.stem != "run" and recording.path.stem,
        "report",
        excerpt.env and f"env{excerpt.env}",
        excerpt.from_s and f"from{excerpt.from_s:g}s",
        excerpt.to_s != math.inf and f"to{excerpt.to_s:g}s",
    )
    return "-".join(part for part in parts if isinstance(part, str)) + ".html"


def _kept(variants: Sequence[Variant]) -> list[str]:
    """The folders of the runs that were kept, failures first."""
    runs = sorted((run for variant in variants for run in variant.runs if run["recording"]), key=succeeded)
    return [run["recording"] for run in runs]


def _link_runs(
    folders: Iterable[str], page: Path, scenes: SceneCache, video: bool, max_pages: int
) -> tuple[Links, str]:
    """Links from `page` to each run's report, or to its folder if it has none, and a sentence about them."""
    links, problems = {}, []
    for index, folder in enumerate(dict.fromkeys(folders)):
        own = Path(folder) / REPORT
        if index < max_pages and not (own.is_file() and (not video or has_video(own.read_bytes()))):
            try:
                written = write_run_report(Recording(folder), scenes, video)
                problems += [written["note"]] * (video and not written["video"])
            except AisleError as error:
                problems.append(f"{error}.")
        address = quote(os.fsencode(os.path.relpath(own.parent.resolve(), page.parent.resolve())))
        links[folder] = f"{address}/{REPORT if own.is_file() else ''}"
    pages = sum(link.endswith(REPORT) for link in links.values())
    return links, " ".join([f"{pages} of {len(links)} kept runs have a report of their own.", *problems[:1]])


def _replace(file: Path, content: bytes) -> None:
    """A full disk or Ctrl-C leaves the earlier report as it was."""
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
