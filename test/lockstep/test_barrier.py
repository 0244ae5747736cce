"""The bare state machines on random valid graphs, in random arrival orders, with and without one injected fault."""

import random
import zlib

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from aisle_bridge.lockstep.bridge import LockstepBridge
from aisle_bridge.lockstep.contract import CommandPort, Contract, Port
from aisle_bridge.lockstep.endpoint import NodeEndpoint
from aisle_bridge.lockstep.faults import Code, Fault
from aisle_bridge.lockstep.graph import Graph
from aisle_bridge.lockstep.messages import BRIDGE, Stamp, Watermark
from aisle_bridge.lockstep.plan import Plan
from aisle_bridge.lockstep.rules import violations

EPOCH, TURNS = 7, 6
CONTRACT = Contract(
    dt_ns=10**7,
    n_envs=1,
    ports={"joint_state": Port(hz=100, drops_of="joint_cmd"), "poses": Port(hz=50, after_reset=True)},
    commands={"joint_cmd": CommandPort(size=1)},
)


class Tally:
    """A world whose state is a hash of all that was done to it."""

    contract = CONTRACT

    def __init__(self):
        self.log = []

    def reset(self, seeds):
        self.log.append(("reset", dict(seeds)))

    def apply(self, port, envs, values):
        self.log.append((port, values.tolist()))

    def step(self):
        self.log.append("step")

    def state(self):
        return np.float32([[zlib.crc32(repr(self.log).encode()) % 1000]])

    def read(self, port):
        return self.state()


@st.composite
def plans(draw):
    """Each node feeds some later one, the last feeds the bridge, and any may be fed episodically."""
    names = draw(st.permutations(list("abcdef")))[: draw(st.integers(1, 6))]
    inputs = {
        name: {port: f"bridge/{port}" for port in draw(st.sets(st.sampled_from(sorted(CONTRACT.ports))))}
        for name in names
    }
    for index, name in enumerate(names[:-1]):
        for consumer in sorted(draw(st.sets(st.sampled_from(names[index + 1 :]), min_size=1))):
            inputs[consumer][f"from_{name}"] = f"{name}/out"

    def plan():
        nodes = {name: {"placement": "external", "inputs": inputs[name], "outputs": ["out"]} for name in names}
        nodes[names[-1]]["outputs"] = ["out", "reset"]
        wired = {"joint_cmd": f"{names[-1]}/out", "reset": f"{names[-1]}/reset"}
        return Plan(Graph.model_validate({"nodes": nodes, "bridge": {"inputs": wired}}))

    depths = plan().depths
    for sender, consumer in draw(st.lists(st.tuples(st.sampled_from(names), st.sampled_from(names)), max_size=4)):
        if depths[sender] >= depths[consumer]:
            inputs[consumer][f"last_{sender}"] = {"from": f"{sender}/out", "episodic": True}
    assert not violations(plan().graph, CONTRACT)
    return plan()


