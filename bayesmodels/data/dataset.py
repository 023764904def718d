"""The joined tables, whose columns are typed when they are first read. All that derives from it keeps those types."""

import hashlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesmodels.config.schema import ColumnSettings
from bayesmodels.data.cells import Cells
from bayesmodels.data.column import Column
from bayesmodels.data.decide import adapt, decide, settled
from bayesmodels.data.format1 import OldReading
from bayesmodels.data.join import Part, homes_of, join
from bayesmodels.data.reading import Reading
from bayesmodels.data.tables import Table
from bayesmodels.data.types import DATED, ColumnType, Kind
from bayesmodels.data.wide import SHEET_ROW
from bayesmodels.errors import InputError, Where

ROW = "row"

type Scalings = Mapping[str, tuple[float, float]]
"""For `center(x)` or `standardize(x)`, as it is written: the centre and the scale."""


class Dataset:
    is_planned = False
    is_reopening = False
    """Of a saved fit's table, while its config is resolved. What that reads was accepted once, unlike the rest."""
    stand_ins: frozenset[str] = frozenset()
    """The outcomes of a planned survey that have no values of their own."""
    scalings: Scalings = MappingProxyType({})
    """Those that are taken over from other data."""

    def __init__(
        self,
        tables: list[Table],
        settings: dict[str, ColumnSettings],
        types: Mapping[str, ColumnType] | None = None,
        strict: bool = True,
        indexes: Collection[str] = (),
    ) -> None:
        """Columns in `types` are neither decided nor doubted again.

        `strict=False` reads a fit that 0.2.0 saved. That release read the model's `indexes` in a way of their own.
        """
        self.tables, self.settings, self.strict, self._indexes = tables, settings, strict, indexes
        self._given = dict(types or {})
        self._readings: dict[tuple[Table, str], Reading] = {}
        self._columns: dict[str, Column] = {}
        self._check()

    def _check(self) -> None:
        self._parts  # noqa: B018  (joining finds the mistakes)

    @cached_property
    def _parts(self) -> list[Part]:
        for table in self.tables:
            if table.cells.empty:
                fix = "Add the data, or leave the file out."
                raise InputError("there are no rows under the header.", fix, Where(table.name))
        is_fresh = self.strict and not self._given
        return join(self.tables, self._key_reading, doubting=is_fresh) if self.tables else []

    @cached_property
    def _homes(self) -> dict[str, Part]:
        if self.strict:
            homes = homes_of(self._parts, self._key_reading)
        else:  # 0.2.0 read a key only in the last table that has it
            homes = {name: part for part in self._parts for name in part.table.cells}
        if self.tables and ROW not in homes and SHEET_ROW not in homes:
            finest = self._parts[0]
            numbers = pd.DataFrame({ROW: np.arange(1.0, len(finest.table.cells) + 1)}, index=finest.table.cells.index)
            homes[ROW] = replace(finest, table=replace(finest.table, cells=numbers))
        return homes

    @cached_property
    def _keys(self) -> set[str]:
        names = pd.Index([name for table in self.tables for name in table.cells])
        return set(names[names.duplicated()])

    @property
    def size(self) -> int:
        return len(self._parts[0].positions) if self.tables else 0

    @property
    def given_size(self) -> int:
        """The rows that come from the tables. Any that `augment` adds follow them."""
        return self.size

    @cached_property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for part in self._parts for name in part.table.cells if name != SHEET_ROW))

    def __contains__(self, name: str) -> bool:
        return name in self._homes

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = self._column(name)
        return self._columns[name]

    def peek(self, name: str) -> Column:
        """A column that is not thereby counted among those that the analysis reads, saves and has notes on."""
        return self._column(name)

    def in_all_levels(self, name: str) -> Column:
        """A column as it was before `by` split the rows."""
        return self.peek(name)

    def _column(self, name: str) -> Column:
        part = self._homes[name]
        return Column(self._reading(part.table, name), part.positions, part.key)

    def _reading(self, table: Table, name: str) -> Reading:
        if (table, name) not in self._readings:
            self._readings[table, name] = self._read(Cells(table, name, keeps_invisible=not self.strict))
        return self._readings[table, name]

    def _read(self, cells: Cells) -> Reading:
        name, settings = cells.name, self.settings.get(cells.name, ColumnSettings())
        if name in self._given:
            return Reading(cells, self._given[name])
        if not self.strict:
            return OldReading(cells, settings, is_index=name in self._indexes or name in self._keys)
        return Reading(cells, decide(cells, settings), doubting=True)

    def _key_reading(self, table: Table, name: str) -> Reading:
        """A key stands in several files, each of which may write it in its own way."""
        if name not in self._given:
            return self._reading(table, name)
        cells = Cells(table, name)
        if name in table.key_formats:
            return Reading(cells, replace(self._given[name], formats=table.key_formats[name]))
        return Reading(cells, adapt(cells, self._given[name]))

    def in_every_style(self, name: str) -> ColumnType:
        """A column's type. If joined files write their dates in two styles, neither settles those of new data."""
        if (type := self._column(name).type).kind not in DATED or name not in self._keys:
            return type
        readings = (self._key_reading(table, name) for table in self.tables if name in table.cells)
        return replace(type, formats=tuple(dict.fromkeys(form for own in readings for form in own.type.formats)))

    @property
    def types(self) -> dict[str, ColumnType]:
        """Of the columns read so far, and of the keys that join the tables."""
        return {name: self._column(name).type for name in sorted({*self._columns, *self._keys})}

    def columns_read(self) -> set[str]:
        return set(self._columns)

    def notes(self) -> list[str]:
        return [column.note for column in self._columns.values() if column.note]

    def key_of(self, columns: Iterable[str]) -> tuple[str, ...]:
        """The key of the coarsest table whose rows fix all of `columns`; none if that is the finest table."""
        parts = [self._homes[name] for name in columns if name in self._homes]
        for candidate in sorted((part for part in parts if part.key), key=lambda part: len(part.table.cells)):
            if all(is_constant_within(part.positions, candidate.positions) for part in parts):
                return candidate.key
        return ()

    def codes(self, key: tuple[str, ...]) -> np.ndarray:
        """Numbers the combinations of the labels of `key` in their order, with -1 where one is missing."""
        codes = np.zeros(self.size, dtype=np.int64)
        for position, name in enumerate(key):
            labels = self[name].labels
            if position > 1:
                codes = np.where(codes < 0, -1, np.unique(codes, return_inverse=True)[1])
            codes = np.where((codes < 0) | (labels.codes < 0), -1, codes * len(labels.names) + labels.codes)
        return codes

    def restricted_to(self, names: Iterable[str]) -> list[Table]:
        """The tables with only these columns and their join keys: what a saved fit may keep of the user's data."""
        kept = {*names, *self._keys}
        return [replace(t, cells=t.cells[[name for name in t.cells if name in kept]]) for t in self.tables]

    def split(self, name: str) -> dict[str, "Dataset"]:
        """The rows of each level of a column. Visits follow their sites; a table of sites is shared by all levels."""
        column = self[name]
        portions = [self._portions(table, column) for table in self.tables]
        return {label: _Level(self, list(own)) for label, *own in zip(column.labels.names, *portions)}

    def _portions(self, table: Table, column: Column) -> list["_Portion"]:
        labels = column.labels
        if column.name not in self._fixed_by(table) and table is not self._parts[0].table:
            return [_Portion(table, table, np.arange(len(table.cells)))] * len(labels.names)
        positions = next(part.positions for part in self._parts if part.table is table)
        joined = np.flatnonzero(positions >= 0)
        if len(blank := joined[labels.codes[joined] < 0]):
            raise column.error("is missing", blank, "`by` needs it in every row.")
        codes = np.empty(len(table.cells), dtype=int)
        codes[positions[joined]] = labels.codes[joined]
        order = np.argsort(codes, kind="stable")
        cells, bounds = table.cells.take(order), np.searchsorted(codes[order], range(len(labels.names) + 1))
        keys = {name: self._key_reading(table, name).type for name in self._keys if name in table.cells}
        some = replace(table, key_formats={name: type.formats for name, type in keys.items() if type.kind in DATED})
        return [_Portion(table, replace(some, cells=cells.iloc[a:b]), order[a:b]) for a, b in pairwise(bounds)]

    def _fixed_by(self, table: Table) -> set[str]:
        """Its columns, and those of the coarser tables that its keys lead to."""
        names = set(table.cells)
        for part in self._parts[1:]:
            if names >= set(part.key):
                names |= set(part.table.cells)
        return names

    def alike(self, table: Table, is_reopening: bool = False) -> "Dataset":
        """New data, whose columns are of the kinds that they have here."""
        return _NewData(self, table, is_reopening)

    def with_outcomes(self, tables: list[Table], outcomes: Mapping[str, Sequence[str]]) -> "Dataset":
        """The same tables with simulated `outcomes`: numbers, or the levels given. Other columns keep their types."""
        types = {}
        for name, levels in outcomes.items():
            cells = Cells(next(table for table in tables if name in table.cells), name)
            type = decide(cells, ColumnSettings(list(levels)))
            was_number = type.kind is Kind.CONDITION and self[name].kind is Kind.NUMBER
            types[name] = replace(type, kind=Kind.NUMBER) if was_number else type
        return _Simulated(self, tables, types)


