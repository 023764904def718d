"""Reads one sheet of a workbook, with each cell as the sheet shows it."""

import io
import re
import zipfile
from collections.abc import Collection
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from bayesmodels.data.padding import padded_cells, restore_zeros
from bayesmodels.data.tables import HEADER_WITHIN, cell_text, fold, header_row, wanted_test
from bayesmodels.errors import InputError, listing, suggest

type Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell and of the last, from 0."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_PADDED = re.compile(r"0\d+|\d+\.\d+0")
_ODS_DURATION = re.compile(r"(-?)PT(\d+)H(\d\d)M(\d\d(?:\.\d+)?)S")


class Sheet(NamedTuple):
    grid: pd.DataFrame
    elsewhere: dict[str, str]
    """The other sheets' columns."""
    banners: list[int]
    """The numbers of the rows in which a cell is merged across columns."""


def read_sheet(content: bytes, wanted: Collection[str], file: Path, named: str | None) -> Sheet:
    """The one that is `named`, or else that with most of the wanted columns."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum

    book, is_ods = CalamineWorkbook.from_filelike(io.BytesIO(content)), file.suffix.lower() == ".ods"
    titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets = {title: book.get_sheet_by_name(title, load_merged_cells=not is_ods) for title in titles}
    headers, scores = {}, {}
    for title, sheet in sheets.items():
        top = _rows(sheet, HEADER_WITHIN)
        row, scores[title] = header_row(top, wanted)
        headers[title] = top[row] if top else []
    chosen = _best(scores, headers, wanted, file) if named is None else _titled(named, titles)
    cells = np.array(_rows(sheets[chosen]), dtype=object, ndmin=2)
    if file.suffix.lower() in (".xlsx", ".xlsm") and zipfile.is_zipfile(io.BytesIO(content)):
        restore_zeros(cells, padded_cells(zipfile.ZipFile(io.BytesIO(content)), chosen))
    if is_ods:
        merges, shown = _ods_formats(content, chosen, cells.shape)
        restore_zeros(cells, shown)
    else:
        merges = sheets[chosen].merged_cell_ranges
    _unmerge(cells, merges)
    elsewhere = {fold(name): f"{file.name}#{title}" for title in titles if title != chosen for name in headers[title]}
    banners = [
        top + 1 for (top, left), (_, right) in merges if right > left and cells[top : top + 1, left : left + 1].any()
    ]
    return Sheet(pd.DataFrame(cells, dtype=str), elsewhere, banners)


def _best(scores: dict[str, int], headers: dict[str, list[str]], wanted: Collection[str], file: Path) -> str:
    """A year with more visits under `y*` is no better a sheet than one with fewer."""
    tests = {name: wanted_test([name]) for name in wanted}
    found = {title: {n for n in wanted if any(map(tests[n], map(fold, own)))} for title, own in headers.items()}
    top = max(scores, key=scores.__getitem__)
    best, *tied = (title for title in scores if scores[title] == scores[top] or found[title] >= found[top])
    if tied and scores[best]:
        what = f"the sheets {listing([best, *tied])} all have the model's columns."
        raise InputError(what, f"Name the one that you mean, as in {file.name}#{best}, or list those to join.")
    return best


def _titled(named: str, titles: list[str]) -> str:
    for title in titles:  # no two differ only in case
        if fold(title) == fold(named):
            return title
    raise InputError(f"there is no sheet `{named}`.", suggest(named, titles, "sheets"))


def _rows(sheet: Any, count: int | None = None) -> list[list[str]]:
    from python_calamine import CellError

    rows = sheet.to_python(skip_empty_area=False, nrows=count, preserve_errors=True)
    return [[cell.value if isinstance(cell, CellError) else _text(cell) for cell in row] for row in rows]


def _text(cell: Any) -> str:
    """Calamine leaves an open document's duration as it is stored, unless it is a time of day."""
    if isinstance(cell, str) and (duration := _ODS_DURATION.fullmatch(cell)):
        return duration.expand(r"\1\2:\3:\4")
    return cell_text(cell)


def _unmerge(cells: np.ndarray, merges: list[Merge]) -> None:
    """A merged cell holds in each row that has other cells. So a title stays one cell, and a tall row one row."""
    filled = (cells != "").sum(axis=1)
    for (top, left), (bottom, right) in merges:
        if top < cells.shape[0] and left < cells.shape[1]:
            rows = np.arange(top, min(bottom + 1, len(cells)))
            others = filled[rows] - (rows == top)
            cells[rows[others > 0], left : right + 1] = cells[top, left]


def _ods_formats(content: bytes, title: str, shape: tuple[int, ...]) -> tuple[list[Merge], list[tuple[int, int, str]]]:
    """The merged cells, which Calamine reads in Excel's formats only; and the numbers that are shown with zeros."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{_ODS}table")

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    top, merges, shown = 0, [], []
    for row in next(table for table in tables if table.get(f"{_ODS}name") == title).iter(f"{_ODS}table-row"):
        left, bottom = 0, top + count(row, "rows-repeated")
        for cell in row:
            if (span := (count(cell, "rows-spanned"), count(cell, "columns-spanned"))) != (1, 1):
                merges.append(((top, left), (top + span[0] - 1, left + span[1] - 1)))
            right = left + count(cell, "columns-repeated")
            if _PADDED.fullmatch(text := cell.findtext("{*}p", "").replace(",", ".")):
                places = product(range(top, min(bottom, shape[0])), range(left, min(right, shape[1])))
                shown += [(*place, text) for place in places]
            left = right
        top = bottom
    return merges, shown
