"""Plates: what a quantity has one value for. Each owns its members, their labels and their order."""

from dataclasses import field
from functools import cached_property
from typing import Any

import numpy as np

from bayesmodels.data.augmented import Augmented
from bayesmodels.errors import InputError, Where, listing
from bayesmodels.model.columns import As, Columns, Use, combination_codes
from bayesmodels.model.plate_keys import PlateKey, levels_of
from bayesmodels.records import frozen


@frozen(eq=False)
class Plate:
    key: PlateKey
    computed: dict[Any, Any] = field(default_factory=dict, init=False, repr=False)
    """What has been worked out here from the data alone."""

    @property
    def size(self) -> int:
        raise NotImplementedError

    @property
    def labels(self) -> list[str]:
        raise NotImplementedError

    @property
    def label_columns(self) -> dict[str, list[str]]:
        """For each of its indices, each member's label."""
        return {}

    @property
    def is_given(self) -> np.ndarray:
        """At each member: false for a row or a level that `augment` added."""
        return np.ones(self.size, bool)

    def values(self, use: Use) -> np.ndarray:
        """A column at each member; NaN where it is not known."""
        raise NotImplementedError

    def locate(self, subscripts: list[np.ndarray]) -> np.ndarray:
        """The positions of the members with these subscripts, or -1 where there is none."""
        raise NotImplementedError

    def error(self, column: str, what: str, members: np.ndarray, fix: str = "") -> InputError:
        """About a column at some of the members."""
        return InputError(f"column `{column}` {what}.", fix)

    def part(self, members: np.ndarray | slice) -> "Plate":
        return Part(self.key, self, np.arange(self.size)[members])

    def distinct(self, uses: frozenset[Use]) -> tuple["Plate", np.ndarray | None]:
        """One member for each combination of these columns' values, and each member's own. None if all differ."""
        if (key := ("distinct", uses)) not in self.computed:
            table = np.column_stack([np.zeros(self.size), *map(self.values, sorted(uses))])
            _, first, codes = np.unique(table, axis=0, return_index=True, return_inverse=True)
            self.computed[key] = (self.part(first), codes) if len(first) < self.size else None
        return self.computed[key] or (self, None)

    @property
    def shape(self) -> tuple[int, ...]:
        return () if self.key.is_single else (self.size,)

    def names(self, name: str) -> list[str]:
        """What tables call each member of a quantity on this plate."""
        return [name] if self.key.is_single else [f"{name}[{label}]" for label in self.labels]


@frozen(eq=False)
class Part(Plate):
    """Some members of a plate, in any order and perhaps repeated."""

    whole: Plate
    members: np.ndarray

    @property
    def size(self) -> int:
        return len(self.members)

    @property
    def labels(self) -> list[str]:
        labels = self.whole.labels
        return [labels[member] for member in self.members]

    @property
    def label_columns(self) -> dict[str, list[str]]:
        return {index: [labels[m] for m in self.members] for index, labels in self.whole.label_columns.items()}

    def values(self, use: Use) -> np.ndarray:
        return self.whole.values(use)[self.members]

    def error(self, column: str, what: str, members: np.ndarray, fix: str = "") -> InputError:
        return self.whole.error(column, what, self.members[members], fix)


@frozen(eq=False)
class Rows(Plate):
    columns: Columns
    rows: np.ndarray
    """Positions in the joined table."""

    @property
    def size(self) -> int:
        return len(self.rows)

    @property
    def labels(self) -> list[str]:
        return [str(row + 1) for row in self.rows]

    @property
    def is_given(self) -> np.ndarray:
        data = self.columns.dataset
        return (self.rows < data.given_size) | (data.given_size == data.size)

    def values(self, use: Use) -> np.ndarray:
        values = self.columns.values(use)
        return values if self._is_every_row else values[self.rows]

    @cached_property
    def _is_every_row(self) -> bool:
        return self.size == self.columns.size and np.array_equal(self.rows, np.arange(self.size))

    def locate(self, subscripts: list[np.ndarray]) -> np.ndarray:
        return _positions_in(self.rows, subscripts[0])

    def error(self, column: str, what: str, members: np.ndarray, fix: str = "") -> InputError:
        return self.columns.error(column, what, self.rows[members], fix)

    def part(self, members: np.ndarray | slice) -> Plate:
        return self.at(self.rows[members])

    def at(self, rows: np.ndarray) -> "Rows":
        return Rows(self.key, self.columns, rows)


