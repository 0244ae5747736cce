"""The robots' and objects' files that a scene is put together from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from aisle_bridge.sim.description.draws import Place
from aisle_bridge.sim.description.robot import Description
from aisle_bridge.sim.description.robot_schema import Attachment


@dataclass(frozen=True, kw_only=True)
class FilePart:
    owner: Place
    """The section of the robot or the object that it belongs to."""
    at: Place
    """The section that names its file."""
    description: Description
    """Under the names that its links and joints have in the scene."""
    attachment: Attachment | None = None
    carrier: str = ""
    """The link that an attachment is fixed to."""


def assembled(parts: Sequence[FilePart]) -> Description:
    """A robot with its attachments, as if it were one file. `kind` and `xml` stay those of the first part."""
    whole = parts[0].description
    for part in parts[1:]:
        added = part.description
        whole = replace(
            whole,
            parents={**whole.parents, **{link: parent or part.carrier for link, parent in added.parents.items()}},
            joints={**whole.joints, **added.joints},
            home={**whole.home, **added.home},
            motors=[*whole.motors, *added.motors],
            couplings=[*whole.couplings, *added.couplings],
        )
    return whole
