"""How a bridge is started: the same settings for the command line and the ROS node."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import get_args

from aisle_bridge.e1.links.link import BACKENDS, E1Link
from aisle_bridge.errors import suggest
from aisle_bridge.intents.links.interface import Link
from aisle_bridge.intents.links.mock import MockLink, load_script
from aisle_bridge.intents.links.snapshot import SnapshotLink
from aisle_bridge.intents.profile import DEFAULT_PROFILE, Profile, load_profile
from aisle_bridge.intents.records import Mode
from aisle_bridge.intents.refusals import BridgeError
from aisle_bridge.intents.service import IntentBridge
from aisle_bridge.intents.state import default_state, owning


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Each field is the `aisle bridge serve` option of that name."""

    link: str = "mock"
    mode: Mode = "read-only"
    state: Path = field(default_factory=default_state)
    profile: Path = DEFAULT_PROFILE
    evidence: Path | None = None
    mock_script: Path | None = None
    snapshot: Path | None = None
    outbox: Path | None = None
    robot: str | None = None
    domain: int | None = None
    link_config: Path | None = None
    link_python: Path | None = None
    sdk_root: Path | None = None
    policy: Path | None = None

    def arguments(self) -> list[str]:
        """The options that start this bridge again from any folder."""
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return [
            part
            for name, value in values
            if value is not None
            for part in (f"--{name.replace('_', '-')}", str(value.absolute() if isinstance(value, Path) else value))
        ]


type LinkFactory = Callable[[Profile, Settings], Link]


def _mock(profile: Profile, settings: Settings) -> Link:
    return MockLink(profile, load_script(settings.mock_script))


def _snapshot(profile: Profile, settings: Settings) -> Link:
    if settings.snapshot is None:
        raise BridgeError("bad-setting", "The snapshot link needs the path of the snapshot file (--snapshot).")
    return SnapshotLink(profile, settings.snapshot, settings.outbox)


LINKS: dict[str, LinkFactory] = {"mock": _mock, "snapshot": _snapshot} | dict.fromkeys(BACKENDS, E1Link)
# Ignoring another link's setting would let a mock answer the stops that were meant for a robot.
_TAKEN_BY: dict[str, tuple[str, ...]] = {
    "mock_script": ("mock",),
    **dict.fromkeys(("snapshot", "outbox"), ("snapshot",)),
    **dict.fromkeys(("robot", "domain", "link_python"), ("dds", "sdk")),
    **dict.fromkeys(("link_config", "sdk_root", "policy"), BACKENDS),
}


def open_bridge(settings: Settings, more_links: Mapping[str, LinkFactory] | None = None) -> IntentBridge:
    """An inactive bridge. `more_links` are those that this package may not import, such as `ros2`."""
    links = {**LINKS, **(more_links or {})}
    for name, value, valid in (("link", settings.link, links), ("mode", settings.mode, get_args(Mode))):
        if value not in valid:
            raise BridgeError("bad-setting", f"Unknown {name} '{value}'; {suggest(value, valid)}")
    for name, takers in _TAKEN_BY.items():
        if getattr(settings, name) is not None and settings.link not in takers:
            cause = f"The {settings.link} link takes no {name}, which is for the link {' or '.join(takers)}."
            raise BridgeError("bad-setting", cause)
    profile = load_profile(settings.profile)
    with owning(settings.state):  # opening a link can take control of the robot, so the folder must be free first
        link = links[settings.link](profile, settings)
    return IntentBridge(link, settings.state, settings.mode, evidence_folder=settings.evidence)
