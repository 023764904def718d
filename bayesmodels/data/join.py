"""Joins tables into one set of rows. A site without visits keeps a row, in which the visit's columns are missing."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import permutations, product

import numpy as np
import pandas as pd

from bayesmodels.data.column import Column
from bayesmodels.data.formats import lack_zones, zones
from bayesmodels.data.reading import Reading
from bayesmodels.data.tables import ROW_NUMBERS, Table, cell_text, fold
from bayesmodels.data.types import DATED
from bayesmodels.errors import InputError, Where, listing, suggest

type Read = Callable[[Table, str], Reading]

_NO_ROW, _UNKNOWN, _BLANK = -1, -2, -3


@dataclass
class Part:
    table: Table
    key: tuple[str, ...]
    """The columns that tell this table's rows apart; none for the table with the finest rows."""
    positions: np.ndarray
    """For each joined row, its row in this table, or -1."""


def join(tables: list[Table], read: Read, doubting: bool) -> list[Part]:
    finest = max(reversed(tables), key=lambda table: _fineness(table, tables))
    parts = [Part(finest, (), np.arange(len(finest.cells)))]
    waiting = sorted((table for table in tables if table is not finest), key=lambda table: -len(table.cells))
    while waiting:
        homes = homes_of(parts, read)
        table = max(waiting, key=lambda table: _readiness(table, homes)) if len(waiting) > 1 else waiting[0]
        waiting = [other for other in waiting if other is not table]
        if not (key := tuple(name for name in table.cells if name in homes)):
            fix = "Files are joined on the columns that they share, such as `site`. Give it the same name in both."
            raise InputError(f"this file shares no column with {finest.name}.", fix, Where(table.name))
        if set(table.cells) == set(finest.cells):
            fix = "Files are joined side by side, as sites and visits are. To stack rows, put them in one file."
            raise InputError(f"this file has the same columns as {finest.name}.", fix, Where(table.name))
        for name in key if doubting else ():
            _check_dated_alike(read(table, name), read(homes[name].table, name))
        positions = _partners(table, {name: homes[name] for name in key}, read)
        if doubting and len(key) == 1 and fold(key[0]) in ROW_NUMBERS:
            _check_no_other_key(table, positions, homes[key[0]], key[0])
        unvisited = np.setdiff1d(np.arange(len(table.cells)), positions)
        for part in parts:
            part.positions = np.append(part.positions, np.full(len(unvisited), -1))
        parts.append(Part(table, key, np.append(positions, unvisited)))
    return parts


def _check_dated_alike(*keys: Reading) -> None:
    """With a row for every day or hour in one file, a wrong date would find a partner too."""
    for own, other in permutations(keys) if all(key.type.kind in DATED for key in keys) else ():
        if zones(other.cells.texts)[0].any():
            what = f"has times without an offset from UTC, where {other.cells.table.name} has one"
            own.cells.refuse(lack_zones(own.cells.texts), what, "Give the offset in both files, or in neither.")
        if not (own.is_ambiguous and other.is_ambiguous):  # then the texts are matched
            own.check_one_format()


def _check_no_other_key(table: Table, positions: np.ndarray, other: Part, key: str) -> None:
    """Row numbers rightly join two halves of one table, but not if the same IDs stand in another order in each."""
    is_joined = (positions >= 0) & (other.positions >= 0)
    unique = ([name for name in own if name != key and own[name].is_unique] for own in (table.cells, other.table.cells))
    for name, other_name in product(*unique):
        own, ids = table.cells[name], other.table.cells[other_name].iloc[other.positions[is_joined]]
        if ids.isin(own).all() and ids.tolist() != own.iloc[positions[is_joined]].tolist():
            what = f"this file shares only `{key}` with {other.table.name}, which pairs the rows otherwise than"
            fix = f"If those are the key, give them one name. Remove `{key}` if it only numbers the rows."
            raise InputError(f"{what} `{name}` and `{other_name}` do.", fix, Where(table.name))


def homes_of(parts: list[Part], read: Read) -> dict[str, Part]:
    """Where each column is read. A key is spelled as in the last table that has it."""
    homes: dict[str, Part] = {}
    for part in parts:
        for name in part.table.cells:
            homes[name] = _with_labels_of(homes[name], part, name, read) if name in homes else part
    return homes


