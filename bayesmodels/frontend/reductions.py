"""Resolves `sum`, `mean` and their kin, with `by=`, `where=` and `over=`; and `center` and `standardize`."""

from dataclasses import replace

import numpy as np

from bayesmodels.catalog import FUNCTIONS
from bayesmodels.data.dataset import ROW
from bayesmodels.data.wide import as_users_name
from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.frontend.arithmetic import common_type
from bayesmodels.frontend.literals import NEW, label_text
from bayesmodels.frontend.new_groups import check_rows_are_one_group
from bayesmodels.frontend.new_rows import on_table
from bayesmodels.frontend.placement import Placement, joined, placement
from bayesmodels.frontend.scope import Names, Scope, origin_of
from bayesmodels.frontend.substitute import Substitution, entry_of
from bayesmodels.frontend.totals.repeats import check_no_idle_index, check_not_repeated, is_balanced
from bayesmodels.frontend.totals.times import counts_time
from bayesmodels.language import syntax
from bayesmodels.language.syntax import Call, Name, Node
from bayesmodels.language.text import columns_text, to_text
from bayesmodels.model import expr as e
from bayesmodels.model.columns import As, Use
from bayesmodels.model.expr import Const, Expr, IndexMap, Items, Type
from bayesmodels.model.plate_keys import ROWS_USED, SINGLE, Of, PlateKey, levels_of, table_of

OPTIONS = ("by", "where", "over")


def reduction(scope: Scope, function: str, call: Call) -> Expr:
    options = dict(call.keywords)
    if len(call.args) != 1 or options.keys() - set(OPTIONS):
        fix = f"Write {call.name}(x), and add by=, where= or over= as needed."
        raise InputError(f"`{call.name}` takes 1 unnamed argument.", fix, call.where)
    over = _names_in(options.get("over"), "over")
    table = over[0] if len(over) == 1 and over[0] in scope.names.tables else ""
    levels = frozenset(() if table or over == [ROW] else over)
    inner = replace(scope, in_reduction=not table, over_levels=levels, table=table)
    value = inner.value(call.args[0])
    if isinstance(items := _with_pinned_entries(value, scope.names) or e.unwrap(value), Items):
        return _of_list(function, items, call)
    is_extreme = function in ("min", "max")
    body = value if is_extreme and value.type is Type.TIME else inner.as_number(value, origin_of(call.args[0]))
    condition = inner.condition(options["where"], "`where=`") if "where" in options else None
    reduced = (_over_table if table else _over_data)(inner, function, body, condition, call)
    keeps_type = is_extreme or (function == "mean" and body.type is Type.DATE)
    kind = body.type if keeps_type else Type.NUMBER
    return e.Lookup(e.own_map(reduced.by.plate), reduced, type=kind, origin=origin_of(call))


def _with_pinned_entries(value: Expr, names: Names) -> Items | None:
    """`value` at every entry of a `dot`, if an override has taken some of those out of the unknown."""
    for name in sorted(use.column for use in value.uses if use.way is As.ENTRY):
        if pins := [names.reference(own) for own in names.all_names if own.startswith(f"{name}[")]:
            free = [entry_of(name, position) for position in range(len(names.entries[name]))]
            return Items(tuple(_AtEntry(names, name, entry)(value) for entry in [*free, *pins]))
    return None


class _AtEntry(Substitution):
    def __init__(self, names: Names, name: str, entry: Expr) -> None:
        super().__init__(names)
        self.name, self.entry = name, entry

    def column(self, column: e.Column) -> Expr:
        return column

    def rewrite(self, expr: Expr) -> Expr:
        is_whole = isinstance(expr, e.Ref) and expr.name == self.name and expr.at.is_own
        return self.entry if is_whole else super().rewrite(expr)


def _groups(scope: Scope, table: str, call: Call) -> IndexMap:
    """The levels of `by=`. Those of a table are its own, which the fitted data may not have."""
    by = _columns_in(replace(scope, table=table), dict(call.keywords).get("by"), "by")
    if not (table and by):
        return e.own_map(levels_of(*by))
    dataset = scope.names.tables[table].dataset
    if absent := [name for name in by if name not in dataset]:
        fix = suggest(absent[0], dataset.names, "columns")
        raise InputError(f"the table `{table}` has no column `{absent[0]}`.", fix, call.where)
    return e.own_map(table_of(table, *by))


def _over_table(scope: Scope, function: str, body: Expr, condition: Expr | None, call: Call) -> e.Reduce:
    table, names = scope.table, scope.names
    groups = _groups(scope, table, call)
    body, condition = on_table(body, table, names), condition and on_table(condition, table, names)
    for index in _set_to_new(call) if names.strict else ():
        check_rows_are_one_group(index, body, names.tables[table], names.columns)
    return e.Reduce(function, body, table_of(table), groups, condition, origin=origin_of(call))


