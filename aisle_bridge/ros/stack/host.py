"""Takes a stack's turns: it publishes the robot's state, waits until the stack is idle, and passes on its commands."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.node import Node

from aisle_bridge.lockstep.contract import RESET_DONE
from aisle_bridge.lockstep.faults import Code
from aisle_bridge.lockstep.messages import Watermark
from aisle_bridge.ros.common.context import own_context
from aisle_bridge.ros.common.ros_time import RosTime
from aisle_bridge.ros.stack import results
from aisle_bridge.ros.stack.bring_up import BringUp
from aisle_bridge.ros.stack.command import RunningCommand, StackError
from aisle_bridge.ros.stack.domain import environment, private_domain
from aisle_bridge.ros.stack.driver import SimRobotNode
from aisle_bridge.ros.stack.findings import StackFindings
from aisle_bridge.ros.stack.motions import FEEDBACK
from aisle_bridge.ros.stack.ros_graph import RosGraph
from aisle_bridge.runs.runtime.session import Session

NODE_NAME, LOG_NAME = "sim_robot", "stack.log"
SECOND_NS = 10**9
START_STEP_NS = 1000 * SECOND_NS
"""If the clock has moved before an episode's stack is up, the episode starts at the next multiple of this."""
LOOK_S = 2.0
"""How often the ROS graph is checked during a run, in wall time."""
WATCHDOG_SHARE = 0.9
"""We give up after this share of `turn_s`, since we can name the busy process and the watchdog cannot."""


