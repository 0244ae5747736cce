"""Finds the pairs of one robot's or object's links that must not collide."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import combinations, product
from typing import Any

import mujoco


def excluded_pairs(model: Any, rules: Mapping[range, str]) -> Iterator[tuple[int, int]]:
    """`rules` gives `self_collision` for each run of bodies. Links on the two sides of one joint never collide."""
    overlapping = _overlapping(model) if "apart" in rules.values() else set()
    for bodies, rule in rules.items():
        solid = [body for body in bodies if model.body_geomnum[body]]
        if rule == "none":
            yield from combinations(solid, 2)
            continue
        groups, group_of = defaultdict(list), weld_groups(model)
        for body in solid:
            groups[group_of[body]].append(body)
        # MuJoCo and Genesis each leave out some of these pairs by themselves, but not the same ones.
        pairs = set()
        for group, members in list(groups.items()):
            above = group_of[model.body_parentid[group]]
            while above and not groups[above]:  # a joint with several axes is a chain of links without shapes
                above = group_of[model.body_parentid[above]]
            pairs |= {*combinations(members, 2), *product(groups[above], members)}
        if rule == "apart":
            pairs |= {pair for pair in overlapping if pair[0] in bodies and pair[1] in bodies}
        yield from sorted({(min(pair), max(pair)) for pair in pairs})


def weld_groups(model: Any) -> list[int]:
    """For each body, the topmost one that it is fixed to, short of the world."""
    groups = [0]
    for body, parent in enumerate(model.body_parentid[1:].tolist(), 1):
        groups.append(body if model.body_jntnum[body] or not parent else groups[parent])
    return groups


def _overlapping(model: Any) -> set[tuple[int, int]]:
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    mujoco.mj_collision(model, data)
    return {(a, b) for a, b in model.geom_bodyid[data.contact.geom[data.contact.dist < 0]].tolist()}
