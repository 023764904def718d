"""Starts for the peaks that differ from known ones only in their labels, as when a mixture's parts swap.

Dispersed starts find most of them, but to miss one of six moves every mean and the evidence.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.catalog.composite import Mixture
from bayesmodels.elimination.plan import Plan
from bayesmodels.elimination.structure import arguments_of
from bayesmodels.inference import policy
from bayesmodels.inference.mode import Mode
from bayesmodels.model.expr import Apply, Expr, laws_in, unwrap

NEAR = 2
"""In sds. Priors that differ a little between the parts move a relabelled peak by less."""


def has_parts(plan: Plan) -> bool:
    """Whether rows or groups come from a mixture: one that is named so, or a hidden state that picks among unknowns."""
    free, states = set(plan.slices), set(plan.model.hidden_states)

    def picks(expr: Expr) -> bool:
        if not (expr.unknowns & free and expr.unknowns & states):
            return False
        match unwrap(expr):  # a state that only switches one thing off, as in `z * p`, has nothing to swap
            case Apply("*" | "where", args) if sum(bool(arg.unknowns & free) for arg in args) == 1:
                return any(map(picks, args))
        return True

    # A state's own law may pick too, as between persistence and colonisation, but that does not tell its labels apart.
    of_states = {law for name in states for law in plan.model.unknowns[name].laws}
    laws = [law for law in plan.laws if law not in of_states]
    return any(law.family is Mixture for law in laws_in(*laws)) or any(map(picks, arguments_of(laws)))


def swapped_starts(density: Density, mode: Mode, coordinates: list[int]) -> list[tuple[np.ndarray, np.ndarray]]:
    """`mode` and its scales, with two of `coordinates` swapped whose priors are of one family; the likeliest swaps."""
    plan, starts = density.plan, []
    families = [u.law.inner.family for u in plan.free for _ in range(plan.model.plate_of(u.name).size)]
    for i, j in combinations(coordinates[: policy.MAX_SWAPPED], 2):
        order = np.arange(plan.size)
        order[[i, j]] = j, i
        halfway = (mode.point + mode.point[order]) / 2  # if it is about as high, the swap stays on this peak
        if families[i] is families[j] and density.value(halfway) < mode.log_density - NEAR**2 / 2:
            starts.append((mode.point[order], mode.scales[order]))
    possible = [start for start in starts if density.value(start[0]) > -np.inf]
    return sorted(possible, key=lambda start: -density.value(start[0]))[: policy.CLIMBS_FROM_SWAPS]


def relabelled_starts(mode: Mode, heavy: list[Mode], found: list[Mode]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """`mode` under each relabelling that the `heavy` ones show, with its scales, unless that is among those `found`."""
    own = np.arange(len(mode.point))
    orders = np.array([_relabelling(heavy[0], other) for other in heavy])
    moved = np.any(orders != own, axis=0)
    for order in np.unique(orders, axis=0) if moved.any() else ():
        start = mode.point[order]
        if not any(np.all((np.abs(old.point - start) < NEAR * mode.sds[order])[moved]) for old in found):
            yield start, mode.scales[order]


def _relabelling(one: Mode, other: Mode) -> np.ndarray:
    """For each coordinate of `other`, that of `one` with which it has traded places; or else itself."""
    order = np.arange(len(one.point))
    differing = np.flatnonzero(np.abs(other.point - one.point) > NEAR * one.sds)
    while len(differing):
        gaps = np.abs(other.point[differing, None] - one.point[differing]) / one.sds[differing]
        nearest = differing[gaps.argmin(axis=1)]
        is_traded = (gaps.min(axis=1) < NEAR) & np.isin(differing, nearest)
        if is_traded.all():
            order[differing] = nearest
            break
        differing = differing[is_traded]
    return order
