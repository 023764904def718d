"""Splits text into cells. A quote that is out of place must not swallow the rows after it."""

import csv
import re
from collections.abc import Collection
from statistics import mode
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from bayesmodels.data.labels import number_in
from bayesmodels.data.tables import HEADER_WITHIN, are_row_numbers, header_row
from bayesmodels.errors import InputError

MOST_LINES_IN_A_CELL = 1000
_START = 2_000_000
"""The header lies within so many characters."""
_LONGEST_ROW = 2**24
_QUOTED = r' *"(?:[^"]|"")*" *'
_SEPARATORS = ",;\t|"
_WITH_DECIMAL_COMMA = r"[-+]?(\d+|\d{1,3}([. ]\d{3})+)(,\d+([eE][-+]?\d+)?)?"
_BETWEEN_SPACES = re.compile(r'"(?:[^"\\]|\\.|"")*"(?!\S)|\d{4}-\d\d-\d\d \d\d:\d\d:\S+|\S+')
"""A cell as R's `write.table` writes it, which leaves a timestamp unquoted."""

csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_ROW))  # a polygon's outline can pass the default


class Delimited(NamedTuple):
    grid: pd.DataFrame
    """A row for each line, padded with blanks."""
    widths: np.ndarray
    """How many cells each row had."""
    separator: str
    has_bare_na: bool


def split_cells(text: str, wanted: Collection[str]) -> Delimited:
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    separator = _separator(text, wanted)
    if is_spaced := separator == " ":
        text, separator = _tabbed(text), "\t"
    has_bare_na = _has_bare_na(text)
    text, width = _with_even_header(text, separator, wanted, is_spaced)
    if '"' in text:
        text = _Quotes(separator, width).standard(text)
    width = max(width, mode(map(len, _first_rows(text, separator))), 1)
    uneven: dict[int, list[str]] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        uneven[row.number - 1] = next(csv.reader([row.text], delimiter=separator))
        return "skip"

    names = list(map(str, range(width)))
    grid = arrow_csv.read_csv(
        pa.BufferReader(text.encode() or b"\n"),
        # Only with one thread does Arrow know a row's number.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_LONGEST_ROW),
        arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False, invalid_row_handler=set_aside),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    ).to_pandas()
    grid.columns, widths = pd.RangeIndex(width), np.full(len(grid) + len(uneven), width)
    if uneven:
        widths[list(uneven)] = list(map(len, uneven.values()))
        grid.index = pd.Index(np.delete(np.arange(len(widths)), list(uneven)))
        # One further column takes whatever stands beyond the others.
        rows = [[*(cells + [""] * width)[:width], "".join(cells[width:])] for cells in uneven.values()]
        grid = pd.concat([grid, pd.DataFrame(rows, list(uneven), dtype=str)]).sort_index().fillna("")
    if "\n\n" in text:  # Arrow gives an empty line as many cells as any other
        widths[[row for row, line in enumerate(text.split("\n")[: len(widths)]) if not line]] = 1
    return Delimited(grid, widths, " " if is_spaced else separator, has_bare_na)


def _has_bare_na(text: str) -> bool:
    """Whether it is written as R writes, with every label in quotes and no `NA` among those."""
    if "NA" not in text or not text.startswith('"') or re.search('"[Nn][Aa]"', text):
        return False
    bare = re.sub(r'"(?:[^"\\]|\\.)*"|NA|NaN|Inf|TRUE|FALSE|e[-+]', "", text[:_START].rpartition("\n")[0])
    return not re.search("[A-Za-z]", bare)


