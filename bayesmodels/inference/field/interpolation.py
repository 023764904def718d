"""A GP's coefficients at any length, from those at a few. Working them out afresh is half of a chain's time.

They are smooth in the log of the length, so each short stretch of it gets a Chebyshev series.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

STRETCH, NODES = 0.5, chebyshev.chebpts1(10)
TOLERANCE = 1e-7
"""Of a series' last term, beside its first. Where that is not met, as when rounding shows, nothing is interpolated."""
MAX_BYTES, LEAST_STRETCHES = 300_000_000, 6
"""Of all the series that are kept. With room for fewer, they would be made again too often."""


class Interpolated:
    def __init__(self, kernel: Callable[..., np.ndarray]) -> None:
        """`kernel` takes each row's length, arrays that never change, and last an array of the result's shape."""
        self._kernel, self._series = kernel, dict[int, np.ndarray | None]()

    def __call__(self, lengths: np.ndarray, *fixed: np.ndarray) -> np.ndarray:
        length, room = np.ravel(lengths)[0], MAX_BYTES // (len(NODES) * fixed[-1].nbytes)
        if room < LEAST_STRETCHES or not 0 < length < np.inf or np.any(lengths != length):
            return self._kernel(lengths, *fixed)
        stretch, share = divmod(math.log(length) / STRETCH, 1)
        if (key := int(stretch)) not in self._series:
            if len(self._series) >= room:
                del self._series[next(iter(self._series))]
            self._series[key] = self._fitted(key, np.shape(lengths), fixed)
        if (series := self._series[key]) is None:
            return self._kernel(lengths, *fixed)
        return (np.cos(np.arange(len(NODES)) * math.acos(2 * share - 1)) @ series).reshape(fixed[-1].shape)

    def _fitted(self, stretch: int, shape: tuple[int, ...], fixed: tuple[np.ndarray, ...]) -> np.ndarray | None:
        lengths = np.exp(STRETCH * (stretch + (NODES + 1) / 2))
        at_nodes = np.array([self._kernel(np.full(shape, length), *fixed).ravel() for length in lengths])
        series = np.linalg.inv(chebyshev.chebvander(NODES, len(NODES) - 1)) @ at_nodes
        return series if np.linalg.norm(series[-1]) < TOLERANCE * np.linalg.norm(series[0]) else None
