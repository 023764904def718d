"""Joins tables into one set of rows. A site without visits keeps a row, in which the visit's columns are missing."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels.config.cells import Cells, Labels, find_labels
from bayesmodels.config.schema import ColumnSettings
from bayesmodels.config.sources import SHEET_ROW
from bayesmodels.config.tables import Table
from bayesmodels.errors import InputError, Where, listing, suggest

ROW = "row"


@dataclass
class _Part:
    table: Table
    key: tuple[str, ...]
    """The columns that tell this table's rows apart; none for the table with the finest rows."""
    positions: np.ndarray
    """For each joined row, its row in this table, or -1."""


class Column:
    """A column, over the joined rows."""

    def __init__(self, cells: Cells, part: _Part) -> None:
        self.cells, self.name, self.key, self._positions = cells, cells.name, part.key, part.positions

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.append(self.cells.numbers, np.nan)[self._positions]

    @cached_property
    def labels(self) -> Labels:
        return self._joined(self.cells.labels)

    @cached_property
    def index_labels(self) -> Labels:
        return self._joined(self.cells.index_labels)

    def _joined(self, labels: Labels) -> Labels:
        return Labels(labels.names, np.append(labels.codes, -1)[self._positions])

    def error(self, what: str, rows: np.ndarray, fix: str = "") -> InputError:
        positions = self._positions[rows]
        if not (positions >= 0).any():
            what = f"column `{self.name}` is needed for rows of another file that have no partner in this one."
            return InputError(what, fix, Where(self.cells.table.name))
        return self.cells.error(what, positions[positions >= 0], fix)

    def own_rows(self) -> np.ndarray:
        """For each row of the column's own table, the first joined row that it stands in."""
        positions, rows = np.unique(self._positions, return_index=True)
        return rows[positions >= 0]


class Dataset:
    def __init__(self, tables: list[Table], settings: dict[str, ColumnSettings]) -> None:
        self.tables, self.settings = tables, settings
        for table in tables:
            if table.cells.empty:
                raise InputError(
                    "there are no rows under the header.", "Add the data, or leave the file out.", Where(table.name)
                )
        self._parts = _join(tables) if tables else []
        self.size = len(self._parts[0].positions) if tables else 0
        self._homes = {name: part for part in self._parts for name in part.table.cells.columns}
        self.names = [name for name in self._homes if name != SHEET_ROW]
        if tables and ROW not in self._homes and SHEET_ROW not in self._homes:
            finest = self._parts[0]
            numbers = pd.DataFrame({ROW: np.arange(1.0, len(finest.table.cells) + 1)}, index=finest.table.cells.index)
            self._homes[ROW] = replace(finest, table=replace(finest.table, cells=numbers))
        self._columns: dict[str, Column] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._homes

    def __getitem__(self, name: str) -> Column:
        if name not in self._columns:
            part, levels = self._homes[name], self.settings.get(name, ColumnSettings()).levels
            self._columns[name] = Column(Cells(part.table, name, levels), part)
        return self._columns[name]

    def columns_read(self) -> set[str]:
        return {*self._columns, *self.settings}

    def notes(self) -> list[str]:
        return [column.cells.note for column in self._columns.values() if column.cells.note]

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
            labels = self[name].index_labels
            if position > 1:
                codes = np.where(codes < 0, -1, np.unique(codes, return_inverse=True)[1])
            codes = np.where((codes < 0) | (labels.codes < 0), -1, codes * len(labels.names) + labels.codes)
        return codes

    def restricted_to(self, names: Iterable[str]) -> list[Table]:
        """The tables with only these columns and their join keys: what a saved fit may keep of the user's data."""
        kept = {*names, *(name for part in self._parts for name in part.key)}
        return [replace(t, cells=t.cells[[name for name in t.cells if name in kept]]) for t in self.tables]

    def split(self, name: str) -> dict[str, list[Table]]:
        """For each level of the column, the tables with only that level's rows."""
        labels = self[name].index_labels.names
        groups = [Cells(t, name, labels).index_labels.codes if name in t.cells else None for t in self.tables]
        for table, codes in zip(self.tables, groups):
            if codes is not None and (codes < 0).any():
                raise Cells(table, name, []).error("is blank", np.flatnonzero(codes < 0), "`by` needs it in every row.")
        own = self[name].index_labels.codes

        def subset(table: Table, codes: np.ndarray | None, level: int) -> Table:
            if codes is None:  # a table of visits follows its sites; a table of sites is shared by all levels
                if table is not self._parts[0].table:
                    return table
                codes = own[: len(table.cells)]
            return replace(table, cells=table.cells[codes == level])

        return {label: [subset(*pair, i) for pair in zip(self.tables, groups)] for i, label in enumerate(labels)}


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


