"""Finds the far mass of single group effects, which no climb from the priors reaches.

Under a heavy tail, an outlying group has one peak among the other groups and one at its own data.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import special

from bayesmodels.arrays import broadcast
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.errors import listing
from bayesmodels.inference import policy
from bayesmodels.inference.mode import Gradient, Mode, find_mode
from bayesmodels.inference.prior_points import parts_of
from bayesmodels.inference.relabelling import has_parts
from bayesmodels.inference.slices import slice_through
from bayesmodels.inference.target import Patch, Target, independent_groups
from bayesmodels.model.variables import Unknown

STEPS = np.sinh(np.linspace(-12, 12, 100))
"""From an effect's peak, in its sds: ever longer, out to 80,000."""
NEAR_STEPS = np.arange(-9.0, 10.0)
PRIOR_NODES, BISECTIONS = 20, 8

type Start = tuple[int, np.ndarray, np.ndarray]
"""The coordinate that was moved, the point, and a guess at the sds there."""


def with_peaks_of_effects(target: Target, rng: np.random.Generator) -> Target:
    """Moves to the heaviest, and covers the others with patches, so that their combinations are not searched."""
    plan = target.plan
    if all(law.inner.family.log_concave for law in plan.laws) and not (plan.is_nonlinear or has_parts(plan)):
        return target
    patches = _other_peaks(target, rng)
    for _ in range(policy.MAX_SLICED_PEAKS):
        heaviest = max([target.mode, *(patch.normal for patch in patches)], key=lambda mode: mode.log_mass)
        if heaviest is target.mode:
            break
        least = heaviest.log_mass - policy.NEGLIGIBLE_LOG_MASS
        target = replace(target, modes=[heaviest, *(mode for mode in target.modes if mode.log_mass > least)])
        patches = _other_peaks(target, rng)
    modes = [mode for mode in target.modes if all(mode is not patch.normal for patch in patches)]
    return replace(target, modes=modes, patches=patches)


