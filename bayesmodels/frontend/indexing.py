"""Resolves square brackets: `a[site]`, `a[B]`, `ability[home]` and `z[site, year - 1]`."""

from dataclasses import replace

from bayesmodels.data.dataset import ROW
from bayesmodels.errors import InputError, listing, suggest
from bayesmodels.frontend.declarations import FIRST, lag_of
from bayesmodels.frontend.lists import entry_of_list, entry_position
from bayesmodels.frontend.literals import EACH, NEW
from bayesmodels.frontend.placement import placement, plate_of_map
from bayesmodels.frontend.scope import Scope, origin_of
from bayesmodels.frontend.settings import with_settings
from bayesmodels.frontend.steps import lagged, step_of
from bayesmodels.frontend.substitute import picked
from bayesmodels.language.syntax import Index, Key, Name
from bayesmodels.language.text import columns_text, to_text
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Column, Const, Expr, IndexMap, Named, Ref, Type
from bayesmodels.model.plate_keys import Of, PlateKey, levels_of
from bayesmodels.model.processes import Function


def indexed(scope: Scope, node: Index) -> Expr:
    if scope.is_column(node.name):
        return _of_column(scope, node)
    whole = scope.names.reference(node.name)
    if isinstance(function := scope.names.processes.get(node.name), Function) and function.key.indices:
        if len(node.keys) == len(function.key.indices) and not _is_lagged(node):
            return _of_function(scope, whole, function.key, node)
    if whole.type is Type.LIST:
        return entry_of_list(scope, whole, node)
    if not isinstance(whole, Ref):
        return _of_definition(scope, whole, node)
    if whole.at.plate.is_single:
        fix = f"For one per level, declare it as `{to_text(node)}`, in its prior too."
        raise InputError(f"`{node.name}` is a single number, so it takes no index.", fix, node.where)
    return _at_keys(scope, whole, whole.at.plate, node)


def _of_function(scope: Scope, whole: Expr, groups: PlateKey, node: Index) -> Expr:
    """`f[oak]` is `f(species=oak)`: that group's function, at each member's own columns."""
    keys = {index: key for index, key in _in_order_of(groups, node, scope).items() if key != Key(index)}
    settings = {
        index: Name(key.text, where=key.where) if not key.quoted and scope.has_column(key.text) else key
        for index, key in keys.items()
    }
    return with_settings(scope, whole, settings, node) if settings else whole


def _is_unseen(scope: Scope, index: str, key: Key) -> bool:
    may_be = key == Key(NEW) or scope.names.is_relative(index, key.text)
    return may_be and scope.names.columns.find_label(index, key.text) is None


def _of_column(scope: Scope, node: Index) -> Expr:
    """A column may be indexed by what it is constant within, which matters for a lag."""
    names, column = scope.names, scope.column(node.name, origin_of(node))
    indices, file_key = _named_indices(scope, node), names.columns.dataset.key_of([node.name])
    if indices == (ROW,) and not _is_lagged(node):
        return column
    if indices and (_is_lagged(node) or all(names.is_index(index) or index in (ROW, *file_key) for index in indices)):
        _check_settled(scope, column, indices, node)
        return _at_keys(scope, column, levels_of(*indices), node)
    if not indices and len(file_key) == len(node.keys) and set(file_key) <= set(names.columns.dataset.names):
        return _at_keys(scope, column, levels_of(*file_key), node)  # as in area[A], from a file of sites
    what = f"`{to_text(node)}` has no meaning: the column `{node.name}` takes no such index."
    fix = f"A statement holds for every row, so write `{node.name}` alone."
    fix += f"\nFor the value a step earlier, lag a column that counts the steps, as in {node.name}[year - 1]."
    names.doubt(what, fix, node.where)
    return column


def _of_definition(scope: Scope, whole: Expr, node: Index) -> Expr:
    names, found = scope.names, placement(whole, scope.names)
    plate, indices = found.coarser or found.plate, _named_indices(scope, node)
    if indices and set(plate.indices) not in (set(indices), set(map(names.columns.index_of, indices))):
        return _on_other_indices(scope, whole, indices, node)
    if plate.kind is Of.ENTRIES or len(plate.indices) == len(node.keys):
        return _at_keys(scope, whole, plate, node)
    if whole.constant is not None and node.name in names.entries:  # coefficients that an override has all fixed
        return whole
    read = sorted({use.column for use in whole.uses})
    if len(read) == len(node.keys) and all(map(names.is_index, read)):
        return _at_keys(scope, whole, levels_of(*read), node)
    what = f"`{to_text(node)}` is not one level."
    if read:
        settings = ", ".join(f"{column}=..." for column in read)
        raise InputError(what, f"Set its columns instead: {node.name}({settings}).", node.where)
    names.doubt(what, f"It is a single number, so write `{node.name}` alone.", node.where)
    return whole


