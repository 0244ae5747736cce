"""The engines by name. Each is imported only when a scene asks for it."""

from importlib import import_module

from aisle_bridge.sim.description.schema import EngineName
from aisle_bridge.sim.engines.engine import Engine


def engine_class(name: EngineName) -> type[Engine]:
    found: type[Engine] = getattr(import_module(f"{__package__}.{name}.engine"), f"{name.capitalize()}Engine")
    return found
