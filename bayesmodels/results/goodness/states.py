"""An outcome's law at each posterior draw, as a mixture over its hidden states, with no regard to what was seen."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesmodels.catalog import Family
from bayesmodels.catalog.domains import COUNT
from bayesmodels.elimination.step import with_state_axis
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Const
from bayesmodels.model.factors import Factor
from bayesmodels.model.model import Model
from bayesmodels.model.steps import clock_of
from bayesmodels.records import frozen
from bayesmodels.results.draws import CELLS_AT_ONCE, Draws
from bayesmodels.results.simulation.replicates import LEAST_DATA_SETS, Replicates

MOST_CELLS = 100_000_000
"""Draws times states times rows: about a second."""


class Mixed(NamedTuple):
    """At some of the draws. The arrays are draws by states by rows."""

    draws: slice
    weights: np.ndarray
    law: Family


@frozen(eq=False)
class OverHiddenStates:
    model: Model
    replicates: Replicates

    def mixtures(self, cells_a_state: int = 1) -> Iterator[Mixed] | None:
        """None if the states' chances are not a plain product, or are too many. Many states leave fewer draws."""
        factor = self.replicates.factor
        if not self._is_product(factor):
            return None
        work = cells_a_state * self._work(factor)
        for name in self._needed:
            work += len(self._states[name]) * sum(map(self._work, self._statements(name)))
        if MOST_CELLS // work < LEAST_DATA_SETS:
            return None
        count, step = min(len(self.replicates.posterior), MOST_CELLS // work), max(1, 4 * CELLS_AT_ONCE // work)
        return (self._at(slice(start, min(start + step, count))) for start in range(0, count, step))

    def _at(self, draws: slice) -> Mixed:
        values = {name: array[draws] for name, array in self.replicates.values.items()}
        chances: dict[str, np.ndarray] = {}
        for name, states in self._states.items():
            chances[name] = np.zeros((draws.stop - draws.start, len(states), self.model.plate_of(name).size))
            for factor, members in self._stages[name]:
                weights, law = self._mixture(factor, values, chances)
                own = (weights * np.nan_to_num(np.exp(law.log_density(states[:, None, None, None])))).sum(axis=2)
                chances[name][:, :, members] = np.moveaxis(own / own.sum(axis=0), 0, 1)
        weights, law = self._mixture(self.replicates.factor, values, chances)
        shape = draws.stop - draws.start, weights.shape[1], self.replicates.plate.size
        return Mixed(draws, np.broadcast_to(weights, shape), law)

    def _mixture(self, factor: Factor, values: Draws, chances: Draws) -> tuple[np.ndarray, Family]:
        names, weights, given = self._read_by(factor), np.ones((1, 1, 1)), with_state_axis(values)
        grids = np.meshgrid(*(np.arange(len(self._states[name])) for name in names), indexing="ij")
        for name, grid in zip(names, grids):
            weights = weights * chances[name][:, :, factor.member_of(name)][:, grid.ravel()]
            given[name] = self._states[name][grid.ravel(), None]
        return weights, factor.evaluator(given)(factor.law)

    def _read_by(self, factor: Factor) -> list[str]:
        return sorted(factor.law.unknowns & self.replicates.redrawn)

    def _work(self, factor: Factor) -> int:
        return factor.plate.size * math.prod(len(self._states[name]) for name in self._read_by(factor))

    @cached_property
    def _needed(self) -> list[str]:
        """Parents first."""
        ancestors = self.model.ancestors(self.replicates.factor.law.unknowns)
        return [name for name in ancestors if name in self.replicates.redrawn]

    def _statements(self, name: str) -> list[Factor]:
        """Without the unknown's own value, so that all that they read is what it rests on."""
        return [replace(factor, value=Const(0)) for factor in self.model.prior_factors(name)]

    def _is_product(self, outcome: Factor) -> bool:
        """Whether each statement reads one value of each hidden state, and those are independent of each other."""
        if not set(self._needed) <= set(self.model.hidden_states):
            return False
        lineage = {name: self.replicates.redrawn.intersection(self.model.ancestors({name})) for name in self._needed}
        if any(later in lineage[earlier] for earlier, later in combinations(self._needed, 2)):
            return False
        for factor in (outcome, *(own for name in self._needed for own in self._statements(name))):
            names = self._read_by(factor)
            if any((members := factor.member_of(name)) is None or members.min() < 0 for name in names):
                return False
            if any(lineage[one] & lineage[other] for one, other in combinations(names, 2)):
                return False
        return all(np.isfinite(self.replicates.values[name]).all() for name in self._needed)

    @cached_property
    def _states(self) -> dict[str, np.ndarray]:
        """Those that any replicate has. A count has some more on either side."""
        found = {}
        for name in self._needed:
            drawn = self.replicates.values[name]
            if self.model.priors[name].support is COUNT:
                margin = 3 + int(3 * np.sqrt(drawn.max()))
                first = max(drawn.min() - margin, 0)
                found[name] = np.arange(first, min(drawn.max() + margin, first + MOST_CELLS // LEAST_DATA_SETS))
            else:
                found[name] = np.sort(pd.unique(drawn.ravel()))
        return found

    @cached_property
    def _stages(self) -> dict[str, list[tuple[Factor, np.ndarray]]]:
        """For each unknown, its statements with the members that they give: a chain's step by step."""
        found = {}
        for name in self._needed:
            unknown, stages = self.model.unknowns[name], []
            for factor in self._statements(name):
                steps = np.zeros(factor.plate.size)
                if unknown.starts:
                    steps = factor.plate.values(Use(clock_of(self.model.plates.levels_plate(unknown.key)), As.LEVEL))
                stages += [(step, factor.part(own)) for step, own in pd.Series(steps).groupby(steps).indices.items()]
            stages.sort(key=lambda stage: stage[0])
            found[name] = [(factor, factor.positions(unknown.ref.at)) for _, factor in stages]
        return found
