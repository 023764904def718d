"""A table's columns as the model reads them: as numbers, or as the levels of an index."""

from collections.abc import Mapping
from dataclasses import field
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesmodels.data.dataset import Dataset, departures
from bayesmodels.data.tables import Table
from bayesmodels.data.types import Kind
from bayesmodels.errors import InputError
from bayesmodels.model.clocks import COUNT_THEM
from bayesmodels.records import frozen

MAX_LEVELS = 200_000


class As(IntEnum):
    NUMBER = 0
    LEVEL = 1
    """The position of a label among those of its index."""
    ENTRY = 2
    """The position in a list of coefficients or cutpoints, which has the list's name and is no column of the data."""
    ROW = 3
    """The position of the row itself."""
    GAP = 4
    """For a column whose blank cells are estimated: the row that stands for the cell's gap, or -1 if it has none."""
    KNOWN = 5
    """And the cell's value, with 0 in a gap."""
    LOWER_END = 6
    """Of an interval: the number, or minus infinity where the cell is blank."""
    UPPER_END = 7


class Use(NamedTuple):
    column: str
    way: As = As.NUMBER


@frozen(eq=False)
class Gaps:
    """The blank cells of a column that are estimated."""

    use: Use
    """How the column's own statement reads it."""
    indices: tuple[str, ...]
    """Those within which it has one value; none if that is every row."""
    cells: np.ndarray
    """Numbers each row's cell, or is -1. The rows of a site share one, if the column belongs to sites."""
    rows: np.ndarray
    """One for each gap, in order."""

    def spread(self, rows: np.ndarray, values: np.ndarray, otherwise: float) -> np.ndarray:
        """At every row, the value of the one among `rows` that shares its cell."""
        positions = pd.Index(self.cells[rows]).get_indexer(self.cells)
        return np.append(values, otherwise)[positions]

    def known(self, values: np.ndarray) -> np.ndarray:
        filled = np.flatnonzero(~np.isnan(values) & (self.cells >= 0))
        filled = filled[np.unique(self.cells[filled], return_index=True)[1]]
        return self.spread(np.r_[filled, self.rows], np.r_[values[filled], np.zeros(len(self.rows))], np.nan)


