"""Fits the quadratic that stands in for the likelihood, and finds the hyperparameters that it favours."""

from dataclasses import dataclass, replace

import numpy as np

from bayesmodels.inference.field.conditional import Conditional, Field
from bayesmodels.inference.field.quadratic import Quadratic
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.mode import Mode, curvature, lbfgs
from bayesmodels.inference.prior_points import COMPUTABLE, Margin

NEWTON_STEPS, ROUNDS = 60, 25
RIDGES = (0, 1e-4, 1e-2, 0.3, 3, 100)
"""Tried in turn, until the matrix is positive definite (Levenberg and Marquardt)."""
SETTLED_RISE = 0.3
"""In log density. Newton's method converges so fast that the next step would gain next to nothing."""
NEAR, SETTLED = 3.0, 0.7
"""In sds: a move of the hyperparameters after which the quadratic is averaged, and one after which it is kept."""
SLOPE_PAIRS, CURVATURE_GRADIENTS, MOST_CURVATURE_PAIRS, JUDGING_PAIRS = 32, 200, 8, 3
"""A slope costs one gradient and a curvature many, but an error in the slope does more harm."""
STARTS = 24
RECENTRINGS = 3
FIRST_SCALE = 0.1
"""A guess at the sd of a hyperparameter's coordinate, which is mostly a log."""
DIFFERENCE_STEP = 1e-2
"""In sds of a hyperparameter."""
FAR_LIGHTER = 8
"""In log mass. Each peak's is a bound that may be out by a few, and a peak that is lighter by 5 holds under 1%."""


@dataclass
class Evidence:
    """The log density of the hyperparameters with the field all but integrated out.

    It is the variational bound, with its mean over the Gaussian taken at one fixed pair of opposite scores.
    """

    conditional: Conditional
    scores: np.ndarray

    def __call__(self, hyper: np.ndarray) -> float:
        return bound(self.conditional, hyper, self.scores[None])

    def gradient(self, hyper: np.ndarray, scales: np.ndarray) -> tuple[float, np.ndarray]:
        if (value := self(hyper)) == -np.inf:
            return value, np.zeros(len(hyper))
        steps = DIFFERENCE_STEP * scales
        return value, (np.array([self(hyper + step) for step in np.diag(steps)]) - value) / steps

    def climbed(self, start: np.ndarray, near: Mode, iterations: int = 30) -> tuple[np.ndarray, float]:
        return lbfgs(lambda hyper: self.gradient(hyper, near.scales), near, start, iterations, tolerance=0.15)

    def normal_at(self, hyper: np.ndarray, scales: np.ndarray) -> Mode:
        singly = [slice(i, i + 1) for i in range(len(hyper))]
        return curvature(lambda point: self.gradient(point, scales), hyper, scales, singly)

    def centre(self, normal: Mode) -> np.ndarray:
        self.conditional.move_to(normal.point)
        return self.conditional.mean()


def bound(conditional: Conditional, hyper: np.ndarray, scores: np.ndarray) -> float:
    """Up to a constant."""
    if not conditional.move_to(hyper):
        return -np.inf
    found = [conditional.log_density(sign * z) for z in scores for sign in (1, -1)]
    value = float(np.mean([log_density for log_density, _ in found]))
    return value if conditional.is_computable(found[0][1], value) else -np.inf


def signs(rng: np.random.Generator, count: int, field: Field) -> np.ndarray:
    """Scores of 1 or -1. They have a Normal's variance, and their squares add no noise."""
    return rng.choice([-1.0, 1.0], (count, len(field.coordinates)))


def prior_draws(field: Field, margins: list[Margin], count: int, rng: np.random.Generator) -> np.ndarray:
    """Points with the effects at 0: first the origin, then the priors' medians, then draws from the priors."""
    points = np.zeros((count, field.length))
    points[2:, field.hyper] = rng.uniform(-2, 2, (count - 2, len(field.hyper)))
    for margin in (margin for margin in margins if len(margin.draws)):
        drawn = np.r_[np.median(margin.draws), rng.choice(margin.draws, count - 2)]
        points[1:, margin.coordinate] = np.where(np.isfinite(drawn), drawn, 0)
    points[:, -1] = 1
    # Every later step keeps what the constraints give here, so that must be 0.
    return points - points @ field.constraints.T @ field.constraints