@frozen(eq=False)
class GapRows(Rows):
    """The blank cells of one column, each on one of its rows."""

    @property
    def labels(self) -> list[str]:
        if not (indices := self.columns.gaps[self.key.owner].indices):
            return super().labels
        return Levels(levels_of(*indices), self.columns, self.columns.groups(indices)[self.rows]).labels

    def locate(self, subscripts: list[np.ndarray]) -> np.ndarray:
        """A known cell leads to the first gap, whose value it does not use. So every row belongs to one gap."""
        return np.maximum(super().locate(subscripts), 0)


@frozen(eq=False)
class Entries(Plate):
    """The one member of a single number, or those of a list. A column has the one value that it has in all `used`."""

    entries: list[str]
    used: Rows

    @property
    def size(self) -> int:
        return len(self.entries)

    @property
    def labels(self) -> list[str]:
        return self.entries

    def values(self, use: Use) -> np.ndarray:
        if use.way is As.ENTRY:
            return np.arange(self.size, dtype=float)
        values = self.used.values(use)
        return np.full(self.size, values[np.argmax(~np.isnan(values))])

    def locate(self, subscripts: list[np.ndarray]) -> np.ndarray:
        return np.atleast_1d(subscripts[0] if subscripts else 0).astype(np.int64)


@frozen(eq=False)
class Levels(Plate):
    """Combinations of the levels of some indices. With a clock among them, some may have no row."""

    columns: Columns
    combinations: np.ndarray
    """As `combination_codes` numbers them, in order."""

    @property
    def size(self) -> int:
        return len(self.combinations)

    @cached_property
    def _counts(self) -> list[int]:
        return [len(self.columns.labels(index)) for index in self.key.indices]

    @cached_property
    def codes(self) -> dict[str, np.ndarray]:
        """For each index, each member's level."""
        return dict(zip(self.key.indices, np.unravel_index(self.combinations, self._counts)))

    @cached_property
    def label_columns(self) -> dict[str, list[str]]:
        labels = {index: self.columns.labels(index) for index in self.codes}
        return {index: [labels[index][code] for code in codes.tolist()] for index, codes in self.codes.items()}

    @cached_property
    def labels(self) -> list[str]:
        return [",".join(labels) for labels in zip(*self.label_columns.values())]

    @cached_property
    def member_of_row(self) -> np.ndarray:
        if not all(index in self.columns.dataset for index in self.key.indices):
            return np.full(self.columns.size, -1)
        return _positions_in(self.combinations, self.columns.groups(self.key.indices))

    @property
    def is_given(self) -> np.ndarray:
        data = self.columns.dataset
        if not isinstance(data, Augmented) or data.index not in self.codes:
            return super().is_given
        return self.codes[data.index] < len(self.columns.labels(data.index)) - data.count

    def locate(self, subscripts: list[np.ndarray]) -> np.ndarray:
        codes = list(np.broadcast_arrays(*map(np.atleast_1d, subscripts)))
        return _positions_in(self.combinations, combination_codes(codes, self._counts, len(codes[0])))

    def values(self, use: Use) -> np.ndarray:
        if use not in self.computed:
            self.computed[use] = self._read(use)
        return self.computed[use]

    def _read(self, use: Use) -> np.ndarray:
        if use.column in self.codes:
            if use.way is As.LEVEL:
                return self.codes[use.column].astype(float)
            numbers = self.columns.label_numbers(use.column)
            if numbers is not None and not np.isnan(numbers).any():  # a table's unseen levels have theirs in its rows
                return numbers[self.codes[use.column]]
        values = _by_group(self.columns.values(use), self.member_of_row, self.size)
        if not np.any(is_open := np.isnan(values)):
            return values
        for indices in self._coarser_indices(use, ~is_open):
            values = np.where(np.isnan(values), self._from_coarser(use, indices), values)
            if self.columns.is_constant_within(use, ()):  # its blanks may be what differs, as in a column of 1s
                values[is_open & np.isin(np.arange(self.size), self.member_of_row)] = np.nan
        return values

    def _coarser_indices(self, use: Use, is_known: np.ndarray) -> list[tuple[str, ...]]:
        """Where a member that lacks a column may find it: in its group, in its step, or in any other one index."""
        columns = self.columns
        indices = tuple(index for index in self.key.indices if index in columns.dataset)
        group = tuple(index for index in indices if index not in columns.clocks)
        if group == self.key.indices:
            return []
        constant = [own for own in (group, *zip(indices)) if columns.is_constant_within(use, own)]
        # Any column is constant within steps that have one group each. Members that agree show it, as does its file.
        file_key = set(columns.dataset.key_of([use.column]))
        shown = [
            own
            for own in constant
            if (file_key and file_key <= set(own)) or len(np.unique(self._codes_of(own)[is_known])) < is_known.sum()
        ]
        return shown or [own for own in constant if own == group]

    def _codes_of(self, indices: tuple[str, ...]) -> np.ndarray:
        counts = [len(self.columns.labels(index)) for index in indices]
        return combination_codes([self.codes[index] for index in indices], counts, self.size)

    def _from_coarser(self, use: Use, indices: tuple[str, ...]) -> np.ndarray:
        of_rows = self.columns.groups(indices)
        groups = np.unique(of_rows[of_rows >= 0])
        values = _by_group(self.columns.values(use), _positions_in(groups, of_rows), len(groups))
        return np.append(values, np.nan)[_positions_in(groups, self._codes_of(indices))]

    def error(self, column: str, what: str, members: np.ndarray, fix: str = "") -> InputError:
        if len(rows := np.flatnonzero(np.isin(self.member_of_row, members))):
            return self.columns.error(column, what, rows, fix)
        shown = listing((self.labels[member] for member in np.unique(members)), 4)
        what = f"column `{column}` {what}, at {self.key} {shown}, for which the data have no row."
        return InputError(what, "Add a row with its value there, and leave the outcome blank.", self._file(column))

    def _file(self, column: str) -> Where | None:
        return self.columns.error(column, "", np.zeros(1, int)).problems[0].where


@frozen(eq=False)
class FunctionEntries(Part):
    """A spline's weights, or a GP's locations. Each has the columns of its group."""

    @property
    def labels(self) -> list[str]:
        return [str(entry + 1) for entry in range(self.size)]

    @property
    def label_columns(self) -> dict[str, list[str]]:
        return {}

    def values(self, use: Use) -> np.ndarray:
        return np.arange(self.size, dtype=float) if use == Use(self.key.owner, As.ENTRY) else super().values(use)

    def locate(self, subscripts: list[np.ndarray]) -> np.ndarray:
        return np.atleast_1d(subscripts[0]).astype(np.int64)


def _positions_in(known: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For sorted `known`: where each of `wanted` stands in it, or -1."""
    if not len(known):
        return np.full(np.shape(wanted), -1)
    positions = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[positions] == wanted, positions, -1)


def _by_group(values: np.ndarray, groups: np.ndarray, size: int) -> np.ndarray:
    """For a column that is constant within groups, each group's value."""
    rows = np.flatnonzero((groups >= 0) & ~np.isnan(values))
    result = np.full(size, np.nan)
    result[groups[rows]] = values[rows]
    return result
