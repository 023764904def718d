"""Whether a column that no statement lags follows groups through time, by its title and its values."""

import numpy as np

from bayesmodels.data.titles import TIME_WORDS, words_of
from bayesmodels.data.types import DATED, Kind
from bayesmodels.model.columns import Columns

YEARS, NAMES_OF_YEARS = np.arange(1800, 2201), {"year", "yr", "season", "winter"}
NAMES_OF_TIMES = TIME_WORDS | NAMES_OF_YEARS | {"wave", "period", "phase", "timepoint"}
LEAST_TIMES = 1.5
"""On average, for a group to count as followed."""


def counts_time(columns: Columns, name: str) -> bool:
    """Whole numbers that follow one another may."""
    if is_time(columns, name):
        return True
    distinct = _distinct(columns, name) if columns.dataset[name].kind is Kind.NUMBER else np.zeros(0)
    return bool(np.all(distinct % 1 == 0) and 1 in np.diff(distinct))


def is_time(columns: Columns, name: str) -> bool:
    """Surely, where whole numbers alone may as well number patients."""
    if name in columns.clocks or name not in columns.dataset:
        return name in columns.clocks
    return columns.dataset[name].kind in DATED or _names_time(name) or counts_years(columns, name)


def counts_years(columns: Columns, name: str) -> bool:
    if name.casefold() in NAMES_OF_YEARS:
        return True
    return columns.dataset[name].kind is Kind.NUMBER and bool(np.isin(_distinct(columns, name), YEARS).all())


def _names_time(name: str) -> bool:
    return any(word.removesuffix("s") in NAMES_OF_TIMES for word in words_of(name))


def _distinct(columns: Columns, name: str) -> np.ndarray:
    numbers = columns.dataset[name].numbers
    return np.unique(numbers[~np.isnan(numbers)])


def is_panel(columns: Columns, indices: tuple[str, ...], name: str) -> bool:
    """Whether the groups are followed through time, or else most have most values, each in one row."""
    pairs, groups, values = (columns.groups(own) for own in ((*indices, name), indices, (name,)))
    pairs, (group_count, value_count) = pairs[pairs >= 0], (len(np.unique(own)) for own in (groups, values))
    count = len(np.unique(pairs))
    if counts_years(columns, name) or (_names_time(name) and count == len(pairs)):
        return count >= LEAST_TIMES * group_count
    return (count == len(pairs) or _names_time(name)) and count > group_count * value_count / 2
