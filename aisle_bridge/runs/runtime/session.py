"""One run of a graph in the bridge's process. It routes each turn between the barrier and the nodes here."""

import json
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from functools import partial
from typing import Any, Self

from aisle_bridge.errors import encodable
from aisle_bridge.lockstep.bridge import LockstepBridge
from aisle_bridge.lockstep.endpoint import NodeEndpoint
from aisle_bridge.lockstep.faults import Fault
from aisle_bridge.lockstep.messages import BRIDGE, Message, Watermark
from aisle_bridge.lockstep.outcomes import Episode, count_episodes, first_failure
from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.runs.episode_table import write_episode_table
from aisle_bridge.runs.provenance.used_files import used_files
from aisle_bridge.runs.recording.manifest import Ending, EndStatus, Followed, Manifest
from aisle_bridge.runs.recording.writer import Recorder
from aisle_bridge.runs.runtime.hosting import Host, TurnWorker
from aisle_bridge.runs.runtime.jitter import Jitter
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.stacks import StackWorker, stack_host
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

    followed: Followed | None = None
    only_failures = False
    """The recording is wanted only if the run does not succeed."""

    def __init__(self, loaded: LoadedGraph, settings: RunSettings, jitter: int | None = None) -> None:
        self.loaded, self.settings, self.plan = loaded, settings, loaded.project.plan
        self.epoch = new_epoch()
        self.bridge = LockstepBridge(self.plan, loaded.scene, self.epoch, time.perf_counter)
        self.finished = False
        self.work_ns: Counter[str] = Counter()
        """Wall time that each participant has spent in its turns."""
        self.files: dict[str, str] = {}
        """Once a recorded run has ended, a hash of each module and file that its nodes used."""
        self._cpu_ns = dict.fromkeys(("total", "drawing", "physics"), 0)
        self._node_cpu_ns = dict.fromkeys(self.plan.participants, 0)
        self._stack_worker: StackWorker | None = None
        self._barrier = self.bridge.barrier
        self._jitter = None if jitter is None else Jitter(jitter)
        self._workers: dict[str, list[TurnWorker]] = {}
        self._outlets: dict[str, list[Callable[[Watermark], None]]] = {}
        self._pending: deque[tuple[TurnWorker | None, str, Watermark | Message]] = deque()
        self._began = self._opened = self._ended = 0.0
        self._in_handler = False
        self._undo = ExitStack()
        self._jitter_seed = jitter
        self._recorder: Recorder | None = None
        self._fault: Fault | None = None

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            self.loaded.project.begin_run()
            self._claim_process(undo)
            if self.settings.out:
                manifest = partial(
                    Manifest.of, self.loaded, self.settings, self.epoch, self._jitter_seed, self.followed
                )
                self._recorder = Recorder(self.loaded, self.settings, manifest, self.only_failures)
                undo.callback(self._recorder.close)
                undo.push(self._finish_recording)
            self._undo = undo.pop_all()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._undo.__exit__(*exception)

    def endpoint(self, name: str) -> NodeEndpoint:
        return NodeEndpoint(self.plan, name, self.epoch)

    def host(self, names: Iterable[str]) -> None:
        """Starts these nodes' classes in this process."""
        project, info = self.loaded.project, self.loaded.info
        for name in names:
            if project.graph.nodes[name].stack:
                self.add_stack(stack_host(name)(self, name))
            elif name in self.plan.taps:
                tap = Tap(project, name, info, self.settings)
                self._undo.callback(self._stop_tap, tap)
                self.forward({wire.node for wire in self.plan.wires[name]}, tap.offer)
            else:
                host = Host(project, self.endpoint(name), info, self.settings)
                self._undo.callback(host.stop)
                self.add(host)

    def add_stack(self, worker: StackWorker) -> None:
        """Brings a ROS 2 stack up, and stops it when the run ends."""
        self._stack_worker = worker
        self._undo.callback(worker.stop)
        worker.start()
        self.add(worker)

    def add(self, worker: TurnWorker) -> None:
        for sender in sorted(self.plan.senders(worker.endpoint.name)):
            self._workers.setdefault(sender, []).append(worker)

    def forward(self, senders: Iterable[str], outlet: Callable[[Watermark], None]) -> None:
        """Passes on each watermark of these nodes, before any node here works on it."""
        for sender in senders:
            self._outlets.setdefault(sender, []).append(outlet)

    def start(self) -> None:
        self._began = time.monotonic()
        self._cpu_ns["total"], self._cpu_ns["drawing"] = -time.process_time_ns(), -self._drawing_ns()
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
        began = time.thread_time_ns()
        mark = self.bridge.commit()
        self._cpu_ns["physics"] += time.thread_time_ns() - began
        if mark:
            self._open(mark)
        else:
            self.finished = True

    def catch_up(self) -> None:
        """Writes one turn to the recording early. Call it while the open turn is waiting for another process."""
        if self._recorder:
            self._recorder.catch_up(1)

    def watch(self) -> None:
        """Raises the watchdog's fault if the open turn is overdue."""
        self._barrier.watch(time.monotonic() - self._opened)

    def restart_watchdog(self) -> None:
        """Starts the turn's time limit again, after a wait that must not count, such as a pause."""
        self._opened = time.monotonic()

    @property
    def episodes(self) -> list[Episode]:
        return self.bridge.episode_log.episodes(self.bridge.stamp)

    def progress(self) -> dict[str, Any]:
        """The part of the summary that costs nothing to ask for."""
        _, turn, sim_time_ns = self.bridge.stamp
        pace = {"turns": turn + 1, "sim_s": sim_time_ns / 1e9, "wall_s": self._ended - self._began}
        return pace | {"episodes": max(self.bridge.resets, len(self.bridge.results))}

    def summary(self, fault: Fault | None = None) -> dict[str, Any]:
        """The run so far, as the commands report it. A fault given inside the `with` block ends up in the recording."""
        self._fault = fault or self._fault
        bridge, info = self.bridge, json.loads(self.loaded.info)
        episodes = self.episodes
        count = count_episodes(episodes)
        summary = {
            "ok": fault is None,
            "attesting": info["attesting"],
            "digest": bridge.digest.hex(),
            "env_hash": info["env_hash"],
            **self.progress(),
            "frames": dict(bridge.observer.frames),
            "episodes": count.episodes,
            "judged": bridge.episode_log.judged,
            "successes": count.successes,
            "unfinished": count.unfinished,
            "results": [
                asdict(each) | {"verifier": "oracle"} for each in episodes if each.status in ("success", "fail")
            ],
            "out": self.settings.out and str(self.settings.out),
        }
        if stack := self.stack_report():
            summary["stack"] = stack
        if fault:
            summary["error"] = fault.describe()
        return summary

    def stack_report(self) -> dict[str, Any] | None:
        return self._stack_worker.report() if self._stack_worker else None

    def overdue_handler(self) -> Fault | None:
        """The watchdog's fault, if a node in this process is at work and has used up its time."""
        try:
            if self._in_handler:
                self.watch()
        except Fault as fault:
            return fault
        return None

    def _claim_process(self, undo: ExitStack) -> None:
        """Sets up what a process has only one of: the table of modules and the watchdog's signal."""
        undo.enter_context(self.loaded.project.code.active())
        undo.enter_context(interrupting(self.overdue_handler))

    def _finish_recording(self, _: object, error: BaseException | None, __: object) -> None:
        assert self._recorder and self.settings.out
        cause = error if isinstance(error, Exception) else self._fault
        status: EndStatus = "failed" if cause else "finished" if self.finished else "interrupted"
        text = cause and encodable(str(cause) if isinstance(cause, Fault) else f"{type(cause).__name__}: {cause}")
        if self._began:
            self._cpu_ns["total"] += time.process_time_ns()
            self._cpu_ns["drawing"] += self._drawing_ns()
        self.files, episodes = used_files(self.loaded.project, self.settings.out), self.episodes
        if (
            self._recorder.holding
            and status == "finished"
            and not first_failure(episodes, self.bridge.episode_log.judged)
        ):
            return
        ending = Ending(
            status=status,
            cause=text or None,
            digest=self.bridge.digest.hex(),
            wall_s=self._ended - self._began,
            results=self.bridge.results,
            episodes=episodes,
            files={encodable(name): found for name, found in self.files.items()},
            cpu_s=self._cpu_s(),
            stack=self.stack_report(),
        )
        self._recorder.finish(ending)
        if self.bridge.episode_log.judged and status != "failed":
            with suppress(FileExistsError):  # a node's own file of that name stays
                write_episode_table(self.settings.out, [({}, episode) for episode in episodes], "x")

    def _cpu_s(self) -> dict[str, float] | None:
        assert self._recorder
        nodes = {f"nodes/{name}": ns for name, ns in self._node_cpu_ns.items() if ns}
        return {name: ns / 1e9 for name, ns in (self._cpu_ns | nodes | {"recording": self._recorder.cpu_ns}).items()}

    def _stop_tap(self, tap: Tap) -> None:
        tap.stop()
        self._node_cpu_ns[tap.name] = tap.cpu_ns

    def _drawing_ns(self) -> int:
        return getattr(self.loaded.scene, "drawing_ns", 0)

    def _open(self, mark: Watermark) -> None:
        if self._recorder:
            self._recorder.add(self._barrier.inbox.current)
        self._opened = self._ended = time.monotonic()
        self.post(mark)

    def _route(self, mark: Watermark) -> None:
        sender = mark.sender
        if sender != BRIDGE:
            self.work_ns[sender] += mark.work_ns
            if not self._jitter:
                self._barrier.accept(mark)
        for outlet in self._outlets.get(sender, ()):
            outlet(mark)
        if self._jitter:
            self._scatter(mark, self._jitter)
        else:
            for worker in self._workers.get(sender, ()):
                self._pending.append((worker, sender, mark))

    def _scatter(self, mark: Watermark, jitter: Jitter) -> None:
        """Queues a watermark and its messages apart, for each listener. None stands for the barrier."""
        sender = mark.sender
        for worker in (*self._workers.get(sender, ()), *[None] * (sender != BRIDGE)):
            inbox = worker.endpoint.inbox if worker else self._barrier.inbox
            self._pending.extend((worker, sender, item) for item in jitter.scatter(mark, inbox))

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
        began = time.thread_time_ns()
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
        self._node_cpu_ns[worker.endpoint.name] += time.thread_time_ns() - began
        if time.monotonic() > self._opened + self._barrier.least_budget_s:
            self.watch()
        return mark
