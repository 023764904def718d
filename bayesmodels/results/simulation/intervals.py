"""The predictive check of values that are known only to lie in intervals."""

import numpy as np
import pandas as pd

from bayesmodels.results.simulation.tallies import compared, counts_of

MOST_STEPS = 500
SETTLED = 1e-5
MOST_POINTS = 100
MOST_DATA_SETS = 200


def survival_between(lower: np.ndarray, upper: np.ndarray, new: np.ndarray, is_discrete: bool) -> pd.DataFrame:
    """The share above each upper end, by Turnbull's estimate.

    The simulated values are put in intervals too, or their band would be too narrow where the data's overlap.
    """
    if not len(times := np.unique(upper[np.isfinite(upper)])):
        times = np.unique(lower)
    times = times[np.unique(np.linspace(0, len(times) - 1, MOST_POINTS).astype(int))]
    # Cell k runs up to times[k], and the last is beyond them all. A continuous value lies above its lower end.
    is_closed = is_discrete | (lower == upper)
    first = np.where(is_closed, np.searchsorted(times, lower, "left"), np.searchsorted(times, lower, "right"))
    ends, counts = np.unique([first, np.searchsorted(times, upper)], axis=1, return_counts=True)
    cells = np.arange(len(times) + 1)
    holds = 1.0 * ((ends[0][:, None] <= cells) & (cells <= ends[1][:, None]))
    if not holds[:, -1].any():  # a simulated value may lie beyond all the data's intervals
        holds, counts = np.vstack([holds, cells == len(times)]), np.append(counts, 0)
    shares = _turnbull(holds, counts[None])
    # How often a value in an interval is recorded as that interval: its rows, over the share of values that it holds.
    chances = holds.T * np.divide(counts, holds @ shares[0], out=np.ones(len(counts)), where=counts > 0)
    of_cells, rng = counts_of(np.searchsorted(times, new[:MOST_DATA_SETS]), len(cells)), np.random.default_rng(0)
    recorded = np.sum([rng.multinomial(n, own / own.sum()) for n, own in zip(of_cells.T, chances)], axis=0)
    surviving = np.maximum(1 - np.cumsum(np.vstack([shares, _turnbull(holds, recorded)]), axis=1)[:, :-1], 0)
    return compared(times, surviving[0], surviving[1:])


def _turnbull(holds: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The cells' most likely shares, by EM. `holds` is intervals by cells, and `counts` data sets by intervals."""
    seen = counts / counts.sum(axis=1, keepdims=True)
    shares = np.full((len(counts), holds.shape[1]), 1 / holds.shape[1])
    for _ in range(MOST_STEPS):
        before, shares = shares, shares * (seen / np.maximum(shares @ holds.T, np.finfo(float).tiny) @ holds)
        if np.abs(shares - before).max() < SETTLED:
            break
        shares[shares < SETTLED**4] = 0  # on their way to 0, they would pass through the slow subnormal numbers
    return shares
