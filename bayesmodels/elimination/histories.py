"""A chain's members in the order of their steps, and which steps and whole histories are alike."""

from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from bayesmodels.model import expr as e
from bayesmodels.model.factors import Factor
from bayesmodels.model.steps import Timeline
from bayesmodels.records import frozen


@frozen()
class Lagged:
    """A factor on a chain."""

    factor: Factor
    members: np.ndarray
    """For each of its own members, the latest member of the chain that it reads."""
    lags: dict[e.Ref, int]
    """How many steps before that each reference lies."""

    @staticmethod
    def of(factor: Factor, names: Collection[str], timeline: Timeline) -> "Lagged | None":
        """None if its references are not the same few steps apart, within one group, at every member."""
        places = {ref: timeline.place[factor.positions(ref.at)] for ref in factor.refs if ref.name in names}
        if not places or not factor.pooled.isdisjoint(names):
            return None
        latest = np.max(list(places.values()), axis=0)
        groups = timeline.group[timeline.order]
        if any(np.ptp(latest - own) or np.any(groups[own] != groups[latest]) for own in places.values()):
            return None
        return Lagged(factor, timeline.order[latest], {ref: int(latest[0] - own[0]) for ref, own in places.items()})

    @property
    def reach(self) -> int:
        return max(self.lags.values())

    def fingerprints(self) -> np.ndarray:
        """Equal for two of the factor's members if it is the same function of the states at both."""
        factor, evaluate = self.factor, self.factor.evaluator({})
        columns = [] if factor.weights is None else [factor.weights]
        waiting, seen = [factor.law, factor.value], set[e.Expr](self.lags)
        while waiting:
            if (node := waiting.pop()) not in seen:
                seen.add(node)
                if node.is_data and not isinstance(e.unwrap(node), e.Law | e.Items):
                    columns.append(evaluate(node))
                else:
                    waiting += node.inline
        prints = np.zeros(factor.plate.size, np.uint64)
        for column in (column for column in columns if np.size(column) > 1):
            prints = _mixed(prints, np.asarray(column, dtype=float))
        return prints


@frozen()
class Table:
    """The sum of some factors at each member of a chain, with one column for each set of members that are alike."""

    column_of: np.ndarray
    representatives: np.ndarray
    parts: list[Lagged]
    """The factors at the representatives alone. Their `members` are columns."""

    @staticmethod
    def of(factors: list[Lagged], kinds: np.ndarray, is_read: np.ndarray) -> "Table":
        """Members of different `kinds` are never alike. Those that are not read need no column of their own."""
        # Sums of 64-bit hashes: among a million different members, two agree by chance once in 40 million fits.
        # A kind's starts from 1. From 0, kind k would have the hash of a factor number k that reads no data.
        prints = _mixed(np.ones(len(kinds), np.uint64), kinds)
        for number, lagged in enumerate(factors):
            np.add.at(prints, lagged.members, _mixed(lagged.fingerprints(), np.array([number])))
        read, column_of = np.flatnonzero(is_read), np.zeros(len(kinds), np.int64)
        column_of[read], first = _distinct(prints[read])
        representatives, parts = read[first], []
        for lagged in factors:
            if len(rows := np.flatnonzero(representatives[column_of[lagged.members]] == lagged.members)):
                parts.append(Lagged(lagged.factor.part(rows), column_of[lagged.members[rows]], lagged.lags))
        return Table(column_of, representatives, parts)

    @property
    def size(self) -> int:
        return len(self.representatives)

    @property
    def rows(self) -> int:
        return self.size + sum(part.factor.work for part in self.parts)


@frozen()
class Histories:
    """Groups with the same columns at every step have the same probability, which is computed once."""

    timeline: Timeline
    emission: Table
    transition: Table

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        """Numbered by length and then by copies, since the kernel takes several at once if they agree in those."""
        timeline = self.timeline
        steps = _mixed(np.zeros(len(timeline.order), np.uint64), timeline.place - timeline.starts[timeline.group])
        steps = _mixed(_mixed(steps, self.emission.column_of), self.transition.column_of)
        numbers, first = _distinct(np.add.reduceat(steps[timeline.order], timeline.starts[:-1]))
        order = np.lexsort((np.bincount(numbers), np.diff(timeline.starts)[first]))
        return np.argsort(order)[numbers], first[order]

    @property
    def of_group(self) -> np.ndarray:
        return self._distinct[0]

    @cached_property
    def copies(self) -> np.ndarray:
        return np.bincount(self.of_group)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.timeline.starts)[self._distinct[1]]

    @cached_property
    def steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each history starts, and each step's column in either table."""
        members = self.timeline.members_of(self._distinct[1])
        return np.r_[0, np.cumsum(self.lengths)], self.emission.column_of[members], self.transition.column_of[members]

    @cached_property
    def members(self) -> np.ndarray:
        """Of every group, history by history."""
        return self.timeline.members_of(np.argsort(self.of_group, kind="stable"))

    def repeated(self, times: int) -> tuple[np.ndarray, np.ndarray]:
        """The copies and members of so many draws, one after another, that share their probabilities."""
        if times == 1:
            return self.copies, self.members
        draws = np.arange(times)[:, None] * len(self.members)
        by_history = np.split(self.members, np.cumsum(self.copies * self.lengths)[:-1])
        return times * self.copies, np.concatenate([(draws + own).ravel() for own in by_history])


def _mixed(prints: np.ndarray, values: np.ndarray) -> np.ndarray:
    return pd.util.hash_array(prints + pd.util.hash_array(values.view(np.uint64) + 1))


def _distinct(prints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each one's number among the distinct ones, and the first that has each number."""
    numbers = pd.factorize(prints)[0].astype(np.int64)
    return numbers, np.unique(numbers, return_index=True)[1]
