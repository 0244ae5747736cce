"""What is assumed of the robot's wire protocol, and how the link process is reached."""

import os
import sys
from ipaddress import AddressValueError, IPv4Address
from pathlib import Path
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveInt

from aisle_bridge.errors import AisleError
from aisle_bridge.files import CONFIG_DIR, Config, FileError, YamlFile

BUILT_IN = CONFIG_DIR / "e1_link.yaml"
MAX_DOMAIN = 232
IMPORT_HINT = "Run tools/e1_link.sh, or pass --link-python."
_NOT_HERE = {
    "default_action": "the idle action follows from --sdk-release or --sdk-root",
    "healthy_motor_codes": "it belongs under `limits` in the profile",
    "max_tilt_deg": "it belongs under `limits` in the profile",
}
_SET_UP = Path(__file__).resolve().parents[3] / ".venv-e1/bin/python"

Topic = Annotated[str, Field(pattern=r"^[A-Za-z_/][A-Za-z0-9_/]*$", max_length=200)]
Code = Annotated[int, Field(ge=0, lt=1 << 16)]


class LinkConfig(Config):
    """config/e1_link.yaml describes each field and holds its default."""

    domain: int = Field(ge=0, le=MAX_DOMAIN)
    status_topic: Topic
    mode_topic: Topic
    command_topic: Topic | None
    status_reliable: bool
    command_deadline_ms: PositiveInt = Field(le=10**6)
    command_liveliness_ms: PositiveInt = Field(le=10**6)
    period_ms: float = Field(ge=1, le=10)
    handshake_pause_ms: NonNegativeInt = Field(le=10_000)
    walk_mode: Code
    run_mode: Code


def load_config(path: Path | None = None, domain: int | None = None) -> LinkConfig:
    """The built-in file, with the keys that `path` gives in place of its own."""
    if domain is not None and not 0 <= domain <= MAX_DOMAIN:
        raise AisleError(f"The DDS domain must be 0 to {MAX_DOMAIN}, not {domain}.")
    file = YamlFile(path or BUILT_IN)
    if path and isinstance(file.data, dict):
        if misplaced := [key for key in _NOT_HERE if key in file.data]:
            raise FileError(file.problem([key], "INVALID_VALUE", f"{key}: {_NOT_HERE[key]}") for key in misplaced)
        file.data = YamlFile(BUILT_IN).data | file.data
    config = file.parse(LinkConfig)
    return config if domain is None else config.model_copy(update={"domain": domain})


def robot_address(text: str | None) -> str:
    if not text:
        raise AisleError("The robot's address has no default. Pass --robot ADDRESS. The emulator's is 127.0.0.1.")
    try:
        address = IPv4Address(text.strip())
    except AddressValueError:
        raise AisleError(f"The robot's address must be an IPv4 address, not '{text}'.") from None
    if address.is_multicast or address.is_unspecified or address.is_reserved:
        raise AisleError(f"{address} is not the address of one robot.")
    return str(address)


def link_python(chosen: Path | None = None) -> str:
    """The interpreter that has `cyclonedds`, or the vendor's binding."""
    return str(chosen or os.environ.get("AISLE_LINK_PYTHON") or (_SET_UP if _SET_UP.exists() else sys.executable))


def policy_path(policy: Path | None, sdk_root: Path | None = None) -> str | None:
    """The walking policy: the one named, or else the SDK's if it has one."""
    if policy is None:
        return str(path.absolute()) if sdk_root and (path := sdk_root / "policy/policy_walk.onnx").is_file() else None
    if not policy.is_file():
        raise AisleError(f"There is no file {policy}. The walking policy is policy/policy_walk.onnx in the E1's SDK.")
    return str(policy.absolute())
