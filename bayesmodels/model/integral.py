"""An integral, and the points at which its form shows that its range is best cut."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Self

from bayesmodels.errors import InputError
from bayesmodels.model.expr import Apply, Const, Expr, Named, apply, walk
from bayesmodels.model.likeness import are_alike
from bayesmodels.records import frozen

ZERO, ONE = Const(0.0), Const(1.0)
_STEEPEST_AT_ZERO = ("inv_logit", "inv_probit", "inv_cloglog", "tanh", "exp")


@frozen(eq=False)
class Variable(Expr):
    """What an integral runs over. Each integral has its own."""

    name: str

    @cached_property
    def variables(self) -> frozenset[Expr]:
        return frozenset({self})

    def unset(self) -> InputError:
        fix = f"Use it inside integral(..., {self.name}, from, to), or set it, as in g({self.name}=10)."
        return InputError(f"this rests on `{self.name}`, an integral's variable, which has no value here.", fix)


@frozen(eq=False)
class Integral(Expr):
    body: Expr
    variable: Variable
    lower: Expr
    upper: Expr

    @property
    def inline(self) -> tuple[Expr, ...]:
        return self.body, self.lower, self.upper

    def map(self, change: Callable[[Expr], Expr]) -> Self:
        return replace(self, body=change(self.body), lower=change(self.lower), upper=change(self.upper))

    @cached_property
    def variables(self) -> frozenset[Expr]:
        return (self.body.variables - {self.variable}) | self.lower.variables | self.upper.variables

    @cached_property
    def _inner(self) -> list["Integral"]:
        """Those that are worked out again for each value of a variable."""
        return [node for node in walk(self.body, inline_only=True) if isinstance(node, Integral) and node.variables]

    @cached_property
    def nesting(self) -> int:
        return 1 + max((inner.nesting for inner in self._inner), default=0)

    @cached_property
    def is_endless(self) -> bool:
        """Whether it, or one inside it, may have an infinite limit."""
        limits = [limit for node in (self, *self._inner) for limit in (node.lower, node.upper)]
        return any(math.isinf(part.constant or 0) for part in walk(*limits, inline_only=True))

    @cached_property
    def corners(self) -> list[Expr]:
        """Where the body may jump, have a kink, or have a peak such as that of exp(-(r - m)^2)."""
        return self._solutions(_corner, [])

    @cached_property
    def shoulders(self) -> list[Expr]:
        """Where it may be smooth but very steep, as a hazard rate is where r equals its scale."""
        return self._solutions(_shoulder, self.corners)

    def _solutions(self, equation: Callable[[Apply], tuple[Expr, Expr] | None], known: list[Expr]) -> list[Expr]:
        """Other than those that are `known`."""
        found = list(known)
        for node in walk(self.body, inline_only=True):
            if isinstance(node, Apply) and self.variable in node.variables and (sides := equation(node)):
                for point in self._solved(*sides) + self._solved(*sides[::-1]):
                    if point.variables <= self.variables and not any(are_alike(point, own) for own in found):
                        found.append(point)
        return found[len(known) :]

    def _solved(self, side: Expr, other: Expr) -> list[Expr]:
        """The variable's values at which the two are equal, if it stands once and each step to it can be undone."""
        if side is self.variable:
            return [other]
        if isinstance(side, Named):
            return self._solved(side.body, other)
        holding = [part for part in side.inline if self.variable in part.variables]
        if not isinstance(side, Apply) or len(holding) != 1:
            return []
        options = _undone(side, holding[0] is side.args[0], other)
        return [point for option in options for point in self._solved(holding[0], option)]

    def leaves(self) -> Iterator[Expr]:
        """The largest parts that no variable enters: all that working it out needs from outside."""
        waiting, seen = [*self.inline, *self.corners, *self.shoulders], set()
        while waiting:
            if (node := waiting.pop()) in seen:
                continue
            seen.add(node)
            if not node.variables:
                yield node
            elif isinstance(node, Integral):
                yield from node.leaves()
            else:
                waiting += node.inline


def _corner(node: Apply) -> tuple[Expr, Expr] | None:
    if node.function in ("<", "<=", ">", ">=", "min", "max"):
        return node.args[0], node.args[1]
    return (node.args[0], ZERO) if node.function in ("abs", "sqrt", "^") else None


def _shoulder(node: Apply) -> tuple[Expr, Expr] | None:
    if node.function == "^" and abs(node.args[1].constant or math.inf) > 2:
        return node.args[0], ONE
    return (node.args[0], ZERO) if node.function in _STEEPEST_AT_ZERO else None


def _undone(node: Apply, is_first: bool, result: Expr) -> list[Expr]:
    """What the first or else the second argument of `node` can be, to give `result`."""
    other = node.args[-1 if is_first else 0]
    match node.function, is_first:
        case ("*", _) | ("/" | "negative" | "abs" | "sqrt" | "^", True) if result.constant == 0:
            return [ZERO]
        case "+", _:
            return [apply("-", result, other)]
        case "-", _:
            return [apply("+", result, other) if is_first else apply("-", other, result)]
        case "*", _:
            return [apply("/", result, other)]
        case "/", True:
            return [apply("*", result, other)]
        case "/", False if result.constant != 0:
            return [apply("/", other, result)]
        case "negative", _:
            return [apply("negative", result)]
        case "abs", _:
            return [result, apply("negative", result)]
        case "^", True if other.constant == 2:
            return [root := apply("sqrt", result), apply("negative", root)]
        case "log", _:
            return [apply("exp", result)]
        case "exp", _ if result.constant != 0:
            return [apply("log", result)]
    return []
