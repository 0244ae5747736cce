"""The report of a campaign or a sweep, and that of a comparison of two campaigns."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from aisle_bridge.pages.report.document import (
    Html,
    Json,
    Tone,
    banner,
    document,
    facts,
    format_number,
    note,
    row,
    section,
    table,
    tag,
)
from aisle_bridge.pages.report.rates import bar
from aisle_bridge.pages.report.variants import (
    MAX_ROWS,
    Links,
    Variant,
    draws,
    kept_runs,
    metrics,
    outcomes,
    run_link,
    succeeded,
    success_by_value,
)
from aisle_bridge.runs.campaign.jobs import SUCCESS


def campaign_page(name: str, variants: Sequence[Variant], links: Links) -> bytes:
    """Of more than one variant, it is a sweep's."""
    return _page(f"Campaign {name}", _outcome(variants), [_swept(variants)], variants, links)


def comparison_page(a: Variant, b: Variant, comparison: Json, links: Links) -> bytes:
    """`comparison` is what `compare` returns."""
    is_better = any(measure["verdict"] == "better" for measure in comparison["measures"])
    tone: Tone = "bad" if comparison["regression"] else "good" if is_better else "neutral"
    outcome = banner(tone, comparison["conclusion"], *(tag("div", text) for text in comparison["notes"]))
    own = [_differences(comparison["measures"]), _flipped(comparison["flipped"], links)]
    return _page(f"{b.name} against {a.name}", outcome, own, [a, b], links)


def _page(title: str, outcome: Html, own: Sequence[Html | None], variants: Sequence[Variant], links: Links) -> bytes:
    charts: list[Json] = []
    shared = outcomes(variants), metrics(variants, charts), draws(variants, charts), kept_runs(variants, links)
    commands = {each.name: tag("code", f"{text} --seed N") for each in variants if (text := each.results["command"])}
    again = bool(commands) and section("To run a seed again", facts(commands))
    body = tag("div", outcome, *own, *shared, again, class_="summary")
    return document(title, [body], "campaign.js", {"charts": charts})


def _outcome(variants: Sequence[Variant]) -> Html:
    runs = [run for variant in variants for run in variant.runs]
    judged = any(variant.results["judged"] for variant in variants)
    errors, successes = sum(bool(run["error"]) for run in runs), sum(map(succeeded, runs))
    unrepeatable = any(variant.results["repeatable"] is False for variant in variants)
    tone: Tone = (
        "bad"
        if errors or unrepeatable or (judged and successes < len(runs))
        else "good"
        if judged and runs
        else "neutral"
    )
    return banner(
        tone,
        f"{successes} of {len(runs)} runs succeeded." if judged else f"{len(runs) - errors} runs finished, not judged.",
        len(variants) > 1 and f"That is over the {len(variants)} campaigns of a sweep. ",
        bool(errors) and f"{errors} ended in an error. ",
        *_notes(variants),
    )


def _notes(variants: Sequence[Variant]) -> Iterator[Html]:
    holders: defaultdict[str, list[str]] = defaultdict(list)
    for variant in variants:
        for text in variant.results["notes"]:
            holders[text].append(variant.name)
    for text, names in holders.items():
        yield tag("div", len(names) < len(variants) and f"{', '.join(names)}: ", text)


def _swept(variants: Sequence[Variant]) -> Html | None:
    pairs: defaultdict[str, list[tuple[Any, bool]]] = defaultdict(list)
    for variant in variants:
        for setting in variant.results["settings"] if variant.results["judged"] else ():
            name, _, value = setting.partition("=")
            # Runs that are all the same are one piece of evidence.
            pairs[name] += [
                (value, succeeded(run)) for run in variant.runs[: 1 if variant.results["same_run"] else None]
            ]
    if not (swept := {name: own for name, own in pairs.items() if len({value for value, _ in own}) > 1}):
        return None
    return section(
        "Success against each swept parameter",
        len(swept) > 1
        and note("Each row pools the other parameters' values. They share seeds, so its interval is too narrow."),
        *(success_by_value(name, {"": own}) for name, own in swept.items()),
    )


def _differences(measures: Sequence[Json]) -> Html:
    def measure_row(measure: Json) -> Html:
        def text(value: float | None) -> str:
            return f"{value:.1%}" if measure["name"] == SUCCESS and value is not None else format_number(value)

        difference, interval = measure["difference"], measure["interval"]
        reach = 2.2 * max(map(abs, (difference, *(interval or ())))) or 1
        band = bar(0.5, [0.5 + end / reach for end in interval]) if interval else ""
        verdict = tag("b", measure["verdict"]) if measure["different"] else "not told apart"
        cells = text(measure["a"]), text(measure["b"]), text(difference), " to ".join(map(text, interval or ()))
        return row(
            measure["name"],
            verdict,
            *cells,
            band,
            "" if (p := measure["p_adjusted"]) is None else f"{p:.2g}",
            measure["pairs"],
        )

    heads = ("Measure", "B is", "A", "B", "B \N{MINUS SIGN} A", "95% interval", "", "p", "Seeds")
    return section(
        "Differences",
        table("differences", heads, map(measure_row, measures)),
        note(
            "The runs are paired by seed. Each bar is the interval, and its line is at zero. "
            "p allows for the number of measures."
        ),
    )


def _flipped(flipped: Sequence[Json], links: Links) -> Html | None:
    rows = (
        row(
            flip["seed"],
            run_link(flip["a"], flip["recording_a"], links),
            run_link(flip["b"], flip["recording_b"], links),
            tag("code", flip["command"] or ""),
            class_="good" if flip["b"] == SUCCESS else "bad",
        )
        for flip in flipped[:MAX_ROWS]
    )
    cut = len(flipped) > MAX_ROWS and note(f"The first {MAX_ROWS} of {len(flipped)}.")
    return (
        section("Seeds that flipped", table("flipped", ("Seed", "A", "B", "To see it"), rows), cut) if flipped else None
    )
