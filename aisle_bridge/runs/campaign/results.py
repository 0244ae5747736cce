"""A campaign's results: counts with confidence intervals, and JUnit XML."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import Any
from xml.etree import ElementTree

from aisle_bridge.runs.campaign.worker import SUCCESS, Trial

_Z = NormalDist().inv_cdf(0.975)
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% score interval of a rate. Unlike the normal one, it has a width at 0% and at 100%."""
    centre = (count + _Z**2 / 2) / (total + _Z**2)
    reach = _Z * math.sqrt(count * (total - count) / total + _Z**2 / 4) / (total + _Z**2)
    return centre - reach if count else 0.0, centre + reach if count < total else 1.0


def tally(trials: Sequence[Trial]) -> list[dict[str, Any]]:
    """Successes first, then by frequency."""
    counts = Counter(trial.outcome for trial in trials)
    order = [SUCCESS, *(outcome for outcome, _ in counts.most_common() if outcome != SUCCESS)]
    return [
        {
            "outcome": outcome,
            "count": counts[outcome],
            "rate": counts[outcome] / len(trials),
            "interval": wilson(counts[outcome], len(trials)),
        }
        for outcome in order
    ]


def junit(name: str, trials: Sequence[Trial], recordings: Mapping[int, str]) -> bytes:
    """A failed verdict is a failure, and a run that did not finish is an error."""
    name = _NOT_XML.sub("?", name)
    errors = sum(bool(trial.error) for trial in trials)
    totals = {
        "tests": str(len(trials)),
        "failures": str(sum(trial.outcome != SUCCESS for trial in trials) - errors),
        "errors": str(errors),
        "time": f"{sum(trial.wall_s for trial in trials):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals, name=name)
    for trial in trials:
        case = ElementTree.SubElement(
            suite, "testcase", classname=name, name=f"seed {trial.seed}", time=f"{trial.wall_s:.3f}"
        )
        if trial.outcome != SUCCESS:
            problem = ElementTree.SubElement(case, "error" if trial.error else "failure", message=trial.outcome)
            lines = (trial.error, trial.seed in recordings and f"Recording: {recordings[trial.seed]}")
            problem.text = _NOT_XML.sub("?", "\n".join(line for line in lines if line))
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))
