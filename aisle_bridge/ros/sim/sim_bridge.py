"""/sim_bridge: a simulated scene in lockstep, as a lifecycle node.

Configure builds the scene and cleanup frees it. Activate opens turn 0 of a new epoch, unless it resumes a run that
deactivate paused.
"""

import json
import math
import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

from rcl_interfaces.msg import SetParametersResult
from rclpy.duration import Duration
from std_msgs.msg import String

from aisle_bridge.lockstep.participant import RunSettings
from aisle_bridge.msg import RunStatus
from aisle_bridge.ros.common.lifecycle import LATCHED, ManagedNode, ros_process
from aisle_bridge.ros.common.ros_time import RosTime
from aisle_bridge.ros.common.spinner import BACKGROUND_PERIOD_S, IDLE_S, Spinner
from aisle_bridge.ros.sim.diagnostics import Diagnostics
from aisle_bridge.ros.sim.free_run import FreeRun
from aisle_bridge.ros.sim.parameters import PARAMETERS
from aisle_bridge.ros.sim.run import RosRun
from aisle_bridge.ros.sim.settings import SimSettings
from aisle_bridge.ros.sim.standard_topics import StandardTopics
from aisle_bridge.ros.sim.turns.remote_nodes import RemoteNodes
from aisle_bridge.ros.sim.turns.services import TurnServices
from aisle_bridge.ros.stack.host import StackHost
from aisle_bridge.runs.runtime.folders import run_folder
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.runs.runtime.session import Session
from aisle_bridge.runs.summary import describe
from aisle_bridge.sim.scene import PhysicsFactory, Scene, build_physics

ACK_TIMEOUT = Duration(seconds=2)


class _RunMember(Protocol):
    def join(self, run: RosRun) -> None: ...


