"""Scans the priors of the unknowns that a predictor is curved in, such as a period, a threshold or an optimum."""

from collections.abc import Callable

import numpy as np

from bayesmodels.elimination.plan import FEW_GROUPS, Plan
from bayesmodels.elimination.structure import is_link_of_linear, reads_numbers
from bayesmodels.inference import policy
from bayesmodels.inference.field.conditional import Field
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.prior_points import Margin
from bayesmodels.inference.slices import turning_points
from bayesmodels.model.expr import Apply, Expr, laws_in, walk

NODES_WITHOUT_A_CYCLE = 400
"""A threshold's slice has a step at every row, but its shape shows in far fewer nodes. A period's does not."""
NODE_WORK = 10 * policy.CALL_WORK
"""What a node costs beyond its cells, since they are taken one at a time."""


def curved_unknowns(plan: Plan) -> list[str]:
    """More than `Plan.is_curved_in` finds: also those under a link that is one term, as `k` in `a + exp(k * x)`."""
    arguments = [own for law in laws_in(*plan.laws) for own in law.arguments.values() if _is_predictor(own)]
    return [name for name in plan.slices if not all(is_link_of_linear(own, {name}) for own in arguments)]


def curved_margins(field: Field, margins: list[Margin], coordinates: np.ndarray) -> list[Margin]:
    """Those among `coordinates`. Unknowns with many levels are left to the scan of group effects."""
    plan = field.rest.plan
    names = [name for name in curved_unknowns(plan) if plan.model.plate_of(name).size <= FEW_GROUPS]
    curved = set(np.intersect1d(field.partition.coordinates(names), coordinates))
    return [margin for margin in margins if margin.coordinate in curved]


def turns(
    field: Field, height: Callable[[np.ndarray], float], point: np.ndarray, axis: int, margin: Margin
) -> list[np.ndarray]:
    """Copies of `point`, moved along one axis to where another peak may lie."""

    def moved(place: float) -> np.ndarray:
        return np.where(np.arange(len(point)) == axis, place, point)

    plan = field.rest.plan
    has_cycle = any(isinstance(node, Apply) and node.function in ("sin", "cos") for node in walk(*plan.laws))
    most = policy.SLICE_WORK / (plan.work + NODE_WORK) if has_cycle else NODES_WITHOUT_A_CYCLE
    places, unresolved = turning_points(
        lambda nodes: np.array([height(moved(node)) for node in nodes]), point[axis], margin, most
    )
    if has_cycle and unresolved > policy.MAX_UNRESOLVED:
        raise NoGaussian
    return [moved(place) for place, _ in places]


def _is_predictor(argument: Expr) -> bool:
    """The curves in a prior's sd, or in a correlation, make no further peaks."""
    return reads_numbers(argument) and not laws_in(argument)
