"""Every use of Genesis's private parts. Each has a test that fails when Genesis changes what it relies on."""

import ctypes
import math
import mmap
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import partial
from typing import Any

import genesis as gs
import numpy as np
import torch
from genesis.engine.state_change import untracked_launches
from genesis.utils import misc, mjcf
from numpy.typing import NDArray
from quadrants.lang._ndarray import ScalarNdarray
from quadrants.lang.impl import get_runtime

from aisle_bridge.patching import replaced

RANK = 16.0
"""More than any friction. Genesis takes the larger of two, so adding this for each step of priority lets that win."""

_LARGE_ARRAY = 1 << 18
"""In elements."""

type ParsedModel = tuple[list[Any], list[Any], list[Any], list[Any]]


def parsed_model(mj: Any, geoms: NDArray[np.intp]) -> ParsedModel:
    """Links, joints, geoms and equalities as Genesis's MJCF importer lists them, from a model that is compiled already.

    Its public way in takes a file, and reads that with defaults of its own.
    """
    links, joints = mjcf.parse_links(mj, 1.0)
    shapes: list[Any] = [[] for _ in links]
    for geom in geoms:
        found = mjcf.parse_geom(mj, int(geom), 1.0, gs.surfaces.Default(), "")
        shapes[mj.geom_bodyid[geom]] += [shape for shape in found if "mesh" in shape]
    for signature in mj.exclude_signature.tolist():
        if shapes[a := signature >> 16] and shapes[b := signature & 0xFFFF]:
            links[a].setdefault("contact_exclusions", []).append(links[b]["name"])
    return links, joints, shapes, mjcf.parse_equalities(mj, 1.0)


def add_parsed(scene: gs.Scene, parsed: ParsedModel, **options: Any) -> Any:
    """Adds what `parsed_model` gave as one entity."""
    with replaced(mjcf, "parse_xml", lambda *_: parsed):
        return scene.add_entity(gs.morphs.MJCF(file="<mujoco/>", **options))


def always_scaling_masses(scene: gs.Scene) -> AbstractContextManager[None]:
    """Left to itself, Genesis decides by the bodies whether to scale masses, and compiles anew for each choice."""
    return replaced(scene.rigid_solver, "_jacobi_mass_spread_bound", lambda: math.inf)


def untouched_zeros() -> AbstractContextManager[None]:
    """While it lasts, a large new array on the CPU takes memory only where it is written.

    The solver's matrices have room for every contact of every object, and nearly all of that stays zero. Genesis would
    write those zeros, and so need memory by the square of the number of objects.
    """
    allocate = ScalarNdarray.__init__

    def lazily(array: Any, dtype: Any, shape: Any) -> None:
        if not _on_cpu() or math.prod(shape) < _LARGE_ARRAY:
            return allocate(array, dtype, shape)  # type: ignore[no-any-return]
        allocate(array, dtype, (1,) * len(shape))
        program = get_runtime().prog
        small, array.arr = array.arr, program.create_ndarray(array.dtype, shape, zero_fill=False)
        program.delete_ndarray(small)
        array._physical_shape = tuple(array.arr.shape)
        _discard(program.get_ndarray_data_ptr_as_int(array.arr), array.arr.nelement() * array.arr.element_size())

    return replaced(ScalarNdarray, "__init__", lazily)


def release_zeros(scene: gs.Scene) -> None:
    """Building copies one matrix in whole, which says for each pair of joints whether one carries the other."""
    mask = view(scene.rigid_solver.rigid_info.mass_parent_mask)
    if _on_cpu() and mask.size >= _LARGE_ARRAY:
        values = mask[places := mask.nonzero()]
        _discard(mask.ctypes.data, mask.nbytes)
        mask[places] = values


def _discard(address: int, size: int) -> None:
    """Zeroes memory. Whole pages go back to Linux, which gives out zeros when they are next used."""
    first = min(address + -address % mmap.PAGESIZE, address + size)
    last = max(address + size - (address + size) % mmap.PAGESIZE, first)
    ctypes.memset(address, 0, first - address)
    ctypes.memset(last, 0, address + size - last)
    if ctypes.CDLL(None).madvise(ctypes.c_void_p(first), ctypes.c_size_t(last - first), mmap.MADV_DONTNEED):
        ctypes.memset(first, 0, last - first)


def view(array: Any) -> Any:
    """One of the solver's arrays with the env axis first: in numpy on the CPU, and in torch on a GPU.

    Its getters and setters take five times as long. What is written here, Genesis does not notice until the next step.
    """
    tensor = misc.qd_to_torch(array, transpose=True, copy=False)
    return tensor.numpy() if _on_cpu() else tensor


class Stepper:
    """Takes one step of the rigid solver, without the timers, sensors and recorders that `Scene.step` attends to.

    Most of a small scene's step goes into handing the same hundreds of arrays to six kernels. So on the CPU, the
    launches of one step are kept ready and repeated, until something other than a step changes the scene.
    """

    def __init__(self, scene: gs.Scene) -> None:
        self._solver, self._changelog = scene.rigid_solver, scene.rigid_solver.changelog
        self.launches: list[Callable[[], object]] = []
        self._recording: list[Any] | None = None
        collider = self._solver.collider
        self._detect, collider.detection = collider.detection, self._detect_and_strip_ranks
        friction, remainder = view(collider.collider_state.contact_data.friction), np.fmod if _on_cpu() else torch.fmod
        self._strip_ranks = partial(remainder, friction, RANK, out=friction)

    def __call__(self) -> None:
        # Genesis expects subnormal floats to be flushed to zero, and a node in this thread expects them not to be.
        torch.set_flush_denormal(True)
        try:
            if self.launches and self._changelog.is_committed:
                for launch in self.launches:
                    launch()
                self._changelog.commit()
            else:
                self._step_in_full()
        finally:
            torch.set_flush_denormal(False)

    def _step_in_full(self) -> None:
        self.launches = []
        with untracked_launches():
            self._changelog.refresh_states()
            if _on_cpu() and self._changelog.is_committed:
                self._step_and_record()
            else:
                self._solver.substep()

    def _step_and_record(self) -> None:
        call, calls = misc.QuadrantsCallable.__call__, list[Any]()

        def noting(kernel: Any, *args: Any, **options: Any) -> Any:
            result = call(kernel, *args, **options)
            named = (tuple((name, id(value)) for name, value in options.items()),) if options else ()
            entry = misc._FAST_LAUNCH_CACHE.get((id(kernel), tuple(map(id, args)), *named))
            calls.append(entry and _ready_launch(entry))
            return result

        self._recording = calls
        with replaced(misc.QuadrantsCallable, "__call__", noting):
            self._solver.substep()
        self._recording, self.launches = None, calls if all(calls) else []

    def _detect_and_strip_ranks(self, *args: Any, **options: Any) -> None:
        """Takes RANK out of each contact's friction again, between finding the contacts and solving them."""
        self._detect(*args, **options)
        self._strip_ranks()
        if self._recording is not None:
            self._recording.append(self._strip_ranks)


def _ready_launch(entry: Any) -> Callable[[], object]:
    """A launch context finds its arrays' addresses when it is first used, and keeps them."""
    context = entry.t_kernel.make_launch_context()
    context.copy(entry.cached_ctx)
    return partial(entry.prog.launch_kernel, entry.compiled_kernel_data, context)


def _on_cpu() -> bool:
    return bool(gs.backend == gs.cpu)


def error_flags(scene: gs.Scene) -> Any:
    """Not zero for each env whose last step failed. `check_errno` says why, and takes ten times as long to ask."""
    return view(scene.rigid_solver._errno)
