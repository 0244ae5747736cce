"""The root of every error that is reported to a user as a sentence, and helpers for writing such sentences."""

import re
from collections.abc import Iterable
from difflib import get_close_matches

_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class AisleError(Exception):
    """A failure whose message names its cause. `code` is stable, for programs."""

    code = "ERROR"


def suggest(name: object, valid: Iterable[str]) -> str:
    """The tail of a message about an unknown name: the nearest valid one, or else all of them."""
    names = sorted(valid)
    if nearest := get_close_matches(str(name), names, n=1):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {', '.join(names)}" if names else "none is defined"


def encodable(text: str) -> str:
    """The text with each lone surrogate written as an escape, since UTF-8 cannot store one."""
    return text.encode(errors="backslashreplace").decode()


def one_line(text: str) -> str:
    """A user's text with line breaks and control characters written as escapes, so that it stays on its line."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)
