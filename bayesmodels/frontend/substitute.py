"""Rewrites an expression to stand somewhere else: at one level, a step earlier, with columns set, or on new rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from bayesmodels.errors import InputError, suggest
from bayesmodels.frontend.scope import Names
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Columns
from bayesmodels.model.expr import Column, Const, Expr, IndexMap, Law, Lookup, Ref, Smooth, Type
from bayesmodels.model.plate_keys import entries_of
from bayesmodels.model.processes import Areas, Relatedness

MAX_PARTS = 20_000
"""Of one expression. Definitions that each set or lag the next one twice would double it at every line."""
MAX_STEPS_AHEAD = 200


class Substitution:
    """Replaces the columns that an expression reads at each member. What it reduces keeps its own rows."""

    may_miss = False

    def __init__(self, names: Names) -> None:
        self.names = names
        self._done: dict[Expr, Expr] = {}
        self._forecast: dict[Hashable, tuple[e.Ahead, e.Unseen]] | None = None
        """The steps so far, while a forecast is being written out."""

    def column(self, column: Column) -> Expr:
        raise NotImplementedError

    def replaces(self, column: Column) -> bool:
        """Whether the column takes values that are not the fitted data's, and so has no gaps to fill."""
        return False

    def is_unseen(self, ref: Ref | Smooth) -> bool:
        """Whether the rewritten reference may lead to a level that the fit does not have."""
        return False

    def __call__(self, expr: Expr) -> Expr:
        if expr not in self._done:
            if len(self._done) >= MAX_PARTS:
                what = f"with its settings and lags written out, this has over {MAX_PARTS:,} parts."
                raise InputError(what, "Set the columns once, in the last definition.")
            self._done[expr] = self.rewrite(expr)
        return self._done[expr]

    def rewrite(self, expr: Expr) -> Expr:
        if isinstance(expr, Column):
            return self.column(expr)
        if isinstance(expr, e.Filled) and self.replaces(expr.column):
            return self.column(expr.column)
        if isinstance(expr, e.Filled) and self(expr.column) is not expr.column:
            return self(expr.body)  # it is read somewhere else, so it no longer stands for the column
        if isinstance(expr, e.Unseen | e.Forecast):
            return expr.map(self)
        is_ahead = self._forecast is not None and isinstance(expr, Ref) and self.is_unseen(expr)
        if not is_ahead and all(self(part) is part for part in expr.inline):
            return expr
        changed = expr.map(self)
        if isinstance(changed, IndexMap) and self.may_miss:
            return replace(changed, may_miss=True)
        if isinstance(changed, Lookup) and isinstance(changed.body, Const):
            return self._within_the_clock(changed)
        if isinstance(changed, e.Dot) and not all(term.is_data for term in changed.args):
            return weighted_sum(changed.name, list(changed.args))
        if isinstance(changed, Ref) and self.is_unseen(changed):
            assert isinstance(expr, Ref)
            return self._drawn(expr, changed)
        if isinstance(changed, Smooth) and self.is_unseen(changed):
            assert isinstance(expr, Smooth)
            return self._of_new_group(expr, changed)
        return changed

    def last_step(self, step: Expr) -> int:
        """The furthest that a rewritten subscript of a clock reaches."""
        return int(step.constant or 0)

    def is_past_the_end(self, at: IndexMap) -> bool:
        columns = self.names.columns
        slots = [slot for slot in zip(at.plate.indices, at.args) if columns.counts_steps(slot[0])]
        return any(self.last_step(step) >= len(columns.labels(clock)) for clock, step in slots)

    def _within_the_clock(self, guard: Lookup) -> Lookup:
        """A lagged definition goes on past the last step, if its parts do. See `only_where`."""
        columns, subscripts = self.names.columns, list(guard.at.args)
        for slot, (index, step) in enumerate(zip(guard.at.plate.indices, guard.at.args)):
            if index in columns.clocks and self.last_step(step) >= len(columns.labels(index)):
                last = Const(len(columns.labels(index)) - 1)
                is_past = e.apply(">", step, last, type=Type.CONDITION)
                subscripts[slot] = e.apply("where", is_past, last, step, type=Type.LABEL, like=index)
        if all(new is old for new, old in zip(subscripts, guard.at.args)):
            return guard
        return replace(guard, at=replace(guard.at, args=tuple(subscripts)))

    def _of_new_group(self, original: Smooth, changed: Smooth) -> Smooth:
        if changed.new_law:
            return changed
        if (period := original.law.arguments.get("period")) and not period.is_data:
            what = (
                f"`{original.name}` has an unknown period, so it cannot be drawn for a group that is not in the data."
            )
            raise original.error(what, "Name a fitted group.")
        law = self(_Renaming(self.names, dict(zip(original.at.plate.indices, original.at.args)))(original.law))
        assert isinstance(law, Law)
        return replace(changed, new_law=law)

    def unseen_labels(self, subscript: Expr) -> dict[float, str]:
        """The labels of the levels that a rewritten subscript adds, by position, if they have any."""
        return {} if subscript.constant is None else {subscript.constant: subscript.text}

    def unrelated(self, what: str, fix: str, subscript: Expr, position: float | None) -> InputError:
        return subscript.error(what, fix)

    def _relative(self, original: Ref, changed: Ref, process: Areas | Relatedness) -> e.Relative:
        (subscript,), (index,) = changed.at.args, process.key.indices
        labels = self.unseen_labels(subscript)
        if isinstance(process, Areas):
            what = f"`{process.name}` is known only for a `{index}` of the fitted data."
            fix = f"Give another a row with a blank outcome, list its neighbours in `{process.table}`, and fit again."
            raise self.unrelated(what, fix, subscript, next(iter(labels), None))
        rows = process.rows_of(list(labels.values()))
        if not labels or rows.min() < 0:
            position = list(labels)[rows.argmin()] if labels else None
            what = f"`{process.name}` is known only for a `{index}` that is in the table `{process.table}`."
            fix = "" if position is None else suggest(labels[position], process.labels)
            raise self.unrelated(what, fix or "Add it to that table, and fit again.", subscript, position)
        row = e.Recode(subscript, np.array(list(labels)), rows.astype(float))
        return e.Relative(changed, self._from_law(original, changed).law, row, origin=changed.origin)

    def _drawn(self, original: Ref, changed: Ref) -> Expr:
        if isinstance(process := self.names.processes.get(original.name), Areas | Relatedness):
            return self._relative(original, changed, process)
        if self.names.unknown(original).starts:
            return self._carried_on(original, changed)
        return self._from_law(original, changed)

    def prior_at(self, ref: Ref) -> Expr:
        """An unknown's prior, for the subscripts of one reference to it."""
        unknown, at = self.names.unknown(ref), ref.at
        return unknown.law if at.is_own else _Renaming(self.names, dict(zip(unknown.key.indices, at.args)))(unknown.law)

    def _from_law(self, original: Ref, changed: Ref, prior: Expr | None = None) -> e.Unseen:
        law = self(prior or self.prior_at(original))
        assert isinstance(law, Law)
        return e.Unseen(changed, law, type=changed.type, origin=changed.origin)

    def _carried_on(self, original: Ref, changed: Ref) -> Expr:
        columns = self.names.columns
        group = dict(zip(changed.at.plate.indices, changed.at.args))
        clock = next(index for index in group if index in columns.clocks)
        steps = range(len(columns.labels(clock)), self.last_step(group.pop(clock)) + 1)
        if any((level.constant or 0) >= len(columns.labels(index)) for index, level in group.items()):
            what = f"`{original.name}` is a chain, which cannot be drawn for a group that is not in the data."
            raise InputError(what, "Add a row for the group, and leave its outcome blank.")
        if len(steps) > MAX_STEPS_AHEAD:
            what = f"this forecasts `{original.name}` {len(steps):,} steps ahead, and the most is {MAX_STEPS_AHEAD}."
            raise InputError(what, f"The last fitted `{clock}` is {columns.labels(clock)[-1]}.", original.where)
        outer, own = self._forecast, []
        self._forecast = forecast = {} if outer is None else outer
        for step in steps:
            key = original.name, step, *map(_identity, group.values())
            if key not in forecast:
                drawn = self._from_law(_at_step(original, clock, step), _at_step(changed, clock, step))
                forecast[key] = e.Ahead(type=changed.type), drawn
            own.append(forecast[key][0])
        self._forecast = outer
        if outer is not None:
            return own[-1]
        return e.Forecast(changed, dict(forecast.values()), tuple(own), type=changed.type, origin=changed.origin)


