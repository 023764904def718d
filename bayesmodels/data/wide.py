"""Turns a sheet with a column for each visit into a table of sites and a table of visits, and back."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from bayesmodels.data.cells import Cells
from bayesmodels.data.labels import natural_order, number_in
from bayesmodels.data.patterns import (
    BRACES,
    DIGITS,
    VISIT,
    check_no_merged_titles,
    check_no_near_miss,
    check_none_left_out,
    columns_of,
    numbers_in,
    sheet_column,
    steps_of,
    visit_numbers,
)
from bayesmodels.data.summaries import total_column
from bayesmodels.data.tables import Table, are_row_numbers, cell_text
from bayesmodels.errors import InputError, Source, listing, suggest
from bayesmodels.language.tokens import normal_name
from bayesmodels.records import frozen

SHEET_ROW = "(sheet row)"

type Wide = dict[str, list[Source]]


@frozen()
class _Entry:
    """One new column."""

    source: Source
    indexes: tuple[str, ...]
    steps: list[tuple[str, ...]]
    """The labels of the indexes, for each of `headers`."""
    headers: list[str]
    cells: np.ndarray
    """The sheet's rows by steps."""


def indexes_of(wide: Wide) -> list[str]:
    """The columns that tell a row's visits apart."""
    found = (BRACES.findall(source.text) or [VISIT] for sources in wide.values() for source in sources)
    return list(dict.fromkeys(normal_name(name) for names in found for name in names))


def entries_in(table: Table, wide: Wide, fitted: Iterable[Table] = ()) -> Wide:
    """Those for which the table has columns. `{year}` fits any title, so it needs a number or one that was fitted."""
    known = {header for own in fitted for headers in own.stacked.values() for header in headers}
    is_sheet = not known or any(title.isdecimal() or title in known for title in table.cells)

    def is_found(source: Source) -> bool:
        return is_sheet if BRACES.fullmatch(source.text) else bool(columns_of(source, table))

    return {name: sources for name, sources in wide.items() if any(map(is_found, sources))}


def lengthened(tables: list[Table], wide: Wide, wanted: Collection[str]) -> list[Table]:
    """The sheet keeps its other columns. A table follows for each set of indexes, the finest last."""
    if empty := [name for name, sources in wide.items() if not sources]:
        raise InputError(f"under `wide`, `{empty[0]}` names no column.", "List its columns, or give a pattern.")
    first = next(iter(wide.values()))[0]
    sheets = [table for table in tables if columns_of(first, table)] or tables
    # `{year}` fits the titles of any file, but those that are numbers best.
    sheet = max(sheets, key=lambda table: any(map(str.isdecimal, columns_of(first, table))))
    entries = {name: _entry(sources, sheet) for name, sources in wide.items()}
    _check_steps(entries, wide)
    _check_lists_in_order(entries, wide)
    used = [*wide, *(header for entry in entries.values() for header in entry.headers)]
    for name, entry in entries.items():
        check_no_merged_titles(entry.source, entry.headers, sheet)
        if len(wide[name]) == 1:
            check_none_left_out(entry.source, entry.headers, entry.steps, sheet)
            others = [title for title in sheet.cells if title not in used and title not in wanted]
            check_no_near_miss(entry.source, entry.headers, entry.steps, others)
        if is_starred(wide[name]):
            _check_joined_visits(entry, [table for table in tables if table is not sheet and VISIT in table.cells])
    keys = np.arange(1.0, len(sheet.cells) + 1)
    levels = sorted(dict.fromkeys(entry.indexes for entry in entries.values()), key=len)
    for index in levels[-1]:
        if index in sheet.cells and index not in wide:
            what = f"{sheet.name} has a column `{index}`, which is the name that `wide` gives to a new one."
            raise InputError(what, "Rename it.", first.locate())
    rest = sheet.cells.drop(columns=used, errors="ignore").assign(**{SHEET_ROW: keys})
    if numbers_sites := not any("site" in table.cells for table in tables) and "site" not in (*levels[-1], *wide):
        rest["site"] = keys
    stacked = [_stacked(sheet, {n: e for n, e in entries.items() if e.indexes == level}, keys) for level in levels]
    sites = replace(sheet, cells=rest, row_names=_own_names(sheet) if numbers_sites else ())
    kept = [sites if table is sheet else _without_namesakes(table, rest, wide) for table in tables]
    return [*kept, *stacked]


def _own_names(sheet: Table) -> list[str]:
    """Empty if some are blank, or if they only count the rows, as those of R and pandas do at first."""
    names = list(map(cell_text, sheet.row_names))
    return [] if "" in names or are_row_numbers(names) else names


