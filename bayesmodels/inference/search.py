"""Finds the other modes, since every method is blind to one that it is not shown."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import Plan
from bayesmodels.errors import listing
from bayesmodels.inference import policy
from bayesmodels.inference.jumps import jumping, peak_among_jumps
from bayesmodels.inference.mode import Mode, find_mode, holding, lbfgs
from bayesmodels.inference.prior_points import Margin, dispersed_starts
from bayesmodels.inference.relabelling import has_parts, relabelled_starts, swapped_starts
from bayesmodels.inference.slices import slice_starts
from bayesmodels.inference.target import Target, independent_groups, is_possible
from bayesmodels.system.progress import announce

NARROW_THE_PRIORS = "Narrow the priors to the range that you mean."
TO_SMALL_NOISE = {"sd": -4, "sdlog": -4, "scale": -4, "var": -8, "precision": 8, "shape": 6}
"""For each argument that sets an outcome's spread, a move on the log scale that makes it some fifty times less."""


class _Modes:
    """Those found so far, and how often each was reached."""

    def __init__(self, target: Target) -> None:
        self.density, self.found = target.density, list(target.modes)
        self.hits = Counter(map(id, self.found))
        self._jumps, self._among_jumps = jumping(target.plan, target.margins), list[Mode]()

    def search_from(self, start: np.ndarray, scales: np.ndarray | None = None) -> None:
        """A climb; and if the likelihood jumps, a search that can cross its steps."""
        self.climb_from(start, scales)
        if self._jumps and (new := peak_among_jumps(self.density, start, self._jumps)):
            near = (old for old in self._among_jumps if max(old.distance(new.point), new.distance(old.point)) < 1)
            if (mode := next(near, new)) is new:
                self.found.append(new)
                self._among_jumps.append(new)
            self.hits[id(mode)] += 1

    def climb_from(self, start: np.ndarray, scales: np.ndarray | None = None) -> None:
        plan = self.density.plan
        new = find_mode(self.density.gradient, start, independent_groups(plan), self.found, scales)
        if new.converged and not _is_lost_to_rounding(plan, new):
            mode = next((old for old in self.found if old is new or _on_one_hill(self.density, old, new)), new)
            if id(mode) not in self.hits:
                self.found.append(mode)
            self.hits[id(mode)] += 1

    @property
    def heavy(self) -> list[Mode]:
        """Those that matter, the heaviest first."""
        best, *others = sorted(self.found, key=lambda mode: -mode.log_mass if mode.converged else np.inf)
        return [best, *(mode for mode in others if mode.log_mass > best.log_mass - policy.NEGLIGIBLE_LOG_MASS)]


def with_other_modes(target: Target, rng: np.random.Generator) -> Target:
    plan, modes, margins = target.plan, _Modes(target), target.margins
    if plan.is_single_peaked:
        return target
    announce("Looking for other modes")
    if plan.size <= policy.MAX_DENSE:
        _climb_from_dispersed_starts(target, modes, rng)
        _climb_from_small_scales(target, modes)
        if has_parts(plan) or (len(modes.found) > 1 and not _has_plain_likelihood(plan)):
            for start, scales in swapped_starts(modes.density, modes.heavy[0], [own.coordinate for own in margins]):
                modes.search_from(start, scales)
    if plan.size > policy.MAX_DENSE or _has_plain_likelihood(plan):
        margins = [margin for margin in margins if margin.is_mixed or margin.is_heavy_tailed]
    problems = _climb_from_slices(modes, margins)
    if len(modes.found) > policy.MANY_PEAKS and modes.hits[id(modes.heavy[0])] < 2:
        what = f"The posterior has many separate peaks ({len(modes.found)} were found)"
        problems.append(f"{what}, and the highest may have been missed. {NARROW_THE_PRIORS}")
    return replace(target, modes=modes.heavy, problems=problems)


def _has_plain_likelihood(plan: Plan) -> bool:
    """Whether it has one peak along each unknown's own axis, so that only a prior can give a slice another."""
    families = [outcome.law.inner.family for outcome in plan.model.outcomes.values()]
    return all(family.log_concave for family in families) and not _is_irregular(plan)


def _is_irregular(plan: Plan) -> bool:
    """A single summed state, such as a change point or an indicator, makes a mixture of whole likelihoods."""
    return plan.is_nonlinear or has_parts(plan) or any(step.is_parameter for step in plan.steps)


