"""An unknown function at any values of its columns, for a curve or a map. `Model.functions` lists them."""

from collections.abc import Mapping

import numpy as np

from bayesmodels.model.columns import As, Use
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Column, own_map
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import entries_of
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen


@frozen(eq=False)
class _Points(Plate):
    """The entries of a point are the function's columns. Any other column has the value of one group."""

    points: np.ndarray
    groups: Plate
    group: int

    @property
    def size(self) -> int:
        return len(self.points)

    def values(self, use: Use) -> np.ndarray:
        if use.way is As.ENTRY and use.column.isdecimal():
            return self.points[:, int(use.column)]
        return np.full(self.size, self.groups.values(use)[self.group])


def data_points(model: Model, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows used by the function's columns, and each row's position among its groups."""
    function, evaluate = model.functions[name], model.evaluator(model.plates.used)
    points = np.column_stack([evaluate.at_members(column) for column in function.columns])
    is_known = np.isfinite(points).all(axis=1)
    if not all(map(model.columns.has, (at := own_map(function.key)).uses)):  # an index of several columns
        return points[is_known], np.full(is_known.sum(), -1)
    return points[is_known], evaluate.at_members(at)[is_known]


def function_at(
    model: Model, values: Mapping[str, np.ndarray], name: str, points: np.ndarray, group: int = 0, seed: int = 0
) -> np.ndarray:
    """Draws by points, of the group at that position on the function's plate. `points` has a row for each."""
    function, draws = model.functions[name], len(next(iter(values.values())))
    points = np.asarray(points, dtype=float).reshape(-1, len(function.columns))
    columns = [Column(str(position), As.ENTRY) for position in range(len(function.columns))]
    plate = _Points(entries_of(name), points, model.plates[function.key], group)
    expr = function.at(columns, own_map(function.key))
    with np.errstate(all="ignore"):
        return np.broadcast_to(Evaluator(model.plates, plate, values, (seed,), draws)(expr), (draws, len(points)))