def _with_labels_of(earlier: Part, part: Part, name: str, read: Read) -> Part:
    """A site without visits has no year, and so no row in a table of regions and years. It still has its region."""
    if not len(rows := np.flatnonzero((part.positions < 0) & (earlier.positions >= 0))):
        return part
    own, other = Column(read(part.table, name)), Column(read(earlier.table, name), earlier.positions[rows])
    found = zip(other.labels.names, other.positions_in(own))
    texts = [label if position < 0 else own.labels.names[position] for label, position in found]
    added = pd.Series(np.array([*texts, ""])[other.labels.codes], earlier.table.cells.index[earlier.positions[rows]])
    cells = pd.concat([part.table.cells[name].map(cell_text), added]).astype(str).to_frame(name)
    positions = part.positions.copy()
    positions[rows] = len(part.table.cells) + np.arange(len(rows))
    return Part(replace(part.table, cells=cells), part.key, positions)


def _fineness(table: Table, tables: list[Table]) -> tuple[bool, bool, bool, int, int]:
    """A table whose rows no shared columns tell apart is the finest. Failing that, a wide sheet's visits are."""
    shared = {other: tuple(name for name in table.cells if name in other.cells) for other in tables}
    shared = {other: key for other, key in shared.items() if key and other is not table}
    whole = tuple(name for name in table.cells if any(name in key for key in shared.values()))
    repeats = {key: _repeats(table, key) for key in {*shared.values(), whole}}
    # Of two tables with a row for each site, the shorter has the sites that were visited.
    serves_another = any(
        not repeats[key] and (len(other.cells) < len(table.cells) or _repeats(other, key))
        for other, key in shared.items()
    )
    repeated = sum(repeats[key] for key in shared.values())
    return repeats[whole] > 0, bool(table.stacked), not serves_another, repeated, -len(table.cells)


def _readiness(table: Table, homes: dict[str, Part]) -> tuple[bool, int]:
    """A table waits until all of its key is there. Longer keys go first, so that the sites' own file labels them."""
    key = tuple(name for name in table.cells if name in homes)
    return bool(key) and not _repeats(table, key), len(key)


def _repeats(table: Table, key: tuple[str, ...]) -> int:
    return int(table.cells.duplicated(list(key)).sum()) if key else 0


def _partners(table: Table, homes: dict[str, Part], read: Read) -> np.ndarray:
    """For each joined row, the row of `table` with the same key."""
    own = {name: Column(read(table, name)) for name in homes}
    other = {name: Column(read(part.table, name), part.positions) for name, part in homes.items()}
    ours, theirs = [column.labels.codes for column in own.values()], []
    for name, part in homes.items():
        found = other[name].positions_in(own[name])
        codes = np.append(np.where(found < 0, _UNKNOWN, found), _BLANK)[other[name].labels.codes]
        theirs.append(np.where(part.positions < 0, _NO_ROW, codes))
    joined_on = f"The files are joined on all the columns that they share: {listing(homes)}."
    if len(homes) > 1:
        joined_on += " Rename any that is no key."
    index, name = pd.MultiIndex.from_arrays(ours), next(iter(homes))
    if len(bad := np.flatnonzero(index.duplicated(keep=False) | (np.min(ours, axis=0) < 0))):
        name = next((name for name, codes in zip(homes, ours) if codes[bad[0]] < 0), name)
        fix = f"{joined_on} Each key may stand only once in this file."
        raise own[name].error("has a key that is blank or repeats", bad, fix)
    positions = index.get_indexer(pd.MultiIndex.from_arrays(theirs))
    absent = (np.array(theirs) == _NO_ROW).any(axis=0)
    if len(bad := np.flatnonzero((positions < 0) & ~absent)):
        name = next((name for name, codes in zip(homes, theirs) if codes[bad[0]] in (_UNKNOWN, _BLANK)), name)
        labels = other[name].labels
        fix = f"{suggest([*labels.names, ''][labels.codes[bad[0]]], own[name].labels.names)} {joined_on}".strip()
        raise other[name].error(f"has a key with no partner in {table.name}", bad, fix)
    return np.where(absent, -1, positions)
