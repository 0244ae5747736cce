"""A SIMD value for numba: WIDTH floats, integers or booleans that arithmetic and comparisons treat at once.

numba vectorises only long, plain loops, and a rasteriser's are short and masked. A scalar operand is repeated across
the lanes. LLVM picks the instructions, so this runs on any processor. The functions work inside kernels only, index
an array as if it were flat, and check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8

type Lanes = Any
type Lanes3 = tuple[Lanes, Lanes, Lanes]


class _LanesType(types.Type):
    def __init__(self, scalar: Any) -> None:
        self.scalar = scalar
        super().__init__(f"Lanes({scalar})")


_FLOATS, _INTS, _MASK = (_LanesType(scalar) for scalar in (types.float32, types.int32, types.boolean))
_I32 = ir.IntType(32)
_OCTETS = ir.VectorType(ir.IntType(8), 4 * WIDTH)
_VECTORS = {
    _FLOATS: ir.VectorType(ir.FloatType(), WIDTH),
    _INTS: ir.VectorType(_I32, WIDTH),
    _MASK: ir.VectorType(ir.IntType(1), WIDTH),
}


@register_model(_LanesType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, _VECTORS[lanes])


def _indices(values: list[int]) -> Any:
    return ir.Constant(ir.VectorType(_I32, len(values)), values)


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: _LanesType) -> Any:
    if given == wanted:
        return value
    scalar = context.cast(builder, value, given, wanted.scalar)
    first = builder.insert_element(_VECTORS[wanted](ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, first, _indices([0] * WIDTH))


def _common(*operands: Any) -> _LanesType | None:
    kinds = {operand for operand in operands if isinstance(operand, _LanesType)}
    return kinds.pop() if len(kinds) == 1 else None


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, signature, name), arguments)


def _define(function: Any, emit: Callable[[Any, bool, Any, Any], Any], result: _LanesType | None = None) -> None:
    """Gives a function of two arguments a meaning for lanes. `emit` learns whether they are floats."""

    @type_callable(function)
    def _type(context: Any) -> Any:
        return lambda a, b: _common(a, b) and (result or _common(a, b))

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Number)
    @lower_builtin(function, types.Number, _LanesType)
    def _lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = _common(*signature.args)
        assert kind
        a, b = (_spread(context, builder, *pair, kind) for pair in zip(arguments, signature.args, strict=True))
        return emit(builder, kind == _FLOATS, a, b)


def _arithmetic(name: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda builder, floats, a, b: (
        getattr(builder, "f" + name)(a, b, flags=["contract"]) if floats else getattr(builder, name)(a, b)
    )


def _comparison(sign: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda builder, floats, a, b: (builder.fcmp_ordered if floats else builder.icmp_signed)(sign, a, b)


def _float_function(name: str) -> Callable[[Any, bool, Any, Any], Any]:
    return lambda builder, _, a, b: _call(builder, f"llvm.{name}.v{WIDTH}f32", a.type, a, b)


def minimum(a: Lanes, b: Lanes) -> Lanes:
    """The smaller float in each lane; of a number and a NaN, the number."""


def maximum(a: Lanes, b: Lanes) -> Lanes:
    """The larger float in each lane; of a number and a NaN, the number."""


for _name in ("add", "sub", "mul"):
    _define(getattr(operator, _name), _arithmetic(_name))
for _name, _instruction in {"and_": "and_", "or_": "or_", "xor": "xor", "lshift": "shl", "rshift": "lshr"}.items():
    _define(getattr(operator, _name), _arithmetic(_instruction))
for _name, _sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _name), _comparison(_sign), _MASK)
_define(operator.truediv, _arithmetic("div"))
_define(minimum, _float_function("minnum"))
_define(maximum, _float_function("maxnum"))


def _unary(given: _LanesType, result: Any, emit: Callable[[Any, Any], Any]) -> Any:
    def typer(_: Any, a: Any) -> Any:
        return result(given), lambda _context, builder, _signature, arguments: emit(builder, arguments[0])

    return intrinsic(typer)


sqrt, floor, absolute = (
    _unary(_FLOATS, _FLOATS, lambda builder, a, name=name: _call(builder, f"llvm.{name}.v{WIDTH}f32", a.type, a))  # type: ignore[misc]
    for name in ("sqrt", "floor", "fabs")
)
to_int = _unary(_FLOATS, _INTS, lambda builder, a: builder.fptosi(a, _VECTORS[_INTS]))
round_to_int = _unary(
    _FLOATS,
    _INTS,
    lambda builder, a: builder.fptosi(_call(builder, f"llvm.roundeven.v{WIDTH}f32", a.type, a), _VECTORS[_INTS]),
)
to_float = _unary(_INTS, _FLOATS, lambda builder, a: builder.sitofp(a, _VECTORS[_FLOATS]))
as_int = _unary(_FLOATS, _INTS, lambda builder, a: builder.bitcast(a, _VECTORS[_INTS]))
as_float = _unary(_INTS, _FLOATS, lambda builder, a: builder.bitcast(a, _VECTORS[_FLOATS]))
any_of = _unary(
    _MASK, types.boolean, lambda builder, a: _call(builder, f"llvm.vector.reduce.or.v{WIDTH}i1", ir.IntType(1), a)
)
bits = _unary(
    _MASK, types.int64, lambda builder, a: builder.zext(builder.bitcast(a, ir.IntType(WIDTH)), ir.IntType(64))
)


@intrinsic
def ramp(_: Any) -> Any:
    """0, 1, 2 and so on."""
    return _INTS(), lambda *_: _indices([*range(WIDTH)])


@intrinsic
def high_bytes(_: Any, a: Any, b: Any) -> Any:
    """Each integer's second and fourth byte: one of `a`, then one of `b`, twice."""

    def emit(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        octets = (builder.bitcast(value, _OCTETS) for value in arguments)
        order = _indices([i + 1 if i % 2 == 0 else i + 4 * WIDTH for i in range(4 * WIDTH)])
        return builder.bitcast(builder.shuffle_vector(*octets, order), _VECTORS[_INTS])

    return _INTS(a, b), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """A scalar in every lane."""
    kind = _FLOATS if isinstance(value, types.Float) else _INTS
    return kind(value), lambda context, builder, _, arguments: _spread(context, builder, arguments[0], value, kind)


@intrinsic
def select(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes where `mask` holds, `b` in the others."""
    kind = _common(a, b)
    assert kind

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        choices = (_spread(context, builder, *pair, kind) for pair in zip(arguments[1:], (a, b), strict=True))
        return builder.select(arguments[0], *choices)

    return kind(mask, a, b), emit


def _address(context: Any, builder: Any, array_type: Any, arguments: Any, pointee: Any) -> Any:
    """`arguments` start with an array and an index."""
    assert array_type.layout == "C"
    array, index = arguments[:2]
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), pointee.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The elements from `index` on."""
    kind = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, array, arguments, _VECTORS[kind]), align=4)

    return kind(array, types.intp), emit


