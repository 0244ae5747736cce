"""Finds a link's class by its name: among the built-in links, then in the entry points of installed packages."""

from importlib.metadata import EntryPoint, entry_points

from aisle_bridge.errors import suggest
from aisle_bridge.files import CONFIG_DIR, YamlFile
from aisle_bridge.intents.links.interface import RobotLink
from aisle_bridge.intents.refusals import BridgeError

GROUP = "aisle_bridge.links"


def find_link(name: str) -> type[RobotLink]:
    """Imports that link only. No package can replace a built-in link."""
    built_in = YamlFile(CONFIG_DIR / "links.yaml").parse(dict[str, str])
    targets = {built_in[name]} if name in built_in else {each.value for each in entry_points(group=GROUP, name=name)}
    if not targets:
        names = {*built_in, *entry_points(group=GROUP).names}
        raise BridgeError("bad-setting", f"Unknown link '{name}'; {suggest(name, names)}")
    if len(targets) > 1:
        raise BridgeError("bad-setting", f"Several packages have a link '{name}': {', '.join(sorted(targets))}.")
    (target,) = targets
    try:
        found = EntryPoint(name, target, GROUP).load()
    except (ImportError, AttributeError) as error:
        if getattr(error, "name", None) == "rclpy":
            raise BridgeError("no-ros", f"The {name} link needs a sourced ROS 2 installation: {error}") from error
        raise BridgeError("link-start-failed", f"The {name} link ({target}) cannot be imported: {error}") from error
    if not (isinstance(found, type) and issubclass(found, RobotLink)):
        raise BridgeError("link-start-failed", f"The {name} link ({target}) is not a subclass of RobotLink.")
    return found
