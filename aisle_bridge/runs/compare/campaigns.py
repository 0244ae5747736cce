"""`aisle compare`: pairs two campaigns by seed, and says whether the data can tell them apart."""

import shlex
from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

from aisle_bridge.errors import AisleError, one_line, suggest
from aisle_bridge.runs.campaign.jobs import SUCCESS
from aisle_bridge.runs.campaign.table import aligned, span
from aisle_bridge.runs.compare.paired_statistics import ALPHA, holm, mean_difference, rate_difference
from aisle_bridge.runs.recording.manifest import Setup, environment_changes

MAX_FLIPS_LISTED = 20

type Results = Mapping[str, Any]
type RunPair = tuple[Mapping[str, Any], Mapping[str, Any]]


def compare(
    a: Results, b: Results, lower_is_better: Collection[str] = (), higher_is_better: Collection[str] = ()
) -> dict[str, Any]:
    """`a` is the baseline. B regresses if it is worse in success, or in a metric whose good direction is given."""
    pairs = _pairs(a, b)
    shared = sorted(a["metrics"].keys() & b["metrics"].keys())
    for name in (*lower_is_better, *higher_is_better):
        if name not in shared:
            raise AisleError(f"the two campaigns share no metric '{name}'; {suggest(name, shared)}")
    signs = dict.fromkeys(lower_is_better, -1) | dict.fromkeys(higher_is_better, 1)
    single_runs = a["same_run"] and b["same_run"]
    samples = [(SUCCESS, 1, [(x["outcome"] == SUCCESS, y["outcome"] == SUCCESS) for x, y in pairs])]
    for name in shared:
        values = [
            (x["metrics"][name], y["metrics"][name]) for x, y in pairs if name in x["metrics"] and name in y["metrics"]
        ]
        samples += [(f"metrics.{name}" if name == SUCCESS else name, signs.get(name, 0), values)] if values else []
    measures = [_measure(name, values, single_runs) for name, _, values in samples]
    adjusted = [None] * len(measures) if single_runs else holm([measure["p"] for measure in measures])
    for measure, (_, sign, _), p in zip(measures, samples, adjusted, strict=True):
        different = bool(measure["difference"]) if p is None else p < ALPHA
        verdict = {1: "better", -1: "worse"}.get(sign if measure["difference"] > 0 else -sign)
        verdict = verdict or ("higher" if measure["difference"] > 0 else "lower")
        measure.update(p_adjusted=p, different=different, verdict=verdict if different else None)
    return {
        "a": a["out"],
        "b": b["out"],
        "pairs": len(pairs),
        "measures": measures,
        "different": any(measure["different"] for measure in measures),
        "regression": any(measure["verdict"] == "worse" for measure in measures),
        "conclusion": _conclusion(
            measures, len(pairs), all(x["digest"] and x["digest"] == y["digest"] for x, y in pairs)
        ),
        "flipped": _flipped(a, b, pairs),
        "notes": list(_notes(a, b, pairs, measures)),
    }


def describe_comparison(comparison: Results) -> str:
    rows = [("Measure", "Seeds", "A", "B", "B - A", "95% interval", "p", "B is")]
    for measure in comparison["measures"]:
        form, p = ".1%" if measure["name"] == SUCCESS else ".4g", measure["p_adjusted"]
        means = format(measure["a"], form), format(measure["b"], form), format(measure["difference"], f"+{form}")
        test = (
            span(measure["interval"], f"+{form}"),
            "" if p is None else f"{p:.2g}",
            measure["verdict"] or "not told apart",
        )
        rows.append((measure["name"], str(measure["pairs"]), *means, *test))
    lines = [f"A  {comparison['a']}", f"B  {comparison['b']}", "", *aligned(rows), ""]
    lines += [comparison["conclusion"], *comparison["notes"]]
    if flipped := comparison["flipped"]:
        flips = [
            (str(flip["seed"]), flip["a"], flip["b"], flip["command"] or "") for flip in flipped[:MAX_FLIPS_LISTED]
        ]
        lines += ["", *aligned([("Seed", "A", "B", "To see the failure"), *flips])]
        lines += [f"and {len(flipped) - len(flips)} more, which --json lists"] * (len(flipped) > len(flips))
    return "\n".join(map(one_line, lines))


