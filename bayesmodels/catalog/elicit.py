"""Finds a family's parameters from what people know: an interval, or a mean and sd."""

from collections.abc import Callable
from itertools import product

import numpy as np

from bayesmodels.catalog.composite import Truncated
from bayesmodels.catalog.domains import POSITIVE, REAL
from bayesmodels.catalog.family import Family
from bayesmodels.errors import InputError

DEFAULT_MASS = 0.95


def can_elicit(family: type[Family]) -> bool:
    domains = family.parameters.values()
    is_continuous = isinstance(family.support, type(REAL)) and not family.support.whole
    return is_continuous and len(domains) == 2 and all(domain in (REAL, POSITIVE) for domain in domains)


def from_interval(
    family: type[Family], low: float, high: float, mass: float, bounds: tuple[float, float] = (-np.inf, np.inf)
) -> dict[str, float]:
    """The parameters that put `mass` between `low` and `high` with equal tails, after truncation to `bounds`."""
    if not (np.isfinite(high - low) and low < high and 0 < mass < 1):
        raise InputError("`between` needs two numbers, the smaller first, and a `mass` above 0 and below 1.")
    tails = np.array([1 - mass, 1 + mass]) / 2

    def ends(law: Family) -> np.ndarray:
        truncated = Truncated(dist=law, lower=bounds[0], upper=bounds[1]) if np.isfinite(bounds).any() else law
        return truncated.quantile(tails)

    wish = f"puts {mass:.4g} of its mass between {low:g} and {high:g}"
    return _solve(family, ends, np.array([low, high]), (low + high) / 2, (high - low) / 4, wish)


def from_moments(family: type[Family], mean: float, sd: float) -> dict[str, float]:
    def ends(law: Family) -> np.ndarray:
        return law.expectation() + np.array([0, law.deviation()])

    return _solve(family, ends, np.array([mean, mean + sd]), mean, sd, f"has mean {mean:g} and sd {sd:g}")


def _solve(
    family: type[Family], ends: Callable[[Family], np.ndarray], wanted: np.ndarray, mean: float, sd: float, wish: str
) -> dict[str, float]:
    from scipy.optimize import least_squares

    positive = np.array([domain is POSITIVE for domain in family.parameters.values()])
    on_log_scale = family.support.lower == 0 and wanted[0] > 0
    scale = np.log if on_log_scale else np.asarray

    def arguments(free: np.ndarray) -> dict[str, float]:
        return dict(zip(family.parameters, np.where(positive, np.exp(free), free)))

    def misses(free: np.ndarray) -> np.ndarray:
        return np.nan_to_num((scale(ends(family(**arguments(free)))) - scale(wanted)) / np.ptp(scale(wanted)), nan=1e6)

    with np.errstate(all="ignore"):
        guesses = list(product((mean, sd, 3.0), repeat=2))
        if convert := family.forms.get(("mean", "sd")):
            guesses.insert(0, tuple(convert(mean=np.float64(mean), sd=np.float64(sd)).values()))
        starts = [np.where(positive, np.log(guess), guess) for guess in guesses if sd > 0]
        for start in sorted((s for s in starts if np.isfinite(s).all()), key=lambda s: np.abs(misses(s)).sum()):
            found = least_squares(lambda free: np.clip(misses(free), -1e6, 1e6), start, method="lm", xtol=1e-14)
            if np.abs(found.fun).max() < 1e-7:
                return arguments(found.x)
    raise InputError(f"no {family.name} {wish}.", f"Its values are {family.support.words}. Check the numbers.")
