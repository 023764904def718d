"""A column as the model sees it: typed, and over the joined rows."""

from functools import cached_property, lru_cache

import numpy as np
import pandas as pd

from bayesmodels.data.cells import Cells, tidy
from bayesmodels.data.decide import adapt
from bayesmodels.data.formats import lack_zones, zones
from bayesmodels.data.labels import Labels, number_in, padded_pairs, positions_among, spelling, value
from bayesmodels.data.reading import Reading
from bayesmodels.data.tables import Table
from bayesmodels.data.types import DATED, ColumnType, Kind
from bayesmodels.data.wide import SHEET_ROW
from bayesmodels.errors import InputError, Where, listing

_MATCHED_BY_VALUE = (DATED, (Kind.TIME,), (Kind.CONDITION,))
_EXAMPLES = {
    Kind.NUMBER: ("a number", "2.5"),
    Kind.CONDITION: ("a condition", "yes or no"),
    Kind.DATE: ("a date", "2024-03-31"),
    Kind.TIMESTAMP: ("a date", '2024-03-31 or "2024-03-31 06:30"'),
    Kind.TIME: ("a time of day", '"06:30"'),
}


class Column:
    def __init__(self, reading: Reading, positions: np.ndarray | None = None, key: tuple[str, ...] = ()) -> None:
        """`positions` gives each joined row's row in the column's own table, or -1; `key` tells those rows apart."""
        self.reading, self.name, self.key = reading, reading.cells.name, key
        self.type, self.kind = reading.type, reading.type.kind
        self._positions = np.arange(len(reading.cells.raw)) if positions is None else positions
        self._has_row = self._positions >= 0

    @cached_property
    def numbers(self) -> np.ndarray:
        """NaN where missing. Dates are days since 1970, times are hours since midnight, and a pair is 0 and 1."""
        return self._joined(self.reading.numbers(self._positions[self._has_row]), np.nan)

    @cached_property
    def labels(self) -> Labels:
        own = self.reading.labels(self._positions[self._has_row])
        return Labels(own.names, self._joined(own.codes, -1))

    def _joined(self, own: np.ndarray, absent: float) -> np.ndarray:
        if len(own) == len(self._positions):
            return own
        joined = np.full(len(self._positions), absent)
        joined[self._has_row] = own
        return joined

    @cached_property
    def label_numbers(self) -> np.ndarray | None:
        """Each label's number. None if any is a word, or can be read in two ways."""
        if self.kind is Kind.LABEL:
            return self.reading.level_numbers
        return None if np.isnan(self._label_values).any() else self._label_values

    @cached_property
    def _label_values(self) -> np.ndarray:
        return self.reading.values[pd.Index(self.reading.cells.texts).get_indexer(self.labels.names)]

    @cached_property
    def has_offsets(self) -> bool:
        """Whether some of its times are given in a zone other than UTC."""
        return bool(zones(self.reading.cells.texts)[0].any())

    @cached_property
    def lacks_zone(self) -> bool:
        return bool(lack_zones(self.reading.cells.texts).any())

    @property
    def note(self) -> str:
        """How the column was read, if that could surprise."""
        levels, table = self.type.levels, self.reading.cells.table
        if self.name == "site" and SHEET_ROW in table.cells and len(table.row_names):
            fix = "To label the sites by those, give them the title `site`."
            return f"`site` numbers the rows from 1, whatever their names ({listing(table.row_names)}). {fix}"
        if "labels" in vars(self) and not levels and (pairs := padded_pairs(self.labels.names)):
            both = listing(f"`{padded}` and `{bare}`" for padded, bare in pairs)
            return f"As labels of `{self.name}`, these count as two: {both}. If they are one, spell them alike."
        if "numbers" not in vars(self):
            return ""
        if self.kind in DATED:
            return f"`{self.name}` holds dates, which count as days since 1970-01-01."
        if len(levels) == 2 and levels != ("0", "1") and None not in map(number_in, levels):
            return f"As a number, `{self.name}` counts as 0 for {levels[0]} and 1 for {levels[1]}."
        return ""

    def error(self, what: str, rows: np.ndarray, fix: str = "") -> InputError:
        positions = self._positions[rows]
        if not (positions >= 0).any():
            what = f"column `{self.name}` is needed for rows of another file that have no partner in this one."
            return InputError(what, fix, Where(self.reading.cells.table.name))
        return self.reading.cells.error(what, positions[positions >= 0], fix)

    def own_rows(self) -> np.ndarray:
        """For each row of the column's own table, the first joined row that it stands in."""
        positions, rows = np.unique(self._positions, return_index=True)
        return rows[positions >= 0]

    def at(self, rows: slice | np.ndarray) -> "Column":
        return Column(self.reading, self._positions[rows], self.key)

    def find_label(self, text: str) -> int | None:
        """The position of a label that was typed in a question."""
        text = tidy(text)
        (position,) = positions_among([text], self.labels.names, value if self.type.levels else spelling)
        if position < 0 and self.kind not in (Kind.NUMBER, Kind.LABEL):
            found = np.flatnonzero(self._label_values == typed(self.name, text, self.type).values[0])
            return int(found[0]) if len(found) else None
        return position if position >= 0 else None

    def number_of(self, text: str) -> float:
        """One value that was typed in a question, as `numbers` would give it."""
        if self.kind is Kind.LABEL:
            if (position := self.find_label(text)) is None:
                raise InputError(f"`{self.name}` has no level `{text}`.", f"It has: {listing(self.labels.names)}.")
            if self.label_numbers is None:
                raise InputError(
                    f"`{self.name}` holds labels, so `{text}` has no number.", "Compare it, or index by it."
                )
            return float(self.label_numbers[position])
        reading = typed(self.name, tidy(text), self.type)
        if np.isnan(number := reading.values[0]) or any("%y" in form for form in reading.type.formats):
            what, example = _EXAMPLES[self.kind]
            raise InputError(f"`{text}` is not {what}, as `{self.name}` is.", f"Write it as {example}.")
        if self.kind in DATED:
            self._check_zone(text, reading.cells, number)
        return float(number)

    def _check_zone(self, text: str, typed: Cells, days: float) -> None:
        """Beside times with an offset, one without could be local time or UTC. For a date that may not matter."""
        if self.has_offsets and (zones(typed.texts)[1].any() or (":" not in text and self.changes_sides(days))):
            raise InputError(*self.unclear_zone(text))
        if zones(typed.texts)[0].any() and self.lacks_zone:
            raise InputError(*self.needless_offset(text))

    def needless_offset(self, text: str) -> tuple[str, str]:
        return f"`{text}` has an offset from UTC, but `{self.name}` has none.", "Write it as that column's clock would."

    def changes_sides(self, midnight: float) -> bool:
        """Whether any time lies before it by one clock, and after it by the other."""
        in_utc, offsets = self.reading.values - midnight, zones(self.reading.cells.texts)[0]
        return bool(np.any((np.sign(in_utc) != np.sign(in_utc + offsets)) & ~np.isnan(in_utc)))

    def unclear_zone(self, text: str) -> tuple[str, str]:
        what = f"`{self.name}` has offsets from UTC, so `{text}` could be local time or UTC."
        return what, 'Give it an offset too, as in "2024-03-31 00:00+02:00".'

    def positions_in(self, fitted: "Column") -> np.ndarray:
        """For each label, its position among those of `fitted`, or -1. `7` finds `007`, unless that is here too."""
        names, known = self.labels.names, fitted.labels.names
        found = np.array(positions_among(names, known, self.reading.meaning), dtype=int)
        own = set(names)
        found[[n >= 0 and known[n] != name and known[n] in own for name, n in zip(names, found)]] = -1
        if any(self.kind in kinds and fitted.kind in kinds for kinds in _MATCHED_BY_VALUE):
            if fitted.label_numbers is not None and len(set(fitted.label_numbers)) == len(known):
                by_value = pd.Index(fitted.label_numbers).get_indexer(self._label_values)
                return np.where(np.isnan(self._label_values), found, by_value)
        return found


@lru_cache(maxsize=10_000)  # reading even one cell takes milliseconds, and each variant asks again
def typed(name: str, text: str, type: ColumnType) -> Reading:
    """One cell that is given in a question, for a column of this type."""
    cells = Cells(Table("the question", pd.DataFrame({name: [text]}, index=[1], dtype=str)), name)
    return Reading(cells, adapt(cells, type))
