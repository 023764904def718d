"""Resolves a question into its answers: one number, or a table from `by=`, `each`, lists and `differences`."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations

import numpy as np

from bayesmodels.catalog.composite import Multinomial
from bayesmodels.errors import InputError, listing
from bayesmodels.frontend.axes import MAX_SET_ANSWERS, Axes, Axis
from bayesmodels.frontend.checks import all_at
from bayesmodels.frontend.expressions import Expressions
from bayesmodels.frontend.filling import with_estimates
from bayesmodels.frontend.joint import by_first_ends
from bayesmodels.frontend.placement import joined
from bayesmodels.frontend.reach import NoSuchLevel, check_reach
from bayesmodels.frontend.scope import Names, Resolved, origin_of
from bayesmodels.frontend.slips import check_each_plate, check_rounding, check_steps_are_informed
from bayesmodels.frontend.table_checks import check_table_reductions
from bayesmodels.frontend.totals import check_totals
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Call, Index, Name, Node
from bayesmodels.language.text import to_text
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Use
from bayesmodels.model.directions import period_of
from bayesmodels.model.expr import Const, Expr, Type
from bayesmodels.model.model import Model, varies
from bayesmodels.model.plate_keys import Of, PlateKey, levels_of
from bayesmodels.model.plates import Plate
from bayesmodels.model.variables import Quantity, Question
from bayesmodels.records import frozen

TRIAL_VALUE = 0.5
"""A question is evaluated once with every unknown at this value, so that it cannot fail only after the fit."""


@frozen()
class _Cell:
    """The answers for one choice on each axis: one, or one for each member of a plate."""

    labels: dict[str, str]
    expr: Expr
    plate: Plate

    def label_columns(self) -> dict[str, list[str]]:
        own = {} if self.plate.key.is_single else self.plate.label_columns
        return {title: [label] * self.plate.size for title, label in self.labels.items()} | own

    def one_by_one(self) -> list[tuple[str, Expr]]:
        """Each answer's label, and the answer as a single number."""
        labels, key = [",".join(row) for row in zip(*self.label_columns().values())], self.plate.key
        if key.is_single:
            return [(labels[0], self.expr)]
        codes = [self.plate.values(Use(index, As.LEVEL)) for index in key.indices]
        maps = (e.IndexMap(tuple(map(Const, member)), key) for member in zip(*codes))
        return [(label, e.Lookup(at, self.expr, origin=e.Origin(label))) for label, at in zip(labels, maps)]


