"""The Target: a compiled density with its modes found and its group effects standardised, ready for any method."""

from dataclasses import field

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.elimination.plan import Plan
from bayesmodels.errors import ImpossibleData
from bayesmodels.inference import policy
from bayesmodels.inference.centring import anchored, centrings_at, with_centrings
from bayesmodels.inference.mode import Mode, conditional_mode, curvature, find_mode
from bayesmodels.inference.noise import noise_coordinates, spiked_noises
from bayesmodels.inference.prior_points import Margin, dispersed_starts, level_starts, parts_of
from bayesmodels.model.plate_keys import Of
from bayesmodels.records import frozen
from bayesmodels.system.progress import announce

CANDIDATES = 100

ACROSS_THE_CUT = 3 / 4
"""In turns. Two directions that differ by more are close."""


@frozen(eq=False)
class Patch:
    """A stretch of a shelf: mass far from any mode, where the likelihood has gone flat and the prior has not."""

    normal: Mode
    """A Normal of about its place, shape and mass."""
    ranges: dict[int, tuple[float, float]]
    """Its extent in each coordinate that is out on a shelf."""
    is_peak: bool = False
    """Whether it is rather the second peak of one group's effect."""


@frozen()
class Target:
    density: Density
    modes: list[Mode]
    """The heaviest first."""
    problems: list[str]
    margins: list[Margin] = field(default_factory=list)
    patches: list[Patch] = field(default_factory=list)
    stretches: list[Mode] = field(default_factory=list)
    """All that the profiles weighed. One that is too light for a patch can still decide a mean."""

    @property
    def regions(self) -> list[Mode]:
        """All that a method must cover."""
        return [*self.modes, *(patch.normal for patch in self.patches)]

    @property
    def plan(self) -> Plan:
        return self.density.plan

    @property
    def mode(self) -> Mode:
        return self.modes[0]

    def scatter(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draws from the Normal approximation at the best mode."""
        return self.mode.point + self.mode.move(rng.standard_normal((count, self.plan.size)))

    @property
    def may_be_funnel(self) -> bool:
        """With group effects free, further modes are often only the funnel's neck, and their masses mean nothing."""
        return bool(self.plan.centrings) and not any(parts_of(self.plan.model.priors[u.name]) for u in self.plan.free)

    @property
    def separate_modes(self) -> list[Mode]:
        """A prior such as Uniform(0, 2 * pi) cuts a peak at north in two."""
        values = self.plan.constrain(np.array([mode.point for mode in self.modes]))
        is_rest = np.zeros(len(self.modes), bool)
        for name, quantity in self.plan.model.reported.items():
            if quantity.period and name in values:
                gaps = np.abs(values[name][:, None] - values[name]).max(axis=-1)
                is_rest |= np.tril(gaps > ACROSS_THE_CUT * quantity.period).any(axis=1)
        return [mode for mode, is_cut_off in zip(self.modes, is_rest) if not is_cut_off]

    @property
    def peaks(self) -> int:
        """The modes that a reader should know of."""
        least = self.mode.log_mass - policy.NOTABLE_LOG_MASS
        modes = [self.mode] if self.may_be_funnel else self.separate_modes
        return sum(peak.log_mass > least for peak in modes + [p.normal for p in self.patches if p.is_peak])


def independent_groups(plan: Plan) -> list[slice]:
    groups: list[slice] = []
    for unknown in plan.free:
        place = plan.slices[unknown.name]
        groups += (
            [slice(i, i + 1) for i in range(place.start, place.stop)] if unknown.key.kind is Of.ENTRIES else [place]
        )
    return groups


def first_mode(plan: Plan, rng: np.random.Generator, start: np.ndarray | None = None) -> Target:
    density = Density(plan)
    announce("Finding the mode")
    if start is None or not is_possible(density, start):
        candidates = dispersed_starts(plan, rng, CANDIDATES)
        start = max(candidates[:2], key=density.value)
        if not is_possible(density, start):
            wide = [*candidates, *(scale * rng.standard_normal(plan.size) for scale in np.geomspace(1, 1e4, 200))]
            start = next((point for point in wide if is_possible(density, point)), None)
        if start is None and plan.paths:
            possible = (point for point in level_starts(plan, candidates) if is_possible(density, point))
            start = max(possible, key=density.value, default=None)
    if start is None:
        raise ImpossibleData
    mode = _before_centring(density, start)
    if anchors := anchored(plan, mode, start):
        straightened = Density(with_centrings(plan, plan.centrings | anchors))
        paths = {name: np.array([own.anchor]) for name, own in anchors.items()}
        start = straightened.plan.unconstrain(plan.constrain(start[None]) | paths)[0]
        if is_possible(straightened, start):
            plan, density, mode = straightened.plan, straightened, _before_centring(straightened, start)
    for _ in range(3 if plan.centrings else 0):
        values = plan.constrain(mode.point[None])
        plan = with_centrings(plan, centrings_at(plan, mode))
        if not is_possible(centred := Density(plan), start := plan.unconstrain(values)[0]):
            break
        if spiked_noises(plan):
            density, mode = centred, _before_centring(centred, start)
        else:
            density, mode = centred, find_mode(centred.gradient, start, independent_groups(plan))
    return Target(density, [mode], [])


def _before_centring(density: Density, start: np.ndarray) -> Mode:
    """The mode, with any noise scale held that would lead the climb up a spike."""
    groups, held = independent_groups(density.plan), noise_coordinates(density.plan, start)
    if not held:
        return find_mode(density.gradient, start, groups)
    others, moving = conditional_mode(density.gradient, start, groups, held), np.delete(np.arange(len(start)), held)
    point, scales = start.copy(), np.ones(len(start))
    point[moving], scales[moving] = others.point, others.scales
    return curvature(density.gradient, point, scales, groups)


def is_possible(density: Density, point: np.ndarray) -> bool:
    value, slope = density.gradient(point)
    return value > -np.inf and bool(np.isfinite(slope).all())
