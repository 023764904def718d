"""How far the posterior would move if a Gaussian process had more neighbours.

Two such models differ only in Gaussian terms. So under one quadratic for the rest, the change in the evidence and in
the field's mean is a closed form for any hyperparameters. Importance weights would be too noisy to show it.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Self

import numpy as np

from bayesmodels.arrays import take
from bayesmodels.catalog.processes.extension import Extension
from bayesmodels.catalog.processes.gp import GP
from bayesmodels.elimination.plan import make_plan
from bayesmodels.inference.field import field_of
from bayesmodels.inference.field.approximation import STARTS, approximate, approximate_at, prior_draws
from bayesmodels.inference.field.conditional import Conditional, Field
from bayesmodels.inference.field.precision import Symmetric
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.prior_points import margins
from bayesmodels.model.evaluate import Values
from bayesmodels.model.model import Model
from bayesmodels.model.processes import values_of
from bayesmodels.records import frozen
from bayesmodels.system.progress import announce

DRAWS, DRAWS_FOR_SDS = 200, 30
QUANTILES = 4
PROBES = 100
"""Points all over the box that holds the locations. Between transects, errors are many times those along them."""
SURFACE_ALLOWANCE = 1.5
"""A map's points may shift this much further than the rest. At 0.15 sds, a 95% interval still covers 94.7%."""


@frozen()
class Change:
    log_evidence: float
    shift: float
    """In posterior sds: of any hyperparameter's mean at most, and of the field's means typically."""


def changes_along(
    models: Iterable[Model], name: str, draws: Values | None, rng: np.random.Generator
) -> Iterator[Change]:
    """From each model to the next, in which the GP `name` is finer, for as long as both are fields.

    They are worked out at some of the `draws` or, before there are any, over a Normal approximation.
    """
    fields = (field_of(make_plan(model)) for model in models)
    if not (first := next(fields)):
        return
    announce("Checking the number of neighbours")
    with suppress(NoGaussian):
        fitted, places = _at_draws(first, draws, rng) if draws else _before_any_draws(first, rng)
        logs, means = _integrated_at(fitted, places)
        spread = np.array([fitted.move(z) for z in rng.standard_normal((DRAWS_FOR_SDS, first.layout.size))])
        surface = _Surface.of(first, name, means.mean(axis=0), rng)
        unmoved = surface(spread)
        for field in fields:
            if not field:
                return
            field = field if fitted.field is first else field.about(fitted.field.terms.origin)
            new_logs, new_means = _integrated_at(Conditional(field, fitted.quadratic), places)
            moved = spread + (new_means - means).mean(axis=0)
            of_field = _typical_shift(spread[:, field.coordinates], moved[:, field.coordinates])
            of_surface = max(map(_typical_shift, unmoved, surface(moved)))
            shift = max(np.std(new_logs - logs), of_field, of_surface / SURFACE_ALLOWANCE)
            yield Change(float(np.mean(new_logs - logs)), float(shift))
            logs, means = new_logs, new_means


@frozen(eq=False)
class _Surface:
    """The GP of the group that has the most locations."""

    law: GP
    coordinates: np.ndarray
    extension: Extension
    seed: int

    @classmethod
    def of(cls, field: Field, name: str, point: np.ndarray, rng: np.random.Generator) -> Self:
        plan = field.rest.plan
        law = plan.model.prior(values_of(name), plan.constrain(point[None, :-1]))
        assert isinstance(law, GP)
        members = law.structure.members_of(int(np.bincount(law.structure.groups).argmax()))
        known = law.structure.points[members]
        probes = rng.uniform(known.min(axis=0), known.max(axis=0), (PROBES, known.shape[1]))
        coordinates = np.r_[plan.slices[values_of(name)]][members]
        law = law.map(lambda array: take(array, members[:1]))
        return cls(law, coordinates, Extension.to(probes, known, PROBES), int(rng.integers(2**32)))

    def __call__(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """At its locations and at the probes, less its mean: an intercept leaves that unsure, but not their sum."""
        fitted = points[:, self.coordinates]
        probed = self.extension.draw(self.law, fitted[:, self.extension.read], np.random.default_rng(self.seed))
        level = fitted.mean(axis=1, keepdims=True)
        return fitted - level, probed - level


def _typical_shift(draws: np.ndarray, moved: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square((moved - draws).mean(axis=0)) / draws.var(axis=0))))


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
