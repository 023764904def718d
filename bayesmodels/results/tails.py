"""Which quantities have no mean. The average of their draws is noise, so they are given by their medians."""

import math
from functools import cache
from operator import attrgetter, methodcaller

import numpy as np

from bayesmodels.catalog import FUNCTIONS
from bayesmodels.catalog.positive import LogNormal
from bayesmodels.catalog.real import Normal
from bayesmodels.config.schema import Interval
from bayesmodels.inference.diagnostics import pareto_k
from bayesmodels.inference.posterior import Posterior
from bayesmodels.inference.scales import unknown_and_scale
from bayesmodels.model.expr import Apply, Expr, Law, Named, Reduce, Replicate, Unseen, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plates import Plate
from bayesmodels.results.draws import Draws, evaluate, thinned

HEAVY_K = 0.7
"""From here on, no feasible number of draws settles a mean (Vehtari and others 2024)."""
FAR_DRAWS, FAR_SHARE = 0.01, 0.25
"""Pareto k is noisy, so the furthest 1% of the draws must also hold a quarter of all the distance from the median."""
HEAVY_K_FOR_SD, FAR_SHARE_OF_SQUARES = 0.4, 0.6
"""The same for an sd. From a k of 0.5 there is none, and an estimate of k is out by about 0.1."""
CLUSTER_DRAWS, CLUSTER_RATIO, CLUSTER_REPEATS = 20, 1.5, 0.75
"""In a tail with a k of 0.4, the furthest 20 draws lie within a factor of 1.5 once in 5,000 times."""
LAW_DRAWS = 200
LARGEST_LOG = 600
NEAR_OVERFLOW = 1e100
"""Infinite draws are the end of a tail if others come this far. Otherwise they come of a division by 0 or the like."""


def is_heavy_tailed(draws: np.ndarray) -> bool:
    """Whether a few far draws of one quantity decide its average."""
    return has_heavy_ends(np.sort(draws))


def has_heavy_ends(ordered: np.ndarray, for_sd: bool = False) -> bool:
    """The same for sorted draws, or for their sd."""
    power, share, k = (2, FAR_SHARE_OF_SQUARES, HEAVY_K_FOR_SD) if for_sd else (1, FAR_SHARE, HEAVY_K)
    if ordered[0] >= 0 and ordered[-1] <= 1:  # a probability has a mean, however skewed it is
        return False
    distances = np.abs(ordered - ordered[len(ordered) // 2])
    count = max(math.ceil(FAR_DRAWS * np.count_nonzero(distances)), 1)  # ties with the median say nothing of a tail
    far = np.maximum(distances[:count], distances[-count:])  # the furthest of the two ends together
    if not np.sum(far**power) > share * np.sum(distances**power) or _ends_in_a_cluster(distances):
        return False
    return k < pareto_k(distances) < np.inf  # an infinite k comes of ties, as among counts that are mostly 0


def _ends_in_a_cluster(distances: np.ndarray) -> bool:
    """A rare state with a large effect makes a second peak, and no tail. One draw that a chain repeats is no peak."""
    furthest = distances[distances >= distances.max() / CLUSTER_RATIO]
    repeats = np.unique(furthest, return_counts=True)[1].max(initial=0)
    return bool(len(furthest) >= CLUSTER_DRAWS and repeats <= CLUSTER_REPEATS * len(furthest))


def without_overflow(draws: np.ndarray, interval: Interval) -> tuple[np.ndarray, np.ndarray]:
    """The draws, with the largest float for overflows too few to reach the interval; and which columns had such."""
    is_infinite = np.isinf(draws)
    if not is_infinite.any():
        return draws, np.zeros(draws.shape[1], bool)
    shares, comes_near = is_infinite.mean(axis=0), np.any(~is_infinite & (np.abs(draws) > NEAR_OVERFLOW), axis=0)
    has_overflowed = comes_near & (shares > 0) & (shares < (1 - interval.mass) / 2)
    return np.where(is_infinite & has_overflowed, np.nan_to_num(draws), draws), has_overflowed


def lacks_mean(model: Model, posterior: Posterior, expr: Expr, plate: Plate) -> np.ndarray:
    """For each member of `plate`, whether the form of `expr` rules out a mean, even if no draw is far out.

    That is so for a ratio whose denominator crosses 0, and for a draw from a law whose tails are too heavy.
    It is also so for an unknown whose mean the fit found to be decided by mass beyond its draws.
    """
    values, without_mean = posterior.draws, posterior.diagnostics.get("without_mean", {})

    @cache
    def tail_index(node: Expr) -> np.ndarray:
        """The order below which its moments exist, as far as its form shows."""
        if use := unknown_and_scale(node):
            ref, scale = use
            if members := without_mean.get(scale.format(ref.name)):
                return np.where(np.isin(model.evaluator(plate).at_members(ref.at), members), 1.0, np.inf)
        match node:
            case Named(body):
                return tail_index(body)
            case Apply("+" | "-" | "*" | "negative" | "abs", args):
                return np.minimum(tail_index(args[0]), tail_index(args[-1]))
            case Apply("/", (numerator, denominator)) if is_continuous(model, denominator):
                below = evaluate(model, values, denominator, plate)
                crosses_zero = (below.min(axis=0) < 0) & (below.max(axis=0) > 0)
                return np.minimum(tail_index(numerator), np.where(crosses_zero, 1.0, np.inf))
            case Apply("/", (numerator, _)):
                return tail_index(numerator)
            case Apply("^", (base, power)) if power.constant is not None and power.constant > 0:
                return tail_index(base) / power.constant
            case Apply("exp", (power,)) if power.is_random:
                return np.where(np.isfinite(tail_index(power)), 0.0, np.inf)
            case Replicate(_, law) | Unseen(_, law):
                few = thinned(values, LAW_DRAWS)
                index = evaluate(model, few, law, plate, then=methodcaller("tail_index")).min(axis=0)
                return np.where(_has_runaway_spread(model, values, law, plate), 0.0, index)
        return np.array(np.inf)

    return tail_index(expr) <= 1


def _has_runaway_spread(model: Model, values: Draws, law: Law, plate: Plate) -> np.ndarray:
    """A log-Normal's mean has the factor exp(sd² / 2). With few data, the furthest draws of the sd decide it."""
    inner, scale = law.inner, law.fixed.get("scale")
    if law.family is LogNormal and not law.form:
        name, unit = "sdlog", 1.0
    elif scale in ("log", "log10") and law.arguments["dist"] is inner and inner.family is Normal:
        name, unit = "sd", 1.0 if scale == "log" else np.log(10)
    else:
        return np.array(False)
    log_factors = np.square(unit * evaluate(model, values, inner, plate, then=attrgetter(name))) / 2
    return np.array([is_heavy_tailed(own) for own in np.exp(np.minimum(log_factors, LARGEST_LOG)).T])


def is_continuous(model: Model, expr: Expr) -> bool:
    """Whether it is a smooth function of continuous unknowns, and so takes no one value with any probability."""
    if not expr.unknowns or expr.is_random or any(model.priors[name].has_atoms for name in expr.unknowns):
        return False
    return not any(_has_a_corner(node) for node in walk(expr) if not node.is_data)


def _has_a_corner(node: Expr) -> bool:
    if isinstance(node, Apply):
        return node.function in ("min", "max") or FUNCTIONS[node.function].is_condition
    return isinstance(node, Reduce) and node.function in ("min", "max")
