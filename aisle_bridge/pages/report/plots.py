"""Line plots as SVG."""

from collections.abc import Mapping
from html import escape

from aisle_bridge.pages.report.series import Trace

WIDTH, HEIGHT = 1000, 200


def plot(title: str, traces: Mapping[str, Trace], end_s: float) -> str:
    """`traces` are keyed by their CSS class. Time runs from 0 to `end_s` in every plot."""
    values = [value for trace in traces.values() for _, value in trace]
    if not values:
        return ""
    low, high = min(values), max(values)
    # A joint that stands still must look still, and not like its rounding noise.
    span = max(high - low, 1e-3)
    top = (high + low + span) / 2
    lines = "".join(
        f'<polyline class="{kind}" points="'
        + " ".join(f"{at / (end_s or 1) * WIDTH:.1f},{(top - value) / span * HEIGHT:.1f}" for at, value in trace)
        + '"/>'
        for kind, trace in traces.items()
    )
    return (
        f"<figure><figcaption><b>{escape(title)}</b><span>{low:.4g} to {high:.4g}</span></figcaption>"
        f'<svg role="img" aria-label="{escape(title)}" viewBox="0 -8 {WIDTH} {HEIGHT + 16}" preserveAspectRatio="none">'
        f'{lines}<line class="now" y1="-8" y2="{HEIGHT + 8}"/></svg>'
        f"<footer><span>0</span><span>{end_s:g} s</span></footer></figure>"
    )
