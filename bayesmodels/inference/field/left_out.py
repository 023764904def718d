"""Leave-one-out scores for units that sway the field too much for importance sampling, without a refit.

A unit pulls the field along one line, which the Gaussian gives. At each draw the field is integrated along that line,
with the unit and without it. What is left to reweight hardly rests on the unit.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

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

ROUNDS = ((100, 0.02), (1000, 0.05))
"""Draws, and the error of a score that they settle. Few draws could hide a long tail, so those must be more even."""
DRAWS_A_JOB = 10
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
        points = np.ascontiguousarray(points[:, :-1])
        return self.unit.values_here(points) - self.priors.values_here(points)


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
    for count, allowed in ROUNDS:
        if not len(waiting := np.flatnonzero(np.isnan(scores))):
            break
        some = points[:: max(1, len(points) // count)]
        for unit, weights in zip(waiting, _weights(conditional, some, [likelihoods[unit] for unit in waiting], rng)):
            if np.isfinite(weights.logs).all() and weights.are_reliable() and weights.log_mean[1] < allowed:
                scores[unit] = -weights.log_mean[0]
    return scores


def _weights(
    conditional: Conditional, points: np.ndarray, likelihoods: list[_Likelihood], rng: np.random.Generator
) -> Iterable[Weights]:
    def task(job: tuple[np.ndarray, np.random.Generator]) -> np.ndarray:
        own, rng = job
        return np.array([_log_weights(conditional, point, likelihoods, rng) for point in own])

    chunks = np.array_split(points, max(1, len(points) // DRAWS_A_JOB))
    return map(Weights, np.vstack(parallel_map(task, list(zip(chunks, rng.spawn(len(chunks)))), "Leaving out rows")).T)


def _log_weights(
    conditional: Conditional, point: np.ndarray, likelihoods: list[_Likelihood], rng: np.random.Generator
) -> list[float]:
    if not conditional.move_to(point[conditional.field.hyper]):
        return [np.nan] * len(likelihoods)
    mean, log_density = conditional.mean(), conditional.value(point)
    found = []
    for likelihood in likelihoods:
        pull = conditional.pull_back(slope := likelihood.slope(mean))
        size = np.linalg.norm(pull)
        step, place = conditional.move(pull / size), slope @ (point - mean) / size
        found.append(_log_weight(conditional, likelihood, point - place * step, step, place, log_density, rng))
    return found


def _log_weight(
    conditional: Conditional,
    likelihood: _Likelihood,
    centre: np.ndarray,
    step: np.ndarray,
    place: float,
    log_density: float,
    rng: np.random.Generator,
) -> float:
    """The mass on a line without the unit, over that with it. The draw has this `place` on it, and `log_density`.

    A Normal stands in for the density without the unit. Its errors at the draw, and at a draw of its own, undo that.
    """
    if not abs(place) < REACH:
        return np.nan
    even = (np.arange(NODES) - NODES / 2 + rng.random()) * SPACING / STRETCH  # so the rule's error shows as noise
    nodes, widths = STRETCH * np.sinh(even), SPACING * np.cosh(even)
    logs = likelihood.at(centre + np.append(place, nodes)[:, None] * step)
    mean, sd = _stand_in(conditional, likelihood, centre, step)

    def log_normal(u: np.ndarray | float) -> np.ndarray:
        return -0.5 * (((u - mean) / sd) ** 2 + LOG_2PI) - np.log(sd)

    other = centre + (drawn := mean + sd * rng.standard_normal()) * step
    error_there = conditional.value(other) - likelihood.at(other[None])[0] - log_normal(drawn)
    error_here = log_density - logs[0] - log_normal(place)
    return float(error_there - error_here - np.logaddexp.reduce(log_normal(nodes) + logs[1:] + np.log(widths)))


def _stand_in(
    conditional: Conditional, likelihood: _Likelihood, centre: np.ndarray, step: np.ndarray
) -> tuple[float, float]:
    """The mean and sd along the line without the unit, from a parabola through three points."""
    for span in SPANS:
        points = centre + span * np.arange(-1, 2)[:, None] * step
        below, middle, above = (conditional.value(point) - own for point, own in zip(points, likelihood.at(points)))
        if (bend := 2 * middle - below - above) > LEAST_BEND:
            break
    return span * (above - below) / (2 * bend), span * bend**-0.5
