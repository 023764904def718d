"""Resolves `mu(age=3, county=new)`: an expression with some of its columns or definitions set."""

import math
from collections.abc import Callable, Mapping, Set
from dataclasses import replace
from typing import cast

from bayesmodels.catalog import FUNCTIONS
from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.frontend.given import Given, given_to
from bayesmodels.frontend.literals import label_text
from bayesmodels.frontend.new_rows import OnTable
from bayesmodels.frontend.other_rows import changes_by_step
from bayesmodels.frontend.placement import placement
from bayesmodels.frontend.scope import Names, Scope, origin_of
from bayesmodels.frontend.shares import denominators
from bayesmodels.frontend.substitute import Pick, Substitution, only_where
from bayesmodels.language.syntax import Node
from bayesmodels.language.text import to_text
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Column, Expr, IndexMap, Named, Ref, Type
from bayesmodels.model.plate_keys import Of, PlateKey, levels_of
from bayesmodels.model.variables import Unknown

CONDITIONS_TAKEN = {"where": 1, "and": 2, "or": 2, "not": 1}
"""How many of each function's first arguments must be conditions."""


def with_settings(scope: Scope, body: Expr, written: Mapping[str, Node], node: Node) -> Named:
    """The result keeps the plate of `body`. Only a column by which that plate is indexed picks a part of it."""
    names, plate = scope.names, _plate_of(body, scope.names)
    definitions, columns = _settings(replace(scope, in_setting=True), written)
    read = body.uses.union(*(law.uses for unknown in _ancestors(body, names) for law in unknown.laws))
    setter = _Setter(names, body, definitions, columns, numbered={name for name in columns if Use(name) in read})
    if scope.in_question:
        setter.shares = denominators(body, names.columns)
    if scope.table:
        setter.on_table = OnTable(names, names.tables[scope.table], absent_is_new=True)
    levels = {index: setter.level(index) for index in plate.indices if index in columns}
    levels = {index: level for index, level in levels.items() if level.constant is not None}
    if levels and plate.kind is Of.LEVELS and not any(_is_unseen(level, names) for level in levels.values()):
        subscripts = tuple(levels.get(index) or e.level_of(index) for index in plate.indices)
        at = IndexMap(subscripts, plate, may_miss=len(levels) < len(plate.indices), origin=origin_of(node))
        setter.pick = Pick(names, at)
    elif known := {index: level for index, level in levels.items() if not _is_unseen(level, names)}:
        if levels.keys() - known.keys() <= names.columns.clocks and plate.kind is Of.LEVELS:
            setter.group = IndexMap(tuple(known.values()), levels_of(*known))
    elif plate.kind is not Of.LEVELS:
        setter.group = _group_forecast(setter, body)
    result = setter(body)
    is_one_answer = scope.in_question and not (scope.in_reduction or scope.table or result.uses)
    if setter.pick and setter.pick.may_miss and not is_one_answer:
        result = only_where(setter.pick.at, result)
    for name in written:
        if name not in setter.reached and name not in levels:
            names.doubt(f"setting `{name}` has no effect here.", _why_no_effect(name, body, scope), node.where)
    left = _plate_left(scope, plate, set(levels), result, node)
    if scope.in_reduction and left:
        _check_counted_once(left, columns.keys(), result, node)
    pinned = frozenset(name for name, given in columns.items() if given.is_one_value)
    return Named(result, plate=left, pinned=pinned, type=result.type, like=result.like, origin=origin_of(node))


def _group_forecast(setter: "_Setter", body: Expr) -> IndexMap | None:
    """For what belongs to rows, such as an outcome: the fitted group whose chains the settings carry on."""
    names, clocks = setter.names, setter.names.columns.clocks
    if not (set_clocks := clocks.intersection(setter.columns)):
        return None
    chains = [chain for chain in _ancestors(body, names) if chain.starts and set_clocks.intersection(chain.key.indices)]
    levels = {index: setter.level(index) for chain in chains for index in chain.key.indices if index in setter.columns}
    unseen = {index for index, level in levels.items() if _is_unseen(level, names)}
    known = {index: level for index, level in levels.items() if index not in clocks and level.constant is not None}
    if not (known and unseen and unseen <= clocks):
        return None
    return IndexMap(tuple(known.values()), levels_of(*known))


def _plate_of(body: Expr, names: Names) -> PlateKey:
    """Columns that are constant within its levels leave it at those levels, whether they are set or not."""
    found = placement(body, names)
    if found.coarser and (not found.is_written or found.coarser.indices in names.plates):
        return found.coarser
    return found.plate


