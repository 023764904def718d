"""Looks for mass away from the field's peak, as `inference/survey.py` does."""

from collections.abc import Iterator
from functools import partial
from itertools import islice

import numpy as np

from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.inference import policy
from bayesmodels.inference.effects import other_turns
from bayesmodels.inference.field.approximation import FAR_LIGHTER, Evidence, peak, settled
from bayesmodels.inference.field.conditional import Conditional, Field
from bayesmodels.inference.field.curved import curved_margins, curved_unknowns, turns
from bayesmodels.inference.field.hyperparameters import has_valley
from bayesmodels.inference.field.marginal import independent_effects, log_marginal
from bayesmodels.inference.field.refusal import NoGaussian, TwoPeaks
from bayesmodels.inference.mode import Mode
from bayesmodels.inference.prior_points import Margin

CLIMB_STEPS, SETTLING_STEPS = 40, 5
NOT_THE_TOP = 3
"""In log density. If a place with no valley before it is this much higher, the Gaussian sits on a saddle."""
MAX_FOLLOWED, FURTHER_WAYS = 100, 20
"""Coordinates whose priors are all followed outwards, those of unknowns with few levels first. Of the other ways out,
only so many are: those that start highest."""
SLICE_REACH, SLICE_NODES, MAX_TURNS = 20, 120, 400
"""A slice goes 20 times as far as the farthest effect lies from their mean, in ever longer steps."""


class _Scores:
    """The field's own density in scores, about its peak, with the hyperparameters held."""

    def __init__(self, fitted: Conditional, hyper: np.ndarray) -> None:
        self.conditional, self.hyper = Conditional(fitted.field, fitted.quadratic), hyper
        self.top = peak(self.conditional, hyper, fitted.quadratic.point)
        self.height = self.conditional.value(self.top)
        self.log_mass = self.height + self.conditional.log_width

    def is_apart(self, point: np.ndarray, value: float) -> bool:
        """Whether it is high, and beyond a valley."""
        is_high = value > self.height - policy.NEGLIGIBLE_LOG_MASS
        return is_high and has_valley(self.conditional.value, self.top, point, min(value, self.height))

    def is_only_a_tail(self, point: np.ndarray) -> bool:
        """Whether it is far lower than the top, with no valley that matters, once group effects are integrated out."""
        if not (place := independent_effects(self.conditional.field)):
            return False
        height = partial(log_marginal, self.conditional, place)
        here, there = height(self.top), height(point)
        if not -np.inf < there < here - policy.NOTABLE_LOG_MASS:
            return False
        return there < here - policy.NEGLIGIBLE_LOG_MASS or not has_valley(height, self.top, point, there)

    def check_peak(self, point: np.ndarray, value: float) -> None:
        if self.is_apart(point, value):
            plan, scales = self.conditional.field.rest.plan, self.conditional.scales()
            raise NoGaussian(TwoPeaks.between(plan, np.array([self.top, point]), scales, value - self.height))
        if value > self.height + NOT_THE_TOP:
            raise NoGaussian

    def starts_along(self, margin: Margin) -> list[np.ndarray]:
        """The turns of a slice that are highest once the others have settled a little."""
        conditional, across = self.conditional, self.conditional.across(margin.coordinate)
        found = turns(conditional.field, conditional.value, self.top, margin.coordinate, margin)
        ends = [conditional.climbed(turn, SETTLING_STEPS, across / np.linalg.norm(across)) for turn in found]
        return [point for point, _ in sorted(ends, key=lambda end: end[1])[-policy.CLIMBS_FROM_SLICE :]]

    def slice_peaks(self, name: str) -> Iterator[np.ndarray]:
        """The top, with one of these effects at another peak of its own."""
        place, scales = self.conditional.field.rest.plan.slices[name], self.conditional.scales()
        own = self.top[place]
        widest = max(np.abs(own - own.mean()).max(), np.median(scales[place]))
        shared = own.mean() + widest * np.sinh(np.linspace(-1, 1, SLICE_NODES) * np.arcsinh(SLICE_REACH))
        nodes = np.broadcast_to(shared[:, None], (SLICE_NODES, len(own)))
        return (point for _, point, _ in other_turns(self.conditional.gradient, self.top, scales, place, nodes))

    def has_shelf(self, margin: Margin, sign: int) -> bool:
        """Far out, the others may be much wider than at the peak, so their width is measured there."""
        coordinate, across = margin.coordinate, self.conditional.across(margin.coordinate)
        sd, reach = float(np.linalg.norm(across)), margin.reach(self.top[coordinate], sign)
        point, last, sds = self.top, 0.0, policy.SHELF_FROM
        while sds * sd < reach:
            start = self._onward(point, coordinate, sign * (sds - last))
            point, value = self.conditional.climbed(start, CLIMB_STEPS, across / sd)
            if not value > self.height - policy.MAX_WIDENING - np.log(reach / sd):
                return False
            log_mass = value + self._log_width_of_others(point, coordinate) + np.log(reach)
            if log_mass < self.log_mass + np.log(policy.MIN_SHELF_MASS):
                return False
            if log_mass + np.log(sds * sd / reach) > self.log_mass + np.log(policy.MIN_SHELF_MASS):
                return True
            last, sds = sds, policy.PROFILE_RATIO * sds
        return False

    def first_height(self, margin: Margin, sign: int) -> float:
        """Where the search for a shelf would start."""
        coordinate = margin.coordinate
        if policy.SHELF_FROM * self.conditional.sd(coordinate) >= margin.reach(self.top[coordinate], sign):
            return -np.inf
        return self.conditional.value(self._onward(self.top, coordinate, sign * policy.SHELF_FROM))

    def _onward(self, point: np.ndarray, coordinate: int, sds: float) -> np.ndarray:
        """With the others following the coordinate or staying, whichever is higher."""
        across = self.conditional.across(coordinate)
        along_ridge, alone = point + sds * self.conditional.move(across / np.linalg.norm(across)), point.copy()
        alone[coordinate] = along_ridge[coordinate]
        return max(along_ridge, alone, key=self.conditional.value)

    def _log_width_of_others(self, point: np.ndarray, coordinate: int) -> float:
        there = Conditional(self.conditional.field.holding([coordinate]), self.conditional.quadratic)
        there.precision.move_to(point)
        if there.adopt(there.quadratic_from([point], 1), self.hyper):
            return there.log_width - LOG_2PI / 2
        return self.conditional.log_width - LOG_2PI / 2 - np.log(self.conditional.sd(coordinate))