@frozen(eq=False)
class Columns:
    dataset: Dataset
    shared: Mapping[str, list[str]] = field(default_factory=dict)
    """The config's `indices`: each has the labels of several columns."""
    clocks: frozenset[str] = frozenset()
    fitted: "Columns | None" = None
    """For new data: the columns of the fit, whose levels keep their positions. Unseen ones come after them."""
    gaps: Mapping[str, Gaps] = field(default_factory=dict)
    _values: dict[Use, np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _labels: dict[str, list[str]] = field(default_factory=dict, init=False, repr=False)
    _groups: dict[tuple[str, ...], np.ndarray] = field(default_factory=dict, init=False, repr=False)
    _constant: dict[tuple[Use, tuple[str, ...]], bool] = field(default_factory=dict, init=False, repr=False)

    @property
    def size(self) -> int:
        return self.dataset.size

    def alike(self, table: Table, is_reopening: bool = False) -> "Columns":
        return Columns(self.dataset.alike(table, is_reopening), self.shared, self.clocks, fitted=self)

    def index_of(self, column: str) -> str:
        """The index whose levels the column holds: its own, unless `indices` shares them out."""
        return next((index for index, columns in self.shared.items() if column in columns), column)

    def labels(self, name: str) -> list[str]:
        if (index := self.index_of(name)) not in self._labels:
            self._labels[index] = self._find_labels(index)
        return self._labels[index]

    def _fit_of(self, name: str) -> "Columns | None":
        """The fitted columns, if these are new data and the fit has this column or index too."""
        return self.fitted if self.fitted and (name in self.fitted.dataset or name in self.shared) else None

    def _find_labels(self, index: str) -> list[str]:
        if fitted := self._fit_of(index):
            if index in self.dataset and self.counts_steps(index):  # a step's position is its distance from the first
                known, numbers = fitted.labels(index), self.dataset[index].numbers
                return self._steps(index, int(known[0]), int(np.nanmax(numbers, initial=int(known[-1]))))
            own = [name for name in self.shared.get(index, [index]) if name in self.dataset]
            pairs = (zip(self.dataset[name].labels.names, self._fitted_positions(name, fitted)) for name in own)
            unseen = (label for pair in pairs for label, position in pair if position < 0)
            return [*fitted.labels(index), *dict.fromkeys(unseen)]
        if index in self.shared:
            return self._union([self.dataset[name].labels.names for name in self.shared[index]])
        column = self.dataset[index]
        if index not in self.clocks or column.type.levels:
            return column.labels.names
        numbers = column.numbers if column.kind in (Kind.NUMBER, Kind.CONDITION) else np.full(self.size, 0.5)
        if len(uneven := np.flatnonzero(np.mod(numbers, 1) > 0)):
            raise column.error("is lagged, so it must hold whole numbers", uneven, COUNT_THEM)
        return self._steps(index, int(np.nanmin(numbers)), int(np.nanmax(numbers)))

    def _steps(self, clock: str, first: int, last: int) -> list[str]:
        if last - first >= MAX_LEVELS:
            column = self.dataset[clock]
            what = f"runs from {first} to {last}, and a clock takes at most {MAX_LEVELS:,} steps"
            raise column.error(what, np.flatnonzero(column.numbers == last), "Count in longer steps.")
        return [str(step) for step in range(first, last + 1)]

    @staticmethod
    def _union(label_lists: list[list[str]]) -> list[str]:
        if all(labels == label_lists[0] for labels in label_lists):
            return label_lists[0]
        labels = {label for labels in label_lists for label in labels}
        if all(label.isdecimal() for label in labels):
            return sorted(labels, key=lambda label: (int(label), label))
        return sorted(labels, key=lambda label: (label.casefold(), label))

    def counts_steps(self, name: str) -> bool:
        """Whether it is a clock whose labels are whole numbers, and so go on past the data."""
        return name in self.clocks and not (self.fitted or self).dataset[name].type.levels

    def label_numbers(self, name: str) -> np.ndarray | None:
        """What each label comes to in arithmetic, or None for words."""
        if self.counts_steps(name):
            return np.array(self.labels(name), dtype=float)
        if self.index_of(name) in self.shared:
            return None
        numbers = (self._fit_of(name) or self).dataset[name].label_numbers
        if numbers is None:
            return None
        return np.append(numbers, np.full(len(self.labels(name)) - len(numbers), np.nan))

    def find_label(self, name: str, text: str) -> int | None:
        """The position of a label as a user typed it."""
        labels, index = self.labels(name), self.index_of(name)
        if fitted := self._fit_of(name):
            return labels.index(text) if text in labels else fitted.find_label(name, text)
        if self.counts_steps(name):
            step = _whole_number(text)
            return step - int(labels[0]) if step is not None and int(labels[0]) <= step <= int(labels[-1]) else None
        if index not in self.shared:
            return self.dataset[name].find_label(text)
        for column in (self.dataset[own] for own in self.shared[index]):
            if (position := column.find_label(text)) is not None:
                return labels.index(column.labels.names[position])
        return None

    def has(self, use: Use) -> bool:
        return use.way is As.ROW or (use.way is not As.ENTRY and use.column in self.dataset)

    def values(self, use: Use) -> np.ndarray:
        """At each row; NaN where it is missing."""
        if use not in self._values:
            self._values[use] = self._read(use)
        return self._values[use]

    def _read(self, use: Use) -> np.ndarray:
        if use.way is As.ROW:
            return np.arange(self.size, dtype=float)
        if use.way in (As.GAP, As.KNOWN):
            return self._with_gaps(use)
        name, column = use.column, self.dataset[use.column]
        if use.way is As.NUMBER:
            return column.numbers
        if use.way in (As.LOWER_END, As.UPPER_END):
            numbers = self.values(Use(name))
            return np.where(np.isnan(numbers), -np.inf if use.way is As.LOWER_END else np.inf, numbers)
        if self.counts_steps(name):
            first = int(self.labels(name)[0])  # before its numbers, so that words are refused as a clock
            if len(between := np.flatnonzero(np.mod(column.numbers, 1) > 0)):  # in new data
                raise column.error("is lagged, so it must hold whole numbers", between, "Give each row one step.")
            return column.numbers - first
        return np.append(self._label_positions(name), np.nan)[column.labels.codes]

    def _with_gaps(self, use: Use) -> np.ndarray:
        gaps = (self.fitted or self).gaps[use.column]
        values = self.values(gaps.use)
        if self.fitted:  # the blank cells of new data have no estimates
            return np.where(np.isnan(values), np.nan, -1.0) if use.way is As.GAP else values
        return gaps.spread(gaps.rows, gaps.rows, -1.0) if use.way is As.GAP else gaps.known(values)

    def _label_positions(self, name: str) -> np.ndarray:
        column, known = self.dataset[name], self.labels(name)
        own = column.labels.names
        if own is known:
            return np.arange(len(own))
        position_of = {label: position for position, label in enumerate(known)}
        positions = np.array([position_of.get(label, -1) for label in own], dtype=int)
        if fitted := self._fit_of(name):
            return np.where(positions < 0, self._fitted_positions(name, fitted), positions)
        return positions

    def _fitted_positions(self, name: str, fitted: "Columns") -> np.ndarray:
        column = self.dataset[name]
        if name in fitted.dataset and fitted.labels(name) is fitted.dataset[name].labels.names:
            return column.positions_in(fitted.dataset[name])
        found = (fitted.find_label(name, label) for label in column.labels.names)
        return np.array([-1 if position is None else position for position in found], dtype=int)

    def groups(self, indices: tuple[str, ...]) -> np.ndarray:
        """Numbers each row's combination of levels, with -1 where one is missing."""
        if indices not in self._groups:
            codes = [self.values(Use(index, As.LEVEL)) for index in indices]
            self._groups[indices] = combination_codes(codes, [len(self.labels(i)) for i in indices], self.size)
        return self._groups[indices]

    def is_constant_within(self, use: Use, indices: tuple[str, ...]) -> bool:
        """Whether `indices` settle the column's value. Missing cells are passed over."""
        if use.way in (As.NUMBER, As.LEVEL) and use.column in indices:
            return True
        if not self.has(use):
            return False
        if (use, indices) not in self._constant:
            self._constant[use, indices] = not len(self.varying_rows(use, indices))
        return self._constant[use, indices]

    def varying_rows(self, use: Use, indices: tuple[str, ...]) -> np.ndarray:
        values, in_data = self.values(use), tuple(index for index in indices if index in self.dataset)
        return departures(values, np.where(np.isnan(values), -1, self.groups(in_data)))

    def error(self, column: str, what: str, rows: np.ndarray, fix: str = "") -> InputError:
        return self.dataset[column].error(what, rows, fix)


def combination_codes(codes: list[np.ndarray], counts: list[int], size: int) -> np.ndarray:
    """One number for each combination of levels, in their order; -1 if a level is missing or out of range."""
    combined, is_valid = np.zeros(size, dtype=np.int64), np.ones(size, dtype=bool)
    for code, count in zip(codes, counts):
        is_valid &= (code >= 0) & (code < count)
        combined = combined * count + np.where(is_valid, code, 0).astype(np.int64)
    return np.where(is_valid, combined, -1)


def _whole_number(text: str) -> int | None:
    try:
        return int(text.removesuffix(".0"))
    except ValueError:
        return None
