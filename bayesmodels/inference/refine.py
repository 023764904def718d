"""Widens a plan's windows and refines its quadrature, until they are accurate where the posterior lies."""

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import Plan
from bayesmodels.elimination.step import refinements
from bayesmodels.inference import policy
from bayesmodels.inference.recover import recover
from bayesmodels.inference.target import Target, first_mode


def prepare(plan: Plan, rng: np.random.Generator, start: np.ndarray | None = None) -> Target:
    """The target, with windows wide enough and rules fine enough for the neighbourhood of its mode."""
    while True:
        target = first_mode(plan, rng, start)
        plan, start = accurate_at(target.density, target.scatter(rng, 30), rng), target.mode.point
        if plan is target.plan:
            return target


def accurate_at(density: Density, points: np.ndarray, rng: np.random.Generator) -> Plan:
    """The plan, refined until it is accurate at `points`, or as far as can still be checked."""
    for plan in refinements(density.plan):
        if not finer_plan(plan) or is_accurate(density if plan is density.plan else Density(plan), points, rng):
            break
    return plan


def finer_plan(plan: Plan) -> Plan | None:
    return finer if (finer := plan.refined()) and finer.refined() else None


def is_accurate(density: Density, points: np.ndarray, rng: np.random.Generator) -> bool:
    """Whether a wider window or a finer rule would leave the density as it is, at some of `points`."""
    if density.plan.is_exact:
        return True
    if density.plan.has_optional_step and _fails_at_the_edge(density, points):
        return False
    points = points[:: max(1, len(points) // policy.CHECKED_DRAWS)]
    if not (finer := density.plan.refined()) or recover(density, points, rng).left_out.mean() >= policy.MAX_LEFT_OUT:
        return False
    changes = Density(finer.past_far_peaks(points, rng)).values(points) - density.values(points)
    changes = changes[~np.isnan(changes)]
    return bool(len(changes) and np.sqrt(np.mean(changes**2)) < policy.MAX_LOG_ERROR)


def _fails_at_the_edge(density: Density, points: np.ndarray) -> bool:
    """Quadrature that misses a group's peak gives far too little density, so the draws stay away from where it does."""
    if not (finer := density.plan.refined()):
        return True
    order, each = np.argsort(points, axis=0), max(1, policy.CHECKED_DRAWS // (2 * points.shape[1]))
    outermost, centre = points[np.union1d(order[:each], order[-each:])], points.mean(axis=0)
    beyond = centre + policy.BEYOND_THE_DRAWS * (outermost - centre)
    return not np.all(np.abs(Density(finer).values(beyond) - density.values(beyond)) < policy.MAX_LOG_ERROR_BEYOND)
