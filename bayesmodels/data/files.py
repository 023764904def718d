"""Reads a data file into a table: finds its header, and keeps the rows under it."""

import io
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesmodels.config.document import decode, read_bytes
from bayesmodels.data.delimited import Delimited, split_cells
from bayesmodels.data.doubts import PADDED_DASH
from bayesmodels.data.rows import (
    check_commented_rows,
    check_full_rows,
    check_further_headers,
    check_headings,
    check_long_rows,
    check_rows_above,
    check_short_rows,
    comments,
    note_error,
    rules,
    subheads,
    unmarked_notes,
)
from bayesmodels.data.summaries import check_summary_rows
from bayesmodels.data.tables import HEADER_WITHIN, Table, cell_text, fold, from_frame, header_row, named, wanted_test
from bayesmodels.data.workbooks import read_sheet
from bayesmodels.errors import InputError, Where
from bayesmodels.system.files import PARQUET, SPREADSHEETS, file_and_sheet

MAX_BYTES = 2_000_000_000
ROW_LABELS = "(row labels)"
_DECORATION = ["", "-", "--", "---", "```", "\x1a"]
"""The last ends a file from DOS."""
_PACKED = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"
"""How zip archives, old workbooks and gzip files start."""


def read_table(path: Path, wanted: Collection[str], is_matrix: bool = False) -> Table:
    """`wanted` are the names that the model uses. They tell the header row from a title above it.

    A matrix keeps the labels of its rows even with no title over them, as R writes it.
    """
    file, sheet = file_and_sheet(path)
    content = read_bytes(file, MAX_BYTES, "Keep only the rows and columns that the model needs.")
    suffix, text, elsewhere, banners = file.suffix.lower(), None, dict[str, str](), list[int]()
    try:
        if suffix in PARQUET:
            # Without nullable types, a gap would turn long IDs into floats, and so merge them.
            return read_frame(pd.read_parquet(io.BytesIO(content), dtype_backend="numpy_nullable"), str(path), wanted)
        if suffix in SPREADSHEETS:
            grid, elsewhere, banners = read_sheet(content, wanted, file, sheet)
        elif content.startswith(_PACKED):
            raise ValueError("it is not text.")
        else:
            text = split_cells(decode(content), wanted)
            grid = text.grid
    except InputError as error:
        raise error.at(Where(str(path))) from None
    except Exception as error:  # each reader has its own exceptions for a damaged file
        fix = "Check that its name ends as its format does (.csv, .xlsx, .parquet), and unpack it if it is compressed."
        raise InputError(f"cannot read this as a table: {str(error).strip()}", fix, Where(str(path))) from None
    try:
        return replace(_under_header(grid, str(path), wanted, text, banners, is_matrix), elsewhere=elsewhere)
    except InputError as error:
        raise error.at(Where(str(path))) from None


def read_frame(frame: pd.DataFrame, name: str, wanted: Collection[str]) -> Table:
    table = from_frame(frame, name, wanted)
    top = [[cell_text(cell).strip() for cell in row] for row in (frame.columns, *frame.head(2).astype(str).values)]
    if count := subheads(top, 0):
        table, frame = replace(table, cells=table.cells.iloc[count:]), frame.iloc[count:].reset_index(drop=True)
    cells = table.cells.set_axis(range(table.cells.shape[1]), axis=1)
    if frame.index.dtype.kind == "O" and not any(frame.index.names):  # `frame.loc["Total"] = ...` names its row here
        cells.insert(0, -1, pd.array(list(map(str, frame.index)), dtype=str))
    try:
        check_summary_rows(cells, "".join(table.cells.columns[-1:]))
    except InputError as error:
        raise error.at(Where(name)) from None
    return replace(table, row_names=frame.index) if frame.index.names == [None] else table