def approximate(field: Field, starts: np.ndarray, rng: np.random.Generator) -> tuple[Evidence, Mode]:
    """The quadratic and the hyperparameters are improved in turn. Also gives a Normal at the best of those."""
    start, scores = _first_point(field, starts[:2]), signs(rng, 1, field)[0]
    if not len(field.hyper):
        evidence, nothing = Evidence(approximate_at(field, start, rng), scores), np.zeros(0)
        return evidence, Mode(nothing, evidence(nothing), nothing, np.eye(0))
    conditional, point = _at_peak(field, start)
    evidence = Evidence(conditional, scores)
    best, size = max([start[field.hyper], *starts[:, field.hyper]], key=evidence), len(field.hyper)
    normal, moved = Mode(best, 0, np.full(size, FIRST_SCALE), FIRST_SCALE * np.eye(size)), np.inf
    is_averaged = False
    for number in range(ROUNDS):
        last, hyper = normal.point, evidence.climbed(normal.point, normal)[0]
        conditional.move_to(hyper)
        if conditional.is_far_from_origin(mean := conditional.mean()) and number < RECENTRINGS:
            conditional, point = _at_peak(field.about(mean), mean)
            evidence, moved, is_averaged = Evidence(conditional, scores), np.inf, False
        normal = evidence.normal_at(hyper, normal.scales) if moved > NEAR else replace(normal, point=hyper)
        moved = normal.distance(last) if number else np.inf
        if moved < SETTLED and (is_averaged or not field.hessian.gradients):
            break
        if moved > NEAR and not is_averaged:
            point = peak(conditional, hyper, point)
        else:
            average(conditional, hyper, rng)
            is_averaged = True
    normal = evidence.normal_at(hyper, normal.scales)
    if normal.log_density == -np.inf:
        raise NoGaussian
    return evidence, normal


def settled(field: Field, starts: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The centre of the peak that `approximate` finds, and its log mass: minus infinity if it finds none."""
    try:
        evidence, normal = approximate(field, starts, rng)
    except NoGaussian:
        return starts[0], -np.inf
    return evidence.centre(normal), normal.log_mass


def approximate_at(field: Field, start: np.ndarray, rng: np.random.Generator) -> Conditional:
    """For the hyperparameters in `start` alone."""
    conditional, _ = _at_peak(field, start)
    for _ in range(2):
        average(conditional, start[field.hyper], rng)
    return conditional


def _at_peak(field: Field, start: np.ndarray) -> tuple[Conditional, np.ndarray]:
    """With the Gaussian terms expanded about that peak, if they must be."""
    point = peak(conditional := _blank(field, start), start[field.hyper], start)
    if conditional.is_far_from_origin(point):
        point = peak(conditional := _blank(field.about(point), point), start[field.hyper], point)
    return conditional, point


def _blank(field: Field, point: np.ndarray) -> Conditional:
    return Conditional(field, Quadratic(point, np.zeros(field.length), np.zeros(len(field.hessian.pattern.rows))))


def _first_point(field: Field, starts: np.ndarray) -> np.ndarray:
    """The likelier of the origin and the priors' medians."""
    # The effects are all at 0, which would favour whichever has the smaller sds. So both get the same.
    starts, medians = starts.copy(), starts[1, field.hyper]
    starts[:, field.hyper] = np.where(np.abs(medians) < COMPUTABLE, medians, 0)
    conditional = _blank(field, starts[0])
    conditional.precision.move_to(starts[0])
    if conditional.value(start := max(starts, key=conditional.value)) == -np.inf:
        raise NoGaussian
    return start


def peak(conditional: Conditional, hyper: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Newton's method, with quasi-Newton steps for as long as a Hessian takes. Its last quadratic stays in use."""
    field, point = conditional.field, point.copy()
    point[field.hyper] = hyper
    conditional.precision.move_to(point)
    value = conditional.value(point)
    for _ in range(NEWTON_STEPS):
        slope = field.rest.gradient(point[:-1])[1]
        entries = field.hessian.at(field.rest.gradient, point[:-1], slope, conditional.scales()[:-1])
        if not any(conditional.adopt(conditional.quadratic_of(point, slope, entries, r), hyper) for r in RIDGES):
            raise NoGaussian
        before, (point, value) = value, conditional.climbed(point, 3 + field.hessian.gradients // 2)
        if not value - before > SETTLED_RISE:
            break
    return point


def average(conditional: Conditional, hyper: np.ndarray, rng: np.random.Generator) -> None:
    """Slope and curvature are averaged over the Gaussian, which allows for skew (Opper and Archambeau 2009)."""
    field, old, judges = conditional.field, conditional.quadratic, signs(rng, JUDGING_PAIRS, conditional.field)
    if (before := bound(conditional, hyper, judges)) == -np.inf:
        raise NoGaussian
    points = [conditional.point(sign * z) for z in signs(rng, SLOPE_PAIRS, field) for sign in (1, -1)]
    pairs = int(np.clip(CURVATURE_GRADIENTS // (2 * field.hessian.gradients + 1), 1, MOST_CURVATURE_PAIRS))
    new = conditional.quadratic_from(points, 2 * pairs)
    for share in (1, 0.5, 0.2, 0):
        if conditional.adopt(old.towards(new, share), hyper) and bound(conditional, hyper, judges) > before - 1:
            return
