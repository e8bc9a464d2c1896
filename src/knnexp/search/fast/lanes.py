"""Vectors of eight float64 numbers, which the CPU handles with one instruction.

numba has no such type, so each operation here is an `instruction`: a function that writes LLVM
code. The eight places of a vector are its *lanes*. Each lane follows the rules for one float64, so
a result has the same bytes on every CPU. `+`, `-`, `*`, `/` and `abs` work lane by lane. `<=` and
`>` give a *mask*, an integer with one bit for each lane. An array is read as flat C-ordered
memory, and no index is checked.
"""

import ctypes
import inspect
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from knnexp.search.compiled import CPU_FEATURES

INT16, INT32, INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)
LANES = 8
DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
BITS = ir.VectorType(INT64, LANES)


class Writer:
    """An LLVM instruction builder, with some extra methods for vectors."""

    def __init__(self, builder: ir.IRBuilder) -> None:
        self.builder = builder

    def __getattr__(self, name: str) -> Any:
        return getattr(self.builder, name)

    def llvm(self, name: str, returns: ir.Type, *arguments: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.call(cgutils.get_or_insert_function(self.module, kind, name), arguments)

    def address(self, array: Any, offset: Any, kind: ir.Type) -> Any:
        return self.bitcast(self.gep(array, [offset]), kind.as_pointer())

    def read(self, array: Any, offset: Any, kind: ir.Type) -> Any:
        return self.load(self.address(array, offset, kind), align=1, typ=kind)

    def write(self, array: Any, offset: Any, value: Any) -> None:
        self.store(value, self.address(array, offset, value.type), align=1)

    def pick(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))

    def spread(self, value: Any, lanes: int) -> Any:
        one = self.insert_element(ir.VectorType(value.type, 1)(None), value, INT32(0))
        return self.pick(one, one, [0] * lanes)

    def bits(self, flags: Any) -> Any:
        return self.zext(self.bitcast(flags, ir.IntType(flags.type.count)), INT64)

    def flags(self, mask: Any, lanes: int) -> Any:
        return self.bitcast(
            self.trunc(mask, ir.IntType(lanes)), ir.VectorType(ir.IntType(1), lanes)
        )


