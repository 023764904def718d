"""Leave-one-out scores for units that sway the field too much for importance sampling, without a refit.

A unit pulls the field along one line, which the Gaussian gives. At each draw the field is integrated along that line,
with the unit and without it. What is left to reweight hardly rests on the unit.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.diagnostics import Weights
from bayesmodels.inference.field import field_of
from bayesmodels.inference.field.approximation import approximate_at
from bayesmodels.inference.field.conditional import Conditional
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.model.evaluate import Values
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.system.parallel import parallel_map

ROUNDS = ((100, 10, 0.02), (100, 1, 0.02), (1000, 1, 0.05))
"""Draws, how many share a line, and the error of a score that they settle. Any line is right, but a draw's own gives
the evenest weights. Few draws could hide a long tail, so those must be more even."""
NODES, SPACING, STRETCH = 17, 0.7, 2.0
"""Of the trapezoid rule, in sds of the Gaussian. Its nodes spread out as a sinh, to 13 sds or more on either side."""
SPANS, LEAST_BEND = (1, 30, 1000), 1e-3
"""In those sds. Where a unit has next to no noise, the bend without it is lost in rounding over a short span."""
REACH = 10
"""A draw that is further along a line than this shows that the rule may not cover it."""


@frozen()
class _Likelihood:
    """Of one unit: its density, less that of the priors that it includes."""

    unit: Density
    priors: Density

    def slope(self, point: np.ndarray) -> np.ndarray:
        return np.append(self.unit.gradient(point[:-1])[1] - self.priors.gradient(point[:-1])[1], 0)

    def at(self, points: np.ndarray) -> np.ndarray:
        return self.unit.values_here(points[:, :-1]) - self.priors.values_here(points[:, :-1])

    def near(self, point: np.ndarray, coordinates: np.ndarray, table: np.ndarray) -> np.ndarray:
        unit, priors = (own.values_near(point[:-1], coordinates, table) for own in (self.unit, self.priors))
        return unit - priors


def scores_without(
    model: Model, draws: Values, units: Sequence[Mapping[str, np.ndarray]], rng: np.random.Generator
) -> np.ndarray:
    """The log density that a fit without each unit would give it; NaN where this way fails its checks too.

    A unit marks some observations of each outcome. It must share no discrete unknown with any other observation.
    """
    scores = np.full(len(units), np.nan)
    if not (field := field_of(make_plan(model))):
        return scores
    rest = field.rest.plan
    in_same_coordinates = partial(replace, centrings={}, bounds=rest.bounds, without_prior=rest.without_prior)
    plans = [in_same_coordinates(make_plan(model.keeping(unit))) for unit in units]
    if not rest.is_exact or any(map(rest.has_prior_in_step, rest.free)) or any(p.slices != rest.slices for p in plans):
        return scores
    priors = Density(replace(rest, factors=[], steps=[]))
    likelihoods = [_Likelihood(Density(plan), priors) for plan in plans]
    points = np.pad(rest.unconstrain(draws), ((0, 0), (0, 1)), constant_values=1)
    try:
        conditional = approximate_at(field, points.mean(axis=0), rng)
    except NoGaussian:
        return scores
    for count, sharing, allowed in ROUNDS:
        if not len(waiting := np.flatnonzero(np.isnan(scores))):
            break
        some = points[:: max(1, len(points) // count)]
        found = _weights(conditional, some, sharing, [likelihoods[unit] for unit in waiting], rng)
        for unit, weights in zip(waiting, found):
            if np.isfinite(weights.logs).all() and weights.are_reliable() and weights.log_mean[1] < allowed:
                scores[unit] = -weights.log_mean[0]
    return scores


def _weights(
    conditional: Conditional, points: np.ndarray, sharing: int, likelihoods: list[_Likelihood], rng: np.random.Generator
) -> Iterable[Weights]:
    def task(job: tuple[np.ndarray, np.random.Generator]) -> np.ndarray:
        own, rng = job
        if not (draws := _Draws.of(conditional, own)):
            return np.full((len(own), len(likelihoods)), np.nan)
        return np.column_stack([_Line(conditional, draws, likelihood).log_weights(rng) for likelihood in likelihoods])

    hyper = points[:, conditional.field.hyper]
    widest = np.linalg.svd(hyper - hyper.mean(axis=0), full_matrices=False).U[:, :1]
    alike = points[np.argsort(widest.sum(axis=1), kind="stable")]  # so that those which share a line nearly have one
    jobs = np.array_split(alike, max(1, len(points) // sharing))
    return map(Weights, np.vstack(parallel_map(task, list(zip(jobs, rng.spawn(len(jobs)))), "Leaving out rows")).T)


@frozen(eq=False)
class _Draws:
    """Each array has a row for each draw."""

    points: np.ndarray
    means: np.ndarray
    """Of the Gaussian, at the draw's hyperparameters."""
    slopes: np.ndarray
    precisions: np.ndarray
    """These two are of the Gaussian terms, which they give exactly along any line."""
    rests: np.ndarray
    """The log density of all other terms."""
    middle: np.ndarray

    @classmethod
    def of(cls, conditional: Conditional, points: np.ndarray) -> Self | None:
        """It leaves `conditional` at their mean hyperparameters."""
        hyper, precision, found = points[:, conditional.field.hyper], conditional.precision, []
        for point, own in zip(points, hyper):
            if not conditional.move_to(own):
                return None
            found.append((conditional.mean(), precision.gradient(point)[1], precision.entries.copy()))
        if len(points) > 1 and not conditional.move_to(hyper.mean(axis=0)):
            return None
        means, slopes, precisions = map(np.array, zip(*found))
        rests = conditional.field.rest.values_here(points[:, :-1])
        return cls(points, means, slopes, precisions, rests, conditional.mean())