def _join(tables: list[Table]) -> list[_Part]:
    finest = max(reversed(tables), key=lambda table: (_repeated_keys(table, tables), -len(table.cells)))
    parts = [_Part(finest, (), np.arange(len(finest.cells)))]
    waiting = sorted((table for table in tables if table is not finest), key=lambda table: -len(table.cells))
    while waiting:
        homes = {name: part for part in parts for name in part.table.cells}
        table = next((table for table in waiting if homes.keys() & set(table.cells)), waiting[0])
        waiting = [other for other in waiting if other is not table]
        if not (key := tuple(name for name in table.cells if name in homes)):
            fix = "Files are joined on the columns that they share, such as `site`. Give it the same name in both."
            raise InputError(f"this file shares no column with {finest.name}.", fix, Where(table.name))
        if set(table.cells) == set(finest.cells):
            fix = "Files are joined side by side, as sites and visits are. To stack rows, put them in one file."
            raise InputError(f"this file has the same columns as {finest.name}.", fix, Where(table.name))
        positions = _partners(table, {name: homes[name] for name in key})
        unvisited = np.setdiff1d(np.arange(len(table.cells)), positions)
        for part in parts:
            part.positions = np.append(part.positions, np.full(len(unvisited), -1))
        parts.append(_Part(table, key, np.append(positions, unvisited)))
    return parts


def _repeated_keys(table: Table, tables: list[Table]) -> int:
    shared = ([name for name in table.cells if name in other.cells] for other in tables if other is not table)
    return sum(int(table.cells.duplicated(key).sum()) for key in shared if key)


def _positions(labels: list[str], known: list[str]) -> list[int]:
    """Each label's position in `known`, or -2. `7` finds `007`, unless `007` is among the labels too."""
    position: dict[str | None, int] = {label: i for i, label in enumerate(known)}
    found, taken = find_labels(labels, known), set(labels)
    return [position.get(match, -2) if match == own or match not in taken else -2 for own, match in zip(labels, found)]


def _partners(table: Table, homes: dict[str, _Part]) -> np.ndarray:
    """For each joined row, the row of `table` with the same key."""
    ours, theirs = [], []
    for name, part in homes.items():
        own, other = Cells(table, name, []).index_labels, Cells(part.table, name, []).index_labels
        translated = np.array([*_positions(other.names, own.names), -3])[other.codes]
        ours.append(own.codes)
        theirs.append(np.append(translated, -1)[part.positions])
    joined_on = f"The files are joined on all the columns that they share: {listing(homes)}."
    joined_on += " Rename any that is no key." * (len(homes) > 1)
    index, name = pd.MultiIndex.from_arrays(ours), next(iter(homes))
    if len(bad := np.flatnonzero(index.duplicated(keep=False) | (np.min(ours, axis=0) < 0))):
        name = next((name for name, codes in zip(homes, ours) if codes[bad[0]] < 0), name)
        fix = f"{joined_on} Each key may stand only once in this file."
        raise Cells(table, name, []).error("has a key that is blank or repeats", bad, fix)
    positions = index.get_indexer(pd.MultiIndex.from_arrays(theirs))
    absent = (np.array(theirs) == -1).any(axis=0)
    if len(bad := np.flatnonzero((positions < 0) & ~absent)):
        name = next((name for name, codes in zip(homes, theirs) if codes[bad[0]] < -1), name)
        column = Column(Cells(homes[name].table, name, []), homes[name])
        label = [*column.index_labels.names, ""][column.index_labels.codes[bad[0]]]
        fix = f"{suggest(label, Cells(table, name, []).index_labels.names)} {joined_on}".strip()
        raise column.error(f"has a key with no partner in {table.name}", bad, fix)
    return np.where(absent, -1, positions)