@intrinsic
def load_halves(_: Any, array: Any, first: Any, second: Any) -> Any:
    """Half of the lanes from `first` on, and half from `second` on."""
    kind = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        half = ir.VectorType(_VECTORS[kind].element, WIDTH // 2)
        a, b = (
            builder.load(_address(context, builder, array, (arguments[0], at), half), align=4) for at in arguments[1:]
        )
        return builder.shuffle_vector(a, b, _indices([*range(WIDTH)]))

    return kind(array, types.intp, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Writes the elements from `index` on."""
    kind = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        address = _address(context, builder, array, arguments, _VECTORS[kind])
        builder.store(_spread(context, builder, arguments[2], value, kind), address, align=4)

    return types.void(array, types.intp, value), emit


@intrinsic
def store_rgb(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Writes the low three bytes of each integer to a byte array."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        octets = builder.bitcast(arguments[2], _OCTETS)
        rgb = builder.shuffle_vector(octets, octets, _indices([i for i in range(4 * WIDTH) if i % 4 != 3]))
        builder.store(rgb, _address(context, builder, array, arguments, rgb.type), align=1)

    return types.void(array, types.intp, _INTS), emit


@intrinsic
def store_pairs(_: Any, array: Any, index: Any, firsts: Any, seconds: Any) -> Any:
    """Writes an element of each in turn, from `index` on."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        both = builder.shuffle_vector(*arguments[2:], _indices([i // 2 + i % 2 * WIDTH for i in range(2 * WIDTH)]))
        builder.store(both, _address(context, builder, array, arguments, both.type), align=4)

    return types.void(array, types.intp, firsts, seconds), emit


@intrinsic
def gather_pairs(_: Any, array: Any, indices: Any, stride: Any) -> Any:
    """The elements at `indices` times `stride`, and those that follow them."""
    kind = _LanesType(array.dtype)
    result = types.UniTuple(kind, 2)

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        pairs = ir.VectorType(ir.IntType(64), WIDTH)(ir.Undefined)
        for i in map(_I32, range(WIDTH)):
            index = builder.mul(builder.zext(builder.extract_element(arguments[1], i), ir.IntType(64)), arguments[2])
            pair = builder.load(_address(context, builder, array, (arguments[0], index), ir.IntType(64)), align=4)
            pairs = builder.insert_element(pairs, pair, i)
        both = builder.bitcast(pairs, ir.VectorType(_VECTORS[kind].element, 2 * WIDTH))
        halves = [builder.shuffle_vector(both, both, _indices([*range(first, 2 * WIDTH, 2)])) for first in (0, 1)]
        return context.make_tuple(builder, result, halves)

    return result(array, _INTS, types.intp), emit
