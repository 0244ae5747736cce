"""The colour of a lit surface: the metallic-roughness model that Genesis uses, without shadows."""

import math

from aisle_bridge.camera.kernel import inline
from aisle_bridge.camera.lanes import Lanes, Lanes3, absolute, maximum, minimum, select, splat, sqrt
from aisle_bridge.camera.layout import AMBIENT, SPOT, SUN, Record, Records

DIELECTRIC = 0.04
"""The share of light that a non-metal mirrors head-on."""


@inline
def shade(lights: Records, part: Record, color: Lanes3, normal: Lanes3, point: Lanes3, eye: Lanes3) -> Lanes3:
    """From the surface's sRGB colour to the pixel's, where 1 is white and more is possible. Vectors are in the world."""
    albedo = _decode(color[0]), _decode(color[1]), _decode(color[2])
    normal = view = _unit(normal)
    if not part.matte:
        view = _unit(_minus(eye, point))
    total, sky = _triple(part.emissive), _triple((0.0, 0.0, 0.0))
    for i in range(len(lights)):
        light = lights[i]
        radiance = _triple(light.radiance)
        if light.kind == AMBIENT:
            total = _add_product(total, radiance, albedo)
            sky = _add_product(sky, radiance, _triple((1.0, 1.0, 1.0)))
            continue
        towards, strength = _incidence(light, point)
        cosine = maximum(_dot(normal, towards), 0.001)
        highlight, grazing = _highlight(part, normal, view, towards, cosine)
        strength = strength * cosine
        reflected = (
            strength * _reflectance(albedo[0], part.metallic, highlight, grazing),
            strength * _reflectance(albedo[1], part.metallic, highlight, grazing),
            strength * _reflectance(albedo[2], part.metallic, highlight, grazing),
        )
        total = _add_product(total, radiance, reflected)
        if light.kind == SUN and part.metallic > 0:
            mirrored_up = 2 * _dot(normal, view) * normal[2] - view[2]
            share = minimum(maximum(5 * mirrored_up + 0.5, 0), 1) * maximum(towards[2], 0) * (0.5 / math.pi)
            sky = _add_product(sky, radiance, (share, share, share))
    if part.metallic > 0:
        # Polished metal mirrors a plain sky: the ambient light, and above the horizon the suns' too.
        polish = part.metallic * (1 - part.roughness) ** 2 * (1 - 0.55 * part.roughness)
        total = _add_product(total, sky, (albedo[0] * polish, albedo[1] * polish, albedo[2] * polish))
    return _encode(total[0]), _encode(total[1]), _encode(total[2])


@inline
def _incidence(light: Record, point: Lanes3) -> tuple[Lanes3, Lanes]:
    """The direction to a light, and the share of its radiance that arrives."""
    back = splat(-light.direction[0]), splat(-light.direction[1]), splat(-light.direction[2])
    if light.kind == SUN:
        return back, splat(1.0)
    offset = _minus(_triple(light.position), point)
    towards, strength = _unit(offset), 1 / _dot(offset, offset)
    if light.kind == SPOT:
        cone = maximum((_dot(back, towards) - light.cos_cutoff) / (1 - light.cos_cutoff), 0)
        strength = strength * cone * cone
    return towards, strength


@inline
def _highlight(part: Record, normal: Lanes3, view: Lanes3, towards: Lanes3, cosine: Lanes) -> tuple[Lanes, Lanes]:
    """The GGX lobe with Smith's masking, and Schlick's weight. A matte surface takes their usual values."""
    if part.matte:
        return (part.roughness / (1.8 * math.pi)) / (1 + cosine), splat(0.0)
    half = _unit((view[0] + towards[0], view[1] + towards[1], view[2] + towards[2]))
    alpha2, k = part.roughness**4, (part.roughness + 1) ** 2 / 8
    aligned, facing = maximum(_dot(normal, half), 0), absolute(_dot(normal, view))
    spread = aligned * aligned * (alpha2 - 1) + 1
    lobe = (alpha2 / (4 * math.pi)) / (spread * spread * (facing * (1 - k) + k) * (cosine * (1 - k) + k))
    off = 1 - _dot(view, half)
    return minimum(lobe, 1e6), off * off * off * off * off


@inline
def _reflectance(albedo: Lanes, metallic: float, highlight: Lanes, grazing: Lanes) -> Lanes:
    head_on = albedo * metallic + DIELECTRIC * (1 - metallic)
    mirrored = head_on + (1 - head_on) * grazing
    return (1 - mirrored) * albedo * ((1 - DIELECTRIC) * (1 - metallic) / math.pi) + mirrored * highlight


@inline
def _decode(x: Lanes) -> Lanes:
    """sRGB to linear light, by a fitted polynomial."""
    return x * (0.04811 + x * (0.46966 + x * (0.67239 - 0.19016 * x)))


@inline
def _encode(x: Lanes) -> Lanes:
    """Linear light to sRGB, by a fit in its square and fourth roots."""
    x = minimum(x, 16)
    root = sqrt(x)
    return select(x > 0.0031308, 0.7625 * root + 0.35619 * sqrt(root) - 0.02973 * x - 0.08891, 12.92 * x)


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
def _add_product(total: Lanes3, a: Lanes3, b: Lanes3) -> Lanes3:
    return total[0] + a[0] * b[0], total[1] + a[1] * b[1], total[2] + a[2] * b[2]


@inline
def _unit(a: Lanes3) -> Lanes3:
    scale = 1 / sqrt(_dot(a, a) + 1e-20)
    return a[0] * scale, a[1] * scale, a[2] * scale
