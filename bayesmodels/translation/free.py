"""The PyMC model's free variables, as functions of a fit's draws. A fit's DataTree holds them all."""

from collections.abc import Callable, Mapping

import numpy as np

from bayesmodels.model.expr import Expr
from bayesmodels.model.model import Model
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen

type Draws = Mapping[str, np.ndarray]


@frozen()
class Free:
    dimensions: list[str]
    at: Callable[[Draws], np.ndarray]
    """Its values, with the draws along the first axis."""


def evaluated(model: Model, expr: Expr, plate: Plate, draws: Draws) -> np.ndarray:
    """Draws by members."""
    count = len(next(iter(draws.values())))
    return np.broadcast_to(model.evaluator(plate, draws).at_members(expr), (count, plate.size))


def defined(model: Model, names: list[str], draws: Draws) -> np.ndarray:
    """Draws by these definitions of single numbers."""
    return np.hstack([evaluated(model, model.definitions[name], model.single, draws) for name in names])


def positions_of(values: np.ndarray, options: list[float]) -> np.ndarray:
    return np.abs(values[..., None] - np.array(options)).argmin(axis=-1)


def unscaled(values: np.ndarray, sd: np.ndarray) -> np.ndarray:
    return values / np.where(sd > 0, sd, 1)


def cholesky_factors(model: Model, matrix: str, size: int, draws: Draws) -> np.ndarray:
    """Of a matrix of correlations. `frontend/multivariate.py` defines the entries below the diagonal."""
    rows, columns = np.tril_indices(size, -1)
    below = defined(model, [f"{matrix}@L{i},{j}" for i, j in zip(rows, columns)], draws)
    factors, diagonal = np.zeros((len(below), size, size)), np.arange(size)
    factors[:, rows, columns] = below
    factors[:, diagonal, diagonal] = np.sqrt(np.maximum(1 - np.square(factors).sum(axis=-1), 0))
    return factors
