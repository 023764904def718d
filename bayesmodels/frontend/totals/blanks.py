"""Refuses a total to which what was not surveyed would add 0."""

import numpy as np

from bayesmodels.frontend.totals.times import counts_time
from bayesmodels.model.branches import needed_at
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Expr, Lookup, Reduce, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, Of


def check_no_empty_sum(model: Model, expr: Expr, evaluate: Evaluator) -> None:
    """A year without counts has no `sum(count, by=year)`, for a lag or a further reduction to read."""
    for lookup in (node for node in walk(expr, inline_only=True) if isinstance(node, Lookup)):
        if not (isinstance(total := lookup.body, Reduce) and _is_unknown_if_empty(model, total)):
            continue
        levels = evaluate.at_members(lookup.at)
        is_empty = (levels >= 0) & ~evaluate.selection(total).exists[levels]
        if is_empty.any() and len(empty := levels[is_empty & needed_at(expr, evaluate)[lookup]]):
            label = model.plates[total.by.plate].labels[empty[0]]
            what = f"`{total.text}` has nothing to run over for {total.by.plate} `{label}`, and would count as 0."
            fix = "Pass over it with where= or `if`, or add over= to take in rows with a blank outcome."
            raise total.error(what, f"{fix} If it is 0, give it a row that says so.")


def _is_unknown_if_empty(model: Model, total: Reduce) -> bool:
    """A site without visits did have no visits, and no effort."""
    by, columns = total.by.plate, model.columns
    if total.function != "sum" or by.kind is not Of.LEVELS or not by.indices or total.body.constant is not None:
        return False
    reads_outcome = not model.outcomes.keys().isdisjoint(use.column for use in total.body.uses)
    return reads_outcome or not total.is_data or any(index in columns.clocks for index in by.indices)


def check_predictors_whole(model: Model, law: Expr) -> None:
    """A year's rain, as `sum(rain, by=year)`, would lack the months in which the outcome is blank."""
    columns = model.columns
    for total in (node for node in walk(law) if isinstance(node, Reduce) and node.plate == ROWS_USED):
        uses, by = total.body.uses, total.by.plate.indices
        is_of_steps = any(index in columns.dataset and counts_time(columns, index) for index in by)
        if total.is_written or not (total.is_data and uses and by) or not (total.function == "sum" or is_of_steps):
            continue
        if not model.outcomes.keys().isdisjoint(use.column for use in uses) or not all(map(columns.has, uses)):
            continue
        groups, is_left_out = columns.groups(by), np.ones(columns.size, bool)
        is_left_out[model.plates.used.rows] = False
        for use in uses:
            is_left_out &= ~np.isnan(values := columns.values(use)) & ((values != 0) | (total.function != "sum"))
        if all(columns.is_constant_within(use, by) for use in uses) and total.function != "sum":
            continue
        if count := np.sum(is_left_out & np.isin(groups, groups[model.plates.used.rows])):
            what = f"`{total.text}` leaves out the rows that are not fitted, as where the outcome is blank: {count:,}."
            fix = "To take them in, add over= with the columns that tell the rows apart, as in over=[year, month]."
            raise total.error(what, f"{fix} For the fitted rows alone, add over=row.")
