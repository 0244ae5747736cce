"""The action codes of each release of the vendor's SDK.

Every command carries an action, and the one that means "none" is `DEFAULT`. The vendor inserts new actions before it,
so one release's idle action is a later one's dance. The robot's status does not tell its release.
"""

import re
from pathlib import Path

from aisle_bridge.errors import AisleError

_TEACHING = ("STARTTEACH", "SAVETEACH", "ENDTEACH", "PLAYTEACH")
_FIRST = ("WALK", "SWING", "SHAKE", "CHEER", "RUN", "START", "SWITCH", *_TEACHING)
UNVERSIONED = "pre-2.0.0"
ACTIONS: dict[str, tuple[str, ...]] = {
    UNVERSIONED: (*_FIRST, "DEFAULT"),
    "2.0.0": (*_FIRST, "TAIJI", "DEFAULT"),
    "3.0.0": (*_FIRST, "TAIJI", "DANCE", "CFDANCE", "DEFAULT"),
    "3.1.0": (*_FIRST, "TAIJI", "DANCE", "CFDANCE", "DEFAULT"),
}
"""An action's code is its index."""
EMULATED = "2.0.0"
"""What the emulator plays, and a link to loopback assumes, unless they are told another."""


def idle_action(release: str) -> int:
    return ACTIONS[release].index("DEFAULT")


def known_release(name: str) -> str:
    if name not in ACTIONS:
        # No nearest name is suggested: the nearest release may be the one that dances.
        raise AisleError(f"SDK release '{name}' is not known, nor its idle action. Known: {', '.join(ACTIONS)}.")
    return name


def choose_release(named: str | None, sdk_root: Path | None, loopback: bool) -> str:
    """The release that was named, or else that of the SDK in `sdk_root`. Only the emulator has a default."""
    header = sdk_root / "include/common.h" if sdk_root else None
    found = _read_release(header) if header and header.is_file() else None
    if named and found and known_release(named) != found:
        raise AisleError(f"--sdk-release says {named}, but {header} is of release {found}.")
    if release := named or found or (EMULATED if loopback else None):
        return known_release(release)
    raise AisleError(
        "The code of the robot's idle action depends on its SDK's release, and a wrong one can start a dance. Pass "
        f"--sdk-release ({', '.join(ACTIONS)}), or --sdk-root for an SDK that has include/common.h."
    )


def _read_release(header: Path) -> str:
    text = re.sub(r"//[^\n]*|/\*.*?\*/", "", header.read_text(errors="replace"), flags=re.DOTALL)
    version = re.search(r'#\s*define\s+SDK_VERSION\s+"([^"]*)"', text)
    release = known_release(version[1]) if version else UNVERSIONED
    listed = re.search(r"enum\s+class\s+ControlCmd\b[^{]*\{([^}]*)\}", text)
    if not listed or tuple(listed[1].replace(",", " ").split()) != ACTIONS[release]:
        raise AisleError(f"{header} does not list the actions of release {release}, so its idle action is not known.")
    return release
