"""The turn protocol as pure state machines: no ROS, no Genesis and no wall clock."""

from aisle_bridge.lockstep.messages import ALL_ENVS, Message
from aisle_bridge.lockstep.participant import Participant

__all__ = ["ALL_ENVS", "Message", "Participant"]