def _without_namesakes(table: Table, sites: pd.DataFrame, wide: Wide) -> Table:
    """In a table of sites, as in the sheet, a coordinate `y` gives way to the new `y`. Elsewhere it is a key."""
    key, namesakes = [name for name in table.cells if name in sites], [name for name in table.cells if name in wide]
    if namesakes and key and not (table.cells.duplicated(key).any() or sites.duplicated(key).any()):
        return replace(table, cells=table.cells.drop(columns=namesakes))
    return table


def has_histories(sheet: Table, wide: Wide) -> bool:
    every = (source for sources in wide.values() for source in sources)
    return any(DIGITS.fullmatch(source.text) and columns_of(source, sheet) for source in every)


def is_starred(sources: list[Source]) -> bool:
    return len(sources) == 1 and sources[0].text.endswith("*")


def _check_joined_visits(entry: _Entry, others: list[Table]) -> None:
    """`visit` counts the columns, so of `y1`, `y2` and `y4` the last would be joined to visit 3."""
    numbers = visit_numbers(entry.headers)
    if numbers == list(range(1, len(numbers) + 1)):
        return
    for table in others:
        if set(numbers) <= set(map(number_in, Cells(table, VISIT).texts)):
            what = f"the columns {listing(entry.headers)} would be joined to visits 1, 2, ... of {table.name}."
            fix = f"To join by their numbers, write {entry.source.text[:-1]}{{visit}}."
            raise InputError(what, fix, entry.source.locate())


def _stacked(sheet: Table, entries: dict[str, _Entry], keys: np.ndarray) -> Table:
    first = next(iter(entries.values()))
    long = {SHEET_ROW: np.repeat(keys, len(first.steps))}
    for index, labels in zip(first.indexes, zip(*first.steps)):
        are_whole = all(map(str.isdecimal, labels))  # `1.1` and `1.10` stay two
        long[index] = np.tile(np.array(labels, dtype=float if are_whole else object), len(keys))
    long |= {name: entry.cells.ravel() for name, entry in entries.items()}
    cells = pd.DataFrame(long, index=sheet.cells.index.repeat(len(first.steps)))
    cells = cells.astype({name: str for name, values in long.items() if values.dtype == object})
    headers = {name: entry.headers for name, entry in entries.items()}
    return replace(sheet, cells=cells, repeated=(), stacked=headers, row_names=())


def _check_steps(entries: dict[str, _Entry], wide: Wide) -> None:
    finest = max(entries.values(), key=lambda entry: len(entry.indexes))
    starred = [entry for name, entry in entries.items() if is_starred(wide[name])]
    are_numbered_alike = len({tuple(visit_numbers(entry.headers)) for entry in starred}) < 2
    for name, entry in entries.items():
        if not set(entry.indexes) <= set(finest.indexes):
            what = f"under `wide`, `{name}` goes by {listing(entry.indexes)}, and another by {listing(finest.indexes)}."
            raise InputError(what, "One entry must have all the names in braces.", entry.source.locate())
        places = [finest.indexes.index(index) for index in entry.indexes]
        if set(entry.steps) != {tuple(step[n] for n in places) for step in finest.steps} or not are_numbered_alike:
            found = "; ".join(f"{name} has {listing(entry.headers)}" for name, entry in entries.items())
            what = f"under `wide`, every entry needs one column for each {' and '.join(entry.indexes)}: {found}."
            fix = "Add a blank column for one that has none, or list the columns in the order of the visits."
            raise InputError(what, fix, entry.source.locate())


def _check_lists_in_order(entries: dict[str, _Entry], wide: Wide) -> None:
    """A pattern takes its columns by their numbers, and a list as it stands."""
    by_visit = {name: entry for name, entry in entries.items() if entry.indexes == (VISIT,)}
    numbered = {name: visit_numbers(own.headers) for name, own in by_visit.items() if all(map(numbers_in, own.headers))}
    for pattern, listed in product(numbered, numbered):
        if len(wide[pattern]) == 1 and sorted(numbered[listed]) == numbered[pattern] != numbered[listed]:
            what = f"{listing(entries[listed].headers)} would be paired with {listing(entries[pattern].headers)}."
            raise InputError(what, "List them in that order, or list both.", entries[listed].source.locate())


