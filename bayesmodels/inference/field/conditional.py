"""The field given the hyperparameters: a Gaussian that stands in for it, and the true density in its scores.

A point has the plan's coordinates and then a 1. Scores, called z, have one entry for each coordinate of the field.
"""

import copy
import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from bayesmodels.backend.compiled import Density
from bayesmodels.catalog import Family
from bayesmodels.catalog.composite import Mixture
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.catalog.processes.gp import GP
from bayesmodels.catalog.real import Cauchy, StudentT
from bayesmodels.inference import policy
from bayesmodels.inference.field.cholesky import Cholesky, Elimination, Layout, Sketch
from bayesmodels.inference.field.hessian import Hessian
from bayesmodels.inference.field.partition import Partition, sums_to_zero
from bayesmodels.inference.field.precision import GaussianTerms, Precision, Symmetric
from bayesmodels.inference.field.quadratic import Quadratic
from bayesmodels.inference.mode import Mode, lbfgs
from bayesmodels.model.expr import laws_in
from bayesmodels.records import frozen

SMOOTH = 1e-9
"""In log density. With more rounding, there would be little room for an sd to fall, or for differences to be taken."""
HOLDING_CURVATURE = 1e40
"""Beyond any that data give, whatever their units."""
RELATIVE_ERROR = 1e-9
LEVEL_SLOPE = 0.05
"""In log density per sd."""


@frozen(eq=False)
class Field:
    """All that stays the same while the hyperparameters change."""

    partition: Partition
    terms: GaussianTerms
    rest: Density
    """Of all the other terms."""
    hessian: Hessian
    held: tuple[int, ...] = ()
    """Coordinates of the field that a quadratic is to leave where they are. In a mass they count as having sds of 1."""
    is_sampled: bool = False
    """Then it is factorised thousands of times, which pays for a better order."""

    def holding(self, coordinates: list[int]) -> "Field":
        field = copy.copy(self)  # `replace` would lose the layout, which is dear
        vars(field)["held"] = tuple(coordinates)
        return field

    @cached_property
    def hyper(self) -> np.ndarray:
        return self.partition.coordinates(self.partition.hyper)

    @cached_property
    def coordinates(self) -> np.ndarray:
        return self.partition.coordinates(self.partition.field)

    @cached_property
    def families(self) -> set[type[Family]]:
        """Those of the outcomes, and of their parts."""
        laws = laws_in(*(outcome.law for outcome in self.rest.plan.model.outcomes.values()))
        return {law.family for law in laws}

    @property
    def allows_outliers(self) -> bool:
        return not self.families.isdisjoint({StudentT, Cauchy, Mixture})

    def about(self, point: np.ndarray) -> "Field":
        terms = GaussianTerms.of(self.partition, np.inf, self.offsets(point))
        assert terms
        return replace(self, terms=terms)

    def offsets(self, point: np.ndarray) -> np.ndarray:
        """With any GP at 0. Each of its products has a coefficient of its own, so a shift would only multiply them."""
        point = point.copy()
        point[self.partition.coordinates(self._surfaces)] = 0
        return point

    @cached_property
    def _surfaces(self) -> list[str]:
        return [name for name in self.partition.field if isinstance(self.rest.plan.model.priors[name], GP)]

    @property
    def length(self) -> int:
        """Of a point."""
        return self.rest.plan.size + 1

    @cached_property
    def elimination(self) -> Elimination:
        pattern, size = self.terms.pattern.as_matrix() + self.hessian.pattern.as_matrix(), len(self.coordinates)
        found = Elimination.by_minimum_degree(pattern, self.coordinates)
        # A surface's work falls by 10 to 30%. With little fill, the search would cost more than it saved.
        if self.is_sampled and self._surfaces and size <= policy.MAX_ORDERED_BY_FILL and found.work > size**2:
            return found.by_minimum_fill()
        return found

    @cached_property
    def layout(self) -> Layout:
        if self.is_complete:
            return Layout(self.elimination.order, self.elimination.filled())
        unfilled = self.elimination.by_degree()
        return Layout(unfilled.order, unfilled.unfilled())

    @property
    def is_complete(self) -> bool:
        """Whether its factor is. Otherwise the Gaussian is a rougher one, and the sampler no less exact."""
        # A smooth surface's incomplete factor breaks down, and its complete one is sparse enough.
        return bool(self._surfaces) or self.elimination.work < policy.MAX_FACTOR_WORK

    @cached_property
    def places_of_terms(self) -> np.ndarray:
        """In the layout, for all entries but the last row's, which are the linear and constant parts."""
        pattern = self.terms.pattern
        is_quadratic = pattern.rows < self.length - 1
        return self.layout.places(pattern.rows[is_quadratic], pattern.columns[is_quadratic])

    @cached_property
    def places_of_hessian(self) -> np.ndarray:
        return self.layout.places(self.hessian.pattern.rows, self.hessian.pattern.columns)

    @cached_property
    def constraints(self) -> np.ndarray:
        """Orthonormal rows, each of which gives 0 at every point: an ICAR's effects add up to 0 in each part."""
        rows, plan = [], self.partition.whole
        for name in self.partition.field:
            if (parts := sums_to_zero(plan, name)) is not None:
                for part in np.unique(parts[parts >= 0]):
                    rows.append(np.zeros(self.length))
                    rows[-1][plan.slices[name]] = (parts == part) / np.sqrt(np.sum(parts == part))
        return np.reshape(rows, (len(rows), self.length))