class Network:
    """Delivers each watermark and each message on its own, in a seeded order. `tamper` edits what the barrier gets."""

    def __init__(self, plan, order, tamper=lambda mark: [mark]):
        self.plan, self.rng, self.tamper = plan, random.Random(order), tamper
        self.world, self.pending = Tally(), []
        self.bridge = LockstepBridge(plan, self.world, EPOCH, lambda: 0.0)
        self.stations = {name: NodeEndpoint(plan, name, EPOCH) for name in plan.participants}
        self.handled = {name: [] for name in plan.participants}

    def run(self):
        mark = self.bridge.start()
        while mark:
            self.before = list(self.world.log)
            self.spread(mark)
            # All that is for the barrier is delivered, so that a duplicate is not left for the next turn.
            while any(to == BRIDGE for to, *_ in self.pending) or not self.bridge.barrier.inbox.ready:
                if not self.pending:
                    self.bridge.barrier.watch(11)
                self.deliver(*self.pending.pop(self.rng.randrange(len(self.pending))))
            mark = self.bridge.commit()
        return self.bridge.digest.hex(), self.world.log, self.handled

    def spread(self, mark):
        for name, endpoint in self.stations.items():
            if mark.sender in self.plan.senders(name):
                wanted = [message for message in mark.messages if endpoint.inbox.consumes(mark.sender, message.port)]
                self.pending += [(name, mark.sender, item) for item in (mark._replace(messages=()), *wanted)]
        for told in self.tamper(mark) if mark.sender != BRIDGE else ():
            self.pending += [(BRIDGE, mark.sender, item) for item in (told._replace(messages=()), *told.messages)]

    def deliver(self, to, sender, item):
        inbox = self.bridge.barrier if to == BRIDGE else self.stations[to].inbox
        inbox.accept(item) if isinstance(item, Watermark) else inbox.deliver(sender, item)
        if to != BRIDGE and inbox.ready:
            self.spread(self.work(self.stations[to]))

    def work(self, endpoint):
        inputs, turn = endpoint.begin(), endpoint.stamp.turn
        late = {wire.name for wire in self.plan.wires[endpoint.name] if wire.episodic}
        assert all(message.stamp.turn == turn - (name in late) for name, message in inputs)
        seen = [(name, message.seq, message.data.tolist()) for name, message in inputs]
        assert seen == sorted(seen)
        self.handled[endpoint.name].append(seen)
        value = zlib.crc32(repr((endpoint.name, self.handled[endpoint.name])).encode())
        for count in range(value % 4):
            endpoint.send("out", [value % 997 + count], None, {})
        if "reset" in endpoint.outputs and turn in (0, 3):
            endpoint.send("reset", [turn, 0], None, {"request_id": "r"})
        endpoint.shutdown = turn == TURNS
        return endpoint.close()


@given(plans(), st.integers(), st.integers())
def test_the_order_of_arrival_changes_nothing(plan, one, other):
    first = Network(plan, one).run()
    assert first == Network(plan, other).run()
    assert first[1].count("step") == TURNS - 2
    assert all(len(turns) == TURNS + 1 for turns in first[2].values())


def restamp(**fields):
    def edit(mark):
        return [
            mark._replace(
                stamp=mark.stamp._replace(**{key: getattr(mark.stamp, key) + by for key, by in fields.items()})
            )
        ]

    return edit


def first_message(**fields):
    return lambda mark: [mark._replace(messages=(mark.messages[0]._replace(**fields), *mark.messages[1:]))]


def recount(by):
    return lambda mark: [mark._replace(emitted_counts=(mark.emitted_counts[0] + by, *mark.emitted_counts[1:]))]


FAULTS = {
    "unstamped": (Code.UNSTAMPED, lambda mark: [mark._replace(stamp=Stamp(0, 0, 0))]),
    "no stamp": (Code.UNSTAMPED, lambda mark: [mark._replace(stamp=None)]),
    "fractional stamp": (Code.UNSTAMPED, restamp(turn=0.0)),
    "negative time": (Code.UNSTAMPED, restamp(sim_time_ns=-(10**12))),
    "other epoch": (Code.WRONG_EPOCH, restamp(epoch=1)),
    "stale": (Code.STALE_TURN, restamp(turn=-1)),
    "future": (Code.FUTURE_TURN, restamp(turn=1)),
    "other time": (Code.WRONG_SIM_TIME, restamp(sim_time_ns=1)),
    "duplicate": (Code.DUPLICATE_WATERMARK, lambda mark: [mark, mark._replace(messages=())]),
    "hung": (Code.WATCHDOG, lambda mark: []),
    "port omitted": (Code.BAD_WATERMARK, lambda mark: [mark._replace(closed_outputs=(), emitted_counts=())]),
    "port invented": (
        Code.BAD_WATERMARK,
        lambda mark: [
            mark._replace(closed_outputs=(*mark.closed_outputs, "z"), emitted_counts=(*mark.emitted_counts, 0))
        ],
    ),
    "unequal lists": (Code.BAD_WATERMARK, lambda mark: [mark._replace(emitted_counts=())]),
    "negative count": (Code.BAD_WATERMARK, recount(-9)),
    "closed before its inputs": (Code.EARLY_WATERMARK, lambda mark: [mark._replace(consumed=mark.consumed - 1)]),
    "lost data": (Code.WATCHDOG, recount(1)),
    "data uncounted": (Code.EXCESS_DATA, recount(-1)),
    "data unstamped": (Code.UNSTAMPED, first_message(stamp=Stamp(0, 0, 0))),
    "data without seq": (Code.BAD_SEQ, first_message(seq=0)),
    "data on an unknown port": (Code.UNKNOWN_PORT, first_message(port="z")),
    "data twice": (Code.BAD_SEQ, lambda mark: [mark._replace(messages=(*mark.messages, mark.messages[0]))]),
}


