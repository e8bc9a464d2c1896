"""How a kernel gets an instruction that numba lacks: a function here writes it as LLVM code."""

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

INT16, INT32, INT64 = ir.IntType(16), ir.IntType(32), ir.IntType(64)


class Writer:
    """An LLVM instruction builder, with a few words of our own."""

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
    """Let kernels call `emit(writer, ...)` without its first argument."""
    return lambda emit: define(emit, emit, returns, types.Type)


def define(name: Any, emit: Callable[..., Any], returns: Any, accepts: type) -> Any:
    """Make `name` run `emit` on arguments whose types it accepts. Arrays arrive as pointers."""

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