def _settings(scope: Scope, written: Mapping[str, Node]) -> tuple[dict[str, Expr], dict[str, Given]]:
    """Those of definitions, constants and indexed unknowns, and those of columns."""
    names, definitions, columns = scope.names, {}, {}
    for name, node in written.items():
        if names.declares(name) and name not in names.outcomes:
            definitions[name] = _for_definition(scope, name, node)
        elif scope.has_column(name):
            columns[name] = given_to(scope, name, node)
        else:
            visible = [own for own in names.all_names if "@" not in own]
            fix = suggest(name, [*names.columns.dataset.names, *visible], "columns and definitions")
            raise InputError(f"`{name}` is not a column, so it cannot be set.", fix, node.where)
    return definitions, columns


def _for_definition(scope: Scope, name: str, node: Node) -> Expr:
    found = scope.names.lookup(name)
    if isinstance(found, Unknown) and (found.starts or not found.key.indices):
        what = f"`{name}` is {'a chain' if found.starts else 'an unknown'}, so it cannot be set."
        raise InputError(what, "To fix an unknown, use `hypotheses`.", node.where)
    definition, value = scope.names.reference(name), scope.value(node)
    if definition.type is Type.CONDITION and label_text(node) in ("0", "1"):
        return replace(value, type=Type.CONDITION)
    if definition.type in (Type.NUMBER, Type.CONDITION):
        return scope.as_number(value, origin_of(node))
    is_alike = value.type is definition.type
    if definition.type is Type.LIST:
        is_alike &= len(e.unwrap(value).inline) == len(e.unwrap(definition).inline)
    if definition.type is Type.LABEL and is_alike:
        is_alike = scope.names.columns.labels(value.like) == scope.names.columns.labels(definition.like)
    if not is_alike:
        what = f"`{name}` is {definition.type.value}, and `{to_text(node)}` cannot take its place."
        raise InputError(what, "Set it to a value of the same kind and length.", node.where)
    return value


def _plate_left(scope: Scope, plate: PlateKey, picked: set[str], result: Expr, node: Node) -> PlateKey | None:
    """None if a setting such as `area=x` varies within the plate. The result then has the plate of its parts."""
    if plate.kind is not Of.LEVELS:
        return plate
    columns, rest = scope.names.columns, tuple(index for index in plate.indices if index not in picked)
    if not all(columns.is_constant_within(use, plate.indices) for use in result.uses):
        return None
    varying = sorted({use.column for use in result.uses if not columns.is_constant_within(use, rest)})
    if not varying:
        return levels_of(*rest)
    if rest and scope.in_reduction:
        what = f"`{to_text(node)}` varies with {listing(varying)}, so it is not one value for each {listing(rest)}."
        raise InputError(what, f"Set `{varying[0]}` too.", node.where)
    return plate


def _check_counted_once(plate: PlateKey, set_columns: Set[str], result: Expr, node: Node) -> None:
    """As in `alive(visit=marked)`, which is the same at every visit."""
    read = {use.column for use in result.uses}
    if unread := [index for index in plate.indices if index in set_columns and index not in read]:
        what = f"`{to_text(node)}` would be counted again at every `{unread[0]}`."
        raise InputError(
            what, "Write it with subscripts and `over=`, as in sum(z[bird, marked], over=bird).", node.where
        )


def _is_unseen(level: Expr, names: Names) -> bool:
    return level.constant is not None and level.constant >= len(names.columns.labels(level.like))


def _is_ahead(at: IndexMap, names: Names) -> bool:
    """Whether it names one step past the last, whatever steps a table's rows have."""
    return Substitution(names).is_past_the_end(at)


