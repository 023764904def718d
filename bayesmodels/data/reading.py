"""Reads cells as their type says: as numbers, or as labels. A bad cell is an error only for those who ask for it."""

import re
from collections.abc import Callable, Hashable
from functools import cached_property

import numpy as np

from bayesmodels.data import doubts
from bayesmodels.data.cells import NO_NUMBER, Cells
from bayesmodels.data.formats import DATE, DATE_FORMATS, NUMBER_FORMATS, POINT
from bayesmodels.data.labels import Labels, natural_order, number_in, positions_among, spelling, value
from bayesmodels.data.tables import fold
from bayesmodels.data.types import DATED, ColumnType, Kind
from bayesmodels.errors import InputError, listing

_FINAL_POINT = re.compile(r"\.0*$")
_LOOK_ALIKES = str.maketrans("АВЕКМНОРСТХаеорсух" + "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο", "ABEKMHOPCTXaeopcyx" + "ABEZHIKMNOPTYXo")
"""Cyrillic and Greek letters that are printed as Latin ones. Those who type in both mix them in labels such as `A1`."""
_CORRECT = "Correct the cell, or leave it blank if the value is missing."
_WRITE_DATES = "If these are dates, one does not exist or is written differently. Write them as 2024-03-31."
_NEEDED = {
    Kind.NUMBER: ("has text where numbers are needed", _CORRECT),
    Kind.CONDITION: ("has something else where yes or no is needed", _CORRECT),
    Kind.DATE: ("has something else where dates are needed", _WRITE_DATES),
    Kind.TIMESTAMP: ("has something else where dates are needed", _WRITE_DATES),
    Kind.TIME: ("has something else where times are needed", "Write them as 06:30."),
}


