"""Refuses `sum(N) / sum(area)` in a file of visits. It reads as a density, but counts an area at every visit."""

from collections.abc import Iterator

import numpy as np

from bayesmodels.data.wide import SHEET_ROW
from bayesmodels.frontend.repeats import needed_indices
from bayesmodels.language.text import columns_text
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Apply, Expr, Lookup, Named, Reduce, Ref, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, Of

type Indices = tuple[str, ...]


def check_sites_count_once(model: Model, expr: Expr) -> None:
    for total, others in _row_totals(model, expr.body if isinstance(expr, Named) else expr, [], set()):
        _check_not_of_a_table(total, others)
        for indices in _rival_plates(model, total, others):
            if _counts_repeats(model, total, indices):
                names = ["site" if index == SHEET_ROW else index for index in indices]
                each = " and ".join(names)
                what = f"`{total.text}` has one value for each {each}, but would count it once for each of its rows."
                fix = f"For once a {each}, add over={columns_text(names)} to it. For once a row, add over=row."
                raise total.error(what, fix)


def _row_totals(
    model: Model, expr: Expr, beside: list[Reduce], seen: set[Expr]
) -> Iterator[tuple[Reduce, list[Reduce]]]:
    """Each total that may run over the rows by mistake, with the nearest totals that could show what was meant."""
    if expr in seen or (isinstance(expr, Named) and expr.name and expr.unknowns):  # a definition is checked by itself
        return
    seen.add(expr)
    if total := _as_total(expr):
        if _is_of_predictors(model, total) or _is_of_definitions(model, total):
            yield total, beside
        if total.plate.kind is Of.LEVELS:  # as in sum(density * area / sum(area))
            yield from (pair for pair in _row_totals(model, total.body, [total], seen) if pair[0].function == "sum")
        return
    if _is_centring(expr):
        return
    totals = {part: _totals_in(part) for part in expr.inline}
    for part in filter(totals.get, totals):
        others = (total for other, own in totals.items() if other is not part for total in own)
        nearer = [total for total in others if not _is_of_predictors(model, total)]
        yield from _row_totals(model, part, nearer or beside, seen)


def _as_total(expr: Expr) -> Reduce | None:
    if isinstance(expr, Lookup) and isinstance(expr.body, Reduce) and expr.body.function in ("sum", "mean"):
        return expr.body
    return None


def _totals_in(expr: Expr) -> list[Reduce]:
    return list(filter(None, map(_as_total, walk(expr, inline_only=True))))


def _is_centring(expr: Expr) -> bool:
    """Any mean will do in `x - mean(x)`."""
    match expr:
        case Apply("-", (column, Lookup(body=Reduce(function="mean", body=averaged)))):
            return column.is_data and column.uses == averaged.uses
    return False


def _has_rows_by_default(model: Model, total: Reduce) -> bool:
    if total.plate != ROWS_USED or total.is_written or total.body.is_random:
        return False
    return _columns(total.body).isdisjoint(model.outcomes)


def _is_of_predictors(model: Model, total: Reduce) -> bool:
    """Whether it runs over the rows only because its columns stand there, or counts them as `sum(1)` does."""
    has_columns = bool(total.body.uses) or total.body.constant is not None
    return has_columns and not _definitions(total.body) and _has_rows_by_default(model, total)


def _is_of_definitions(model: Model, total: Reduce) -> bool:
    """A definition that reads a column belongs to the rows, even if that is the site's own."""
    return total.function == "sum" and bool(_definitions(total.body)) and _has_rows_by_default(model, total)


def _definitions(expr: Expr) -> list[Named]:
    return [node for node in walk(expr, inline_only=True) if isinstance(node, Named) and node.unknowns]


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
        plates = _plates_read(total.condition) + states
    elif others:
        on_levels = (other for other in others if other.plate.kind is Of.LEVELS)
        beside = [_less(other.plate.indices, _less(other.by.plate.indices, own_groups)) for other in on_levels]
        if beside and own_groups:
            beside.insert(0, own_groups)
        return beside + [finer for finer in states if any(set(plate) < set(finer) for plate in beside)]
    elif total.function == "sum" and not _is_constant(model, total.body.uses, ()):
        plates = _plates_read(total.body) + states
        if _definitions(total.body):  # `sum(p, by=site)` adds up a site's visits
            plates = [plate for plate in plates if _less(plate, own_groups)]
    else:
        return []
    return [needed_indices(model.columns, _uses(total), plate, own_groups) for plate in plates]


def _plates_read(expr: Expr) -> list[Indices]:
    refs = (node for node in walk(expr, inline_only=True) if isinstance(node, Ref))
    return [ref.at.plate.indices for ref in refs if ref.at.plate.kind is Of.LEVELS and ref.at.plate.indices]


def _sets_what_visits_have(model: Model, total: Reduce, indices: Indices) -> bool:
    """`sum(mu(dose=0))` is the total of the same rows without the dose. `sum(N * p(wind=0))` has a site's own `N`."""
    settings = [node for node in _definitions(total.body) if node.pinned]
    pinned = {name for node in settings for name in node.pinned if name in model.columns.dataset}
    if _is_constant(model, frozenset(Use(name, As.LEVEL) for name in pinned), indices):
        return False
    return any(map(_plates_read, settings)) or not _plates_read(total.body)


def _uses(total: Reduce) -> frozenset[Use]:
    return total.body.uses | (total.condition.uses if total.condition else frozenset())


def _less(indices: Indices, others: Indices) -> Indices:
    return tuple(index for index in indices if index not in others)


def _counts_repeats(model: Model, total: Reduce, indices: Indices) -> bool:
    if not indices or any(index in model.columns.shared for index in indices):
        return False
    if not _is_constant(model, _uses(total), indices) or _sets_what_visits_have(model, total, indices):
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
