"""The scales on which an unknown's mean may be reported: its own, and those that it can be the log of."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayesmodels.arrays import is_known
from bayesmodels.elimination.plan import Plan
from bayesmodels.elimination.structure import arguments_of, has_curve, is_linear
from bayesmodels.model.expr import Apply, Expr, Ref

type Scales = dict[str, Callable[[np.ndarray], np.ndarray]]
"""By how each is written around the unknown's name."""


def scales_of(plan: Plan, name: str) -> Scales:
    """A curve can level off along an unknown such as a log ED50, whose power then has its mean far out."""
    curves = (own for own in arguments_of(plan.laws) if has_curve(own, plan.slices.keys()))
    lower = plan.model.priors[name].bounds()[0]
    may_be_log = not is_known(lower) or np.any(lower < 0)
    if may_be_log and any(not is_linear(curve, {name}) for curve in curves):
        return {"{}": np.asarray, "exp({})": np.exp, "10^{}": partial(np.power, 10.0)}
    return {"{}": np.asarray}


def unknown_and_scale(node: Expr) -> tuple[Ref, str] | None:
    """If `node` is just an unknown on one of those scales."""
    match node:
        case Ref():
            return node, "{}"
        case Apply("exp", (Ref() as ref,)):
            return ref, "exp({})"
        case Apply("^", (base, Ref() as ref)) if base.constant == 10:
            return ref, "10^{}"
    return None
