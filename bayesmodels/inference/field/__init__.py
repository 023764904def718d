"""Samples all of a model's Gaussian effects as one sparse field, in the scores of a Gaussian that is fitted to them.

`partition` finds the hyperparameters and the Gaussian terms, which `precision` makes one sparse matrix. `hessian` adds
the curvature of the other terms, and `conditional` factorises the sum. `approximation` fits it; `sizes`,
`hyperparameters`, `dispersion`, `curved`, `survey` and `marginal` look for what it misses; and `sampling` runs each
`chain` until its `checks` hold, with a `ladder` where one `quadratic` will not do. After a fit, `neighbours` checks a
GP, and `left_out` scores rows for a comparison.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.config.schema import Inference
from bayesmodels.elimination.plan import Plan
from bayesmodels.inference import policy
from bayesmodels.inference.field.approximation import STARTS, Evidence, prior_draws
from bayesmodels.inference.field.conditional import Field
from bayesmodels.inference.field.dispersion import heavier_peak
from bayesmodels.inference.field.hessian import Hessian
from bayesmodels.inference.field.hyperparameters import other_peaks, tails
from bayesmodels.inference.field.ladder import can_be_laddered, laddered
from bayesmodels.inference.field.partition import partitions
from bayesmodels.inference.field.precision import GaussianTerms
from bayesmodels.inference.field.refusal import NoGaussian, TwoPeaks
from bayesmodels.inference.field.sampling import sample
from bayesmodels.inference.field.sizes import best_approximation
from bayesmodels.inference.field.survey import higher_peak
from bayesmodels.inference.mode import Mode
from bayesmodels.inference.posterior import Posterior
from bayesmodels.inference.prior_points import Margin, margins
from bayesmodels.inference.recover import recover
from bayesmodels.inference.refine import accurate_at, finer_plan, is_accurate
from bayesmodels.system.progress import announce

__all__ = ["Field", "NoGaussian", "field_of", "run"]

HASTY = 3
"""The most thinning that one quadratic is given. Past it, a ladder of them costs less."""


def field_of(plan: Plan) -> Field | None:
    """None if the model has no Gaussian effects, or no way to treat them as one field."""
    for partition in partitions(plan):
        if terms := GaussianTerms.of(partition, policy.MAX_FIELD_PRODUCTS):
            return Field(partition, terms, Density(rest := partition.rest), Hessian(rest, partition.field))
    return None


def run(field: Field, settings: Inference, rng: np.random.Generator) -> tuple[Posterior, Plan]:
    """Also gives the plan of its points. Raises `NoGaussian` if another method is needed."""
    announce("Fitting a Gaussian field")
    field = replace(field, is_sampled=True)
    priors = margins(field.partition.whole, np.zeros(field.length - 1), rng)
    while True:
        evidence, peaks = _surveyed(field, priors, rng)
        if (plan := accurate_at(field.rest, _scatter(evidence, peaks[0], rng), rng)) is field.rest.plan:
            posterior = _sampled(evidence, peaks, priors, settings, rng)
            if _is_recovered(posterior, field.rest, rng) or posterior.problems:
                return posterior, plan
            if not (finer := finer_plan(plan)):
                raise NoGaussian
            plan = finer
        field = replace(field, rest=Density(plan))


def _surveyed(field: Field, priors: list[Margin], rng: np.random.Generator) -> tuple[Evidence, list[Mode]]:
    """The quadratic is fitted again if a much heavier peak turns up."""
    starts = prior_draws(field, priors, STARTS, rng)
    for _ in range(policy.FEW_STARTS):
        evidence, first = best_approximation(field, starts, rng)
        if (point := heavier_peak(evidence, first, starts, rng)) is not None:
            starts[:2] = point
            continue
        peaks = other_peaks(evidence, first, starts[2:, field.hyper], priors) if len(field.hyper) else [first]
        if not first.log_mass > peaks[0].log_mass - policy.NOTABLE_LOG_MASS:
            starts[:2, field.hyper] = peaks[0].point
        elif (point := higher_peak(evidence, first, priors, starts[2:], rng)) is not None:
            starts[:2] = point
        else:
            return evidence, peaks
    raise NoGaussian


def _sampled(
    evidence: Evidence, peaks: list[Mode], priors: list[Margin], settings: Inference, rng: np.random.Generator
) -> Posterior:
    """Draws that fail their checks are kept only if this method was asked for."""
    heavy = [peak for peak in peaks if peak.log_mass > peaks[0].log_mass - policy.NEGLIGIBLE_LOG_MASS]
    field = evidence.conditional.field
    if can_be_laddered(field):
        with suppress(NoGaussian):
            if len(heavy) == 1:
                posterior = sample(evidence.conditional, heavy, tails(evidence, heavy, priors), settings, rng, HASTY)
                if not posterior.problems:
                    return posterior
        with suppress(NoGaussian):
            evidence, heavy = laddered(evidence, heavy, rng)
    with suppress(NoGaussian):
        posterior = sample(evidence.conditional, heavy, tails(evidence, heavy, priors), settings, rng)
        if not posterior.problems or settings.method == "field":
            return posterior
    if len(peaks) == 1:
        raise NoGaussian
    points, scales = np.tile(evidence.conditional.quadratic.point, (2, 1)), np.ones(field.length)
    points[:, field.hyper], scales[field.hyper] = [peak.point for peak in peaks[:2]], peaks[0].scales
    raise NoGaussian(TwoPeaks.between(field.rest.plan, points, scales, peaks[1].log_mass - peaks[0].log_mass))


def _scatter(evidence: Evidence, peak: Mode, rng: np.random.Generator) -> np.ndarray:
    conditional = evidence.conditional
    conditional.move_to(peak.point)
    return np.array([conditional.point(z)[:-1] for z in rng.standard_normal((30, len(evidence.scores)))])


def _is_recovered(posterior: Posterior, rest: Density, rng: np.random.Generator) -> bool:
    """Draws the summed unknowns. False if that shows a count's window to be too narrow."""
    assert posterior.points is not None
    if not rest.plan.steps:
        return True
    posterior.recovery = recover(rest, posterior.points, rng)
    return posterior.recovery.left_out.mean() < policy.MAX_LEFT_OUT and is_accurate(rest, posterior.points, rng)
