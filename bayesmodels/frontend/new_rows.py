"""An expression on the rows of another table, for `predict` and `over=`."""

from collections.abc import Set
from dataclasses import replace

import numpy as np

from bayesmodels.catalog.counts import Bernoulli
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.data.dataset import ROW
from bayesmodels.errors import InputError, Where, listing, suggest
from bayesmodels.frontend.fitted_groups import has_fixed_prior, read_by_priors, rows_unlike_the_fit, statements
from bayesmodels.frontend.new_groups import check_new_in_each_row, check_new_labels
from bayesmodels.frontend.other_rows import (
    AtOtherLevel,
    StepByStep,
    changes_by_step,
    from_first_step,
    own_indices,
    own_or_fitted,
    reads_another_row,
    without_own,
)
from bayesmodels.frontend.scope import Names
from bayesmodels.frontend.shares import denominators, has_fitted_terms
from bayesmodels.frontend.substitute import Substitution
from bayesmodels.frontend.table_checks import check_no_hidden_column
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Column, Const, Expr, Ref
from bayesmodels.model.plate_keys import SINGLE, Of, PlateKey
from bayesmodels.model.variables import Unknown


class OutOfReach(InputError):
    """The table does not say enough for this expression, though it may for others."""


class LackingColumns(OutOfReach):
    def __init__(self, lacking: list[str], table: Columns, known: list[str]) -> None:
        what = f"the new data lack {listing(f'`{name}`' for name in lacking)}, which the model needs."
        unused = [name for name in table.dataset.names if name not in known]
        fix = suggest(lacking[0], unused) or "Add it. For a group, `predict` also takes --new and --average."
        super().__init__(what, fix, Where(table.dataset.tables[0].name))
        self.lacking = lacking


def on_table(expr: Expr, name: str, names: Names) -> Expr:
    """Each row is a new level of an index that the table has no column for."""
    return OnTable(names, names.tables[name], absent_is_new=True).placed(expr)


