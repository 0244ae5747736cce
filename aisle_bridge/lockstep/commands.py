"""Checks the commands, resets and verdicts that nodes send to the bridge, before any of them reaches the scene."""

from collections.abc import Sequence
from math import isnan, nan
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from aisle_bridge.lockstep.contract import EPISODE_RESULT, RESET, CommandPort, Contract
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.messages import ALL_ENVS, Message
from aisle_bridge.lockstep.outcomes import EpisodeResult

TELEPORT, BEHAVIORAL = 0, 1
_FLOAT32 = np.dtype(np.float32)
_FLOAT32_MAX = float(np.finfo(np.float32).max)


class MotionCommand(NamedTuple):
    """The last command of a turn on one port, for one env or for all. `dropped` counts those that it replaced."""

    port: str
    env: int
    values: NDArray[np.float32]
    dropped: int


class Reset(NamedTuple):
    env: int
    seed: int
    request_id: str


class TurnCommands(NamedTuple):
    """All that nodes sent to the bridge in one turn, checked and in the order in which it is applied."""

    motions: list[MotionCommand]
    resets: list[Reset]
    results: list[EpisodeResult]


def command_values(spec: CommandPort, data: NDArray[Any], rows: int | None = None) -> NDArray[np.float32]:
    """A command as float32, with a leading axis of `rows` if it is batched. Raises ValueError."""
    shape = (spec.size,) if rows is None else (rows, spec.size)
    if data.shape != shape:
        if data.ndim > 1 or data.size != spec.size * (rows or 1):
            raise ValueError(f"it takes {' x '.join(map(str, shape))} value(s), and got shape {data.shape}")
        data = data.reshape(shape)
    if rows is None:  # For a few numbers, Python is quicker than numpy. Its max can miss a NaN, but a sum cannot.
        values = data.tolist()
        low, high = min(values), nan if isnan(sum(values)) else max(values)
    else:
        low, high = data.item(data.argmin()), data.item(data.argmax())  # quicker than min and max; both find NaN
    if not -_FLOAT32_MAX <= low <= high <= _FLOAT32_MAX:
        raise ValueError("it holds NaN or infinity")
    if low < spec.low or high > spec.high:
        raise ValueError(f"{low if low < spec.low else high:g} is outside [{spec.low:g}, {spec.high:g}]")
    return data if data.dtype is _FLOAT32 else data.astype(np.float32)


def reset_request(message: Message) -> tuple[int, int]:
    """The seed and mode that a reset message asks for. Raises ValueError."""
    data = message.data
    if data.shape != (2,) or data.dtype.kind not in "iu" or not 0 <= int(data[0]) < 2**32:
        raise ValueError(f"it takes two integers, a seed from 0 to 2^32 - 1 and a mode, and got {data}")
    if data[1] not in (TELEPORT, BEHAVIORAL):
        raise ValueError(f"mode {data[1]} is neither 0 (teleport) nor 1 (behavioral)")
    return int(data[0]), int(data[1])


def read_commands(contract: Contract, inputs: Sequence[tuple[str, str, Sequence[Message]]]) -> TurnCommands:
    """Checks the (input, sender, messages by `seq`) of one turn, given in the contract's order. Raises Fault."""
    commands = TurnCommands([], [], [])
    for port, sender, messages in inputs:
        try:
            if port == RESET:
                code = Code.BAD_RESET
                commands.resets.extend(_resets(contract, sender, messages))
            elif port == EPISODE_RESULT:
                code = Code.BAD_RESULT
                commands.results.extend(_result(contract, sender, message) for message in messages)
            else:
                code = Code.BAD_COMMAND
                commands.motions.extend(_winners(contract, port, sender, messages))
        except ValueError as error:
            raise Fault(code, sender, messages[0].port, messages[0].stamp.turn, str(error)) from None
    return commands


def _env(contract: Contract, sender: str, message: Message, lowest: int = 0) -> int:
    env = message.env_id
    if env is None and contract.n_envs == 1:
        return 0
    if env is None or not lowest <= env < contract.n_envs:
        cause = f"env_id is {'missing' if env is None else env}, and the scene has envs 0 to {contract.n_envs - 1}"
        raise Fault(Code.BAD_ENV, sender, message.port, message.stamp.turn, cause)
    return env


def _winners(contract: Contract, port: str, sender: str, messages: Sequence[Message]) -> list[MotionCommand]:
    winners: dict[int, MotionCommand] = {}
    for message in messages:
        env = _env(contract, sender, message, ALL_ENVS)
        values = command_values(contract.commands[port], message.data, contract.n_envs if env == ALL_ENVS else None)
        if env in winners and message.env_id != messages[0].env_id and contract.n_envs == 1:
            raise ValueError("messages with and without an env_id cannot be ordered by seq in one turn")
        winners[env] = MotionCommand(port, env, values, winners[env].dropped + 1 if env in winners else 0)
    if len(winners) > 1 and ALL_ENVS in winners:
        raise ValueError("batched and single-env messages cannot be ordered by seq in one turn")
    return [winners[env] for env in sorted(winners)] if len(winners) > 1 else [*winners.values()]


def _resets(contract: Contract, sender: str, messages: Sequence[Message]) -> list[Reset]:
    resets: dict[int, Reset] = {}
    for message in messages:
        env, (seed, mode) = _env(contract, sender, message), reset_request(message)
        request_id = message.meta.get("request_id")
        if mode != TELEPORT:
            raise ValueError("the bridge only teleports; a behavioral reset is the work of a reset service")
        if not request_id or not isinstance(request_id, str):
            raise ValueError("it has no request_id")
        if env in resets:
            raise ValueError(f"env {env} is reset twice in one turn")
        resets[env] = Reset(env, seed, request_id)
    return [resets[env] for env in sorted(resets)]


def _result(contract: Contract, sender: str, message: Message) -> EpisodeResult:
    env = _env(contract, sender, message)
    try:
        return EpisodeResult.model_validate(message.meta | {"env_id": env})
    except ValidationError as error:
        causes = (": ".join([*map(str, found["loc"]), found["msg"]]) for found in error.errors())
        raise ValueError("; ".join(causes)) from None