def _set_to_new(call: Call) -> list[str]:
    settings = (pair for part in syntax.walk(call.args[0]) if isinstance(part, Call) for pair in part.keywords)
    return [name for name, value in settings if isinstance(value, Name) and value.name == NEW]


def _over_data(scope: Scope, function: str, body: Expr, condition: Expr | None, call: Call) -> e.Reduce:
    if over := dict(call.keywords).get("over"):
        plate = _given_plate(scope, over)
        _check_constant(scope, body, "its argument", plate, call)
    else:
        plate = _plate(scope, function, body, call)
        if plate == ROWS_USED:
            check_not_repeated(scope, function, body, _choosing(scope, condition, call), call)
        elif plate.kind is Of.LEVELS and function == "sum":
            check_no_idle_index(scope, body, plate.indices, _choosing(scope, condition, call), call)
    if condition:
        _check_constant(scope, condition, "`where=`", plate, call)
    groups = _groups(scope, plate.owner if plate.kind is Of.TABLE else "", call)
    _check_constant(scope, groups, "`by=`", plate, call)
    _check_totals_vary(scope, body, {*plate.indices, *groups.plate.indices}, call)
    return e.Reduce(function, body, plate, groups, condition, is_written=bool(over), origin=origin_of(call))


def _choosing(scope: Scope, condition: Expr | None, call: Call) -> set[str]:
    """The columns of `by=` and `where=`."""
    by = _columns_in(scope, dict(call.keywords).get("by"), "by")
    return {*by, *(e.columns_in(condition) if condition else ())}


def _check_totals_vary(scope: Scope, body: Expr, indices: set[str], call: Call) -> None:
    """In `sum(sum(psi, over=cells), over=species)`, the inner total is not that of each species in turn."""
    for node in e.walk(body, inline_only=True):
        if isinstance(node, e.Lookup) and isinstance(total := node.body, e.Reduce) and total.plate.kind is Of.TABLE:
            refs = (ref for ref in e.walk(total.body, inline_only=True) if isinstance(ref, e.Ref | e.Smooth))
            read = {index for ref in refs for index in ref.at.plate.indices}
            if lost := sorted((indices & read) - {use.column for use in body.uses}):
                what = f"`{total.text}` is the same for every `{lost[0]}`."
                fix = f"Give `{total.plate.owner}` its rows for each `{lost[0]}`, and reduce it with by={lost[0]}."
                scope.names.doubt(what, fix, call.where)


def _names_in(node: Node | None, option: str) -> list[str]:
    if node is None:
        return []
    items = node.items if isinstance(node, syntax.Vector) else (node,)
    names = [name for item in items if isinstance(item, Name | syntax.Text) and (name := label_text(item))]
    if not items or len(set(names)) < len(items):
        fix = f"Write {option}=site, or {option}=[site, year]."
        raise InputError(f"`{option}=` takes the name of a column, or a list of them.", fix, node.where)
    return names


def _columns_in(scope: Scope, node: Node | None, option: str) -> list[str]:
    for name in (names := _names_in(node, option)):
        if not scope.has_column(name):
            known = [*scope.names.columns.dataset.names, *(scope.names.tables if option == "over" else ())]
            what = f"`{name}` is not a column{' or an entry of `tables`' if option == 'over' else ''}."
            raise InputError(what, suggest(name, known, "names that it takes"), node.where if node else None)
    return names


def _given_plate(scope: Scope, node: Node) -> PlateKey:
    if _names_in(node, "over") == [ROW]:
        return ROWS_USED
    return joined([tuple(_columns_in(scope, node, "over"))], scope.names)


def _plate(scope: Scope, function: str, body: Expr, call: Call) -> PlateKey:
    found = placement(body, scope.names)
    what = f"`{to_text(call.args[0])}` is one number, so there is nothing to reduce."
    if function == "sd" and found.plate in (ROWS_USED, SINGLE) and body.unknowns and not body.uses:
        scope.names.doubt(what, "Ask for it alone: the answer has its sd.", call.where)
    if found.plate.is_single:
        if function in ("sum", "sd") and body.constant is None and not call.keywords:
            scope.names.doubt(what, "To count it once for each row or level, add over=row or over=site.", call.where)
        if function in ("min", "max") and body.unknowns and not call.keywords:
            scope.names.doubt(what, "Ask for it alone: the answer has its interval.", call.where)
        return ROWS_USED if scope.names.columns.size else SINGLE
    if found.coarser:
        return _either_plate(scope, function, found, call)
    if found.plate == ROWS_USED and (part := _picked_part(body)):
        what = f"`{part.text}` is a part of its plate, but the rest of this has a value for every row."
        fix = 'Choose the rows with where=, as in where=(site == "A"). To use that part in every row, add over=row.'
        raise InputError(what, fix, call.where)
    return found.plate


