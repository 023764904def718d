"""Quantile residuals: where each value lies in its own distribution, from 0 to 1."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bayesmodels.catalog import Family
from bayesmodels.catalog.choices import Categorical
from bayesmodels.catalog.composite import Between, Censored, Rescaled
from bayesmodels.catalog.family import Measure
from bayesmodels.catalog.functions import SCALES
from bayesmodels.model.expr import laws_in
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.results.draws import evaluate
from bayesmodels.results.goodness import advice
from bayesmodels.results.goodness.statistic import Statistic, as_ratio
from bayesmodels.results.simulation.predictive import Kind
from bayesmodels.results.simulation.replicates import Replicates

FURTHEST = 1e-15
"""No residual is closer to 0 or 1, so that each has a normal score."""
MOST_CLASSES = 8


@frozen()
class Residuals:
    """Parts by data sets by rows, centred on 0. An outcome has one part, or one for each of its classes."""

    observed: np.ndarray
    """One data set, or the data at each draw."""
    simulated: np.ndarray
    are_uniform: bool = False
    """Whether they are independent and even under the model. Mid-ranks only have a mean of 0."""

    @property
    def both(self) -> tuple[np.ndarray, np.ndarray]:
        return self.observed, self.simulated

    def at(self, is_kept: np.ndarray) -> "Residuals":
        if is_kept.all():
            return self
        return Residuals(self.observed[..., is_kept], self.simulated[..., is_kept], self.are_uniform)

    @cached_property
    def squares(self) -> tuple[np.ndarray, ...]:
        """Each data set's mean square."""
        return tuple(np.einsum("psr,psr->s", side, side) / side.shape[-1] for side in self.both)

    @cached_property
    def scales(self) -> tuple[np.ndarray, ...]:
        """What a pattern is measured against. Sheer excess of spread then makes none, and a close fit makes none."""
        return tuple(np.maximum(side, self.squares[1].mean()) for side in self.squares)

    @cached_property
    def sizes(self) -> "Residuals":
        """How far each lies from the middle, as a residual of its own."""
        return Residuals(2 * np.abs(self.observed) - 0.5, 2 * np.abs(self.simulated) - 0.5, are_uniform=True)


def residuals_of(model: Model, replicates: Replicates, kind: Kind, rng: np.random.Generator) -> Residuals:
    y, new = replicates.observed, replicates.posterior
    if isinstance(kind.law, Categorical):
        classes = pd.Series(y).value_counts().index[:MOST_CLASSES].to_numpy()[:, None, None]
        return of_marks(y == classes, new == classes)
    if kind.is_binary:
        return of_marks(y[None, None], new[None])
    if (kind.censored or not kind.law.discrete) and _has_quick_tails(replicates):
        return _at_each_draw(model, replicates, rng)
    if isinstance(marks := kind.censored, Between):
        return _of_ranges(marks.lower, marks.upper, new)
    if marks:
        return _of_ranges(np.where(marks.left, -np.inf, y), np.where(marks.right, np.inf, y), new)
    return among_replicates(y, new)


def of_marks(observed: np.ndarray, simulated: np.ndarray) -> Residuals:
    """The mid-rank of a 0 or a 1 is half its distance from the chance of a 1."""
    chances = (observed + simulated.sum(axis=1, keepdims=True)) / (1 + simulated.shape[1])
    return Residuals((observed - chances) / 2, (simulated - chances) / 2)


def among_replicates(y: np.ndarray, new: np.ndarray) -> Residuals:
    """Ties take their middle rank, which adds no noise. The data are ranked as one data set among the others."""
    places = (_ranks(np.vstack([y, new])) - 0.5) / (1 + len(new)) - 0.5
    return Residuals(places[None, :1], places[None, 1:])


def _of_ranges(lowest: np.ndarray, highest: np.ndarray, new: np.ndarray) -> Residuals:
    """A value that is known only to lie in a range takes the middle rank of that range."""
    observed = ((new < lowest).mean(axis=0) + (new <= highest).mean(axis=0)) / 2 - 0.5
    return Residuals(observed[None, None], ((_ranks(new) - 0.5) / len(new) - 0.5)[None])


