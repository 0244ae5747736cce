"""The services of `simulation_interfaces`. Play and pause are lifecycle transitions, and each step is a whole turn."""

import uuid
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, Protocol

import numpy as np
from simulation_interfaces import srv
from simulation_interfaces.msg import Bounds, Result, SimulationState, SimulatorFeatures

from aisle_bridge.errors import suggest
from aisle_bridge.frames import WORLD
from aisle_bridge.lockstep.commands import TELEPORT
from aisle_bridge.lockstep.contract import RESET
from aisle_bridge.lockstep.messages import ALL_ENVS
from aisle_bridge.msg import RunStatus
from aisle_bridge.ros.common.messages import to_message
from aisle_bridge.ros.common.ros_time import RosTime
from aisle_bridge.ros.common.spinner import Reply, Spinner
from aisle_bridge.ros.sim.entities import EntityIndex
from aisle_bridge.ros.sim.run import RosRun
from aisle_bridge.ros.sim.turns.services import reset_outputs
from aisle_bridge.runs.runtime.caller import CallRefused
from aisle_bridge.runs.runtime.loaded_graph import LoadedGraph
from aisle_bridge.topics import header_fields, pose_and_twist_fields

_ALWAYS = (
    "ENTITY_BOUNDS_BOX",
    "ENTITY_CATEGORIES",
    "ENTITY_STATE_GETTING",
    "SIMULATION_STATE_GETTING",
    "SIMULATION_STATE_SETTING",
    "SIMULATION_STATE_PAUSE",
    "STEP_SIMULATION_SINGLE",
    "STEP_SIMULATION_MULTIPLE",
)
type Answer = Callable[..., None]


class SimulatorNode(Protocol):
    """What the services need of /sim_bridge."""

    spinner: Spinner
    ros_time: RosTime
    run: RosRun | None
    done: bool

    @property
    def state(self) -> str: ...

    def stop_run(self) -> None: ...

    def trigger_activate(self) -> object: ...

    def trigger_deactivate(self) -> object: ...


