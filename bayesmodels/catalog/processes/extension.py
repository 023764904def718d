"""A Gaussian process at points where it was not fitted."""

import math
from dataclasses import field

import numpy as np

from bayesmodels.catalog.family import Rng
from bayesmodels.catalog.processes.gp import GP
from bayesmodels.catalog.processes.neighbours import Conditionals, max_min_order, surrounding_earlier, tree_of
from bayesmodels.kernels import BLEND
from bayesmodels.records import frozen

TIERS = ((300, 0, 96), (1000, 1 / 20, 48), (0, 1, 16))
"""Up to so many further points, or this share of them if that is more, have so many neighbours. The first have the
widest gaps, and all the rest lean on them. The cost grows with the cube of the neighbours."""
RUNG, SMOOTHEST_RUNG = 1 / 5, 1 / 16
"""Regressions on the neighbours are worked out at lengths whose logs are this far apart, and each draw's are the cubic
through the four around its own. The second number is for the squared exponential, whose regressions change faster."""
AROUND = np.arange(-1, 3)
MOST_KEPT = 32
"""Of those tables, for later draws. Together they then take a few times the memory of the distances."""


@frozen(eq=False)
class Extension:
    """Further points of one process, each conditioned on some around it, of the known ones and of those before it."""

    points: np.ndarray
    """The known ones, and then the further ones."""
    wanted: np.ndarray
    """Where those that were asked for stand among them."""
    read: np.ndarray
    """The known ones that are neighbours."""
    conditionals: Conditionals | None
    """Over those that are read, and then the further ones, if there are any."""
    _tables: dict[tuple[float, str], np.ndarray] = field(default_factory=dict, repr=False)

    @staticmethod
    def to(asked: np.ndarray, known: np.ndarray, in_all: int) -> "Extension":
        """`asked` may be one block of `in_all` points."""
        distinct, repeats = np.unique(asked, axis=0, return_inverse=True)
        gaps, wanted = tree_of(known).query(distinct)
        if not len(further := np.flatnonzero(gaps > 0)):
            return Extension(known, wanted[repeats], further, None)
        further = further[max_min_order(distinct[further], gaps[further])]
        wanted[further] = len(known) + np.arange(len(further))
        points = np.vstack([known, distinct[further]])
        shares = [min(1, max(least / in_all, share)) for least, share, _ in TIERS]
        ends = [len(known) + math.ceil(share * len(further)) for share in shares]
        tables = [
            surrounding_earlier(points[:stop], max(1, min(count, stop - 1)), len(known), start)
            for start, stop, (*_, count) in zip([len(known), *ends], ends, TIERS)
            if start < stop
        ]
        used = np.unique(np.concatenate([table[table >= 0] for table in tables]))
        parts = [Conditionals.on_nearest(points[used], np.where(t < 0, -1, np.searchsorted(used, t))) for t in tables]
        return Extension(points, wanted[repeats], used[used < len(known)], Conditionals.joined(parts))

    def draw(self, law: GP, read: np.ndarray, rng: Rng) -> np.ndarray:
        """At the further points, given draws of the values that are read."""
        rows, count = self.conditionals, len(read)
        assert rows
        given = np.hstack([read, law.sd * rng.standard_normal((count, len(rows.own)))])
        lengths, shares = _blend(np.ravel(law.length), SMOOTHEST_RUNG if law.kernel == "squared_exponential" else RUNG)
        distinct, chosen = np.unique(lengths, return_inverse=True)
        if len(self._tables) > MOST_KEPT:
            self._tables.clear()
        tables = [self._table(rows, length, law.kernel) for length in distinct.tolist()]
        chosen, shares = (np.broadcast_to(own, (count, shares.shape[1])) for own in (chosen, shares))
        sizes = np.array([*given.shape, len(rows.own), shares.shape[1], len(tables)])
        drawn = BLEND(given, chosen, shares, rows.starts, rows.columns, sizes, *tables, shape=given.shape)
        return drawn[:, read.shape[1] :]

    def _table(self, rows: Conditionals, length: float, kernel: str) -> np.ndarray:
        """In each row: the neighbours' weights, and then the log of the sd that they leave."""
        if (length, kernel) not in self._tables:
            table = rows.coefficients(np.array([length]), kernel)
            precisions = table[rows.diagonal]
            table /= np.repeat(-precisions, np.diff(rows.starts))
            table[rows.diagonal] = -np.log(precisions)
            self._tables[length, kernel] = table
        return self._tables[length, kernel]


def _blend(lengths: np.ndarray, rung: float) -> tuple[np.ndarray, np.ndarray]:
    """For each length: those whose tables it takes, and their shares. One that all draws have is taken as it is."""
    if len(lengths) == 1:
        return lengths[:, None], np.ones((1, 1))
    place = np.log(lengths)[:, None] / rung
    rungs = np.floor(np.where(np.isfinite(place), place, 0)) + AROUND
    gaps = place - rungs
    shares = [np.prod(gaps[:, own != AROUND] / (own - AROUND[own != AROUND]), axis=1) for own in AROUND]
    return np.exp(rung * rungs), np.column_stack(shares)
