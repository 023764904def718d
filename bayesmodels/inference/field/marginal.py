"""The density with one set of group effects integrated out, which tells a peak's mass from its height.

An empty site may be unoccupied or hard to see. With every such site taken the second way, the field has a peak that is
high but narrow, and that is only a tail of the other unknowns.
"""

import numpy as np
from scipy import integrate, special

from bayesmodels.inference.field.conditional import Conditional, Field

NODES = np.linspace(-6, 6, 61)
"""In sds of the effects' prior."""


def independent_effects(field: Field) -> slice | None:
    """The largest set of group effects of which no two share a term."""
    plan, gaussian = field.rest.plan, {term.name for term in field.partition.terms}
    places = [plan.slices[name] for name in field.partition.field if name in gaussian]
    for place in sorted(places, key=lambda place: place.start - place.stop):
        is_own = np.isin(np.arange(field.length), np.r_[place])
        patterns = field.terms.pattern, field.hessian.pattern
        is_linked = any(np.any(is_own[p.rows] & is_own[p.columns] & (p.rows != p.columns)) for p in patterns)
        if is_own.sum() > 1 and not is_linked:
            return place
    return None


def log_marginal(conditional: Conditional, place: slice, point: np.ndarray) -> float:
    """Up to a constant, by the trapezoid rule. One gradient gives every effect's slope, and those give its density."""
    precisions = conditional.field.terms.pattern.diagonal(conditional.precision.entries)[place]
    means = point[place] + conditional.precision.gradient(point)[1][place] / precisions
    points, middle = np.tile(point, (len(NODES), 1)), len(NODES) // 2
    points[:, place] = means + np.outer(NODES, precisions**-0.5)
    slopes = np.array([conditional.gradient(own)[1][place] for own in points]) * precisions**-0.5
    logs = integrate.cumulative_simpson(slopes, x=NODES, axis=0, initial=0)
    return conditional.value(points[middle]) + float(special.logsumexp(logs - logs[middle], axis=0).sum())