def _climb_from_small_scales(target: Target, modes: _Modes) -> None:
    """A large noise sd lets a prior prevail over precise data far from it. With that held small, the data prevail."""
    plan, mode = target.plan, target.mode
    # The sd of effects that are integrated out acts as noise does. Free effects would lead down their funnel.
    for law in (own.law for own in plan.model.factors if own.is_likelihood or own.name in plan.eliminated):
        for role, argument in law.inner.arguments.items():
            places = [place for name, place in plan.slices.items() if name in argument.unknowns]
            if role in TO_SMALL_NOISE and len(places) == 1 and places[0].stop - places[0].start == 1 < plan.size:
                start, gradient = mode.point.copy(), holding(modes.density.gradient, mode, [places[0].start])
                start[places[0]] += TO_SMALL_NOISE[role]
                modes.climb_from(lbfgs(gradient, mode, start, 20, tolerance=1)[0])


def _climb_from_dispersed_starts(target: Target, modes: _Modes, rng: np.random.Generator) -> None:
    plan = target.plan
    affordable = max(2, int(policy.SEARCH_WORK / ((plan.work + 3000) * (100 + 10 * plan.size))))
    least = min(policy.MANY_STARTS if _is_irregular(plan) else policy.FEW_STARTS, affordable)
    for number, start in enumerate(_starts(target, rng, min(policy.MOST_STARTS, affordable))):
        is_settled = len(modes.found) == 1 or (number >= 3 * least and modes.hits[id(modes.heavy[0])] >= 4)
        if number >= least and is_settled:
            break
        modes.search_from(start)


def _climb_from_slices(modes: _Modes, margins: list[Margin]) -> list[str]:
    """Scans each prior through each mode that matters, the new ones included. Returns what kept it from finishing."""
    plan, sliced, rough = modes.density.plan, set[int](), dict[str, None]()
    while waiting := [mode for mode in modes.heavy if id(mode) not in sliced]:
        if len(sliced) == policy.MAX_SLICED_PEAKS:
            if waiting[0].log_mass < modes.heavy[0].log_mass + np.log(policy.MAX_MISSED / len(waiting)):
                break
            what = f"The posterior has more separate peaks than can be covered: {len(modes.heavy)} or more."
            return [f"{what} {NARROW_THE_PRIORS}"]
        sliced.add(id(waiting[0]))
        for start, scales in relabelled_starts(waiting[0], modes.heavy[: policy.MAX_SLICED_PEAKS], modes.found):
            modes.climb_from(start, scales)
        for margin in margins:
            starts, unresolved = slice_starts(modes.density, waiting[0], margin)
            for start, scales in starts:
                modes.climb_from(start, scales)
            if unresolved > policy.MAX_UNRESOLVED:
                rough[f"`{plan.coordinates[margin.coordinate]}`"] = None
        if rough:
            what = f"The likelihood rises and falls too often across the prior of {listing(rough)} to find every peak."
            return [f"{what} {NARROW_THE_PRIORS}"]
    return []


def _is_lost_to_rounding(plan: Plan, mode: Mode) -> bool:
    """Where a group's sd is all but 0, its effects round to their mean, and the density is noise with false peaks."""
    if not plan.centrings:
        return False
    return not np.allclose(plan.unconstrain(plan.constrain(mode.point[None])), mode.point, atol=1e-3)


def _on_one_hill(density: Density, old: Mode, new: Mode) -> bool:
    """Whether `new` is only a place on the slope of `old` where the climb stalled: no valley lies between them."""
    if new.log_density > old.log_density + 0.01:
        return False
    shares = (0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9)
    return all(density.value(new.point + t * (old.point - new.point)) > new.log_density - 0.01 for t in shares)


def _starts(target: Target, rng: np.random.Generator, count: int) -> Iterator[np.ndarray]:
    """In turn: the mode with signs flipped, the best of many draws from the priors, and any draw from them."""
    plan, density, mode = target.plan, target.density, target.mode.point
    pool = dispersed_starts(plan, rng, count + 2 + (300 if plan.is_nonlinear and plan.work < 50_000 else 0))[2:]
    best = pool[np.argsort(-density.values(pool))] if len(pool) > count else pool[::-1]
    flipped = mode * np.vstack([-np.ones(plan.size), rng.choice([-1.0, 1.0], (count, plan.size))])
    for start in [start for turn in zip(flipped, best, pool) for start in turn][:count]:
        nearer = (mode + share * (start - mode) for share in (1, 0.3, 0.1, 0.01, 0.001))
        yield next((point for point in nearer if is_possible(density, point)), mode)
