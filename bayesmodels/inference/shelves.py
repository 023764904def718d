"""Finds the mass that lies far from every mode, and covers it with patches.

Where the likelihood goes flat, a vague prior can give a low shelf more mass than the peak: an occupancy of 1, a rate
of 0, a coefficient whose indicator is off.
"""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np
from scipy import special

from bayesmodels.backend.compiled import Density
from bayesmodels.catalog import Family
from bayesmodels.errors import listing
from bayesmodels.inference import policy
from bayesmodels.inference.effects import log_masses
from bayesmodels.inference.mode import Mode
from bayesmodels.inference.posterior import Tabulated
from bayesmodels.inference.prior_points import Margin
from bayesmodels.inference.profiles import Profile, Walker
from bayesmodels.inference.refine import accurate_at
from bayesmodels.inference.scales import scales_of
from bayesmodels.inference.target import Patch, Target

type Sides = frozenset[tuple[int, int]]
"""The coordinates that are out on a shelf, each with its direction."""


class _Cover:
    """The regions found so far."""

    def __init__(self, target: Target) -> None:
        self.target, self.walker, self.stretches = target, Walker(target.density), list[Mode]()
        self._count()

    def _count(self) -> None:
        self.log_total = float(np.logaddexp.reduce([region.log_mass for region in self.target.regions]))

    def add(self, patches: list[Patch]) -> None:
        self.target = replace(self.target, patches=[*self.target.patches, *patches])
        self._count()

    def holds(self, region: Mode, share: float = policy.MIN_SHELF_MASS) -> bool:
        return bool(region.log_mass > self.log_total + np.log(share))

    def new_among(self, patches: list[Patch]) -> list[Patch]:
        return [patch for patch in patches if self.holds(patch.normal) and not self._is_covered(patch.normal)]

    def extend_along(self, profile: Profile) -> Patch | None:
        """Covers any mass far out. Returns the heaviest patch if that is a shelf, and not only a long tail."""
        is_mixed = profile.margin.is_mixed  # a mixture's wide part is a shelf however close it lies
        if not (is_mixed or self.walker.may_have_shelf(profile, self.log_total)):
            return None
        patches = self.walker.patches(profile, self.log_total)
        self.stretches += [patch.normal for patch in patches]
        new = self.new_among(patches)
        outer = [patch for patch in new if is_mixed or profile.distance(patch.normal.point) > profile.shelf_from]
        if not outer:
            return None
        self.add(new)
        # Against the log of the distance, the mass falls along any tail, even Cauchy's, and rises along a shelf.
        rising = [
            patch
            for before, patch in pairwise(patches)
            if patch in outer and _mass_per_log_distance(profile, patch) > _mass_per_log_distance(profile, before)
        ]
        return max(outer, key=lambda patch: patch.normal.log_mass) if rising or is_mixed else None

    def _is_covered(self, new: Mode) -> bool:
        """Whether a known region's Normal, not much narrower, already gives most of the density there."""
        near = (old for old in self.target.regions if np.all(np.abs(new.point - old.point) < 5 * old.sds))
        return any(
            old.log_density - old.distance(new.point) ** 2 / 2 > new.log_density - 1
            and np.all(old.sds > new.sds / policy.PROFILE_RATIO)
            for old in near
        )


def _mass_per_log_distance(profile: Profile, patch: Patch) -> float:
    low, high = patch.ranges[profile.coordinate]
    return float(patch.normal.log_mass + np.log(profile.distance(patch.normal.point) / (high - low)))


