"""How a bridge is started: the same settings for the command line and the ROS node."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from pydantic import ValidationError

from aisle_bridge.errors import suggest
from aisle_bridge.intents.links.interface import LinkSetup, RobotLink
from aisle_bridge.intents.links.registry import find_link
from aisle_bridge.intents.profile import find_profile, load_profile
from aisle_bridge.intents.records import Mode
from aisle_bridge.intents.refusals import BridgeError, explain
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.state import default_state, lock_state_folder


@dataclass(frozen=True, kw_only=True)
class BridgeSettings:
    """Each field is the `aisle bridge serve` option of that name. `options` holds the link's own."""

    link: str = "mock"
    mode: Mode | None = None
    """None leaves it to the profile's `default_mode`."""
    state: Path = field(default_factory=default_state)
    profile: Path | None = None
    evidence: Path | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    def arguments(self) -> list[str]:
        """The options that start this bridge again from any folder."""
        profile = self.profile and find_profile(self.profile)
        common = {"link": self.link, "mode": self.mode, "state": self.state, "profile": profile}
        words = []
        for name, value in (common | {"evidence": self.evidence}).items():
            words += [f"--{name}", _as_argument(value)] if value else []
        for name, value in _link_options(find_link(self.link), self).model_dump(exclude_unset=True).items():
            words += ["--link-option", f"{name}={_as_argument(value)}"]
        return words


def gather_options(named: Mapping[str, Any], pairs: Iterable[str]) -> dict[str, Any]:
    """A link's options: those of `named` that were given, and each NAME=VALUE of `pairs`."""
    options = {name: value for name, value in named.items() if value not in (None, "")}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or name in options:
            raise BridgeError("bad-setting", f"--link-option takes NAME=VALUE, once for each name (got '{pair}').")
        options[name] = value
    return options


def open_bridge(settings: BridgeSettings) -> IntentBridge:
    """An inactive bridge."""
    link_class = find_link(settings.link)
    if settings.mode not in (None, *get_args(Mode)):
        raise BridgeError("bad-setting", f"Unknown mode '{settings.mode}'; {suggest(settings.mode, get_args(Mode))}")
    options = _link_options(link_class, settings)
    if not (chosen := settings.profile or link_class.default_profile):
        raise BridgeError("bad-setting", f"The {settings.link} link has no profile of its own. Pass --profile.")
    profile = load_profile(chosen)
    mode = settings.mode or profile.limits.default_mode
    with lock_state_folder(settings.state):  # opening a link can take control of the robot, so check this first
        link = link_class.open(profile, LinkSetup(mode, settings.state, options))
    link.name = settings.link
    return IntentBridge(link, settings.state, mode, evidence_folder=settings.evidence)


def _link_options(link_class: type[RobotLink], settings: BridgeSettings) -> RobotLink.Options:
    taken = link_class.Options.model_fields
    for name in settings.options:
        # Ignoring another link's option would let a mock answer the stops that were meant for a robot.
        if name not in taken:
            cause = f"The {settings.link} link takes no {name}. It takes: {', '.join(taken) or 'nothing'}."
            raise BridgeError("bad-setting", f"{cause} Is --link right?")
    try:
        return link_class.Options.model_validate(dict(settings.options))
    except ValidationError as error:
        raise BridgeError("bad-setting", f"The {settings.link} link's options: {explain(error)}") from error


def _as_argument(value: object) -> str:
    return str(value.absolute() if isinstance(value, Path) else value)