def instruction(returns: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(writer, a, b)`, which writes LLVM code, into `emit(a, b)` for kernels."""
    return lambda emit: define(emit, emit, returns, types.Type)


def define(name: Any, emit: Callable[..., Any], returns: Any, accepts: type) -> Any:
    """Compile each call of `name` to the code that `emit` writes. It gets arrays as pointers."""
    parameters = list(inspect.signature(emit).parameters.values())[1:]

    def typer(*kinds: Any) -> Any:
        return returns if all(isinstance(kind, accepts) for kind in kinds) else None

    typer.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    type_callable(name)(lambda _context: typer)

    @lower_builtin(name, *[accepts] * len(parameters))
    def lower(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        arguments = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, values, strict=True)
        ]
        result = emit(Writer(builder), *arguments)
        return context.get_dummy_value() if result is None else result

    return name


class LanesType(types.Type):
    """The type that numba gives to eight lanes."""


Lanes = LanesType("Lanes")
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, DOUBLES))

_OPERATORS: list[tuple[Any, Any, Any]] = [
    (operator.add, lambda w, a, b: w.fadd(a, b), Lanes),
    (operator.sub, lambda w, a, b: w.fsub(a, b), Lanes),
    (operator.mul, lambda w, a, b: w.fmul(a, b), Lanes),
    (operator.truediv, lambda w, a, b: w.fdiv(a, b), Lanes),
    (abs, lambda w, a: w.llvm("llvm.fabs.v8f64", DOUBLES, a), Lanes),
    (operator.le, lambda w, a, b: w.bits(w.fcmp_ordered("<=", a, b)), types.int64),
    (operator.gt, lambda w, a, b: w.bits(w.fcmp_ordered(">", a, b)), types.int64),
]
for name, emit, returns in _OPERATORS:
    define(name, emit, returns, LanesType)


def aligned(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """An empty array that starts on a cache line, where vectors load fastest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(size + 64, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % 64
    return np.ndarray(shape, dtype, memory, start)


@instruction(Lanes)
def smaller(w: Writer, a: Any, b: Any) -> Any:
    """The smaller number in each lane; `a` where `b` is NaN."""
    return w.select(w.fcmp_ordered("<", b, a), b, a)


@instruction(Lanes)
def larger(w: Writer, a: Any, b: Any) -> Any:
    """The larger number in each lane; `a` where `b` is NaN."""
    return w.select(w.fcmp_ordered(">", b, a), b, a)


@instruction(Lanes)
def where(w: Writer, mask: Any, a: Any, b: Any) -> Any:
    """`a` in the lanes of the mask, and `b` in the others."""
    return w.select(w.flags(mask, LANES), a, b)


@instruction(Lanes)
def rounded(w: Writer, lanes: Any) -> Any:
    return w.llvm("llvm.rint.v8f64", DOUBLES, lanes)


@instruction(Lanes)
def square_roots(w: Writer, lanes: Any) -> Any:
    return w.llvm("llvm.sqrt.v8f64", DOUBLES, lanes)


@instruction(types.float64)
def in_lane(w: Writer, lanes: Any, lane: Any) -> Any:
    return w.extract_element(lanes, lane)


def _fold(w: Writer, lanes: Any, better: str) -> Any:
    for step in (4, 2, 1):
        other = w.pick(lanes, lanes, [lane ^ step for lane in range(LANES)])
        lanes = w.select(w.fcmp_ordered(better, other, lanes), other, lanes)
    return w.extract_element(lanes, INT32(0))


@instruction(types.float64)
def lane_sum(w: Writer, lanes: Any) -> Any:
    for step in (4, 2, 1):
        lanes = w.fadd(lanes, w.pick(lanes, lanes, [lane ^ step for lane in range(LANES)]))
    return w.extract_element(lanes, INT32(0))


@instruction(types.float64)
def smallest(w: Writer, lanes: Any) -> Any:
    return _fold(w, lanes, "<")


@instruction(types.float64)
def largest(w: Writer, lanes: Any) -> Any:
    return _fold(w, lanes, ">")


@instruction(types.int64)
def smallest_lane(w: Writer, lanes: Any, mask: Any) -> Any:
    """The lane with the smallest number among those in the mask, which holds no NaN."""
    lanes = w.select(w.flags(mask, LANES), lanes, DOUBLES([math.inf] * LANES))
    equal = w.fcmp_ordered("==", lanes, w.spread(_fold(w, lanes, "<"), LANES))
    return w.cttz(w.and_(w.bits(equal), mask), ir.IntType(1)(0))


@instruction(Lanes)
def spread(w: Writer, number: Any) -> Any:
    """A float64 in every lane."""
    return w.spread(number, LANES)


@instruction(Lanes)
def counting_from(w: Writer, first: Any) -> Any:
    """The integers first, first + 1, ..."""
    return w.fadd(w.spread(w.sitofp(first, DOUBLES.element), LANES), DOUBLES(list(range(LANES))))


@instruction(Lanes)
def load(w: Writer, array: Any, offset: Any) -> Any:
    return w.read(array, offset, DOUBLES)


@instruction(types.void)
def store(w: Writer, array: Any, offset: Any, lanes: Any) -> None:
    w.write(array, offset, lanes)


@instruction(Lanes)
def load_integers(w: Writer, array: Any, offset: Any, stride: Any) -> Any:
    """Eight int32 numbers that lie `stride` apart."""
    integers = ir.VectorType(INT32, LANES)(None)
    for lane in range(LANES):
        integer = w.read(array, w.add(offset, w.mul(stride, INT64(lane))), INT32)
        integers = w.insert_element(integers, integer, INT32(lane))
    return w.sitofp(integers, DOUBLES)


@instruction(types.void)
def store_chosen(w: Writer, array: Any, offset: Any, lanes: Any, mask: Any) -> None:
    """Store the lanes in the mask side by side. Up to eight numbers are overwritten."""
    flags = w.flags(mask, LANES)
    if "+avx512f" in CPU_FEATURES:
        chosen = w.llvm("llvm.x86.avx512.mask.compress.v8f64", DOUBLES, lanes, lanes, flags)
        w.write(array, offset, chosen)
        return
    for lane in range(LANES):
        w.write(array, offset, w.extract_element(lanes, INT32(lane)))
        offset = w.add(offset, w.and_(w.lshr(mask, INT64(lane)), INT64(1)))


def _first(w: Writer, count: Any) -> Any:
    count = w.select(w.icmp_signed("<", count, INT64(LANES)), count, INT64(LANES))
    return w.sub(w.shl(INT64(1), count), INT64(1))


@instruction(types.int64)
def first_lanes(w: Writer, count: Any) -> Any:
    """The mask of the first `count` lanes, or of all eight. The count is not negative."""
    return _first(w, count)


@instruction(types.int64)
def count_lanes(w: Writer, mask: Any) -> Any:
    return w.ctpop(mask)


@instruction(types.int64)
def lowest_lane(w: Writer, mask: Any) -> Any:
    return w.cttz(mask, ir.IntType(1)(0))


def read_first(w: Writer, array: Any, offset: Any, count: Any) -> Any:
    """Up to eight float64, float32 or uint8 numbers as float64. Zeros fill the other lanes."""
    kind, flags = ir.VectorType(array.type.pointee, LANES), w.flags(_first(w, count), LANES)
    name = f"llvm.masked.load.v8{kind.element.intrinsic_name}.p0"
    numbers = w.llvm(name, kind, w.address(array, offset, kind), INT32(1), flags, kind(None))
    # Some CPUs do not read ahead after a masked load, so ask them to.
    ahead = w.gep(w.address(array, offset, ir.IntType(8)), [INT64(1024)])
    w.llvm("llvm.prefetch.p0", ir.VoidType(), ahead, INT32(0), INT32(3), INT32(1))
    widen = w.uitofp if isinstance(kind.element, ir.IntType) else w.fpext
    return numbers if kind == DOUBLES else widen(numbers, DOUBLES)


@instruction(Lanes)
def load_first(w: Writer, array: Any, offset: Any, count: Any) -> Any:
    return read_first(w, array, offset, count)


@instruction(types.void)
def store_codes(w: Writer, array: Any, offset: Any, lanes: Any, count: Any) -> None:
    """Store up to eight whole numbers as int16. The count is even."""
    codes = w.trunc(w.fptosi(lanes, ir.VectorType(INT32, LANES)), ir.VectorType(INT16, LANES))
    pairs = w.bitcast(codes, ir.VectorType(INT32, LANES // 2))  # AVX2 cannot mask an int16.
    flags = w.flags(_first(w, w.lshr(count, INT64(1))), LANES // 2)
    target = w.address(array, offset, pairs.type)
    with w.if_else(w.icmp_signed("<", count, INT64(LANES))) as (some, every):
        with some:
            w.llvm("llvm.masked.store.v4i32.p0", ir.VoidType(), pairs, target, INT32(1), flags)
        with every:  # A masked store is slow on some CPUs.
            w.write(array, offset, pairs)
