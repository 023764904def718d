"""Operators, functions, links, outcome scales and reductions."""

import math
from collections.abc import Callable

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, is_known, where
from bayesmodels.catalog import numerics
from bayesmodels.catalog.domains import POSITIVE, UNIT, Domain
from bayesmodels.records import frozen

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
ROUNDING = 2e-15
"""What a few steps of arithmetic can be out by, as a share of their terms."""


@frozen()
class Function:
    arity: int
    apply: Callable[..., Array]
    logs: tuple[Callable[[Array], Array], Callable[[Array], Array]] | None = None
    """For a function that gives a probability: its log, and the log of its complement, from the argument."""
    is_condition: bool = False


def _condition(test: Callable[..., Array], arity: int = 2) -> Function:
    def apply(*values: Array) -> Array:
        result = np.where(test(*values), 1.0, 0.0)
        # A test of a missing value stays missing, so that it cannot pass for a "no".
        missing = is_known(*values) and np.isnan(sum(np.abs(value) for value in values))
        return np.where(missing, np.nan, result) if np.any(missing) else result

    return Function(arity, apply, is_condition=True)


def _where(condition: Array, then: Array, otherwise: Array) -> Array:
    """A test that is neither true nor false chooses neither."""
    chosen = where(condition != 0, then, otherwise)
    is_missing = is_known(condition) and np.isnan(condition)
    return where(is_missing, np.nan, chosen) if np.any(is_missing) else chosen


def _power(base: Array, exponent: Array) -> Array:
    if is_known(exponent) and np.size(exponent) == 1 and exponent in (1, 2, 3, 4):
        return math.prod([base] * (int(np.ravel(exponent)[0]) - 1), start=base)
    return np.power(base, exponent)


def _logit(p: Array) -> Array:
    return np.log(p) - np.log1p(-p)


FUNCTIONS: dict[str, Function] = {
    "+": Function(2, np.add),
    "-": Function(2, np.subtract),
    "*": Function(2, np.multiply),
    "/": Function(2, np.divide),
    "^": Function(2, _power),
    "negative": Function(1, np.negative),
    "==": _condition(np.equal),
    "!=": _condition(np.not_equal),
    "<": _condition(np.less),
    "<=": _condition(np.less_equal),
    ">": _condition(np.greater),
    ">=": _condition(np.greater_equal),
    "and": _condition(lambda a, b: np.logical_and(a != 0, b != 0)),
    "or": _condition(lambda a, b: np.logical_or(a != 0, b != 0)),
    "not": _condition(lambda a: a == 0, arity=1),
    "where": Function(3, _where),
    "exp": Function(1, np.exp),
    "log": Function(1, np.log),
    "log10": Function(1, np.log10),
    "log1p": Function(1, np.log1p),
    "sqrt": Function(1, np.sqrt),
    "abs": Function(1, np.abs),
    "sin": Function(1, np.sin),
    "cos": Function(1, np.cos),
    "tanh": Function(1, np.tanh),
    "min": Function(2, np.minimum),
    "max": Function(2, np.maximum),
    "logit": Function(1, _logit),
    "probit": Function(1, numerics.ndtri),
    "cloglog": Function(1, lambda p: np.log(-np.log1p(-p))),
    "inv_logit": Function(1, numerics.expit, (numerics.log_expit, numerics.log1m_expit)),
    "inv_probit": Function(
        1, lambda x: 0.5 * special.erfc(-x / math.sqrt(2)), (numerics.log_ndtr, lambda x: numerics.log_ndtr(-x))
    ),
    "inv_cloglog": Function(
        1,
        lambda x: -np.expm1(-np.exp(x)),
        (
            lambda x: where(x < -40.0, x, numerics.log1m_exp(-np.exp(np.minimum(x, 500.0)))),
            lambda x: -np.exp(np.minimum(x, 500.0)),
        ),
    ),
}

FAR_OUT, OF_SHARES = 1e100, ("logit", "probit", "cloglog")
AT_ZERO = dict.fromkeys(("log", "log10", *OF_SHARES), -FAR_OUT) | {"sqrt": 0.0, "^": 0.0}
"""The functions that have no finite value or slope at 0, with what stands for their value there."""


def beside_zero(function: str, x: Array, *others: Array) -> Array:
    """For a density in which an empty site makes `x` 0, or a full one 1. An infinity would rule its state out."""
    apply = FUNCTIONS[function].apply
    ends: dict[float, Array | float] = {0.0: AT_ZERO[function]}
    if function in OF_SHARES:
        ends[1.0] = FAR_OUT
    if function == "^":
        power = others[0]
        if is_known(power) and np.all(power >= 1):
            return apply(x, power)
        ends[0.0] = np.where(power > 0, 0.0, np.where(power < 0, FAR_OUT, 1.0))
    is_end = {end: x == end for end in ends if not is_known(x) or np.any(x == end)}
    for here in is_end.values():
        x = np.where(here, 0.5, x)
    value = apply(x, *others)
    for end, here in is_end.items():
        value = np.where(here, ends[end], value)
    return value


def finite_quotient(top: Array, bottom: Array) -> Array:
    """As `beside_zero`, for `c / N`. 0 / 0 still has no value."""
    if is_known(bottom) and np.all(bottom != 0):
        return top / bottom
    for_zero = np.where(top == 0, 0.0, 1 / FAR_OUT)
    return top / np.where(bottom == 0, for_zero, bottom)


OTHER_NAMES = {
    **dict.fromkeys(("invlogit", "ilogit", "expit", "logistic", "plogis", "sigmoid"), "inv_logit"),
    **dict.fromkeys(("Phi", "pnorm"), "inv_probit"),
    "qlogis": "logit",
    "ln": "log",
    "ifelse": "where",
    "pow": "^",
    "scale": "standardize",
    "standardise": "standardize",
    "centre": "center",
}

LINKS = {"logit": "inv_logit", "log": "exp", "probit": "inv_probit", "cloglog": "inv_cloglog"}
"""Each link with the function that undoes it."""


@frozen()
class Scale:
    """A scale on which an outcome can be modelled."""

    domain: Domain
    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    log_slope: Callable[[Array], Array]


SCALES = {
    "log": Scale(POSITIVE, np.log, np.exp, lambda y: -np.log(y)),
    "log10": Scale(POSITIVE, np.log10, lambda x: 10.0**x, lambda y: -np.log(y * math.log(10))),
    # The slope is infinite at 0. It is a constant of the data, so it is left out there, and the posterior stands.
    "sqrt": Scale(
        Domain("0 or more", 0, closed=True),
        np.sqrt,
        lambda x: np.square(np.maximum(x, 0)),
        lambda y: -0.5 * np.log(where(y > 0, 4.0 * y, 1.0)),
    ),
    "logit": Scale(UNIT, _logit, special.expit, lambda y: -np.log(y) - np.log1p(-y)),
}
