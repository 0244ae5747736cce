"""Prints the seconds of a step of plain MuJoCo with the demo's four camera streams, on software GL without shadows.

It runs in a process of its own, with MUJOCO_GL=egl, because Genesis sets up GL differently.
"""

import mujoco

from benchmark._baseline import plain_mujoco, timed_mujoco

model, data = plain_mujoco()
model.vis.quality.offsamples, model.light_castshadow[:] = 0, False
overhead, wrist, depth, segments = (
    mujoco.Renderer(model, *size) for size in ((480, 640), (240, 320), *[(480, 640)] * 2)
)
depth.enable_depth_rendering()
segments.enable_segmentation_rendering()
STREAMS = (overhead, "overhead", 30), (wrist, "wrist", 30), (depth, "overhead", 15), (segments, "overhead", 15)


def draw(step: int) -> None:
    for renderer, camera, hz in STREAMS:
        if step * hz % 100 < hz:
            renderer.update_scene(data, camera)
            renderer.render()


draw(0)
print(timed_mujoco(model, data, 40, draw))
for each, _, _ in STREAMS:
    each.close()