def _first_rows(text: str, separator: str) -> list[list[str]]:
    lines = text[:_START].split("\n", HEADER_WITHIN)[:HEADER_WITHIN]
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _separator(text: str, wanted: Collection[str]) -> str:
    """The one that parts most of the model's columns, since a logger's preamble may have another than its table."""
    if re.match(r'"[^"\n]*"\n"[^"\n]*" \S', text):  # one column and its row names, from `write.table`
        return " "
    start = [line[:2000] for line in text[:200_000].split("\n")[: 2 * HEADER_WITHIN]]
    rows = {mark: _first_rows(text, mark) for mark in _SEPARATORS}
    headers = {mark: header_row(own, wanted) for mark, own in rows.items()}
    # Of two lines that name as many columns, the earlier is a title.
    row, named = max(headers.values(), key=lambda header: header[::-1])
    separator = _likeliest([mark for mark in headers if headers[mark] == (row, named) or not named], start)
    row = headers[separator][0]
    if separator == "," and named:
        _check_not_decimal_commas(rows, row)
        if named == 1:
            _check_not_one_column(start[row], start[row + 1 :])
    if not named:
        spaced = [[cell.strip('"') for cell in _BETWEEN_SPACES.findall(line)] for line in start[:HEADER_WITHIN]]
        header, named = header_row(spaced, wanted)
        if named and separator not in start[header]:
            return " "
    return "\t" if len(rows[separator][row]) == 1 else separator  # in one column, commas are decimal marks


def _check_not_decimal_commas(rows: dict[str, list[list[str]]], header: int) -> None:
    """Under `y, cm;z`, commas part a column `y` from its unit, and each of its numbers from its decimals."""
    for mark, name in ((";", "semicolons"), ("\t", "tabs")):
        table = [cells for cells in rows[mark][header:] if cells]
        if len(table) > 1 and len(table[0]) > 1 and all(len(cells) == len(table[0]) for cells in table):
            fix = f"If its cells are parted by {name}, take the commas out of its header."
            raise InputError(f"every row has both commas and {name}, so either could part its cells.", fix)


def _check_not_one_column(header: str, lines: list[str]) -> None:
    """Under `y, cm`, the row `1,5` may be one number. A program that puts a space after commas does so in every row."""
    rows = [line.strip() for line in lines if re.match(r"\s*[-+]?\d", line)]
    if re.search(', +[^ "]', header) and not re.search(",[^ ]", header) and any("," in row for row in rows):
        if all(re.fullmatch(_WITH_DECIMAL_COMMA, row) for row in rows):
            what = f"under `{header[:60]}`, each row could be two cells, or one number with a decimal comma."
            raise InputError(what, "For one column, take the comma out of the header. For two, take out the space.")


def _likeliest(separators: list[str], lines: list[str]) -> str:
    if len(separators) == 1:
        return separators[0]
    import clevercsv  # a tenth of a small fit's time

    dialect = clevercsv.Sniffer().sniff("\n".join(filter(str.strip, lines)), delimiters=_SEPARATORS)
    sniffed = (dialect and dialect.delimiter) or "\t"
    return sniffed if sniffed in separators else separators[0]


def _tabbed(text: str) -> str:
    return "\n".join("\t".join(_BETWEEN_SPACES.findall(line)) for line in text.split("\n"))


def _with_even_header(text: str, separator: str, wanted: Collection[str], is_spaced: bool) -> tuple[str, int]:
    """The text, with a header that is as wide as its rows; and that width.

    R's `write.table` leaves out the cell above its row names. Between spaces, NumPy's `#` is a cell too many.
    """
    rows = _first_rows(_unescaped(text[:_START]), separator)
    width, under = len(rows[header_row(rows, wanted)[0]]), list(filter(None, rows[1:]))
    further = {len(row) - width for row in under} if len(rows[0]) == width else set()
    if is_spaced and further == {-1} and rows[0][0] == "#" and not are_row_numbers(row[0] for row in under):
        return text.removeprefix("#\t"), width - 1
    if further != {1} or not re.match('".*"\n"', text) or len({row[0] for row in under}) < len(under):
        return text, width
    are_numbered, ends_in_separator = all(row[0].isdecimal() for row in under), not any(row[-1] for row in under)
    if are_numbered and ends_in_separator:
        fix = "Write the file with row.names = FALSE, or without the last separator."
        raise InputError("each row either starts with a row name, or ends in a spare separator.", fix)
    # Between commas, the further cell of `"A",1,5` could come of a decimal comma.
    has_row_names = are_numbered or not (ends_in_separator or separator == ",")
    return (separator + text, width + 1) if has_row_names else (text, width)


