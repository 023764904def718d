"""What is linear in what. Worked out here once, on the resolved model."""

from collections.abc import Iterable, Set
from functools import cache

import numpy as np

from bayesmodels.arrays import Array
from bayesmodels.catalog import LINKS, SCALES, Family
from bayesmodels.catalog.composite import Rescaled, Truncated
from bayesmodels.catalog.positive import LogNormal
from bayesmodels.catalog.real import Normal
from bayesmodels.model.columns import As
from bayesmodels.model.expr import (
    Apply,
    Column,
    Const,
    Dot,
    Expr,
    Law,
    Named,
    Ref,
    Smooth,
    apply,
    laws_in,
    unwrap,
    walk,
)

ZERO, ONE = Const(0.0), Const(1.0)


def is_linear(expr: Expr, names: Set[str]) -> bool:
    """Whether `expr` is a constant plus a multiple of each of `names`, at each row's own level."""

    @cache
    def linear(node: Expr) -> bool:
        if not node.unknowns & names:
            return True
        match unwrap(node):
            case Ref() | Dot():
                return True
            case Smooth() as function:
                return not any(part.unknowns & names for part in function.inline)
            case Apply("+" | "-" | "negative", args):
                return all(map(linear, args))
            case Apply("*", (a, b)):
                return not (a.unknowns & names and b.unknowns & names) and linear(a) and linear(b)
            case Apply("/", (a, b)):
                return not b.unknowns & names and linear(a)
            case Apply("where", (condition, a, b)):
                return not condition.unknowns & names and linear(a) and linear(b)
        return False

    return linear(expr)


def slope(expr: Expr, name: str) -> Expr:
    """What multiplies the unknown `name` in an expression that is linear in it."""

    @cache
    def of(node: Expr) -> Expr:
        if name not in node.unknowns:
            return ZERO
        match node:
            case Named(body):
                return of(body)
            case Apply("*", (a, b)):
                return apply("*", of(a), b) if name in a.unknowns else apply("*", a, of(b))
            case Apply("/", (a, b)):
                return apply("/", of(a), b)
            case Apply("where", (condition, a, b)):
                return apply("where", condition, of(a), of(b))
            case Apply(function, args):
                return apply(function, *map(of, args))
        return ONE

    return of(expr)


def is_link_of_linear(expr: Expr, names: Set[str]) -> bool:
    """Whether `expr` is a linear predictor, or one through a link, perhaps times an exposure."""
    match unwrap(expr):
        case Apply(function, (inner,)) if function in LINKS.values():
            return is_linear(inner, names)
        case Apply("*", (a, b)) if not (a.unknowns & names and b.unknowns & names):
            return is_link_of_linear(a if a.unknowns & names else b, names)
    return is_linear(expr, names)


def has_curve(expr: Expr, names: Set[str]) -> bool:
    """Whether some term bends along a column, by a period, a threshold or the like among `names`.

    A state that picks between links is no curve, and nor is an sd's or an autoregression's own arithmetic.
    """
    if is_link_of_linear(expr, names):
        return False
    match unwrap(expr):
        case Apply("+" | "-", args):
            return any(has_curve(arg, names) for arg in args)
        case Apply("*" | "where", args) if not all(arg.unknowns & names for arg in args):
            return any(has_curve(arg, names) for arg in args)
    return reads_numbers(expr)


def multipliers(laws: Iterable[Law], effects: Set[str]) -> set[str]:
    """The other unknowns that multiply any of `effects`, as `s` does in `s * u[site]`."""
    products = [node.args for node in walk(*laws) if isinstance(node, Apply) and node.function == "*"]
    pairs = (pair for a, b in products for pair in ((a, b), (b, a)))
    return {name for scale, other in pairs if other.unknowns & effects for name in scale.unknowns - effects}


def reads_numbers(expr: Expr) -> bool:
    return any(isinstance(node, Column) and node.way is As.NUMBER for node in walk(expr))


def arguments_of(laws: Iterable[Law]) -> list[Expr]:
    """Theirs and those of the laws within them, but not those laws themselves."""
    return [argument for law in laws_in(*laws) for argument in law.arguments.values() if not isinstance(argument, Law)]


def is_single_peaked(law: Law, names: Set[str]) -> bool:
    """Whether the likelihood under `law` has one peak in `names`, whatever the other unknowns are."""
    if law.family is Truncated and (inner := law.arguments["dist"]) is law.inner and law.inner.family is Normal:
        ends = (argument for argument in law.inline if argument is not inner)
        law = law if any(end.unknowns & names for end in ends) else law.inner  # it is still an exponential family
    law = law.inner if law.family is Rescaled else law
    moving = [(role, argument) for role, argument in law.arguments.items() if argument.unknowns & names]
    if not moving:
        return True
    role, argument = moving[0]
    if len(moving) > 1 or not law.family.log_concave or role not in ("mean", "meanlog", "p", "rate", "scale"):
        return False
    return is_linear(argument, names) if law.family in (Normal, LogNormal) else is_link_of_linear(argument, names)


def normal_parts(law: Law) -> tuple[Expr, Expr] | None:
    """The mean and the spread of a law that is Normal on some scale."""
    inner = law.arguments["dist"] if law.family is Rescaled else law
    assert isinstance(inner, Law)
    if inner.family is Normal or (inner.family is LogNormal and not inner.form and inner is law):
        arguments = dict(inner.arguments)
        mean = arguments.pop("mean" if inner.family is Normal else "meanlog")
        return mean, *arguments.values()  # type: ignore[return-value]
    return None


def as_normal(law: Family, x: Array) -> tuple[Normal, Array, Array]:
    """For a law with `normal_parts`: the Normal, `x` on its scale, and the log Jacobian of that change."""
    if isinstance(law, Normal):
        return law, x, np.float64(0)
    normal, scale = (law.of_log(), "log") if isinstance(law, LogNormal) else (vars(law)["dist"], vars(law)["scale"])
    return normal, SCALES[scale].forward(x), SCALES[scale].log_slope(x)
