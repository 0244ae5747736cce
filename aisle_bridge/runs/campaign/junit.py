"""Campaigns' results as JUnit XML, which CI systems display."""

import re
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree import ElementTree

from aisle_bridge.runs.campaign.jobs import FINISHED, SUCCESS

_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_Element = ElementTree.SubElement


def junit(campaigns: Mapping[str, Mapping[str, Any]]) -> bytes:
    """A suite for each campaign, and a case for each seed, with its metrics as properties."""
    root = ElementTree.Element("testsuites", _totals([case for each in campaigns.values() for case in _cases(each)]))
    for name, results in campaigns.items():
        cases, name = _cases(results), _clean(name)
        suite = _Element(root, "testsuite", _totals(cases), name=name)
        for case in cases:
            element = _Element(suite, "testcase", classname=name, name=case["name"], time=f"{case['wall_s']:.3f}")
            if case["metrics"]:
                properties = _Element(element, "properties")
                for metric, value in case["metrics"].items():
                    _Element(properties, "property", name=_clean(metric), value=repr(value))
            if case["kind"]:
                _Element(element, case["kind"], message=_clean(case["message"])).text = _clean(case["text"])
    ElementTree.indent(root)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _cases(results: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A failed verdict is a failure, a fault is an error, and a run that nothing judged is skipped."""
    cases = []
    for run in results["runs"]:
        kind = "error" if run["error"] else {SUCCESS: None, FINISHED: "skipped"}.get(run["outcome"], "failure")
        message = "finished, not judged" if kind == "skipped" else run["outcome"]
        text = "\n".join(filter(None, (run["error"], run["recording"] and f"Recording: {run['recording']}")))
        cases.append(run | {"name": f"seed {run['seed']}", "kind": kind, "message": message, "text": text})
    if results["repeatable"] is False:
        problem = {"kind": "error", "message": "seeds do not repeat", "text": "\n".join(results["notes"])}
        cases.append({"name": "recheck", "wall_s": 0.0, "metrics": {}} | problem)
    return cases


def _totals(cases: Sequence[Mapping[str, Any]]) -> dict[str, str]:
    kinds = {"failures": "failure", "errors": "error", "skipped": "skipped"}
    counts = {key: str(sum(case["kind"] == kind for case in cases)) for key, kind in kinds.items()}
    return {"tests": str(len(cases)), **counts, "time": f"{sum(case['wall_s'] for case in cases):.3f}"}


def _clean(text: str) -> str:
    return _NOT_XML.sub("?", text)
