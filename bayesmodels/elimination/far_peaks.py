"""A count that is mixed over other states can have a peak far beyond its window, of which the edge shows nothing.

Under `N[site] ~ Poisson(z[site] * lambda)`, a site without counts has one peak at 0 and another at lambda. The states
may be another count's, or its own at the step before.
"""

import numpy as np

from bayesmodels.catalog.composite import Mixture, ZeroInflated
from bayesmodels.elimination.chain import Chain
from bayesmodels.elimination.over_states import OverStates
from bayesmodels.elimination.states import States
from bayesmodels.elimination.step import Step, refinements
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.evaluate import Values
from bayesmodels.model.expr import laws_in
from bayesmodels.model.model import Model


def past_far_peaks(step: Step, model: Model, free: Values, count: int, rng: np.random.Generator) -> Step:
    """With windows that hold what the priors of such counts give, at `count` draws of the free unknowns."""
    names = [name for name, states in _states(step).items() if states.is_window]
    if not names or not _is_mixed(step):
        return step
    drawn = draw_from_priors(model, free, count, rng, names)
    for wider in refinements(step):
        if all(_states(wider)[name].covers(np.nan_to_num(drawn[name])) for name in names):
            break
    return wider


def _states(step: Step) -> dict[str, States]:
    return {name: states for own in step.nested() if isinstance(own, OverStates) for name, states in own.states.items()}


def _is_mixed(step: Step) -> bool:
    states, *others = _states(step).values()
    if others or states.reach or isinstance(step, Chain):
        return True
    laws = laws_in(*(factor.law for own in step.nested() for factor in own.factors))
    return any(issubclass(law.family, Mixture | ZeroInflated) for law in laws)
