"""What an argument or a value may be. Families declare their parameters with the types at the end."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any

import numpy as np

from bayesmodels.arrays import Array, both, is_known, where
from bayesmodels.catalog.numerics import LOG_ZERO, safe_log
from bayesmodels.records import frozen


@frozen()
class Domain:
    words: str
    lower: float = -math.inf
    upper: float = math.inf
    closed: bool = False
    whole: bool = False

    def holds(self, x: Array) -> Array:
        return both(within(x, self.lower, self.upper, self.closed), np.floor(x) == x if self.whole else True)


def within(x: Array, lower: Array, upper: Array, closed: bool) -> Array:
    conditions = []
    at_zero = is_known(lower) and getattr(x, "positive", False) and np.all(lower == 0)
    if not (is_infinite(lower) or at_zero):
        conditions.append(x >= lower if closed else x > lower)
    if not is_infinite(upper):
        conditions.append(x <= upper if closed else x < upper)
    return both(*conditions)


def is_infinite(bound: Array) -> bool:
    return is_known(bound) and bool(np.isinf(bound).all())


class Chance:
    """A probability, with its log and the log of its complement. Each is worked out only when asked for."""

    def __init__(self, p: Callable[[], Array], log: Callable[[], Array], log1m: Callable[[], Array]) -> None:
        self._parts = p, log, log1m

    p = cached_property(lambda self: self._parts[0]())
    log = cached_property(lambda self: self._parts[1]())
    log1m = cached_property(lambda self: self._parts[2]())

    @staticmethod
    def of(p: Array) -> "Chance":
        """From a plain number. Outside 0 to 1, both outcomes are impossible."""
        return Chance(
            lambda: p,
            lambda: where(p <= 1, safe_log(p), LOG_ZERO),
            lambda: where(both(p >= 0, p < 1), np.log1p(-where(p < 1, p, 0.0)), LOG_ZERO),
        )

    @staticmethod
    def either(condition: Array, then: "Chance", otherwise: "Chance") -> "Chance":
        return Chance(
            lambda: where(condition, then.p, otherwise.p),
            lambda: where(condition, then.log, otherwise.log),
            lambda: where(condition, then.log1m, otherwise.log1m),
        )


REAL = Domain("a number")
POSITIVE = Domain("above 0", 0)
NON_NEGATIVE = Domain("0 or more", 0, closed=True)
UNIT = Domain("above 0 and below 1", 0, 1)
PROBABILITY = Domain("from 0 to 1", 0, 1, closed=True)
COUNT = Domain("a whole number, 0 or more", 0, closed=True, whole=True)
WHOLE = Domain("a whole number", closed=True, whole=True)
BINARY = Domain("0 or 1", 0, 1, closed=True, whole=True)
NUMBERS = Domain("a list, as in [a, b]")
LAW = Domain("a distribution")
LAWS = Domain("a list of distributions")

Real = Annotated[Any, REAL]
Positive = Annotated[Any, POSITIVE]
NonNegative = Annotated[Any, NON_NEGATIVE]
Probability = Annotated[Chance, PROBABILITY]
Count = Annotated[Any, COUNT]
Whole = Annotated[Any, WHOLE]
Flag = Annotated[Any, BINARY]
Numbers = Annotated[list[Any], NUMBERS]
