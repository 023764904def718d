"""Checks that every index map leads somewhere, and that what it leads to is known."""

from collections.abc import Iterator

import numpy as np

from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.frontend.literals import NEW
from bayesmodels.frontend.new_rows import unseen_label
from bayesmodels.language.text import columns_text
from bayesmodels.model import expr as e
from bayesmodels.model.branches import needed_at
from bayesmodels.model.evaluate import Evaluator
from bayesmodels.model.expr import Column, Expr, IndexMap, Lookup, Reduce, Ref, Smooth
from bayesmodels.model.plate_keys import Of
from bayesmodels.model.plates import Plate, Rows


class NoSuchLevel(InputError):
    """A table of answers passes over a combination that does not exist."""


def check_reach(expr: Expr, evaluate: Evaluator, complete: bool = True) -> None:
    """If it must be `complete`, also that no column is missing, and that no lag leads out of the clock."""
    nodes = list(e.walk(expr, inline_only=True))
    drawn = {node.ref for node in nodes if isinstance(node, e.Unseen)}
    carried_on = {node.ref for node in nodes if isinstance(node, e.Forecast)}
    for use in sorted(filter(evaluate.plates.columns.has, expr.uses)) if complete else ():
        if len(gaps := np.flatnonzero(np.isnan(evaluate.plate.values(use)))):
            raise evaluate.plate.error(use.column, "is missing", gaps, "Fill it in.")
    for node in reversed(nodes):
        if isinstance(node, Lookup):
            _check_body(node, evaluate)
        if isinstance(node, e.Among) and node.is_data:
            _check_among(node, expr, evaluate)
        if isinstance(node, Smooth):
            check_columns_are_data(node)
            if complete and not node.new_law and len(lost := np.flatnonzero(evaluate.at_members(node.at) < 0)):
                raise _leads_nowhere(node, evaluate, lost)
        if isinstance(node, Ref | Lookup) and node not in drawn and (complete or not node.uses):
            is_lost = evaluate.at_members(node.at) < 0
            if node in carried_on:
                is_lost = is_lost & ~(evaluate.steps_ahead(node.at) > 0)
            if is_lost.any() and node.is_data and (node.at.is_lag or evaluate.plate.key.kind is Of.TABLE):
                # As in where(year > 2001, rain[year - 1], 0), or where the table has the value itself.
                is_lost = is_lost & needed_at(expr, evaluate)[node]
            if is_lost.any():
                raise _leads_nowhere(node, evaluate, np.flatnonzero(is_lost))
            if isinstance(node, Lookup):
                _check_known(node, evaluate)


def on_each_plate(expr: Expr, evaluate: Evaluator) -> Iterator[tuple[Expr, Evaluator]]:
    """It, and each part that it reduces or looks up, with the members at which that is evaluated."""
    yield expr, evaluate
    for lookup in (node for node in e.walk(expr, inline_only=True) if isinstance(node, Lookup)):
        if not isinstance(inner := lookup.body, Reduce):
            yield from on_each_plate(inner, evaluate.on(evaluate.plates[lookup.at.plate]))
        elif len((selection := evaluate.selection(inner)).members):
            yield from on_each_plate(inner.body, evaluate.on(selection.plate))


def _check_among(node: e.Among, whole: Expr, evaluate: Evaluator) -> None:
    values = evaluate.at_members(node)
    if not (is_stray := node.strays(values)).any():
        return
    if len(bad := np.flatnonzero(is_stray & needed_at(whole, evaluate)[node])):
        what, fix = node.complaint(values[bad[0]])
        if columns := sorted(use.column for use in node.uses if use.column in evaluate.plates.columns.dataset):
            raise evaluate.plate.error(columns[0], f"does not fit: {what}", bad, fix)
        raise node.error(f"{what}.", fix)


def check_columns_are_data(node: Smooth) -> None:
    """A periodic spline is read at its column over its period, and only that may be unknown."""
    is_periodic = "period" in node.law.arguments
    for column in node.args[0].inline[:1] if is_periodic else node.args:
        if not column.is_data:
            what = f"`{node.name}` can be read only at known values, and `{column.text}` is not one."
            raise node.error(what, "Give it numbers. If a column has missing values, add `missing: drop`.")


def _check_body(lookup: Lookup, evaluate: Evaluator) -> None:
    if not isinstance(reduced := lookup.body, Reduce):
        check_reach(reduced, evaluate.on(evaluate.plates[lookup.at.plate]), complete=lookup.is_random)
        return
    selection = evaluate.selection(reduced)
    if not len(selection.members):
        if reduced.function != "sum" or not selection.exists.any():
            fix = "Check its condition and its levels."
            if any(isinstance(node, e.Forecast) for node in e.walk(reduced.body)):
                fix += " In a forecast, set any lagged column that the data do not give."
            raise reduced.error(f"`{reduced.text}` has nothing to run over.", fix)
        return
    for part in filter(None, (reduced.body, reduced.condition)):
        check_reach(part, evaluate.on(selection.plate))


