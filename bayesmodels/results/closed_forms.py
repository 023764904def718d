"""Distributions and probabilities that are known without Monte Carlo error."""

import math

import numpy as np

from bayesmodels.arrays import is_known, take
from bayesmodels.catalog import FUNCTIONS, Family
from bayesmodels.inference.posterior import Posterior, Tabulated
from bayesmodels.model.expr import Apply, Expr, Ref, unwrap
from bayesmodels.model.model import Model
from bayesmodels.model.plates import Plate
from bayesmodels.results.draws import evaluate


def marginal_of(model: Model, posterior: Posterior, expr: Expr, plate: Plate) -> Family | None:
    """At each member of `plate`."""
    if isinstance(ref := unwrap(expr), Ref) and (whole := _of_unknown(model, posterior, ref.name)):
        members = model.evaluator(plate).at_members(ref.at)
        return whole.map(lambda array: take(array, members))
    if posterior.state_weights is not None and not expr.is_random:
        return Tabulated.of_states(evaluate(model, posterior.states, expr, plate), posterior.state_weights[:, None])
    return None


def _of_unknown(model: Model, posterior: Posterior, name: str) -> Family | None:
    if name in posterior.marginals:
        return posterior.marginals[name]
    unknown, prior = model.unknowns[name], model.priors[name]
    keeps_prior = name not in model.fitted and is_known(*prior.arrays()) and not (unknown.ordered or unknown.starts)
    return prior if keeps_prior and prior.proper and not model.is_process(name) else None


def exact_chance(model: Model, posterior: Posterior, condition: Expr) -> float | None:
    """For a condition that compares one unknown, whose distribution is known, with fixed numbers."""
    subjects: dict[object, Expr] = {}
    cuts = {0.0}

    def test(expr: Expr, x: np.ndarray) -> np.ndarray | float:
        if expr.constant is not None:
            cuts.add(expr.constant)
            return expr.constant
        if isinstance(node := unwrap(expr), Apply) and FUNCTIONS[node.function].is_condition:
            return FUNCTIONS[node.function].apply(*(test(arg, x) for arg in node.args))
        subjects[(node.name, int(model.evaluator().at_members(node.at)[0])) if isinstance(node, Ref) else node] = node
        return x

    test(condition, np.zeros(1))
    if posterior.state_weights is not None or len(subjects) != 1:
        return None
    (subject,) = subjects.values()
    if not (marginal := marginal_of(model, posterior, subject, model.single)):
        return None
    # Between two cuts the condition cannot change, so it is tested once in each gap and once at each cut.
    points = np.array(sorted(filter(math.isfinite, cuts)))
    just_under = points - (1e-9 * np.abs(points) + 1e-300) * marginal.discrete
    edges = np.stack([just_under, points], axis=1).ravel()
    whole = np.floor(edges) if marginal.support.whole else edges
    tails = np.exp([np.ravel(marginal.log_tails(edge)) for edge in whole])
    below, above = np.vstack([[0, 1], tails, [1, 0]]).T
    masses = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))  # from the nearer tail, which keeps its digits
    gaps = np.r_[points[0] - 1 - abs(points[0]), (points[1:] + points[:-1]) / 2, 2 * points[-1] + 1]
    holds = test(condition, np.insert(gaps, np.arange(1, len(gaps)), points))
    return float(np.clip(np.sum(masses * holds), 0, 1))
