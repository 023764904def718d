"""Data with added levels that were never seen (Royle, Dorazio and Link 2007). The tables stay as the user gave them."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels.data.column import Column
from bayesmodels.data.dataset import ROW, Dataset, is_constant_within
from bayesmodels.data.labels import Labels
from bayesmodels.data.types import ColumnType
from bayesmodels.data.wide import SHEET_ROW
from bayesmodels.errors import InputError, listing

MAX_ADDED_ROWS = 5_000_000


class Augmented(Dataset):
    """After the given rows, each added level has one for each occasion: a site, a visit or the like."""

    def __init__(
        self,
        given: Dataset,
        index: str,
        count: int,
        detections: Collection[str],
        indices: Collection[str],
        predictors: Collection[str],
        outcomes: Collection[str],
        doubting: bool,
    ) -> None:
        """`detections` are 0 in the added rows. The other `indices` and the `predictors` tell occasions apart."""
        self.given, self.index, self.count, self.detections = given, index, count, detections
        self._parts, self._homes = given._parts, given._homes
        super().__init__(given.tables, given.settings, strict=given.strict)
        self._levels = given[index].labels.codes
        self._traits = set(outcomes).difference(self._of_occasions(outcomes))
        """These are the level's own, even if all that were seen agree in them."""
        indices, predictors = self._of_occasions(indices), self._of_occasions(predictors)
        self._occasions = self._numbered([*indices, *predictors])
        self._check_occasions(indices, predictors, doubting)
        if doubting:
            self._check_one_survey()
        occasions, first_rows = np.unique(self._occasions, return_index=True)
        first_rows = np.sort(first_rows[occasions >= 0])
        if count * len(first_rows) > MAX_ADDED_ROWS:
            what = f"`augment` would add {count * len(first_rows):,} rows, and the limit is {MAX_ADDED_ROWS:,}."
            raise InputError(what, "Add fewer levels.")
        self._like = np.tile(first_rows, count)
        """For each added row, a given one of the same occasion."""
        self._added_levels = np.repeat(np.arange(count), len(first_rows))

    def _of_occasions(self, names: Collection[str]) -> list[str]:
        """Without the columns of the level itself, such as an animal's sex."""
        return [name for name in names if not is_constant_within(_codes(self.given[name]), self._levels)]

    def _numbered(self, names: list[str]) -> np.ndarray:
        """Each row's occasion. Rows of one level that `names` do not tell apart are repeated visits."""
        combinations = np.zeros(self.given.size, dtype=np.int64)
        for codes in (_codes(self.given[name]) + 1 for name in names):
            combinations = pd.factorize(combinations * (codes.max() + 1) + codes)[0]
        repeats = pd.Series(combinations).groupby([self._levels, combinations]).cumcount().to_numpy()
        return np.where(self._levels < 0, -1, combinations * (repeats.max() + 1) + repeats)

    def _check_occasions(self, indices: Collection[str], predictors: list[str], doubting: bool) -> None:
        index, has_level = self.given[self.index], self._levels >= 0
        sizes = np.bincount(self._levels[has_level])[self._levels]
        if not len(short := np.flatnonzero(has_level & (sizes < len(np.unique(self._occasions[has_level]))))):
            return
        places = self._numbered(list(indices))
        if own := [name for name in predictors if not is_constant_within(_codes(self.given[name]), places)]:
            what = f"the levels of `{self.index}` differ in their {listing(f'`{name}`' for name in own)}"
            fix = "Give every level the same rows, with a blank outcome where it was not looked for."
            raise InputError(f"{what}, so the rows of an added level are not known.", fix)
        # A list of what was found leaves out the zeros, which would be taken for occasions that never were.
        numberings = [self._occasions, *(_codes(self.given[name]) for name in indices)]
        if doubting and any(map(self._lists_only_finds, numberings)):
            fix = "Give it a row with a 0 wherever it was looked for and not found, as the added levels have."
            raise index.error("has a level with fewer rows than there are occasions", short, fix)

    def _lists_only_finds(self, places: np.ndarray) -> bool:
        """Whether the levels lack some of these places, such as sites, and were found at all that they have."""
        counts = pd.DataFrame({name: self.given[name].numbers for name in self.detections})[self._levels >= 0]
        most = counts.groupby([self._levels[counts.index], places[counts.index]]).max()
        return len(most) < np.prod(most.index.levshape) and not np.any(most.max(axis=1) == 0)

    def _check_one_survey(self) -> None:
        """An added level is looked for at every occasion, which no animal is if each belongs to one plot or session."""
        is_made = np.any([~np.isnan(self.given[name].numbers) for name in self.detections], axis=0)
        rows = np.flatnonzero(is_made & (self._levels >= 0))
        surveys = _least_linked(self._levels[rows], self._occasions[rows])
        if len(apart := rows[surveys != surveys[:1]]):
            what = "has levels that share no occasion with the others, so the rows of an added level are not known"
            fix = "Give every level a 0 wherever it was looked for and not found, or fit each survey on its own."
            raise self.given[self.index].error(what, apart, fix)

    @property
    def size(self) -> int:
        return self.given.size + len(self._like)

    @property
    def given_size(self) -> int:
        return self.given.size

    @property
    def types(self) -> dict[str, ColumnType]:
        return self.given.types

    def columns_read(self) -> set[str]:
        return self.given.columns_read()

    def notes(self) -> list[str]:
        zeros = listing(f"`{name}`" for name in self.detections)
        added = f"`augment` adds {self.count:,} to the levels of `{self.index}`: never seen, with 0 for {zeros}."
        return [*self.given.notes(), added]

    def is_known_when_added(self, name: str) -> bool:
        """Whether an added level has a value in this column, as it has for a site's and not for a species' own."""
        if name in self.detections or self._new_codes(name) is not None:
            return True
        return name not in self._traits and is_constant_within(_codes(self.given.peek(name)), self._occasions)

    def _new_codes(self, name: str) -> np.ndarray | None:
        """For an index that gains levels, each added row's: the index itself, and those that only number rows."""
        if name == self.index or (name == SHEET_ROW and is_constant_within(_codes(self.given[name]), self._levels)):
            return self._added_levels
        return np.arange(len(self._like)) if name == ROW and ROW not in self.names else None

    def __getitem__(self, name: str) -> Column:
        self.given[name]  # which counts it as read, as `peek` must not
        return super().__getitem__(name)

    def _column(self, name: str) -> Column:
        given = self.given[name] if name in self.columns_read() else self.given.peek(name)
        if (codes := self._new_codes(name)) is not None:
            return _Index(given, self, codes)
        if name in self.detections:
            return _Detections(given, self)
        if self.is_known_when_added(name):
            return Column(given.reading, np.append(given._positions, given._positions[self._like]), given.key)
        return _Blank(given, self)