class Questions:
    def __init__(self, model: Model, strict: bool = True) -> None:
        self.model, self.scope = model, Expressions(Names.of(model, strict), in_question=True)
        self._as_fitted = set(e.walk(*(factor.law for factor in model.factors)))

    def question(self, node: Node) -> Question:
        node = by_first_ends(node, self.model)
        if event := self._event_of(node):
            cells = self._cells(event, lambda condition: self.scope.condition(condition, "P"))
        else:
            cells = self._cells(node, self.scope.number)
        outcomes = self.model.outcomes.values()
        parts = tuple(Quantity(cell.expr, cell.plate, period_of(cell.expr, outcomes)) for cell in cells)
        own = [cell.label_columns() for cell in cells]
        columns = {title: [label for found in own for label in found[title]] for title in own[0]}
        return Question(origin_of(node), parts, columns, is_probability=event is not None)

    def utility(self, node: Node) -> Expr:
        cell = self._cell({}, self.scope.number(by_first_ends(node, self.model)), node)
        if not cell.plate.key.is_single:
            raise InputError("a utility must be one number.", "Reduce it with sum(...) or mean(...).", node.where)
        return cell.expr

    def _event_of(self, node: Node) -> Node | None:
        """What stands inside P(...), if that is the question."""
        if not isinstance(node, Call) or node.name not in ("P", "Pr"):
            return None
        if not node.args and self.scope.names.declares(node.name):
            return None
        if len(node.args) != 1 or node.keywords:
            fix = "Write it as P(b > 0) or P(k == 3), joined by `and` or `or`."
            raise InputError("P takes one condition.", fix, node.where)
        return node.args[0]

    def _cells(self, node: Node, resolve: Callable[[Node], Expr]) -> list[_Cell]:
        axes = Axes(self.scope, node, self._differences)
        cells, absent = [], []
        for labels, chosen in axes:
            try:
                cells.append(self._cell(labels, resolve(chosen), node))
            except NoSuchLevel as error:
                if not axes.has_every_level:
                    raise
                absent.append(error)
        if not cells:
            raise absent[0]
        return cells

    def _differences(self, call: Call) -> Axis:
        cells = self._cells(call.args[0], self.scope.number) if len(call.args) == 1 and not call.keywords else []
        if not 1 <= math.comb(sum(cell.plate.size for cell in cells), 2) <= MAX_SET_ANSWERS:
            what = f"`differences` takes one argument with several answers, in at most {MAX_SET_ANSWERS:,} pairs."
            raise InputError(what, "Write it as differences(mu(tree=each)).", call.where)
        answers = [answer for cell in cells for answer in cell.one_by_one()]
        labels: list[str] = []
        values: list[Node] = []
        for (earlier_label, earlier), (later_label, later) in combinations(answers, 2):
            labels.append(f"{later_label} - {earlier_label}")
            difference = e.apply("-", later, earlier, origin=origin_of(call))
            values.append(Resolved(f"{to_text(call)}[{labels[-1]}]", expr=difference, where=call.where))
        return Axis(",".join(cells[0].label_columns()), labels, values)

    def _cell(self, labels: dict[str, str], expr: Expr, node: Node) -> _Cell:
        model = self.model
        if key := self._plate_of_answers(expr):
            if twice := labels.keys() & set(key.indices):
                raise InputError(f"`{twice.pop()}` is both set and used in by=.", "Keep one of them.", node.where)
            plate = self._where_it_exists(expr, model.plates[key])
        else:
            self._check_single(expr, node)
            self._check_uncertain(expr, node)
            plate = model.single
        expr = with_estimates(expr, model, self.scope.names)
        with np.errstate(all="ignore"):
            check_reach(expr, model.evaluator(plate))
            model.evaluator(plate, all_at(model, TRIAL_VALUE))(expr)
            if self.scope.names.strict:
                check_rounding(model, expr, self._as_fitted)
                check_steps_are_informed(model, expr)
                check_totals(model, expr)
                check_each_plate(model, expr, model.evaluator(plate))
                check_table_reductions(expr, model.evaluator(plate))
        return _Cell(labels, expr, plate)

    def _plate_of_answers(self, expr: Expr) -> PlateKey | None:
        """The levels of its `by=`, if it has one value for each of them."""
        maps, names = [lookup.at for lookup, _ in _grouped_reductions(expr)], self.scope.names
        if not maps:
            return None
        if maps[0].plate.kind is Of.TABLE:
            key = max((at.plate for at in maps if at.plate.kind is Of.TABLE), key=lambda plate: len(plate.indices))
            return key if all(use.column in key.indices for use in expr.uses) else None
        not_set = [tuple(index for index in at.plate.indices if Use(index, As.LEVEL) in at.uses) for at in maps]
        needed = joined(not_set, names).indices
        key = levels_of(*dict.fromkeys(index for group in not_set for index in group if index in needed))  # as written
        is_settled = all(names.columns.is_constant_within(use, key.indices) for use in expr.uses)
        return key if key.indices and is_settled else None

    def _where_it_exists(self, expr: Expr, plate: Plate) -> Plate:
        """Without the levels that have nothing to reduce, as the first year has not under a lag."""
        evaluate, exists = self.model.evaluator(plate), np.ones(plate.size, bool)
        for node in e.walk(expr, inline_only=True):
            if isinstance(node, e.IndexMap) and node.may_miss:
                exists &= evaluate.at_members(node) >= 0
        for lookup, reduced in _grouped_reductions(expr):
            selection, levels = evaluate.selection(reduced), evaluate.at_members(lookup.at)
            exists &= (levels < 0) | (selection.exists & selection.has_enough)[levels]
        return plate.part(np.flatnonzero(exists)) if 0 < exists.sum() < plate.size else plate

    def _check_single(self, expr: Expr, node: Node) -> None:
        plates = self.model.plates
        if lists := [use.column for use in expr.uses if use.way is As.ENTRY]:
            name = lists[0]
            fix = f"Pick an entry, as in {name}[{plates.entries[name][0]}], or reduce it with sum(...)."
            raise InputError(f"`{name}` is a list, where a number is needed.", fix, node.where)
        if unset := sorted({use.column for use in expr.uses if varies(plates, use)}):
            what = f"this is not one number: it varies with {listing(unset)}."
            raise InputError(what, self._advice(expr, unset, node), node.where)

    def _check_uncertain(self, expr: Expr, node: Node) -> None:
        """With one row of data, `P(k >= 8)` is one number, but it only tests what was observed."""
        nodes = e.walk(expr, inline_only=True)
        tests = [part for part in nodes if isinstance(part, e.Apply) and part.type is Type.CONDITION]
        read = {use.column for part in [expr, *tests] if part.is_data for use in part.uses}
        if outcomes := sorted(read & self.model.outcomes.keys()):
            what = f"`{outcomes[0]}` is the value that was observed, so there is nothing uncertain here."
            self.scope.names.doubt(what, _new_observation_advice(outcomes[0]), node.where)

    def _advice(self, expr: Expr, unset: list[str], node: Node) -> str:
        lines = [_new_observation_advice(name) for name in unset if name in self.model.outcomes][:1]
        if lines and (new := next(_new_counts(expr), None)):
            lines = [f"Give the total of the new counts, as in {new.name}(total=20)."]
        written = [part.name for part in syntax.walk(node) if isinstance(part, Name | Index | Call)]
        parts = [part for part in e.walk(expr, inline_only=True) if isinstance(part, e.Named | e.Ref | e.Replicate)]
        unseen = [part.ref for part in e.walk(expr, inline_only=True) if isinstance(part, e.Unseen)]
        name = next((part.name for part in parts if part.uses and part.name in written), "")
        drawn = [f"{unseen[0].at.plate.indices[0]}=new"] if unseen and not name else []
        name = name or (unseen[0].name if unseen else "mu")
        indices = [column for column in unset if Use(column, As.LEVEL) in expr.uses]
        if columns := [column for column in unset if column not in self.model.outcomes]:
            settings = ", ".join([*drawn, *(f"{column}=..." for column in columns)])
            lines.append(f"Write {name}({settings}), or reduce with mean(...) or sum(...).")
        if indices:
            lines.append(f"For a table, set `{indices[0]}=each`, or write mean(..., by={indices[0]}).")
        if groups := [index for index in indices if self.scope.names.is_index(index)]:
            lines.append(f"Pick one level, as in a[label], or draw an unseen group with `{groups[0]}=new`.")
        return "\n".join(lines)


def _grouped_reductions(expr: Expr) -> list[tuple[e.Lookup, e.Reduce]]:
    """Those whose `by=` is still open: neither set, nor reduced again."""
    lookups = (node for node in e.walk(expr, inline_only=True) if isinstance(node, e.Lookup) and node.uses)
    return [(lookup, lookup.body) for lookup in lookups if isinstance(lookup.body, e.Reduce)]


def _new_counts(expr: Expr) -> Iterator[e.Replicate]:
    return (node for node in e.walk(expr) if isinstance(node, e.Replicate) and node.law.family is Multinomial)


def _new_observation_advice(outcome: str) -> str:
    return f"A new observation is written with brackets: {outcome}()."