class _Setter(Substitution):
    def __init__(
        self,
        names: Names,
        body: Expr,
        definitions: Mapping[str, Expr],
        columns: Mapping[str, Given],
        numbered: set[str],
    ) -> None:
        super().__init__(names)
        self.definitions, self.columns = definitions, columns
        self.numbered = numbered
        """The set columns that are also read as numbers, there or in a prior."""
        self.pick: Pick | None = None
        self.group: IndexMap | None = None
        """In a forecast, the group that it is for, which keeps its own columns."""
        self.on_table: OnTable | None = None
        """Inside `over=`, where rows may be unseen groups."""
        self.shares: dict[e.Lookup, e.Reduce] = {}
        """The sums that are set along with their terms."""
        self.reached: set[str] = set()
        nodes = e.walk(body, inline_only=True) if definitions else ()
        self._read_here = {node.name for node in nodes if isinstance(node, Named) and not node.is_picked}
        self._in_reductions = _set_in_reductions(definitions, body, names)
        self._reduced: dict[tuple[Expr, frozenset[str]], Expr] = {}

    def _in_reduction(self, part: Expr) -> Expr:
        if (key := (part, frozenset(self._in_reductions))) not in self._reduced:
            inner = _Setter(self.names, part, self._in_reductions, {}, set())
            inner.reached, inner._reduced = self.reached, self._reduced
            self._reduced[key] = inner(part)
        return self._reduced[key]

    def level(self, name: str) -> Expr:
        return self.columns[name].level(is_also_a_number=name in self.numbered)

    def column(self, column: Column) -> Expr:
        if column.name not in self.columns or column.way in (As.ENTRY, As.ROW):
            return self._not_set(column)
        self.reached.add(column.name)
        return self.level(column.name) if column.way is As.LEVEL else self.columns[column.name].number(column)

    def replaces(self, column: Column) -> bool:
        return column.name in self.columns

    def _not_set(self, column: Column) -> Expr:
        use = Use(column.name, column.way)
        if self.group and self.names.columns.is_constant_within(use, self.group.plate.indices):
            return Pick(self.names, self.group).column(column)
        return self.pick.column(column) if self.pick else column

    def last_step(self, step: Expr) -> int:
        return self.on_table.last_step(step) if self.on_table else super().last_step(step)

    def is_unseen(self, ref: Ref | e.Smooth) -> bool:
        columns, indices = self.names.columns, ref.at.plate.indices
        return any((arg.constant or 0) >= len(columns.labels(index)) for arg, index in zip(ref.at.args, indices))

    def rewrite(self, expr: Expr) -> Expr:
        if _stands_for(expr) in self.definitions:
            assert isinstance(expr, Named | Ref)
            if isinstance(expr, Named) and expr.is_picked and expr.name in self._read_here and self._forecast is None:
                return expr.map(self)  # as in r - r[year - 1]
            self.reached.add(expr.name)
            return self.definitions[expr.name]
        if isinstance(expr, e.Lookup) and expr in self.shares:
            return replace(expr.map(self), body=self._denominator(self.shares[expr]))
        changed = super().rewrite(_rewritten_elsewhere(expr, self._in_reduction) if self._in_reductions else expr)
        if self.on_table and isinstance(changed, Ref | e.Smooth) and self.on_table.draws_from_prior(changed):
            return self._with_prior_set(expr, changed, self.on_table)
        if self.on_table and isinstance(changed, Ref) and self.names.unknown(changed).starts:
            if self.is_past_the_end(changed.at):  # at the table's own steps
                return self._carried_on(cast(Ref, expr), changed)
        if isinstance(changed, e.Lookup) and isinstance(changed.body, Column) and _is_ahead(changed.at, self.names):
            return self._ahead(changed, changed.body)
        if changed is expr:
            return expr
        if isinstance(changed, IndexMap) and self.pick and self.pick.may_miss:
            return replace(changed, may_miss=True)
        if isinstance(changed, e.Apply):
            self._check_types(changed, expr)
        return changed

    def _denominator(self, total: e.Reduce) -> e.Reduce:
        """Every row is set, so the shares still add up to 1."""
        columns, groups = self.names.columns, total.by.plate.indices
        changed = replace(total, body=self(total.body), condition=total.condition and self(total.condition))
        for use in sorted(total.body.uses - changed.body.uses):
            if use.column in self.columns and self.columns[use.column].is_one_value:
                if not columns.is_constant_within(use, groups):
                    what = f"this would give `{use.column}` one value in all the rows of `{total.text}`."
                    fix = "Set it in some, as in p(cost=where(mode == bus, 3, cost)), and choose rows by `where=`."
                    raise InputError(what, fix, self.columns[use.column].node.where)
        return changed

    def _from_law(self, original: Ref, changed: Ref, prior: Expr | None = None) -> e.Unseen:
        """Correlated effects are drawn one after another, so only the later ones would follow one that is set."""
        for other in map(self.names.lookup, self.definitions):
            if isinstance(other, Unknown) and other.where == self.names.unknown(original).where:  # one statement
                what = f"`{other.name}` is set, but a new level of `{original.name}` would still be drawn."
                raise InputError(what, "Set correlated effects together. The steps of a forecast cannot be set.")
        return super()._from_law(original, changed, prior)

    def _with_prior_set(self, original: Expr, changed: Ref | e.Smooth, on_table: OnTable) -> Expr:
        """A setting reaches the prior of a table's unseen groups, as it does that of `new`."""
        reached = set(self.reached)
        if isinstance(changed, Ref):
            assert isinstance(original, Ref)
            drawn: Expr = self._from_law(original, changed, on_table.prior_at(original))
        else:
            assert isinstance(original, e.Smooth)
            drawn = self._of_new_group(original, changed)
        if on_table.names_fitted_level(changed):  # on which it has no effect
            self.reached &= reached
        return drawn

    def _ahead(self, lookup: e.Lookup, column: Column) -> Expr:
        """A lagged column at a step on the way to a forecast: the value that it is set to, or else its group's own."""
        columns, indices = self.names.columns, lookup.at.plate.indices
        if column.name in (*indices, *self.names.outcomes) or column.way not in (As.NUMBER, As.LEVEL):
            return lookup
        if given := self.columns.get(column.name):
            if self.on_table and not given.is_one_value:
                what = f"`{column.name}` is lagged in a forecast, so it can be set only to one value."
                self.names.doubt(what, "Give each scenario a table of its own.", given.node.where)
            return self.column(column) if given.is_one_value else lookup
        use, group = Use(column.name, column.way), tuple(index for index in indices if index not in columns.clocks)
        if self.on_table and changes_by_step(self.on_table.table, use, indices):
            return lookup
        return self._within_the_clock(lookup) if columns.is_constant_within(use, group) else lookup

    def _check_types(self, changed: e.Apply, original: Expr) -> None:
        for new, old in zip(changed.args[: CONDITIONS_TAKEN.get(changed.function, 0)], original.inline):
            if new.constant not in (None, 0, 1) and not math.isnan(new.constant or 0):
                raise InputError(f"`{old.text}` is a condition here, so it cannot be set to {new.constant:g}.")
        if FUNCTIONS[changed.function].is_condition and changed.function not in ("==", "!="):
            for arg in changed.args:
                if arg.type is Type.LABEL and _is_unseen(arg, self.names):
                    raise arg.error(f"an unseen level has no place in the order of `{arg.like}`.", "Set a known one.")


