"""Refuses a hidden state that would count as impossible only because it puts an argument on the edge of its range.

In `Exponential(z * rate)`, an empty site has a rate of 0. No such distribution exists, but what is meant is its limit.
"""

from collections.abc import Iterator, Mapping
from itertools import islice, product

import numpy as np
from scipy import special

from bayesmodels.arrays import broadcast, is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.domains import POSITIVE
from bayesmodels.catalog.numerics import IMPOSSIBLE
from bayesmodels.frontend.trials import states_of
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model

MARGINS = (1e-30, 1e-60)
"""Two, to tell a density that settles at the edge from one that falls without end."""
SAME_LOG = 1e-3
MOST_COMBINATIONS = 32
FEW_STATES = 10
MOST_ROWS = 500
TRIAL_VALUES = (-2.3, -0.4, 0.3, 2.6)


def check_no_state_lost(model: Model, factor: Factor) -> None:
    hidden = sorted(name for name in factor.unknowns if model.priors[name].discrete)
    if factor.law.unknowns.isdisjoint(hidden) or model.columns.dataset.is_planned:
        return
    factor, rng = factor.part(slice(None, None, 1 + factor.plate.size // MOST_ROWS)), np.random.default_rng(0)
    others = {name: _trials(model.priors[name], rng) for name in sorted(factor.unknowns.difference(hidden))}
    for numbers in _combinations({name: states_of(model.priors[name]) for name in hidden}):
        evaluate = _at(model, factor, others | numbers)
        laws = [evaluate(factor.law) for _ in MARGINS]
        edges = [edge for law, margin in zip(laws, MARGINS) for edge in _moved_inside(law, margin)]
        if _has_no_value(laws[0]):  # as with 0 / 0, or 0 times a log of 0
            beside = ({name: number or margin for name, number in numbers.items()} for margin in MARGINS)
            laws, edges = [_at(model, factor, others | own)(factor.law) for own in beside], ["an argument has no value"]
        if edges and _is_lost(factor, evaluate, laws):
            state = " and ".join(f"`{name}` is {numbers[name]:g}" for name in hidden if name in factor.law.unknowns)
            what = f"if {state}, then {edges[0]}. There is no such distribution, so that state would be lost."
            raise factor.law.error(what, "Keep what is then 0 just above it, as in z * rate + 1e-12 or log(N + 1e-12).")


def _combinations(states: dict[str, np.ndarray]) -> Iterator[dict[str, float]]:
    """The lowest states together. Then each further class, or the top of a count, with the others at their second."""
    for lowest in islice(product(*(own[:2] for own in states.values())), MOST_COMBINATIONS):
        yield dict(zip(states, lowest))
    seconds = {name: own[:2][-1] for name, own in states.items()}
    for name, own in states.items():
        for state in own[2:] if len(own) <= FEW_STATES else own[-1:]:
            yield seconds | {name: state}


def _trials(prior: Family, rng: np.random.Generator) -> np.ndarray:
    """Small and large, and of both signs where it allows them. A power of 0 hangs on its sign."""
    lower, upper = (end if is_known(end) else 0.0 for end in prior.bounds())
    lower, upper = np.max(lower), np.min(upper)
    tried = rng.permutation(np.tile(TRIAL_VALUES, 4))
    if lower >= upper or (lower, upper) == (-np.inf, np.inf):
        return tried
    if np.isfinite(upper - lower):
        return lower + (upper - lower) * special.expit(tried)
    return lower + np.abs(tried) if upper == np.inf else upper - np.abs(tried)


def _at(model: Model, factor: Factor, numbers: Mapping[str, np.ndarray | float]) -> Evaluator:
    """Each unknown has one number, or one for each trial, at all its members."""
    columns = {name: np.reshape(own, (-1, 1)) for name, own in numbers.items()}
    return factor.evaluator({name: broadcast(own, model.plate_of(name).shape) for name, own in columns.items()})


def _has_no_value(law: Family) -> bool:
    return any(np.isnan(array).any() for array in law.arrays() if isinstance(array, np.ndarray))


def _is_lost(factor: Factor, evaluate: Evaluator, nearer_and_nearer: list[Family]) -> bool:
    """Whether some member is likelier in the limit than at the state itself."""
    near, nearer = (law.log_density(evaluate(factor.value)) for law in nearer_and_nearer)
    is_possible_in_the_limit = (nearer > IMPOSSIBLE) & (nearer > near - 1)
    return bool(np.any(is_possible_in_the_limit & ~(factor.log_density(evaluate.values) > nearer - SAME_LOG)))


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
