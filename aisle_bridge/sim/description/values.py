"""The kinds of value that a scene file's sections share. Metres, radians and seconds."""

from typing import Annotated

from pydantic import Field

Vector = tuple[float, float, float]
Share = Annotated[float, Field(ge=0, le=1)]
Color = tuple[Share, Share, Share]
Hz = Annotated[float, Field(ge=0.001)]

TOOL = "tool"
"""As a `mount`, it means the robot's `tool`."""
