"""Fits the quadratic again at rungs along each sd, for a posterior that no one quadratic serves.

Where a group's data are all zeros, its effect spreads as far as the sd lets it. A quadratic that suits a small sd
holds it back, so chains seldom reach a large sd, and stick when they do.
"""

from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np

from bayesmodels.inference.field.approximation import FAR_LIGHTER, Evidence, average
from bayesmodels.inference.field.conditional import Conditional, Field
from bayesmodels.inference.field.quadratic import Quadratic, Rungs
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.field.sizes import ways_to_small_effects
from bayesmodels.inference.mode import Mode
from bayesmodels.system.parallel import parallel_map

FIRST_STEP, FIRST_STEP_SDS = 0.4, 2.5
"""To the first rung: the lesser of so much in a hyperparameter's coordinate, and so many of its sds."""
GROWTH_TO_LARGE, GROWTH_TO_SMALL, MAX_RUNGS = 1.15, 2.0, 12
"""Of each step over the last. Once effects are small, the quadratic hardly changes."""
AVERAGINGS = 2


def can_be_laddered(field: Field) -> bool:
    """Normal outcomes need no quadratic, and an incomplete factor is mended for only one."""
    return bool(len(field.hyper) and field.hessian.gradients and field.is_complete)


def laddered(evidence: Evidence, peaks: list[Mode], rng: np.random.Generator) -> tuple[Evidence, list[Mode]]:
    """With a quadratic that follows the sds; and the peaks under it, the heaviest first."""
    field, seed = evidence.conditional.field, int(rng.integers(2**63))
    centre = _refitted(evidence, peaks[0].point, seed)
    to_small = ways_to_small_effects(field, evidence.centre(peaks[0]))[field.hyper]
    growths = {1: GROWTH_TO_SMALL, -1: GROWTH_TO_LARGE}
    ways = [(axis, sign, growths[sign * to_small[axis]]) for axis, sign in product(np.flatnonzero(to_small), (1, -1))]
    axes, places, changes = [], [], []
    for (axis, sign, _), rungs in zip(ways, parallel_map(partial(_rungs, centre, peaks, seed), ways)):
        values = [peaks[0].point[axis], *(value for value, _ in rungs), sign * np.inf]
        for number, (_, quadratic) in enumerate(rungs):
            axes.append(axis)
            places.append(values[number : number + 3])
            changes.append(quadratic.numbers - centre.conditional.quadratic.numbers)
    if not axes:
        return evidence, peaks
    quadratic = replace(centre.conditional.quadratic, rungs=Rungs(*map(np.array, (axes, places, changes))))
    evidence = replace(evidence, conditional=Conditional(field, quadratic))
    peaks = [evidence.normal_at(evidence.climbed(peak.point, peak)[0], peak.scales) for peak in peaks]
    return evidence, sorted(peaks, key=lambda peak: -peak.log_mass)


def _rungs(
    centre: Evidence, peaks: list[Mode], seed: int, way: tuple[int, int, float]
) -> list[tuple[float, Quadratic]]:
    """One way along one axis, past every peak and until the density is low."""
    (axis, sign, growth), evidence, hyper, found = way, centre, peaks[0].point.copy(), []
    first, lowest = min(FIRST_STEP, FIRST_STEP_SDS * peaks[0].sds[axis]), centre(hyper) - FAR_LIGHTER
    for step in first * growth ** np.arange(MAX_RUNGS):
        hyper[axis] += sign * step
        try:
            evidence = _refitted(evidence, hyper, seed)
        except NoGaussian:
            break
        found.append((hyper[axis], evidence.conditional.quadratic))
        if evidence(hyper) < lowest and all(sign * (hyper - peak.point)[axis] > 0 for peak in peaks):
            break
    return found


def _refitted(evidence: Evidence, hyper: np.ndarray, seed: int) -> Evidence:
    """Each rung is fitted from the same draws, or their noise would shake the field as the hyperparameters moved."""
    conditional = Conditional(evidence.conditional.field, evidence.conditional.quadratic)
    rng = np.random.default_rng(seed)
    for _ in range(AVERAGINGS):
        average(conditional, hyper, rng)
    return replace(evidence, conditional=conditional)