def higher_peak(
    evidence: Evidence, first: Mode, margins: list[Margin], starts: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """A point at a peak of the field beside which the `first` is nothing.

    Raises `NoGaussian` if there is another that matters too, such as a mirror image, or mass far out in a vague prior.
    """
    field = evidence.conditional.field
    if not field.hessian.gradients:
        return None
    scores = _Scores(evidence.conditional, first.point)
    mirrored, starts = scores.top.copy(), starts[: policy.FEW_STARTS].copy()
    mirrored[field.coordinates] *= -1
    starts[:, field.hyper] = first.point
    curved = curved_margins(field, margins, field.coordinates)
    sliced = [start for margin in curved for start in scores.starts_along(margin)]
    ends = [scores.conditional.climbed(start, CLIMB_STEPS) for start in (mirrored, *starts, *sliced)]
    ends.sort(key=lambda end: -end[1])
    highest, height = ends[0]
    if height > scores.height + FAR_LIGHTER:
        point, log_mass = settled(field, np.array([highest, highest]), rng)
        if log_mass > first.log_mass + FAR_LIGHTER:
            return point
    for point, value in ends:
        if not (field.rest.plan.steps and scores.is_apart(point, value) and scores.is_only_a_tail(point)):
            scores.check_peak(point, value)
    for name in _with_peaks_of_their_own(field):
        for point in islice(scores.slice_peaks(name), MAX_TURNS):
            scores.check_peak(point, scores.conditional.value(point))
    coordinates = set(field.coordinates)
    ways = [(margin, sign) for margin in margins if margin.coordinate in coordinates for sign in (1, -1)]
    further = sorted(ways[2 * MAX_FOLLOWED :], key=lambda way: -scores.first_height(*way))
    if any(scores.has_shelf(*way) for way in ways[: 2 * MAX_FOLLOWED] + further[:FURTHER_WAYS]):
        raise NoGaussian
    return None


def _with_peaks_of_their_own(field: Field) -> list[str]:
    """Group effects, if a heavy tail, a mixture or a curved predictor lets one group's rows pull two ways."""
    plan = field.rest.plan
    is_curved = plan.is_nonlinear and not plan.steps  # a state times a chance counts as nonlinear, and is harmless
    names = field.partition.field
    if not (field.allows_outliers or is_curved):
        names = [name for name in curved_unknowns(plan) if name in names]
    effects = (plan.model.unknowns[name] for name in names)
    return [u.name for u in effects if u.key.indices and not u.starts and not issubclass(u.law.family, JointNormal)]
