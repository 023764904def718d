"""A Normal likelihood whose cost is free of its rows."""

import numpy as np

from bayesmodels.arrays import Array, broadcast, combine, total
from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.elimination.structure import as_normal, is_linear, normal_parts
from bayesmodels.model.evaluate import Values
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.records import frozen

MAX_COLUMNS = 1000
CELLS_AT_ONCE = 200_000


@frozen(eq=False)
class LeastSquares:
    """For a mean that is linear in the unknowns: the R of the design's QR decomposition stands in for the rows."""

    factor: Factor
    design: dict[str, np.ndarray]
    target: np.ndarray
    constant: np.float64
    is_scaled: bool
    """Whether the sd is data, and so already divided into the design."""

    @staticmethod
    def of(factor: Factor, model: Model) -> "LeastSquares | None":
        if not (parts := normal_parts(factor.law)):
            return None
        mean, noise = parts
        sizes = {name: model.plate_of(name).size for name in sorted(mean.unknowns)}
        width = sum(sizes.values())
        if (noise.uses and not noise.is_data) or not is_linear(mean, mean.unknowns):
            return None
        if not 0 < width <= min(MAX_COLUMNS, factor.plate.size - 2):
            return None
        # The design is read off the mean itself, with the coefficients at 0 and then at 1 in turn.
        splits = np.cumsum(list(sizes.values()))[:-1]
        probes = {name: np.ones((width + 1, model.plate_of(name).size)) for name in noise.unknowns}
        probes |= dict(zip(sizes, np.split(np.eye(width + 1, width, -1), splits, axis=1)))
        triangle, constant, step = np.zeros((0, width + 1)), 0.0, max(4 * width, CELLS_AT_ONCE // width)
        for start in range(0, factor.plate.size, step):
            rows = factor.part(slice(start, start + step))
            normal, y, jacobian = as_normal(rows.evaluator(probes)(rows.law), rows.observed)
            means = broadcast(normal.mean, y.shape)
            sd = broadcast(normal.sd if noise.is_data else np.float64(1), y.shape)
            design = np.vstack([means[1:] - means[0], y - means[0]]) / sd
            triangle = np.linalg.qr(np.vstack([triangle, design.T]), mode="r")
            constant += np.sum(jacobian - np.log(sd) - LOG_2PI / 2)
        columns = dict(zip(sizes, np.split(np.ascontiguousarray(triangle[:, :-1].T), splits)))
        return LeastSquares(factor, columns, triangle[:, -1].copy(), np.float64(constant), noise.is_data)

    @property
    def work(self) -> int:
        return len(self.target) ** 2 // 10

    def log_density(self, values: Values) -> Array:
        residuals = sum(combine(values[name], columns) for name, columns in self.design.items()) - self.target
        squares = total(np.square(residuals))
        if self.is_scaled:
            return self.constant - 0.5 * squares
        sd = as_normal(self.factor.part(slice(1)).evaluator(values)(self.factor.law), np.float64(0.5))[0].sd
        return self.constant - np.float64(self.factor.plate.size) * np.log(sd) - 0.5 * squares / np.square(sd)