class _Line:
    """Through each draw, in the direction in which a unit pulls the field. Places on it are in sds of the Gaussian."""

    def __init__(self, conditional: Conditional, draws: _Draws, likelihood: _Likelihood) -> None:
        self.draws, self.likelihood, self.rest = draws, likelihood, conditional.field.rest
        pull = conditional.pull_back(slope := likelihood.slope(draws.middle))
        size = np.linalg.norm(pull)
        self.step, self.places = conditional.move(pull / size), (draws.points @ slope - draws.means @ slope) / size
        self.slopes = draws.slopes @ self.step
        self.bends = draws.precisions @ conditional.field.terms.pattern.products(self.step)
        ends = (likelihood.slope(draws.middle + side * REACH * self.step) for side in (-1, 1))
        self.read = np.flatnonzero(np.any([slope, *ends], axis=0))
        """The coordinates that the unit rests on. `log_weights` checks that."""

    def log_weights(self, rng: np.random.Generator) -> np.ndarray:
        """At each draw: the mass on the line without the unit, over that with it.

        A Normal stands in for the density without the unit. Its errors at the draw, and at one of its own, undo that.
        """
        count = len(self.places)
        if not (len(self.read) and np.all(np.abs(self.places) < REACH)):
            return np.full(count, np.nan)
        shifts = rng.random(count)  # so the rule's error shows as noise
        even = (np.arange(NODES)[:, None] - NODES / 2 + shifts) * SPACING / STRETCH
        nodes, widths = STRETCH * np.sinh(even), SPACING * np.cosh(even)
        logs = self._of_unit(np.vstack([self.places, nodes]))
        if not np.allclose(logs[0], self.likelihood.at(self.draws.points)):
            return np.full(count, np.nan)
        mean, sd = self._stand_in()

        def log_normal(u: np.ndarray) -> np.ndarray:
            return -0.5 * (((u - mean) / sd) ** 2 + LOG_2PI) - np.log(sd)

        drawn = mean + sd * rng.standard_normal(count)
        error_there = self._without_unit(drawn[None])[0] - log_normal(drawn)
        error_here = -logs[0] - log_normal(self.places)
        return error_there - error_here - np.logaddexp.reduce(log_normal(nodes) + logs[1:] + np.log(widths))

    def _stand_in(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and sd without the unit, from a parabola through three points."""
        mean, sd = np.full((2, len(self.places)), np.nan)
        for span in SPANS:
            below, middle, above = self._without_unit(span * np.arange(-1.0, 2)[:, None])
            bend = 2 * middle - below - above
            is_found = np.isnan(sd) & ((bend > LEAST_BEND) | (span == SPANS[-1]))
            mean[is_found] = (span * (above - below) / (2 * bend))[is_found]
            sd[is_found] = span * bend[is_found] ** -0.5
            if not np.isnan(sd).any():
                break
        return mean, sd

    def _without_unit(self, places: np.ndarray) -> np.ndarray:
        """The log density at rows of places, less that at the draw with the unit."""
        moves, points = places - self.places, self.draws.points[:, :-1]
        rests = np.array([self.rest.values_here(points + np.outer(own, self.step[:-1])) for own in moves])
        gaussian = moves * (self.slopes - moves * self.bends / 2)
        return rests - self.draws.rests + gaussian - self._of_unit(places)

    def _of_unit(self, places: np.ndarray) -> np.ndarray:
        moves = places - self.places
        table = self.draws.points[:, self.read] + moves[..., None] * self.step[self.read]
        return self.likelihood.near(self.draws.points[0], self.read, table.reshape(moves.size, -1)).reshape(moves.shape)