class StackHost:
    """Under /sim_bridge, `bridge` is that node: the stack then shares its domain, namespace and time."""

    def __init__(
        self, session: Session, name: str, bridge: Node | None = None, ros_time: RosTime | None = None
    ) -> None:
        self.endpoint = session.endpoint(name)
        project = session.loaded.project
        config = project.graph.nodes[name].stack
        assert config
        self._session, self._config, self._bridge, self._time = session, config, bridge, ros_time or RosTime()
        self._budgets, self._dt_ns = project.graph.watchdog, session.loaded.scene.contract.dt_ns
        self._findings = StackFindings(name, config)
        self._held, self._started = ExitStack(), ExitStack()
        """What lasts for the whole run, and for one start of the command."""
        self._apart: set[str | bytes] = set()
        """What is no part of the stack: the graph's other nodes, and the bridge's and earlier DDS participants."""
        if bridge:
            self._apart |= {end.participant for end in RosGraph(bridge).ours}
            self._apart |= {
                f"{bridge.get_namespace().rstrip('/')}/{each}" for each in project.graph.nodes if each != name
            }
        self._fresh = True
        self._deadline = self._look_at = self._pace_origin = 0.0

    def start(self) -> None:
        session, config, held = self._session, self._config, self._held
        folder = session.settings.out or Path(held.enter_context(tempfile.TemporaryDirectory()))
        self._log = folder / LOG_NAME
        domain = self._bridge.context.get_domain_id() if self._bridge and config.domain is None else config.domain
        self._variables = private_domain(held) if domain is None else {"ROS_DOMAIN_ID": str(domain)}
        # The stack may see the scene before turn 0, and a scene that is reused is still as its last run left it.
        session.loaded.scene.reset({0: session.settings.seed})
        with self._as_fault():
            self._start_command(session.settings.seed)

    def stop(self) -> None:
        with self._held:
            self._started.close()

    def report(self) -> dict[str, Any]:
        return self._findings.report()

    def work(self) -> Watermark:
        began, endpoint = time.perf_counter_ns(), self.endpoint
        inputs = endpoint.begin()
        assert endpoint.stamp
        if endpoint.stamp.turn:
            with self._as_fault():
                self._take_turn([message.meta["seed"] for name, message in inputs if name == RESET_DONE])
            for robot in self._driver.robots:
                for port, (values, topic) in robot.targets.take(endpoint.stamp.sim_time_ns).items():
                    endpoint.send(port, values, None, {"topic": topic})
        return endpoint.close(time.perf_counter_ns() - began)

    def _take_turn(self, reset_seeds: list[int]) -> None:
        stamp, step = self._session.bridge.stamp, self._session.bridge.step
        self._deadline = time.monotonic() + self._budgets.turn_s * WATCHDOG_SHARE
        self._time.move_to(stamp)
        self._findings.late(self._driver.receive_commands(), stamp.turn)
        if reset_seeds:
            self._begin_episode(reset_seeds[0])
        driver = self._driver
        for robot in driver.robots:
            robot.now_ns = stamp.sim_time_ns
        if not reset_seeds:
            self._pace(stamp.sim_time_ns)
            for _ in driver.publish_states(lambda topic: topic.due(step, self._dt_ns)):
                self._wait()
            # Timers fire at the first tick. ros2_control's loop wakes at the second, and so never races with them.
            for tick_ns in (0, 1):
                driver.publish_clock(self._time.now_ns + tick_ns)
                self._wait()
            self._wait_for_results()
        self._exchange_commands(step)
        self._check_processes()

    def _exchange_commands(self, step: int) -> None:
        driver = self._driver
        self._receive()
        for robot in driver.robots:
            if before := list(robot.running):
                robot.advance(FEEDBACK.due(step, self._dt_ns))
                if any(motion.goal for motion in before):  # a client may react to feedback or to a result
                    self._wait()
                    self._receive()

    def _receive(self) -> None:
        self._driver.receive_commands()
        while self._driver.serve_actions():
            self._wait()
            self._driver.receive_commands()
            if time.monotonic() > self._deadline:
                raise self._command.error("it keeps sending action requests within one turn", Code.WATCHDOG)

    def _begin_episode(self, seed: int) -> None:
        if not self._fresh and self._config.restart:
            self._apart |= self._look().participants()
            self._started.close()
            self._start_command(seed)
        elif not self._fresh:
            for robot in self._driver.robots:
                robot.stop(robot.targets.modes, "the episode has ended")
                robot.targets.reset()
        self._fresh = False
        self._driver.publish_reset(seed)
        self._wait()

    def _start_command(self, seed: int) -> None:
        session, config, undo = self._session, self._config, self._started
        driver = self._driver = SimRobotNode(self._new_node(), session.loaded, self.endpoint.name, config, self._time)
        for robot in driver.robots:
            robot.now_ns = session.bridge.stamp.sim_time_ns
        variables = os.environ | self._variables | {"AISLE_SEED": str(seed)}
        project = session.loaded.project
        folder = Path.cwd() if project.source is project.scene.source else project.source.path.parent  # no graph file

        def run(command: str) -> RunningCommand:
            running = RunningCommand(command, folder, variables, self._log)
            undo.callback(running.stop)
            return running

        self._strangers = self._look().participants()
        self._command = run(config.command)
        undo.callback(self._findings.unexplained_exits, self._command)
        bring_up = self._new_bring_up()
        graph = bring_up.run(lambda: run(config.ready) if config.ready else None, self._tick)
        self._findings.begin(driver.node.context.get_domain_id())
        undo.callback(self._findings.count_drops)
        self._findings.late(bring_up.idle_commands, session.bridge.stamp.turn)
        self._controllers: dict[str, results.ControllerAction] = {}
        self._settled(graph)
        if self._controllers:
            self._new_bring_up().settle()  # until our subscriptions to them have matched
        if self._time.now_ns:
            self._time.jump_to((self._time.now_ns // START_STEP_NS + 1) * START_STEP_NS, session.bridge.stamp)
            self._publish_standing_state(1)
            self._wait()
            driver.receive_commands()
            for robot in driver.robots:
                robot.targets.reset()
        self._pace_origin = 0.0

    def _new_node(self) -> Node:
        """In a new context: under Fast DDS, one that has had many topics shows them to a new process seconds late."""
        with environment(self._variables):
            context = own_context(self._started)
        namespace = self._bridge.get_namespace() if self._bridge else None
        options = {"start_parameter_services": False, "enable_rosout": False, "use_global_arguments": False}
        node = rclpy.create_node(NODE_NAME, context=context, namespace=namespace, **options)
        self._started.callback(node.destroy_node)
        return node

    def _new_bring_up(self) -> BringUp:
        limit_s, paced = self._budgets.start_s, self._config.paced
        return BringUp(self._command, self._driver, self._look, strangers=self._strangers, limit_s=limit_s, paced=paced)

    def _settled(self, graph: RosGraph) -> None:
        """Takes stock of a stack that has just come up, or has gained or lost a node."""
        self._session.restart_watchdog()
        self._deadline = time.monotonic() + self._budgets.turn_s * WATCHDOG_SHARE
        watch = self._command.watch
        ros_processes = {pid for pid, each in watch.processes.items() if each.uses_ros}
        self._known = ros_processes, set(watch.wall_loops), self._driver.count_readers()
        self._inspect(graph)
        if graph.has_node("controller_manager") and not self._config.paced:
            for name, _ in graph.actions(results.ACTIONS, served=True):
                if name not in self._controllers:
                    self._controllers[name] = results.ControllerAction(
                        self._driver.spinner, graph, name, self._dt_ns / 1e9
                    )

    def _tick(self) -> None:
        """Whole seconds keep the phase of every usual timer, however many ticks a bring-up takes."""
        self._time.jump_to(self._time.now_ns + SECOND_NS, self._session.bridge.stamp)
        self._publish_standing_state(0)

    def _publish_standing_state(self, extra_ns: int) -> None:
        paced = self._config.paced
        for _ in self._driver.publish_states(lambda topic: paced or topic.name.endswith("joint_states")):
            self._command.watch.wait(0.1)
        self._driver.publish_clock(self._time.now_ns + extra_ns)

    def _look(self) -> RosGraph:
        self._session.restart_watchdog()  # a bring-up has its own limit
        return RosGraph(self._driver.node, self._apart)

    def _inspect(self, graph: RosGraph) -> None:
        for ours, mismatch in graph.mismatches():
            if ours:
                raise StackError(mismatch)
            self._findings.note(mismatch)
        self._findings.inspect(graph, self._command.watch.processes.values())
        self._findings.check_images(self._driver.image_sizes(), self._command.watch.processes.values())
        self._look_at = time.monotonic() + LOOK_S

    def _check_processes(self) -> None:
        command, (ros_processes, wall_loops, readers) = self._command, self._known
        if self._config.paced:
            command.watch.wait(0)
        command.check()
        if command.ended:
            raise command.error("the command has ended before the run")
        for thread in command.watch.wall_loops - wall_loops:
            wall_loops.add(thread)
            self._findings.long_sleep(command.watch.processes.get(thread.pid), self._session.bridge.stamp.turn)
        joined = any(each.uses_ros and pid not in ros_processes for pid, each in command.watch.processes.items())
        if not self._config.paced and (joined or self._driver.count_readers() != readers):
            # Connecting and shutting down both wait on the wall clock, so time stands still until they are over.
            self._settled(self._new_bring_up().settle())
        elif time.monotonic() > self._look_at:
            self._driver.adapt(graph := self._look())
            self._inspect(graph)

    def _wait(self) -> None:
        if not self._config.paced and (busy := self._command.watch.wait(self._deadline - time.monotonic())):
            self._command.check()
            cause = f"{busy} did not come to rest within {self._budgets.turn_s:g} s"
            advice = "raise `watchdog.turn_s` for a slow callback, or set `paced: true` for a loop on wall time"
            raise self._command.error(f"{cause}: {advice}", Code.WATCHDOG)

    def _wait_for_results(self) -> None:
        # Not `any`, which stops early: each controller must take its messages in this turn.
        if sum(controller.may_have_finished() for controller in self._controllers.values()):
            time.sleep(self._config.result_wait_s)
            self._wait()

    def _pace(self, sim_time_ns: int) -> None:
        if self._config.paced:
            now = time.monotonic()
            self._pace_origin = max(self._pace_origin, now - sim_time_ns / 1e9 - 0.1)  # lost time is not made up for
            time.sleep(max(self._pace_origin + sim_time_ns / 1e9 - now, 0))

    @contextmanager
    def _as_fault(self) -> Iterator[None]:
        try:
            yield
        except StackError as error:
            raise self.endpoint.fault(error.fault_code, None, str(error)) from None
