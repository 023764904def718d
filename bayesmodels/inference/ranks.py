"""Sorting and ranking the draws of many quantities at once, a row for each."""

from functools import cache

import numpy as np
from scipy import special

from bayesmodels.records import frozen

ALL_BUT_SIGN = 2**63 - 1


@frozen()
class Ranking:
    ordered: np.ndarray
    """Each row, sorted."""
    sources: np.ndarray
    """Where each of those values was, among all the rows laid end to end."""

    @staticmethod
    def of(rows: np.ndarray) -> "Ranking":
        """For contiguous rows of float64."""
        size = rows.shape[1]
        # Each value's bits, made to sort as integers, with its position in the last few: a third of an argsort's time.
        bits, last_few = rows.view(np.int64), 2 ** (size - 1).bit_length() - 1
        keys = bits >> 63
        keys &= ALL_BUT_SIGN
        keys ^= bits
        keys &= ~last_few
        keys |= np.arange(size)
        keys.sort()
        starts = np.arange(0, rows.size, size)[:, None]
        keys &= last_few
        keys += starts
        ordered = rows.take(keys, mode="wrap")  # the mode that checks least
        # Values that differ only in those last bits may be out of order.
        if len(unsorted := np.flatnonzero(~(ordered[:, 1:] >= ordered[:, :-1]).all(axis=1))):
            keys[unsorted] = rows[unsorted].argsort() + starts[unsorted]
            ordered[unsorted] = rows.take(keys[unsorted])
        return Ranking(ordered, keys)

    def normal_scores(self) -> np.ndarray:
        """In the rows' own order. Ties share their mean rank, so a repeated draw counts as the one draw that it is."""
        size, table = self.ordered.shape[1], _score_table(self.ordered.shape[1])
        scores = np.tile(table[::2], len(self.ordered))
        ordered = self.ordered.ravel()
        equals_next = ordered[1:] == ordered[:-1]
        equals_next[size - 1 :: size] = False
        if len(tied := np.flatnonzero(equals_next)):  # each run of equal values, but for its last
            starts_run = np.concatenate([[True], tied[1:] != tied[:-1] + 1])
            starts = np.flatnonzero(starts_run)
            first, lengths = tied.take(starts), np.diff(starts, append=len(tied))
            shared = table.take(2 * (first - first // size * size) + lengths)
            scores[tied], scores[first + lengths] = shared.take(starts_run.cumsum() - 1), shared
        unsorted = np.empty_like(scores)
        unsorted[self.sources.ravel()] = scores
        return unsorted.reshape(self.ordered.shape)


@frozen()
class Tally:
    """Serves as a `Ranking` for whole numbers of a small range, with no sort."""

    values: np.ndarray
    """From the least to the greatest."""
    counts: np.ndarray
    """By row and value."""
    cells: np.ndarray
    """For each draw, the place among all the `counts` where it is counted."""

    @staticmethod
    def of(rows: np.ndarray) -> "Tally":
        cells = rows.astype(np.intp)
        values = np.arange(cells.min(), cells.max() + 1)
        cells += len(values) * np.arange(len(rows))[:, None] - values[0]
        counts = np.bincount(cells.ravel(), minlength=len(rows) * len(values))
        return Tally(values.astype(float), counts.reshape(len(rows), -1), cells)

    @property
    def ordered(self) -> np.ndarray:
        return np.tile(self.values, len(self.counts)).repeat(self.counts.ravel()).reshape(self.cells.shape)

    def normal_scores(self) -> np.ndarray:
        first_plus_last = 2 * self.counts.cumsum(axis=1) - self.counts - 1  # out of range only for a value never drawn
        return _score_table(self.cells.shape[1]).take(first_plus_last, mode="clip").take(self.cells)


@cache
def _score_table(size: int) -> np.ndarray:
    """The normal score of each rank, in steps of a half."""
    return special.ndtri((np.arange(2 * size - 1) / 2 + 1 - 3 / 8) / (size + 1 / 4)).astype(np.float32)
