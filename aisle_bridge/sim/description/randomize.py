"""Turns a scene's randomisation toggles into plain values, which everything else then reads."""

from random import Random
from typing import Any

from aisle_bridge.sim.description.object_schema import DEFAULT_FRICTION, MAX_FRICTION, Object
from aisle_bridge.sim.description.schema import Camera, Randomize, SceneConfig


def realised(scene: SceneConfig) -> SceneConfig:
    toggles = scene.randomize
    light, paint, grip, shake = (
        Random(f"{name} {toggles.seed}") for name in ("lighting", "textures", "friction_jitter", "camera_jitter")
    )

    def vary(body: Object) -> Object:
        update: dict[str, Any] = {}
        if toggles.textures and body.paint:
            update["color"] = tuple(min(1.0, channel * paint.uniform(0.8, 1.2)) for channel in body.paint)
        if toggles.friction_jitter:
            friction = DEFAULT_FRICTION if body.friction is None else body.friction
            update["friction"] = min(friction * grip.uniform(0.9, 1.1), MAX_FRICTION)
        return body.model_copy(update=update)

    def move(camera: Camera) -> Camera:
        if camera.mount or not toggles.camera_jitter:
            return camera
        return camera.model_copy(update={"pos": tuple(axis + shake.uniform(-0.02, 0.02) for axis in camera.pos)})

    ambient = tuple(light.uniform(0.3, 0.8) for _ in range(3)) if toggles.lighting else scene.ambient_light
    return scene.model_copy(
        update={
            "randomize": Randomize(),
            "ambient_light": ambient,
            "objects": scene.objects | {name: vary(body) for name, body in scene.movable.items()},
            "cameras": {name: move(camera) for name, camera in scene.cameras.items()},
        }
    )