def _stands_for(expr: Expr) -> str:
    """The name that a setting would replace here, if any. An unknown at another level keeps its fitted value."""
    return expr.name if isinstance(expr, Named) or (isinstance(expr, Ref) and expr.at.is_own) else ""


def _set_in_reductions(definitions: Mapping[str, Expr], body: Expr, names: Names) -> dict[str, Expr]:
    """As a column does, what varies keeps its values in a reduction beside it, such as that of `x - mean(x)`."""
    if not (single := {name: value for name, value in definitions.items() if not value.uses}):
        return {}
    refs = [node for node in e.walk(body, inline_only=True) if isinstance(node, Ref)]
    priors = [law for ref in refs for unknown in _ancestors(ref, names) for law in unknown.laws]
    beside = {_stands_for(node) for node in e.walk(body, *priors, inline_only=True) if node.uses}
    return {name: value for name, value in single.items() if name not in beside}


def _rewritten_elsewhere(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """With `change` applied to the parts that are evaluated on a plate of their own."""
    if all(change(part) is part for part in expr.elsewhere):
        return expr
    match expr:
        case e.Lookup():
            return replace(expr, body=change(expr.body))
        case e.Reduce():
            return replace(expr, body=change(expr.body), condition=expr.condition and change(expr.condition))
        case e.Scaled():
            return replace(expr, fitted=change(expr.fitted))
    raise TypeError(expr)


def _why_no_effect(name: str, body: Expr, scope: Scope) -> str:
    names = scope.names
    for unknown in _ancestors(body, names):
        if unknown.starts and name in e.columns_in(*unknown.laws):
            return f"`{name}` acts through a chain, whose fitted steps keep their values. Ask only about later steps."
        if name in e.columns_in(*unknown.laws) or name in map(_stands_for, e.walk(*unknown.laws)):
            group = unknown.key.indices[0] if unknown.key.indices else "group"
            fix = f"Give `{scope.table}` no fitted `{group}`." if scope.table else f"Add `{group}=new`."
            return f"`{name}` acts through a group's prior, and a fitted group keeps its value. {fix}"
    if name in e.columns_in(body):
        return (
            f"`{name}` is only reduced, lagged or read at one level here, where it keeps its observed values.\n"
            "Give that part a name, and set the name."
        )
    read = sorted({use.column for use in body.uses if use.way in (As.NUMBER, As.LEVEL)})
    return f"It depends on: {listing(read) or 'no column'}."


def _ancestors(expr: Expr, names: Names) -> list[Unknown]:
    """Its unknowns, and all that their priors rest on. A chain whose statement is still being resolved is left out."""
    found: dict[str, Unknown] = {}
    waiting = sorted(expr.unknowns)
    while waiting:
        unknown = names.declared.get(waiting.pop())
        if isinstance(unknown, Unknown) and unknown.name not in found:
            found[unknown.name] = unknown
            waiting += sorted(unknown.parents)
    return list(found.values())