class SimBridge(ManagedNode):
    """Drive it with `serve`, from one thread: Genesis needs that, and so does the order of a turn."""

    def __init__(self, physics: PhysicsFactory = build_physics, **options: Any) -> None:
        super().__init__("sim_bridge", **options)
        for name, (default, description) in PARAMETERS.items():
            self.declare(name, default, description, live=name == "real_time_factor")
        self.add_on_set_parameters_callback(self._check_pace)
        self.add_post_set_parameters_callback(self._change_pace)
        self.spinner, self.ros_time = Spinner(self), RosTime()
        self.run: RosRun | None = None
        self.done = self.failed = False
        self._physics, self._epochs = physics, 0
        self._topics: StandardTopics | None = None

    def configure(self, undo: ExitStack) -> None:
        options = self._options = SimSettings.read({name: self.setting(name) for name in PARAMETERS})
        project = options.project()
        placed = options.placements(project)
        self._embedded = [name for name, where in placed.items() if where == "embedded"]
        project.check_classes(self._embedded)
        self.get_logger().info("Building the scene. The first time, kernels are compiled for a minute or two.")
        scene = undo.enter_context(closing(Scene(project.scene, self._physics)))
        loaded = self._loaded = LoadedGraph(project, scene, free_run=options.free_run)

        spinner = self.spinner
        self._remote_nodes = RemoteNodes(self, spinner, project, placed, options.shared_memory, undo)
        self._diagnostics = Diagnostics(self, self.ros_time, undo)
        services = TurnServices(spinner, undo)
        self._turn_sources = self._remote_nodes.subscriptions | {
            name: services.turn for name in placed if placed[name] == "service"
        }
        self._members: list[_RunMember] = [self._remote_nodes, self._diagnostics, services]
        if options.free_run:
            self._members.append(FreeRun(self, spinner, scene, options.cmd_vel_timeout_s, undo))
        if find_spec("simulation_interfaces"):
            from aisle_bridge.ros.sim.simulation_services import SimulationServices

            SimulationServices(self, loaded, options.free_run, undo)
        self._topics = undo.enter_context(
            closing(StandardTopics(self, loaded, self.ros_time, robot_tf=options.robot_tf))
        )
        self._status, info = (
            self.create_publisher(RunStatus, "~/status", LATCHED),
            self.create_publisher(String, "~/bridge_info", LATCHED),
        )
        undo.callback(self.destroy_publisher, self._status)
        undo.callback(self.destroy_publisher, info)
        undo.callback(self._drop_run)
        info.publish(String(data=loaded.info))
        self._announce()

    def activate(self, undo: ExitStack) -> None:
        if not self.run or self.run.over:
            self._begin()
        assert self.run
        self.run.pause(False)
        undo.callback(self.run.pause, True)

    def stop_run(self) -> None:
        """Ends the run, and leaves the process alive."""
        if self.run:
            self.run.end()

    def serve(self) -> None:
        """Returns when `done` is set. The simulator's exceptions come through, and must end the process."""
        try:
            if self.setting("autostart"):
                self._autostart()
            while not self.done:
                self._wait(self.run.advance() if self.run else IDLE_S)
                if self._topics:
                    self._topics.refresh()
                    self._diagnostics.refresh()
        except BaseException as error:
            self.done = True
            if self.run:
                self.run.end(error)
            raise
        finally:
            self.release()

    def _autostart(self) -> None:
        self.trigger_configure()
        if self.state == "inactive":
            self.trigger_activate()
        if self.state != "active" and self.setting("exit_on_end"):
            self.done = self.failed = True

    def _wait(self, seconds: float) -> None:
        """Writes pending turns to the recording, then waits on the channel of the next participant to close."""
        run, spinner = self.run, self.spinner
        if seconds and run and not run.over:
            with run.guarded:
                self._remote_nodes.check_exits(run.session.bridge.stamp.turn)
        if not seconds or not run or run.state not in (RunStatus.RUNNING, RunStatus.PAUSED) or run.free_run:
            return spinner.spin(seconds)
        session, pipes = run.session, self._remote_nodes.pipes
        closed = session.bridge.barrier.inbox.current.marks
        awaited = next((name for name in session.plan.flow if name not in closed), "")
        with run.guarded:
            session.catch_up()
        if run.over:
            return None
        if pipes and pipes.owed <= 0 and awaited in self._remote_nodes.subscriptions:
            pipes.receive(min(seconds, BACKGROUND_PERIOD_S))
            return spinner.spin(0)
        return (
            None
            if awaited in self._turn_sources and spinner.poll(self._turn_sources[awaited])
            else spinner.spin(seconds)
        )

    def _begin(self) -> None:
        options = self._options
        out = Path(options.out).expanduser() if options.out else None
        if out and self._epochs and out.is_dir() and any(out.iterdir()):
            out /= f"run-{self._epochs + 1}"
        if out or not options.free_run:
            out = run_folder(out, options.label).resolve()
        session = Session(self._loaded, RunSettings(seed=options.seed, episodes=options.episodes, out=out))
        self._epochs += 1
        run = self.run = RosRun(session, self._pace(), self._changed, self._stepped)
        for part in self._members:
            part.join(run)
        self._announce()
        with run.guarded:
            stacks = [name for name in self._embedded if session.plan.graph.nodes[name].stack]
            session.host(name for name in self._embedded if name not in stacks)
            for name in stacks:
                self.get_logger().info(f"Starting the stack. Its output goes to {out}/stack.log.")
                session.add_stack(StackHost(session, name, self, self.ros_time))

    def _pace(self) -> float:
        return float(self.setting("real_time_factor") or self._options.free_run)

    def _check_pace(self, parameters: list[Any]) -> SetParametersResult:
        factors = [each.value for each in parameters if each.name == "real_time_factor"]
        if all(type(factor) in (int, float) and 0 <= factor < math.inf for factor in factors):
            return SetParametersResult(successful=True)
        return SetParametersResult(successful=False, reason="real_time_factor is a number, 0 or more")

    def _change_pace(self, parameters: list[Any]) -> None:
        if self.run:
            self.run.set_real_time_factor(self._pace())

    def _stepped(self) -> None:
        if self.run and self._topics:
            self._topics.show(self.run.session.bridge.stamp, self.run.session.bridge.step)

    def _changed(self) -> None:
        run = self.run
        if run and run.state == RunStatus.RUNNING and not run.session.bridge.stamp.turn:
            self.get_logger().info(f"Turn 0 is open, in epoch {run.session.epoch}.")
        if run and run.summary:
            self.failed = run.fault is not None
            self.done |= self._options.exit_on_end and (self.failed or run.session.finished)
            if run.fault:
                self.get_logger().error(f"The run has failed.\n{describe(run.summary)}")
            else:
                self.get_logger().info(f"The run has ended.\n{describe(run.summary)}")
        self._announce()

    def _announce(self) -> None:
        status = RunStatus(
            attesting=json.loads(self._loaded.info)["attesting"],
            exiting=self.done,
            plan=self._loaded.project.plan.fingerprint,
            info=self._loaded.info,
            shared_memory=self._remote_nodes.shared_memory,
            pipes=self._remote_nodes.pipes_address,
        )
        if run := self.run:
            settings = run.session.settings
            status.state, status.turn_epoch = run.state, run.session.epoch
            status.seed, status.episodes, status.out = settings.seed, settings.episodes, str(settings.out or "")
            status.summary = json.dumps(run.summary) if run.summary else ""
        self._status.publish(status)

    def _drop_run(self) -> None:
        self.stop_run()
        self._announce()
        self._status.wait_for_all_acked(ACK_TIMEOUT)
        self.run = self._topics = None
        del self._loaded, self._members, self._remote_nodes, self._diagnostics, self._turn_sources


def main(physics: PhysicsFactory = build_physics) -> None:
    with ros_process():
        node = SimBridge(physics)
        try:
            node.serve()
        finally:
            node.destroy_node()
        if node.failed:
            sys.exit(1)
