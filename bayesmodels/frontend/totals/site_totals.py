"""Refuses `sum(N) / sum(area)` in a file of visits. It reads as a density, but counts an area at every visit."""

from collections.abc import Iterator, Set

import numpy as np

from bayesmodels.data.wide import as_users_name
from bayesmodels.frontend.totals.halves import level_without_row, totals_in
from bayesmodels.frontend.totals.repeats import needed_indices
from bayesmodels.frontend.totals.visits import Indices, Occasions, occasions_of, plates_read, telling_settings
from bayesmodels.language.text import columns_text
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Expr, Lookup, Named, Reduce, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, Of

TOTALS = ("sum", "mean")


def check_sites_count_once(model: Model, expr: Expr) -> None:
    for total, others in _row_totals(model, expr.body if isinstance(expr, Named) else expr, []):
        _check_not_of_a_table(model, total, others)
        _check_has_all_levels(model, total, others)
        repeated = (plate for plate in _rival_plates(model, total, others) if _counts_repeats(model, total, plate))
        occasions = occasions_of(model, total) if _is_about_groups(total, others, expr) else []
        if indices := next(repeated, ()) or next((own.indices for own in occasions if own.is_revisited), ()):
            steps = [own for own in total.by.plate.indices if not _is_constant(model, {Use(own, As.LEVEL)}, indices)]
            names = as_users_name((*indices, *steps))
            each = " and ".join(names)
            what = f"`{total.text}` has one value for each {each}, but would count it once for each of its rows."
            fix = f"For once a {each}, add over={columns_text(names)} to it. For once a row, add over=row."
            further = next((_absent_advice(model, own) for own in occasions if own.absent), "")
            raise total.error(what, f"{fix} {further}".strip())
        if total.body.unknowns:
            _check_none_missed(model, total, occasions)


def _check_none_missed(model: Model, total: Reduce, occasions: list[Occasions]) -> None:
    """A model is often fitted to fill in the counts that were missed."""
    if found := next((own for own in occasions if own.missed), None):
        names = as_users_name(found.indices)
        what = f"`{total.text}` would leave out each {' and '.join(names)} with no outcome: {found.missed:,} in all."
        raise total.error(what, f"To count those too, add over={columns_text(names)} to it. If not, add over=row.")
    if found := next((own for own in occasions if own.absent), None):
        names = as_users_name(found.indices)
        what = f"`{total.text}` would not have the same {' and '.join(names[:-1])}s in each {names[-1]}."
        fix = f"For all, add over={columns_text(names)}. {_absent_advice(model, found)}".strip()
        raise total.error(what, f"{fix} For those that were surveyed, add over=row.")


def _absent_advice(model: Model, occasions: Occasions) -> str:
    if occasions.indices[-1] in model.columns.clocks:  # every group then has every step
        return ""
    return f"To count those that have no row, {occasions.absent:,} in all, give them one with a blank outcome."


def _is_about_groups(total: Reduce, others: list[Reduce], whole: Expr) -> bool:
    """Beside a total of the rows, as in `sum(count) / sum(mu)` or `sum(mu) / sum(area)`, it is about the rows too."""
    of_rows = [other for other in others if other.plate == ROWS_USED]
    if total.function != "sum" or any(other.is_written or not _definitions(other.body) for other in of_rows):
        return False
    if total.body.unknowns:
        return True
    is_a_size = bool(whole.unknowns and total.body.uses and total.is_data)
    return is_a_size and all(other.function == "mean" for other in others)


def _row_totals(model: Model, whole: Expr, around: list[Reduce]) -> Iterator[tuple[Reduce, list[Reduce]]]:
    """Each total that may run over the rows by mistake, with the nearest totals that could show what was meant."""
    waiting, seen = [(whole, around)], set()
    while waiting:
        expr, beside = waiting.pop()
        if expr in seen or (isinstance(expr, Named) and expr.name and expr.unknowns):  # it is checked by itself
            continue
        seen.add(expr)
        if isinstance(expr, Lookup) and isinstance(total := expr.body, Reduce):
            if _has_rows_by_default(model, total) and _may_miscount(total, whole):
                yield total, beside
            for part in filter(None, (total.body, total.condition)):  # as in sum(density * area / sum(area))
                yield from _row_totals(model, part, [total] if total.function in TOTALS else [])
        else:
            telling = {part: _telling_totals(model, part) for part in expr.inline}
            for part in reversed(expr.inline):
                nearer = [total for other, own in telling.items() if other is not part for total in own]
                waiting.append((part, nearer or beside))


def _may_miscount(total: Reduce, whole: Expr) -> bool:
    """Any mean will do in `x - mean(x)` or `x / mean(x)`."""
    if total.function == "mean":
        return not _definitions(total.body) and not total.body.uses <= whole.uses
    return total.function == "sum"


def _telling_totals(model: Model, expr: Expr) -> list[Reduce]:
    """One of predictors alone is as unclear as its neighbour."""
    totals = (total for total in totals_in(expr) if total.function in TOTALS)
    return [total for total in totals if _definitions(total.body) or not _has_rows_by_default(model, total)]


def _has_rows_by_default(model: Model, total: Reduce) -> bool:
    """Whether it runs over the rows only because its columns stand there, or counts them as `sum(1)` does."""
    if total.plate != ROWS_USED or total.is_written or total.body.is_random:
        return False
    has_members = bool(total.body.uses) or total.body.constant is not None
    return has_members and _columns(total.body).isdisjoint(model.outcomes)