class SimulationServices:
    """Entities are the links and objects of env 0."""

    def __init__(self, bridge: SimulatorNode, loaded: LoadedGraph, free_run: bool, undo: ExitStack) -> None:
        self._bridge, self._scene, self._index = bridge, loaded.scene, EntityIndex(loaded.scene)
        nodes = loaded.project.graph.nodes.values()
        self._resets = not free_run and any(node.placement == "service" and RESET in node.outputs for node in nodes)
        services = {
            "get_simulator_features": (srv.GetSimulatorFeatures, self._features),
            "get_simulation_state": (
                srv.GetSimulationState,
                lambda _, answer: answer(state=SimulationState(state=self._state)),
            ),
            "set_simulation_state": (srv.SetSimulationState, self._set_state),
            "step_simulation": (srv.StepSimulation, self._step),
            "get_entities": (srv.GetEntities, self._entities),
            "get_entity_state": (srv.GetEntityState, self._entity_state),
        } | ({"reset_simulation": (srv.ResetSimulation, self._reset)} if self._resets else {})
        for name, (kind, handler) in services.items():
            undo.callback(bridge.spinner.destroy, bridge.spinner.serve(kind, name, _answering(kind, handler)))

    @property
    def _state(self) -> int:
        run = self._bridge.run
        if not run or run.over:
            return int(SimulationState.STATE_STOPPED)
        return int(SimulationState.STATE_PLAYING if self._bridge.state == "active" else SimulationState.STATE_PAUSED)

    def _features(self, request: Any, answer: Answer) -> None:
        names = (*_ALWAYS, *("SIMULATION_RESET", "SIMULATION_RESET_STATE") * self._resets)
        answer(features=SimulatorFeatures(features=[getattr(SimulatorFeatures, name) for name in names]))

    def _set_state(self, request: Any, answer: Answer) -> None:
        bridge, wanted, codes = self._bridge, request.state.state, srv.SetSimulationState.Response
        if wanted == self._state:
            return answer(codes.ALREADY_IN_TARGET_STATE)
        if wanted > SimulationState.STATE_QUITTING:
            return answer(codes.INCORRECT_TRANSITION, f"state {wanted} cannot be set")
        if wanted == SimulationState.STATE_QUITTING:
            bridge.done = True
            return answer()
        if wanted == SimulationState.STATE_STOPPED:
            bridge.stop_run()
        elif self._state != SimulationState.STATE_PLAYING:
            if bridge.state == "active":  # with a run that is over
                bridge.trigger_deactivate()
            bridge.trigger_activate()
        if wanted != SimulationState.STATE_PLAYING and bridge.state == "active":
            bridge.trigger_deactivate()
        return (
            answer() if self._state == wanted else answer(codes.STATE_TRANSITION_ERROR, "the node's log has the cause")
        )

    def _step(self, request: Any, answer: Answer) -> None:
        run = self._bridge.run
        if not run or self._state != SimulationState.STATE_PAUSED:
            return answer(Result.RESULT_OPERATION_FAILED, "the simulation is not paused")
        bridge = run.session.bridge
        if self._resets and bridge.stamp.turn == 0:
            return answer(
                Result.RESULT_INCORRECT_STATE, "a run begins with a reset: call reset_simulation with scope 2"
            )
        until_ns = bridge.stamp.sim_time_ns + request.steps * self._scene.contract.dt_ns

        def done() -> bool:
            return bool(bridge.stamp.sim_time_ns >= until_ns)

        cut_short = Result.RESULT_OPERATION_FAILED, "the run ended first"
        return run.wait(done, lambda: answer() if done() else answer(*cut_short), holds=True)

    def _reset(self, request: Any, answer: Answer) -> None:
        run = self._bridge.run
        if request.scope != request.SCOPE_STATE:
            return answer(
                Result.RESULT_FEATURE_UNSUPPORTED, "time never goes back here, so the only scope is 2, the state"
            )
        if not run or not run.caller or run.state not in (RunStatus.RUNNING, RunStatus.PAUSED):
            return answer(Result.RESULT_INCORRECT_STATE, "no run is under way")
        session, stamp = run.session, run.session.bridge.stamp
        outputs = reset_outputs(
            str(uuid.uuid4()), session.settings.seed, TELEPORT, ALL_ENVS, self._scene.contract.n_envs
        )
        try:
            with run.guarded:
                run.caller.close(stamp, outputs)
        except CallRefused as refusal:
            return answer(Result.RESULT_OPERATION_FAILED, str(refusal))
        failed = Result.RESULT_OPERATION_FAILED, "the run ended first"
        return run.wait(lambda: session.bridge.stamp != stamp, lambda: answer(*failed) if run.over else answer())

    def _entities(self, request: Any, answer: Answer) -> None:
        if request.filters.bounds.type not in (Bounds.TYPE_EMPTY, Bounds.TYPE_SPHERE, Bounds.TYPE_BOX):
            return answer(Result.RESULT_FEATURE_UNSUPPORTED, "bounds are a sphere or a box")
        try:
            return answer(entities=self._index.select(request.filters))
        except ValueError as error:
            return answer(Result.RESULT_OPERATION_FAILED, str(error))

    def _entity_state(self, request: Any, answer: Answer) -> None:
        scene, name = self._scene, request.entity
        if name not in scene.link_names:
            return answer(Result.RESULT_NOT_FOUND, f"there is no entity '{name}'; {suggest(name, scene.link_names)}")
        state = np.concatenate((scene.link_poses_xyzw(), *scene.physics.link_velocities()), axis=-1)
        pose, twist = pose_and_twist_fields(state[0, scene.link_names.index(name)])
        header = header_fields(self._bridge.ros_time.now_ns, WORLD)
        return answer(
            state=to_message("simulation_interfaces/EntityState", {"header": header, "pose": pose, "twist": twist})
        )


def _answering(kind: Any, handler: Callable[[Any, Answer], None]) -> Callable[[Any, Reply], None]:
    def serve(request: Any, reply: Reply) -> None:
        def answer(code: int = Result.RESULT_OK, cause: str = "", **fields: Any) -> None:
            response = kind.Response(**fields)
            if hasattr(response, "result"):
                response.result = Result(result=code, error_message=cause)
            reply(response)

        handler(request, answer)

    return serve
