"""What would make a prediction on a table wrong, although it gives a number."""

import numpy as np

from bayesmodels.data.types import Kind
from bayesmodels.errors import listing
from bayesmodels.frontend.scope import Names
from bayesmodels.model import expr as e
from bayesmodels.model.branches import needed_at
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Lookup, Reduce
from bayesmodels.model.plate_keys import Of, table_of

TYPED_ROUNDING = 0.005
"""Of its range: how far a column that was worked out by hand may be from its definition."""


def check_table_reductions(expr: Expr, evaluate: Evaluator) -> None:
    of_model = set(e.walk(*(node for node in e.walk(expr) if isinstance(node, e.Named) and node.name)))
    for node in e.walk(expr):
        if not isinstance(node, Reduce):
            continue
        parts = [node.body, node.condition] if node.condition else [node.body]
        if node.by.plate.kind is Of.TABLE and not node.is_data and node not in of_model:
            _check_no_early_step(node, evaluate.on(evaluate.plates[node.plate]))
        if node.plate.indices:
            for total in e.walk(*parts, inline_only=True):
                if isinstance(total, Lookup) and total not in of_model:
                    _check_not_dropped(total, node, evaluate.on(evaluate.plates[node.plate]))
        elif node.plate.kind is Of.TABLE and len((selection := evaluate.selection(node)).members):
            for part in parts:
                check_predictors_finite(part, evaluate.on(selection.plate))


def check_no_hidden_column(expr: Expr, table: Columns, names: Names) -> None:
    """The model's `area = 2`, or `area = length * width`, would hide the `area` of a grid's cells."""
    own = set(table.dataset.names) - set(names.columns.dataset.names)
    for node in e.walk(expr, inline_only=True):
        if not (isinstance(node, e.Named) and node.name in own):
            continue
        column, values = table.dataset.peek(node.name), _known_values(node, table, names)
        if column.kind is not Kind.NUMBER or not np.isfinite(values).any():
            continue
        slack = TYPED_ROUNDING * np.ptp(values[np.isfinite(values)])
        if len(rows := np.flatnonzero(np.isfinite(values) & ~np.isclose(column.numbers, values, atol=slack + 1e-8))):
            what = f"would not be read, since the model defines `{node.name}`, here as {values[rows[0]]:g}"
            fix = f"Rename the column. For the model to read it, make `{node.name}` a column of the data too."
            raise column.error(f"{what}, and it has another value", rows, fix)


def _known_values(expr: Expr, table: Columns, names: Names) -> np.ndarray:
    """At each row of the table; NaN if it rests on unknowns, or on rows that are not yet chosen."""
    if not (names.model and expr.is_data and expr.type is e.Type.NUMBER):
        return np.full(table.size, np.nan if expr.constant is None else expr.constant)
    name = next(name for name, columns in names.tables.items() if columns is table)
    with np.errstate(all="ignore"):
        return names.model.evaluator(names.model.plates[table_of(name)]).at_members(expr)


def check_predictors_finite(expr: Expr, evaluate: Evaluator) -> None:
    """`b * log(0)` would leap from one infinity to the other with the sign of `b`. An offset's limit is sound."""
    for node, is_needed in needed_at(expr, evaluate.at_members).items():
        if node.is_data or not isinstance(node, e.Apply | e.Dot | e.Smooth):
            continue
        if isinstance(node, e.Apply) and node.function != "*":
            continue
        for term in node.args:
            columns = sorted(use.column for use in term.uses if evaluate.plates.columns_of(evaluate.plate.key).has(use))
            if term.is_data and columns and len(bad := np.flatnonzero(is_needed & np.isinf(evaluate.at_members(term)))):
                fix = "Look for a log of 0, or a division by 0. Correct those rows, or leave them out."
                raise evaluate.plate.error(columns[0], f"does not fit the model: `{term.text}` is infinite", bad, fix)


def _check_no_early_step(node: Reduce, evaluate: Evaluator) -> None:
    is_kept = evaluate.at_members(node.condition) != 0 if node.condition and node.condition.is_data else True
    for clock in filter(evaluate.plates.columns.counts_steps, node.by.plate.indices):
        if len(early := np.flatnonzero(is_kept & (evaluate.plate.values(Use(clock, As.LEVEL)) < 0))):
            fix = "Leave them out with `where=`, or group by a copy of the column under another name."
            raise evaluate.plate.error(clock, "is before the first fitted step, where `by=` has no level", early, fix)


def _check_not_dropped(lookup: Lookup, outer: Reduce, evaluate: Evaluator) -> None:
    """Totals by county are reduced over the counties of the first table, or of the fit, which may be fewer."""
    if not (isinstance(total := lookup.body, Reduce) and total.function == "sum" and lookup.at.is_own):
        return  # a mean is only looked up, as a price is
    is_prediction = total.plate.kind is Of.TABLE and not total.is_data
    if not (is_prediction or outer.plate.kind is Of.TABLE):
        return
    if len(dropped := np.setdiff1d(evaluate.selection(total).groups, evaluate.at_members(lookup.at))):
        labels = evaluate.plates[lookup.at.plate].labels
        shown = listing((f"`{labels[level]}`" for level in dropped), 4)
        owner = f"`{outer.plate.owner}`" if outer.plate.kind is Of.TABLE else "the fit"
        fix = "Leave them out of it with `where=`, or total each table by itself."
        raise outer.error(f"`{total.text}` has a total for {shown}, which {owner} lacks.", fix)
