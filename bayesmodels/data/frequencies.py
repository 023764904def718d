"""Refuses a table that gives each case once, with the number of times that it occurred in a column that is not read."""

import math
from statistics import median_low

import numpy as np
import pandas as pd

from bayesmodels.data.cells import Cells
from bayesmodels.data.labels import number_in
from bayesmodels.data.tables import Table, cell_text, fold
from bayesmodels.data.wide import Wide, has_histories
from bayesmodels.errors import InputError, Where

_LEAST_FACTORS = {"freq": 1, "frequency": 1, "n": 2, "count": 2}
"""The titles that R, MARK, dplyr and pandas give. The last two are common, so they need more evidence."""
_LEAST_FILLED = 2 / 3
"""Combinations that never occurred may be left out. Ordinary data, with one outcome for each, fill half at most."""


def check_no_frequencies(table: Table, wide: Wide, wanted: set[str], outcomes: set[str]) -> None:
    for name in (name for name in table.cells if fold(name) in _LEAST_FACTORS and name not in wanted):
        row_numbers = [other for other in table.cells if other not in wanted and table.counts_rows(other)]
        others, least = table.cells.drop(columns=[name, *row_numbers]), _LEAST_FACTORS[fold(name)]
        if not ((least == 1 and has_histories(table, wide)) or _is_contingency_table(others, outcomes, least)):
            continue
        counts = Cells(table, name).texts
        if counts.str.fullmatch(r"|-?\d+").all() and not counts.isin(["", "1"]).all():
            what = f"the column `{name}` seems to say how often each row occurred, but each would be taken once."
            fix = "Repeat each row that many times, and remove the column. If it means something else, rename it."
            raise InputError(what, fix, Where(table.name))


def _is_contingency_table(cells: pd.DataFrame, outcomes: set[str], least_factors: int) -> bool:
    """Whether it has most combinations of its columns' values, the outcome's among them, and each only once."""
    factors = {name: count for name, count in cells.nunique().items() if count > 1}
    is_crossed = len(factors) >= least_factors and math.prod(factors.values()) < len(cells) / _LEAST_FILLED
    if not is_crossed or outcomes.isdisjoint(factors) or cells.duplicated().any():
        return False
    return len(factors) > 1 or _are_classes(cells[next(iter(factors))])


def _are_classes(cells: pd.Series) -> bool:
    """Words, or numbers that mostly go in equal steps. Measurements stand once each too, but are uneven."""
    numbers = (number_in(cell_text(cell)) for cell in cells)
    steps = np.diff(sorted(number for number in numbers if number is not None))
    return not len(steps) or math.isclose(median_low(steps), steps.min())
