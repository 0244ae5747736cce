"""Finds the kinds of sensor in this folder, so that a new kind is one new file."""

from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator

from aisle_bridge.errors import suggest
from aisle_bridge.sim.sensors.sensor import MountedSensor

for _module in iter_modules([str(Path(__file__).parent)]):
    import_module(f"{__package__}.{_module.name}")

KINDS: dict[str, type[MountedSensor]] = {
    kind.model_fields["type"].default: kind for kind in MountedSensor.__subclasses__()
}


def _by_type(data: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """pydantic's own union would put the type's name into each mistake's location, which the file does not have."""
    if not isinstance(data, dict):
        return validate(data)
    if not (kind := KINDS.get(name := str(data.get("type", "")))):
        raise ValueError(f"'{name}' is no type of sensor; {suggest(name, KINDS)}")
    return kind.model_validate(data)


if TYPE_CHECKING:
    AnySensor = MountedSensor
else:
    AnySensor = Annotated[Union[*KINDS.values()], Field(discriminator="type"), WrapValidator(_by_type)]
