"""The pipes between processes, without ROS: each end gets to read only when something would have woken it."""

import select
from contextlib import ExitStack
from functools import partial

from hypothesis import given
from hypothesis import strategies as st

from aisle_bridge.lockstep.messages import BRIDGE
from aisle_bridge.ros.sim.turns.pipes import Pipes, make_pipes
from lockstep.test_barrier import plans


@given(plans(), st.randoms(use_true_random=False), st.data())
def test_every_turn_completes_and_a_participant_wakes_only_for_its_last_senders(plan, rng, data):
    remote = data.draw(st.sets(st.sampled_from(plan.participants), min_size=1))
    process_of = {name: name if name in remote else BRIDGE for name in (BRIDGE, *plan.participants)}
    heard = {name: set() for name in (BRIDGE, *remote)}

    def deliver(reader, sender, raw):
        heard[reader].add((sender, int(raw)))

    def close(name, turn):
        pipes[process_of[name]].send(name, b"%d" % turn)
        heard[process_of[name]].add((name, turn))

    def may_begin(name, turn):
        needed = {(wire.node, turn - 1) for wire in plan.wires[name] if wire.episodic and turn}
        return needed | {(sender, turn) for sender in plan.upstream(name)} <= heard[process_of[name]]

    with ExitStack() as undo:
        address = make_pipes(plan, remote, undo)
        pipes = {name: Pipes(plan, address, 1, name, partial(deliver, name), undo) for name in sorted(heard)}
        for turn in range(3):
            close(BRIDGE, turn)
            waiting, wakes = list(plan.participants), dict.fromkeys(pipes, 0)
            while not {(name, turn) for name in plan.participants} <= heard[BRIDGE]:
                if name := next((name for name in waiting if may_begin(name, turn)), None):
                    waiting.remove(name)
                    close(name, turn)
                else:
                    woken = [name for name, own in pipes.items() if select.select([own._waking], [], [], 0)[0]]
                    assert woken, f"{waiting} would sleep for ever"
                    pipes[name := rng.choice(woken)].receive(0)
                    wakes[name] += 1
            # The bridge precedes every other sender, so it never wakes a participant that has one.
            assert all(wakes[name] <= max(len(plan.upstream(name) - {BRIDGE}), 1) for name in remote)