class OnTable(Substitution):
    def __init__(self, names: Names, table: Columns, absent_is_new: bool) -> None:
        super().__init__(names)
        self.table, self.absent_is_new = table, absent_is_new
        self.lacking: set[str] = set()
        self._by_label: dict[str, Unknown] = {}
        """The unknowns whose levels the rows name."""
        self._totals: list[e.Reduce] = []
        """Likewise the uncertain reductions, such as a site's richness."""

    def placed(self, expr: Expr) -> Expr:
        self._check_shares(expr)
        result = self(expr)
        if self.lacking:
            raise LackingColumns(sorted(self.lacking), self.table, self.names.columns.dataset.names)
        if any(isinstance(node, e.Forecast) for node in e.walk(result, inline_only=True)):
            result = StepByStep(self.names, self.table)(result)
        if not self.names.strict:
            return result
        check_new_labels(result, self.table)
        if self.absent_is_new:
            check_new_in_each_row(result, self.table, self.names.columns, _groups(self.names))
        for unknown in self._by_label.values():
            self._check_as_fitted(unknown.name, unknown.key, read_by_priors(unknown, self.names), expr)
        for total in self._totals:
            refs = (node for node in e.walk(total.body) if isinstance(node, Ref))
            uses = total.body.uses.union(*(read_by_priors(self.names.unknown(ref), self.names) for ref in refs))
            self._check_as_fitted(total.text, total.by.plate, uses, expr)
        check_no_hidden_column(result, self.table, self.names)
        return result

    def _check_shares(self, expr: Expr) -> None:
        """Other rows may be a choice set of their own, or stand beside the fitted ones. Nothing says which."""
        if not (self.names.strict and self.names.model):
            return
        for total in denominators(expr, self.names.columns).values():
            if not has_fitted_terms(total, self.table, self.names.model.plates.used):
                what = f"`{total.text}` runs over the fitted rows, so a share of it holds only for those."
                fix = "Ask for it over a table, as in sum(w, over=sets, by=[set, mode]) / sum(w, over=sets, by=set)."
                raise OutOfReach(what, fix, total.where)

    def _check_as_fitted(self, name: str, key: PlateKey, uses: Set[Use], whole: Expr) -> None:
        """A fitted group keeps its fitted value, so a column that only its prior reads can change nothing."""
        indices, read = key.indices, {use.column for use in whole.uses}
        for use in sorted(use for use in uses if use.column not in read):
            if len(rows := rows_unlike_the_fit(self.names.columns, self.table, use, indices)):
                table = self.table.dataset.tables[0]
                what = (
                    f"in {table.rows(rows)}, a fitted `{indices[0]}` has another `{use.column}` than in the fit, "
                    f"which cannot change its `{name}`."
                )
                fix = f"If these are other groups, give them other labels, or predict with --new {indices[0]}."
                raise OutOfReach(what, fix, Where(table.name))

    def _has(self, name: str) -> bool:
        # Unless the fit has a column of that name, `row` only numbers a file's rows, and those of this one are new.
        is_own_row = name == ROW and ROW not in self.names.columns.dataset.names
        return name in self.table.dataset and not is_own_row

    def replaces(self, column: Column) -> bool:
        return True

    def rewrite(self, expr: Expr) -> Expr:
        if isinstance(expr, e.IndexMap) and expr.plate.kind is Of.TABLE and all(map(self._has, expr.plate.indices)):
            if expr.is_own:
                return expr  # a table's totals go by its own labels, which the fit need not have
        if isinstance(expr, e.Lookup) and isinstance(expr.body, Const) and expr.at.uses:
            return from_first_step(expr, self.table.clocks).map(self)
        if isinstance(expr, e.Lookup) and isinstance(expr.body, Column) and reads_another_row(expr.at):
            return self._of_another_row(expr, expr.body)
        if isinstance(expr, e.Lookup) and isinstance(expr.body, e.Reduce) and not expr.is_data:
            if expr.at.plate.kind is Of.LEVELS and expr.at.args and self._names_levels(expr.at.plate, expr.at.args):
                self._totals.append(expr.body)
        if isinstance(expr, e.Smooth):
            if expr.at.args and self._names_levels(expr.at.plate, expr.at.args):
                self._by_label[expr.name] = Unknown(expr.name, expr.law, expr.at.plate, None)
            if self.draws_from_prior(expr):
                return self._of_new_group(expr, expr.map(self))
        if type(expr) is e.Unseen and self.absent_is_new:  # a setting has already given it its prior
            return replace(expr, ref=self._at_rows(expr.ref), law=expr.law.map(self))
        if not isinstance(expr, Ref) or not expr.at.plate.indices:
            return super().rewrite(expr)
        unknown, changed = self.names.unknown(expr), self._at_rows(expr)
        is_drawn = self.is_past_the_end(changed.at)
        if not unknown.starts:
            is_unseen = can_be_drawn(unknown, self.names) and (is_drawn or self._has_unseen(expr))
            is_drawn = is_unseen or self._is_new_in_each_row(expr)
        return self._drawn(expr, changed) if is_drawn else changed

    def _at_rows(self, ref: Ref) -> Ref:
        unknown = self.names.unknown(ref)
        subscripts = tuple(self._subscript(subscript, unknown) for subscript in ref.at.args)
        if self._names_levels(unknown.key, subscripts):
            self._by_label[unknown.name] = unknown
        return ref.map(lambda at: e.IndexMap(subscripts, ref.at.plate, origin=ref.at.origin))

    def draws_from_prior(self, ref: Ref | e.Smooth) -> bool:
        """Whether some row may lead to a level that the fit does not have, and that its prior alone speaks for."""
        if isinstance(ref, e.Smooth):
            return bool(ref.law.unknowns) and self._has_unseen(ref.at)
        unknown = self.names.unknown(ref)
        if unknown.starts or unknown.name in self.names.processes:
            return False
        return self._is_new_in_each_row(ref) or (can_be_drawn(unknown, self.names) and self._has_unseen(ref))

    def names_fitted_level(self, ref: Ref | e.Smooth) -> bool:
        fitted, read = self.names.columns, self._fitted_columns_in(ref.at)
        are_known = [self.table.values(Use(name, As.LEVEL)) < len(fitted.labels(name)) for name in read]
        is_all_new = isinstance(ref, Ref) and self._is_new_in_each_row(ref)
        return not is_all_new and bool(np.all(are_known, axis=0).any())

    def _is_new_in_each_row(self, ref: Ref) -> bool:
        return any(use.way is As.ROW for use in self._at_rows(ref).uses)

    def _names_levels(self, key: PlateKey, subscripts: tuple[Expr, ...]) -> bool:
        pairs = zip(key.indices, subscripts)
        return all(isinstance(at, Column) and at.name == index and self._has(index) for index, at in pairs)

    def unseen_labels(self, subscript: Expr) -> dict[float, str]:
        if not isinstance(subscript, Column):
            return super().unseen_labels(subscript)
        labels, fitted = self.table.labels(subscript.name), len(self.names.columns.labels(subscript.name))
        return {float(position): labels[position] for position in range(fitted, len(labels))}

    def unrelated(self, what: str, fix: str, subscript: Expr, position: float | None) -> InputError:
        if position is None or not isinstance(subscript, Column):
            return OutOfReach(what, "Name one in each row.", Where(self.table.dataset.tables[0].name))
        rows = np.flatnonzero(self.table.values(Use(subscript.name, As.LEVEL)) == position)
        return self.table.error(subscript.name, "has a label that the fit knows nothing of", rows, f"{what} {fix}")

    def last_step(self, step: Expr) -> int:
        if isinstance(step, Column) and self._has(step.name):
            return int(np.max(np.nan_to_num(self.table.values(Use(step.name, step.way)))))
        if isinstance(step, e.Apply) and step.function == "-":
            return self.last_step(step.args[0]) - self.last_step(step.args[1])
        return super().last_step(step)

    def _of_another_row(self, lookup: e.Lookup, column: Column) -> Expr:
        """A column that is lagged or picked has the table's own value, or else the fitted one."""
        fitted, use, own = self.names.columns, Use(column.name, column.way), own_indices(lookup.at)
        if not lookup.at.is_lag:
            picked, is_own = without_own(lookup.at), fitted.is_constant_within(use, own)
            is_own &= not changes_by_step(self.table, use, lookup.at.plate.indices)
            if not is_own and fitted.is_constant_within(use, picked.plate.indices):  # as the year's rain is
                lookup = replace(lookup, at=picked)
            elif self._has(column.name) and (is_own or not (picked.uses or any(map(self._has, picked.plate.indices)))):
                return self(column)
        if not all(map(self._has, (column.name, *lookup.at.plate.indices))):
            return lookup.map(self)
        self._check_labels(column)
        lookup = lookup.map(self)
        return own_or_fitted(self.table, lookup.at, column, lookup)

    def prior_at(self, ref: Ref) -> Expr:
        if self._forecast is None and reads_another_row(ref.at):
            return AtOtherLevel(self.names, ref.at)(self.names.unknown(ref).law)
        return super().prior_at(ref)

    def _subscript(self, subscript: Expr, unknown: Unknown) -> Expr:
        if not isinstance(subscript, Column):
            return self(subscript)
        if self._has(subscript.name):
            return subscript
        name = subscript.name
        may_be_new = self.absent_is_new and can_be_drawn(unknown, self.names) and name not in self.table.clocks
        if name == ROW or (may_be_new and not self._holds_named_groups(name)):
            return self._level_of_each_row(name)
        return self(subscript)

    def _holds_named_groups(self, index: str) -> bool:
        """As a region does, if the rows name fitted sites. Theirs is not a new one."""
        fitted = self.names.columns
        return any(
            fitted.is_constant_within(Use(index, As.LEVEL), (finer,))
            and len(fitted.labels(finer)) > len(fitted.labels(index))
            and np.any(self.table.values(Use(finer, As.LEVEL)) < len(fitted.labels(finer)))
            for finer in self.table.dataset.names
            if finer in fitted.dataset and self.names.is_index(finer)
        )

    def _level_of_each_row(self, name: str) -> Expr:
        """Past the fitted levels. The columns that share an index get one each, past the table's own labels too."""
        fitted = self.names.columns
        level, first = Column(ROW, As.ROW), len(fitted.labels(name))
        if name not in (columns := fitted.shared.get(fitted.index_of(name), [])):
            return e.apply("+", level, Const(first))
        first += len(self.table.labels(name)) + columns.index(name)
        return e.apply("+", e.apply("*", level, Const(len(columns))), Const(first))

    def _fitted_columns_in(self, expr: Expr) -> list[str]:
        indices = (use.column for use in expr.uses if self.names.is_index(use.column))
        return [name for name in indices if self._has(name) and name in self.names.columns.dataset]

    def _has_unseen(self, ref: Ref | e.IndexMap) -> bool:
        fitted, read = self.names.columns, self._fitted_columns_in(ref)
        # As in cover=cover_2050, which gives one column the labels of another.
        recoded = (node for node in e.walk(ref, inline_only=True) if isinstance(node, e.Recode))
        indices = [node for node in recoded if node.like and self.names.is_index(node.like)]
        if any(np.any(node.values >= len(fitted.labels(node.like))) for node in indices):
            return True
        if not read:
            return False
        codes = [self.table.values(Use(name, As.LEVEL)) for name in read]
        return len(read) > 1 or bool(np.any(codes[0] >= len(fitted.labels(read[0]))))

    def column(self, column: Column) -> Expr:
        name, fitted = column.name, self.names.columns
        if column.way is As.ENTRY:
            return column
        if not self._has(name):
            if not fitted.is_constant_within(Use(name, column.way), ()):
                self.lacking.add(name)
            return e.Lookup(e.own_map(SINGLE), column, type=column.type, like=column.like)
        self._check_labels(column)
        return column

    def _check_labels(self, column: Column) -> None:
        """Where the model reads it, an unseen label would pass for the reference level."""
        name, fitted, use = column.name, self.names.columns, Use(column.name, As.LEVEL)
        if column.way is As.LEVEL and name in fitted.dataset and not self.names.is_index(name):
            unseen = np.flatnonzero(self.table.values(use) >= len(fitted.labels(name)))
            if len(unseen) and any(use in statement.uses for statement in statements(self.names)):
                raise unseen_label(self.table, name, unseen, fitted.labels(name))


def can_be_drawn(unknown: Unknown, names: Names) -> bool:
    """A level's prior says what a new one is like only if it is not fixed, or if it is a hidden state."""
    if issubclass(unknown.law.family, JointNormal):  # its table says which can
        return True
    return not unknown.starts and (not has_fixed_prior(unknown, names) or unknown.law.family is Bernoulli)


def _groups(names: Names) -> set[str]:
    """The columns that can have new levels, as sites can and treatments cannot."""
    drawn = (own for own in names.declared.values() if isinstance(own, Unknown) and can_be_drawn(own, names))
    return {index for unknown in drawn for index in unknown.key.indices if index in names.columns.dataset.names}


def unseen_label(table: Columns, name: str, rows: np.ndarray, known: list[str]) -> InputError:
    labels = table.dataset[name].labels
    fix = suggest(labels.names[labels.codes[rows[0]]], known, "labels")
    return table.error(name, "has a label that the fitted data do not have", rows, fix)
