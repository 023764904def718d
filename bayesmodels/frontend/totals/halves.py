"""Refuses two totals that are held against each other, if one has members that the other lacks."""

from itertools import permutations

import numpy as np

from bayesmodels.model.expr import Apply, Expr, Lookup, Reduce, Replicate, walk
from bayesmodels.model.model import Model
from bayesmodels.model.plate_keys import ROWS_USED, Of


def check_halves_alike(model: Model, expr: Expr) -> None:
    of_data = [own for own in totals_in(expr) if own.plate == ROWS_USED or _is_of_levels(own)]
    for seen, modelled in permutations(of_data, 2):
        are_alike = seen.function == modelled.function and _where_text(seen) == _where_text(modelled)
        if are_alike and seen.is_data and seen.plate == ROWS_USED:
            _check_same_rows(model, seen, modelled)
    for ratio in (node for node in walk(expr) if isinstance(node, Apply) and node.function == "/"):
        sums = ([own for own in totals_in(half) if own.function == "sum"] for half in ratio.args)
        for one, other in permutations(sums):
            _check_same_levels(model, one, other)


def totals_in(expr: Expr) -> list[Reduce]:
    """Its outermost reductions, but for `min` and `max`."""
    bodies = (node.body for node in walk(expr, inline_only=True) if isinstance(node, Lookup))
    return [body for body in bodies if isinstance(body, Reduce) and body.function not in ("min", "max")]


def level_without_row(model: Model, total: Reduce) -> str | None:
    """The first of those that a reduction over levels counts."""
    with_rows = model.plates.levels_plate(total.plate).member_of_row[model.plates.used.rows]
    lacking = np.setdiff1d(model.evaluator().selection(total).members, with_rows)
    return model.plates[total.plate].labels[lacking[0]] if len(lacking) else None


def _is_of_levels(total: Reduce) -> bool:
    return total.plate.kind is Of.LEVELS and bool(total.plate.indices)


def _where_text(total: Reduce) -> str:
    return total.condition.text if total.condition else ""


def _check_same_rows(model: Model, seen: Reduce, modelled: Reduce) -> None:
    """In `sum(y) / sum(mu)` and `P(sum(y()) > sum(y))`, only `sum(y)` has the rows that a lag passes over."""
    observed = {use.column for use in seen.body.uses} & model.outcomes.keys()
    is_a_repeat = any(isinstance(node, Replicate) and node.name in observed for node in walk(modelled.body))
    is_expected = seen.function == "sum" and bool(modelled.body.unknowns) and not seen.is_written
    if not (observed and (is_a_repeat or is_expected)):
        return
    censored = [name for name in sorted(observed) if model.outcomes[name].law.is_censored]
    if is_a_repeat and censored and not seen.is_written:
        what = f"`{modelled.text}` is of values that are not censored, but `{seen.text}` is of those that are."
        fix = f"Cut the new ones off too, as in max({censored[0]}(), limit), and add over=row to this."
        raise seen.error(what, fix)
    own, other = map(model.evaluator().selection, (seen, modelled))
    members = own.members[other.exists[own.groups]] if seen.by.plate == modelled.by.plate else own.members
    if modelled.plate != ROWS_USED:
        members = model.plates.levels_plate(modelled.plate).member_of_row[model.plates.used.rows[members]]
    if len(np.setdiff1d(members, other.members)):
        what = f"`{seen.text}` has rows that are not fitted, and `{modelled.text}` has only those that are."
        raise seen.error(what, f"Choose the rows of `{seen.text}` with where=, as the outcome's `if` or its lags do.")


def _check_same_levels(model: Model, of_rows: list[Reduce], of_levels: list[Reduce]) -> None:
    """In `sum(cases) / sum(pop)`, a census has the counties that reported nothing too."""
    if not of_rows or any(total.plate != ROWS_USED or total.is_written for total in of_rows):
        return
    for total in (own for own in of_levels if own.is_data and _is_of_levels(own)):
        if label := level_without_row(model, total):
            what = f"`{total.text}` counts `{label}`, which has no fitted row, but `{of_rows[0].text}` leaves it out."
            fix = "Leave it out of both by where=, or give it its data. If this is meant, add over=row to the latter."
            raise total.error(what, fix)