def _at_step(ref: Ref, clock: str, step: int) -> Ref:
    subscripts = dict(zip(ref.at.plate.indices, ref.at.args)) | {clock: Const(step, type=Type.LABEL, like=clock)}
    return replace(ref, at=replace(ref.at, args=tuple(subscripts.values())))


def _identity(subscript: Expr) -> Hashable:
    """Equal for two subscripts that were written alike."""
    if isinstance(subscript, Column):
        return subscript.name
    return subscript if subscript.constant is None else subscript.constant


class _Renaming(Substitution):
    def __init__(self, names: Names, subscripts: Mapping[str, Expr]) -> None:
        super().__init__(names)
        self.subscripts = subscripts

    def column(self, column: Column) -> Expr:
        if column.name not in self.subscripts:
            return column
        return from_level(column, self.subscripts[column.name], self.names.columns)


class Pick(_Renaming):
    """The expression at the member that `at` leads to, with all that member's columns."""

    def __init__(self, names: Names, at: IndexMap) -> None:
        super().__init__(names, dict(zip(at.plate.indices or (at.plate.owner,), at.args)))
        self.at, self.may_miss = at, at.may_miss

    def rewrite(self, expr: Expr) -> Expr:
        changed = super().rewrite(expr)
        if type(changed) is e.Named and changed is not expr and not self.at.is_own:
            return replace(changed, is_picked=True)
        return changed

    def column(self, column: Column) -> Expr:
        subscript = self.subscripts.get(column.name)
        if isinstance(subscript, Column) and subscript.name == column.name:
            return column
        if subscript and (column.way is not As.NUMBER or self.names.columns.counts_steps(column.name)):
            return super().column(column)
        return Lookup(self.at, column, type=column.type, like=column.like, origin=column.origin)


