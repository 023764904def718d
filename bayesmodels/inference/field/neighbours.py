"""How far the posterior would move if a Gaussian process had more neighbours.

Two such models differ only in Gaussian terms. So under one quadratic for the rest, the change in the evidence and in
the field's mean is a closed form for any hyperparameters. Importance weights would be too noisy to show it.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.field import field_of
from bayesmodels.inference.field.approximation import STARTS, approximate, approximate_at, prior_draws
from bayesmodels.inference.field.conditional import Conditional, Field
from bayesmodels.inference.field.precision import Symmetric
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.prior_points import margins
from bayesmodels.model.evaluate import Values
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.system.progress import announce

DRAWS, DRAWS_FOR_SDS = 200, 30
QUANTILES = 4


@frozen()
class Change:
    log_evidence: float
    shift: float
    """In posterior sds: of any hyperparameter's mean at most, and of the field's means typically."""


def changes_along(models: Iterable[Model], draws: Values | None, rng: np.random.Generator) -> Iterator[Change]:
    """From each model to the next, for as long as both are fields.

    They are worked out at some of the `draws` or, before there are any, over a Normal approximation.
    """
    fields = (field_of(make_plan(model)) for model in models)
    if not (first := next(fields)):
        return
    announce("Checking the number of neighbours")
    with suppress(NoGaussian):
        fitted, places = _at_draws(first, draws, rng) if draws else _before_any_draws(first, rng)
        logs, means = _integrated_at(fitted, places)
        sds = np.std([fitted.move(z) for z in rng.standard_normal((DRAWS_FOR_SDS, first.layout.size))], axis=0)
        for field in fields:
            if not field:
                return
            field = field if fitted.field is first else field.about(fitted.field.terms.origin)
            new_logs, new_means = _integrated_at(Conditional(field, fitted.quadratic), places)
            shifts = (new_means - means).mean(axis=0)[field.coordinates] / sds[field.coordinates]
            shift = max(np.std(new_logs - logs), np.sqrt(np.mean(shifts**2)))
            yield Change(float(np.mean(new_logs - logs)), float(shift))
            logs, means = new_logs, new_means


def _before_any_draws(field: Field, rng: np.random.Generator) -> tuple[Conditional, np.ndarray]:
    priors = margins(field.partition.whole, np.zeros(field.length - 1), rng)
    evidence, normal = approximate(field, prior_draws(field, priors, STARTS, rng), rng)
    axes = np.sqrt(len(field.hyper)) * np.eye(len(field.hyper))  # with their opposites, they have unit variance
    return evidence.conditional, normal.point + normal.move(np.vstack([axes, -axes]) if len(axes) else np.zeros((1, 0)))


def _at_draws(field: Field, draws: Values, rng: np.random.Generator) -> tuple[Conditional, np.ndarray]:
    """Draws at even quantiles of each hyperparameter in turn, which stand for all better than as many taken blindly."""
    points = field.rest.plan.unconstrain({name: own[:: len(own) // DRAWS] for name, own in draws.items()})
    hyper = points[:, field.hyper]
    ranks = ((np.arange(QUANTILES) + 0.5) / QUANTILES * len(points)).astype(int)
    chosen = np.argsort(hyper, axis=0)[ranks].ravel() if len(field.hyper) else [0]
    return approximate_at(field, np.append(points.mean(axis=0), 1), rng), hyper[chosen]


def _integrated_at(conditional: Conditional, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    logs, means = zip(*(_integrated(conditional, hyper) for hyper in places))
    return np.array(logs), np.array(means)


def _integrated(conditional: Conditional, hyper: np.ndarray) -> tuple[float, np.ndarray]:
    """The log evidence, but for terms that both models share; and the field's mean."""
    if not conditional.move_to(hyper):
        raise NoGaussian
    field, quadratic = conditional.field, conditional.quadratic
    mean = conditional.mean()
    step = mean - quadratic.point
    step[field.hyper] = 0
    gaussian = conditional.precision.gradient(mean)[0]
    rest = step @ (quadratic.slope - Symmetric(field.hessian.pattern, quadratic.curvature) @ step / 2)
    return gaussian + rest + conditional.log_width, mean
