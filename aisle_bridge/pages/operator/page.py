"""Puts the page together as one document, with the headers that confine it."""

import hashlib
from base64 import b64encode
from pathlib import Path


def operator_page() -> tuple[str, dict[str, str]]:
    """The HTML, and headers under which only its own script runs, reaches only the bridge, and is never framed."""
    html, style, *scripts = (
        Path(__file__).with_name(name).read_text() for name in ("page.html", "page.css", "path.js", "page.js")
    )
    script = "\n".join(scripts)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; connect-src 'self'; img-src data:; "
        "frame-ancestors 'none'; form-action 'none'; base-uri 'none'"
    )
    headers = {
        "content-security-policy": policy,
        "x-frame-options": "DENY",
        "x-content-type-options": "nosniff",
        "cache-control": "no-store",
    }
    return html.replace("/* style */", style).replace("/* script */", script), headers


def _hash(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
