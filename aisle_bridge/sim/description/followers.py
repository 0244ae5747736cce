"""Makes the limits of joints that follow each other agree, since a follower that cannot move holds its leader back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from aisle_bridge.sim.description.robot import UNLIMITED, Coupling, JointLimits, Range
from aisle_bridge.sim.description.source import RobotFileError


def reconciled(
    joints: Mapping[str, JointLimits], couplings: Sequence[Coupling]
) -> tuple[dict[str, JointLimits], list[str]]:
    """The limits that hold for each joint, and a sentence for each range that was not taken as written."""
    limits, notes = dict(joints), []
    for tie in _followers_first(couplings):
        if not tie.ratio:
            continue
        own, leader = limits[tie.follower], limits[tie.leader]
        allowed = _overlap(leader.range, _as_leader(tie, own.range))
        mirrored = _overlap(leader.range, _as_leader(tie, (-own.range[1], -own.range[0])))
        if _width(allowed) < 0.5 * _width(mirrored):
            notes.append(f"The range of {tie.follower} has the wrong sign for following {tie.leader}. It is mirrored.")
            limits[tie.follower], allowed = replace(own, range=(-own.range[1], -own.range[0])), mirrored
        elif not _width(allowed) and _width(leader.range):
            spans = "[{:g}, {:g}]".format(*own.range)
            raise RobotFileError(
                f"joint '{tie.follower}' follows '{tie.leader}', which never puts it in its range {spans}"
            )
        limits[tie.leader] = replace(leader, range=allowed, speed=min(leader.speed, own.speed / abs(tie.ratio)))
    return limits, notes


def relative_to(driven: Sequence[str], couplings: Sequence[Coupling]) -> dict[str, Coupling]:
    """For each joint that is driven or is tied to one that is, how it follows a driven joint. A tie holds both ways."""
    found = {name: Coupling(name, name, 1, 0) for name in driven}
    backwards = [Coupling(t.leader, t.follower, 1 / t.ratio, -t.offset / t.ratio) for t in couplings if t.ratio]
    pending = list(driven)
    for name in pending:
        for tie in (*couplings, *backwards):
            if tie.leader == name and tie.follower not in found:
                _, leader, ratio, offset = found[name]
                found[tie.follower] = Coupling(tie.follower, leader, tie.ratio * ratio, tie.offset + tie.ratio * offset)
                pending.append(tie.follower)
    return found


def _followers_first(couplings: Sequence[Coupling]) -> list[Coupling]:
    leaders = {tie.follower: tie.leader for tie in couplings}

    def depth(tie: Coupling) -> int:
        name, chain = tie.follower, []
        while name in leaders and name not in chain:
            chain.append(name)
            name = leaders[name]
        return len(chain)

    return sorted(couplings, key=depth, reverse=True)


def _as_leader(tie: Coupling, span: Range) -> Range:
    if span == UNLIMITED:
        return span
    low, high = sorted((end - tie.offset) / tie.ratio for end in span)
    return low, high


def _overlap(a: Range, b: Range) -> Range:
    return max(a[0], b[0]), min(a[1], b[1])


def _width(span: Range) -> float:
    return max(span[1] - span[0], 0)
