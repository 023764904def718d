"""A table of cells, and how its columns are named. Cells stay text until a model uses their column."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable
from dataclasses import field
from datetime import datetime, time, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayesmodels.data.formats import NUMBER
from bayesmodels.errors import InputError, listing
from bayesmodels.language.text import number_text
from bayesmodels.language.tokens import normal_name
from bayesmodels.records import frozen

HEADER_WITHIN = 50
ROW_NUMBERS = ("x", "unnamed: 0", "...1", "objectid", "fid", "oid_")
"""What R, pandas and readr call a saved table's row numbers when they read it back, and what GIS programs do."""
_NUMBER = re.compile(NUMBER)


@frozen(eq=False)
class Table:
    name: str
    cells: pd.DataFrame
    """Text or float columns. The index holds each row's number, as the user's spreadsheet shows it."""
    separator: str = ""
    repeated: tuple[str, ...] = ()
    """Headers that stand over more than one column; an error only if the model uses them."""
    stacked: dict[str, list[str]] = field(default_factory=dict)
    """For each column that `wide` made, the sheet's columns, from which its rows come in turn."""
    blank_rows: tuple[int, ...] = ()
    """The numbers of rows that were passed over, although they could be data in which every value is missing."""
    elsewhere: dict[str, str] = field(default_factory=dict)
    """By its folded title, where else in the workbook a column stands, as in `survey.xlsx#Sites`."""
    row_names: Collection[Any] = ()
    """Those of R or pandas, which have no title and so are no column."""
    before_untitled: tuple[str, ...] = ()
    """The titles that have a column of cells but no title to their right, as where one was merged over both."""
    has_bare_na: bool = False
    """Whether its `NA` is never a label, since those stand in quotes."""
    key_formats: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """In some rows of a file: how the whole file writes its keys. These rows alone may leave `02/03/2024` open."""

    def counts_rows(self, name: str) -> bool:
        """Whether the column has the title of row numbers, and holds just those."""
        return fold(name) in ROW_NUMBERS and len(self.cells) > 1 and are_row_numbers(self.cells[name])

    def rows(self, positions: np.ndarray) -> str:
        numbers = self.cells.index[positions].unique()
        more = f" and {len(numbers) - 8:,} more" if len(numbers) > 8 else ""
        return f"row{'s' * (len(numbers) > 1)} {listing(numbers[:8])}{more}"


def are_row_numbers(cells: Iterable[Any]) -> bool:
    """R counts from 1, and pandas from 0."""
    texts = list(map(cell_text, cells))
    return any(texts == [str(start + n) for n in range(len(texts))] for start in (0, 1))


def fold(name: str) -> str:
    """A name without the differences that people do not see as differences."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if cell is None or cell is pd.NA or cell != cell:
        return ""
    if isinstance(cell, datetime) and cell.time() == time() and not cell.tzinfo:
        return cell.date().isoformat()
    if isinstance(cell, timedelta):  # a duration is written as a time whose hours may pass 24
        minutes, seconds = divmod(abs(cell), timedelta(minutes=1))
        fraction = f".{seconds.microseconds:06}".rstrip("0").rstrip(".")
        return f"{'-' if cell < timedelta() else ''}{minutes // 60:02}:{minutes % 60:02}:{seconds.seconds:02}{fraction}"
    return number_text(cell) if isinstance(cell, float) else str(cell)


def wanted_test(wanted: Collection[str]) -> Callable[[str], bool]:
    """Tells whether a folded title is one of these names, or fits one of `wide`'s patterns among them."""
    names = set(map(fold, wanted))
    patterns = [re.compile(_expression(name)) for name in names if 0 < name.count("*") + name.count("{") <= 3]
    return lambda title: title in names or (len(title) < 100 and any(p.fullmatch(title) for p in patterns))


def _expression(pattern: str) -> str:
    """As in `wide`, a star stands for a number, and so do braces right beside a letter."""
    starred = re.sub(r"(?<=[^\W\d_])\{[^{}]*\}|\{[^{}]*\}(?=[^\W\d_])", "*", pattern)
    return ".+".join(map(re.escape, re.split(r"\{[^{}]*\}", starred))).replace(r"\*", r"[._ ]?\d+")


