"""The factors of the joint density."""

import math
from collections.abc import Container
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels.arrays import Array, broadcast
from bayesmodels.catalog import Family
from bayesmodels.model.evaluate import Evaluator, Values
from bayesmodels.model.expr import Dot, Expr, IndexMap, Law, Lookup, Ref, walk
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.records import frozen

MERGE_IF_SHARE_LEFT = 0.7


@frozen(eq=False)
class Factor:
    """The density of `value` under `law`, at each member of `plate`: an outcome's likelihood or an unknown's prior."""

    name: str
    law: Law
    value: Expr
    plates: Plates
    plate: Plate
    weights: np.ndarray | None = None
    """How many identical members each stands for."""
    ordered: bool = False

    @property
    def is_likelihood(self) -> bool:
        return self.value.is_data

    @property
    def observed(self) -> np.ndarray:
        return self.evaluator({}).at_members(self.value)

    @property
    def unknowns(self) -> frozenset[str]:
        return self.law.unknowns | self.value.unknowns

    @property
    def work(self) -> int:
        return self.plate.size

    def evaluator(self, values: Values) -> Evaluator:
        return Evaluator(self.plates, self.plate, values, is_of_density=True)

    def positions(self, at: IndexMap) -> np.ndarray:
        return self.evaluator({}).at_members(at)

    @cached_property
    def refs(self) -> list[Ref]:
        """The unknowns that each member reads one value of."""
        return [node for node in walk(self.law, self.value, inline_only=True) if isinstance(node, Ref)]

    @cached_property
    def pooled(self) -> frozenset[str]:
        """The unknowns of which one member may read many values, as through a sum."""
        pools = (node for node in walk(self.law, inline_only=True) if isinstance(node, Lookup | Dot))
        return frozenset().union(*(pool.unknowns for pool in pools))

    def finest_of(self, names: Container[str]) -> IndexMap | None:
        """Where it reads the one of these indexed unknowns that has the most members."""
        maps = (ref.at for ref in self.refs if ref.name in names and ref.at.plate.indices)
        return max(maps, key=lambda at: self.plates[at.plate].size, default=None)

    def member_of(self, name: str) -> np.ndarray | None:
        """For each member, the one value of the unknown `name` that it reads; None if some read several."""
        found = [self.positions(ref.at) for ref in self.refs if ref.name == name]
        if name in self.pooled or not found or any(not np.array_equal(found[0], other) for other in found[1:]):
            return None
        return found[0]

    def log_density(self, values: Values) -> Array:
        evaluate = self.evaluator(values)
        result = entry_log_density(evaluate(self.law), evaluate(self.value), self.ordered)
        return broadcast(result if self.weights is None else self.weights * result, (self.plate.size,))

    def part(self, members: np.ndarray | slice) -> "Factor":
        weights = None if self.weights is None else self.weights[members]
        return replace(self, plate=self.plate.part(members), weights=weights)

    def merged(self) -> "Factor":
        """The same factor, with one weighted row for each set of identical rows."""
        if not self.is_likelihood or (codes := self.alike(self.observed)) is None:
            return self
        _, first, counts = np.unique(codes, return_index=True, return_counts=True)
        return replace(self, plate=self.plate.part(first), weights=counts.astype(float))

    def alike(self, *further: np.ndarray) -> np.ndarray | None:
        """A number for each set of rows that agree in all that the law reads, and in `further`; None if few do."""
        codes = np.zeros(self.plate.size, dtype=np.int64)
        for column in (*further, *map(self.plate.values, sorted(self.law.uses))):
            column_codes, distinct = pd.factorize(column, use_na_sentinel=False)
            codes, combinations = pd.factorize(codes * len(distinct) + column_codes)
            if len(combinations) > MERGE_IF_SHARE_LEFT * self.plate.size:
                return None
        return codes


def entry_log_density(law: Family, x: Array, ordered: bool) -> Array:
    """Keeping n values in increasing order multiplies their density by n!, which is shared out among them."""
    if not ordered:
        return law.log_density(x)
    size = x.shape[-1]
    return law.log_density(x) + np.float64(math.lgamma(size + 1) / size)
