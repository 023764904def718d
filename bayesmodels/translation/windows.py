"""Finds how far to sum each unbounded count. It needs only NumPy, so that building a model needs no compiler."""

from dataclasses import replace
from itertools import islice

import numpy as np

from bayesmodels.catalog.choices import Exactly
from bayesmodels.elimination.plan import Plan, make_plan
from bayesmodels.elimination.step import Step, refinements
from bayesmodels.inference import exact, policy
from bayesmodels.model.model import Model

CELLS_AT_ONCE = 2_000_000
DIFFERENCE, WIDER_DIFFERENCE = 1e-6, 1e-3
"""For the gradient, and for the curvature."""
LEAST_PRECISION = 0.25
"""Along a flat ridge, the curvature would otherwise ask for counts that no prior allows."""
MOST_ITERATIONS = 100
CHECKED_POINTS = 40
SPREAD = 1.5
"""The points at which a window is checked lie this much farther from the mode than the posterior's would."""
SPARE_WIDENINGS = 2
"""Nothing will check the user's own draws."""


def steps_to_sum(model: Model) -> list[Step]:
    """With every row, and with windows that hold the posterior."""
    plan = make_plan(model, plain=True)
    if all(step.is_exact for step in of_groups(plan.steps)):
        return plan.steps
    if set(model.fitted) <= plan.eliminated:
        return [exact.settled(step, model)[0] for step in plan.steps]
    plan = replace(plan, free=[unknown for unknown in plan.free if unknown.name in model.fitted])
    rng, point = np.random.default_rng(0), np.full(plan.size, 0.1)
    while True:
        point, factor = _mode(plan, point)
        points = point + SPREAD * rng.standard_normal((CHECKED_POINTS, plan.size)) @ factor.T
        wider = next((own for own in refinements(plan) if _is_wide_enough(own, points, rng)), None)
        if wider is None:
            name = next(step for step in plan.steps if not step.is_exact).names[0]
            what = f"`{name}` can take too many values to be summed out."
            raise model.unknowns[name].law.error(what, "Give it a prior with a lighter tail or with `upper=`.")
        if wider is plan:
            *_, plan = islice(refinements(plan), 1 + SPARE_WIDENINGS)
            return plan.steps
        plan = wider


def of_groups(steps: list[Step]) -> list[Step]:
    """A single discrete number stays a variable, so the steps inside it take its place."""
    return [own for step in steps for own in (of_groups(list(step.inner)) if step.is_parameter else [step])]


def _blocks(plan: Plan, points: np.ndarray) -> list[np.ndarray]:
    return np.array_split(points, min(len(points), 1 + len(points) * plan.work // CELLS_AT_ONCE))


def _log_density(plan: Plan, points: np.ndarray) -> np.ndarray:
    values: dict[str, np.ndarray] = {}
    parts = []
    for unknown in plan.free:
        values[unknown.name], jacobian = plan.transform(unknown, values).constrain(points[:, plan.slices[unknown.name]])
        parts.append(np.broadcast_to(jacobian, values[unknown.name].shape))
    priors = [f for u in plan.free for f in plan.model.prior_factors(u.name) if f.law.family is not Exactly]
    parts += [prior.log_density(values) for prior in priors if prior.unknowns.isdisjoint(plan.eliminated)]
    parts += [factor.log_density(values) for factor in plan.factors]
    parts += [step.integrate(values)[0] for step in plan.steps]
    return np.zeros(len(points)) + sum(np.atleast_1d(part).sum(axis=-1) for part in parts)


def _mode(plan: Plan, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """And a square root of the covariance there."""
    from scipy.optimize import minimize

    def cost(point: np.ndarray) -> tuple[float, np.ndarray]:
        points = point + np.vstack([np.zeros(plan.size), DIFFERENCE * np.eye(plan.size)])
        costs = -np.concatenate([_log_density(plan, block) for block in _blocks(plan, points)])
        return (costs[0], (costs[1:] - costs[0]) / DIFFERENCE) if np.isfinite(costs).all() else (np.inf, point)

    found = minimize(cost, start, jac=True, method="BFGS", options={"maxiter": MOST_ITERATIONS, "gtol": 1e-2})
    curvature = np.array([cost(found.x + step)[1] - found.jac for step in WIDER_DIFFERENCE * np.eye(plan.size)])
    precisions, axes = np.linalg.eigh((curvature + curvature.T) / (2 * WIDER_DIFFERENCE))
    return found.x, axes / np.sqrt(np.maximum(precisions, LEAST_PRECISION))


def _is_wide_enough(plan: Plan, points: np.ndarray, rng: np.random.Generator) -> bool:
    if not _left_out(plan, points, rng) < policy.MAX_LEFT_OUT:
        return False
    if (far := plan.past_far_peaks(points, rng)).steps == plan.steps:
        return True
    changes = np.concatenate([_log_density(far, block) - _log_density(plan, block) for block in _blocks(far, points)])
    return not np.any(changes > policy.MAX_LOG_ERROR)


def _left_out(plan: Plan, points: np.ndarray, rng: np.random.Generator) -> float:
    shares = []
    for block in _blocks(plan, points):
        values = plan.constrain(block)
        for step in (step for step in plan.steps if not step.is_exact):
            shares.append(step.recover(step.integrate(values)[1], values, len(block), rng)[1])
    return float(np.nanmean(np.concatenate(shares)))