def _definitions(expr: Expr) -> list[Named]:
    """One that reads a column belongs to the rows, even if that column is the site's own."""
    return [node for node in walk(expr, inline_only=True) if isinstance(node, Named) and node.unknowns]


def _check_not_of_a_table(model: Model, total: Reduce, others: list[Reduce]) -> None:
    """In `sum(psi * area, over=grid) / sum(area)`, the second area is that of the survey."""
    if not total.is_data or total.by.plate.indices:
        return
    for other in (other for other in others if other.plate.kind is Of.TABLE):
        table = other.plate.owner
        is_a_comparison = total.function == "mean" and other.is_data  # of the landscape with the survey
        if not is_a_comparison and all(map(model.plates.tables[table].has, total.body.uses)):
            what = f"`{total.text}` runs over the fitted data, but `{other.text}` over `{table}`."
            raise total.error(what, f"Add over={table} to it. For the fitted data, add over=row or over=site.")


def _check_has_all_levels(model: Model, total: Reduce, others: list[Reduce]) -> None:
    """In `sum(rate * pop) / sum(pop)`, a county with a blank outcome is among the levels, but not the rows."""
    for other in (other for other in others if other.plate.kind is Of.LEVELS and other.plate.indices):
        indices = other.plate.indices
        if _has_one_value(model, total, indices) and (label := level_without_row(model, other)):
            over = columns_text(as_users_name(indices))
            what = f"`{total.text}` leaves out `{label}`, which has no fitted row, but `{other.text}` counts it."
            raise total.error(what, f"To count it in both, add over={over} to it. For the rows alone, add over=row.")


def _columns(expr: Expr) -> set[str]:
    return {use.column for use in expr.uses}


def _rival_plates(model: Model, total: Reduce, others: list[Reduce]) -> list[Indices]:
    """What else it could be meant to run over, coarsest first."""
    own_groups, is_a_count = total.by.plate.indices, _is_constant(model, total.body.uses, ())
    if total.condition and total.condition.unknowns:
        plates = plates_read(total.condition) + _plates_of_states(model)
        plates = [needed_indices(model.columns, _uses(total), plate, own_groups) for plate in plates]
    elif others:
        beside = [plate for other in others for plate in _plates_shown_by(model, other, own_groups)]
        within = [set(plate) for plate in beside if _less(plate, own_groups)]
        finer = [states for states in _plates_of_states(model) if any(plate < set(states) for plate in within)]
        plates = [own_groups, *beside, *finer] if beside else []
    elif total.function == "sum" and not is_a_count:
        plates = _plates_alone(model, total)
    else:
        return []
    if is_a_count or _definitions(total.body):  # `sum(1, by=site)` and `sum(p, by=site)` add up a site's visits
        return [plate for plate in plates if _less(plate, own_groups)]
    return plates


def _plates_shown_by(model: Model, other: Reduce, own_groups: Indices) -> list[Indices]:
    """What one value of a neighbouring total runs over. Its `by=` and `where=` may leave that one year."""
    if other.plate.kind is Of.LEVELS:
        plate = _less(other.plate.indices, _less(other.by.plate.indices, own_groups))
        members = model.evaluator().selection(other).plate
        chosen = [index for index in plate if other.condition and Use(index, As.LEVEL) in other.condition.uses]
        fixed = tuple(index for index in chosen if len(np.unique(members.values(Use(index, As.LEVEL)))) == 1)
        return [_less(plate, fixed), plate]
    if _has_rows_by_default(model, other):
        return [plate for plate in _plates_alone(model, other) if _has_one_value(model, other, plate)]
    return []


def _plates_alone(model: Model, total: Reduce) -> list[Indices]:
    plates = plates_read(total.body) + _plates_of_states(model)
    return [needed_indices(model.columns, _uses(total), plate, total.by.plate.indices) for plate in plates]


def _plates_of_states(model: Model) -> list[Indices]:
    keys = [unknown.key for unknown in model.unknowns.values() if model.priors[unknown.name].discrete]
    return [key.indices for key in keys if key.kind is Of.LEVELS]


def _uses(total: Reduce) -> frozenset[Use]:
    return total.body.uses | (total.condition.uses if total.condition else frozenset())


def _less(indices: Indices, others: Indices) -> Indices:
    return tuple(index for index in indices if index not in others)


def _has_one_value(model: Model, total: Reduce, indices: Indices) -> bool:
    if not indices or any(index in model.columns.shared for index in indices):
        return False
    settings = {Use(name, As.LEVEL) for name in telling_settings(model, total.body)}
    return _is_constant(model, _uses(total) | settings, indices)


def _counts_repeats(model: Model, total: Reduce, indices: Indices) -> bool:
    if not _has_one_value(model, total, indices):
        return False
    selection = model.evaluator().selection(total)
    levels = [selection.plate.values(Use(index, As.LEVEL)) for index in indices]
    members, counts = np.unique([selection.groups, *levels], axis=1, return_counts=True)
    if total.function == "sum":
        return bool(counts.max(initial=1) > 1)
    # A mean is the same either way if the levels in each of its groups have as many rows.
    is_uneven = np.unique([members[0], counts], axis=1).shape[1] > len(np.unique(members[0]))
    return is_uneven and not _is_constant(model, total.body.uses, total.by.plate.indices)


def _is_constant(model: Model, uses: Set[Use], indices: Indices) -> bool:
    return all(model.columns.is_constant_within(use, indices) for use in uses)
