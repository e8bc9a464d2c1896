"""Formulas of n and d, such as `n^(4/(d+4))`. They are parsed, and never executed."""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

_LONGEST = 200
_FUNCTIONS: dict[str, Callable[[float], float]] = {"sqrt": math.sqrt, "log": math.log}
_OPERATORS: dict[type, Callable[..., float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
    ast.USub: operator.neg,
}

# From the values of its names to its own value.
Formula = Callable[[Mapping[str, Any]], float]


def _read(node: ast.expr) -> Formula:
    match node:
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return lambda at: float(number)
        case ast.Name("n" | "d" as name):
            return lambda at: float(at[name])
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            function, parts = _OPERATORS[type(sign)], [_read(left), _read(right)]
        case ast.UnaryOp(ast.USub(), operand):
            function, parts = _OPERATORS[ast.USub], [_read(operand)]
        case ast.Call(ast.Name(name), [argument], []) if name in _FUNCTIONS:
            function, parts = _FUNCTIONS[name], [_read(argument)]
        case _:
            raise SyntaxError
    return lambda at: function(*(part(at) for part in parts))


@cache
def parse(text: str) -> Formula:
    if len(text) > _LONGEST:
        raise ValueError(f"a formula may have at most {_LONGEST} characters.")
    try:
        return _read(ast.parse(text.replace("^", "**"), mode="eval").body)
    except SyntaxError:
        raise ValueError(
            f"{text!r} is not a number or a formula. A formula has n, d, numbers, + - * / ^, "
            "brackets, sqrt and log, as in 2*n^(4/(d+4))."
        ) from None


def value_of(text: str, at: Mapping[str, Any]) -> float:
    formula = parse(text)
    try:
        if not math.isnan(value := formula(at)):
            return value
    except ArithmeticError, LookupError, ValueError:
        pass
    place = ", ".join(f"{name} = {at[name]:g}" for name in ("d", "n") if at.get(name))
    raise ValueError(f"the formula {text} has no value{f' at {place}' * bool(place)}.")
