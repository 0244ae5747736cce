"""Turns the scene's state into the messages that open a turn."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.lockstep.commands import TELEPORT, Reset
from aisle_bridge.lockstep.contract import RESET_DONE, World
from aisle_bridge.lockstep.digest import Digest
from aisle_bridge.lockstep.messages import ALL_ENVS, BRIDGE, Message, Picture, Stamp, Watermark, encode_meta
from aisle_bridge.lockstep.plan import Plan

_DONE = np.ones(1, np.uint32)
_DONE.setflags(write=False)


class Observer:
    """Publishes the ports that are due. It reads only those in use, so a camera that nobody watches is never drawn."""

    def __init__(self, plan: Plan, world: World, digest: Digest, first_frame: bool = True) -> None:
        contract, section = world.contract, plan.graph.bridge
        self._world, self._digest, self._outputs = world, digest, plan.outputs[BRIDGE]
        self._ports = {name: contract.ports[name] for name in self._outputs if name != RESET_DONE}
        self._meta = {name: encode_meta(dict(port.meta)) for name, port in self._ports.items()}
        self._slower = {name for name, port in self._ports.items() if not port.always_due(contract.dt_ns)}
        self._sees_poses = plan.graph.perception == "L0"
        self._envs, self._batched = range(contract.n_envs), section.batched
        self._camera_envs = self._envs if section.camera_envs is None else sorted(set(section.camera_envs))
        self._dropped = {port: [0] * contract.n_envs for port in contract.commands}
        self._drops_of = {name: port.drops_of for name, port in self._ports.items() if port.drops_of}
        self._dropped_meta: dict[tuple[str, int], str] = {}
        self._seq: dict[tuple[str, int], int] = {}
        self._published: dict[str, NDArray[Any]] = {}
        self._messages: list[Message] = []
        self._counts = dict.fromkeys(self._outputs, 0)
        self._first_frame, self._first_state = first_frame, contract.ports[contract.first_state]
        self._without_frame: set[int] = set()
        """The envs that have been reset, and have had no state since."""
        self.frames = {name: 0 for name, port in self._ports.items() if port.camera}

    def count_dropped(self, port: str, env: int, count: int) -> None:
        for each in self._envs if env == ALL_ENVS else (env,):
            self._dropped[port][each] += count
        self._dropped_meta.clear()

    def after_step(self, stamp: Stamp, step: int) -> Watermark:
        dt_ns, images = self._world.contract.dt_ns, []
        for name, port in self._ports.items():
            if name in self._slower and not port.due(step, dt_ns):
                continue
            if port.camera:
                images.append(name)
            else:
                self._emit_state(stamp, name, self._envs)
        if self._without_frame and self._first_state.due(step, dt_ns):
            # A policy's first action of an episode needs an image, so every camera comes with the first state.
            fresh, self._without_frame = self._without_frame, set()
            self._emit_pictures(stamp, {env: [*self.frames] if env in fresh else images for env in self._camera_envs})
        elif images:
            self._emit_pictures(stamp, dict.fromkeys(self._camera_envs, images))
        return self.close(stamp)

    def after_reset(
        self, stamp: Stamp, resets: Sequence[Reset], drawn: Mapping[int, Mapping[str, Any]], reset_ms: float
    ) -> Watermark:
        if self._first_frame and self.frames:
            self._without_frame.update(reset.env for reset in resets)
        self._dropped_meta.clear()
        for reset in resets:
            for counts in self._dropped.values():
                counts[reset.env] = 0
            if RESET_DONE in self._outputs:
                meta = {"request_id": reset.request_id, "seed": reset.seed, "mode": TELEPORT, "t_reset_ms": reset_ms}
                # Where objects lie is for the nodes to find out, unless the graph gives them `poses` anyway.
                own = drawn.get(reset.env, {}).items()
                if told := {name: value for name, value in own if self._sees_poses or name.startswith("cameras.")}:
                    meta["drawn"] = told
                self._emit(stamp, RESET_DONE, reset.env, _DONE, encode_meta(meta))
        for name, port in self._ports.items():
            if port.after_reset:
                self._emit_state(stamp, name, [reset.env for reset in resets])
        return self.close(stamp)

    def close(self, stamp: Stamp) -> Watermark:
        counts, self._counts = tuple(self._counts.values()), dict.fromkeys(self._outputs, 0)
        messages, self._messages = tuple(self._messages), []
        return Watermark(stamp, BRIDGE, self._outputs, counts, messages)

    def _emit_state(self, stamp: Stamp, name: str, envs: Sequence[int]) -> None:
        values = self._world.read(name)
        if self._batched and len(envs) < len(values):
            # The other envs' rows keep their last values, or one env's reset would change what another observes.
            fresh, values = values[envs], self._published[name].copy()
            values[envs] = fresh
            values.setflags(write=False)
        self._published[name] = values
        self._digest.add(name, ALL_ENVS, values)
        meta = self._meta[name]
        for env in (ALL_ENVS,) if self._batched else envs:
            if name in self._drops_of:
                meta = self._meta_with_drops(name, env)
            self._emit(stamp, name, env, values if self._batched else values[env], meta)

    def _emit_pictures(self, stamp: Stamp, ports_by_env: Mapping[int, Sequence[str]]) -> None:
        pictures = []
        for env, names in ports_by_env.items():
            if not names:
                continue
            drawing = self._world.draw(names, env)
            for name in names:
                pictures.append(Picture.of(stamp, name, self._next_seq(name, env), env, drawing, self._meta[name]))
                self.frames[name] += 1
        self._digest.add_pictures(pictures)
        self._messages += pictures

    def _meta_with_drops(self, name: str, env: int) -> str:
        if (name, env) not in self._dropped_meta:
            port, dropped = self._ports[name], self._dropped[self._drops_of[name]]
            self._dropped_meta[name, env] = encode_meta(
                {**port.meta, "dropped": dropped if self._batched else dropped[env]}
            )
        return self._dropped_meta[name, env]

    def _emit(self, stamp: Stamp, port: str, env: int, data: NDArray[Any], meta_json: str) -> None:
        # A named tuple's own constructor is written in Python, and takes twice as long.
        self._messages.append(tuple.__new__(Message, (stamp, port, self._next_seq(port, env), env, data, meta_json)))

    def _next_seq(self, port: str, env: int) -> int:
        seq = self._seq[port, env] = self._seq.get((port, env), 0) + 1
        self._counts[port] += 1
        return seq
