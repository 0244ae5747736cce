"""One epoch of a graph in the bridge's process: it routes each turn between the barrier and the nodes here."""

import json
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any, Self

from aisle_bridge.lockstep.bridge import LockstepBridge
from aisle_bridge.lockstep.endpoint import NodeEndpoint
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.messages import BRIDGE, Message, Watermark
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.recording.writer import Recorder
from aisle_bridge.runs.runtime.hosting import Host, TurnWorker
from aisle_bridge.runs.runtime.jitter import Jitter
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.taps import Tap
from aisle_bridge.runs.runtime.watchdog import HandlerTimeout, interrupting

_last_epoch = 0


def new_epoch() -> int:
    """Unix milliseconds, so that it also rises from one process to the next."""
    global _last_epoch
    _last_epoch = max(_last_epoch + 1, time.time_ns() // 10**6)
    return _last_epoch


class Session:
    """Add its nodes, `start` it, and `commit` whenever it is `complete`. Any of these can raise a Fault."""

    def __init__(self, loaded: LoadedGraph, settings: RunSettings, jitter: int | None = None) -> None:
        self.loaded, self.settings, self.plan = loaded, settings, loaded.project.plan
        self.epoch = new_epoch()
        self.bridge = LockstepBridge(self.plan, loaded.scene, self.epoch, time.perf_counter)
        self.finished = False
        self.work_ns: Counter[str] = Counter()
        """Wall time that each participant has spent in its turns."""
        self._barrier = self.bridge.barrier
        self._jitter = None if jitter is None else Jitter(jitter)
        self._workers: dict[str, list[TurnWorker]] = {}
        self._outlets: dict[str, list[Callable[[Watermark], None]]] = {}
        self._pending: deque[tuple[TurnWorker | None, str, Watermark | Message]] = deque()
        self._began = self._opened = self._ended = 0.0
        self._in_handler = False
        self._stack = ExitStack()
        self._jitter_seed = jitter
        self._recorder: Recorder | None = None
        self._fault: Fault | None = None

    def __enter__(self) -> Self:
        if self.settings.out:
            self._recorder = Recorder(self.loaded, self.settings, self.epoch, self._jitter_seed)
            self._stack.callback(self._recorder.close)
            self._stack.push(self._finish_recording)
        self._stack.enter_context(interrupting(self._overdue_handler))
        return self

    def __exit__(self, *exception: Any) -> None:
        self._stack.__exit__(*exception)

    def endpoint(self, name: str) -> NodeEndpoint:
        return NodeEndpoint(self.plan, name, self.epoch)

    def host(self, names: Iterable[str]) -> None:
        """Starts these nodes' classes in this process."""
        project, info = self.loaded.project, self.loaded.info
        for name in names:
            if name in self.plan.taps:
                tap = Tap(project, name, info, self.settings)
                self._stack.callback(tap.stop)
                self.forward({wire.node for wire in self.plan.wires[name]}, tap.offer)
            else:
                host = Host(project, self.endpoint(name), info, self.settings)
                self._stack.callback(host.stop)
                self.add(host)

    def add(self, worker: TurnWorker) -> None:
        for sender in sorted(self.plan.senders(worker.endpoint.name)):
            self._workers.setdefault(sender, []).append(worker)

    def forward(self, senders: Iterable[str], outlet: Callable[[Watermark], None]) -> None:
        """Passes on each watermark of these nodes, before any node here works on it."""
        for sender in senders:
            self._outlets.setdefault(sender, []).append(outlet)

    def start(self) -> None:
        self._began = time.monotonic()
        self._open(self.bridge.start())

    def post(self, mark: Watermark) -> None:
        """Takes the watermark of a node that closed its turn elsewhere or late, and runs all that it releases."""
        self._route(mark)
        self._settle()

    @property
    def complete(self) -> bool:
        return self._barrier.inbox.ready

    def commit(self) -> None:
        """Steps or resets, opens the next turn and runs the nodes here as far as they can go."""
        if mark := self.bridge.commit():
            self._open(mark)
        else:
            self.finished = True

    def catch_up(self) -> None:
        """Does now what a later commit would have to, for when the turn is waiting anyway."""
        if self._recorder:
            self._recorder.catch_up(1)

    def watch(self) -> None:
        """Raises the watchdog's fault if the open turn is overdue."""
        self._barrier.watch(time.monotonic() - self._opened)

    def restart_watchdog(self) -> None:
        """For when the turn has been waiting for a reason that no budget covers."""
        self._opened = time.monotonic()

    def summary(self, fault: Fault | None = None) -> dict[str, Any]:
        """The run so far, as the commands report it. A fault given inside the `with` block ends up in the recording."""
        self._fault = fault or self._fault
        bridge, info = self.bridge, json.loads(self.loaded.info)
        results = [result for result in bridge.results if result.verifier == "oracle"]
        summary = {
            "ok": fault is None,
            "attesting": info["attesting"],
            "digest": bridge.digest.hex(),
            "env_hash": info["env_hash"],
            "turns": bridge.stamp.turn + 1,
            "sim_s": bridge.stamp.sim_time_ns / 1e9,
            "wall_s": self._ended - self._began,
            "frames": dict(bridge.observer.frames),
            "episodes": max(bridge.resets, len(results)),
            "successes": sum(result.status == "success" for result in results),
            "results": [result.model_dump() for result in results],
            "out": self.settings.out and str(self.settings.out),
        }
        if fault:
            summary["error"] = fault.describe()
        return summary

    def _finish_recording(self, _: object, error: BaseException | None, __: object) -> None:
        assert self._recorder
        if cause := error if isinstance(error, Exception) else self._fault:
            text = str(cause) if isinstance(cause, Fault) else f"{type(cause).__name__}: {cause}"
            self._recorder.finish("failed", text, self.summary())
        else:
            self._recorder.finish("finished" if self.finished else "interrupted", None, self.summary())

    def _open(self, mark: Watermark) -> None:
        if self._recorder:
            self._recorder.add(self._barrier.inbox.current)
        self._opened = self._ended = time.monotonic()
        self.post(mark)

    def _route(self, mark: Watermark) -> None:
        sender, jitter = mark.sender, self._jitter
        listeners: list[TurnWorker | None] = [*self._workers.get(sender, ())]
        if sender != BRIDGE:
            self.work_ns[sender] += mark.work_ns
            if jitter:
                listeners.append(None)
            else:
                self._barrier.accept(mark)
        for outlet in self._outlets.get(sender, ()):
            outlet(mark)
        for worker in listeners:
            if jitter:
                inbox = worker.endpoint.inbox if worker else self._barrier.inbox
                self._pending.extend((worker, sender, item) for item in jitter.scatter(mark, inbox))
            else:
                self._pending.append((worker, sender, mark))

    def _settle(self) -> None:
        pending, jitter = self._pending, self._jitter
        # Under jitter, episodic deliveries that are still pending when the turn is complete spill into the next.
        while pending and not (jitter and self.complete):
            worker, sender, item = jitter.pick(pending) if jitter else pending.popleft()
            inbox = worker.endpoint.inbox if worker else self._barrier
            if isinstance(item, Watermark):
                inbox.accept(item)
            else:
                inbox.deliver(sender, item)
            if worker and worker.endpoint.inbox.ready and (mark := self._work(worker)):
                self._route(mark)

    def _work(self, worker: TurnWorker) -> Watermark | None:
        try:
            self._in_handler = True
            mark = worker.work()
            self._in_handler = False
        except HandlerTimeout as interrupted:
            self._in_handler = False
            raise interrupted.fault from None
        except BaseException:
            self._in_handler = False
            raise
        self.watch()
        return mark

    def _overdue_handler(self) -> Fault | None:
        try:
            if self._in_handler:
                self.watch()
        except Fault as fault:
            return fault
        return None
