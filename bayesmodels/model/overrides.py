"""Columns with other numbers than the data's: along a fitted curve, or in a simulated data set."""

from collections.abc import Mapping
from dataclasses import field, replace

import numpy as np

from bayesmodels.model.columns import Columns, Use
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen


@frozen(eq=False)
class AtValues(Plate):
    """The members of `whole`, with some columns set. What is scaled or reduced keeps the data's values."""

    whole: Plate
    given: Mapping[Use, float | np.ndarray]

    @property
    def size(self) -> int:
        return self.whole.size

    def values(self, use: Use) -> np.ndarray:
        return np.full(self.size, self.given[use]) if use in self.given else self.whole.values(use)


@frozen(eq=False)
class _Replaced(Columns):
    numbers: Mapping[Use, np.ndarray] = field(default_factory=dict)

    def values(self, use: Use) -> np.ndarray:
        return self.numbers[use] if use in self.numbers else super().values(use)


def with_values(plates: Plates, numbers: Mapping[Use, np.ndarray]) -> Plates:
    """As if the data had these values at each row."""
    old = plates.columns
    return replace(plates, columns=_Replaced(old.dataset, old.shared, old.clocks, gaps=old.gaps, numbers=numbers))
