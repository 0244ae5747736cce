"""The root of every error that is reported to a user as a sentence, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class AisleError(Exception):
    """A failure whose message names its cause. `code` is stable, for programs."""

    code = "ERROR"


def suggest(name: object, valid: Iterable[str]) -> str:
    """The tail of a message about an unknown name: the nearest valid one, or else all of them."""
    names = sorted(valid)
    if nearest := get_close_matches(str(name), names, n=1):
        return f"did you mean '{nearest[0]}'?"
    return f"choose from: {', '.join(names)}" if names else "none is defined"