def _picked_part(body: Expr) -> IndexMap | None:
    """As in `z[A, year] * x`. A definition, and a setting that keeps to the rows, have settled their plates already."""
    waiting, seen = [body], set()
    while waiting:
        node = waiting.pop()
        if node in seen or (isinstance(node, e.Named) and (node.name or node.plate == ROWS_USED)):
            continue
        if isinstance(node, IndexMap) and node.may_miss and any(arg.constant is not None for arg in node.args):
            return node
        seen.add(node)
        waiting += node.inline
    return None


def _either_plate(scope: Scope, function: str, found: Placement, call: Call) -> PlateKey:
    """A bare name means its levels. With its index written out it could mean rows too, unless that is all one."""
    levels = found.coarser
    assert levels
    if not found.is_written:
        return levels
    if function in ("min", "max"):
        return found.plate if _telling_rows_apart(scope, levels, call) else levels
    groups = scope.names.columns.groups(levels.indices)
    if np.unique(groups[groups >= 0], return_counts=True)[1].max(initial=1) == 1:
        return levels
    if function == "mean" and is_balanced(scope, groups):
        return found.plate if _telling_rows_apart(scope, levels, call) else levels
    steps = [name for name in _telling_rows_apart(scope, levels, call) if _is_a_step(scope, name)]
    indices = as_users_name((*levels.indices, *steps))
    each, start = " and ".join(indices), to_text(call).removesuffix(")")
    what = f"this has one value for each {each}, but would count it once for each of its rows."
    fix = f"For once a {each}, write {start}, over={columns_text(indices)}). For once a row, write {start}, over=row)."
    scope.names.doubt(what, fix, call.where)
    return found.plate


def _is_a_step(scope: Scope, name: str) -> bool:
    """As a year is, by which a site may be counted again."""
    columns = scope.names.columns
    return scope.names.is_index(name) or (name in columns.dataset and counts_time(columns, name))


def _telling_rows_apart(scope: Scope, levels: PlateKey, call: Call) -> list[str]:
    """The columns of its `by=` and `where=` that vary within a level."""
    options = dict(call.keywords)
    uses = {Use(name, As.LEVEL) for name in _names_in(options.get("by"), "by")}
    if "where" in options:
        uses |= scope.value(options["where"]).uses
    return sorted({use.column for use in uses if not scope.names.columns.is_constant_within(use, levels.indices)})


def _check_constant(scope: Scope, part: Expr, role: str, plate: PlateKey, call: Call) -> None:
    columns = scope.names.tables[plate.owner] if plate.kind is Of.TABLE else scope.names.columns
    for use in sorted(part.uses):
        if plate.kind is Of.ENTRIES:
            is_constant = use.column == plate.owner
        elif plate == ROWS_USED:
            is_constant = columns.has(use)
        else:
            is_constant = columns.is_constant_within(use, plate.indices)
        if not is_constant:
            what = f"this runs over each {plate}, within which {role} must be constant; `{use.column}` is not."
            fix = "To run over the rows, add over=row."
            if use.column in columns.shared and not columns.has(use):
                fix = f"Name one of its columns: {listing(columns.shared[use.column])}."
            elif use.way is As.ENTRY:
                fix = f"Pick one entry of `{use.column}`."
            elif plate.kind is Of.LEVELS and _is_a_step(scope, use.column):
                finer = as_users_name((*plate.indices, use.column))
                fix = f"For once a {' and '.join(finer)}, add over={columns_text(finer)}. {fix}"
            raise InputError(what, fix, call.where)


def _of_list(function: str, items: Items, call: Call) -> Expr:
    if function == "sd" or not items.args or call.keywords or items.args[0].type is Type.LIST:
        raise InputError(f"`{function}` cannot reduce this list.", "Give it a column or an indexed name.", call.where)
    folded = e.combined(function if function in FUNCTIONS else "+", items.args, origin_of(call))
    if function == "mean":
        return e.apply("/", folded, Const(len(items.args)), origin=origin_of(call))
    return folded if function == "sum" else replace(folded, type=common_type(list(items.args)))


def scaled(scope: Scope, call: Call, by_sd: bool) -> Expr:
    body = scope.number(call.args[0])
    if not (body.is_data and body.uses):
        what = f"`{call.name}` takes a column, with no unknown in it."
        fix = "Apply it to each column. Scale an unknown, or an outcome that is yet to be simulated, by fixed numbers."
        raise InputError(what, fix, call.where)
    if absent := [use.column for use in body.uses if use.column not in scope.names.columns.dataset]:
        raise InputError(f"the fitted data have no `{listing(absent)}` to take a mean and sd from.", "", call.where)
    # A column counts once for each row of its file, even if only a group's prior uses it.
    found = placement(e.unwrap(body), scope.names)
    plate = found.plate if found.plate.kind is Of.LEVELS and not _is_lagged(body) else ROWS_USED
    return e.Scaled(body, body, plate, by_sd, origin=origin_of(call))


def _is_lagged(expr: Expr) -> bool:
    return any(isinstance(node, IndexMap) and node.may_miss for node in e.walk(expr, inline_only=True))
