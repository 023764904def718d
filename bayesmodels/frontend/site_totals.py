"""Refuses `sum(N) / sum(area)` in a file of visits. It reads as a density, but counts an area at every visit."""

import numpy as np

from bayesmodels.data.wide import SHEET_ROW
from bayesmodels.frontend.repeats import needed_indices
from bayesmodels.language.text import columns_text
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Expr, Lookup, Named, Reduce, Ref, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, Of

type Indices = tuple[str, ...]


def check_sites_count_once(model: Model, expr: Expr) -> None:
    lookups = (node for node in walk(expr, inline_only=True) if isinstance(node, Lookup))
    totals = [node.body for node in lookups if isinstance(node.body, Reduce) and node.body.function in ("sum", "mean")]
    of_columns = [total for total in totals if _is_of_predictors(model, total)]
    others = [total for total in totals if total not in of_columns]
    for total in of_columns:
        _check_not_of_a_table(total, others)
        for indices in _rival_plates(model, total, others):
            if _counts_repeats(model, total, indices):
                names = ["site" if index == SHEET_ROW else index for index in indices]
                each = " and ".join(names)
                what = f"`{total.text}` has one value for each {each}, but would count it once for each of its rows."
                fix = f"For once a {each}, add over={columns_text(names)} to it. For once a row, add over=row."
                raise total.error(what, fix)


def _is_of_predictors(model: Model, total: Reduce) -> bool:
    """Whether it runs over the rows only because its columns stand there. A definition has settled its own plate."""
    if total.plate != ROWS_USED or "over=" in total.text or total.body.is_random:
        return False
    if any(isinstance(node, Named) and node.unknowns for node in walk(total.body, inline_only=True)):
        return False
    read = {use.column for use in total.body.uses}
    return bool(read) and read.isdisjoint(model.outcomes)


def _check_not_of_a_table(total: Reduce, others: list[Reduce]) -> None:
    """In `sum(psi * area, over=grid) / sum(area)`, the second area is that of the survey."""
    if total.function != "sum" or not total.is_data or total.by.plate.indices:
        return
    for other in others:
        if other.plate.kind is Of.TABLE and _columns(total.body) <= _columns(other.body):
            table = other.plate.owner
            what = f"`{total.text}` runs over the fitted data, but `{other.text}` reads that column in `{table}`."
            raise total.error(what, f"Add over={table} to it. For the fitted data, add over=row or over=site.")


def _columns(expr: Expr) -> set[str]:
    return {use.column for use in expr.uses}


def _rival_plates(model: Model, total: Reduce, others: list[Reduce]) -> list[Indices]:
    """What else it could be meant to run over, coarsest first."""
    keys = [unknown.key for unknown in model.unknowns.values() if model.priors[unknown.name].discrete]
    states, own_groups = [key.indices for key in keys if key.kind is Of.LEVELS], total.by.plate.indices
    if total.condition and total.condition.unknowns:
        refs = (node for node in walk(total.condition, inline_only=True) if isinstance(node, Ref))
        plates = [ref.at.plate.indices for ref in refs if ref.at.plate.kind is Of.LEVELS] + states
    elif others:
        on_levels = (other for other in others if other.plate.kind is Of.LEVELS)
        beside = [_less(other.plate.indices, _less(other.by.plate.indices, own_groups)) for other in on_levels]
        if beside and own_groups:
            beside.insert(0, own_groups)
        return beside + [finer for finer in states if any(set(plate) < set(finer) for plate in beside)]
    elif total.function == "sum" and not _is_constant(model, total.body.uses, ()):
        plates = states
    else:
        return []
    return [needed_indices(model.columns, _uses(total), plate, own_groups) for plate in plates]


def _uses(total: Reduce) -> frozenset[Use]:
    return total.body.uses | (total.condition.uses if total.condition else frozenset())


def _less(indices: Indices, others: Indices) -> Indices:
    return tuple(index for index in indices if index not in others)


def _counts_repeats(model: Model, total: Reduce, indices: Indices) -> bool:
    if not indices or any(index in model.columns.shared for index in indices):
        return False
    if not _is_constant(model, _uses(total), indices):
        return False
    selection = model.evaluator().selection(total)
    levels = [selection.plate.values(Use(index, As.LEVEL)) for index in indices]
    members, counts = np.unique([selection.groups, *levels], axis=1, return_counts=True)
    if total.function == "sum":
        return bool(counts.max(initial=1) > 1)
    # A mean is the same either way if the levels in each of its groups have as many rows.
    is_uneven = np.unique([members[0], counts], axis=1).shape[1] > len(np.unique(members[0]))
    return is_uneven and not _is_constant(model, total.body.uses, total.by.plate.indices)


def _is_constant(model: Model, uses: frozenset[Use], indices: Indices) -> bool:
    return all(model.columns.is_constant_within(use, indices) for use in uses)
