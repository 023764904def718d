"""Which rows count: for each outcome, for reductions, and in the levels of an index."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce

import numpy as np

from bayesmodels.data.dataset import departures
from bayesmodels.errors import InputError, Problems, listing
from bayesmodels.model import expr as e
from bayesmodels.model.branches import needed_at
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.plate_keys import ROWS_USED, rows_of
from bayesmodels.model.plate_set import Plates
from bayesmodels.model.plates import Plate
from bayesmodels.model.steps import begun
from bayesmodels.model.variables import Outcome, Unknown
from bayesmodels.records import frozen

DROP_ADVICE = "Fill it in, or add `missing: drop` to leave such rows out."


@frozen()
class _Gap:
    """Where a column that an outcome needs is missing."""

    column: str
    is_missing: np.ndarray
    """At each of the outcome's rows."""
    plate: Plate
    members: np.ndarray
    """For each of those rows, the member of `plate` at which the column is read."""


class RowChoice:
    def __init__(
        self,
        columns: Columns,
        tables: Mapping[str, Columns],
        entries: Mapping[str, list[str]],
        unknowns: list[Unknown],
        outcomes: list[Outcome],
        drop_missing: bool,
    ) -> None:
        self.columns, self.outcomes, self.drop_missing = columns, outcomes, drop_missing
        self.notes: list[str] = []
        self._lacking = dict(self._lacking_for_priors(unknowns))
        usable = ~_any_of(self._lacking.values(), columns.size)
        own = {outcome.name: self._own_rows(outcome) for outcome in outcomes}
        plates = self._plates_before_dropping(own, usable, entries, tables)
        plates = plates.changed(chains={u.key: begun(u, plates) for u in unknowns if u.key.begins_late})
        problems, fitted, reduced = Problems(), {}, {}
        for outcome in outcomes:
            with problems.gathering():
                fitted[rows_of(outcome.name)], reduced[outcome.name] = self._choose(outcome, own[outcome.name], plates)
        problems.raise_any()
        self.plates = plates.changed(rows=fitted | {ROWS_USED: self._union(reduced, usable)})
        self._note_lost_levels(usable)

    def _plates_before_dropping(
        self,
        own: Mapping[str, np.ndarray],
        usable: np.ndarray,
        entries: Mapping[str, list[str]],
        tables: Mapping[str, Columns],
    ) -> Plates:
        """Conditions, lags and the beginnings of chains are worked out on these."""
        kept = {}
        for outcome in self.outcomes:
            rows = own[outcome.name]
            kept[outcome.name] = rows if outcome.condition else rows[~self._is_blank(outcome, rows)]
        of_outcomes = {rows_of(name): rows for name, rows in kept.items()}
        return Plates(self.columns, usable, of_outcomes | {ROWS_USED: self._union(kept, usable)}, entries, tables)

    def _lacking_for_priors(self, unknowns: list[Unknown]) -> Iterator[tuple[tuple[Use, tuple[str, ...]], np.ndarray]]:
        """A row cannot put its level in the model if it lacks a column that the level's prior needs."""
        columns = self.columns
        for unknown in unknowns:
            indices = unknown.key.indices
            group = tuple(index for index in indices if index not in columns.clocks)
            if not group or not all(index in columns.dataset for index in group):
                continue
            groups = columns.groups(group)
            for use in sorted({use for law in unknown.laws for use in law.uses if columns.has(use)}):
                is_blank = np.isnan(columns.values(use))
                if group == indices:
                    yield (use, group), (groups >= 0) & is_blank
                elif is_blank.any() and self._is_of_groups_alone(use, group):  # any of a group's steps may give it
                    yield (use, group), (groups >= 0) & ~np.isin(groups, groups[~is_blank])

    def _is_of_groups_alone(self, use: Use, group: tuple[str, ...]) -> bool:
        """Else a group that lacks the column may find it in the other groups at the same step."""
        columns = self.columns
        is_of_steps = any(columns.is_constant_within(use, (clock,)) for clock in columns.clocks)
        return columns.is_constant_within(use, group) and not is_of_steps

    def _note_lost_levels(self, usable: np.ndarray) -> None:
        for (use, indices), lacking in self._lacking.items():
            groups = self.columns.groups(indices)
            if lacking.any() and len(lost := np.setdiff1d(groups[lacking], groups[usable])):
                levels = f"{_counted(len(lost), 'level')} of `{listing(indices)}`"
                self.notes.append(f"{levels} left out of the model and its sums, for a missing `{use.column}`.")

    def _is_blank(self, outcome: Outcome, rows: np.ndarray) -> np.ndarray:
        """An interval is blank only if both its ends are."""
        return ~np.any([np.isfinite(self.columns.values(use)[rows]) for use in outcome.value.uses], axis=0)

    def _is_estimated(self, name: str, rows: np.ndarray) -> np.ndarray:
        return (
            self.columns.values(Use(name, As.GAP))[rows] >= 0
            if name in self.columns.gaps
            else np.zeros(len(rows), bool)
        )

    def _own_rows(self, outcome: Outcome) -> np.ndarray:
        """One for each row of its file or, if it is written with an index, for each level that has a value."""
        column = self.columns.dataset[outcome.name]
        rows = column.own_rows()
        if (is_blank := self._is_blank(outcome, rows)).all():
            raise column.error("is missing in every row", rows, "There is nothing to fit.")
        if outcome.indices == column.key:
            return np.sort(rows)
        use, filled = min(outcome.value.uses), rows[~is_blank]
        groups = self.columns.groups(outcome.indices)[filled]
        if len(varying := departures(self.columns.values(use)[filled], groups)):
            raise column.error(f"varies within a {listing(outcome.indices)}", filled[varying], "Leave out its index.")
        if len(unplaced := filled[groups < 0]):
            raise column.error(f"has a value where `{listing(outcome.indices)}` is missing", unplaced, "Fill it in.")
        return np.union1d(filled[np.unique(groups, return_index=True)[1]], rows[is_blank])

    def _choose(self, outcome: Outcome, rows: np.ndarray, plates: Plates) -> tuple[np.ndarray, np.ndarray]:
        """The rows of its likelihood; and those that reductions see, with those that `if` or a lag passes over."""
        name, evaluate = outcome.name, Evaluator(plates, plates.used.at(rows))
        is_blank, holds = self._is_blank(outcome, rows), self._holds(outcome, evaluate)
        if count := _count(holds & is_blank & ~self._is_estimated(name, rows), evaluate.plate):
            self.notes.append(f"`{name}` is missing in {_counted(count, 'row')}, left out of the likelihood.")
        parts = [outcome.condition, outcome.law] if outcome.condition else [outcome.law]
        is_early = _any_of((_is_before_first_step(part, evaluate) for part in parts), len(rows))
        is_lag_only = holds & ~is_blank & is_early
        if count := _count(is_lag_only, evaluate.plate):
            note = f"{_counted(count, 'row')} of `{name}` used only as lags: their own lag is before the first step."
            self.notes.append(note)
        is_fitted = holds & ~is_blank & ~is_early
        if outcome.condition:
            is_fitted &= ~self._dropped(outcome, outcome.condition, evaluate, is_fitted)
            if len(undecided := rows[is_fitted & np.isnan(evaluate.at_members(outcome.condition))]):
                what = f"has a value where `{outcome.condition.text}` is neither true nor false"
                raise self.columns.error(name, what, undecided, "Remove these rows, or change the condition.")
        is_fitted &= ~self._dropped(outcome, outcome.law, evaluate, is_fitted)
        if not is_fitted.any():
            fix = "Check its `if` and its lags against the data."
            raise InputError(f"no row is left for `{name}`.", fix, outcome.where)
        return rows[is_fitted], rows[is_fitted | ~holds | is_lag_only]

    def _holds(self, outcome: Outcome, evaluate: Evaluator) -> np.ndarray:
        """False only where its `if` is known to be false: not where a column that it reads is missing."""
        size = evaluate.plate.size
        if not outcome.condition:
            return np.ones(size, bool)
        has_gap = _any_of((gap.is_missing for gap in self._gaps(outcome, outcome.condition, evaluate)), size)
        is_early = _is_before_first_step(outcome.condition, evaluate)
        return (evaluate.at_members(outcome.condition) != 0) | has_gap | is_early

    def _dropped(self, outcome: Outcome, expr: e.Expr, evaluate: Evaluator, is_wanted: np.ndarray) -> np.ndarray:
        gaps = [gap for gap in self._gaps(outcome, expr, evaluate) if np.any(gap.is_missing & is_wanted)]
        is_dropped = is_wanted & _any_of((gap.is_missing for gap in gaps), len(is_wanted))
        if not gaps:
            return is_dropped
        is_all = np.array_equal(is_dropped, is_wanted)
        if not self.drop_missing or is_all:
            fix = "No row is complete." if is_all else DROP_ADVICE
            if all(gap.column in outcome.together for gap in gaps):
                fix = "Write 0 if none were counted. To leave out the rows that lack a count, add `missing: drop`."
            errors = (g.plate.error(g.column, "is missing", g.members[g.is_missing & is_wanted], fix) for g in gaps)
            raise InputError(problem for error in errors for problem in error.problems)
        count, lacking = _count(is_dropped, evaluate.plate), listing(dict.fromkeys(f"`{gap.column}`" for gap in gaps))
        self.notes.append(f"{_counted(count, 'row')} of `{outcome.name}` dropped for a missing {lacking}.")
        return is_dropped

    def _gaps(self, outcome: Outcome, expr: e.Expr, evaluate: Evaluator) -> Iterator[_Gap]:
        plate, each = evaluate.plate, np.arange(evaluate.plate.size)
        for use in sorted(filter(self.columns.has, expr.uses)):
            yield _Gap(use.column, np.isnan(plate.values(use)), plate, each)
        for node in e.walk(expr, inline_only=True):
            if isinstance(node, e.Lookup) and isinstance(node.body, e.Column):
                members = evaluate.at_members(node.at)
                is_missing = (members >= 0) & np.isnan(evaluate.at_members(node))
                yield _Gap(node.body.name, is_missing, evaluate.plates[node.at.plate], members)
        if expr is outcome.law:
            rows = plate.values(Use("", As.ROW)).astype(int)
            for (use, _), lacking in self._lacking.items():
                yield _Gap(use.column, lacking[rows], plate, each)

    def _union(self, rows: Mapping[str, np.ndarray], usable: np.ndarray) -> np.ndarray:
        """An outcome of a sites file stands on one of its site's rows: it adds that row only if no other is used."""
        if not rows:
            return np.flatnonzero(usable) if self.columns.size else np.zeros(1, int)
        found = np.zeros(0, int)
        for outcome in sorted(self.outcomes, key=lambda outcome: bool(outcome.indices)):
            own = rows[outcome.name]
            if outcome.indices:
                groups = self.columns.groups(outcome.indices)
                own = own[~np.isin(groups[own], groups[found])]
            found = np.union1d(found, own) if len(found) else own
        return found


def _is_before_first_step(expr: e.Expr, evaluate: Evaluator) -> np.ndarray:
    """Whether a lag leads out of the clock, or to a step before a chain begins."""
    result = np.zeros(evaluate.plate.size, bool)
    lags = [node for node in e.walk(expr, inline_only=True) if isinstance(node, e.IndexMap) and node.is_lag]
    needed = needed_at(expr, evaluate) if lags else {}
    for lag in lags:
        has_levels = np.all([~np.isnan(evaluate.plate.values(use)) for use in lag.uses], axis=0)
        result |= (evaluate.at_members(lag) < 0) & has_levels & needed[lag]
    return result


def _any_of(masks: Iterable[np.ndarray], size: int) -> np.ndarray:
    return reduce(np.logical_or, masks, np.zeros(size, bool))


def _count(is_counted: np.ndarray, plate: Plate) -> int:
    return int(np.sum(is_counted & plate.is_given))


def _counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"
