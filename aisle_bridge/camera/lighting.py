"""The colour of a lit surface: the metallic-roughness model that Genesis uses, without shadows.

It works in the frame of the part, since moving a few lights there costs less than moving its vertices out.
"""

import math
from typing import NamedTuple

from aisle_bridge.camera.kernel import inline
from aisle_bridge.camera.lanes import Lanes, Lanes3, absolute, maximum, minimum, select, splat, sqrt
from aisle_bridge.camera.layout import DIRECTIONAL, SPOT, Affine, PackedScene, PlacedPart, Record, Records, Triple

DIELECTRIC = 0.04
"""The share of light that a non-metal mirrors head-on."""


class Shader(NamedTuple):
    """The lighting inputs that are the same for all points of a part."""

    lights: Records
    ambient: Lanes3
    emissive: Lanes3
    eye: Lanes3
    up: Lanes3
    matte: bool
    roughness: float
    metallic: float


@inline
def transform_lights(lights: Records, to_world: Affine, out: Records) -> None:
    for i in range(len(lights)):
        light, (x, y, z) = lights[i], to_world
        position = to_local(to_world, (light.position[0], light.position[1], light.position[2]))
        for axis in range(3):
            out[i].position[axis] = position[axis]
            out[i].back[axis] = x[axis] * light.back[0] + y[axis] * light.back[1] + z[axis] * light.back[2]


@inline
def to_local(to_world: Affine, point: Triple) -> Triple:
    a, b, c = to_world
    x, y, z = point[0] - a[3], point[1] - b[3], point[2] - c[3]
    return a[0] * x + b[0] * y + c[0] * z, a[1] * x + b[1] * y + c[1] * z, a[2] * x + b[2] * y + c[2] * z


@inline
def shader_of(packed: PackedScene, placed: PlacedPart, lights: Records) -> Shader:
    part, ambient, eye, up = placed.part, _triple(packed.ambient), _triple(placed.eye), _triple(placed.up)
    return Shader(lights, ambient, _triple(part.emissive), eye, up, part.matte, part.roughness, part.metallic)


@inline
def shade(shader: Shader, albedo: Lanes3, normal: Lanes3, point: Lanes3) -> Lanes3:
    """From a linear colour and a unit normal to the pixel's sRGB, where 255 is white and more is possible."""
    view, metallic = normal if shader.matte else normalised(_minus(shader.eye, point)), shader.metallic
    # The light that takes the surface's colour, and the light that does not.
    tinted, white = shader.ambient, shader.emissive
    if metallic > 0:
        # Polished metal mirrors a plain sky: the ambient light, and above the horizon the suns' too.
        tinted = _add_scaled(tinted, tinted, splat(_polish(shader)))
    for i in range(len(shader.lights)):
        light = shader.lights[i]
        towards, strength = _incidence(light, point)
        cosine = maximum(_dot(normal, towards), 0.001)
        highlight, grazing = _highlight(shader, normal, view, towards, cosine)
        strength, head_on = strength * cosine, 1 - grazing
        diffuse = (1 - DIELECTRIC) ** 2 * (1 - metallic) / math.pi
        share = strength * head_on * (diffuse + metallic * highlight)
        if metallic > 0 and light.kind == DIRECTIONAL:
            mirrored_up = 2 * _dot(normal, view) * _dot(normal, shader.up) - _dot(view, shader.up)
            sky = minimum(maximum(5 * mirrored_up + 0.5, 0), 1) * maximum(_dot(towards, shader.up), 0)
            share = share + sky * (_polish(shader) * 0.5 / math.pi)
        radiance = _triple(light.radiance)
        tinted = _add_scaled(tinted, radiance, share)
        white = _add_scaled(white, radiance, strength * highlight * (grazing + head_on * (DIELECTRIC * (1 - metallic))))
    return (
        _linear_to_srgb(white[0] + tinted[0] * albedo[0]),
        _linear_to_srgb(white[1] + tinted[1] * albedo[1]),
        _linear_to_srgb(white[2] + tinted[2] * albedo[2]),
    )


@inline
def _polish(shader: Shader) -> float:
    return shader.metallic * (1 - shader.roughness) ** 2 * (1 - 0.55 * shader.roughness)


@inline
def _incidence(light: Record, point: Lanes3) -> tuple[Lanes3, Lanes]:
    """The direction to a light, and the share of its radiance that arrives."""
    if light.kind == DIRECTIONAL:
        return _triple(light.back), splat(1.0)
    offset = _minus(_triple(light.position), point)
    towards, strength = normalised(offset), 1 / _dot(offset, offset)
    if light.kind == SPOT:
        cone = maximum((_dot(_triple(light.back), towards) - light.cos_cutoff) / (1 - light.cos_cutoff), 0)
        strength = strength * cone * cone
    return towards, strength


@inline
def _highlight(shader: Shader, normal: Lanes3, view: Lanes3, towards: Lanes3, cosine: Lanes) -> tuple[Lanes, Lanes]:
    """The GGX lobe with Smith's masking, and Schlick's weight. A matte surface takes their usual values."""
    if shader.matte:
        return (shader.roughness / (1.8 * math.pi)) / (1 + cosine), splat(0.0)
    alpha2, k = shader.roughness**4, (shader.roughness + 1) ** 2 / 8
    # The cosines to the vector halfway between the view and the light need no such vector.
    facing, sum_cosine = _dot(normal, view), maximum(1 + _dot(view, towards), 1e-6)
    aligned = maximum(facing + cosine, 0)
    spread = maximum(sum_cosine - aligned * aligned * ((1 - alpha2) / 2), sum_cosine * alpha2)
    masking = (absolute(facing) * (1 - k) + k) * (cosine * (1 - k) + k)
    lobe = sum_cosine * sum_cosine * (alpha2 / (4 * math.pi)) / (spread * spread * masking)
    off = 1 - sqrt(0.5 * sum_cosine)
    return lobe, (off * off) * (off * off) * off


@inline
def srgb_to_linear(x: Lanes) -> Lanes:
    """sRGB in 0..1 to linear light, by a fitted polynomial."""
    return x * (0.04811 + x * (0.46966 + x * (0.67239 - 0.19016 * x)))


@inline
def _linear_to_srgb(x: Lanes) -> Lanes:
    """Linear light to sRGB in 0..255, by a fit in its square and fourth roots."""
    x = minimum(x, 16)
    root = sqrt(x)
    return select(x > 0.0031308, 194.44 * root + 90.828 * sqrt(root) - 7.581 * x - 22.672, 3294.6 * x)


@inline
def normalised(a: Lanes3) -> Lanes3:
    scale = 1 / sqrt(_dot(a, a) + 1e-20)
    return a[0] * scale, a[1] * scale, a[2] * scale


@inline
def _triple(values: Record) -> Lanes3:
    return splat(values[0]), splat(values[1]), splat(values[2])


@inline
def _dot(a: Lanes3, b: Lanes3) -> Lanes:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def _minus(a: Lanes3, b: Lanes3) -> Lanes3:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def _add_scaled(total: Lanes3, a: Lanes3, scale: Lanes) -> Lanes3:
    return total[0] + a[0] * scale, total[1] + a[1] * scale, total[2] + a[2] * scale
