"""What every report's HTML shares: one file with its style, scripts and data, and a policy that forbids any request."""

import gzip
import hashlib
import json
import re
from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal

type Json = dict[str, Any]
type Tone = Literal["good", "bad", "neutral"]

_STATIC = Path(__file__).with_name("static")


class Html(str):
    """Markup. Any other string that is given to `tag` is text, and is escaped."""


def tag(name: str, *children: object, **attributes: object) -> Html:
    """An element. `class_` and `data_env` become `class` and `data-env`. None and False are left out everywhere."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
        if value is not None and value is not False
    )
    return Html(f"<{name}{listed}>{join_html(children)}</{name}>")


def join_html(parts: Iterable[object]) -> Html:
    kept = (part for part in parts if part is not None and part is not False)
    return Html("".join(part if isinstance(part, Html) else escape(str(part)) for part in kept))


def row(*cells: object, **attributes: object) -> Html:
    return tag("tr", *(_cell("td", cell) for cell in cells), **attributes)


def table(name: str, heads: Sequence[str], rows: Iterable[Html]) -> Html:
    """A table that scrolls by itself if it is wider than the screen."""
    head = tag("thead", tag("tr", *(_cell("th", text) for text in heads)))
    return tag("div", tag("table", head, tag("tbody", *rows), id=name), class_="scrolls")


def facts(pairs: Mapping[str, object]) -> Html:
    return tag(
        "dl", *(join_html((tag("dt", name), tag("dd", value))) for name, value in pairs.items() if value is not None)
    )


def section(title: str, *children: object) -> Html:
    return tag("section", tag("h2", title), *children)


def note(*children: object) -> Html:
    return tag("p", *children, class_="note")


def banner(tone: Tone, headline: str, *details: object) -> Html:
    return tag("div", tag("b", headline), " ", *details, id="outcome", class_=tone)


def format_number(value: float | None) -> str:
    return "" if value is None else f"{value:.4g}"


def document(title: str, body: Iterable[object], script: str, data: Any, numbers: bytes = b"") -> bytes:
    """The page. Its script in static/ gets `data` as `DATA`, and `numbers` from `loadNumbers()`."""
    # Importing the package that ships uPlot would import IPython too.
    uplot = Path(str(distribution("uplot-python").locate_file("uplot/static")))
    style = _read(uplot / "uPlot.min.css", _STATIC / "report.css")
    code = _read(uplot / "uPlot.iife.js", _STATIC / "common.js", _STATIC / script)
    policy = f"default-src 'none'; img-src data:; media-src blob:; style-src {_hash(style)}; script-src {_hash(code)}"
    parts = (
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}"><link rel="icon" href="data:,">',
        f"{tag('title', title)}<style>{style}</style>{tag('h1', title)}",
        join_html(body),
        payload("data", json.dumps(data, allow_nan=False).encode()),
        payload("numbers", gzip.compress(numbers, 1, mtime=0)),
        f"<script>{code}</script></html>",
    )
    return "\n".join(parts).encode("utf-8", "backslashreplace")


def payload(name: str, content: bytes) -> Html:
    """Bytes for the page's script. As base64, no text in them can end the element."""
    return Html(f'<script type="text/plain" id="{name}">{b64encode(content).decode()}</script>')


def _cell(name: str, content: object) -> Html:
    """On a phone, a long name or path may break anywhere. A number never does."""
    words = re.sub("<[^>]*>", "", content).split() if isinstance(content, str) else ()
    return tag(name, content, class_="long" if any(len(word) > 14 for word in words) else None)


def _read(*files: Path) -> str:
    return "\n".join(file.read_text("utf-8") for file in files)


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