def missed_parts(target: Target, points: np.ndarray) -> list[str]:
    """A problem if effects under a mixture have mass far beyond their draws, as in a slab around a narrow spike.

    A slice through a draw gives an effect's distribution given the rest, which the draws should span.
    """
    plan, names = target.plan, []
    for unknown in (u for u in _unsurveyed(target) if plan.has_prior_in_step(u) or parts_of(plan.model.priors[u.name])):
        place, shares = plan.slices[unknown.name], []
        count = min(place.stop - place.start, policy.MAX_SLICED_EFFECTS)
        coordinates = np.linspace(place.start, place.stop - 1, count).astype(int)
        for coordinate, point in zip(coordinates, points[:: len(points) // count]):
            drawn = points[:, coordinate]
            nodes = point[coordinate] + STEPS * target.mode.scales[coordinate]
            logs = slice_through(target.density, point, coordinate, nodes)
            masses = special.softmax(logs + np.log(np.gradient(nodes)))
            is_far = np.abs(nodes - (drawn.min() + drawn.max()) / 2) > np.ptp(drawn)
            shares.append(masses[is_far].sum())
        if np.mean(shares) * (place.stop - place.start) > policy.MAX_MISSED:
            names.append(f"`{unknown.name}`")
    if not names:
        return []
    return [
        f"The draws of {listing(names)} keep to one part of a mixture, though another holds mass too. "
        "Make the parts less unlike, as with a wider spike, or use a continuous prior such as the horseshoe."
    ]


def log_masses(target: Target, regions: list[Mode]) -> np.ndarray:
    """Laplace's, with what it misses of a chain's steps, as measured by a slice through each.

    It misses a sixth of each StudentT(4) step that the data hardly see, and nothing of one that they pin down.
    """
    plan, masses = target.plan, np.array([region.log_mass for region in regions])
    for chain in (u for u in plan.free if u.starts and not u.law.inner.family.log_concave):
        place = plan.slices[chain.name]
        sliced = range(place.start, place.stop)[:: math.ceil((place.stop - place.start) / policy.MAX_SLICED_EFFECTS)]
        excesses = [np.mean([_log_excess(target, region, step) for step in sliced]) for region in regions]
        masses += (place.stop - place.start) * np.where(np.isfinite(excesses), excesses, 0)
    return masses


def _log_excess(target: Target, region: Mode, coordinate: int) -> float:
    """Of the mass along one coordinate, over that of the region's Normal."""
    nodes = region.point[coordinate] + NEAR_STEPS * region.scales[coordinate]
    logs = slice_through(target.density, region.point, coordinate, nodes) - region.log_density
    return float(special.logsumexp(logs) - special.logsumexp(-np.square(NEAR_STEPS) / 2))


def _other_peaks(target: Target, rng: np.random.Generator) -> list[Patch]:
    mode, density, patches = target.mode, target.density, list[Patch]()
    starts = [start for unknown in _unsurveyed(target) for start in _starts(target, unknown, rng)]
    masses = [
        density.value(point) - mode.log_density + np.log(scales[i] / mode.scales[i]) for i, point, scales in starts
    ]
    for number in np.argsort(np.negative(masses))[: policy.CLIMBS_FROM_SLICE]:
        if not masses[number] > -policy.NEGLIGIBLE_LOG_MASS:
            break
        coordinate, point, scales = starts[number]
        peak = find_mode(density.gradient, point, independent_groups(target.plan), target.modes, scales)
        place, sd = peak.point[coordinate], peak.sds[coordinate]
        is_apart = abs(place - mode.point[coordinate]) > 2 * min(sd, mode.sds[coordinate])
        if peak.converged and is_apart and peak.log_mass > mode.log_mass + np.log(policy.MIN_SHELF_MASS):
            patches.append(Patch(peak, {coordinate: (place - 2 * sd, place + 2 * sd)}, is_peak=True))
    return patches


def _unsurveyed(target: Target) -> list[Unknown]:
    """The group effects that the slices leave out, if they are independent given the rest."""
    plan, surveyed = target.plan, {margin.coordinate for margin in target.margins}
    effects = [u for u in plan.free if not u.key.is_single and plan.slices[u.name].start not in surveyed]
    return [u for u in effects if not (u.starts or u.ordered or issubclass(u.law.family, JointNormal))]


def _starts(target: Target, unknown: Unknown, rng: np.random.Generator) -> Iterator[Start]:
    mode, place = target.mode, target.plan.slices[unknown.name]
    own, drawn = mode.point[place], _prior_nodes(target, unknown, rng)
    nodes = np.vstack([own + STEPS[:, None] * mode.scales[place], np.where(np.isfinite(drawn), drawn, own)])
    return other_turns(target.density.gradient, mode.point, mode.scales, place, np.sort(nodes, axis=0))


def other_turns(
    gradient: Gradient, top: np.ndarray, scales: np.ndarray, place: slice, nodes: np.ndarray
) -> Iterator[Start]:
    """`top`, with one of the effects in `place` at another peak among its column of `nodes`.

    Groups are independent given the rest, so one gradient gives a node of every group's slice.
    """

    def slopes(effects: np.ndarray) -> np.ndarray:
        point = top.copy()
        point[place] = effects
        return gradient(point)[1][place]

    own, sds = top[place], scales[place]
    rises, each = np.array([slopes(node) for node in nodes]), np.arange(len(own))
    is_turn = (rises[:-1] > 0) & (rises[1:] < 0) & ((own < nodes[:-1] - sds) | (own > nodes[1:] + sds))
    while len(members := np.flatnonzero(is_turn.any(axis=0))):
        below = is_turn.argmax(axis=0)
        low, high = (np.where(is_turn.any(axis=0), nodes[end, each], own) for end in (below, below + 1))
        is_turn[below, each] = False
        for _ in range(BISECTIONS):
            is_below = slopes(middle := (low + high) / 2) > 0
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        widths = np.sqrt((high - low) / (slopes(low) - slopes(high)))
        for member in members[widths[members] > 0]:
            coordinate, point, guesses = place.start + int(member), top.copy(), scales.copy()
            point[coordinate], guesses[coordinate] = middle[member], widths[member]
            yield coordinate, point, guesses


def _prior_nodes(target: Target, unknown: Unknown, rng: np.random.Generator) -> np.ndarray:
    """Draws from each part of the prior. Seen from a group's own data, the peak there can be narrow."""
    plan = target.plan
    values = plan.constrain(target.mode.point[None])
    law, shape = plan.law(unknown, values), (PRIOR_NODES, plan.model.plate_of(unknown.name).size)
    draws = [broadcast(part.sample(rng, shape), shape) for part in parts_of(law) or [law] if part.proper]
    return plan.transform(unknown, values).unconstrain(np.vstack([values[unknown.name], *draws]))
