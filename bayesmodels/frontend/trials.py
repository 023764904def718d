"""Values at which the checks try a model out."""

import numpy as np

from bayesmodels.arrays import is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.choices import Exactly, Listed
from bayesmodels.model import expr as e
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model

MOST_STATES_TRIED = 41
"""One more than the most classes."""
TRIAL_RANGE = (0.1, 0.4)
"""Small enough that 1 - a - b is a share."""


def at_trials(model: Model, factor: Factor, expr: Expr) -> Evaluator:
    """A few draws, in which each discrete unknown of `expr` takes its states in turn."""
    states = {name: states_of(model.priors[name]) for name in expr.unknowns if model.priors[name].discrete}
    for ref in e.walk(expr, inline_only=True):
        if isinstance(ref, e.Ref) and ref.at.is_lag and ref.name in states:  # it reads a chain's first step too
            states[ref.name] = np.unique(
                np.concatenate([states_given(law) for _, law in model.prior_statements(ref.name)])
            )
    count, rng, values = max([2, *map(len, states.values())]), np.random.default_rng(0), {}
    for name in sorted(factor.law.unknowns):
        numbers = np.resize(states[name], count) if name in states else rng.uniform(*TRIAL_RANGE, count)
        values[name] = np.broadcast_to(numbers[:, None], (count, model.plate_of(name).size))
    return factor.evaluator(values)


def states_given(law: Family) -> np.ndarray:
    """The states that one of a chain's statements gives, as far as they are known."""
    if isinstance(law, Exactly) and is_known(law.value):
        return np.unique(law.value)[:MOST_STATES_TRIED]
    return states_of(law)


def states_of(prior: Family) -> np.ndarray:
    """Only those that it surely has at every member."""
    if isinstance(prior, Listed):
        return np.array([option if is_known(option) and np.size(option) == 1 else np.nan for option in prior.options()])
    lower, upper = prior.bounds()
    if not (is_known(lower, upper) and np.isfinite(np.max(lower)) and np.max(lower) <= np.min(upper)):
        return np.array([np.nan])
    states = np.max(lower) + np.arange(MOST_STATES_TRIED)
    return states[states <= np.min(upper)]
