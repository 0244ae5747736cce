"""Rates and their intervals, as text and as bars in a table."""

from collections.abc import Sequence

from aisle_bridge.pages.report.document import Html, Tone, tag


def bar(value: float, interval: Sequence[float] | None = None, tone: Tone | None = None) -> Html:
    """A bar up to a value between 0 and 1. With an interval, a band over that and a line at the value."""
    low, high = interval or (0, value)
    band = tag("rect", x=f"{low:.2%}", width=f"{high - low:.2%}", height="100%")
    line = bool(interval) and tag("line", x1=f"{value:.2%}", x2=f"{value:.2%}", y2="100%")
    return tag("svg", band, line, class_=f"bar {tone or ''}", aria_hidden="true")


def rate_cells(rate: float | None, interval: Sequence[float] | None, tone: Tone | None = None) -> tuple[object, ...]:
    """The cells under RATE_HEADS."""
    if rate is None:
        return "", "", ""
    return f"{rate:.1%}", "{:.1%} to {:.1%}".format(*interval) if interval else "none", bar(rate, interval, tone)


RATE_HEADS = ("Rate", "95% interval", "")
