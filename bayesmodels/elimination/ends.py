"""The bounds that the data put on an unknown end of an outcome's range, as on `t` in `y ~ Uniform(0, t)`.

The posterior peaks on that cliff, where it has no curvature. Measured from the cliff, it is smooth.
"""

import numpy as np

from bayesmodels.catalog.bounded import Uniform
from bayesmodels.catalog.composite import Truncated
from bayesmodels.catalog.positive import Pareto
from bayesmodels.model.expr import Ref, unwrap
from bayesmodels.model.model import Model

type Bounds = tuple[float, float]

UNBOUNDED: Bounds = (-np.inf, np.inf)
ENDS = {Uniform: ("lower", "upper"), Truncated: ("lower", "upper"), Pareto: ("min", "")}


def bounds_from_data(model: Model) -> dict[str, Bounds]:
    found = dict[str, Bounds]()
    for name, outcome in model.outcomes.items():
        if outcome.law.family not in ENDS or outcome.law.is_censored or not model.plate_of(name).size:
            continue
        observed = model.likelihood(name).observed
        for role, (low, high) in zip(ENDS[outcome.law.family], [(-np.inf, observed.min()), (observed.max(), np.inf)]):
            if role in outcome.law.arguments and isinstance(end := unwrap(outcome.law.arguments[role]), Ref):
                if model.unknowns[end.name].key.is_single and not model.unknowns[end.name].parents:
                    lower, upper = found.get(end.name, UNBOUNDED)
                    found[end.name] = max(lower, float(low)), min(upper, float(high))
    return found