@pytest.mark.parametrize("name", FAULTS)
@settings(max_examples=20)
@given(plans(), st.integers(), st.integers(1, TURNS), st.data())
def test_one_fault_names_its_node_and_turn_and_leaves_physics_untouched(name, plan, order, turn, data):
    code, edit = FAULTS[name]
    culprit = data.draw(st.sampled_from(plan.participants))

    def tamper(mark):
        if (mark.sender, mark.stamp.turn) != (culprit, turn):
            return [mark]
        assume(mark.emitted_counts[0] or not name.startswith("data"))
        return edit(mark)

    network = Network(plan, order, tamper)
    with pytest.raises(Fault) as raised:
        network.run()
    assert (raised.value.code, raised.value.node, raised.value.turn) == (code, culprit, turn)
    assert network.world.log == network.before


def two_nodes(**graph):
    nodes = {
        "arm": {"placement": "external", "outputs": ["reset"]},
        "judge": {"placement": "external", "verifier": True, "outputs": ["result"]},
    }
    wired = {"reset": "arm/reset", "episode_result": "judge/result"}
    plan = Plan(Graph.model_validate({"nodes": nodes, "bridge": {"inputs": wired}} | graph))
    bridge = LockstepBridge(plan, Tally(), EPOCH, lambda: 0.0)
    return bridge, lambda name: Watermark(bridge.stamp, name, plan.outputs.get(name, ()), (0,))


@pytest.mark.parametrize(
    ("closed", "budgets", "limit"),
    [("judge", {}, 10), ("arm", {}, 15), ("arm", {"turn_s": 20}, 20), ("arm", {"verdict_s": 60}, 60)],
)
def test_a_verifier_gets_the_longer_budget(closed, budgets, limit):
    bridge, mark = two_nodes(watchdog=budgets)
    bridge.start()
    bridge.barrier.accept(mark(closed))
    bridge.barrier.watch(limit)
    with pytest.raises(
        Fault, match=f"{'arm' if closed == 'judge' else 'judge'} did not close the turn within {limit} s"
    ):
        bridge.barrier.watch(limit + 0.01)


def test_the_barrier_refuses_all_that_is_out_of_step():
    bridge, mark = two_nodes()
    with pytest.raises(Fault, match="EARLY_WATERMARK"):
        bridge.barrier.accept(mark("arm"))
    opening = bridge.start()
    with pytest.raises(Fault, match="TURN_UNFINISHED"):
        bridge.barrier.open(opening)
    with pytest.raises(Fault, match="UNKNOWN_SENDER in turn 0 at stranger"):
        bridge.barrier.accept(mark("stranger"))
    bridge.barrier.accept(mark("arm"))
    with pytest.raises(Fault, match="TURN_UNFINISHED"):
        bridge.commit()
    bridge.barrier.accept(mark("judge"))
    with pytest.raises(Fault, match="NO_FIRST_RESET in turn 0 at arm/reset"):
        bridge.commit()
    with pytest.raises(Fault, match="TURN_UNFINISHED"):
        bridge.commit()