class _Simulated(Dataset):
    """It shares the join and the other columns with its design, which are so read once for many data sets."""

    def __init__(self, design: Dataset, tables: list[Table], outcomes: Mapping[str, ColumnType]) -> None:
        in_place_of = dict(zip(design.tables, tables))
        self._parts = [replace(part, table=in_place_of[part.table]) for part in design._parts]
        self._design, self.scalings = design, design.scalings
        super().__init__(tables, design.settings, outcomes, design.strict)

    def _column(self, name: str) -> Column:
        return super()._column(name) if name in self._given else self._design[name]


class _Portion(NamedTuple):
    whole: Table
    table: Table
    rows: np.ndarray
    """Where the rows of `table` stand in `whole`."""


class _Level(Dataset):
    """Some rows of each table. Its columns are views of the whole ones, which are parsed once."""

    def __init__(self, whole: Dataset, portions: list[_Portion]) -> None:
        self._whole, self._of_whole = whole, {portion.table: portion for portion in portions}
        tables = list(self._of_whole)
        super().__init__(tables, whole.settings, {name: whole._column(name).type for name in whole._keys})

    def _check(self) -> None:
        """Left until the level is used, since one level's mistake must not stop the others."""

    def in_all_levels(self, name: str) -> Column:
        return self._whole.peek(name)

    def _column(self, name: str) -> Column:
        part = self._homes[name]
        if not (portion := self._of_whole.get(part.table)):  # the level numbers its own rows
            return super()._column(name)
        positions = np.append(portion.rows, -1)[part.positions]
        return Column(self._whole._reading(portion.whole, name), positions, part.key)