class _Quotes:
    """A line that is no row as it stands has quotes escaped by a backslash, a cell that goes on, or a stray quote."""

    def __init__(self, separator: str, width: int) -> None:
        self.separator, self.width, mark = separator, width, re.escape(separator)
        cell = f'(?:{_QUOTED}| *(?:[^" {mark}][^{mark}]*)?)'
        self.row = re.compile(f"(?:{cell}(?:{mark}{cell})*)")
        self._unfinished = re.compile(f'(?:{cell}{mark})* *"(?:[^"]|"")*')
        self._cell = re.compile(f"{mark}(?:({_QUOTED})(?={mark}|$)|([^{mark}]*))")

    def standard(self, text: str) -> str:
        """The text with each row on one line, quoted as the CSV standard has it."""
        lines = pc.split_pattern(pa.array([text.encode()], pa.large_string()), "\n").flatten()
        is_row = pc.match_substring_regex(lines, f"^{self.row.pattern}$").to_numpy(zero_copy_only=False)
        if not is_row.all():
            text = "\n".join(self._mended(lines.to_pylist(), np.flatnonzero(~is_row).tolist()))
        if ' "' in text:  # a quote that follows a space would not count as one
            text = re.sub(f'(?m)(^|{re.escape(self.separator)}) *("(?:[^"\n]|"")*")', r"\1\2", text)
        return text

    def _mended(self, lines: list[str], odd: list[int]) -> list[str]:
        spans = self._spans(lines, odd)
        if any(len(span) == 1 and self.row.fullmatch(_unescaped(span[0])) for span in spans.values()):
            lines = [_unescaped(line) if self._is_escaped(line) else line for line in lines]
            spans = self._spans(lines, odd)
        mended: list[str] = []
        done = 0
        for first, span in spans.items():
            mended += [*lines[done:first], " ".join(span) if len(span) > 1 else self._quoted(span[0])]
            done = first + len(span)
        return mended + lines[done:]

    def _spans(self, lines: list[str], odd: list[int]) -> dict[int, list[str]]:
        spans, done = {}, 0
        for first in odd:
            if first >= done and not self.row.fullmatch(lines[first]):
                spans[first] = self._span(lines, first)
                done = first + len(spans[first])
        return spans

    def _is_escaped(self, line: str) -> bool:
        """In a file that has such escapes, a path may still end in a backslash."""
        return '\\"' in line and bool(self.row.fullmatch(_unescaped(line)) or not self.row.fullmatch(line))

    def _span(self, lines: list[str], first: int) -> list[str]:
        """The lines of the row that starts at `first`."""
        if self._unfinished.fullmatch(lines[first]):
            for last in range(first + 1, min(first + MOST_LINES_IN_A_CELL, len(lines))):
                # A further line starts inside the open quote.
                if '"' in lines[last] and not self._unfinished.fullmatch(f'"{lines[last]}'):
                    span = lines[first : last + 1]
                    if self.row.fullmatch(f'"{lines[last]}') and not self._are_rows(span):
                        return span
                    break
        return [lines[first]]

    def _are_rows(self, span: list[str]) -> bool:
        """Whether lines between two quotes are rows of their own, as they are between two ditto marks."""
        first, *later = (self._cells(line) for line in span if line.strip())
        is_whole = len(self._cells(" ".join(span))) == self.width
        rows = [cells for cells in later if len(cells) == self.width or (not is_whole and len(cells) >= len(first))]
        if numbers := [place for place, cell in enumerate(first) if _is_number(cell)]:
            if any(_is_number(cell) for cells in rows for place, cell in enumerate(cells) if place in numbers):
                return True
        has_ditto = '"' in map(str.strip, first)
        return (has_ditto or not numbers) and len(first) == self.width and len(rows) == len(later)

    def _cells(self, line: str) -> list[str]:
        """Any quotes that do not enclose a whole cell are part of its text."""
        found = self._cell.findall(self.separator + line)
        return [quoted.strip()[1:-1].replace('""', '"') if quoted else plain for quoted, plain in found]

    def _quoted(self, line: str) -> str:
        return self.separator.join('"' + cell.replace('"', '""') + '"' for cell in self._cells(line))


def _unescaped(line: str) -> str:
    return re.sub(r'\\([\\"])', lambda escape: '""' if escape[1] == '"' else escape[0], line)


def _is_number(cell: str) -> bool:
    return number_in(cell.strip()) is not None
