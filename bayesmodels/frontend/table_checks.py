"""What would make a prediction on a table wrong, although it gives a number."""

import numpy as np

from bayesmodels.errors import listing
from bayesmodels.model import expr as e
from bayesmodels.model.branches import needed_at
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Lookup, Reduce
from bayesmodels.model.plate_keys import Of


def check_table_reductions(expr: Expr, evaluate: Evaluator) -> None:
    for node in e.walk(expr):
        if isinstance(node, Reduce) and node.plate.kind is Of.TABLE:
            if node.plate.indices:
                _check_no_total_dropped(node, evaluate.on(evaluate.plates[node.plate]))
            elif len((selection := evaluate.selection(node)).members):
                for part in filter(None, (node.body, node.condition)):
                    check_predictors_finite(part, evaluate.on(selection.plate))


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


def _check_no_total_dropped(outer: Reduce, evaluate: Evaluator) -> None:
    """Totals by county from two tables are reduced over the counties of the first."""
    for node in e.walk(*filter(None, (outer.body, outer.condition)), inline_only=True):
        if isinstance(node, Lookup) and node.at.is_own and isinstance(total := node.body, Reduce):
            if total.function != "sum":  # a mean is only looked up, as a price is
                continue
            if len(dropped := np.setdiff1d(evaluate.selection(total).groups, evaluate.at_members(node.at))):
                labels = evaluate.plates[node.at.plate].labels
                shown = listing((f"`{labels[level]}`" for level in dropped), 4)
                what = f"`{total.text}` has a total for {shown}, which `{outer.plate.owner}` lacks."
                raise outer.error(what, "Add such rows, leave them out with `where=`, or total each table by itself.")
