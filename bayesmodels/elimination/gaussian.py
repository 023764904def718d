"""Normal group effects that enter Normal means linearly, integrated out in closed form."""

from functools import cached_property
from itertools import chain

import numpy as np

from bayesmodels.arrays import Array, broadcast, shape_of, stop_gradient
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.elimination.cells import Cells
from bayesmodels.elimination.step import Conditional, Draws, Step
from bayesmodels.elimination.structure import ZERO, as_normal, is_linear, normal_parts, slope
from bayesmodels.model.evaluate import Values
from bayesmodels.model.expr import Const, Expr
from bayesmodels.model.factors import Factor
from bayesmodels.records import frozen

MAX_EFFECTS = 5


@frozen(eq=False)
class Gaussian(Step):
    is_discrete = False

    @staticmethod
    def applies(names: list[str], factors: list[Factor]) -> bool:
        def is_normal(factor: Factor) -> bool:
            parts = normal_parts(factor.law)
            return bool(parts and is_linear(parts[0], set(names)) and not parts[1].unknowns & set(names))

        return len(names) <= MAX_EFFECTS and all(map(is_normal, factors))

    @cached_property
    def _slopes(self) -> list[list[Expr]]:
        """For each factor, how its mean less its value moves with each effect."""
        means = [(normal_parts(factor.law) or (ZERO,))[0] for factor in self.factors]
        return [
            [Const(-1.0) if factor.name == name else slope(mean, name) for name in self.names]
            for factor, mean in zip(self.factors, means)
        ]

    @cached_property
    def _cells(self) -> list[Cells | None]:
        return list(map(Cells.of, self.factors))

    def information(self, values: Values) -> tuple[list[list[Array]], list[Array]]:
        """For each unit: the lower triangle of its effects' precision, and that matrix times their mean."""
        size = len(self.names)
        precision: list[list[Array]] = [[0.0] * (i + 1) for i in range(size)]
        shift: list[Array] = [0.0] * size
        at_zero = {**values, **dict.fromkeys(self.names, np.float64(0))}
        for factor, cells, slopes in zip(self.factors, self._cells, self._slopes):
            observed: Array
            if cells:
                factor, observed = cells.factor, cells.means
            else:
                observed = factor.observed if factor.is_likelihood else 0.0
            evaluate = factor.evaluator(at_zero)
            normal, x, _ = as_normal(evaluate(factor.law), observed)
            moving = [i for i, rate in enumerate(slopes) if rate.constant != 0]
            for i in moving:
                shift[i] = shift[i] + self._weighted(factor, normal.sd, evaluate(slopes[i]) * (x - normal.mean))
                for j in moving[: moving.index(i) + 1]:
                    precision[i][j] = precision[i][j] + self._weighted(
                        factor, normal.sd, evaluate(slopes[i]) * evaluate(slopes[j])
                    )
        return precision, shift

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        """The joint density is Normal in the effects, so its integral is its peak times its width."""
        precision, shift = self.information(values)
        size, root = len(self.names), _cholesky(precision)
        # At the peak the density is flat in the effects, so no gradient flows through them.
        peak = [stop_gradient(effect) for effect in _solve_upper(root, _solve_lower(root, shift))]
        width = size * LOG_2PI / 2 - sum(np.log(root[i][i]) for i in range(size))
        at_peak, log_marginal = {**values, **dict(zip(self.names, peak))}, width
        for factor, cells in zip(self.factors, self._cells):
            logs = (cells or factor).log_density(at_peak)
            log_marginal = log_marginal + self.by_unit(cells.factor if cells else factor, logs)
        return log_marginal, [broadcast(array, shape_of(log_marginal)) for array in (*peak, *chain(*root))]

    def _weighted(self, factor: Factor, sd: Array, array: Array) -> Array:
        array = array if factor.weights is None else factor.weights * array
        if shape_of(sd)[-1:] in ((), (1,)):  # then a sum of data is taken once, not at every evaluation
            return self.by_unit(factor, array) / np.square(sd)
        return self.by_unit(factor, array / np.square(sd))

    def _unpacked(self, conditional: list[np.ndarray]) -> tuple[list[np.ndarray], list[list[np.ndarray]]]:
        entries = iter(conditional[len(self.names) :])
        return conditional[: len(self.names)], [[next(entries) for _ in range(i + 1)] for i in range(len(self.names))]

    def draw(self, conditional: Conditional, count: int, rng: np.random.Generator) -> Draws:
        peak, root = self._unpacked(conditional)
        noise = _solve_upper(root, [rng.standard_normal(mean.shape) for mean in peak])
        return {name: mean + move for name, mean, move in zip(self.names, peak, noise)}

    def how(self) -> str:
        return "integrated out exactly"


# Linear algebra written out entry by entry: each entry is an array over groups, and PyTensor's own has no C code.
def _cholesky(matrix: list[list[Array]]) -> list[list[Array]]:
    root: list[list[Array]] = []
    for i, row in enumerate(matrix):
        root.append(_solve_lower(root, row[:i]))
        root[i].append(np.sqrt(row[i] - sum(np.square(entry) for entry in root[i])))
    return root


def _solve_lower(root: list[list[Array]], right: list[Array]) -> list[Array]:
    solution: list[Array] = []
    for row, value in zip(root, right):
        solution.append((value - sum(a * b for a, b in zip(row, solution))) / row[-1])
    return solution


def _solve_upper(root: list[list[Array]], right: list[Array]) -> list[Array]:
    solution = list(right)
    for i in reversed(range(len(right))):
        solution[i] = (right[i] - sum(root[j][i] * solution[j] for j in range(i + 1, len(right)))) / root[i][i]
    return solution