def with_shelves(target: Target, rng: np.random.Generator) -> Target:
    """Each shelf is in turn the base of further profiles, since several unknowns can be out on theirs at once."""
    cover, problems = _Cover(target), list(target.problems)
    modes = [mode for mode in target.modes[: policy.MAX_SLICED_PEAKS] if cover.holds(mode)]
    waiting: list[tuple[Patch, Sides, int]] = [(Patch(mode, {}), frozenset(), n) for n, mode in enumerate(modes)]
    shelves = set[tuple[Sides, int]]()
    while waiting and len(shelves) <= policy.MAX_SHELVES:
        waiting.sort(key=lambda entry: entry[0].normal.log_mass)
        base, sides, origin = waiting.pop()
        for margin, sign in product(target.margins, (1, -1)):
            further = sides | {(margin.coordinate, sign)}
            if margin.coordinate in base.ranges or (further, origin) in shelves:
                continue
            if shelf := cover.extend_along(Profile(base, margin, sign)):
                shelves.add((further, origin))
                waiting.append((shelf, further, origin))
    patches = [patch for patch in cover.target.patches if cover.holds(patch.normal)]
    if sum(np.exp(base.normal.log_mass - cover.log_total) for base, _, _ in waiting) > policy.MAX_MISSED:
        problems.append(
            f"Each of {_names(target, [i for patch in patches for i in patch.ranges])} may lie in more than one part "
            "of its prior, in more combinations than can be covered. Use vague or mixture priors on fewer of them."
        )
    if cover.walker.cut_short:
        problems.append(
            f"The posterior goes on along {_names(target, cover.walker.cut_short)} further than it can be followed. "
            "Use a more informative prior. For a count, give one to its mean or to the detection probability."
        )
    heavy = [patch.normal.point for patch in patches if cover.holds(patch.normal, policy.MAX_LEFT_OUT)]
    if heavy and not (target.plan.is_exact or target.plan.has_optional_step or problems):
        target = replace(target, density=Density(accurate_at(target.density, np.array(heavy), rng)))
    return replace(target, patches=patches, stretches=cover.stretches, problems=problems)


def with_ridges(target: Target, margins: list[Margin]) -> Target:
    """Patches along the profiles of `margins`, near the modes too, for a posterior that no few Normals describe."""
    cover = _Cover(target)
    modes = [mode for mode in target.modes if cover.holds(mode, policy.MAX_MISSED)]
    for mode, margin, sign in product(modes[: policy.MANY_PEAKS], margins, (1, -1)):
        cover.add(cover.new_among(cover.walker.patches(Profile(Patch(mode, {}), margin, sign), cover.log_total)))
    return cover.target


def unseen_means(target: Target, points: np.ndarray, marginals: dict[str, Family]) -> dict[str, list[int]]:
    """The members whose means are decided by mass beyond all the `points`, or a grid: by unknown, on each scale."""
    if not target.stretches:
        return {}
    log_total = special.logsumexp(log_masses(target, target.regions))
    shares, found = np.exp(log_masses(target, target.stretches) - log_total)[:, None], {}
    far_values = target.plan.constrain(np.array([stretch.point for stretch in target.stretches]))
    for name, draws in target.plan.constrain(points).items():
        far, table = far_values[name], marginals.get(name)
        seen = table.points if isinstance(table, Tabulated) else draws
        is_unseen = (far < seen.min(axis=0)) | (far > seen.max(axis=0))
        for scale, rescale in scales_of(target.plan, name).items():
            own = rescale(draws)
            shifts = np.nansum(shares * np.abs(rescale(far) - own.mean(axis=0)), axis=0, where=is_unseen)
            if members := np.flatnonzero(shifts > policy.MAX_UNSEEN_SHIFT * own.std(axis=0)).tolist():
                found[scale.format(name)] = members
    return found


def describe_shelves(target: Target) -> str:
    """A note if a shelf holds enough to change what a reader concludes."""
    if not target.patches:
        return ""
    shares = special.softmax(log_masses(target, target.regions))[len(target.modes) :]
    mixed = {margin.coordinate for margin in target.margins if margin.is_mixed}
    far = [
        i
        for patch, share in zip(target.patches, shares)
        for i in patch.ranges.keys() - mixed
        if share > policy.MAX_MISSED
        and not patch.is_peak
        and all(abs(patch.normal.point[i] - mode.point[i]) > policy.SHELF_FROM * mode.sds[i] for mode in target.modes)
    ]
    if not far:
        return ""
    return (
        f"Part of the posterior lies far out in the prior of {_names(target, far)}, where the data say little. "
        "The results then hang on how wide that prior is."
    )


def _names(target: Target, coordinates: list[int]) -> str:
    return listing(dict.fromkeys(f"`{target.plan.coordinates[i]}`" for i in coordinates))
