"""The groups, times and places in the columns that an analysis does not read: as much as the checks need of them.

A saved fit keeps this in place of those columns, so it holds no label and no position on the map.
"""

from contextlib import suppress

import numpy as np

from bayesmodels.data.titles import TIME_WORDS, words_of
from bayesmodels.data.types import DATED, Kind
from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.model import expr as e
from bayesmodels.model.model import Model
from bayesmodels.records import frozen

GROUP_WORDS = {
    *("site", "plot", "transect", "route", "station", "block", "region"),
    *("group", "cluster", "subject", "individual", "observer", "species", "id"),
}
COORDINATES = [
    ("longitude", "latitude"),
    ("lon", "lat"),
    ("long", "lat"),
    ("lng", "lat"),
    ("easting", "northing"),
    ("east", "north"),
    ("x", "y"),
]
"""A column's last word tells what it holds."""
LEAST_GROUPS = 5
"""An unused column with fewer labels is more likely a predictor that was left out on purpose."""
MOST_OTHERS = 100


@frozen()
class Covariate:
    name: str
    values: np.ndarray
    """At each row: a number, or the position of a label. NaN where it is missing."""
    is_number: bool
    is_predictor: bool
    is_time: bool


@frozen()
class Place:
    names: tuple[str, str]
    points: np.ndarray
    """Rows by two coordinates, which have one scale and start at 0."""


@frozen()
class Context:
    """At all the joined rows."""

    others: list[Covariate]
    place: Place | None


def context_of(analysis: Analysis) -> Context:
    read = columns_kept(analysis)
    unread = [name for name in analysis.dataset.names if name not in read]
    found = (covariate(analysis.model, name) for name in unread[:MOST_OTHERS])
    return Context([own for own in found if own], _place(analysis.model))


def columns_kept(analysis: Analysis) -> set[str]:
    return {name for table in analysis.tables for name in table.cells}


def covariate(model: Model, name: str, is_used: bool = False, is_index: bool = False) -> Covariate | None:
    """None for a column that the outcome does not use, unless it holds a group or a time."""
    with suppress(InputError):  # a column that the model does not need may be in any state
        column, word = model.columns.dataset.peek(name), words_of(name)[-1]
        is_time = name in model.columns.clocks or column.kind in (*DATED, Kind.TIME) or word in TIME_WORDS
        is_number = column.kind not in (Kind.LABEL, Kind.CONDITION)
        if is_number and (is_time or (is_used and not is_index)):
            return Covariate(name, column.numbers, True, is_used and not is_index, is_time)
        is_named = is_used or is_time or word in GROUP_WORDS
        if is_named or (column.kind is Kind.LABEL and len(column.labels.names) >= LEAST_GROUPS):
            codes = column.labels.codes
            return Covariate(name, np.where(codes < 0, np.nan, codes), False, is_used, is_time)
    return None


def _place(model: Model) -> Place | None:
    dataset, outcomes = model.columns.dataset, outcome_columns(model)
    named = {words_of(name): name for name in dataset.names if name not in outcomes}
    for east, north in COORDINATES:
        for words in (words for words in named if words[-1] == east and (*words[:-1], north) in named):
            names = named[words], named[*words[:-1], north]
            with suppress(InputError):
                points = np.column_stack([dataset.peek(name).numbers for name in names])
                if not len(known := points[np.isfinite(points).all(axis=1)]):
                    continue
                points -= known.min(axis=0)
                if north.startswith("lat"):  # meridians close in
                    points[:, 0] *= np.cos(np.radians(np.median(known[:, 1])))
                return Place(names, points)
    return None


def outcome_columns(model: Model) -> set[str]:
    """With those that mark censoring, which say what the outcome was."""
    found = set()
    for outcome in model.outcomes.values():
        found |= {*outcome.columns, *(e.columns_in(outcome.law) - e.columns_in(outcome.law.uncensored))}
    return found