def _on_other_indices(scope: Scope, whole: Expr, indices: tuple[str, ...], node: Index) -> Expr:
    """Like a column, a definition may be indexed by whatever it is constant within."""
    if not _is_lagged(node) and not all(scope.names.is_index(index) or index == ROW for index in indices):
        what = f"`{to_text(node)}` has no meaning: nothing is declared over {listing(indices)}."
        scope.names.doubt(what, f"Write `{node.name}` alone.", node.where)
    _check_settled(scope, whole, indices, node)
    return _at_keys(scope, whole, levels_of(*indices), node)


def _is_lagged(node: Index) -> bool:
    return any(map(lag_of, node.keys))


def _named_indices(scope: Scope, node: Index) -> tuple[str, ...] | None:
    """The columns that the keys name, if each names one: by itself, by a lag, or as the one clock's `first`."""
    clocks, found = scope.names.columns.clocks, []
    for key in node.keys:
        name = lag[0] if (lag := lag_of(key)) else key.text
        if name == FIRST and len(clocks) == 1 and not scope.has_column(name):
            (name,) = clocks
        if key.quoted or not scope.has_column(name):
            return None
        found.append(name)
    return tuple(found) if len(set(found)) == len(found) else None


def _check_settled(scope: Scope, expr: Expr, indices: tuple[str, ...], node: Index) -> None:
    columns = scope.names.columns
    if varying := sorted(use.column for use in expr.uses if not columns.is_constant_within(use, indices)):
        what = f"`{to_text(node)}` is not one value: `{varying[0]}` varies within a {listing(indices)}."
        by = columns_text(indices)
        fix = f"Name every index that it varies with, or define m = mean({node.name}, by={by}) and index that."
        scope.names.doubt(what, fix, node.where)


def _at_keys(scope: Scope, whole: Expr, plate: PlateKey, node: Index) -> Expr:
    if plate.kind is Of.ENTRIES:
        at = IndexMap((Const(entry_position(scope, plate.owner, node)),), plate, origin=origin_of(node))
        return replace(picked(whole, at, scope.names), origin=origin_of(node))
    if len(node.keys) != len(plate.indices):
        raise InputError(f"`{node.name}` is declared over {plate}.", "Give one index for each.", node.where)
    keys = _in_order_of(plate, node, scope)
    if any(_is_unseen(scope, index, key) for index, key in keys.items()):
        return with_settings(scope, whole, {index: key for index, key in keys.items() if key != Key(index)}, node)
    at = _index_map(plate, tuple(_subscript(scope, index, key, node) for index, key in keys.items()), node)
    if isinstance(whole, Ref):
        return replace(whole, at=at, origin=origin_of(node))
    if at.is_own and not isinstance(whole, Column):
        return whole
    result = whole if at.is_own else picked(whole, at, scope.names)
    if isinstance(result, Named):  # the plate that it had is no longer its own
        result = replace(result, plate=None)
    return Named(result, plate=plate_of_map(at), type=whole.type, like=whole.like, origin=origin_of(node))


def _index_map(plate: PlateKey, subscripts: tuple[Expr, ...], node: Index) -> IndexMap:
    """One whose levels are all fixed must lead somewhere. A lag, or a part of a plate, need not from every member."""
    is_fixed = [subscript.constant is not None for subscript in subscripts]
    may_miss = not all(is_fixed) and (any(is_fixed) or _is_lagged(node) or plate.begins_late)
    return IndexMap(subscripts, plate, may_miss, is_written=not any(is_fixed), origin=origin_of(node))


def _in_order_of(plate: PlateKey, node: Index, scope: Scope) -> dict[str, Key]:
    """Keys that all name their indices may come in any order."""
    named = _named_indices(scope, node)
    if named and set(named) == set(plate.indices):
        return {index: node.keys[named.index(index)] for index in plate.indices}
    return dict(zip(plate.indices, node.keys))


def _subscript(scope: Scope, index: str, key: Key, node: Index) -> Expr:
    columns = scope.names.columns
    if not key.quoted:
        if key.text == index or (scope.has_column(key.text) and columns.index_of(key.text) == columns.index_of(index)):
            return e.level_of(key.text)
        if (lag := lag_of(key)) and lag[0] == index:
            return lagged(scope, index, lag[1], key)
    if index in columns.clocks:
        return step_of(scope, index, key)
    return _label(scope, index, key, node)


def _label(scope: Scope, index: str, key: Key, node: Index) -> Const:
    columns = scope.names.columns
    if (position := columns.find_label(index, key.text)) is not None:
        return Const(position, type=Type.LABEL, like=index, origin=origin_of(key))
    fix = suggest(key.text, columns.labels(index), "levels")
    if scope.has_column(key.text):
        fix = f"For each row's own level, index it by {index}."
        fix += f"\nIf `{key.text}` holds the same kind of label, write `indices: {{name: [{index}, {key.text}]}}`."
    elif key == Key(EACH):
        fix = f"For an answer at each level, write {node.name}({index}=each)."
    raise InputError(f"there is no level `{key.text}` in `{to_text(node)}`.", fix, key.where)