def header_row(rows: list[list[str]], wanted: Collection[str]) -> tuple[int, int]:
    """The row that names most of the wanted columns, and how many it names. Of several, the first with most words."""
    is_wanted = wanted_test(wanted)
    found = (list(filter(is_wanted, set(map(fold, row)))) for row in rows)
    counts = [0 if _is_data(rows, row, names) else len(names) for row, names in enumerate(found)]
    if not (most := max(counts, default=0)):  # then it is the first row that is no title
        widths = [sum(map(bool, map(str.strip, row))) for row in rows]
        return next((i for i, width in enumerate(widths) if width >= min(2, max(widths))), 0), 0
    tied = (i for i, count in enumerate(counts) if count == most)
    return max(tied, key=lambda i: _words(rows[i])), most


def _is_data(rows: list[list[str]], row: int, names: list[str]) -> bool:
    """Under a full row of words, the one letter in `Y,500` is a label, and not the name of a column."""
    if len(names) != 1 or not re.fullmatch(r"\D", names[0]) or not any(map(_NUMBER.fullmatch, rows[row])):
        return False
    return any(_words(above) >= sum(map(bool, rows[row])) for above in rows[:row] if above)


def _words(row: list[str]) -> int:
    """Beside titles that are all numbers, a blank corner counts as one: it stands over the rows' labels."""
    return sum(cell.strip()[:1].isalpha() for cell in row) or int(not row[0].strip())


def from_frame(frame: pd.DataFrame, name: str, wanted: Collection[str]) -> Table:
    if levels := [n for n, level in enumerate(frame.index.names) if level and level not in frame.columns]:
        frame = frame.reset_index(levels, allow_duplicates=True)
    columns = [_plain(frame.iloc[:, position]) for position in range(frame.shape[1])]
    cells = pd.DataFrame(dict(enumerate(columns)), index=pd.RangeIndex(1, len(frame) + 1))
    return named(cells, [str(title).strip() for title in frame.columns], name, wanted)


def _plain(column: pd.Series) -> Any:
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.kind == "f" and column.dtype.itemsize < 8:  # widened as it stands, 0.1 would be 0.10000000149
        narrow = pa.array(column.to_numpy(dtype=np.float32, na_value=np.nan))
        return narrow.cast(pa.string()).cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)
    if column.dtype.kind in "bf" or (column.dtype.kind in "iu" and not (column.abs() > 2**53).any()):
        return column.to_numpy(dtype=float, na_value=np.nan, copy=True)
    if isinstance(column.dtype, pd.DatetimeTZDtype) and column.equals(column.dt.normalize()):
        column = column.dt.tz_localize(None)  # dates are the same in every zone
    try:
        codes, values = pd.factorize(column.astype(object) if column.dtype.kind == "O" else column)
    except TypeError:  # lists or arrays, which do no harm in a column that the model does not use
        codes, values = pd.factorize(column.astype(object).map(str, na_action="ignore"))
    return pd.array([*(cell_text(value).strip() for value in values), ""], dtype=str).take(codes)


def named(cells: pd.DataFrame, header: Iterable[str], name: str, wanted: Collection[str]) -> Table:
    """Headers take the model's spelling where they differ from it only in case or spacing."""
    titles = [normal_name(title) for title in header]
    spellings = {fold(word): word for word in sorted(wanted) if word not in titles}
    cells.columns = pd.Index([title if title in wanted else spellings.get(fold(title), title) for title in titles])
    repeats = cells.columns.duplicated()
    return Table(name, cells.loc[:, ~repeats] if repeats.any() else cells, repeated=tuple(cells.columns[repeats]))


def matching(pattern: str, names: Iterable[str], wildcard: str = ".*") -> list[str]:
    """The names that fit a pattern such as `x*`, whatever their case."""
    expression = re.escape(re.sub(r"\*+", "*", fold(pattern))).replace(r"\*", wildcard).replace(r"\?", ".")
    if pattern.count("*") > 3:
        raise InputError("a pattern may hold at most three `*`.", "List the columns, or give several patterns.")
    return [name for name in names if re.fullmatch(expression, fold(name))]
