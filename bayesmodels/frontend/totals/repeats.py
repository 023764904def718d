"""Refuses `sum(y(year=5))`. It reads as one year's total, but would move the rows of every year to that one."""

from collections.abc import Container, Set
from itertools import product

import numpy as np

from bayesmodels.data.types import Kind
from bayesmodels.frontend.scope import Names, Scope
from bayesmodels.frontend.totals.times import counts_time, counts_years, is_panel
from bayesmodels.language.syntax import Call
from bayesmodels.language.text import columns_text, to_text
from bayesmodels.model.columns import As, Columns, Use
from bayesmodels.model.expr import Expr, Forecast, Lookup, Named, Replicate, Smooth, Unseen, walk


def check_not_repeated(scope: Scope, function: str, body: Expr, choosing: Set[str], call: Call) -> None:
    """`choosing` are the columns of `by=` and `where=`, with which the rows are evidently meant."""
    names, columns = scope.names, scope.names.columns
    read = {use.column for use in body.uses}
    fixed = _pinned_columns(body).intersection(columns.dataset.names) - read
    _check_own_columns(names, body, fixed, call)
    if fixed & choosing:
        return
    for name in sorted(fixed):
        others = _crossed_with(name, read, names)
        if function != "sum" and not (body.is_random or _weighs_unevenly(scope, function, body, others or ())):
            continue
        if others is None and not (function == "sum" and counts_years(columns, name)):
            continue
        others = tuple(index for index in others or () if index not in fixed)
        argument = to_text(call.args[0])
        what = f"this would count `{argument}` once for each row, whatever its own `{name}`."
        fix = f"For one value, write {argument} alone. For once a site, add over=site, by their column's name."
        if others:
            fix = f"For once a {' and '.join(others)}, write {call.name}({argument}, over={columns_text(others)})."
        names.doubt(what, f"{fix} For once a row, add over=row.", call.where)


def _weighs_unevenly(scope: Scope, function: str, body: Expr, groups: tuple[str, ...]) -> bool:
    """`mean(mu(week=12))` would favour the patients who stayed, and so undo what the model does for dropout."""
    columns = scope.names.columns
    if function in ("min", "max") or not groups or all(columns.is_constant_within(use, ()) for use in body.uses):
        return False
    is_of_groups = all(columns.is_constant_within(use, groups) for use in body.uses)
    return is_of_groups and not is_balanced(scope, columns.groups(groups))


def is_balanced(scope: Scope, groups: np.ndarray) -> bool:
    """Whether each group has as many rows with an outcome. A missed visit is a row too, but no reduction counts it."""
    columns = scope.names.columns
    blanks = [np.isnan(columns.values(use)) for name in scope.names.outcomes for use in scope.column(name).uses]
    is_used = ~np.all(blanks, axis=0) if blanks else np.ones(columns.size, bool)
    members = np.unique(groups[groups >= 0], return_inverse=True)[1]
    counts = np.bincount(members, weights=is_used[groups >= 0])
    return bool(counts.min() == counts.max())


def _check_own_columns(names: Names, body: Expr, fixed: Set[str], call: Call) -> None:
    """`mean(mu(site=A))` would join the effect of one site to the elevations of all. A new site has none of its own."""
    if any(isinstance(node, Unseen | Forecast) or (isinstance(node, Smooth) and node.new_law) for node in walk(body)):
        return
    columns = names.columns
    for index, use in product(sorted(filter(names.is_index, fixed)), sorted(body.uses)):
        if columns.is_constant_within(use, (index,)) and not columns.is_constant_within(use, ()):
            what = f"each {index} has its own `{use.column}`, but this would give one {index} that of every other."
            fix = f"Do not set `{index}`, but add by={index} or where=({index} == ...). Or set `{use.column}` too."
            names.doubt(what, f"{fix} If it is meant, add over=row.", call.where)


def check_no_idle_index(scope: Scope, body: Expr, indices: tuple[str, ...], choosing: Set[str], call: Call) -> None:
    """`sum(psi(area=4))` reads as the species of one such site, but would add up those of all the sites."""
    if body.is_random or not _pinned_columns(body):
        return
    columns = scope.names.columns
    needed = needed_indices(columns, body.uses, indices, choosing)
    # Where plots lie within sites, the plots alone are as many as the pairs.
    idle = [index for index in indices if not columns.is_constant_within(Use(index, As.LEVEL), needed)]
    if needed and idle:
        argument = to_text(call.args[0])
        what = f"`{argument}` is the same for every {idle[0]}, and this would count it once for each."
        fix = f"For one {idle[0]}, add over={columns_text(needed)}. For all of them, add over={columns_text(indices)}."
        scope.names.doubt(what, fix, call.where)


def needed_indices(columns: Columns, uses: Set[Use], indices: tuple[str, ...], kept: Container[str]) -> tuple[str, ...]:
    """The indices, less those that these columns do not vary with."""
    for index in reversed(indices):
        rest = tuple(own for own in indices if own != index)
        if index not in kept and all(columns.is_constant_within(use, rest) for use in uses):
            indices = rest
    return indices


def _pinned_columns(body: Expr) -> set[str]:
    """Those that are set to one value, outside any inner reduction. A new observation stands behind a lookup."""
    nodes = (node.body if isinstance(node, Lookup) else node for node in walk(body, inline_only=True))
    return {name for node in nodes if isinstance(node, Named | Replicate) for name in node.pinned}


def _crossed_with(name: str, read: Set[str], names: Names) -> tuple[str, ...] | None:
    """The indices of the groups that are followed along this column. None if it is a predictor like any other."""
    columns = names.columns
    groups = [own for plate in names.plates if (own := tuple(index for index in plate if index != name))]
    groups = [own for own in groups if all(index in columns.dataset for index in own)]  # not those under `indices`
    varying = [own for own in groups if not columns.is_constant_within(Use(name, As.LEVEL), own)]
    if paired := [own for own in varying if any(set(plate) == {*own, name} for plate in names.plates)]:
        settling = [own for own in varying if all(columns.is_constant_within(Use(i, As.LEVEL), own) for i in paired[0])]
        return _finest(columns, [paired[0], *settling])  # a region's sites
    if name in columns.clocks:
        return _finest(columns, varying) or ()
    times = sorted(own for own in {*read, *columns.clocks} if own in columns.dataset and counts_time(columns, own))
    may_be_time = not times and columns.dataset[name].kind is Kind.NUMBER and len(columns.labels(name)) > 2
    if may_be_time or counts_time(columns, name):
        return _finest(columns, [own for own in varying if is_panel(columns, own, name)])
    if (name,) in names.plates:  # as in `sum(mu(site=A))`, beside a trend
        return next(((own,) for own in times if is_panel(columns, (name,), own)), None)
    return None


def _finest(columns: Columns, groups: list[tuple[str, ...]]) -> tuple[str, ...] | None:
    return max(groups, key=lambda own: len(np.unique(columns.groups(own))), default=None)