class Reading:
    """`positions` are always rows of the cells' own table."""

    meaning: Callable[[str], Hashable] = staticmethod(spelling)
    """By which a label finds its like in another file."""

    def __init__(self, cells: Cells, type: ColumnType, doubting: bool = False, fitted: "Reading | None" = None) -> None:
        self.cells, self.type, self.doubting, self._fitted = cells, type, doubting, fitted

    def numbers(self, positions: np.ndarray) -> np.ndarray:
        if (by_level := self.level_numbers) is not None:
            return np.append(by_level, np.nan)[self.labels(positions).codes]
        if self.type.kind is Kind.LABEL:
            raise self._words_error(positions)
        numbers = self._numbers[positions]
        if not self._is_plain and len(strays := positions[self._strays[self.cells.codes[positions]]]):
            what, fix = _NEEDED[self.type.kind]
            raise self.cells.error(what, strays, fix)
        if len(infinite := positions[np.isinf(numbers)]):
            raise self.cells.error("is infinite", infinite, "Correct it, or leave it blank.")
        return numbers

    def labels(self, positions: np.ndarray) -> Labels:
        """Those that stand in these rows, or all the declared levels."""
        codes = self.cells.codes[positions]
        if self.type.levels:
            if len(unlisted := positions[(self._is_label & (self._levels < 0))[codes]]):
                what = f"has a value that is not among its `levels` ({listing(self.type.levels)})"
                raise self.cells.error(what, unlisted, "Correct it, add it to them, or list it under `missing`.")
            return Labels(list(self.type.levels), self._levels[codes])
        seen = np.flatnonzero(np.bincount(codes, minlength=len(self._is_label)).astype(bool) & self._is_label)
        names, places = self._arranged(self.cells.texts.iloc[seen].tolist(), self.values[seen])
        by_text = np.full(len(self._is_label), -1)
        by_text[seen] = places
        labels = Labels(names, by_text[codes])
        if self.doubting:
            self._check_twins(labels, positions)
        return labels

    @cached_property
    def level_numbers(self) -> np.ndarray | None:
        if len(self.type.levels) == 2:
            return np.array([0.0, 1.0])
        numbers = list(map(number_in, self.type.levels))
        return np.array(numbers, dtype=float) if numbers and None not in numbers else None

    @cached_property
    def values(self) -> np.ndarray:
        """The number of each of the cells' texts: NaN if it is missing, of another kind or ambiguous."""
        if self.type.kind is Kind.LABEL or self.is_ambiguous:
            return np.full(len(self.cells.texts), np.nan)
        numbers = self.cells.read(self._formats)[0]
        fits = np.isin(numbers, (0, 1)) if self.type.kind is Kind.CONDITION else True
        return np.where(self._present & fits, numbers, np.nan)

    @property
    def _formats(self) -> tuple[str, ...]:
        return self.type.formats or (POINT,)

    @cached_property
    def _present(self) -> np.ndarray:
        return self.cells.present(self.type.missing)

    @cached_property
    def _strays(self) -> np.ndarray:
        return self._present & np.isnan(self.values)

    @cached_property
    def is_ambiguous(self) -> bool:
        first, *others = (numbers[self._present] for numbers in self.cells.read(self._formats))
        return not all(np.array_equal(first, other, equal_nan=True) for other in others)

    @cached_property
    def _is_plain(self) -> bool:
        if self._formats != (POINT,) or self.type.missing or (plain := self.cells.plain) is None:
            return False
        return self.type.kind is Kind.NUMBER or bool(((plain == 0) | (plain == 1) | np.isnan(plain)).all())

    @cached_property
    def _numbers(self) -> np.ndarray:
        """Every row's number. What is wrong with the column as a whole is raised here."""
        if self._is_plain and self.cells.plain is not None:
            numbers = self.cells.plain
        else:
            self.check_one_format()
            numbers = self.values[self.cells.codes]
        if self.doubting:
            fitted = self._fitted.values[self._fitted.cells.codes] if self._fitted else np.empty(0)
            doubts.check_numbers(self.cells, self.type, numbers, fitted)
            if self.type.kind in DATED:
                doubts.check_zones(self.cells, self._fitted.cells if self._fitted else None)
        return numbers

    def check_one_format(self) -> None:
        cells, is_dated = self.cells, self.type.kind in DATED
        if self.type.kind is not Kind.NUMBER and not is_dated:
            return
        unread = self._present & np.isnan(cells.read(self._formats)[0])
        if unread.any():
            read_otherwise = ~np.isnan(cells.read(DATE_FORMATS if is_dated else NUMBER_FORMATS)).all(axis=0)
            what = f"mixes ways of writing {'dates' if is_dated else 'numbers'}"
            cells.refuse(unread & read_otherwise, what, "Use one throughout.")
        if self.is_ambiguous:
            readings = np.array(cells.read(self._formats))
            differs = self._present & ~unread & (readings != readings[0]).any(axis=0)
            if is_dated:
                cells.refuse(differs, "has dates that could be day-first or month-first", "Write them as 2024-03-31.")
            fix = "Save the file with commas between cells, decimal points, and no thousands separator."
            cells.refuse(differs, "has a mark that could separate either thousands or decimals", fix)

    def _words_error(self, positions: np.ndarray) -> InputError:
        cells, name = self.cells, self.cells.name
        is_word = self._present & np.isnan(cells.read((POINT,))[0])
        words = positions[is_word[cells.codes[positions]]]
        names = list(self.type.levels) or sorted(cells.texts[self._present], key=natural_order) or [""]
        fix = f'Compare it, as in ({name} == "{names[0]}"), or index by it, as in a[{name}].'
        fix += f"\nFor a slope at each level but the first, write dot(b, {name}) * x."
        if len(names) == 2:
            fix += f"\nOr give its order under `columns`, as `{name}: {{levels: [{listing(names)}]}}`;"
            fix += " the second counts as 1."
        if re.match(DATE, names[0]) and names[0][0].isdigit():
            fix = _WRITE_DATES
            if re.search(r":\d\d [A-Z]{3,5}$", names[0]):
                fix = "A zone's letters can stand for several offsets. Write them as +02:00, or leave them out."
        return cells.error("has text where numbers are needed", words if len(words) else positions, fix)

    @cached_property
    def _is_label(self) -> np.ndarray:
        """Which of the cells' texts are not missing."""
        cells, type = self.cells, self.type
        is_label = ~cells.declared(type.missing)
        if type.missing:  # the level `Na` is not the code `NA`
            is_label |= cells.texts.isin(set(type.levels) - set(type.missing)).to_numpy()
        if type.missing != () and (type.kind is not Kind.LABEL or type.levels):
            is_label &= ~cells.among(NO_NUMBER - {level.lower() for level in type.levels})
        if self.doubting:
            doubts.check_labels(cells, type, is_label)
        return is_label

    @cached_property
    def _levels(self) -> np.ndarray:
        """Each text's position among the declared levels, or -1. The level 0.5 is also `0.50`."""
        return np.where(self._is_label, positions_among(self.cells.texts.tolist(), self.type.levels, value), -1)

    def _arranged(self, texts: list[str], numbers: np.ndarray) -> tuple[list[str], list[int]]:
        """The labels in order, and each text's position. `yes` and `TRUE` are one label, as are `6:30` and `06:30`."""

        def key(text: str, number: float) -> tuple:
            if number != number:
                return 1, natural_order(text)
            if self.type.kind is Kind.NUMBER:  # `2` and `2.0` are one, but `7` and `007`, or `1.1` and `1.10`, are two
                return 0, number, _FINAL_POINT.sub("", text) if number % 1 == 0 else text
            return 0, number

        return arranged(texts, list(map(key, texts, numbers.tolist())))

    def _check_twins(self, labels: Labels, positions: np.ndarray) -> None:
        first: dict[str, str] = {}
        first_in_latin: dict[str, str] = {}
        for code, name in enumerate(labels.names):
            twin = first.setdefault(_as_seen(name), name)
            if twin == name:
                twin = first_in_latin.setdefault(name.translate(_LOOK_ALIKES), name)
            if twin != name:
                fix = "If they are the same, spell them alike. "
                fix += f"If not, list `levels` for {self.cells.name} under `columns`."
                what = f"has labels that differ only in case, alphabet, a quote or a final point: `{twin}` and `{name}`"
                rarer = min((labels.codes == code, labels.codes == labels.names.index(twin)), key=np.count_nonzero)
                raise self.cells.error(what, positions[rarer], fix)


def _as_seen(label: str) -> str:
    """Exports for Excel keep a label as text by writing `'oak` or `="oak"`."""
    bare = label.removeprefix("=") if label.startswith('="') else label
    return _FINAL_POINT.sub("", fold(bare.strip('"\0').lstrip("'")))


def arranged(texts: list[str], keys: list) -> tuple[list[str], list[int]]:
    """Texts with one key are one label, which is spelled as the first of them. Labels are sorted by their keys."""
    names = dict(zip(reversed(keys), reversed(texts)))
    places = {key: place for place, key in enumerate(sorted(names))}
    return [names[key] for key in places], [places[key] for key in keys]