def _ranks(new: np.ndarray) -> np.ndarray:
    """Within each column, from 1. Small counts are tallied, which is several times faster than sorting them."""
    above = new - new.min(axis=0)
    if (size := above.max() + 1) > len(new) or np.any(above != np.floor(above)):
        return pd.DataFrame(new).rank().to_numpy()
    places = above.astype(int) + int(size) * np.arange(new.shape[1])
    tallies = np.bincount(places.ravel(), minlength=int(size) * new.shape[1]).reshape(-1, int(size))
    return (tallies.cumsum(axis=1) - (tallies - 1) / 2).ravel()[places]


def _has_quick_tails(replicates: Replicates) -> bool:
    """Whether the law has a distribution function of our own, with no hidden state to sum over."""
    law = replicates.factor.law
    families = {part.family for part in laws_in(law)} - {Between, Censored, Rescaled}
    has_own = all(family.log_cdf is not Family.log_cdf or family.log_sf is not Family.log_sf for family in families)
    return has_own and law.unknowns.isdisjoint(replicates.redrawn)


def _at_each_draw(model: Model, replicates: Replicates, rng: np.random.Generator) -> Residuals:
    """A replicate's residuals at its own draw are uniform, so they are drawn as such."""
    y, places = replicates.observed, rng.random(replicates.observed.shape)

    def residual(law: Family) -> np.ndarray:
        below, up_to = _chances_below(law, y)
        return below + places * (up_to - below)

    observed = evaluate(model, replicates.values, replicates.factor.law, replicates.plate, then=residual)
    return Residuals(observed[None] - 0.5, rng.random(observed.shape)[None] - 0.5, are_uniform=True)


def _chances_below(law: Family, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a value below all that the record allows, and of one that is not above it."""
    if isinstance(law, Rescaled):
        return _chances_below(law.dist, SCALES[law.scale].forward(y))
    if isinstance(law, Between):
        lower, upper = (np.ceil(law.lower), np.floor(law.upper)) if law.support.whole else (law.lower, law.upper)
        least, most = law.bounds()
        below = _chances_below(law.dist, np.clip(lower, least, most))[0]
        up_to = _chances_below(law.dist, np.clip(upper, least, most))[1]
        return np.where(law.lower == -np.inf, 0.0, below), np.where(law.upper == np.inf, 1.0, up_to)
    if isinstance(law, Censored):
        below, up_to = _chances_below(law.dist, y)
        return np.where(law.left, 0.0, below), np.where(law.right, 1.0, up_to)
    up_to = np.exp(law.log_cdf(y))
    if not law.has_atoms:
        return up_to, up_to
    return up_to - np.where(law.measure(y) == Measure.MASS, np.exp(law.log_density(y)), 0.0), up_to


def shape_statistics(residuals: Residuals) -> list[Statistic]:
    """Of the normal scores, which are standard Normal under the model."""
    observed, simulated = (_moments(side[0]) for side in residuals.both)
    variance = Statistic("variance", observed.square, simulated.square, advice.OVERDISPERSED_VALUES)
    return [
        as_ratio("overdispersion", variance, advice.UNDERDISPERSED),
        Statistic("skewness of residuals", observed.skewness, simulated.skewness, advice.SKEWED, advice.SKEWED),
        Statistic(
            "kurtosis of residuals", observed.kurtosis, simulated.kurtosis, advice.HEAVY_TAILS, advice.LIGHT_TAILS
        ),
    ]


class _Moments(NamedTuple):
    square: np.ndarray
    skewness: np.ndarray
    kurtosis: np.ndarray


def _moments(residuals: np.ndarray) -> _Moments:
    scores = special.ndtri(np.clip(residuals + 0.5, FURTHEST, 1 - FURTHEST))
    centred = scores - scores.mean(axis=1, keepdims=True)
    squares = centred * centred
    variance = squares.mean(axis=1)
    third, fourth = (squares * centred).mean(axis=1), (squares * squares).mean(axis=1)
    return _Moments((scores * scores).mean(axis=1), third / variance**1.5, fourth / variance**2)