def _entry(sources: list[Source], sheet: Table) -> _Entry:
    headers: list[str] = []
    for source in sources:
        if not (found := columns_of(source, sheet)):
            fix = suggest(sheet_column(source), sheet.cells.columns, "columns")
            raise InputError(f"{sheet.name} has no column `{sheet_column(source)}`.", fix, source.locate())
        if twice := [name for name in found if name in headers or name in sheet.repeated]:
            what = f"`{twice[0]}` stands twice, here or in the header of {sheet.name}."
            raise InputError(what, "Each visit needs a column of its own.", source.locate())
        if len(sources) > 1 and (BRACES.search(source.text) or DIGITS.fullmatch(source.text)):
            raise InputError(f"`{source.text}` cannot stand in a list.", "Give it alone.", source.locate())
        headers += found
    source = sources[0]
    if DIGITS.fullmatch(source.text):
        cells = _digits(Cells(sheet, headers[0]))
        headers *= cells.shape[1]
    else:
        cells = sheet.cells[headers].map(cell_text).to_numpy(dtype=object)
    if not BRACES.search(source.text):
        return _Entry(source, (VISIT,), [(str(n + 1),) for n in range(len(headers))], headers, cells)
    indexes, steps = steps_of(source, headers)
    if (total := total_column(steps, cells)) is not None:
        what = f"the column `{headers[total]}` fits this pattern, but it looks like a total of the others."
        raise InputError(what, "Remove it. If it is data, name it otherwise.", source.locate())
    order = sorted(range(len(steps)), key=lambda n: list(map(natural_order, steps[n])))
    return _Entry(source, indexes, [steps[n] for n in order], [headers[n] for n in order], cells[:, order])


def _digits(cells: Cells) -> np.ndarray:
    histories = cells.raw.map(cell_text).astype(str).str.replace(" ", "")
    if len(bad := np.flatnonzero(~histories.str.fullmatch(r"[0-9.\-]+"))):
        raise cells.error("is not a history", bad, "Write a digit for each visit, or `.` for a missed one.")
    lengths = histories.str.len().to_numpy()
    if len(short := np.flatnonzero(lengths < lengths.max(initial=0))):
        fix = f"The longest has {lengths.max()} visits. A spreadsheet drops leading zeros, unless the column is text."
        raise cells.error("has histories of unequal length", short, fix)
    digits = np.array(list("".join(histories)), dtype=object).reshape(len(histories), lengths.max(initial=1))
    return np.where((digits == ".") | (digits == "-"), "", digits)


def as_in_files(tables: list[Table], wide: Wide) -> list[pd.DataFrame]:
    """The cells of `tables`, with the visits of a wide sheet put back beside their sites."""
    if not wide:
        return [table.cells for table in tables]
    sheet, *stacked = (table for table in tables if SHEET_ROW in table.cells)
    columns: dict[str, object] = {}
    for name, sources in wide.items():
        table = next((table for table in stacked if name in table.stacked), stacked[-1])
        cells = table.cells.get(name, pd.Series("", table.cells.index)).to_numpy().reshape(len(sheet.cells), -1)
        if DIGITS.fullmatch(sources[0].text):
            columns[table.stacked[name][0]] = ["".join(cell_text(cell) or "." for cell in row) for row in cells]
        else:
            columns |= zip(table.stacked.get(name) or _numbered(sources, cells.shape[1]), cells.T)
    whole = pd.concat([sheet.cells.drop(columns=SHEET_ROW), pd.DataFrame(columns, sheet.cells.index)], axis=1)
    return [whole if table is sheet else table.cells for table in tables if table not in stacked]


def headers_like(sources: list[Source], visits: Table) -> list[str]:
    """For an entry that the sheet has no columns for: one header for each of the other entries'."""
    count, source = len(next(iter(visits.stacked.values()))), sources[0]
    steps = visits.cells.head(count).map(cell_text).to_dict("records")
    if DIGITS.fullmatch(source.text):
        return [sheet_column(source)] * count
    if BRACES.search(source.text):
        headers = [BRACES.sub(lambda name: step.get(name[1], ""), source.text) for step in steps]  # noqa: B023
    else:
        headers = _numbered(sources, count)
    if not len(headers) == len(set(headers)) == count:
        what = f"the sheet has {count} visits, and this does not name a column for each."
        raise InputError(what, "Add its columns to the sheet, and leave them blank.", source.locate())
    return headers


def _numbered(sources: list[Source], count: int) -> list[str]:
    """Headers for a fit of 0.2.0, which did not keep the sheet's own."""
    if len(sources) > 1:
        return [source.text for source in sources]
    return [sources[0].text.replace("*", str(n + 1)) for n in range(count)]


def as_users_name(indices: tuple[str, ...]) -> list[str]:
    """To a user, the rows of a wide sheet are its sites."""
    return ["site" if index == SHEET_ROW else index for index in indices]