def _under_header(
    grid: pd.DataFrame, name: str, wanted: Collection[str], text: Delimited | None, banners: list[int], is_matrix: bool
) -> Table:
    grid = pd.DataFrame({position: _stripped(column, text) for position, column in grid.items()})
    grid.index = pd.RangeIndex(1, len(grid) + 1)
    filled = ~grid.isin(_DECORATION).to_numpy(dtype=bool)
    if not filled.any():
        raise InputError("this file holds no data.", "It needs a header, with rows under it.")
    header, used, row, header_rows = _find_header(grid, filled, wanted, is_matrix)
    titled = [position for position, title in enumerate(header) if title]
    first = min(titled, default=0)
    filled[:header_rows] = False
    filled[rules(grid, first)] = False
    end = _right_edge(header, used, filled)
    is_blank = ~filled[:, :end].any(axis=1) & (text.widths >= len(header) if text else True)
    filled[comments(grid, filled[:, :end], first), :end] = False
    if text and text.separator == " ":
        check_full_rows(text.widths, np.flatnonzero(filled.any(axis=1)), len(header))
    _check_beyond(filled, len(header), text.widths > text.widths[row] if text else False)
    rows = np.flatnonzero(filled[:, :end].any(axis=1))
    is_unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1  # then a slice spares a copy
    body = grid.iloc[slice(rows[0], rows[-1] + 1) if is_unbroken else rows, : len(header)]
    check_summary_rows(body.iloc[:, :end], "".join(header[:end][-1:]))
    has_one_cell = filled[:, first:end].sum(axis=1) == 1
    is_alone = has_one_cell & filled[:, first] & ~filled[:, :first].any(axis=1)
    if (is_note := unmarked_notes(body[first], is_alone[rows])).any():
        if first in used:
            raise note_error(body[first][is_note])
        body, rows = body[~is_note], rows[~is_note]  # to the model they are empty rows
    check_further_headers(body, header)
    # A list of sites may have notes for only some.
    if len(used) > 1 or 3 * has_one_cell[rows].sum() < len(rows):
        # Any site may miss all its numbered visits, but hardly two things that all the others have.
        unnumbered = [position for position in titled if not re.search(r"\d", header[position])]
        lacks_much = filled[rows[~has_one_cell[rows]]][:, unnumbered].all(axis=0).sum() > 2
        for position in used:
            is_lone = (has_one_cell & filled[:, position])[rows]
            check_headings(body[position], is_lone, banners, len(titled), lacks_much)
    if text:
        check_commented_rows(body[0], filled[rows].sum(axis=1) == 1)
        if text.separator == "," and len(header) - 1 not in used:
            check_long_rows(body.iloc[:, -1], text.widths[rows] > text.widths[row])
        check_short_rows(body, pd.Series(text.widths[rows], body.index), header, wanted)
    table = named(body[titled], [header[position] for position in titled], name, wanted)
    is_untitled = filled[rows].any(axis=0) & ~np.isin(np.arange(filled.shape[1]), titled)
    table = replace(table, before_untitled=tuple(header[n] for n in titled if is_untitled[n + 1 : n + 2].any()))
    blank_rows = grid.index[is_blank & (grid.index > header_rows) & (grid.index <= rows.max(initial=0))]
    table = replace(table, blank_rows=tuple(blank_rows), row_names=pd.Index(body[first - 1]) if first else ())
    return replace(table, separator=text.separator, has_bare_na=text.has_bare_na) if text else table


class _Header(NamedTuple):
    titles: list[str]
    """Up to the last that is not blank."""
    used: list[int]
    """The positions of the model's columns."""
    row: int
    stop: int
    """The first row under it, and under any further rows that belong to it."""


def _find_header(grid: pd.DataFrame, filled: np.ndarray, wanted: Collection[str], is_matrix: bool) -> _Header:
    top = grid.head(HEADER_WITHIN).values.tolist()
    # The patterns `*` and `{year}` fit a row of data as well as they fit the header.
    telling = [name for name in wanted if not re.fullmatch(r"\*|\{[^{}]*\}", name)]
    row, is_wanted = header_row(top, telling)[0], wanted_test(telling)
    # A header of two rows may name its first columns only in the upper.
    for position, above in enumerate(top[row - 1] if row else ()):
        if top[row][position]:
            break
        if is_wanted(fold(above)) and fold(above) not in map(fold, top[row]) and filled[row + 1 :, position].any():
            top[row][position] = above
    if is_matrix and not top[row][0] and filled[row + 1 :, 0].any():
        top[row][0] = ROW_LABELS
    check_rows_above(top, row, is_wanted)
    titles = top[row][: max((position for position, title in enumerate(top[row]) if title), default=0) + 1]
    titles[0] = titles[0].removeprefix("# ")  # as NumPy writes it
    used = [position for position, title in enumerate(titles) if title and is_wanted(fold(title))]
    if len(telling) < len(wanted):
        numbered = [position for position, title in enumerate(titles) if title.isdecimal()]
        used = sorted({*used, *numbered}) if numbered else [position for position, title in enumerate(titles) if title]
    return _Header(titles, used, row, row + 1 + subheads(top, row))


def _right_edge(header: list[str], used: list[int], filled: np.ndarray) -> int:
    """What stands beyond an empty column is a table of its own, unless it names every row, even an empty one."""
    gaps = (n for n in range(max(used, default=len(header)), len(header)) if not (header[n] or filled[:, n].any()))
    end = next(gaps, len(header))
    if end < len(header) and len(rows := np.flatnonzero(filled[:, :end].any(axis=1))):
        beyond = filled[rows[0] : rows[-1] + 1, end : len(header)]
        if len(beyond) > len(rows) and beyond.all(axis=0).any():
            return len(header)
    return end


def _stripped(cells: pd.Series, text: Delimited | None) -> pd.Series:
    """Without spaces around them, but for those that tell the Accounting style's 0. Aligned cells tell nothing."""
    stripped = cells.str.strip()
    if text and text.separator != "|" and (is_dash := stripped == "-").any():
        if cells[stripped != ""].str.len().nunique() > 1:
            return stripped.mask(is_dash & cells.str.fullmatch(" +- +"), PADDED_DASH)
    return stripped


def _check_beyond(filled: np.ndarray, width: int, is_longer: np.ndarray | bool) -> None:
    """Cells past the last name may have slid there, unless an empty column parts them from the table."""
    adjoins = filled[:, width : width + 1].any(axis=1)
    if len(rows := np.flatnonzero(adjoins | (is_longer & filled[:, width:].any(axis=1)))):
        fix = "Name every column. If numbers hold commas, save the file with semicolons, or with decimal points."
        raise InputError(f"row {rows[0] + 1} has more cells than the header has names.", fix)