def _least_linked(levels: np.ndarray, occasions: np.ndarray) -> np.ndarray:
    """For each row, the least level that a chain of shared occasions leads to."""
    occasions, least = pd.factorize(occasions)[0], np.arange(levels.max(initial=0) + 1)
    while True:
        of_occasions, before = np.full(occasions.max(initial=0) + 1, len(least)), least.copy()
        np.minimum.at(of_occasions, occasions, before[levels])
        np.minimum.at(least, levels, of_occasions[occasions])
        least = least[least]  # so that a long chain takes few rounds
        if np.array_equal(least, before):
            return least[levels]


def _codes(column: Column) -> np.ndarray:
    """Numbers each row's cell, whatever the column's kind."""
    return np.append(column.reading.cells.codes, -1)[column._positions]


class _Blank(Column):
    """A column whose cells in the added rows come from no file."""

    def __init__(self, given: Column, data: Augmented) -> None:
        super().__init__(given.reading, np.append(given._positions, np.full(len(data._like), -1)), given.key)
        self._given, self._data = given, data

    @cached_property
    def numbers(self) -> np.ndarray:
        return np.append(self._given.numbers, self._added_numbers())

    def _added_numbers(self) -> np.ndarray:
        return np.full(len(self._data._like), np.nan)

    def own_rows(self) -> np.ndarray:
        """In a coarser table, occasions that share a row for a seen level do so for an added one."""
        data = self._data
        positions = self._given._positions[data._like]
        rows = np.unique(data._added_levels * (positions.max() + 2) + positions + 1, return_index=True)[1]
        return np.append(self._given.own_rows(), data.given_size + rows)

    def error(self, what: str, rows: np.ndarray, fix: str = "") -> InputError:
        if np.all(rows >= self._data.given_size):
            return InputError(f"column `{self.name}` {what}, in the rows that `augment` adds.", fix)
        return super().error(what, rows, fix)


class _Index(_Blank):
    def __init__(self, given: Column, data: Augmented, codes: np.ndarray) -> None:
        super().__init__(given, data)
        self._codes, self._count = codes, codes.max() + 1

    @cached_property
    def labels(self) -> Labels:
        seen, added = self._given.labels, [f"added_{n}" for n in range(1, self._count + 1)]
        if taken := sorted(set(added).intersection(seen.names)):
            raise InputError(f"`{taken[0]}` is a label of `{self.name}`, and of a level to add.", "Rename it.")
        return Labels([*seen.names, *added], np.append(seen.codes, len(seen.names) + self._codes))

    @cached_property
    def label_numbers(self) -> np.ndarray | None:
        numbers = self._given.label_numbers
        return None if numbers is None else np.append(numbers, np.full(self._count, np.nan))


class _Detections(_Blank):
    def _added_numbers(self) -> np.ndarray:
        """An occasion that is blank for every level was missed, for the added ones too."""
        occasions = self._data._occasions
        was_made = np.isin(occasions[self._data._like], occasions[~np.isnan(self._given.numbers)])
        return np.where(was_made, 0.0, np.nan)

    @cached_property
    def labels(self) -> Labels:
        seen, numbers = self._given.labels, self._given.label_numbers
        zeros = np.flatnonzero(numbers == 0) if numbers is not None else np.zeros(0, int)
        names, code = (seen.names, zeros[0]) if len(zeros) else ([*seen.names, "0"], len(seen.names))
        return Labels(names, np.append(seen.codes, np.where(np.isnan(self._added_numbers()), -1, code)))

    @cached_property
    def label_numbers(self) -> np.ndarray | None:
        numbers = self._given.label_numbers
        return numbers if numbers is None or 0 in numbers else np.append(numbers, 0.0)