def picked(expr: Expr, at: IndexMap, names: Names) -> Expr:
    result = Pick(names, at)(expr)
    inner = e.unwrap(result)
    follows_the_map = isinstance(inner, Ref | Lookup) and inner.at.plate.indices == at.plate.indices and inner.uses
    return only_where(at, result) if at.may_miss and not follows_the_map else result


def only_where(at: IndexMap, expr: Expr) -> Expr:
    """Even if no part of `expr` varies along the map, it then exists only where the map leads somewhere."""
    if expr.type is Type.LIST:
        return expr
    return e.apply("+", expr, Lookup(at, Const(0)), type=expr.type, like=expr.like, origin=expr.origin)


def from_level(column: Column, level: Expr, columns: Columns) -> Expr:
    """What `column` comes to where its level is `level`."""
    if column.way is not As.NUMBER:
        return level
    if columns.counts_steps(column.name):
        return e.apply("+", level, Const(int(columns.labels(column.name)[0])), origin=column.origin)
    if (numbers := columns.label_numbers(column.name)) is None:
        raise InputError(f"`{column.name}` is used as a number, so it must be given as one.", "", column.where)
    return e.Recode(level, np.arange(len(numbers), dtype=float), numbers, type=column.type, origin=column.origin)


def entry_of(name: str, position: int) -> Ref:
    return Ref(IndexMap((Const(position),), entries_of(name)), name)


def weighted_sum(name: str, terms: list[Expr]) -> Expr:
    """`dot`, for terms that are not all data."""
    return e.combined("+", [e.apply("*", entry_of(name, position), term) for position, term in enumerate(terms)])
