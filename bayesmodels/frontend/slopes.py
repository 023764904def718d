"""Refuses the slope of a GP over so small a step that its nugget would swamp it."""

from itertools import combinations

import numpy as np

from bayesmodels.catalog.processes import Locations
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Smooth, walk
from bayesmodels.model.functions import read_points

LEAST_STEP = 1e-3
"""Of the fitted range. Each location has 10⁻⁴ sds to itself, which is then a seventh of a rise of one sd."""


def check_steps_are_resolved(expr: Expr, evaluate: Evaluator) -> None:
    for one, other in combinations((node for node in walk(expr, inline_only=True) if isinstance(node, Smooth)), 2):
        locations = evaluate.plates.layouts[one.name].structure
        if one.name != other.name or not isinstance(locations, Locations):
            continue
        (here, groups), (there, other_groups) = read_points(evaluate, one), read_points(evaluate, other)
        least = LEAST_STEP * np.linalg.norm(np.ptp(locations.points, axis=0))
        step = np.linalg.norm(here - there, axis=1).max(initial=0)
        is_fitted = all((locations.locate(points, groups) >= 0).all() for points in (here, there)) if step else True
        if step < least and np.array_equal(groups, other_groups) and not is_fitted:
            what = f"`{one.name}` is read at two places only {step:.2g} apart, and a GP is not that precise."
            raise expr.error(what, f"For a slope, take a step of at least {2 * least:.1g}.")
