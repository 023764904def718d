"""Normal group effects that enter Normal means linearly, integrated out in closed form."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from bayesmodels.arrays import Array, held, shape_of, spread
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.density.block import Block
from bayesmodels.density.structure import ZERO, as_normal, is_linear, normal_parts, slope
from bayesmodels.density.terms import Term, Values
from bayesmodels.model.expr import Const, Expr
from bayesmodels.model.expressions import apply

MAX_EFFECTS = 5


@dataclass(frozen=True, eq=False)
class Gaussian(Block):
    @staticmethod
    def applies(names: list[str], terms: list[Term]) -> bool:
        def is_normal(term: Term) -> bool:
            parts = normal_parts(term.law)
            return bool(parts and is_linear(parts[0], set(names)) and not parts[1].unknowns & set(names))

        return len(names) <= MAX_EFFECTS and all(map(is_normal, terms))

    @cached_property
    def _slopes(self) -> list[list[Expr]]:
        """For each term, how its mean less its value moves with each effect."""
        means = [(normal_parts(term.law) or (ZERO,))[0] for term in self.terms]
        return [
            [Const(-1.0) if term.name == name else apply("+", slope(mean, name), ZERO) for name in self.names]
            for term, mean in zip(self.terms, means)
        ]

    def integrate(self, values: Values) -> tuple[Array, list[Array]]:
        """The joint density is Normal in the effects, so its integral is its peak times its width."""
        size = len(self.names)
        precision: list[list[Array]] = [[0.0] * (i + 1) for i in range(size)]
        pull: list[Array] = [0.0] * size
        at_zero = {**values, **dict.fromkeys(self.names, np.float64(0))}
        for term, slopes in zip(self.terms, self._slopes):
            scope = term.scope(at_zero)
            normal, x, _ = as_normal(scope(term.law), 0.0 if term.observed is None else term.observed)
            moving = [i for i, rate in enumerate(slopes) if not (isinstance(rate, Const) and rate.value == 0)]
            for i in moving:
                pull[i] = pull[i] + self._weighted(term, normal.sd, scope(slopes[i]) * (x - normal.mean))
                for j in moving[: moving.index(i) + 1]:
                    precision[i][j] = precision[i][j] + self._weighted(
                        term, normal.sd, scope(slopes[i]) * scope(slopes[j])
                    )
        factor = _cholesky(precision)
        # At the peak the density is flat in the effects, so no gradient flows through them.
        peak = [held(effect) for effect in _solve_upper(factor, _solve_lower(factor, pull))]
        width = size * LOG_2PI / 2 - sum(np.log(factor[i][i]) for i in range(size))
        log_marginal = self.log_joint({**values, **dict(zip(self.names, peak))}) + width
        return log_marginal, [spread(array, shape_of(log_marginal)) for array in (*peak, *chain(*factor))]

    def _weighted(self, term: Term, sd: Array, array: Array) -> Array:
        array = array if term.weights is None else term.weights * array
        if shape_of(sd)[-1:] in ((), (1,)):  # then a sum of data is taken once, not at every evaluation
            return self.by_group(term, array) / np.square(sd)
        return self.by_group(term, array / np.square(sd))

    def _unpacked(self, conditional: list[np.ndarray]) -> tuple[list[np.ndarray], list[list[np.ndarray]]]:
        entries = iter(conditional[len(self.names) :])
        return conditional[: len(self.names)], [[next(entries) for _ in range(i + 1)] for i in range(len(self.names))]

    def draw(self, conditional: list[np.ndarray], rng: np.random.Generator) -> dict[str, np.ndarray]:
        peak, factor = self._unpacked(conditional)
        noise = _solve_upper(factor, [rng.standard_normal(mean.shape) for mean in peak])
        return {name: mean + move for name, mean, move in zip(self.names, peak, noise)}

    def how(self) -> str:
        return "integrated out exactly"


# Linear algebra written out entry by entry: each entry is an array over groups, and PyTensor's own has no C code.
def _cholesky(matrix: list[list[Array]]) -> list[list[Array]]:
    factor: list[list[Array]] = []
    for i, row in enumerate(matrix):
        factor.append(_solve_lower(factor, row[:i]))
        factor[i].append(np.sqrt(row[i] - sum(np.square(entry) for entry in factor[i])))
    return factor


def _solve_lower(factor: list[list[Array]], right: list[Array]) -> list[Array]:
    solution: list[Array] = []
    for row, value in zip(factor, right):
        solution.append((value - sum(a * b for a, b in zip(row, solution))) / row[-1])
    return solution


def _solve_upper(factor: list[list[Array]], right: list[Array]) -> list[Array]:
    solution = list(right)
    for i in reversed(range(len(right))):
        solution[i] = (right[i] - sum(factor[j][i] * solution[j] for j in range(i + 1, len(right)))) / factor[i][i]
    return solution
