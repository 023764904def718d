"""All the plates of one data set, each made from its key when it is first named."""

import math
from collections.abc import Mapping
from dataclasses import field, replace
from itertools import product
from typing import Any

import numpy as np

from bayesmodels.errors import InputError, Where, listing
from bayesmodels.model.columns import MAX_LEVELS, Columns, combination_codes
from bayesmodels.model.plate_keys import ROWS_USED, Of, PlateKey, levels_of
from bayesmodels.model.plates import Entries, FunctionEntries, GapRows, Levels, Plate, Rows
from bayesmodels.records import frozen

MAX_STEPS = 2_000_000
"""Groups times steps, on a plate that has a clock."""


@frozen(eq=False)
class Layout:
    """What a process takes from the data: a Basis, Locations, a Graph or a Kinship."""

    groups: PlateKey
    structure: Any


@frozen(eq=False)
class Plates:
    columns: Columns
    usable: np.ndarray
    """For each row, whether its levels belong to the model. They do not if it lacks a column that their priors need."""
    rows: Mapping[PlateKey, np.ndarray]
    entries: Mapping[str, list[str]]
    tables: Mapping[str, Columns] = field(default_factory=dict)
    chains: Mapping[PlateKey, np.ndarray] = field(default_factory=dict)
    """For a chain that begins late in some groups: the members that it has, of those with every step."""
    layouts: Mapping[str, Layout] = field(default_factory=dict)
    rule: int | None = None
    """The number of the one rule for all integrals of unknowns, while a density is being fitted."""
    _made: dict[PlateKey, Plate] = field(default_factory=dict, init=False, repr=False)

    def __getitem__(self, key: PlateKey) -> Plate:
        if key not in self._made:
            self._made[key] = self._make(key)
        return self._made[key]

    @property
    def used(self) -> Rows:
        return self.rows_plate(ROWS_USED)

    def rows_plate(self, key: PlateKey) -> Rows:
        plate = self[key]
        assert isinstance(plate, Rows)
        return plate

    def levels_plate(self, key: PlateKey) -> Levels:
        plate = self[key]
        assert isinstance(plate, Levels)
        return plate

    def columns_of(self, key: PlateKey) -> Columns:
        return self.tables[key.owner] if key.kind is Of.TABLE else self.columns

    def with_table(self, name: str, columns: Columns) -> "Plates":
        return self.changed(tables={**self.tables, name: columns})

    def changed(self, **changes: Any) -> "Plates":
        """With other rows or tables, and the same levels."""
        plates = replace(self, **changes)
        for key, plate in self._made.items():
            if key.kind is Of.LEVELS and key.indices and not key.begins_late:
                plates._made[key] = replace(plate)
        return plates

    def _make(self, key: PlateKey) -> Plate:
        if key.kind is Of.GAPS:
            return GapRows(key, self.columns, self.columns.gaps[key.owner].rows)
        if key.kind is Of.ROWS:
            return Rows(key, self.columns, self.rows[key])
        if key.kind is Of.TABLE:
            table = self.tables[key.owner]
            if not key.indices:
                return Rows(key, table, np.arange(table.size))
            groups = table.groups(key.indices)
            return Levels(key, table, np.unique(groups[groups >= 0]))
        if key.kind is Of.ENTRIES and (layout := self.layouts.get(key.owner)):
            return FunctionEntries(key, self[layout.groups], layout.structure.groups)
        if not key.indices:
            return Entries(key, self.entries[key.owner] if key.owner else [""], self.used)
        if key.begins_late:
            every_step = self.levels_plate(levels_of(*key.indices))
            return Levels(key, self.columns, every_step.combinations[self.chains.get(key, slice(None))])
        return Levels(key, self.columns, self._combinations(key.indices))

    def _combinations(self, indices: tuple[str, ...]) -> np.ndarray:
        """Those that the data have, each with every step of any clock."""
        columns, counts = self.columns, [len(self.columns.labels(index)) for index in indices]
        group = [index for index in indices if index not in columns.clocks]
        found = self._observed(group) if group else np.zeros((1, 0), np.int64)
        steps = [count for index, count in zip(indices, counts) if index in columns.clocks]
        size, most = len(found) * math.prod(steps), MAX_STEPS if steps else MAX_LEVELS
        if not 0 < size <= most or math.prod(counts) >= 2**63:
            what = f"`{listing(indices)}` has {size:,} levels; an index takes 1 to {most:,}."
            fix = "Index by a coarser column." if size else "Fill in the columns that its prior uses."
            raise InputError(what, fix, Where(columns.dataset.tables[0].name))
        which_group, *step_codes = np.unravel_index(np.arange(size), [len(found), *steps])
        codes = dict(zip(group, found[which_group].T)) | dict(zip([i for i in indices if i not in group], step_codes))
        return np.sort(combination_codes([codes[index] for index in indices], counts, size))

    def _observed(self, indices: list[str]) -> np.ndarray:
        """Combinations by indices. An index of several columns has the levels of each."""
        columns = self.columns
        choices = product(*(columns.shared.get(index, [index]) for index in indices))
        found = np.unique(np.concatenate([columns.groups(names)[self.usable] for names in choices]))
        return np.stack(np.unravel_index(found[found >= 0], [len(columns.labels(i)) for i in indices]), axis=1)
