"""Special functions that stay finite far in the tails, built from operations that have C code.

A branch that is not taken still has its gradient computed and multiplied by zero, so each branch is given
arguments at which it is finite.
"""

import math
from collections.abc import Callable
from functools import reduce

import numpy as np
from scipy import special

from bayesmodels.arrays import Array, broadcast, is_known, shape_of, stop_gradient, take, where

LOG_2 = math.log(2)
LOG_2PI = math.log(2 * math.pi)
LOG_ZERO = -1e250
"""Stands for log(0) where it is multiplied by a count, so that 0 * log(0) is 0."""
IMPOSSIBLE = -1e200
"""A log density below this is that of an impossible event."""
ROUNDING_OF_ARITHMETIC = 1e-12
"""Two results of a long calculation that differ by this share of their size are a tie."""
LARGE_SHAPE = 5000.0
"""PyTensor's incomplete gamma function stops after 1,024 terms, which is enough only for shapes below about this."""


def safe_log(x: Array) -> Array:
    if getattr(x, "positive", False):
        return np.log(x)
    return where(x > 0, np.log(where(x > 0, x, 1.0)), LOG_ZERO)


def expit(x: Array) -> Array:
    """SciPy's formula, which on many draws is five times as fast with NumPy's vector exp."""
    if not is_known(x):
        return special.expit(x)
    with np.errstate(over="ignore"):
        return 1.0 / (1.0 + np.exp(-1.0 * x))


def log_expit(x: Array) -> Array:
    if is_known(x):  # on arrays, a choice at each entry takes longer than the exp and the log
        return np.minimum(x, 0.0) - np.log1p(np.exp(-1.0 * np.abs(x)))
    return where(x > 0, 0.0, x) - _log1p_exp_minus_abs(x)


def log1m_expit(x: Array) -> Array:
    if is_known(x):
        return log_expit(-1.0 * x)
    return where(x > 0, -x, 0.0) - _log1p_exp_minus_abs(x)


def _log1p_exp_minus_abs(x: Array) -> Array:
    # Not abs(x), whose gradient at 0 would disagree with the callers' branch.
    small = np.exp(where(x > 0, -x, x))
    return np.log(1.0 + small)  # within 1e-16 of log1p, and twice as fast in C


def log1m_exp(x: Array) -> Array:
    """log(1 - exp(x)), by the two branches of Mächler (2012)."""
    near = x > -LOG_2
    return where(near, safe_log(-np.expm1(where(near, x, -1.0))), np.log1p(-np.exp(where(near, -1.0, x))))


def log_add(*terms: Array) -> Array:
    """The log of a sum, from the logs of its terms."""
    top = stop_gradient(reduce(np.maximum, terms, LOG_ZERO))
    return top + np.log(sum(np.exp(term - top) for term in terms))


def log_ndtr(x: Array) -> Array:
    """The log of the standard normal distribution function; past -30, by its asymptotic series."""
    if is_known(x):
        return special.log_ndtr(x)
    far = x < -30.0
    near, distant = where(far, 0.0, x), where(far, x, -30.0)
    tail = 0.5 * special.erfc(where(near > 0, near, -near) / math.sqrt(2))
    r = 1.0 / np.square(distant)
    series = -0.5 / r - np.log(-distant) - LOG_2PI / 2 + np.log1p(r * (-1.0 + r * (3.0 - 15.0 * r)))
    return where(far, series, where(near > 0, np.log1p(-tail), safe_log(tail)))


def ndtri(p: Array) -> Array:
    """The standard normal quantile; PyTensor's has no C code, so Newton's method finds it."""
    if is_known(p):
        return special.ndtri(p)
    log_tail = np.log(where(p > 0.5, 1.0 - p, p))
    z = -np.sqrt(-2.0 * log_tail)
    for _ in range(6):
        z = stop_gradient(z)
        log_cdf = log_ndtr(z)
        z = z - (log_cdf - log_tail) * np.exp(log_cdf + 0.5 * np.square(z) + LOG_2PI / 2)
    return where(p > 0.5, -z, z)


def log_rising(k: Array, x: Array) -> Array:
    """log Γ(k + x) - log Γ(k); for a huge k the difference would be rounding error, so Stirling's formula gives it."""
    if is_known(x) and np.ndim(x) == 1 and shape_of(k)[-1:] in ((), (1,)):  # counts repeat, and log Γ is slow
        distinct, codes = np.unique(x, return_inverse=True)
        return broadcast(take(_log_rising(k, distinct), codes), x.shape)
    return _log_rising(k, x)


def _log_rising(k: Array, x: Array) -> Array:
    stirling = (k + x - 0.5) * np.log1p(x / k) + x * np.log(k) - x
    return where(k > 1e6, stirling, special.gammaln(k + x) - special.gammaln(k))


def log_beta(a: Array, b: Array) -> Array:
    return special.betaln(a, b) if is_known(a, b) else special.gammaln(a) - log_rising(b, a)


