"""Levels as a reader wants them: in the user's order, with their sample sizes."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayesmodels.data.dataset import Dataset
from bayesmodels.data.types import ColumnType, Kind
from bayesmodels.model.columns import Columns
from bayesmodels.model.expr import own_map
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import Of, PlateKey, rows_of
from bayesmodels.model.plates import Levels, Plate


def level_order(columns: Columns, name: str) -> np.ndarray:
    """The positions of a column's labels, in the order in which to show them."""
    count = len(columns.labels(name))
    if name not in columns.dataset or columns.index_of(name) != name or not _is_free(columns.dataset[name].type):
        return np.arange(count)
    return _as_arranged(columns.dataset[name].labels.codes, count)


def member_order(plate: Plate) -> np.ndarray:
    if not isinstance(plate, Levels):
        return np.arange(plate.size)
    ranks = [np.argsort(level_order(plate.columns, index))[codes] for index, codes in plate.codes.items()]
    return np.lexsort(ranks[::-1])


def members_of(model: Model, name: str) -> list[tuple[int, str]]:
    """A reported quantity's positions and labels, in the order in which to show them."""
    labels = model.element_names(name)
    return [(position, labels[position]) for position in member_order(model.reported[name].plate)]


def order_of_fits(datasets: Mapping[str, Dataset], column: str) -> list[str]:
    """The labels of `by`, whose `datasets` have shared out the rows of its file."""
    labels = list(datasets)
    if not _is_free(datasets[labels[0]][column].type):
        return labels
    rows = [next(table for table in own.tables if column in table.cells).cells.index for own in datasets.values()]
    codes = np.repeat(np.arange(len(labels)), list(map(len, rows)))[np.argsort(np.concatenate(rows), kind="stable")]
    return [labels[position] for position in _as_arranged(codes, len(labels))]


def _is_free(own: ColumnType) -> bool:
    """Whether its labels have no order but the alphabet's."""
    return own.kind is Kind.LABEL and not own.levels


def _as_arranged(codes: np.ndarray, count: int) -> np.ndarray:
    """The file's order, if its rows take the labels in blocks or in turns. That of shuffled rows means nothing."""
    codes = codes[codes >= 0]
    runs = codes[np.diff(codes, prepend=-1) != 0]
    first = pd.unique(runs)
    if not np.array_equal(runs, np.resize(first, len(runs))):
        return np.arange(count)
    return np.r_[first, np.setdiff1d(np.arange(count), first)].astype(int)


def sample_sizes(model: Model, key: PlateKey) -> np.ndarray | None:
    """The rows used at each member of a plate. None if its members are no levels, or if each has one row."""
    if not (model.outcomes and key.kind is Of.LEVELS and key.indices):
        return None
    if not all(index in model.columns.dataset.names for index in key.indices):
        return None
    codes = model.evaluator(model.plates.used).at_members(own_map(key))
    # `used` also has the rows that an `if` or a lag passes over.
    is_fitted = np.isin(model.plates.used.rows, np.concatenate([model.plates.rows[rows_of(n)] for n in model.outcomes]))
    sizes = np.bincount(codes[(codes >= 0) & model.plates.used.is_given & is_fitted], minlength=model.plates[key].size)
    return sizes if np.any(sizes != 1) else None
