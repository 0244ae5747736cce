"""The schema of a graph node that is unmodified ROS 2 software."""

from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from aisle_bridge.files import Config


class Stack(Config):
    """A command that starts ROS 2 nodes. They talk to the simulated robot through standard topics and actions."""

    command: str = Field(pattern=r"\S")
    """A shell command, such as `ros2 launch my_robot robot.launch.py`. It runs in the graph file's folder."""
    remap: dict[str, str | None] = Field(default_factory=dict)
    """Other names for the robot's topics and actions, such as `joint_commands: /arm/command`. `null` turns one off."""
    ready: str | None = None
    """A shell command that ends once the stack is up, for a stack that falls silent while it starts."""
    restart: bool = False
    """Start the command anew for each episode, so that no node keeps state from the last."""
    paced: bool = False
    """Run in real time without waiting for the stack, for software that loops on wall time. It never attests."""
    domain: int | None = Field(None, ge=0, le=232)
    """The ROS domain. By default `aisle` takes a free one on this host, and sim.launch.py stays in yours."""
    cmd_vel_timeout_s: PositiveFloat = 0.5
    """The base stops after this much simulated time without a `cmd_vel`."""
    result_wait_s: NonNegativeFloat = 0.06
    """Wall time to wait for a ros2_control controller to report a goal's result: over 1 / `action_monitor_rate`."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: Any) -> Any:
        return {"command": data} if isinstance(data, str) else data
