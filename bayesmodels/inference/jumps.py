"""Finds the peaks of a likelihood that jumps, as `year > tau` does in a continuous `tau`.

A gradient knows nothing of the next step, so a climb stalls at a cliff, and the curvature there gives no width.
"""

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.catalog import FUNCTIONS
from bayesmodels.elimination.plan import Plan
from bayesmodels.inference import policy
from bayesmodels.inference.mode import Mode, conditional_mode
from bayesmodels.inference.prior_points import Margin
from bayesmodels.inference.slices import slice_through
from bayesmodels.inference.target import independent_groups
from bayesmodels.model.expr import Apply, walk

ROUNDS, ZOOMS, NODES = 5, 2, 100
DEPTH = 4
"""In log density. A scan closes in on the stretch that comes this near its top."""


def jumping(plan: Plan, margins: list[Margin]) -> list[Margin]:
    """Those of the unknowns that the model compares with something, if they are few."""
    tests = [node for node in walk(*plan.laws) if isinstance(node, Apply) and FUNCTIONS[node.function].is_condition]
    places = [place for name, place in plan.slices.items() if any(name in test.unknowns for test in tests)]
    found = [margin for margin in margins if any(place.start <= margin.coordinate < place.stop for place in places)]
    return [margin for margin in found if np.isfinite(margin.draws).any()] if len(found) <= policy.MAX_JUMPS else []


def peak_among_jumps(density: Density, start: np.ndarray, margins: list[Margin]) -> Mode | None:
    """In turn, the other unknowns climb, and each of `margins` moves to the best place across its prior."""
    point, scales, held = start.copy(), np.ones(len(start)), [margin.coordinate for margin in margins]
    moving = np.delete(np.arange(len(point)), held)
    for _ in range(ROUNDS):
        others = conditional_mode(density.gradient, point, independent_groups(density.plan), held)
        if not others.log_density > -np.inf:
            return None
        point[moving], scales[moving] = others.point, others.scales
        before = point.copy()
        for margin in margins:
            point[margin.coordinate], scales[margin.coordinate] = _best_stretch(density, point, margin)
        if np.all(np.abs(point - before) < scales / 2):
            root = np.diag(scales)
            root[np.ix_(moving, moving)] = others.root
            return Mode(point, density.value(point), scales, root, converged=True)
    return None


def _best_stretch(density: Density, point: np.ndarray, margin: Margin) -> tuple[float, float]:
    """The middle of the slice's highest step, and the slice's sd."""
    draws = margin.draws[np.isfinite(margin.draws)]
    nodes = np.unique(np.r_[np.quantile(draws, np.linspace(0, 1, NODES)), point[margin.coordinate]])
    logs = slice_through(density, point, margin.coordinate, nodes)
    for _ in range(ZOOMS):
        high = np.flatnonzero(logs > logs.max() - DEPTH)
        low, top = nodes[max(high[0] - 1, 0)], nodes[min(high[-1] + 1, len(nodes) - 1)]
        nodes = np.unique(np.r_[np.linspace(low, top, NODES), nodes[logs.argmax()]])
        logs = slice_through(density, point, margin.coordinate, nodes)
    weights = np.exp(logs - logs.max())
    sd = np.sqrt(np.cov(nodes, aweights=weights, ddof=0) + np.square(np.ptp(nodes) / NODES) / 12)
    highest = nodes[logs > logs.max() - 1]
    return float(highest[len(highest) // 2]), float(sd)
