"""One check: a number from the data, against the same number from each replicated data set."""

from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels.catalog.numerics import ROUNDING_OF_ARITHMETIC
from bayesmodels.records import frozen

TAIL_SHARE = 0.1
"""Past the furthest replicate, a tail is taken to fall off as it does in this share of them."""


@frozen()
class Statistic:
    name: str
    observed: np.ndarray
    """One value or, if it rests on the unknowns, one at the draw of each replicate."""
    simulated: np.ndarray
    if_high: str
    """What to try if the data's value is too high."""
    if_low: str = ""
    """Empty if a low value is no misfit."""
    figure: pd.DataFrame | None = None
    """For residuals against a column: `x, observed, expected, lower, upper`."""

    @cached_property
    def gaps(self) -> np.ndarray:
        """How far each valid replicate lies above the data."""
        gaps = self.simulated - self.observed
        is_tie = np.abs(gaps) <= ROUNDING_OF_ARITHMETIC * np.abs(self.simulated)
        return np.where(is_tie, 0.0, gaps)[np.isfinite(self.simulated) & ~np.isnan(gaps)]

    @property
    def p_value(self) -> float:
        return float(np.mean(self.gaps >= 0))

    @property
    def advice(self) -> str:
        return self.if_low if self.if_low and np.mean(self.gaps > 0) > 0.5 else self.if_high

    @property
    def tails(self) -> list[float]:
        """On each side that counts, the chance of a value this far out. A verdict on many checks needs small ones."""
        return [_chance_of_reaching(gaps) for gaps in ([self.gaps, -self.gaps] if self.if_low else [self.gaps])]


def _chance_of_reaching(gaps: np.ndarray) -> float:
    """The data count as one more data set. Beyond all replicates, it is the predictive tail of an exponential."""
    count = int(np.sum(gaps >= 0))
    chance, size = (count + 1) / (len(gaps) + 1), int(TAIL_SHARE * len(gaps))
    if count or not size:
        return chance
    start, *beyond = np.sort(gaps)[-size - 1 :]
    if np.isinf(start):  # the model rules the data out
        return 0.0
    # Whole numbers may all tie, and then their spread stands in for the scale of their tail.
    excess = np.sum(beyond - start) or size * np.std(gaps[np.isfinite(gaps)])
    return min(chance, float(TAIL_SHARE * (1 - start / excess) ** -size))


def steady_mean(values: np.ndarray) -> float:
    """Held within the central 95%. At a draw that expects next to nothing, a chi-square can outweigh all the rest."""
    return float(np.nanmean(np.clip(values, *np.nanquantile(values, [0.025, 0.975], method="nearest"))))


def as_ratio(name: str, statistic: Statistic, if_low: str) -> Statistic:
    """The same discrepancy in units of the replicates' mean, so that a right model gives about 1."""
    unit = steady_mean(statistic.simulated) or 1.0  # 0 if the model leaves nothing to chance
    return Statistic(name, statistic.observed / unit, statistic.simulated / unit, statistic.if_high, if_low)
