"""Where a run's files go."""

import tempfile
import time
from pathlib import Path

from aisle_bridge.errors import AisleError

DEFAULT_PARENT = Path("out")


def run_folder(wanted: Path | None, name: str) -> Path:
    """An empty folder: the one asked for, or a new one. No run writes over another's files."""
    if wanted is None:
        DEFAULT_PARENT.mkdir(exist_ok=True)
        made = tempfile.mkdtemp(prefix=time.strftime(f"{name.replace('%', '%%')}-%Y%m%d-%H%M%S-"), dir=DEFAULT_PARENT)
        return DEFAULT_PARENT / Path(made).name
    wanted.mkdir(parents=True, exist_ok=True)
    if any(wanted.iterdir()):
        raise AisleError(f"{wanted} is not empty, and a run never writes over files; name a new folder")
    return wanted
