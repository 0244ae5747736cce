"""What a motor puts on its joints in one step of an engine. Both engines get their forces from here.

An engine applies `force - damping * velocity`, with the velocity at the end of its step. That keeps high gains stable,
but the damping also acts like inertia during the step, so a motor at its effort limit has to give it up.
"""

import math

import numpy as np
from numpy.typing import NDArray

from aisle_bridge.camera.kernel import kernel

type Doubles = NDArray[np.float64]

POSITION, VELOCITY, EFFORT = range(3)
FIRST, END, MODE, LEAST_GOAL, MOST_GOAL, LEAST_EFFORT, MOST_EFFORT, SPEED, INERTIA, SPREAD = range(10)
"""The columns of a motor's row. It drives the weighted sum of the joints in the terms from FIRST to END.

INERTIA is the least that it ever has to move, and SPREAD the sum of the weights' sizes.
"""
COORDINATE, DOF, WEIGHT, TARGET, RATIO, OFFSET, LOW, HIGH, SHARE = range(9)
"""The columns of a term. Its joint's target is OFFSET + RATIO * that command. SHARE makes an effort the motor's."""

_SPEED_TOLERANCE = 0.01
"""A load as large as the effort limit takes a joint this share past its velocity limit."""


@kernel
def drive_motors(
    table: Doubles,
    terms: Doubles,
    gains: Doubles,
    commands: Doubles,
    passive: Doubles,
    qpos: Doubles,
    qvel: Doubles,
    step: float,
    outputs: Doubles,
) -> None:
    """`gains` holds kp and kv, `commands` targets and feed-forward, and `outputs` force, damping and the velocity."""
    for env in range(len(qpos)):
        for dof in range(len(passive)):
            outputs[0, env, dof], outputs[1, env, dof] = 0.0, passive[dof]
        for index in range(len(table)):
            motor = table[index]
            first, last, mode, top_speed, inertia = (
                int(motor[FIRST]),
                int(motor[END]),
                motor[MODE],
                motor[SPEED],
                motor[INERTIA] / step,
            )
            position = speed = gain = goal = effort = 0.0
            for at in range(first, last):
                term = terms[at]
                weight, target = term[WEIGHT], int(term[TARGET])
                position += weight * qpos[env, int(term[COORDINATE])]
                speed += weight * qvel[env, int(term[DOF])]
                gain += weight * (qvel[env, int(term[DOF])] - outputs[2, env, int(term[DOF])])
                told = commands[0, env, target]
                effort += term[SHARE] * (commands[1, env, target] + (told if mode == EFFORT else 0.0))
                if mode == POSITION:
                    goal += weight * min(max(term[OFFSET] + term[RATIO] * told, term[LOW]), term[HIGH])
                else:
                    goal += weight * term[RATIO] * told
            goal, damping = min(max(goal, motor[LEAST_GOAL]), motor[MOST_GOAL]), gains[env, index, 1]
            if mode == POSITION:
                effort += gains[env, index, 0] * (goal - position) - damping * speed
            elif mode == VELOCITY:
                effort += damping * (min(max(goal, -top_speed), top_speed) - speed)

            # The change of speed at which the motor would stop pushing.
            stride = abs(effort) / damping if damping > 0 else np.inf
            # A step changes the speed by no more than effort / (inertia + damping), which must fit below the limit.
            if top_speed < np.inf:
                strength = max(motor[MOST_EFFORT], -motor[LEAST_EFFORT])
                strength = strength if strength < np.inf else abs(effort) + inertia * top_speed
                brake = max(strength / (_SPEED_TOLERANCE * top_speed), damping)
                least, most = (-top_speed - speed) * (inertia + brake), (top_speed - speed) * (inertia + brake)
                if not least < effort < most:
                    effort, damping = min(max(effort, least), most), brake
                    stride = (
                        min(stride, abs(effort) / (inertia + brake))
                        if abs(speed) < top_speed
                        else abs(speed) - top_speed
                    )
                elif effort != 0:
                    room = abs(math.copysign(top_speed, effort) - speed)
                    damping, stride = max(damping, abs(effort) / room - inertia), min(stride, room)
                # A load that sped the joint up in the last step will do so again.
                room = top_speed - math.copysign(1.0, gain) * speed
                if 0 < room < abs(gain):
                    damping = max(damping, min(inertia * (abs(gain) / room - 1), brake))
            # At the limit, only so much damping stays as keeps the joint from changing its speed by more than that.
            limited = min(max(effort, motor[LEAST_EFFORT]), motor[MOST_EFFORT])
            if limited != effort and stride > 0:
                damping = min(max(abs(limited) / stride - inertia, 0.0), damping)

            for at in range(first, last):
                dof, weight = int(terms[at, DOF]), terms[at, WEIGHT]
                own = damping * abs(weight) * motor[SPREAD]
                outputs[0, env, dof] += weight * limited + own * qvel[env, dof]
                outputs[1, env, dof] += own
        for dof in range(len(passive)):
            outputs[2, env, dof] = qvel[env, dof]
