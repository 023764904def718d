"""Finds a prior whose scale is exactly 0 for some groups, or in one state of a switch.

No density can hold such a spike. A fit would take that state for impossible, and report the other as certain.
"""

import numpy as np

from bayesmodels.arrays import Array, is_known
from bayesmodels.catalog import Family
from bayesmodels.catalog.choices import Listed
from bayesmodels.catalog.counts import Bernoulli
from bayesmodels.catalog.domains import POSITIVE
from bayesmodels.frontend.processes import is_zero
from bayesmodels.model.expr import Expr, Law
from bayesmodels.model.model import Model
from bayesmodels.model.plates import Plate

TRIALS, TRIAL_SPREAD = 16, 3
"""The other unknowns take this many values, whose logs have this sd. A spike is there at all of them."""


def check_no_spike(model: Model, name: str, law: Law, plate: Plate) -> None:
    for role, argument in law.arguments.items():
        is_scale = role in ("sd", "var") or law.family.parameters.get(role) is POSITIVE
        if is_scale and argument.unknowns and not is_zero(argument) and _vanishes(model, argument, plate):
            what = f"the `{role}` of `{name}` is 0 for some groups or states, and a prior needs it above 0."
            fix = f"To switch `{name}` off there, multiply it by the condition where it is used."
            raise argument.error(what, fix)


def _vanishes(model: Model, scale: Expr, plate: Plate) -> bool:
    names, rng = sorted(scale.unknowns), np.random.default_rng(0)
    values = {name: rng.lognormal(0, TRIAL_SPREAD, (TRIALS, model.plate_of(name).size)) for name in names}
    switches = {name: states for name in names if (states := _states(model.priors[name]))}
    for turn in range(max(map(len, switches.values()), default=1)):
        values |= {name: np.full_like(values[name], own[turn % len(own)]) for name, own in switches.items()}
        found = np.atleast_2d(model.evaluator(plate, values)(scale))
        is_zero_throughout = (found == 0).any(axis=0) & ((found == 0) | np.isnan(found)).all(axis=0)
        if is_zero_throughout.any():
            return True
    return False


def _states(prior: Family) -> list[Array]:
    """Of a switch. A count is none: its 0 is seldom meant to matter."""
    if isinstance(prior, Bernoulli):
        return [0, 1]
    return prior.options() if isinstance(prior, Listed) and is_known(*prior.options()) else []
