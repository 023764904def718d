"""Refuses a total to which what was not surveyed would add 0."""

import numpy as np

from bayesmodels.frontend.totals.times import is_time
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
    return _reads_outcome(model, total) or not total.is_data or any(index in columns.clocks for index in by.indices)


def check_some_step_chosen(model: Model, expr: Expr) -> None:
    """`sum(z, where=(year == 2030))` reads as a forecast, which would be one of extinction."""
    for total in (node for node in walk(expr) if isinstance(node, Reduce) and node.condition and node.body.unknowns):
        assert total.condition
        times = sorted(use.column for use in total.condition.uses if is_time(model.columns, use.column))
        if times and not len(model.evaluator().selection(total).members):
            what = f"`{total.condition.text}` holds for nothing that `{total.text}` runs over, so it would be 0."
            fix = f"For a `{times[0]}` without data, set it, as in sum(z({times[0]}=...), over=site)."
            raise total.error(what, fix)


def check_predictors_whole(model: Model, law: Expr) -> None:
    """A year's rain, as `sum(rain, by=year)`, would lack the months with a blank outcome. So would its total count."""
    for total in (node for node in walk(law) if isinstance(node, Reduce) and node.plate == ROWS_USED):
        if total.is_data and total.body.uses and total.by.plate.indices and not total.is_written:
            if count := len(_rows_left_out(model, total)):
                what = f"`{total.text}` leaves out rows that are not fitted, as where the outcome is blank: {count:,}."
                fix = "To take them in, add over= with the columns that tell the rows apart, as in over=[year, month]."
                if _reads_outcome(model, total):
                    fix = "A mean would not shrink with them."
                raise total.error(what, f"{fix} For the fitted rows alone, add over=row.")


def _rows_left_out(model: Model, total: Reduce) -> np.ndarray:
    """Those that would have changed it. A site's mean over its visits is as good without a missed one."""
    columns, by, used = model.columns, total.by.plate.indices, model.plates.used
    is_sum, is_of_steps = total.function == "sum", any(is_time(columns, index) for index in by)
    uses = total.body.uses | (total.condition.uses if total.condition else frozenset())
    if not all(map(columns.has, uses)):
        return np.zeros(0, int)
    groups = columns.groups(by)
    rows = np.setdiff1d(np.flatnonzero(np.isin(groups, groups[used.rows])), used.rows)
    if len(rows) and total.condition:
        rows = rows[np.nan_to_num(model.evaluator(used.at(rows)).at_members(total.condition)) != 0]
    if _reads_outcome(model, total):
        is_of_sites = len(by) > 1  # as in `sum(y, by=[site, year]) > 0`
        return rows if is_sum and is_of_steps and not is_of_sites else rows[:0]
    if not is_sum and (not is_of_steps or all(columns.is_constant_within(use, by) for use in total.body.uses)):
        return rows[:0]
    for use in total.body.uses:
        values = columns.values(use)[rows]
        rows = rows[~np.isnan(values) & ((values != 0) | (not is_sum))]
    return rows


def _reads_outcome(model: Model, total: Reduce) -> bool:
    return not model.outcomes.keys().isdisjoint(use.column for use in total.body.uses)