def _pairs(a: Results, b: Results) -> list[RunPair]:
    for results in (a, b):
        if not results["judged"]:
            raise AisleError(f"the graph of {results['out']} has no verifier, so it has no verdicts to compare")
    theirs = {run["seed"]: run for run in b["runs"]}
    if not (pairs := [(run, theirs[run["seed"]]) for run in a["runs"] if run["seed"] in theirs]):
        raise AisleError(f"{a['out']} and {b['out']} have no seed in common; run both with the same --seeds")
    return pairs


def _measure(name: str, values: Sequence[tuple[float, float]], single_runs: bool) -> dict[str, Any]:
    a, b = ([float(pair[side]) for pair in values] for side in (0, 1))
    p, interval = (None, None) if single_runs else (rate_difference if name == SUCCESS else mean_difference)(a, b)
    means = {"a": fmean(a), "b": fmean(b), "difference": fmean(b) - fmean(a)}
    return {"name": name, "pairs": len(values), **means, "interval": interval and list(interval), "p": p}


def _conclusion(measures: Sequence[Results], pairs: int, same_digests: bool) -> str:
    if same_digests:
        return f"A and B gave the same runs, to the bit, on all {pairs} seeds."
    if found := [f"{measure['verdict']} in {measure['name']}" for measure in measures if measure["different"]]:
        rest = " The data cannot tell them apart in the rest." * (len(found) < len(measures))
        return f"B is {', and '.join(found)}.{rest}"
    return f"These {pairs} seeds cannot tell A and B apart. That does not show that they are equal: see the intervals."


def _flipped(a: Results, b: Results, pairs: Sequence[RunPair]) -> list[dict[str, Any]]:
    """The seeds that B lost come first."""
    flips = []
    for ours, theirs in pairs:
        if (ours["outcome"] == SUCCESS) != (theirs["outcome"] == SUCCESS):
            failed, results = (theirs, b) if ours["outcome"] == SUCCESS else (ours, a)
            rerun = results["command"] and f"{results['command']} --seed {failed['seed']}"
            flips.append(
                {"seed": ours["seed"], "a": ours["outcome"], "b": theirs["outcome"]}
                | {"recording_a": ours["recording"], "recording_b": theirs["recording"], "rerun": rerun}
                | {"command": f"aisle report {shlex.quote(failed['recording'])}" if failed["recording"] else rerun}
            )
    return sorted(flips, key=lambda flip: flip["b"] == SUCCESS)


def _notes(a: Results, b: Results, pairs: Sequence[RunPair], measures: Sequence[Results]) -> Iterator[str]:
    if a["same_run"] and b["same_run"]:
        yield "In each campaign every seed gave the same run. So this compares two single runs, with no test."
    for side, (label, results) in enumerate({"A": a, "B": b}.items()):
        if alone := results["seeds"] - len(pairs):
            yield f"{alone} seed(s) that only {label} has are left out."
        if errors := sum(bool(pair[side]["error"]) for pair in pairs):
            yield f"{errors} run(s) of {label} ended in an error, and count as failures."
        if results["repeatable"] is False:
            yield f"The runs of {label} do not repeat, so a seed that flipped may not flip again."
    if partial := [measure["name"] for measure in measures if measure["pairs"] < len(pairs)]:
        yield f"Some runs lack {', '.join(partial)}. A metric is compared on the seeds where both have it."
    if a["setup"] and b["setup"] and (changes := _changes_beside_controllers(Setup(**a["setup"]), Setup(**b["setup"]))):
        yield f"More than the controllers differs between them: {', '.join(changes)}."


def _changes_beside_controllers(a: Setup, b: Setup) -> list[str]:
    def plainly(part: str) -> str:
        kind, _, name = part.partition("/")
        names = {"assets": "the scene's files", "scene": "the scene", "nodes": f"the code of {name.replace('.py', '')}"}
        return names.get(kind, part)

    parts = [plainly(part) for part in environment_changes(a.environment, b.environment) if part != "graph"]
    return [*dict.fromkeys(parts), *a.version_changes(b)]
