"""Python expressions as text. Arithmetic on them writes more text, with only the brackets that it needs."""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Any

import numpy as np

from bayesmodels.records import frozen


class Binding(IntEnum):
    """Python's order of operators, loosest first."""

    COMPARISON = 0
    OR = 1
    AND = 2
    SUM = 3
    PRODUCT = 4
    SIGN = 5
    POWER = 6
    ATOM = 7


_OPERATORS: dict[str, tuple[Binding, Callable[[Any, Any], Any]]] = {
    "+": (Binding.SUM, operator.add),
    "-": (Binding.SUM, operator.sub),
    "*": (Binding.PRODUCT, operator.mul),
    "/": (Binding.PRODUCT, operator.truediv),
    "@": (Binding.PRODUCT, operator.matmul),
    "**": (Binding.POWER, operator.pow),
    "<": (Binding.COMPARISON, operator.lt),
    "<=": (Binding.COMPARISON, operator.le),
    ">": (Binding.COMPARISON, operator.gt),
    ">=": (Binding.COMPARISON, operator.ge),
    "&": (Binding.AND, lambda a, b: a and b),
    "|": (Binding.OR, lambda a, b: a or b),
}
_SYMBOLS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "power": "**"}
_LARGEST_PLAIN_WHOLE = 1e9


@frozen()
class Code:
    text: str
    binding: Binding = Binding.ATOM
    varies: bool = False
    """Whether it is an array, and not a single number."""
    is_boolean: bool = False
    value: float | None = None
    """Of a constant."""

    def __str__(self) -> str:
        return self.text

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"

    def then(self, suffix: str, varies: bool | None = None) -> "Code":
        """With a subscript or a method."""
        return Code(self.within(Binding.ATOM) + suffix, varies=self.varies if varies is None else varies)

    def at(self, positions: "Code") -> "Code":
        """A single number is the same at every position."""
        if not self.varies:
            return self
        return replace(self.then(f"[{positions}]", positions.varies), is_boolean=self.is_boolean)

    @property
    def number(self) -> "Code":
        """PyTensor adds booleans as `or`, and refuses to subtract them."""
        return self.then(".astype(float)") if self.is_boolean else self

    @property
    def condition(self) -> "Code":
        if self.is_boolean or self.value is not None:
            return self
        return replace(call("pt.neq", self, 0), is_boolean=True)

    def __add__(self, other: "Operand") -> "Code":
        return binary("+", self, other)

    def __radd__(self, other: "Operand") -> "Code":
        return binary("+", other, self)

    def __sub__(self, other: "Operand") -> "Code":
        return binary("-", self, other)

    def __rsub__(self, other: "Operand") -> "Code":
        return binary("-", other, self)

    def __mul__(self, other: "Operand") -> "Code":
        return binary("*", self, other)

    def __rmul__(self, other: "Operand") -> "Code":
        return binary("*", other, self)

    def __truediv__(self, other: "Operand") -> "Code":
        return binary("/", self, other)

    def __rtruediv__(self, other: "Operand") -> "Code":
        return binary("/", other, self)

    def __neg__(self) -> "Code":
        if self.value is not None:
            return literal(-self.value)
        return Code(f"-{self.number.within(Binding.POWER)}", Binding.SIGN, self.varies)

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: "Operand") -> "Code":
        """So that the catalog's `forms`, which are plain NumPy, write their own code."""
        if function.__name__ in _SYMBOLS:
            return binary(_SYMBOLS[function.__name__], *inputs)
        values = [as_code(own).value for own in inputs]
        return call(f"pt.{function.__name__}", *inputs) if None in values else literal(function(*values))


type Operand = Code | float


def literal(value: float) -> Code:
    value = float(value)
    if not math.isfinite(value):
        text = str(value).replace("inf", "np.inf").replace("nan", "np.nan")
    else:
        text = str(int(value)) if value.is_integer() and abs(value) < _LARGEST_PLAIN_WHOLE else repr(value)
    return Code(text, Binding.SIGN if text.startswith("-") else Binding.ATOM, value=value)


def as_code(operand: Operand) -> Code:
    return operand if isinstance(operand, Code) else literal(operand)


def call(function: str, *arguments: Operand, **keywords: Operand) -> Code:
    codes, named = list(map(as_code, arguments)), {name: as_code(own) for name, own in keywords.items()}
    texts = [*map(str, codes), *(f"{name}={own}" for name, own in named.items())]
    return Code(f"{function}({', '.join(texts)})", varies=any(own.varies for own in (*codes, *named.values())))


def quoted(text: str) -> Code:
    """Whatever a user wrote stays text."""
    written = repr(str(text))
    return Code(written if '"' in text else f'"{written[1:-1]}"')


def listed(items: Sequence[Operand]) -> Code:
    codes = list(map(as_code, items))
    return Code(f"[{', '.join(map(str, codes))}]", varies=any(own.varies for own in codes))


def stacked(items: Sequence[Code]) -> Code:
    """Along a new last axis."""
    items = [item.number for item in items]
    if not any(item.varies for item in items):
        return listed(items) if all(item.value is not None for item in items) else call("pt.stack", listed(items))
    return call("pt.stack", call("pt.broadcast_arrays", *items), axis=-1)


def binary(symbol: str, first: Operand, second: Operand) -> Code:
    (binding, apply), left, right = _OPERATORS[symbol], as_code(first), as_code(second)
    if left.value is not None and right.value is not None:
        with np.errstate(all="ignore"):
            return literal(apply(np.float64(left.value), np.float64(right.value)))
    if (simpler := _without_identity(symbol, left, right)) is not None:
        return simpler
    if symbol == "-" and (right.value or 0) < 0:
        return binary("+", left, -right)
    is_boolean = binding < Binding.SUM
    if not is_boolean and (symbol != "*" or (left.is_boolean and right.is_boolean)):
        left, right = left.number, right.number
    # Comparisons chain, and powers group from the right, so their left sides need brackets among their equals too.
    left_binding = binding + (binding in (Binding.COMPARISON, Binding.POWER))
    text = f"{left.within(left_binding)} {symbol} {right.within(binding + 1)}"
    return Code(text, binding, left.varies or right.varies, is_boolean)


def _without_identity(symbol: str, left: Code, right: Code) -> Code | None:
    match symbol, left.value, right.value:
        case ("+" | "-", _, 0) | ("*" | "/", _, 1):
            return left
        case ("+", 0, _) | ("*", 1, _):
            return right
        case ("*", 0, _) | ("*", _, 0):
            return literal(0)
        case "&" | "|", _, _ if (fixed := right.value if left.value is None else left.value) is not None:
            other = left if left.value is None else right
            return other if bool(fixed) == (symbol == "&") else literal(bool(fixed))
    return None
