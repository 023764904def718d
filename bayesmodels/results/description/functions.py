"""Each Spline and GP by itself: a curve if it has one column, and a surface if it has two."""

import numpy as np
import pandas as pd

from bayesmodels.language.syntax import Call
from bayesmodels.language.text import to_text
from bayesmodels.model.function_points import data_points, function_at
from bayesmodels.records import frozen
from bayesmodels.results.description.curves import FINE_POINTS, MOST_DOTS, MOST_GROUPS, Curve
from bayesmodels.results.description.levels import member_order
from bayesmodels.results.description.subjects import DRAWS, band
from bayesmodels.results.draws import few_at_a_time, thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.simulation.replicates import spaced

CELLS, LEAST_ACROSS = 1600, 8
"""Of a surface's grid, in all and along one side."""
SURFACE_DRAWS = 500
"""If they are independent, a cell's mean has an error of 4.5% of its sd, and its sd of 3%."""
MOST_SURFACES = 4


@frozen()
class Surface:
    table: pd.DataFrame
    """`x, y, mean, sd`, on a grid over the data's range. Each draw is centred on its mean over the grid."""
    places: np.ndarray
    """Of the data, or of a sample of them: a row for each."""


def columns_of(fit: Fit, name: str) -> list[str]:
    """As they were written."""
    call = next(statement.right for statement in fit.analysis.statements if statement.name == name)
    assert isinstance(call, Call)
    return list(map(to_text, call.args))


def function_curves(fit: Fit, name: str) -> dict[str, Curve]:
    """By group, each over its own range. A function with no groups has one, with an empty label."""
    function, curves = fit.model.functions[name], {}
    period, (column,) = function.period.constant if function.period else None, columns_of(fit, name)
    groups = _groups(fit, name, MOST_GROUPS)
    for label, (group, points) in groups.items():
        x = points[:, 0]
        if period:
            x = x.min() + (x - x.min()) % period
        grid = np.linspace(x.min(), x.min() + period if period else x.max(), FINE_POINTS)
        table = band(_draws(fit, name, grid, group, DRAWS), fit.analysis.config.interval.mass)
        if table is not None:
            table.insert(0, "x", grid)
            table.attrs["whole_x"] = bool(np.all(x == np.floor(x)))
            rug = x[spaced(np.arange(len(x)), MOST_DOTS // len(groups))]
            curves[label] = Curve(name, column, table, pd.DataFrame({"x": [], "y": []}), rug, len(x))
    return curves


def function_surfaces(fit: Fit, name: str) -> dict[str, Surface]:
    """By group, as the curves are."""
    surfaces = {}
    for label, (group, points) in _groups(fit, name, MOST_SURFACES).items():
        if (sides := np.ptp(points, axis=0)).all():
            across = int(np.clip(np.sqrt(CELLS * sides[0] / sides[1]), LEAST_ACROSS, CELLS // LEAST_ACROSS))
            lines = map(np.linspace, points.min(axis=0), points.max(axis=0), (across, CELLS // across))
            x, y = (own.ravel() for own in np.meshgrid(*lines))
            draws = _draws(fit, name, np.column_stack([x, y]), group, SURFACE_DRAWS)
            draws -= draws.mean(axis=1, keepdims=True)  # or the sd is mostly that of the intercept
            table = pd.DataFrame({"x": x, "y": y, "mean": draws.mean(axis=0), "sd": draws.std(axis=0)})
            places = np.unique(points, axis=0)
            surfaces[label] = Surface(table, places[spaced(np.arange(len(places)), MOST_DOTS)])
    return surfaces


def _groups(fit: Fit, name: str, most: int) -> dict[str, tuple[int, np.ndarray]]:
    """Each one's position and its data's points. One whose data all lie at one point is left out."""
    plate, (points, groups) = fit.model.plates[fit.model.functions[name].key], data_points(fit.model, name)
    order, found = member_order(plate), {}
    for group in order[spaced(np.arange(plate.size), most)]:
        own = points[groups == group] if (groups >= 0).any() else points
        if len(own) and np.ptp(own, axis=0).any():
            found[plate.labels[group]] = int(group), own
    return found


def _draws(fit: Fit, name: str, points: np.ndarray, group: int, count: int) -> np.ndarray:
    model, function = fit.model, fit.model.functions[name]
    names = model.ancestors(function.parts | function.law.unknowns)
    blocks = few_at_a_time(thinned({own: fit.result.values[own] for own in names}, count), len(points))
    seeds = np.random.default_rng(fit.settings.seed).integers(2**31, size=len(blocks)).tolist()
    return np.vstack([function_at(model, few, name, points, group, seed) for few, seed in zip(blocks, seeds)])
