"""A Normal likelihood with one term for each set of rows that share a mean and an sd."""

from dataclasses import replace

import numpy as np

from bayesmodels.arrays import Array
from bayesmodels.catalog.real import Normal
from bayesmodels.model.evaluate import Values
from bayesmodels.model.factors import Factor
from bayesmodels.records import frozen


@frozen(eq=False)
class Cells:
    factor: Factor
    """At one row of each cell, weighted by the cell's size."""
    means: np.ndarray
    squares: np.ndarray
    """Summed, about those means."""

    @staticmethod
    def of(factor: Factor) -> "Cells | None":
        """None if it is no such likelihood, or too few of its rows are alike."""
        if not factor.is_likelihood or factor.law.family is not Normal or (codes := factor.alike()) is None:
            return None
        y, weights = factor.observed, np.ones(len(codes)) if factor.weights is None else factor.weights
        sizes, first = np.bincount(codes, weights), np.unique(codes, return_index=True)[1]
        means = y[first] + np.bincount(codes, weights * (y - y[first][codes])) / sizes
        squares = np.bincount(codes, weights * (y - means[codes]) ** 2)
        return Cells(replace(factor, plate=factor.plate.part(first), weights=sizes), means, squares)

    def log_density(self, values: Values) -> Array:
        normal = self.factor.evaluator(values)(self.factor.law)
        return self.factor.weights * normal.log_density(self.means) - self.squares * (0.5 / np.square(normal.sd))