class _NewData(Dataset):
    def __init__(self, fitted: Dataset, table: Table, is_reopening: bool) -> None:
        self._fitted, self.is_reopening = fitted, is_reopening
        super().__init__([table], fitted.settings, strict=fitted.strict)

    def _read(self, cells: Cells) -> Reading:
        reading = self._read_as_new(cells)
        return Reading(cells, settled(cells, reading.type)) if self.is_reopening else reading

    def _read_as_new(self, cells: Cells) -> Reading:
        if cells.name not in self._fitted:
            return super()._read(cells)
        fitted = self._fitted._column(cells.name).reading
        # An earlier release may have fitted labels that would now be doubted.
        doubting = fitted.doubting or not _are_among(cells, fitted.cells)
        return Reading(cells, adapt(cells, self._fitted.in_every_style(cells.name)), doubting, fitted)


def _are_among(cells: Cells, others: Cells) -> bool:
    return cells.is_text and others.is_text and bool(cells.texts.isin(others.texts).all())


def digest(table: pd.DataFrame) -> str:
    """A hash of the cells, which is the same whatever the file's name or encoding."""
    hashed = hashlib.sha256()
    for name, cells in table.items():
        content = cells.to_numpy().tobytes() if cells.dtype.kind == "f" else "\0".join(cells.tolist()).encode()
        hashed.update(f"{name}\0".encode() + content + b"\1")
    return hashed.hexdigest()


def is_constant_within(values: np.ndarray, groups: np.ndarray) -> bool:
    return not len(departures(values, groups))


def departures(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows whose value differs from the first in their group. Rows in no group (-1) are passed over."""
    rows = np.flatnonzero(groups >= 0)
    _, first, inverse = np.unique(groups[rows], return_index=True, return_inverse=True)
    return rows[values[rows] != values[rows[first]][inverse]]