def _check_known(lookup: Lookup, evaluate: Evaluator) -> None:
    plate, members = evaluate.plates[lookup.at.plate], evaluate.at_members(lookup.at)
    if isinstance(lookup.body, Reduce):
        if len(empty := members[(members >= 0) & ~evaluate.selection(lookup.body).has_enough[members]]):
            what = f"`{lookup.text}` has too few values to run over{_for_levels(plate, empty)}."
            fix = "A mean, a min and a max need one, and an sd needs two."
            if by := plate.key.indices:
                fix += f" A further reduction passes over them with where=(sum(1, by={columns_text(by)}) > 0)."
            raise NoSuchLevel(what, fix, lookup.where)
    if lookup.is_data and len(gaps := members[(members >= 0) & np.isnan(evaluate.at_members(lookup))]):
        if isinstance(lookup.body, Column):
            raise plate.error(lookup.body.name, "is missing", gaps, "Fill it in.")
        what = f"`{lookup.text}` is not a number{_for_levels(plate, gaps)}."
        raise lookup.error(what, "Look for a log or a root of a negative number, or for 0 / 0.")


def _for_levels(plate: Plate, members: np.ndarray) -> str:
    if not plate.key.indices:
        return ""
    labels = plate.labels
    return f" for {plate.key} {listing(f'`{labels[member]}`' for member in np.unique(members))}"


def _leads_nowhere(node: Ref | Lookup | Smooth, evaluate: Evaluator, lost: np.ndarray) -> InputError:
    at, columns, plate = node.at, evaluate.plates.columns, evaluate.plate
    if isinstance(node, Lookup) and isinstance(new := node.body, e.Replicate):
        what = f"`{new.text}` repeats only the rows in which `{new.name}` was fitted, and this runs over others too."
        return node.error(what, "Add `missing: drop`, or set its expectation in its place.")
    name = node.name if isinstance(node, Ref | Smooth) else _written(node)
    codes = [evaluate.at_members(subscript)[lost[0]] for subscript in at.args]
    if error := _off_the_clock(node, evaluate, lost[0]):
        return error
    if at.plate.kind is Of.TABLE:
        columns = evaluate.plates.columns_of(plate.key)
    elif isinstance(plate, Rows) and plate.key.kind is Of.TABLE and (error := _in_new_data(at, plate, evaluate, lost)):
        return error
    labels = [_label(columns.labels(index), code) for index, code in zip(at.plate.indices, codes)]
    if NEW in labels:
        fix = "Name it as a definition, and set that too."
        return node.error(f"`{name}` comes from the data, so it is not known for an unseen level.", fix)
    what = f"`{name}` has no level `{','.join(labels)}`"
    if at.plate.begins_late:
        what, fix = f"{what}: that is before it begins.", "Leave out such rows with `if`, as in `if visit > marked`."
    elif len(labels) > 1:
        what = f"{what}: no row of the fitted data has that combination."
        fix = f"For an unseen one, set `{at.plate.indices[-1]}=new`."
    else:
        what, fix = f"{what}.", suggest(labels[0], evaluate.plates[at.plate].labels, "levels")
    return NoSuchLevel(what, fix, at.where or node.where)


def _written(node: Ref | Lookup | Smooth) -> str:
    """What the user knows it by. A part that a lag or a setting made has no text of its own."""
    if node.origin:
        return node.text
    if isinstance(node, Ref | Smooth):
        return node.name
    return node.body.name if isinstance(node.body, Column) else node.at.text


def _off_the_clock(node: Ref | Lookup | Smooth, evaluate: Evaluator, member: int) -> InputError | None:
    at, columns, plate = node.at, evaluate.plates.columns, evaluate.plate
    text = _written(node)
    place = f", at {plate.key} {plate.labels[member]}" if plate.key.indices else ""
    for index, subscript in zip(at.plate.indices, at.args):
        if index not in columns.clocks or isinstance(subscript, Column):
            continue
        step, labels = evaluate.at_members(subscript)[member], columns.labels(index)
        if step >= len(labels):
            what = f"`{text}` lies past the last step, {labels[-1]}{place}."
            fix = f"Set `{index}` to one step, and set what the data do not give there."
            is_column = isinstance(node, Lookup) and isinstance(node.body, Column | e.Const)
            if is_column and plate.key.kind is Of.TABLE:
                fix = f"Give the table a row with its value at every `{index}` on the way, for each group."
            return NoSuchLevel(what, fix, node.where)
        if step < 0 or (at.is_lag and at.plate.begins_late):
            fix = f"Choose a later `{index}`, or leave out such rows with `if`."
            if plate.key.indices and isinstance(node, Ref):
                fix = f"Each step that has too few before it needs a statement of its own, as in {node.name}[first]."
            elif plate.key.indices:
                fix = f"Give that step another value, as in where({index} > {labels[0]}, {text}, 0)."
            return NoSuchLevel(f"`{text}` lies before the first step{place}.", fix, node.where)
    return None


def _in_new_data(at: IndexMap, plate: Rows, evaluate: Evaluator, lost: np.ndarray) -> InputError | None:
    read = [subscript for subscript in at.args if isinstance(subscript, Column)]
    for subscript in read:
        known = evaluate.plates.columns.labels(subscript.name)
        if len(unseen := lost[evaluate.at_members(subscript)[lost] >= len(known)]):
            return unseen_label(plate.columns, subscript.name, plate.rows[unseen], known)
    if not read:
        return None
    return plate.error(read[-1].name, f"has a level of `{at.plate}` that the fit does not have", lost, "Remove it.")


def _label(labels: list[str], code: float) -> str:
    if code >= len(labels):
        return NEW
    return labels[int(code)] if code >= 0 else "?"
