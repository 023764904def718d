"""Fitted curves: how the expected outcome changes along one predictor, averaged over the rows' other values."""

from itertools import islice

import numpy as np
import pandas as pd

from bayesmodels.catalog.choices import Ordered
from bayesmodels.model.columns import Use
from bayesmodels.model.expr import Apply, Dot, Expr, Law, Replicate, walk
from bayesmodels.records import frozen
from bayesmodels.results.description.subjects import MOST_ROWS, Subject, band, subjects
from bayesmodels.results.draws import thinned
from bayesmodels.results.fit import Fit
from bayesmodels.results.simulation.replicates import spaced

MOST_CURVES = 6
MOST_SETS, MOST_GROUPS = 3, 40
"""Of the curves that are drawn group by group, and of the groups in each."""
POINTS, FINE_POINTS = 25, 100
"""The latter along a Spline or a GP."""
NEW_OBSERVATIONS = 40_000
MOST_DOTS, MOST_BINS = 800, 12


@frozen()
class Curve:
    name: str
    """An outcome or, in a model with hidden states, a definition such as the chance of occupancy."""
    predictor: str
    table: pd.DataFrame
    """`x, median, lower, upper` of the expectation, and `new_lower, new_upper` for a new observation, if that helps."""
    data: pd.DataFrame
    """`x, y`: the data, a sample of them, or for 0/1 and ratings their means in bins."""
    rug: np.ndarray
    """Where the rows lie along the predictor, unless `data` shows that."""
    size: int
    """Its rows, or their trials."""
    is_averaged: bool = False
    is_share: bool = False
    is_median: bool = False
    """Whether the outcome has no expectation, so that its median stands in."""


@frozen()
class GroupCurves:
    factor: str
    curves: dict[str, Curve]
    """By level. Each is over that level's own rows, and its own range of the predictor."""
    levels: int
    """How many there are, with those that have no curve."""


def fitted_curves(fit: Fit) -> list[Curve]:
    fit.require_model()
    pairs = [(subject, column) for subject in subjects(fit) for column in subject.predictors]
    with np.errstate(all="ignore"):
        curves = (_curve(subject, column, subject.rows) for subject, column in pairs[: 2 * MOST_CURVES])
        return list(islice(filter(None, curves), MOST_CURVES))


def group_curves(fit: Fit) -> list[GroupCurves]:
    """First where a factor changes a curve's shape, and then where a group only shifts it."""
    model, shaped, shifted = fit.model, [], []
    indices = {index for unknown in model.unknowns.values() for index in unknown.key.indices}
    for subject in subjects(fit):
        groups = [factor for factor in subject.factors if model.columns.index_of(factor) in indices]
        for column in subject.predictors[:MOST_CURVES]:
            own = [(subject, column, factor) for factor in subject.factors if _interact(subject.expr, column, factor)]
            shaped += own
            if groups and not own:
                shifted.append((subject, column, min(groups, key=lambda group: len(model.columns.labels(group)))))
    with np.errstate(all="ignore"):
        found = (_by_group(*triple) for triple in [*shaped, *shifted][: 2 * MOST_SETS])
        return list(islice(filter(None, found), MOST_SETS))


def _interact(expr: Expr, *columns: str) -> bool:
    """Whether the columns first meet anywhere but in a sum, or as two arguments of a law."""

    def has_all(node: Expr) -> bool:
        return {use.column for use in node.uses}.issuperset(columns)

    def only_gathers(node: Expr) -> bool:
        return isinstance(node, Law | Dot) or (isinstance(node, Apply) and node.function in ("+", "-"))

    meetings = (node for node in walk(expr, inline_only=True) if has_all(node) and not any(map(has_all, node.inline)))
    return not all(map(only_gathers, meetings))


def _by_group(subject: Subject, column: str, factor: str) -> GroupCurves | None:
    by_level, x = subject.rows_by_level(factor), subject.plate.values(Use(column))
    labels = [label for label, rows in by_level.items() if np.ptp(x[rows]) > 0]
    if len(labels) < 2:
        return None
    labels = [labels[position] for position in spaced(np.arange(len(labels)), MOST_GROUPS)]
    curves = {label: curve for label in labels if (curve := _curve(subject, column, by_level[label], len(labels)))}
    return GroupCurves(factor, curves, len(by_level)) if len(curves) > 1 else None


def _curve(subject: Subject, column: str, rows: np.ndarray, groups: int = 1) -> Curve | None:
    """Over some of the subject's rows, as one of so many `groups`."""
    x = subject.plate.values(Use(column))[rows]
    is_free_form = any(Use(column) in node.uses for node in subject.functions)
    grid = _grid(np.unique(x[np.isfinite(x)]), FINE_POINTS if is_free_form else POINTS)
    table = band(subject.averaged(rows, lambda value: {Use(column): value}, grid, parts=groups), subject.mass)
    if table is None or (groups == 1 and np.ptp(table["median"]) == 0):
        return None
    table.insert(0, "x", grid)
    rows, x = rows[np.isfinite(x)], x[np.isfinite(x)]  # an estimated cell has no dot
    table.attrs["whole_x"] = bool(np.all(x == np.floor(x)))
    some = spaced(np.arange(len(rows)), MOST_DOTS // groups)
    data, rug, is_share, is_binned = pd.DataFrame({"x": [], "y": []}), x[some], subject.is_share, False
    if subject.observed is not None:
        data = pd.DataFrame({"x": x, "y": subject.observed[rows]})
        is_binned = subject.is_binary or (isinstance(subject.expr, Law) and subject.expr.family is Ordered)
        if is_binned:
            count = int(np.clip(len(rows) // 15, 2, MOST_BINS))
            bins = data["x"] if data["x"].nunique() <= MOST_BINS else pd.qcut(data["x"], count, duplicates="drop")
            data = data.groupby(bins.rename("bin"), observed=True).mean().reset_index(drop=True)
        else:
            data, rug = data.iloc[some], x[:0]
    if isinstance(subject.expr, Law) and groups == 1 and not is_binned:
        new = band(_new_observations(subject, subject.expr, column, grid), subject.mass)
        if new is not None:
            table["new_lower"], table["new_upper"] = new["lower"], new["upper"]
    size, is_averaged = int(subject.weights(rows).sum()), subject.is_averaged(column)
    return Curve(subject.name, column, table, data, rug, size, is_averaged, is_share, subject.is_median)


def _grid(values: np.ndarray, count: int) -> np.ndarray:
    """Even, and with the data's own where they crowd into its first step, as those of a dilution series do."""
    even, own = np.linspace(values[0], values[-1], count), values[spaced(np.arange(len(values)), count)]
    return np.union1d(even, own[own < even[1]])


def _new_observations(subject: Subject, law: Law, column: str, grid: np.ndarray) -> np.ndarray:
    """Of many draws and rows together, by points of the grid."""
    some = spaced(np.resize(subject.rows, max(len(subject.rows), 8)), MOST_ROWS)
    few, new = thinned(subject.values, NEW_OBSERVATIONS // len(some)), Replicate(subject.name, law)
    along = subject.along(new, few, some, [{Use(column): value} for value in grid])
    return np.column_stack([draws.ravel() for draws in along])
