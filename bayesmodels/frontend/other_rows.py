"""What a row of another table reads at a lagged or picked level, as in `psi[site, year - 1]` and `psi(year=2020)`."""

from dataclasses import replace

import numpy as np

from bayesmodels.errors import listing
from bayesmodels.frontend.scope import Names
from bayesmodels.frontend.substitute import Pick, Substitution
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Column, Const, Expr, IndexMap, Lookup
from bayesmodels.model.plate_keys import levels_of


def own_indices(at: IndexMap) -> tuple[str, ...]:
    """Those at which the map keeps the row's own level."""
    slots = zip(at.plate.indices, at.args)
    return tuple(index for index, subscript in slots if isinstance(subscript, Column) and subscript.name == index)


def reads_another_row(at: IndexMap) -> bool:
    """Whether it is lagged, or picks some of its levels. One that picks them all names a member of the fit."""
    return at.is_lag or 0 < len(own_indices(at)) < len(at.args)


def changes_by_step(table: Columns, use: Use, indices: tuple[str, ...]) -> bool:
    """Whether the table follows its groups through time, and gives the column other values on the way."""
    group = tuple(index for index in indices if index not in table.clocks)
    is_listed = all(name in table.dataset for name in (use.column, *indices))
    return is_listed and group != indices and not table.is_constant_within(use, group)


def without_own(at: IndexMap) -> IndexMap:
    others = {index: subscript for index, subscript in zip(at.plate.indices, at.args) if index not in own_indices(at)}
    return replace(at, args=tuple(others.values()), plate=levels_of(*others))


class AtOtherLevel(Pick):
    """A prior at a lagged or picked level. What belongs to the row's own site stays the row's."""

    def column(self, column: Column) -> Expr:
        is_own = self.names.columns.is_constant_within(Use(column.name, column.way), own_indices(self.at))
        return column if is_own and column.name not in self.subscripts else super().column(column)


class StepByStep(Substitution):
    """In a table that has the clock, each step of a forecast reads the columns of its own row."""

    def __init__(self, names: Names, table: Columns, step: IndexMap | None = None) -> None:
        super().__init__(names)
        self.table, self.step = table, step

    def _at(self, drawn: e.Unseen) -> e.Unseen:
        if not all(index in self.table.dataset for index in self.table.clocks.intersection(drawn.ref.at.plate.indices)):
            return drawn
        return drawn.map(StepByStep(self.names, self.table, drawn.ref.at))

    def _has_clock(self, at: IndexMap) -> bool:
        return not self.table.clocks.isdisjoint(at.plate.indices)

    def rewrite(self, expr: Expr) -> Expr:
        if isinstance(expr, e.Forecast):
            return replace(expr, steps={ahead: self._at(step) for ahead, step in expr.steps.items()})
        if self.step and isinstance(expr, e.Unseen) and self._has_clock(expr.ref.at):  # as a year's effect has
            return self._at(expr)
        if self.step and isinstance(expr, Lookup) and isinstance(expr.body, Column) and self._has_clock(expr.at):
            is_listed = all(name in self.table.dataset for name in (expr.body.name, *expr.at.plate.indices))
            return own_or_fitted(self.table, expr.at, expr.body, expr) if is_listed else expr
        return super().rewrite(expr)

    def column(self, column: Column) -> Expr:
        if not self.step or column.way not in (As.NUMBER, As.LEVEL):
            return column
        use, levels = Use(column.name, column.way), dict(zip(self.step.plate.indices, self.step.args))
        sources = [own for own in (self.names.columns, self.table) if own.has(use)]
        group = tuple(index for index in levels if index not in self.table.clocks)
        if all(own.is_constant_within(use, group) for own in sources):
            return column
        # A table of years alone will do, if a setting names the group.
        levels = {index: level for index, level in levels.items() if index in self.table.dataset}
        at = IndexMap(tuple(levels.values()), levels_of(*levels))
        if self.names.strict:
            unlisted = Lookup(at, Const(0), type=column.type, like=column.like, origin=column.origin)
            return own_or_fitted(self.table, at, column, unlisted)
        # An older saved fit may rest on a row's own value, at a step for which the table has none or several.
        if len(self.table.varying_rows(use, at.plate.indices)):
            return column
        return own_or_fitted(self.table, at, column, column)


def from_first_step(guard: Lookup, clocks: frozenset[str]) -> Expr:
    """A guard of `only_where`, which lets unseen groups and later steps pass: their parts may well have values."""
    if not guard.at.is_lag:
        return guard.body
    if guard.at.plate.begins_late:
        return guard
    clock, step = next(slot for slot in zip(guard.at.plate.indices, guard.at.args) if slot[0] in clocks)
    step = e.apply("where", e.apply("<", step, Const(0)), step, Const(0), type=e.Type.LABEL, like=clock)
    return replace(guard, at=replace(guard.at, args=(step,), plate=levels_of(clock)))


def own_or_fitted(table: Columns, at: IndexMap, column: Column, fitted: Expr) -> Expr:
    """The table's own value of a column at the level that `at` leads to, if it has one there."""
    indices, use = at.plate.indices, Use(column.name, column.way)
    if len(rows := table.varying_rows(use, indices)):
        what = f"is read at other steps or levels, so it must have one value for each {listing(indices)}"
        raise table.error(column.name, what, rows, "Give each scenario a table of its own.")
    values = table.values(use)
    if not np.any(is_given := ~np.isnan(values) & (table.groups(indices) >= 0)):
        return fitted
    # Each subscript becomes a digit of one key. The last digit is for a level that the table does not have.
    key: Expr = Const(0)
    keys = np.zeros(is_given.sum())
    for index, subscript in zip(indices, at.args):
        levels, digits = np.unique(table.values(Use(index, As.LEVEL))[is_given], return_inverse=True)
        digit = e.Recode(subscript, levels, np.arange(len(levels), dtype=float), len(levels))
        key = e.apply("+", e.apply("*", key, Const(len(levels) + 1)), digit)
        keys = keys * (len(levels) + 1) + digits
    is_in_table = e.Recode(key, keys, np.ones(len(keys)), 0.0, type=e.Type.CONDITION)
    own = e.Recode(key, keys, values[is_given])
    return e.apply("where", is_in_table, own, fitted, type=fitted.type, like=fitted.like, origin=fitted.origin)
