"""A count that is mixed over other states can have a peak far beyond its window, of which the edge shows nothing.

Under `N[site] ~ Poisson(z[site] * lambda)`, a site without counts has one peak at 0 and another at lambda.
"""

import numpy as np

from bayesmodels.catalog.composite import ZeroInflated
from bayesmodels.elimination.states import States
from bayesmodels.elimination.step import Step, refinements
from bayesmodels.elimination.summed import Summed
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.model.evaluate import Values
from bayesmodels.model.model import Model


def past_far_peaks(step: Step, model: Model, free: Values, count: int, rng: np.random.Generator) -> Step:
    """With windows that hold what the priors of such counts give, at `count` draws of the free unknowns."""
    names = [
        name
        for name, states in _windows(step).items()
        if len(step.eliminated) > 1 or states.reach or isinstance(model.priors[name], ZeroInflated)
    ]
    if not names:
        return step
    drawn = draw_from_priors(model, free, count, rng, names)
    for wider in refinements(step):
        if all(_windows(wider)[name].covers(np.nan_to_num(drawn[name])) for name in names):
            break
    return wider


def _windows(step: Step) -> dict[str, States]:
    sums = (own for own in step.nested() if isinstance(own, Summed))
    return {name: states for own in sums for name, states in own.states.items() if states.is_window}
