"""Fits the quadratic from effects of other sizes too, since one that suits small effects misjudges large ones."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bayesmodels.catalog.composite import Mixture, ZeroInflated
from bayesmodels.inference.field.approximation import Evidence, approximate
from bayesmodels.inference.field.conditional import Field
from bayesmodels.inference.field.precision import Precision
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.mode import Mode

SMALL = 1.5
"""Effects are small, on the scale of a link, if the log of their sd is this far below 0."""
FOR_LARGE_EFFECTS = 3
"""In log mass: the head start of their quadratic, which serves a peak of small effects too. The reverse fails."""


def best_approximation(field: Field, starts: np.ndarray, rng: np.random.Generator) -> tuple[Evidence, Mode]:
    fits = []
    for own, head_start in [(starts, 0), *_other_starts(field, starts[:2])]:
        with suppress(NoGaussian):
            evidence, normal = approximate(field, own, rng)
            fits.append((normal.log_mass + head_start, evidence, normal))
    if not fits:
        raise NoGaussian
    return max(fits, key=lambda fit: fit[0])[1:]


def _other_starts(field: Field, starts: np.ndarray) -> Iterator[tuple[np.ndarray, float]]:
    if not field.hessian.gradients:
        return
    ways = ways_to_small_effects(field, starts[1])
    smallness = ways * starts[1]
    # Where a zero can come from a hidden state or from an effect, a fit from large effects never finds the state.
    if ways.any() and (field.rest.plan.steps or field.families & {ZeroInflated, Mixture}):
        yield np.where(ways, ways * (np.maximum(smallness, 0) + SMALL), starts), 0
    # A prior that holds the effects small has a peak of its own, from which sparse data seem to say little.
    if np.any(smallness > SMALL):
        yield np.where(smallness > SMALL, 0, starts), FOR_LARGE_EFFECTS


def ways_to_small_effects(field: Field, point: np.ndarray) -> np.ndarray:
    """For each coordinate, the way that makes effects of 0 likelier: -1 for an sd, 1 for a precision, and else 0."""
    precision, ways, point = Precision(field.terms), np.zeros(field.length), point.copy()
    point[field.coordinates] = 0

    def height(moved: np.ndarray) -> float:
        precision.move_to(moved)
        return precision.gradient(moved)[0]

    for coordinate in field.hyper:
        step = 1.0 * (np.arange(field.length) == coordinate)
        if abs(rise := height(point + step) - height(point - step)) > 1:
            ways[coordinate] = np.sign(rise)
    return ways