class Conditional:
    def __init__(
        self, field: Field, quadratic: Quadratic, sketch: Sketch | None = None, is_of_chain: bool = False
    ) -> None:
        """A `sketch` is of the factors under this `quadratic`."""
        self.field, self.precision, self._sketch = field, Precision(field.terms, is_of_chain), sketch
        self.cholesky = Cholesky(field.layout, field.length)
        self.use(quadratic)

    def __reduce__(self) -> tuple[type, tuple[Field, Quadratic]]:
        """A spawned worker makes its own, since the kernels are bound to this one's arrays."""
        return Conditional, (self.field, self.quadratic)

    def use(self, quadratic: Quadratic) -> None:
        """It takes effect at the next move."""
        self.quadratic, self._curvature = quadratic, np.zeros(self.field.layout.entries)
        self.cholesky.stretch = quadratic.stretch
        self._lay_out(quadratic)

    def _lay_out(self, quadratic: Quadratic) -> None:
        self._curvature[self.field.places_of_hessian] = quadratic.curvature
        self._origin, self._slope = quadratic.point.copy(), quadratic.slope

    @property
    def hyper(self) -> np.ndarray:
        return self._origin[self.field.hyper]

    def move_to(self, hyper: np.ndarray) -> bool:
        """Factorises for these hyperparameters. False if there is no Gaussian there."""
        field, cholesky, entries = self.field, self.cholesky, self.precision.entries
        if self.quadratic.rungs:
            self._lay_out(self.quadratic.at(hyper))
        self._origin[field.hyper] = hyper
        self.precision.move_to(self._origin)
        if self._sketch and self._sketch.reaches(hyper):
            log_determinant = cholesky.follow(self._sketch, hyper)
        else:
            cholesky.entries[:] = self._curvature
            np.add.at(cholesky.entries, field.places_of_terms, entries[: len(field.places_of_terms)])
            log_determinant = cholesky.factorise()
        self._log_jacobian = len(field.held) * math.log(HOLDING_CURVATURE) / 2 - log_determinant
        if not np.isfinite(self._log_jacobian):
            return False
        self._centre = cholesky.solve_lower(self._slope + self.precision.gradient(self._origin)[1])
        if len(field.constraints):
            self._constrain()
        return True

    def adopt(self, quadratic: Quadratic, hyper: np.ndarray) -> bool:
        """`use` and `move_to`, with an incomplete factor mended for these hyperparameters."""
        self.use(replace(quadratic, stretch=None))
        if (is_gaussian := self.move_to(hyper)) and not self.field.is_complete:
            curvature = Symmetric(self.field.hessian.pattern, quadratic.curvature)
            stretch = self.cholesky.stretch_for(lambda x: self.precision @ x + curvature @ x)
            self.use(replace(quadratic, stretch=stretch))
            return self.move_to(hyper)
        return is_gaussian

    def _constrain(self) -> None:
        """Conditions on the constraints (Rue and Held 2005). The scores that they free are given standard Normals."""
        whitened = np.array([self.cholesky.solve_lower(row) for row in self.field.constraints])
        root = lapack.dpotrf(whitened @ whitened.T, lower=True)[0]
        self._idle = lapack.dtrtri(root, lower=True)[0].dot(whitened)
        self._log_jacobian -= np.log(root.diagonal()).sum() + len(root) * LOG_2PI / 2

    def _projected(self, scores: np.ndarray) -> np.ndarray:
        return scores - self._idle.dot(scores).dot(self._idle) if len(self.field.constraints) else scores

    def point(self, z: np.ndarray) -> np.ndarray:
        return self.cholesky.solve_upper(self._projected(self._centre + z)) + self._origin

    def mean(self) -> np.ndarray:
        return self.point(np.zeros(self.field.layout.size))

    def move(self, z: np.ndarray) -> np.ndarray:
        """From a change of the scores to a change of the point."""
        return self.cholesky.solve_upper(self._projected(z))

    def pull_back(self, slope: np.ndarray) -> np.ndarray:
        return self._projected(self.cholesky.solve_lower(slope))

    def across(self, coordinate: int) -> np.ndarray:
        """The slope of one coordinate in the scores. Its length is that coordinate's sd."""
        return self.pull_back(1.0 * (np.arange(self.field.length) == coordinate))

    def sd(self, coordinate: int) -> float:
        return float(np.linalg.norm(self.across(coordinate)))

    def value(self, point: np.ndarray) -> float:
        """The true log density at a point that has these hyperparameters."""
        value = self.field.rest.value(point[:-1]) + self.precision.gradient(point)[0]
        return value if value < np.inf else -np.inf

    def gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        gaussian, slope = self.precision.gradient(point)
        value, rest = self.field.rest.gradient(point[:-1])
        slope[:-1] += rest
        return value + gaussian, slope

    def log_density(self, z: np.ndarray) -> tuple[float, np.ndarray]:
        """The true one, of the hyperparameters and the scores; and the point."""
        value = self.value(point := self.point(z)) + self._log_jacobian
        if len(self.field.constraints):
            value -= 0.5 * np.sum(np.square(self._idle @ z))
        return value, point

    def is_computable(self, point: np.ndarray, log_density: float) -> bool:
        """Whether rounding leaves enough of the log density. Far below the posterior, its first digits are enough."""
        allowed = max(policy.MAX_LOG_ERROR, RELATIVE_ERROR * abs(log_density))
        return bool(log_density > -np.inf) and self.precision.rounding(point, self._origin) < allowed

    def is_far_from_origin(self, point: np.ndarray) -> bool:
        """Whether the Gaussian terms should be expanded about this point instead."""
        offsets = self.field.offsets(point)
        return self.precision.rounding(offsets, offsets) > SMOOTH

    def force(self, z: np.ndarray) -> np.ndarray:
        """The gradient of `log_density`, less that of a standard Normal: 0 wherever the Gaussian is right."""
        return self._projected(self.cholesky.solve_lower(self.gradient(self.point(z))[1]) + z)

    def climbed(self, start: np.ndarray, iterations: int, across: np.ndarray | None = None) -> tuple[np.ndarray, float]:
        """Up the true density from a point, at right angles to `across` if that unit vector of scores is given."""

        def gradient(z: np.ndarray) -> tuple[float, np.ndarray]:
            value, slope = self.gradient(start + self.move(z))
            slope = self.pull_back(slope)
            return value, slope if across is None else slope - (slope @ across) * across

        size = self.field.layout.size
        unit = Mode(np.zeros(size), 0, np.ones(size), np.zeros((size, 0)), np.zeros(0, int))
        z, value = lbfgs(gradient, unit, unit.point, iterations, LEVEL_SLOPE)
        return start + self.move(z), value

    @property
    def log_width(self) -> float:
        """With the log density at a peak, it makes the Laplace approximation to the peak's mass."""
        return self._log_jacobian + self.field.layout.size * LOG_2PI / 2

    def scales(self) -> np.ndarray:
        """Each coordinate's sd with the others held."""
        of_rest = self.field.hessian.pattern.diagonal(self.quadratic.curvature)
        precisions = np.abs(of_rest) + self.field.terms.pattern.diagonal(self.precision.entries)
        return np.where(precisions > 0, precisions, 1.0) ** -0.5

    def quadratic_from(self, points: list[np.ndarray], curved: int) -> Quadratic:
        """With the mean slope at `points`, and the mean curvature at the first `curved` of them."""
        field, scales = self.field, self.scales()
        slopes = [field.rest.gradient(point[:-1])[1] for point in points]
        # Differences are taken to either side in turn, so that their errors cancel.
        curvatures = [
            field.hessian.at(field.rest.gradient, points[i][:-1], slopes[i], (-1) ** i * scales[:-1])
            for i in range(curved)
        ]
        return self.quadratic_of(np.mean(points, axis=0), np.mean(slopes, axis=0), np.mean(curvatures, axis=0), 0)

    def quadratic_of(self, point: np.ndarray, slope: np.ndarray, curvature: np.ndarray, ridge: float) -> Quadratic:
        """`ridge` is a share of each coordinate's own curvature that is added to it."""
        field, curvature = self.field, np.nan_to_num(curvature, posinf=0, neginf=0)
        # What a constraint removes may have no curvature at all, and the factor is made before it is removed.
        ridges = ridge + policy.CONSTRAINED_RIDGE * field.constraints.any(axis=0)
        precisions = np.abs(field.hessian.pattern.diagonal(curvature)) + (
            self.scales() ** -2.0 if np.any(ridges) else 0
        )
        curvature[field.hessian.diagonal] += (ridges * precisions)[field.coordinates]
        curvature[field.hessian.diagonal[np.isin(field.coordinates, field.held)]] = HOLDING_CURVATURE
        return Quadratic(point, np.append(slope, 0), curvature)