def log_choose(n: Array, k: Array) -> Array:
    return special.gammaln(n + 1.0) - special.gammaln(k + 1.0) - special.gammaln(n - k + 1.0)


def log_i0e(kappa: Array) -> Array:
    """log(I0(kappa)) - kappa, by the trapezoid rule on its integral, or past 60 by its asymptotic series."""
    if is_known(kappa):
        return np.log(special.i0e(kappa))
    drops = [math.cos(math.pi * (j + 0.5) / 28) - 1 for j in range(28)]
    small, r = np.minimum(kappa, 61.0), 1.0 / (8.0 * np.maximum(kappa, 59.0))
    series = np.log1p(r * (1.0 + r * (4.5 + r * (37.5 + 459.375 * r)))) + 0.5 * np.log(r * (4 / math.pi))
    return where(kappa > 60.0, series, np.log(sum(np.exp(small * drop) for drop in drops) / 28.0))


def log_gamma_lower(a: Array, x: Array) -> Array:
    """The log of the regularised lower incomplete gamma function."""

    def value(a: Array, x: Array) -> Array:
        plain = special.gammainc(a, x)
        far = plain < 1e-250
        t = where(far, x, 1e-3)
        series = reduce(lambda rest, n: 1.0 + t / (a + float(n)) * rest, range(8, 0, -1), 1.0)
        return where(far, a * safe_log(t) - t - special.gammaln(a + 1.0) + np.log(series), safe_log(plain))

    return _by_differences(lambda a: _by_size_of_shape(value, 1.0, a, x), a)


def log_gamma_upper(a: Array, x: Array) -> Array:
    """The log of the regularised upper incomplete gamma function; where it underflows, by Legendre's fraction."""

    def value(a: Array, x: Array) -> Array:
        plain = special.gammaincc(a, x)
        far = plain < 1e-250
        t = where(far, x, 2.0 * a + 600.0)
        fraction = t + 9.0 - a
        for n in (4.0, 3.0, 2.0, 1.0):
            fraction = t + (2 * n - 1) - a - n * (n - a) / fraction
        return where(far, a * np.log(t) - t - special.gammaln(a) - np.log(fraction), safe_log(plain))

    return _by_differences(lambda a: _by_size_of_shape(value, -1.0, a, x), a)


def _by_size_of_shape(log_tail: Callable[[Array, Array], Array], sign: float, a: Array, x: Array) -> Array:
    """`log_tail` for a small shape, and otherwise the Normal tail: the lower one if `sign` is 1."""
    is_large = a > LARGE_SHAPE
    if is_known(a) and not np.any(is_large):
        return log_tail(a, x)
    score = _gamma_score(where(is_large, a, LARGE_SHAPE), where(is_large, x, LARGE_SHAPE))
    return where(is_large, log_ndtr(sign * score), log_tail(where(is_large, 1.0, a), where(is_large, 1.0, x)))


def _gamma_score(a: Array, x: Array) -> Array:
    """The Normal score of `x` under Gamma(a, 1), by Barndorff-Nielsen's r*. A tail's relative error is under 1 / a."""
    excess = x / a - 1.0
    is_central = np.abs(excess) < 1e-3  # there the differences below would be rounding error, so series give them
    near, far = where(is_central, excess, 0.0), where(is_central, 1.0, excess)
    # The deviance is a * excess² * bend.
    of_far = 2.0 * (far - safe_log(where(is_central, 2.0, x / a))) / np.square(far)
    bend = where(is_central, 1.0 + near * (-2 / 3 + near * (1 / 2 - near * 2 / 5)), of_far)
    log_bend_per_excess = where(is_central, -2 / 3 + near * 5 / 18, np.log(of_far) / far)
    root = np.sqrt(a * bend)
    return excess * root - 0.5 * log_bend_per_excess / root


def log_beta_lower(a: Array, b: Array, x: Array) -> Array:
    """The log of the regularised incomplete beta function; where it underflows, by the start of its series."""

    def value(a: Array, b: Array) -> Array:
        plain = special.betainc(a, b, x)
        far = plain < 1e-250
        t = where(far, x, 1e-3 / (1.0 + b))
        series = reduce(lambda rest, n: 1.0 + t * (a + b + float(n)) / (a + (n + 1.0)) * rest, range(8, -1, -1), 1.0)
        tail = a * safe_log(t) + b * np.log1p(-t) - np.log(a) - log_beta(a, b) + np.log(series)
        return where(far, tail, safe_log(plain))

    return _by_differences(value, a, b)


def _by_differences(function: Callable[..., Array], *shapes: Array) -> Array:
    """`function(*shapes)`, with its gradient in them by central differences: PyTensor's takes 13 s or more to build."""
    fixed = [stop_gradient(shape) for shape in shapes]
    result = function(*fixed)
    for i, shape in enumerate(shapes):
        if not is_known(shape):
            step = 1e-5 * fixed[i]
            up, down = (function(*fixed[:i], fixed[i] + move, *fixed[i + 1 :]) for move in (step, -step))
            result = result + (shape - fixed[i]) * stop_gradient((up - down) / (2.0 * step))
    return result
