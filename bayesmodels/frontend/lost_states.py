"""Refuses a hidden state that would count as impossible only because it puts an argument on the edge of its range.

In `Exponential(z * rate)`, an empty site has a rate of 0. No such distribution exists, but what is meant is its limit.
"""

from itertools import islice, product

import numpy as np

from bayesmodels.catalog import Family
from bayesmodels.catalog.domains import POSITIVE
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.frontend.trials import states_of
from bayesmodels.model.evaluate import Values
from bayesmodels.model.expr import laws_in
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model

NEAR, NEARER = 1e-30, 1e-60
SAME_LOG = 1e-3
MOST_COMBINATIONS = 32
TRIAL_VALUE = 0.3


def check_no_state_lost(model: Model, factor: Factor) -> None:
    hidden = sorted(name for name in factor.unknowns if model.priors[name].discrete)
    if factor.law.unknowns.isdisjoint(hidden) or model.columns.dataset.is_planned:
        return
    lowest = [states_of(model.priors[name])[:2] for name in hidden]
    for states in islice(product(*lowest), MOST_COMBINATIONS):
        numbers = dict.fromkeys(factor.unknowns, TRIAL_VALUE) | dict(zip(hidden, states))
        state = " and ".join(f"`{name}` is {numbers[name]:g}" for name in hidden if name in factor.law.unknowns)
        _check_limit(factor, _at(model, numbers), state)
        if any(np.any(model.likelihood(name).observed == 0) for name in model.outcomes):
            beside = {name: number or NEAR for name, number in numbers.items()}
            _check_defined(factor, _at(model, numbers), _at(model, beside), state)


def _at(model: Model, numbers: dict[str, float]) -> Values:
    return {name: np.full((1, model.plate_of(name).size), number) for name, number in numbers.items()}


def _check_limit(factor: Factor, values: Values, state: str) -> None:
    evaluate = factor.evaluator(values)
    if not (edges := _moved_inside(evaluate(factor.law), NEAR)):
        return
    logs = []
    for margin in (NEAR, NEARER):
        _moved_inside(law := evaluate(factor.law), margin)
        logs.append(law.log_density(evaluate(factor.value)))
    is_possible_in_the_limit = (logs[1] > IMPOSSIBLE) & (logs[1] > logs[0] - 1)
    if np.any(is_possible_in_the_limit & ~(factor.log_density(values) > logs[1] - SAME_LOG)):
        what = f"if {state}, then {edges[0]}, which no such distribution has. That state would be lost."
        raise factor.law.error(what, "Keep it just above 0, as in z * rate + 1e-12, or let the state switch a mean.")


def _moved_inside(law: Family, margin: float) -> list[str]:
    """Changes each positive argument that is 0 or infinite, and says which were."""
    edges = []
    for name, domain in law.parameters.items():
        value = getattr(law, name)
        for part in value if isinstance(value, list) else [value]:
            edges += _moved_inside(part, margin) if isinstance(part, Family) else []
        if domain is POSITIVE and (np.any(is_zero := value == 0) or np.any(value == np.inf)):
            edges.append(f"the `{name}` of {law.name} is {0 if np.any(is_zero) else 'infinite'}")
            setattr(law, name, np.where(is_zero, margin, np.minimum(value, 1 / margin)))
    return edges


def _check_defined(factor: Factor, values: Values, beside: Values, state: str) -> None:
    """`N * exp(-b * log(N))` is 0 times infinity."""
    at_state, at_neighbour = factor.evaluator(values), factor.evaluator(beside)
    for argument in (own for law in laws_in(factor.law, inline_only=True) for own in law.arguments.values()):
        if argument.unknowns and isinstance(value := at_state(argument), np.ndarray):
            if np.any(np.isnan(value) & ~np.isnan(at_neighbour(argument))):
                what = f"if {state}, then `{argument.text}` has no value. That state would be lost."
                raise argument.error(what, "Look for 0 / 0, or 0 times a log of 0. Add 1e-12 to what is then 0.")
